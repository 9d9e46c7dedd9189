"""Which rows are unlike those a map learned from, and in which columns.

Each test gives a deviation z for every cell, and has a limit for the peak, max |z|, and for the total.
The peak finds a fault in one column among many, which the total would drown; the total finds a small
shift in all of them. A row's score is its largest ratio to a limit, and it is novel when that passes 1.

    against the row's winner      z = (row - winner) / scales; it finds a row between two modes
    against the other columns     `relations.py`; it finds ordinary values that do not go together
    over the recent past          `recent.py`, for rows in time order
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from kartta.analysis.novelty.findings import MOST_BLAMED, Basis, Findings, blamed
from kartta.analysis.novelty.recent import WINDOW, Recent, bounded, run_lengths
from kartta.analysis.novelty.relations import Deviations, Relations
from kartta.analysis.quality import match_rows
from kartta.analysis.summaries import ratio
from kartta.engine import Metric
from kartta.options import check_positive

Restore = Callable[[np.ndarray], np.ndarray]
_BLOCK_CELLS, _BLOCK_ROWS = 2**16, 16  # keeps the temporaries in the cache


class Pairs(NamedTuple):
    """Rows and their winners' weights in the units of the residuals, and their distances on the map."""

    observed: np.ndarray
    expected: np.ndarray
    distance: np.ndarray


