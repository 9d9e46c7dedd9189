"""Regression by a map whose units hold means."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin

from kartta.analysis.classes import UnitMeans
from kartta.estimators.base import MapEstimator, checked_targets
from kartta.estimators.inputs import checked_row_weights, checked_rows


class SOMRegressor(RegressorMixin, MapEstimator):
    """Train a map, and predict the mean target of the training rows that share a row's winner.

    Parameters
    ----------
    som : an unfitted `SOM`; by default `SOM()`.

    Attributes
    ----------
    som_ : the fitted map.
    unit_values_ : each unit's prediction. A unit without rows has that of the nearest unit with some.
    mean_ : the mean target, which is the answer for a row with no values.
    """

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Train on the rows of X, in which NaN is a missing value. `y` holds one target or several."""
        rows = checked_rows(self, X, reset=True)
        targets = checked_targets(y, len(rows), dtype=float)
        row_weights = checked_row_weights(sample_weight, len(rows))
        som = self._trained(rows, row_weights)
        means = UnitMeans.of(som.labels_, targets, len(som.weights_), row_weights)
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
