"""Regression by a map whose units hold means."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin

from kartta.analysis.classes import UnitMeans, neighbour_sums
from kartta.analysis.summaries import ratio
from kartta.estimators.base import MapEstimator, checked_targets, one_row
from kartta.estimators.inputs import checked_row_weights, checked_rows
from kartta.estimators.som import SOM

_NEIGHBOUR_WEIGHTS = (0.001, 0.02, 0.06, 1 / 6)  # at most, six neighbours count as much as the unit


class SOMRegressor(RegressorMixin, MapEstimator):
    """Train a map, and predict the mean target of the training rows that share a row's winner.

    The rows of the neighbouring units count too, by as much as gives the least leave-one-out error.

    Parameters
    ----------
    som : an unfitted `SOM`. Without a shape it gets about 10√n units, twice the usual number.

    Attributes
    ----------
    som_ : the fitted map.
    unit_values_ : each unit's prediction. One with no rows in or beside it follows the nearest with some.
    mean_ : the mean target, which is the answer for a row with no values.
    """

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Train on the rows of X, in which NaN is a missing value. `y` holds one target or several."""
        rows = checked_rows(self, X, reset=True)
        targets = checked_targets(y, len(rows), dtype=float)
        row_weights = checked_row_weights(sample_weight, len(rows))
        som = self._trained(rows, row_weights, large=True)
        means = _pooled_means(som, targets, row_weights)
        self.som_, self.unit_values_ = som, means.predicted(som.weights_, som._metric)
        self.mean_ = np.average(targets, axis=0, weights=row_weights)
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The value of each row's winner."""
        units = self._units(X)
        return np.concatenate([self.unit_values_, [self.mean_]])[units]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


def _pooled_means(som: SOM, targets: np.ndarray, row_weights: np.ndarray | None) -> UnitMeans:
    """Each unit's sums, plus the share of its neighbours' that best predicts a row from the others."""
    units, row = som.labels_, one_row(row_weights)
    own = UnitMeans.of(units, targets, len(som.weights_), row_weights)
    scatter = UnitMeans.of(units, (targets - own.means[units]) ** 2, len(som.weights_), row_weights).sums
    sums, mass = neighbour_sums(own.sums, som.grid_), neighbour_sums(own.mass, som.grid_)

    def left_out_error(pooled: UnitMeans) -> float:
        squares = scatter + own.mass * (own.means - pooled.means) ** 2
        return float(np.nansum(squares * ratio(pooled.mass, pooled.mass - row) ** 2))

    return min(
        (own + UnitMeans(share * sums, share * mass) for share in _NEIGHBOUR_WEIGHTS), key=left_out_error
    )
