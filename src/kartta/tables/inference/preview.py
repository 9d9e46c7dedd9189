"""The first rows of a table, seen as numbers and words."""

import re
import reprlib
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import median
from typing import Self

from kartta.tables.numerals import MEASURE, looks_numeric

PREVIEW_ROWS = 400
PREVIEW_CELLS = 5_000
_ELEMENTS = ("Na", "Nd")  # column names, though NA and ND mean missing
UNIT = re.compile(rf"[(\[].*[)\]]|{MEASURE}")


@dataclass(frozen=True)
class Row:
    """One row's trimmed cells, and which of them are numbers and which are words."""

    number: int
    cells: list[str]
    numerals: frozenset[int]
    words: frozenset[int]

    @classmethod
    def of(cls, number: int, raw: Sequence[str], absent: frozenset[str]) -> Self:
        cells = [cell.strip() for cell in raw]
        numerals = frozenset(j for j, cell in enumerate(cells) if looks_numeric(cell))
        present = frozenset(
            j for j, cell in enumerate(cells) if cell.lower() not in absent or cell in _ELEMENTS
        )
        return cls(number, cells, numerals, present - numerals)

    @cached_property
    def filled(self) -> int:
        return sum(map(bool, self.cells))

    @property
    def extent(self) -> int:
        return max(j + 1 for j, cell in enumerate(self.cells) if cell)

    @property
    def names(self) -> int:
        """How many different names the row could give. A row of mostly units gives few."""
        words = {self.cells[j] for j in self.words}
        units = {word for word in words if UNIT.fullmatch(word)}
        return len(words - units if 2 * len(units) >= len(words) else words)

    def is_just_above(self, other: "Row") -> bool:
        return self.number + 1 == other.number

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


@dataclass(frozen=True)
class Body:
    """The lower half of a preview, whose rows are surely data, and what they have in common."""

    rows: list[Row]
    width: int
    numeric: frozenset[int]
    filled: float

    @classmethod
    def of(cls, rows: list[Row]) -> Self:
        rows = rows[len(rows) // 2 :]
        width = usual_width([len(row.cells) for row in rows], [len(row.numerals) for row in rows])
        rows = [row for row in rows if len(row.cells) == width]
        numerals = Counter(j for row in rows for j in row.numerals)
        words = Counter(j for row in rows for j in row.words)
        numeric = frozenset(j for j, count in numerals.items() if count >= words[j])
        return cls(rows, width, numeric, median(row.filled for row in rows))

    def resembles(self, row: Row) -> bool:
        numerals = len(row.numerals & self.numeric)
        return numerals >= max(1, len(row.words & self.numeric)) and 2 * row.filled > self.filled


def usual_width(widths: list[int], numbers: list[int]) -> int:
    """The commonest number of cells in a row, where rows with many numbers outvote remarks."""
    votes = Counter[int]()
    for width, count in zip(widths, numbers, strict=True):
        votes[width] += 1 + 10 * count
    return max(votes, key=votes.__getitem__, default=0)


def shared_words(row: Row, others: list[Row]) -> int:
    """How many of a row's words recur in their columns, as categories do and names do not."""
    return sum(any(other is not row and other.cell(j) == row.cells[j] for other in others) for j in row.words)


def gist(cells: Iterable[str]) -> str:
    """A row in a few characters, for a message."""
    return reprlib.repr(" ".join(filter(None, cells)))
