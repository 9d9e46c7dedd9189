"""Failures to write, as sentences that name the place and the remedy."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from kartta.errors import DataError, KarttaError


@contextmanager
def failing_as(kind: type[KarttaError], path: Path) -> Iterator[None]:
    """Turn a failure to write an output into an error of this kind."""
    try:
        yield
    except OSError as error:
        raise kind(
            f"Cannot write {path}: {error.strerror or error}. Any earlier result is unchanged."
        ) from error


@contextmanager
def needing_room(what: str) -> Iterator[None]:
    """Turn a failure to write a temporary file into its remedy."""
    try:
        yield
    except OSError as error:
        raise DataError(
            f"Cannot keep {what} in {tempfile.gettempdir()} ({error.strerror}); "
            "set TMPDIR to a folder with more room."
        ) from None
