"""A map's weights, prepared once and then asked about block after block of rows."""

import math
from typing import NamedTuple

import numpy as np

from kartta.engine import exact, screen
from kartta.engine.compiling import kernel_rows
from kartta.engine.metric import CHEBYSHEV, COSINE, DOT, Metric, inverse_power_of_two, padded
from kartta.engine.screen import QUAD, Screen
from kartta.engine.simd import TILE, WIDE_LANES
from kartta.engine.totals import Totals
from kartta.errors import DataError

_NO_UNITS, _NO_WEIGHTS = np.empty(0, np.int32), np.empty(0)
_FEWEST_ROWS_TO_SCREEN = 8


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
        self._full: Screen | None = None
        self._grouped: tuple[Codebook, Screen] | None = None
        if n_rows >= _FEWEST_ROWS_TO_SCREEN and n_units > 1:
            self._full = self._pack(self.weights, np.array([n_units]), np.arange(n_units), np.zeros(1))
            if skip and self._worth_grouping(n_rows):
                self._grouped = self._group()

    def winners(self, rows: np.ndarray, barred: np.ndarray = _NO_UNITS) -> np.ndarray:
        """The best unit for each row, other than the row's `barred` one."""
        winners, grouped = np.empty(len(rows), np.int32), self._grouped
        if self._full is None:
            units = np.arange(len(self.weights), dtype=np.int32)
            exact.search_exactly(rows, self.weights, self.ruler, units, barred, winners)
        elif grouped is None:
            order = np.arange(len(rows))
            screen.search(rows, order, _NO_UNITS, self.weights, self.ruler, self._full, barred, winners)
        else:
            # Rows that share a nearest ball go in one tile, so that they can skip the same groups.
            homes = np.maximum(grouped[0].winners(rows), 0)
            order = np.argsort(homes.astype(np.int16), kind="stable")
            work = screen.search(rows, order, homes, self.weights, self.ruler, grouped[1], barred, winners)
            if work > 0.8 * len(rows) * len(self.weights):
                self._grouped = None  # little to skip in this data; the winners are the same either way
        if winners.min(initial=0) == exact.INFINITE:
            refuse_infinity(rows)
        return winners

    def match(self, rows: np.ndarray, second: bool = False) -> Match:
        unit = self.winners(rows)
        distance = self.distances(rows, unit[:, None])[:, 0]
        return Match(unit, distance, np.where(unit < 0, unit, self.winners(rows, unit)) if second else None)

    def distances(self, rows: np.ndarray, units: np.ndarray | None = None) -> np.ndarray:
        """Distances from each row to the units in its row of `units`, by default to all."""
        if units is None:
            refuse_infinity(rows)
            units = np.arange(len(self.weights))[None]
        out = np.empty((len(rows), units.shape[1]))
        exact.measure(rows, self.weights, self.ruler, np.ascontiguousarray(units, np.int32), out)
        return out

    def totals(self, rows: np.ndarray, row_weights: np.ndarray | None, origin: np.ndarray) -> Totals:
        """Per-unit sums of the rows less `origin`."""
        n_units, n_features = self.weights.shape
        shape = n_units, -(-n_features // WIDE_LANES) * WIDE_LANES
        sums, partial_mass, mass = np.zeros(shape), np.zeros(shape), np.zeros(n_units)
        row_weights = _NO_WEIGHTS if row_weights is None else np.array(row_weights, dtype=float)
        error, counted, any_gap = exact.tally(
            rows,
            row_weights,
            self.winners(rows),
            self.weights,
            self.ruler,
            padded(origin),
            sums,
            mass,
            partial_mass,
        )
        if any_gap:
            return Totals(sums[:, :n_features], partial_mass[:, :n_features] + mass[:, None], error, counted)
        return Totals(sums[:, :n_features], mass[:, None], error, counted)

    def _worth_grouping(self, n_rows: int) -> bool:
        n_units, n_features = self.weights.shape
        enough_rows = n_rows >= 2 * TILE * math.isqrt(n_units)
        return (
            self.ruler.kind <= CHEBYSHEV
            and n_units >= 256
            and n_units * (n_features + 5) >= 8000
            and enough_rows
        )

    def _group(self) -> tuple["Codebook", Screen]:
        """Gather the units in about √n balls, by a few rounds of k-means."""
        n_units, origin = len(self.weights), self.weights[0]
        n_groups = math.isqrt(n_units)
        centres = self.weights[np.sort(np.random.default_rng(0).choice(n_units, n_groups, replace=False))]
        for _ in range(2):
            totals = Codebook(centres, self.metric, n_units, skip=False).totals(self.weights, None, origin)
            centres = (totals.means() + origin)[totals.mass[:, 0] > 0]
        balls = Codebook(centres, self.metric, n_units, skip=False)
        groups, distances, _ = balls.match(self.weights)
        radii = np.zeros(len(centres))
        np.maximum.at(radii, groups, distances)
        sizes = np.bincount(groups, minlength=len(centres))
        return balls, self._pack(
            np.vstack([centres, self.weights]), sizes, np.argsort(groups, kind="stable"), radii
        )

    def _pack(self, points: np.ndarray, sizes: np.ndarray, members: np.ndarray, radii: np.ndarray) -> Screen:
        """Lay out any balls' centres, which come first in `points`, and then `members` group by group."""
        kind, n_features = self.ruler.kind, points.shape[1]
        n_balls = len(points) - len(members)
        starts = np.cumsum(-(-np.append(n_balls, sizes) // QUAD) * QUAD)
        slots = np.arange(len(points))
        slots[n_balls + members] = np.arange(len(members)) + np.repeat(
            starts[:-1] - sizes.cumsum() + sizes, sizes
        )
        units = np.full(starts[-1], -1, np.float32)
        units[slots[n_balls:]] = np.arange(len(members))

        factors = self.ruler.factors[:n_features]
        if kind == COSINE:
            lengths = np.linalg.norm(points * factors, axis=1, keepdims=True)
            points = points / np.where(lengths > 0, lengths, 1)
        centre = typical(points)
        zoom = inverse_power_of_two((np.ptp(points, axis=0) * factors).max())
        coefficients = np.zeros((starts[-1] // QUAD, 2 * n_features, QUAD), np.float32)
        biases = np.full((2, starts[-1]), np.inf, np.float32)
        screen.pack(kernel_rows(points), centre, factors * zoom, kind, slots, coefficients, biases)
        radii = (radii * self.ruler.scale * zoom * (1 + 1e-5)).astype(np.float32)
        if kind in (COSINE, DOT):  # moving all units alike keeps their order, but rows must stay put
            return Screen(
                padded(np.zeros(n_features)), self.ruler.factors, coefficients, biases, units, starts, radii
            )
        return Screen(padded(centre), self.ruler.factors * zoom, coefficients, biases, units, starts, radii)


def typical(points: np.ndarray) -> np.ndarray:
    """A point amid the others, which a few wild ones cannot move."""
    few = points[:: 1 + len(points) // 16]
    return np.sort(few, axis=0)[len(few) // 2]


def refuse_infinity(rows: np.ndarray) -> None:
    columns = np.flatnonzero(np.isinf(rows).any(axis=0))
    if len(columns):
        raise DataError(f"The data holds infinity in column {columns[0]}; use NaN for a missing value.")
