"""Which rows are unlike those a map learned from, and in which columns.

With z = (row - its winner) / scales, a row's score is the largest of

    max |z| / peak limit        root mean square of z / total limit        distance / distance limit

and it is novel when that passes 1. The peak finds a fault in one column among many, which the total
would drown; the total finds a small shift in all of them.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from kartta.analysis.quality import match_rows
from kartta.analysis.summaries import ratio
from kartta.engine import Metric
from kartta.options import check_positive
from kartta.wording import written_apart

Restore = Callable[[np.ndarray], np.ndarray]
MOST_BLAMED = 3
_BLOCK_CELLS = 2**16  # keeps the temporaries in the cache


class Pairs(NamedTuple):
    """Rows and their winners' weights in the units of the residuals, and their distances on the map."""

    observed: np.ndarray
    expected: np.ndarray
    distance: np.ndarray


class Space(NamedTuple):
    """Where residuals are taken: winners are found under `metric`, and `restore` then undoes compression."""

    metric: Metric
    restore: Restore | None
    n_jobs: int | None

    def compared(self, points: np.ndarray) -> np.ndarray:
        """Points as the metric sees them, which under cosine is as directions."""
        points = np.asarray(points, dtype=float)
        if self.metric.name == "cosine":
            return ratio(points, np.sqrt(np.nansum(points**2, axis=1, keepdims=True)))
        return points

    def restored(self, points: np.ndarray) -> np.ndarray:
        """Points of the map's space, in the units of the residuals."""
        return self.compared(points) if self.restore is None else self.restore(self.compared(points))

    def paired(self, rows: np.ndarray, weights: np.ndarray) -> Iterator[Pairs]:
        """Each row beside its winner, a block at a time. An unassigned row's winner is all NaN."""
        unit, distance, _ = match_rows(rows, weights, self.metric, self.n_jobs)
        winners = np.vstack([self.restored(weights), np.full(weights.shape[1], np.nan)])
        step = max(256, _BLOCK_CELLS // weights.shape[1])
        for start in range(0, max(len(rows), 1), step):
            block = slice(start, start + step)
            yield Pairs(self.restored(rows[block]), winners.take(unit[block], axis=0), distance[block])

    def residuals(self, rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """How far each cell lies from its winner's weight."""
        return np.vstack([np.abs(pairs.observed - pairs.expected) for pairs in self.paired(rows, weights)])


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
        The row's values and its winner's in those columns, padded with NaN.
    """

    score: np.ndarray
    columns: np.ndarray
    observed: np.ndarray
    expected: np.ndarray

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
        score, *details = (
            np.concatenate(field) for field in zip(*(vars(part).values() for part in parts), strict=True)
        )
        if places is None:
            return cls(score, *details)
        order = np.argsort(places[score > 1])
        return cls(score[np.argsort(places, kind="stable")], *(detail[order] for detail in details))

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
            "; ".join(
                "{} {} (expected {})".format(names[column], *written_apart(observed, expected))
                for column, observed, expected in zip(*row, strict=True)
                if column >= 0
            )
            for row in details
        ]
        return reasons


@dataclass(frozen=True, eq=False)
class Novelty:
    """All that it takes to score fresh rows. `calibrate_novelty` makes one.

    Attributes
    ----------
    weights : ndarray of shape (n_units, n_features)
        The reference map.
    scales : ndarray of shape (n_features,)
        The scale of each column's residuals.
    limits : ndarray of shape (3,)
        For the peak, the total and the distance; infinite where one is not used.
    """

    weights: np.ndarray
    scales: np.ndarray
    limits: np.ndarray

    @classmethod
    def fixed(cls, weights: np.ndarray, threshold: float) -> "Novelty":
        """An accept threshold: a row is novel if it is farther than this from its winner.

        Parameters
        ----------
        weights : ndarray of shape (n_units, n_features)
            The map's weights.
        threshold : float
            A distance under the map's metric.

        Returns
        -------
        Novelty
            With a distance limit only.
        """
        check_positive("threshold", threshold)
        return cls(weights, np.ones(weights.shape[1]), np.array([np.inf, np.inf, threshold]))

    def check(
        self,
        rows: np.ndarray,
        metric: Metric | None = None,
        restore: Restore | None = None,
        *,
        n_jobs: int | None = -1,
    ) -> Findings:
        """Score fresh rows.

        Parameters
        ----------
        rows : ndarray of shape (n_rows, n_features)
            In the map's space.
        metric : Metric, optional
            The map's `weighted_metric`; Euclidean by default.
        restore : callable, optional
            The one that it was calibrated with.
        n_jobs : int, default=-1
            Threads for the winner search; -1 is every core.

        Returns
        -------
        Findings
            The scores, and the columns responsible.
        """
        calibrated = np.isinf(self.limits[2])
        # An accept threshold is a distance on the map, so the columns are blamed there too.
        early, late = (restore, None) if calibrated else (None, restore)
        blocks = Space(metric or Metric(), early, n_jobs).paired(rows, self.weights)
        return Findings.joined([self._findings(pairs, late) for pairs in blocks])

    def _findings(self, pairs: Pairs, restore: Restore | None) -> Findings:
        sizes = np.abs(pairs.observed - pairs.expected) / self.scales
        measures = np.array([*peak_and_total(sizes), pairs.distance])
        score = (measures / self.limits[:, None]).max(axis=0)
        novel = score > 1
        columns = _blamed(sizes[novel])
        shown = (values[novel] for values in pairs[:2])
        observed, expected = (
            np.where(columns < 0, np.nan, np.take_along_axis(values, columns, axis=1))
            for values in (shown if restore is None else map(restore, shown))
        )
        return Findings(score, columns, observed, expected)


def peak_and_total(sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's largest value and root mean square, over the columns that it has."""
    columns = np.ascontiguousarray(sizes.T)  # NumPy reduces short rows slowly
    filled = np.fmin(np.fmax(columns, 0), 1e150)
    squares = np.einsum("ij,ij->j", filled, filled)
    return np.fmax.reduce(columns), np.sqrt(ratio(squares, len(columns) - np.isnan(columns).sum(axis=0)))


def _blamed(sizes: np.ndarray) -> np.ndarray:
    """Each row's worst columns, as far as they are at least two thirds as bad as the first."""
    sizes = np.pad(sizes, ((0, 0), (0, MOST_BLAMED)), constant_values=np.nan)
    columns = np.argsort(-sizes, axis=1, kind="stable")[:, :MOST_BLAMED]
    worst = np.take_along_axis(sizes, columns, axis=1)
    return np.where(worst >= worst[:, :1] * 2 / 3, columns, -1)
