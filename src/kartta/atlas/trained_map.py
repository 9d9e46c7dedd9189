"""A trained map as an atlas uses it. Placing rows with it needs no scikit-learn, which is slow to import."""

from copy import copy
from dataclasses import dataclass
from numbers import Integral
from typing import TYPE_CHECKING

import numpy as np

from kartta.atlas.immutable import frozen
from kartta.engine import Metric, Source
from kartta.grid import Grid

if TYPE_CHECKING:
    from kartta.estimators.som import SOM


@dataclass(frozen=True, eq=False)
class TrainedMap:
    """The scaled weights, and how rows are measured against them."""

    weights: np.ndarray
    grid: Grid
    metric: Metric
    neighborhood: str
    seed: int
    n_jobs: int | None = -1
    _fitted: "SOM | None" = None  # with its parameters and history, which are not saved

    @classmethod
    def of(cls, som: "SOM") -> "TrainedMap":
        seed = int(som.random_state) if isinstance(som.random_state, Integral) else som.grid_.seed
        return cls(som.weights_, som.grid_, som.weighted_metric, som.neighborhood, seed, som.n_jobs, som)

    def source(self, scaled: np.ndarray) -> Source:
        """Rows, ready to be searched on the map's threads."""
        return Source(scaled, n_jobs=self.n_jobs)

    def estimator(self) -> "SOM":
        """A new `SOM` with read-only arrays. Training it further leaves this map as it is."""
        from kartta.estimators.som import SOM

        if self._fitted is not None:
            return copy(self._fitted)
        grid = self.grid
        space = {"topology": grid.topology, "wrap": grid.wrap, "grid_distance": grid.distance}
        rules = {"metric": self.metric.name, "neighborhood": self.neighborhood, "random_state": self.seed}
        return frozen(SOM.from_weights(self.weights, grid.shape, **space, **rules))
