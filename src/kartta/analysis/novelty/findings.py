"""What the novelty tests found in some rows, and how that reads."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from kartta.wording import written_apart

MOST_BLAMED = 3
Writer = Callable[[float, float], Sequence[str]]


class Basis(IntEnum):
    """Where a novel row's expected values come from. Of the tests that it fails, the first explains it."""

    STUCK = 0
    CELL = 1
    OTHER_COLUMNS = 2
    JUMP = 3
    RECENT_ROWS = 4
    SIMILAR_ROWS = 5  # as CELL, where a map is shown whose cell has other values
    NEW_CATEGORY = 6

    def sentence(self, name: str, observed: float, expected: float, write: Writer = written_apart) -> str:
        """One column's part of a reason. For a stuck column, `expected` is the length of its run."""
        if self is Basis.STUCK:
            return f"{name} stuck at {observed:.6g} for {expected:,.0f} rows"
        return _SENTENCES[self].format(name, *write(observed, expected))


_SENTENCES = {
    Basis.CELL: "{} {} (expected {})",
    Basis.OTHER_COLUMNS: "{} {} (expected {} from the other columns)",
    Basis.SIMILAR_ROWS: "{} {} (expected {} from similar rows)",
    Basis.JUMP: "{} jumped to {} (from {})",
    Basis.RECENT_ROWS: "{} averages {} lately (expected {})",
}


@dataclass(frozen=True, eq=False)
class Findings:
    """A score for each row and, for the novel ones only, the columns responsible.

    Attributes
    ----------
    score : ndarray of shape (n_rows,)
        Over 1 for a novel row; NaN for an unassigned one.
    columns : ndarray of shape (n_novel, 3)
        The columns responsible, the worst first, padded with -1.
    observed, expected : ndarray of shape (n_novel, 3)
        The row's values and the expected ones in those columns, padded with NaN.
    basis : ndarray of shape (n_novel,)
        What was expected: 1, the winner's weights; 2, what the other columns predict; 3, the row before;
        4, what the other columns predict for the mean of the last rows. At 0 the columns are stuck,
        and `expected` is for how many rows.
    """

    score: np.ndarray
    columns: np.ndarray
    observed: np.ndarray
    expected: np.ndarray
    basis: np.ndarray

    @classmethod
    def none(cls, n_rows: int) -> "Findings":
        """The findings where there is no limit to pass.

        Parameters
        ----------
        n_rows : int
            How many rows get a score of 0.

        Returns
        -------
        Findings
        """
        columns = np.empty((0, MOST_BLAMED), int)
        return cls(np.zeros(n_rows), columns, columns * 1.0, columns * 1.0, np.empty(0, np.int8))

    @classmethod
    def joined(cls, parts: Sequence["Findings"], places: np.ndarray | None = None) -> "Findings":
        """Join the findings of separate rows.

        Parameters
        ----------
        parts : sequence of Findings
            Of separate rows.
        places : ndarray, optional
            The position of each of their rows in the whole; by default one after another.

        Returns
        -------
        Findings
            Of all the rows.
        """
        whole = cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))
        return whole if places is None else whole.take(np.argsort(places, kind="stable"))

    def take(self, rows: np.ndarray | slice) -> "Findings":
        """Choose some of the rows.

        Parameters
        ----------
        rows : ndarray of int, or slice
            Their positions.

        Returns
        -------
        Findings
        """
        score, novel = self.score[rows], self.novel
        kept = (novel.cumsum() - 1)[rows][score > 1]
        return Findings(score, self.columns[kept], self.observed[kept], self.expected[kept], self.basis[kept])

    def overruled(self, rows: np.ndarray, others: "Findings") -> "Findings":
        """Put other findings in the place of some rows'.

        Parameters
        ----------
        rows : ndarray of int
            Their positions.
        others : Findings
            Of just those rows.

        Returns
        -------
        Findings
        """
        chosen = np.arange(len(self.score))
        chosen[rows] = len(chosen) + np.arange(len(rows))
        return Findings.joined([self, others]).take(chosen)

    @property
    def novel(self) -> np.ndarray:
        """For each row, whether it is novel. An unassigned row is not."""
        return self.score > 1

    def reasons(self, names: Sequence[str]) -> np.ndarray:
        """Say why each novel row is novel.

        Parameters
        ----------
        names : sequence of str
            The columns' names.

        Returns
        -------
        ndarray of shape (n_rows,)
            Text such as "pH 9.1 (expected 7.2)", which is empty unless the row is novel.
        """
        reasons = np.full(len(self.score), "", dtype=object)
        details = zip(self.columns.tolist(), self.observed.tolist(), self.expected.tolist(), strict=True)
        reasons[self.novel] = [
            "; ".join(basis.sentence(names[j], *values) for j, *values in zip(*row, strict=True) if j >= 0)
            for basis, row in zip(map(Basis, self.basis.tolist()), details, strict=True)
        ]
        return reasons


def blamed(sizes: np.ndarray) -> np.ndarray:
    """Each row's worst columns, as far as they are at least two thirds as bad as the first."""
    sizes = np.pad(sizes, ((0, 0), (0, MOST_BLAMED)), constant_values=np.nan)
    columns = np.argsort(-sizes, axis=1, kind="stable")[:, :MOST_BLAMED]
    worst = np.take_along_axis(sizes, columns, axis=1)
    return np.where(worst >= worst[:, :1] * 2 / 3, columns, -1)
