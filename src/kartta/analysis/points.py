"""Rows with gaps as points in a Euclidean space, for the measures that need one."""

from typing import NamedTuple

import numpy as np

from kartta.analysis.summaries import passed_by
from kartta.engine import Metric
from kartta.engine.metric import COSINE


class Space(NamedTuple):
    """Applies a metric's feature weights and, under cosine, keeps only directions. Gaps stay NaN."""

    factors: np.ndarray
    shares: np.ndarray | None  # under cosine, each column's part in a row's length

    @classmethod
    def of(cls, values: np.ndarray, metric: Metric) -> "Space":
        """The space in which these values lie within ±1, so that squares do not overflow."""
        factors, shares = metric.factors(values.shape[1]), metric.weights_for(values.shape[1])
        return cls(
            factors / _size(values * factors), shares / shares.sum() if metric.kind == COSINE else None
        )

    def __call__(self, values: np.ndarray) -> np.ndarray:
        points = values * self.factors
        if self.shares is not None:
            squares = np.nansum(points**2, axis=1) / np.maximum(~np.isnan(points) @ self.shares, 1e-12)
            points /= np.sqrt(np.where(squares > 0, squares, 1))[:, None]
        return points


def as_points(rows: np.ndarray, metric: Metric) -> np.ndarray:
    """The rows in the metric's space, around their median so that their squares do not cancel."""
    points = Space.of(rows, metric)(rows)
    points -= passed_by(points, 0.5)
    return points / _size(points)


def _size(values: np.ndarray) -> float:
    return np.fmax.reduce(np.abs(values), axis=None, initial=0) or 1
