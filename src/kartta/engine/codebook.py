"""A map's weights, prepared once and then asked about block after block of rows."""

import math
import threading
from typing import NamedTuple, cast

import numpy as np

from kartta.engine import byte_screen, exact, screen
from kartta.engine.compiling import kernel_rows
from kartta.engine.metric import CHEBYSHEV, COSINE, MANHATTAN, Metric
from kartta.engine.packing import Balls, Frame, pack
from kartta.engine.panels import WIDEST, Panels, make_panels
from kartta.engine.screen import Screen
from kartta.engine.simd import MULTIPLIES_BYTES, TILE
from kartta.engine.table import Table
from kartta.engine.threads import shared_property
from kartta.engine.totals import Sums, Totals
from kartta.errors import DataError

_NO_UNITS, _NO_ROWS = np.empty(0, np.int32), np.empty(0, np.intp)
_FEWEST_ROWS_TO_SCREEN = 8
_LEAST_WORK_TO_SCREEN = 2**18  # products; fewer are as quick in float64, which spares compiling the screen
_KMEANS_ROUNDS = 3
_SMALLEST_TABLE = 2**22  # products; fewer do not repay loading, let alone compiling, one more kernel
_WIDEST_TILE = 4096  # columns; beyond, a tile leaves the cache and float32 leaves most rows in doubt


class Match(NamedTuple):
    """Each row's winner, its distance and, if asked for, its runner-up. -1 and NaN mean unassigned."""

    unit: np.ndarray
    distance: np.ndarray
    second: np.ndarray | None = None


class Found(NamedTuple):
    winners: np.ndarray
    estimates: np.ndarray  # rough distances in the length of the `Frame`, or NaN
    gaps: bool  # whether any row may have them


