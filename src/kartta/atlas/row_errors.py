"""Errors that name a row as its file numbers it, though they arise where only its position is known."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from kartta.errors import DataError
from kartta.tables import Table


class RowError(DataError):
    """Its arguments are the words before the row, the row's position from 0, and the words after it."""

    def __str__(self) -> str:
        before, position, after = self.args
        return f"{before} row {position + 1:,}{after}"


@contextmanager
def numbered_as_in(table: Table) -> Iterator[None]:
    """Inside the block, a `RowError` is about this table."""
    try:
        yield
    except RowError as error:
        before, position, after = error.args
        (number,) = table.originals.numbers.of(np.array([position]))
        raise DataError(str(RowError(before, number - 1, after))) from None
