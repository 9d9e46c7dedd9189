"""The batch update: each unit goes to the neighbourhood-weighted mean of the rows.

w_u = Σ_v h(u, v) · sums_v / Σ_v h(u, v) · mass_v
"""

from functools import cached_property

import numpy as np

from kartta.engine import AnySource, Metric, Totals
from kartta.engine.metric import EUCLIDEAN
from kartta.engine.packing import typical
from kartta.engine.source import slices
from kartta.grid import Grid
from kartta.training.neighborhood import NEIGHBORHOODS
from kartta.training.phase import Phase
from kartta.training.projection import Projection
from kartta.training.shift import movement, shift_of
from kartta.training.smoothing import smoother
from kartta.training.stats import DataStats

# With about this many rows under each neighbourhood, a sample leads to as good a map as all rows do.
_ROWS_PER_NEIGHBORHOOD = 50
_SMALLEST_SAMPLE = 1000
_FEWEST_UNITS = 3  # a sample that reaches fewer may have missed rare rows, and would flatten the map
SMALL_DATA = 4000  # rows; up to here an epoch takes too little time to save any
_FEWEST_TO_PROJECT = 128, 2**26, 4  # columns; products of rows and weights in an epoch; epochs
_UPDATE_ROWS = 1000  # the update of the weights takes as long as the search of so many
_FINE = 1.25  # times the last radius: from here on the map takes in detail, and needs every column


class BatchLearner:
    """Takes the epochs of one phase.

    With `subsample`, all but a final one may use a sample of the rows, and early ones a projection.
    """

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
        stats: DataStats | None,
    ) -> None:
        self._source, self._grid, self._metric, self._rng = source, grid, metric, rng
        self._neighborhood = NEIGHBORHOODS[str(phase.neighborhood)]
        self._effective_rows = source.effective_rows if subsample else 0
        self._fine_radius = _FINE * phase.radius_at(np.ones(1))[0]
        self._projection = self._project(phase, stats) if subsample else None
        self._weights = weights if self._projection is None else self._projection.lower(weights)

    @property
    def weights(self) -> np.ndarray:
        return self._weights if self._projection is None else self._projection.lift(self._weights)

    def shift(self) -> float:
        """The `Record.shift` of the latest epoch."""
        return self._shift

    def advance(self, radii: np.ndarray, rates: np.ndarray, final: bool) -> tuple[float, float]:
        """One epoch, on all rows if it may be the `final` one. Returns its summed error and weight."""
        (radius,), (rate,) = radii, rates
        if final or radius <= self._fine_radius:
            self._weights, self._projection = self.weights, None
        source, metric, held = self._source, self._metric, 1.0
        if self._projection is not None:
            source, metric, held = self._projection.points, Metric(), self._projection.share
        origin, share = typical(self._weights), 1 if final else min(1, self._share(radius) / held)
        totals = source.totals(self._weights, metric, origin, share, int(self._rng.integers(2**31)))
        if share * held < 1 and np.count_nonzero(totals.mass.any(axis=1)) < min(
            _FEWEST_UNITS, self._grid.n_units
        ):
            self._weights, self._projection, share, held = self.weights, None, 1, 1
            origin = typical(self._weights)
            totals = self._source.totals(self._weights, self._metric, origin)
        self._update(totals, origin, radius, rate)
        self._latest = totals, origin, share * held
        lost = 0 if self._projection is None else self._projection.lost
        return float(np.hypot(totals.error, lost * totals.weight)), totals.weight

    def memory(self) -> tuple[np.ndarray, np.ndarray]:
        """The mean and weight of each unit's rows in the latest epoch, which can stand in for them."""
        totals, origin, share = self._latest
        mass = totals.mass.max(axis=1) / share
        means, counts = totals.sums[mass > 0], totals.mass[mass > 0]
        means /= np.where(counts > 0, counts, np.nan)
        means += origin
        return means if self._projection is None else self._projection.lift(means), mass[mass > 0]

    def _update(self, totals: Totals, origin: np.ndarray, radius: float, rate: float) -> None:
        """Move the weights, in blocks of columns that stay in the cache."""
        old, new = self._weights, np.empty(self._weights.shape)
        spread, width = smoother(self._grid, self._neighborhood, radius, len(origin))

        def job(block: slice) -> tuple[float, float]:
            masses = totals.mass if totals.mass.shape[1] == 1 else totals.mass[:, block]
            smoothed = spread(np.concatenate([totals.sums[:, block], masses], axis=1))
            sums, mass = smoothed[:, : -masses.shape[1]], smoothed[:, -masses.shape[1] :]
            before, reached = np.ascontiguousarray(old[:, block]), mass > 0
            everywhere = reached.all()
            target = sums / (mass if everywhere else np.where(reached, mass, 1))
            target += origin[block]
            if rate < 1:
                target = before + rate * (target - before)
            new[:, block] = target = target if everywhere else np.where(reached, target, before)
            return movement(before, target)

        movements = list(self._source.share_out(job, slices(len(origin), width)))
        self._weights, self._shift = new, shift_of(*map(max, zip(*movements, strict=True)))

    def _project(self, phase: Phase, stats: DataStats | None) -> Projection | None:
        """A projection, if the phase begins with enough epochs that are wide, whole and costly."""
        source, progress = self._source, np.linspace(0, 1, phase.epochs or 0)
        coarse = phase.radius_at(progress)[phase.radius_at(progress) > self._fine_radius]
        sizes = (
            source.n_features,
            (source.n_counted + _UPDATE_ROWS) * source.n_features * self._grid.n_units,
            len(coarse),
        )
        suits = source.dense and self._metric.kind == EUCLIDEAN and phase.learning_rate == (1, 1)
        if not suits or np.less(sizes, _FEWEST_TO_PROJECT).any():
            return None
        seed = int(self._rng.integers(2**31))
        stats = stats or DataStats(source, self._metric, seed)
        return Projection.of(source, self._metric, stats, self._share(coarse[-1]), seed)

    @cached_property
    def _from_middle(self) -> np.ndarray:
        shape = self._grid.shape
        return self._grid.distances(np.ravel_multi_index([side // 2 for side in shape], shape))

    def _share(self, radius: float) -> float:
        if self._effective_rows <= SMALL_DATA:
            return 1
        area = self._neighborhood.influence(self._from_middle, radius).sum()
        share = (
            max(_SMALLEST_SAMPLE, _ROWS_PER_NEIGHBORHOOD * self._grid.n_units / area) / self._effective_rows
        )
        return share if share < 0.7 else 1
