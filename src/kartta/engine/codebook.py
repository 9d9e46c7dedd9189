"""A map's weights, prepared once and then asked about block after block of rows."""

import math
from typing import NamedTuple

import numpy as np

from kartta.engine import exact, screen
from kartta.engine.compiling import kernel_rows
from kartta.engine.metric import CHEBYSHEV, COSINE, DOT, Metric, Ruler, inverse_power_of_two, padded
from kartta.engine.screen import QUAD, Screen
from kartta.engine.simd import TILE, WIDE_LANES
from kartta.engine.totals import Totals
from kartta.errors import DataError

_NO_UNITS, _NO_ROWS, _NO_WEIGHTS = np.empty(0, np.int32), np.empty(0, np.intp), np.empty(0)
_FEWEST_ROWS_TO_SCREEN = 8
_PLAIN_GROUP = 256  # units; a near tie is decided again only within the groups that it involves


class Match(NamedTuple):
    """Each row's winner, its distance and, if asked for, its runner-up. -1 and NaN mean unassigned."""

    unit: np.ndarray
    distance: np.ndarray
    second: np.ndarray | None = None


class Frame(NamedTuple):
    """Coordinates that lose little in float32: (point - centre) × factors is of about size 1."""

    points: np.ndarray
    centre: np.ndarray
    factors: np.ndarray
    row_centre: np.ndarray
    row_factors: np.ndarray
    zoom: float  # the frame's length for a distance of 1

    @classmethod
    def around(cls, points: np.ndarray, ruler: Ruler) -> "Frame":
        factors = ruler.factors[: points.shape[1]]
        if ruler.kind == COSINE:
            lengths = np.linalg.norm(points * factors, axis=1, keepdims=True)
            points = points / np.where(lengths > 0, lengths, 1)
        centre = padded(typical(points))
        zoom = inverse_power_of_two((np.ptp(points, axis=0) * factors).max())
        zoomed = ruler.factors * zoom
        if ruler.kind in (COSINE, DOT):  # moving all units alike keeps their order, but rows must stay put
            return cls(points, centre, zoomed, np.zeros_like(centre), ruler.factors, 1.0)
        return cls(points, centre, zoomed, centre, zoomed, ruler.scale * zoom)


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
            if skip and self._worth_skipping(n_rows):
                self._balls, self._screen = self._group()
            else:
                sizes = np.bincount(np.arange(n_units) // _PLAIN_GROUP)
                self._screen = self._pack(self.weights, sizes, np.arange(n_units), np.zeros(len(sizes)))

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
        n_units, n_features = self.weights.shape
        stride = -(-n_features // WIDE_LANES) * WIDE_LANES
        sums, mass = np.zeros((n_units, stride)), np.zeros((n_units, stride if gaps else 1))
        counts = _NO_WEIGHTS if row_weights is None else np.array(row_weights, dtype=float)
        exact.tally(rows, counts, winners, padded(origin), sums, mass)

        unsure = np.flatnonzero(np.isnan(estimates))
        if len(unsure):
            estimates[unsure] = self.distances(kernel_rows(rows[unsure]), winners[unsure, None])[:, 0] * zoom
        lost = np.flatnonzero(winners < 0)
        estimates[lost] = 0
        if row_weights is None:
            error, weight = estimates.sum(), len(rows) - len(lost)
        else:
            error, weight = np.einsum("i,i", estimates, counts), counts.sum() - counts[lost].sum()
        return Totals(sums[:, :n_features], mass[:, :n_features], float(error / zoom), float(weight))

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
        enough_rows = n_rows >= 2 * TILE * math.isqrt(n_units)
        return (
            self.ruler.kind <= CHEBYSHEV
            and n_units >= 256
            and n_units * (n_features + 5) >= 6000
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

        frame = Frame.around(points, self.ruler)
        coefficients = np.zeros((starts[-1] // QUAD, 2 * n_features, QUAD), np.float32)
        biases = np.full((2, starts[-1]), np.inf, np.float32)
        screen.pack(kernel_rows(frame.points), frame.centre, frame.factors, kind, slots, coefficients, biases)
        radii = (radii * frame.zoom * (1 + 1e-5)).astype(np.float32)
        return Screen(
            frame.row_centre, frame.row_factors, coefficients, biases, units, starts, radii, frame.zoom
        )


def typical(points: np.ndarray) -> np.ndarray:
    """A point amid the others, which a few wild ones cannot move."""
    few = points[:: 1 + len(points) // 16]
    return np.sort(few, axis=0)[len(few) // 2]


def refuse_infinity(rows: np.ndarray) -> None:
    columns = np.flatnonzero(np.isinf(rows).any(axis=0))
    if len(columns):
        raise DataError(f"The data holds infinity in column {columns[0]}; use NaN for a missing value.")
