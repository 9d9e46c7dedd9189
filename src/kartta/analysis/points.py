"""Rows with gaps as points in a Euclidean space, for the measures that need one."""

import numpy as np

from kartta.analysis.summaries import passed_by, ratio
from kartta.engine import Metric
from kartta.engine.metric import COSINE


def as_points(rows: np.ndarray, metric: Metric) -> np.ndarray:
    """The rows after feature weights and, under cosine, as directions. Gaps stay NaN.

    They lie around their median and within ±1, so that their squares neither overflow nor cancel.
    """
    points = _within_one(rows * metric.factors(rows.shape[1]))
    if metric.kind == COSINE:
        shares = metric.weights_for(rows.shape[1])
        squares = ratio(np.nansum(points**2, axis=1), ~np.isnan(points) @ shares)
        points = ratio(points, np.sqrt(squares)[:, None])
    return _within_one(points - passed_by(points, 0.5))


def _within_one(values: np.ndarray) -> np.ndarray:
    return values / (np.fmax.reduce(np.abs(values), axis=None, initial=0) or 1)
