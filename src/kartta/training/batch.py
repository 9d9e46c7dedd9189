"""The batch update: each unit goes to the neighbourhood-weighted mean of the rows.

w_u = Σ_v h(u, v) · sums_v / Σ_v h(u, v) · mass_v
"""

import numpy as np

from kartta.engine import AnySource, Metric
from kartta.engine.packing import typical
from kartta.grid import Grid
from kartta.training.neighborhood import NEIGHBORHOODS
from kartta.training.phase import Phase
from kartta.training.smoothing import smooth

# With about this many rows under each neighbourhood, a sample leads to as good a map as all rows do.
_ROWS_PER_NEIGHBORHOOD = 50
_SMALLEST_SAMPLE = 1000
_FEWEST_UNITS = 3  # a sample that reaches fewer may have missed rare rows, and would flatten the map
SMALL_DATA = 4000  # rows; up to here an epoch takes too little time to save any


class BatchLearner:
    """Takes the epochs of one phase. With `subsample`, all but a final one may use a sample of the rows."""

    steps_per_record = steps_per_call = 1

    def __init__(
        self,
        source: AnySource,
        grid: Grid,
        metric: Metric,
        weights: np.ndarray,
        phase: Phase,
        rng: np.random.Generator,
        subsample: bool,
    ) -> None:
        self.weights = weights
        self._source, self._grid, self._metric, self._rng = source, grid, metric, rng
        self._neighborhood = NEIGHBORHOODS[str(phase.neighborhood)]
        self._effective_rows = source.effective_rows if subsample else 0

    def advance(self, radii: np.ndarray, rates: np.ndarray, final: bool) -> tuple[float, float]:
        """One epoch, on all rows if it may be the `final` one. Returns its summed error and weight."""
        (radius,), (rate,) = radii, rates
        origin, n_features = typical(self.weights), self.weights.shape[1]
        share = 1 if final else self._share(radius)
        totals = self._source.totals(
            self.weights, self._metric, origin, share, int(self._rng.integers(2**31))
        )
        if share < 1 and np.count_nonzero(totals.mass.any(axis=1)) < min(_FEWEST_UNITS, len(self.weights)):
            share, totals = 1, self._source.totals(self.weights, self._metric, origin)
        smoothed = smooth(np.hstack([totals.sums, totals.mass]), self._grid, self._neighborhood, radius)
        sums, mass = smoothed[:, :n_features], smoothed[:, n_features:]
        reached = mass > 0
        target = sums / np.where(reached, mass, 1)
        target += origin
        if rate < 1:
            target = self.weights + rate * (target - self.weights)
        self.weights = target if reached.all() else np.where(reached, target, self.weights)
        self._latest = totals, origin, share
        return totals.error, totals.weight

    def memory(self) -> tuple[np.ndarray, np.ndarray]:
        """The mean and weight of each unit's rows in the latest epoch, which can stand in for them."""
        totals, origin, share = self._latest
        mass = totals.mass.max(axis=1) / share
        return totals.means()[mass > 0] + origin, mass[mass > 0]

    def _share(self, radius: float) -> float:
        if self._effective_rows <= SMALL_DATA:
            return 1
        grid = self._grid
        middle = np.ravel_multi_index([side // 2 for side in grid.shape], grid.shape)
        area = self._neighborhood.influence(grid.distances(middle), radius).sum()
        share = max(_SMALLEST_SAMPLE, _ROWS_PER_NEIGHBORHOOD * grid.n_units / area) / self._effective_rows
        return share if share < 0.7 else 1
