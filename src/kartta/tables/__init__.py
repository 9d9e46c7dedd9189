"""Files to DataFrames and back."""

from lazy_loader import attach_stub

# Names in __init__.pyi load on first use, so that a command checks its options before pandas loads.
__getattr__, __dir__, __all__ = attach_stub(__name__, __file__)
