"""Columns that a map has seen no value of. Their weights are NaN, and they count in no distance."""

import numpy as np

from kartta.engine import Metric
from kartta.errors import DataError


def empty_columns(weights: np.ndarray) -> np.ndarray:
    """For each column, whether the map knows nothing of it."""
    return np.isnan(weights[0])


def searchable(weights: np.ndarray, metric: Metric) -> tuple[np.ndarray, Metric]:
    """The map as the engine takes it: an empty column holds 0 and weighs 0, so that no row is copied."""
    empty = empty_columns(weights)
    if not empty.any():
        return weights, metric
    return np.where(empty, 0, weights), without(empty, metric)


def without(empty: np.ndarray, metric: Metric) -> Metric:
    """The metric with no weight on these columns."""
    feature_weights = metric.weights_for(len(empty)) * ~empty
    if not feature_weights.any():
        raise DataError("The data has no values to train on.")
    return Metric(metric.name, feature_weights)
