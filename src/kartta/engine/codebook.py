"""A map's weights, prepared once and then asked about block after block of rows."""

import math
from typing import NamedTuple

import numpy as np

from kartta.engine import exact, screen
from kartta.engine.compiling import kernel_rows
from kartta.engine.metric import CHEBYSHEV, Metric, padded
from kartta.engine.packing import Balls, pack
from kartta.engine.screen import Screen
from kartta.engine.simd import TILE, WIDE_LANES
from kartta.engine.totals import Totals
from kartta.errors import DataError

_NO_UNITS, _NO_ROWS, _NO_WEIGHTS = np.empty(0, np.int32), np.empty(0, np.intp), np.empty(0)
_FEWEST_ROWS_TO_SCREEN = 8
_KMEANS_ROUNDS = 3


class Match(NamedTuple):
    """Each row's winner, its distance and, if asked for, its runner-up. -1 and NaN mean unassigned."""

    unit: np.ndarray
    distance: np.ndarray
    second: np.ndarray | None = None


class Codebook:
    """Weights under a metric, ready to be searched by about `n_rows` rows in all."""

    def __init__(self, weights: np.ndarray, metric: Metric, n_rows: int, *, skip: bool = True) -> None:
        self.weights = kernel_rows(np.asarray(weights, dtype=float))
        self.metric = metric
        n_units, n_features = self.weights.shape
        self.ruler = metric.ruler(n_features, max(self.weights.max(), -self.weights.min()))
        self._screen: Screen | None = None
        self._balls: Codebook | None = None
        if n_rows >= _FEWEST_ROWS_TO_SCREEN and n_units > 1:
            balls = self._gather_in_balls() if skip and self._worth_skipping(n_rows) else None
            self._screen = pack(self.weights, self.ruler, balls)
            self._balls = None if balls is None else Codebook(balls.centres, metric, n_rows, skip=False)

    def winners(self, rows: np.ndarray, barred: np.ndarray = _NO_UNITS) -> np.ndarray:
        """The best unit for each row, other than the row's `barred` one."""
        return self._search(rows, barred)[0]

    def match(self, rows: np.ndarray, second: bool = False) -> Match:
        unit = self.winners(rows)
        distance = self.distances(rows, unit[:, None])[:, 0]
        return Match(unit, distance, np.where(unit < 0, unit, self.winners(rows, unit)) if second else None)

    def distances(self, rows: np.ndarray, units: np.ndarray | None = None) -> np.ndarray:
        """Distances from each row to the units in its row of `units`, by default to all."""
        self._check_width(rows)
        if units is None:
            refuse_infinity(rows)
            units = np.arange(len(self.weights))[None]
        out = np.empty((len(rows), units.shape[1]))
        exact.measure(rows, self.weights, self.ruler, np.ascontiguousarray(units, np.int32), out)
        return out

    def totals(self, rows: np.ndarray, row_weights: np.ndarray | None, origin: np.ndarray) -> Totals:
        """Per-unit sums of the rows less `origin`."""
        winners, estimates, zoom, gaps = self._search(rows, _NO_UNITS)
        counts = _NO_WEIGHTS if row_weights is None else np.array(row_weights, dtype=float)
        sums, mass = _sum_by_unit(rows, counts, winners, len(self.weights), origin, gaps)

        unsure = np.flatnonzero(np.isnan(estimates))
        if len(unsure):
            estimates[unsure] = self.distances(kernel_rows(rows[unsure]), winners[unsure, None])[:, 0] * zoom
        lost = np.flatnonzero(winners < 0)
        estimates[lost] = 0
        if row_weights is None:
            error, weight = estimates.sum(), len(rows) - len(lost)
        else:
            error, weight = np.einsum("i,i", estimates, counts), counts.sum() - counts[lost].sum()
        return Totals(sums, mass, float(error / zoom), float(weight))

    def _search(self, rows: np.ndarray, barred: np.ndarray) -> tuple[np.ndarray, np.ndarray, float, bool]:
        """Winners, their rough distances (or NaN) times a zoom, that zoom, and whether rows may have gaps."""
        self._check_width(rows)
        winners, estimates = np.empty(len(rows), np.int32), np.empty(len(rows))
        packed, order, homes = self._screen, _NO_ROWS, _NO_UNITS
        if self._balls is not None:
            # Rows that share a nearest ball go in one tile, so that they can skip the same groups.
            homes = np.maximum(self._balls.winners(rows), 0)
            order = np.argsort(homes.astype(np.int16), kind="stable")
        if packed is None:
            units = np.arange(len(self.weights), dtype=np.int32)
            exact.search_exactly(rows, self.weights, self.ruler, units, barred, winners)
            estimates[:], zoom, gaps = np.nan, 1.0, True
        else:
            zoom = packed.zoom
            gaps = screen.search(
                rows, order, homes, self.weights, self.ruler, packed, barred, winners, estimates
            )
        # Times a feature weight of 0, infinity looks like a gap.
        if winners.min(initial=0) == exact.INFINITE or (
            gaps and not self.ruler.factors[: rows.shape[1]].all()
        ):
            refuse_infinity(rows)
        return winners, estimates, zoom, gaps

    def _check_width(self, rows: np.ndarray) -> None:
        if rows.shape[1] != self.weights.shape[1]:  # kernels check no bounds
            raise DataError(
                f"The rows have {rows.shape[1]} columns, but the weights {self.weights.shape[1]}."
            )

    def _worth_skipping(self, n_rows: int) -> bool:
        n_units, n_features = self.weights.shape
        large = n_units >= 256 and n_units * (n_features + 5) >= 6000
        return self.ruler.kind <= CHEBYSHEV and large and n_rows >= 2 * TILE * math.isqrt(n_units)

    def _gather_in_balls(self) -> Balls:
        """About √n balls, by rounds of k-means. Any grouping gives the same winners, a tight one sooner."""
        n_units, origin = len(self.weights), self.weights[0]
        seeds = np.random.default_rng(0).choice(n_units, math.isqrt(n_units), replace=False)
        centres = self.weights[np.sort(seeds)]
        for _ in range(_KMEANS_ROUNDS):
            groups = Codebook(centres, self.metric, n_units, skip=False).winners(self.weights)
            used, groups = np.unique(groups, return_inverse=True)
            sums, mass = _sum_by_unit(
                self.weights, _NO_WEIGHTS, groups.astype(np.int32), len(used), origin, False
            )
            centres = sums / mass + origin
        radii = np.zeros(len(centres))
        np.maximum.at(
            radii, groups, Codebook(centres, self.metric, 0).distances(self.weights, groups[:, None])[:, 0]
        )
        return Balls(groups, centres, radii)


def _sum_by_unit(
    rows: np.ndarray, row_weights: np.ndarray, units: np.ndarray, n_units: int, origin: np.ndarray, gaps: bool
) -> tuple[np.ndarray, np.ndarray]:
    n_features = rows.shape[1]
    stride = -(-n_features // WIDE_LANES) * WIDE_LANES
    sums, mass = np.zeros((n_units, stride)), np.zeros((n_units, stride if gaps else 1))
    exact.tally(rows, row_weights, units, padded(origin), sums, mass)
    return sums[:, :n_features], mass[:, :n_features]


def refuse_infinity(rows: np.ndarray) -> None:
    columns = np.flatnonzero(np.isinf(rows).any(axis=0))
    if len(columns):
        raise DataError(f"The data holds infinity in column {columns[0]}; use NaN for a missing value.")