class Space(NamedTuple):
    """Where residuals are taken: winners are found under `metric`, and `restore` then undoes compression.

    The search multiplies the columns by `focus`, if given, so that no drifting one chooses the winner.
    """

    metric: Metric
    restore: Restore | None
    n_jobs: int | None
    focus: np.ndarray | None = None

    def compared(self, points: np.ndarray) -> np.ndarray:
        """Points as the metric sees them, which under cosine is as directions."""
        points = np.asarray(points, dtype=float)
        if self.metric.name == "cosine":
            return ratio(points, np.sqrt(np.nansum(points**2, axis=1, keepdims=True)))
        return points

    def restored(self, points: np.ndarray) -> np.ndarray:
        """Points of the map's space, in the units of the residuals."""
        return self.compared(points) if self.restore is None else self.restore(self.compared(points))

    def winners(self, rows: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The weights in the units of the residuals, with a last of NaN, and each row's unit and distance."""
        seen, units = (each if self.focus is None else each * self.focus for each in (rows, weights))
        unit, distance, _ = match_rows(seen, units, self.metric, self.n_jobs)
        return np.vstack([self.restored(weights), np.full(weights.shape[1], np.nan)]), unit, distance

    def paired(self, rows: np.ndarray, weights: np.ndarray) -> Iterator[Pairs]:
        """Each row beside its winner, a block at a time. An unassigned row's winner is all NaN."""
        winners, unit, distance = self.winners(rows, weights)
        step = max(_BLOCK_ROWS, _BLOCK_CELLS // weights.shape[1])
        for start in range(0, max(len(rows), 1), step):
            block = slice(start, start + step)
            yield Pairs(self.restored(rows[block]), winners.take(unit[block], axis=0), distance[block])

    def residuals(self, rows: np.ndarray, points: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """How far each cell lies from its winner's weight. `points` are the rows, restored."""
        winners, unit, _ = self.winners(rows, weights)
        gaps = winners.take(unit, axis=0)
        gaps -= points
        return np.abs(gaps, out=gaps)


class Past:
    """What the next rows of a series need to know of those before them. Scoring rows brings it up to date.

    Parameters
    ----------
    n_features : int
        The width of the rows.
    """

    def __init__(self, n_features: int) -> None:
        self.residuals = np.full((WINDOW - 1, n_features), np.nan)
        self.last, self.runs = np.full(n_features, np.nan), np.zeros(n_features, int)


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
    loads : ndarray of shape (n_features,), optional
        Each column's usual part in the squared total, with a mean of 1; by default all 1.
    focus : ndarray of shape (n_features,), optional
        Factors for the winner search, below 1 for the columns that drift.
    relations : Relations, optional
        The test against the other columns. It needs 3 rows to a column, and at most 300 columns.
    recent : Recent, optional
        The tests of the recent past, if the rows were in time order.
    false_alarm_rate : float, default NaN
        The rate that the limits were set for, if it is known.
    """

    weights: np.ndarray
    scales: np.ndarray
    limits: np.ndarray
    loads: np.ndarray | None = None
    focus: np.ndarray | None = None
    relations: Relations | None = None
    recent: Recent | None = None
    false_alarm_rate: float = np.nan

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
        past: Past | None = None,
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
        past : Past, optional
            The rows before these, if they are a series. Without it, each row is judged by itself.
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
        blocks = Space(metric or Metric(), early, n_jobs, self.focus).paired(rows, self.weights)
        return Findings.joined([self._findings(pairs, late, past) for pairs in blocks])

    def _findings(self, pairs: Pairs, restore: Restore | None, past: Past | None) -> Findings:
        tests = sorted(self._tests(pairs, past), key=lambda test: test[0])
        ratios = np.array([seen.measures / limits[:, None] for _, seen, limits in tests])
        score = np.maximum(np.fmax.reduce(ratios, axis=(0, 1)), pairs.distance / self.limits[2])
        novel = np.flatnonzero(score > 1)
        # A total does not single out a column, so the first test whose peak is passed explains the row.
        explaining = np.argmax(2 * (ratios[:, 0, novel] > 1) + (ratios[:, :, novel] > 1).any(axis=1), axis=0)
        columns, shown = np.full((len(novel), MOST_BLAMED), -1), np.empty((2, len(novel), MOST_BLAMED))
        for n in np.unique(explaining):
            chosen, seen = explaining == n, tests[n][1]
            columns[chosen] = blamed(seen.sizes[novel[chosen]])
            for part, values in zip(shown, (seen.observed, seen.expected), strict=True):
                values = values[novel[chosen]] if restore is None else restore(values[novel[chosen]])
                part[chosen] = np.take_along_axis(values, columns[chosen], axis=1)
        bases = np.array([basis for basis, *_ in tests], np.int8)[explaining]
        observed, expected = np.where(columns < 0, np.nan, shown)
        return Findings(score, columns, observed, expected, bases)

    def _tests(self, pairs: Pairs, past: Past | None) -> Iterator[tuple[Basis, Deviations, np.ndarray]]:
        points, relations, recent = pairs.observed, self.relations, self.recent
        sizes = np.abs(points - pairs.expected) / self.scales
        total = _total(sizes, self.loads)
        yield Basis.CELL, Deviations(points, pairs.expected, sizes, total), self.limits[:2]
        if relations is None:
            return
        baselines = relations.baselines(points)
        yield Basis.OTHER_COLUMNS, relations.deviations(points, baselines), relations.limits
        if recent is None or past is None or not len(points):
            return
        residuals = np.vstack([past.residuals, bounded(points - baselines, recent.reach)])
        yield Basis.RECENT_ROWS, recent.deviations(residuals, baselines), recent.relations.limits
        runs = run_lengths(points, past.last, past.runs)
        sizes = np.where(runs > recent.longest_runs, np.sqrt(runs / recent.longest_runs), 0)
        yield Basis.STUCK, Deviations(points, runs, sizes, np.zeros(len(points))), np.ones(2)
        before = np.vstack([past.last, points[:-1]])
        sizes = np.abs(points - before) / recent.largest_steps
        sizes = np.where(sizes > 1, sizes, 0)
        yield Basis.JUMP, Deviations(points, before, sizes, np.zeros(len(points))), np.ones(2)
        past.residuals, past.last, past.runs = residuals[len(points) :], points[-1].copy(), runs[-1]


def peak_and_total(sizes: np.ndarray, loads: np.ndarray) -> np.ndarray:
    """Each row's largest value and root mean square, over the columns that it has."""
    return np.array([np.fmax.reduce(sizes, axis=1), _total(sizes, loads)])


def _total(sizes: np.ndarray, loads: np.ndarray | None) -> np.ndarray:
    filled = np.fmin(np.fmax(sizes, 0), 1e150)
    known = ~np.isnan(sizes) @ (np.ones(sizes.shape[1]) if loads is None else loads)
    return np.sqrt(ratio(np.einsum("ij,ij->i", filled, filled), known))
