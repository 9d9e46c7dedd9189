"""The errors that kartta raises on purpose. Each message is a sentence that names the cause."""


class KarttaError(ValueError):
    """Base of kartta's own errors; a ValueError, as scikit-learn's callers expect."""


class DataError(KarttaError):
    """A table, array or model file cannot be used. Commands exit with status 1."""


class UsageError(KarttaError):
    """An option is impossible, alone or beside another. Commands exit with status 2."""
