"""The sums that a row of totals must agree with, wherever the table was cut into blocks."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from kartta.tables.cells import read_cells
from kartta.tables.options import ReadOptions
from kartta.tables.raw import Block


@dataclass(frozen=True)
class Sums:
    """Each column's sum, and how many of its terms are not 0."""

    values: np.ndarray
    terms: np.ndarray

    @classmethod
    def of(cls, rows: np.ndarray) -> "Sums":
        with np.errstate(over="ignore", invalid="ignore"):
            return cls(np.nansum(rows, axis=0), np.count_nonzero(np.abs(rows) > 0, axis=0))

    def __add__(self, other: "Sums") -> "Sums":
        with np.errstate(over="ignore", invalid="ignore"):
            return Sums(self.values + other.values, self.terms + other.terms)

    def matched(self, row: np.ndarray, fewest_terms: int = 2) -> np.ndarray:
        """Where a row has these sums, up to rounding. That of a single term would be met by chance."""
        return np.isclose(row, self.values, rtol=0.002, atol=0) & (self.terms >= fewest_terms)

    def agree_with(self, row: np.ndarray) -> bool:
        """Whether most of a row's numbers are these sums."""
        telling = ~np.isnan(row) & ~np.isnan(self.values) & (self.terms >= 2)
        return bool(2 * self.matched(row).sum() > telling.sum())


def numbers_in(
    block: Block, options: ReadOptions, columns: slice = slice(None), rows: slice = slice(None)
) -> np.ndarray:
    """Some cells as floats. A column that is not of numbers is NaN."""
    chosen, numbers = block.columns[columns], block.rows[rows]
    found = np.full((len(chosen), len(numbers)), np.nan)
    for j, column in enumerate(chosen):
        values, seen = read_cells(column[rows], numbers, (), options.decimal)
        if seen.numbers > seen.words and not seen.undetected:
            found[j] = values
    return found.T


class _Entry(NamedTuple):
    last_row: int
    unlabelled: Sums
    last_run: Sums  # of the rows below the last labelled one
    has_labels: bool


@dataclass
class Ledger:
    """The sums of a table's `blocks`, less the rows at the positions that are `labelled` as totals.

    They take a pass of their own, which is made only once a row looks like a total.
    """

    blocks: Callable[[], Iterable[Block]]
    options: ReadOptions
    labelled: Callable[[Block], Iterable[int]]

    def with_other_blocks(self, block: Block, sums: Sums) -> Sums:
        """A block's sums, with the unlabelled rows of all others added."""
        own = next(entry for entry in self._entries if entry.last_row >= block.rows[-1])
        return sum((entry.unlabelled for entry in self._entries if entry is not own), sums)

    def with_run_above(self, block: Block, sums: Sums) -> Sums:
        """The sums of a block's first rows, with those added that follow the last label above it."""
        for entry in reversed(self._entries):
            if entry.last_row < block.rows[0]:
                sums += entry.last_run
                if entry.has_labels:
                    break
        return sums

    @cached_property
    def _entries(self) -> list[_Entry]:
        entries = []
        for block in (block for block in self.blocks() if len(block.rows)):
            values, labelled = numbers_in(block, self.options), list(self.labelled(block))
            parts = np.delete(values, labelled, axis=0), values[max(labelled, default=-1) + 1 :]
            entries.append(_Entry(block.rows[-1], Sums.of(parts[0]), Sums.of(parts[1]), bool(labelled)))
        return entries
