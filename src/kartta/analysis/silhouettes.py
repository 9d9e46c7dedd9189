"""Rousseeuw's silhouette: how much nearer a row is to its own cluster than to the next."""

import math
from collections.abc import Mapping

import numpy as np

from kartta.analysis.points import as_points
from kartta.analysis.summaries import ratio
from kartta.engine import Metric


def mean_silhouettes(
    rows: np.ndarray, mass: np.ndarray, cuts: Mapping[int, np.ndarray], metric: Metric
) -> dict[int, float]:
    """The rows' weighted mean silhouette under each of the `cuts`, which give every row's cluster."""
    distances = _distances(as_points(rows, metric), metric.weights_for(rows.shape[1]))
    np.fill_diagonal(distances, np.nan)
    comparable = ~np.isnan(distances)
    distances[~comparable] = 0
    counted = comparable.astype(float)

    def mean(labels: np.ndarray) -> float:
        own = labels[:, None] == np.unique(labels)
        members = own * mass[:, None]
        if own.shape[1] < 2:
            return math.nan
        means = ratio(distances @ members, counted @ members)
        inside, outside = means[own], np.fmin.reduce(np.where(own, np.nan, means), axis=1)
        scores = ratio(outside - inside, np.maximum(inside, outside))
        return float(np.average(np.nan_to_num(scores), weights=mass))  # a row that is alone scores 0

    return {k: mean(labels) for k, labels in cuts.items()}


def _distances(points: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Between each two rows, over the columns that both have and scaled up to all; NaN if there are none."""
    known, values = ~np.isnan(points), np.nan_to_num(points)
    if known.all():
        lengths, coverage = (values**2).sum(axis=1, keepdims=True), 1.0
    else:
        lengths, coverage = values**2 @ known.T, (known * shares / shares.sum()) @ known.T
    return np.sqrt(ratio(np.maximum(lengths + lengths.T - 2 * (values @ values.T), 0), coverage))
