"""What every file format gives the reader: names, and blocks of cells that are not typed yet."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa

from kartta import limits
from kartta.errors import DataError
from kartta.tables.arrow_types import is_never_measured, is_number, is_string
from kartta.tables.cells import as_text

BLOCK_CELLS = 2_000_000
_WIDEST_BLOCK = 30_000  # columns; past it blocks keep their rows, or time would grow as the width squared


@dataclass(frozen=True)
class Block:
    """Some rows, as one array a column, with the number that each row has in the file.

    An array may have any Arrow type, but a column has the same in every block.
    """

    columns: Sequence[pa.Array]
    rows: np.ndarray
    with_totals: "Block | None" = None  # the block before its totals were set aside, if it had any

    def cells(self, position: int) -> Iterator[str]:
        """The text of each cell in one row."""
        return (as_text(column[position : position + 1])[0].as_py() or "" for column in self.columns)

    def without(self, unwanted: np.ndarray) -> "Block":
        """The block less the rows at these positions."""
        if not len(unwanted):
            return self
        keep = np.ones(len(self.rows), bool)
        keep[unwanted] = False
        return Block([column.filter(keep) for column in self.columns], self.rows[keep])


@dataclass(frozen=True)
class RawTable:
    """An opened file. `blocks` starts again from the top on each call, and may add to `notes`.

    It is called once more when the rows are written back. The reader keeps its argument up to date with the
    columns that have proved to be plain numbers, and their decimal mark ("" if whole). A format may
    convert those as it splits.
    """

    names: Sequence[str]  # "" where the file gives none
    blocks: Callable[[dict[int, str]], Iterator[Block]]
    notes: list[str] = field(default_factory=list)
    sep: str | None = None
    text: frozenset[int] = frozenset()  # columns that the format itself declares to be text or categories
    labels: Sequence[str] = ()
    untrained: Sequence[str] = ()  # columns that the format declares to be no features
    fixed_columns: bool = False  # an unnamed, empty column is still a column
    strings: frozenset[int] = frozenset()  # stored as strings: text or dates, and numbers only on request
    row_names: int | None = None  # the column that the format declares to name the rows


def declared(types: Sequence[pa.DataType]) -> dict[str, Any]:
    """The keywords of a `RawTable` whose format stores these types."""
    others = {j: kind for j, kind in enumerate(types) if not is_number(kind)}
    text = frozenset(j for j, kind in others.items() if is_never_measured(kind))
    strings = frozenset(j for j, kind in others.items() if is_string(kind))
    return {"text": text, "strings": strings, "fixed_columns": True}


def check_width(n_columns: int) -> None:
    """Refuse a table that is past the limit on columns."""
    if n_columns > limits.MAX_COLUMNS:
        raise DataError(f"The table has {n_columns:,} columns, and the limit is {limits.MAX_COLUMNS:,}.")


def block_rows(n_columns: int) -> int:
    """How many rows of this width make a block."""
    return max(1, BLOCK_CELLS // max(1, min(n_columns, _WIDEST_BLOCK)))


def row_numbers(start: int, count: int) -> np.ndarray:
    """The numbers, from 1, of `count` rows that follow the first `start`."""
    return np.arange(start + 1, start + count + 1)
