"""Sparse rows for the analyses that were made for dense ones, in bounded memory."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.sparse import csr_array, diags_array
from sklearn.preprocessing import normalize

from kartta.analysis.clusters.sample import jitter, rounding_steps
from kartta.analysis.resampling import CLUSTER_BUDGET
from kartta.engine import Metric
from kartta.engine.metric import COSINE, inverse_power_of_two
from kartta.limits import NARROW_SPARSE
from kartta.training.sparse_stats import main_axes

_CLUSTER_AXES, _JITTERED_COLUMNS = 50, 500
_BLOCK_CELLS = 2**20


def dense_blocks(rows: Any) -> Iterator[tuple[slice, np.ndarray]]:
    """Sparse rows written out, a bounded number at a time."""
    step = max(1, _BLOCK_CELLS // rows.shape[1])
    for start in range(0, rows.shape[0], step):
        yield slice(start, start + step), rows[start : start + step].toarray()


def for_clustering(
    rows: Any, row_weights: np.ndarray | None, weights: np.ndarray, metric: Metric, seed: int
) -> tuple[np.ndarray, np.ndarray | None, np.ndarray, Metric]:
    """A dense sample, its row weights, and the map and metric; for wide rows, all on their main axes."""
    chosen = np.arange(rows.shape[0]) if row_weights is None else np.flatnonzero(row_weights)
    chosen = chosen[CLUSTER_BUDGET.positions(len(chosen), 1, seed)]
    rows, row_weights = rows[chosen].astype(float), None if row_weights is None else row_weights[chosen]
    if rows.shape[1] <= NARROW_SPARSE:
        return rows.toarray(), row_weights, weights, metric
    factors = metric.factors(rows.shape[1]) * inverse_power_of_two(np.abs(weights).max())
    points, units = rows @ diags_array(factors), weights * factors
    mass = np.ones(len(chosen)) if row_weights is None else row_weights
    if metric.kind == COSINE:
        points, units = normalize(points), normalize(units)
        mass = mass * (abs(points).sum(axis=1) > 0)  # a row without direction has no unit
    axes = main_axes(points, mass / (mass.sum() or 1), _CLUSTER_AXES)[1]
    return points @ axes + _jitter(points, axes, seed), mass, units @ axes, Metric()


def _jitter(points: Any, axes: np.ndarray, seed: int) -> np.ndarray:
    """What spreading each cell over its column's step does along the axes.

    Without it, the rows that have a common word and those that lack it would pass for clusters.
    """
    chief = np.argsort(-np.linalg.norm(axes, axis=1))[: min(_JITTERED_COLUMNS, points.shape[0] // 2 + 1)]
    cells = points[:, chief].toarray()
    stored = np.count_nonzero(cells, axis=0)
    # The step of a column that is mostly zero is from zero to its usual value.
    usual = np.abs(cells).sum(axis=0) / np.maximum(stored, 1)
    steps = rounding_steps(np.where(2 * stored < len(cells), usual * (cells != 0), cells))
    return jitter(np.zeros_like(cells), steps, np.random.default_rng(seed)) @ axes[chief]


def unit_means(
    rows: Any, units: np.ndarray, row_weights: np.ndarray | None, weights: np.ndarray
) -> np.ndarray:
    """Each unit's mean row or, where it has none, its weights."""
    counts = (units >= 0) * (1.0 if row_weights is None else row_weights)
    members = csr_array((counts, (np.maximum(units, 0), np.arange(len(units)))), (len(weights), len(units)))
    mass = members.sum(axis=1)[:, None]
    return np.divide((members @ rows).toarray(), mass, out=weights.copy(), where=mass > 0)