class Codebook:
    """Weights under a metric, ready to be searched by about `n_rows` rows in all.

    Every way of searching gives the same winners. Without `skip`, none that skips groups of units is used.
    """

    def __init__(self, weights: np.ndarray, metric: Metric, n_rows: int, *, skip: bool = True) -> None:
        self.weights = kernel_rows(np.asarray(weights, dtype=float))
        self.metric = metric
        n_units, n_features = self.weights.shape
        self.ruler = metric.ruler(n_features, max(self.weights.max(), -self.weights.min()))
        self._n_rows, self._skip, self.lock = n_rows, skip, threading.RLock()
        self._by_products = self.ruler.kind not in (MANHATTAN, CHEBYSHEV) and n_rows >= _FEWEST_ROWS_TO_SCREEN
        self._weighed = self.ruler.factors[:n_features] > 0
        self._rooms: dict[int, byte_screen.Room] = {}  # by thread
        is_small = n_rows < _FEWEST_ROWS_TO_SCREEN or n_rows * self.weights.size < _LEAST_WORK_TO_SCREEN
        self._screens = n_units > 1 and not is_small

    def winners(self, rows: np.ndarray, barred: np.ndarray = _NO_UNITS) -> np.ndarray:
        """The best unit for each row, other than the row's `barred` one."""
        return self.search(rows, barred).winners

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

    def measure_all(self, rows: np.ndarray, out: np.ndarray) -> None:
        """Write the distances to all units, which may differ from `distances` in the 12th digit."""
        if self._worth_table():
            self._check_width(rows)
            refuse_infinity(rows)
            self._table.measure(rows, out)
        else:
            out[:] = self.distances(rows)

    def totals(self, rows: np.ndarray, row_weights: np.ndarray | None, origin: np.ndarray) -> Totals:
        """Per-unit sums of the rows less `origin`."""
        found, sums = self.search(rows), Sums(len(self.weights), origin)
        sums.expect_gaps(found.gaps)
        sums.add(rows, row_weights, found.winners)
        return sums.totals(*self.error(rows, row_weights, found))

    def error(self, rows: np.ndarray, row_weights: np.ndarray | None, found: Found) -> tuple[float, float]:
        """The weighted sum of the distances to the winners, and the weight of the rows that have one."""
        winners, estimates, zoom = found.winners, found.estimates, self._frame.zoom if self._screens else 1
        (unsure,) = np.isnan(estimates).nonzero()
        if len(unsure):
            estimates[unsure] = self.distances(_some(rows, unsure), winners[unsure, None])[:, 0] * zoom
        (lost,) = (winners < 0).nonzero()
        estimates[lost] = 0
        if row_weights is None:
            return float(estimates.sum() / zoom), float(len(rows) - len(lost))
        weight = row_weights.sum() - row_weights[lost].sum()
        return float(np.einsum("i,i", estimates, row_weights) / zoom), float(weight)

    def search(self, rows: np.ndarray, barred: np.ndarray = _NO_UNITS) -> Found:
        self._check_width(rows)
        # Rows with gaps seldom come alone, and bytes leave them all over.
        in_bytes = self._worth_bytes() and (np.isnan(rows[:4]) & self._weighed).any(axis=1).sum() < 2
        found = (self._search_bytes if in_bytes else self._search_floats)(rows, barred)
        # Times a feature weight of 0, infinity looks like a gap, and bytes see neither.
        unseen = (found.gaps or in_bytes) and not self._weighed.all()
        if unseen or found.winners.min(initial=0) == exact.INFINITE:
            refuse_infinity(rows)
        return found._replace(gaps=True) if unseen else found

    def _search_bytes(self, rows: np.ndarray, barred: np.ndarray) -> Found:
        winners, estimates = np.empty(len(rows), np.int32), np.empty(len(rows))
        thread = threading.get_ident()
        room = self._rooms.get(thread) or byte_screen.Room.for_rows(self._n_rows, self._panels)
        self._rooms[thread] = room
        byte_screen.search(rows, self.weights, self.ruler, self._panels, room, barred, winners, estimates)
        left, gaps = np.flatnonzero(winners == byte_screen.LEFT_OVER), False
        if len(left):
            bars = barred[left] if len(barred) else barred
            winners[left], estimates[left], gaps = self._search_floats(_some(rows, left), bars)
        return Found(winners, estimates, gaps)

    def _search_floats(self, rows: np.ndarray, barred: np.ndarray) -> Found:
        winners, estimates = np.empty(len(rows), np.int32), np.empty(len(rows))
        if not self._screens:
            units = np.arange(len(self.weights), dtype=np.int32)
            exact.search_exactly(rows, self.weights, self.ruler, units, barred, winners)
        elif self._worth_table() and (
            rows.shape[1] > _WIDEST_TILE or (self.ruler.kind == COSINE and np.isnan(rows).any())
        ):
            self._table.search(rows, barred, winners)
        else:
            order, homes = _NO_ROWS, _NO_UNITS
            if self._balls is not None:
                # Rows that share a nearest ball go in one tile, so that they can skip the same groups.
                homes = np.maximum(self._ball_codebook.winners(rows), 0)
                order = np.argsort(homes.astype(np.int16), kind="stable")
            task = self.weights, self.ruler, self._screen, barred, winners, estimates
            return Found(winners, estimates, screen.search(rows, order, homes, *task))
        estimates[:] = np.nan
        return Found(winners, estimates, bool(np.isnan(rows).any()))

    @shared_property
    def _frame(self) -> Frame:
        return Frame.around(self.weights, self.ruler)

    @shared_property
    def _panels(self) -> Panels:
        return make_panels(self._frame, self.ruler.kind)

    @shared_property
    def _screen(self) -> Screen:
        return pack(self._frame, self.ruler.kind, self._balls)

    @shared_property
    def _table(self) -> Table:
        return Table(self.weights, self.ruler)

    @shared_property
    def _balls(self) -> Balls | None:
        return self._gather_in_balls() if self._skip and self._worth_skipping() else None

    @shared_property
    def _ball_codebook(self) -> "Codebook":
        return Codebook(cast(Balls, self._balls).centres, self.metric, self._n_rows, skip=False)

    def _check_width(self, rows: np.ndarray) -> None:
        if rows.shape[1] != self.weights.shape[1]:  # kernels check no bounds
            raise DataError(
                f"The rows have {rows.shape[1]} columns, but the weights {self.weights.shape[1]}."
            )

    def _worth_table(self) -> bool:
        return self._by_products and self._n_rows * self.weights.size >= _SMALLEST_TABLE

    def _worth_bytes(self) -> bool:
        (n_units, n_features), size = self.weights.shape, self.weights.size
        fits = 48 <= n_units <= 2**14 and 20 <= n_features <= WIDEST and size >= 10_000
        repays = self._n_rows >= 128 and self._n_rows * size >= 2**27
        return MULTIPLIES_BYTES and self._skip and self._by_products and fits and repays

    def _worth_skipping(self) -> bool:
        n_units, n_features = self.weights.shape
        large = n_units >= 256 and n_units * (n_features + 5) >= 6000
        return self.ruler.kind <= CHEBYSHEV and large and self._n_rows >= 2 * TILE * math.isqrt(n_units)

    def _gather_in_balls(self) -> Balls:
        """About √n balls, by rounds of k-means. Any grouping gives the same winners, a tight one sooner."""
        n_units, origin = len(self.weights), self.weights[0]
        seeds = np.random.default_rng(0).choice(n_units, math.isqrt(n_units), replace=False)
        centres = self.weights[np.sort(seeds)]
        for _ in range(_KMEANS_ROUNDS):
            groups = Codebook(centres, self.metric, n_units, skip=False).winners(self.weights)
            used, groups = np.unique(groups, return_inverse=True)
            sums = Sums(len(used), origin)
            sums.add(self.weights, None, groups.astype(np.int32))
            centres = sums.totals(0, 0).means() + origin
        radii = np.zeros(len(centres))
        np.maximum.at(
            radii, groups, Codebook(centres, self.metric, 0).distances(self.weights, groups[:, None])[:, 0]
        )
        return Balls(groups, centres, radii)


def _some(rows: np.ndarray, which: np.ndarray) -> np.ndarray:
    return rows if len(which) == len(rows) else kernel_rows(rows[which])


def refuse_infinity(rows: np.ndarray) -> None:
    if (infinite := np.isinf(rows)).any():
        columns = np.flatnonzero(infinite.any(axis=0))
        raise DataError(f"The data holds infinity in column {columns[0]}; use NaN for a missing value.")
