"""The rows that the search for clusters looks at: few enough, complete, and in a Euclidean space."""

import math
from typing import NamedTuple

import numpy as np

from kartta.analysis.resampling import CLUSTER_BUDGET
from kartta.engine import Metric, Source
from kartta.engine.metric import COSINE

_MOST_AXES = 10
_TOLERATED_GAPS = 0.25
_CHANCE_REPEATS = 100  # among fewer distinct rows than this, repeats are observations rather than copies
_WIDEST_STEP = 4  # in standard deviations; a wider one is a real gap, not the precision of a measurement


class Sample(NamedTuple):
    """Rows, how many independent rows each counts for, and its best two leaves (occupied units)."""

    rows: np.ndarray
    counts: np.ndarray
    leaf: np.ndarray
    second: np.ndarray

    def where(self, chosen: np.ndarray) -> "Sample":
        return Sample(*(part[chosen] for part in self))

    def projected(self, points: np.ndarray) -> np.ndarray:
        """The rows on the main axes of their leaves' `points`, as many as the rows can support.

        A map spreads along the directions in which rows cluster, and averages out those that are noise.
        """
        mass = np.bincount(self.leaf, self.counts, len(points))
        points, mass = points[mass > 0], mass[mass > 0]
        spread = (points - np.average(points, 0, mass)) * np.sqrt(mass)[:, None]
        n_axes = int(np.clip(math.sqrt(mass.sum()) / 2, 2, _MOST_AXES))
        rows = self.rows @ np.linalg.svd(spread, full_matrices=False)[2][:n_axes].T
        rows -= np.average(rows, 0, self.counts)
        return rows / (np.abs(rows).max() or 1)


def euclidean(values: np.ndarray, weights: np.ndarray, metric: Metric) -> np.ndarray:
    """Rows or weights as points whose straight distances follow the map's metric, at a size near 1."""
    factors = metric.factors(weights.shape[1])
    points = values * factors / (np.abs(weights * factors).max() or 1)
    if metric.kind == COSINE:
        points /= np.maximum(np.linalg.norm(points, axis=1, keepdims=True), np.finfo(float).tiny)
    return points


def draw_sample(
    source: Source, weights: np.ndarray, leaf_of: np.ndarray, metric: Metric, seed: int, n_jobs: int | None
) -> Sample:
    """An even sample of the assigned rows, with missing cells taken from the winner."""
    rows, mass = source.sample(CLUSTER_BUDGET.share(source.n_counted, source.n_features), seed)
    with Source(rows, n_jobs=n_jobs) as drawn:
        unit, _, second = drawn.match(weights, metric, second=True)
    assert second is not None
    # A row with many gaps can win a unit far from its cluster, and would fill the valleys.
    gaps = np.isnan(rows).mean(axis=1)
    usable = unit >= 0
    if usable.any():
        usable &= gaps <= max(_TOLERATED_GAPS, np.median(gaps[usable]))
        mass = mass / mass[usable].sum() * _independent_rows(rows[usable], mass[usable])
        rows = euclidean(np.where(np.isnan(rows), weights[unit], _unrounded(rows, seed)), weights, metric)
    return Sample(rows, mass, leaf_of[unit], leaf_of[np.where(second < 0, unit, second)]).where(usable)


def _independent_rows(rows: np.ndarray, mass: np.ndarray) -> float:
    """Neither large weights nor copies of rows are more evidence: Kish's effective number, less copies."""
    shares, distinct = mass / mass.sum(), len({row.tobytes() for row in rows})
    return min(1 / (shares @ shares), max(distinct, _CHANCE_REPEATS))


def _unrounded(rows: np.ndarray, seed: int) -> np.ndarray:
    """Spread each value over its column's usual step, so that counts and ratings show no false valleys."""
    size = np.fmax.reduce(np.abs(rows), axis=None) or 1
    steps = np.zeros(rows.shape[1])
    for i, column in enumerate(np.sort(rows.T / size)):
        gaps = np.diff(column)
        if (gaps > 0).any():
            steps[i] = min(np.median(gaps[gaps > 0]), _WIDEST_STEP * np.nanstd(column))
    # The offsets are dealt in an order that the values set, so the order of the table does not matter.
    rng = np.random.default_rng(seed)
    ranks = np.argsort(np.argsort(np.nan_to_num(rows / size) @ rng.random(rows.shape[1])))
    return rows + size * steps * rng.uniform(-0.5, 0.5, rows.shape)[ranks]
