"""What starts and defaults need to know about sparse rows, which centring would make dense."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import diags_array
from sklearn.utils.sparsefuncs import mean_variance_axis, min_max_axis

from kartta.engine import AnySource, Metric, stratified_indices
from kartta.engine.metric import inverse_power_of_two
from kartta.engine.sparse_source import SparseSource
from kartta.limits import NARROW_SPARSE
from kartta.training.stats import ColumnTotals, DataStats

_SAMPLE_ROWS = 5000
_N_AXES, _SPARE_AXES, _ITERATIONS = 4, 4, 5
_WILD = 10  # times the length that 98% of the rows stay within


def stats_of(source: AnySource, metric: Metric, seed: int) -> DataStats:
    """The statistics that suit a source."""
    wide = isinstance(source, SparseSource) and source.n_features > NARROW_SPARSE
    return (SparseStats if wide else DataStats)(source, metric, seed)


class SparseStats(DataStats):
    """`DataStats` from a sample that stays sparse."""

    _source: SparseSource

    @cached_property
    def columns(self) -> ColumnTotals:
        rows, weights = self._counted(slice(None))
        mass = np.full(self.n_features, weights.sum())
        low, high = min_max_axis(rows, 0)
        return ColumnTotals(low, high, weights @ rows / mass, mass)

    @cached_property
    def mean(self) -> np.ndarray:
        rows, shares, scale = self._scaled_sample
        return shares @ rows / scale

    @cached_property
    def deviations(self) -> np.ndarray:
        rows, shares, scale = self._scaled_sample
        return np.sqrt(np.maximum(mean_variance_axis(rows, 0, shares)[1], 0)) / scale

    @cached_property
    def principal_axes(self) -> tuple[np.ndarray, np.ndarray]:
        rows, shares, scale = self._scaled_sample
        points = rows @ diags_array(self._factors / self._factors.max())
        sizes, axes = main_axes(points, shares, _N_AXES)
        scores = (points @ axes - shares @ points @ axes) / np.where(sizes > 0, sizes, np.inf)
        # By regression on the scores, which also places columns that have no feature weight.
        steps = (shares * scores.T) @ rows / scale
        largest = np.take_along_axis(steps, np.abs(steps).argmax(axis=1, keepdims=True), axis=1)
        return sizes, steps * np.sign(largest)

    def draw_rows(self, count: int, rng: np.random.Generator) -> np.ndarray:
        share = 4 * count / self._source.n_counted
        rows, weights = self._counted(
            stratified_indices(self._source.n_counted, share, int(rng.integers(2**31)))
        )
        rows = rows[np.argsort(rng.exponential(size=len(weights)) / weights)]
        distinct = np.sort(np.unique(row_keys(rows), return_index=True)[1])
        return rows[np.resize(distinct, count)].toarray()

    @cached_property
    def _scaled_sample(self) -> tuple[Any, np.ndarray, float]:
        """Rows times a scale that keeps squares in range, less any wild ones, and their shares."""
        n_counted = self._source.n_counted
        rows, weights = self._counted(stratified_indices(n_counted, _SAMPLE_ROWS / n_counted, self._seed))
        if np.ptp(row_keys(rows)) == 0:  # the rows that differ, if any, are rare
            rows, weights = self._counted(slice(None))
        lengths = abs(rows).sum(axis=1)
        kept = lengths <= (_WILD * np.quantile(lengths, 0.98, method="lower") or np.inf)
        scale = inverse_power_of_two(lengths[kept].max())
        return rows[kept] * scale, weights[kept] / weights[kept].sum(), scale

    def _counted(self, which: slice | np.ndarray) -> tuple[Any, np.ndarray]:
        """Some of the rows that have any weight, as float64, and their weights."""
        source = self._source
        weights = np.ones(source.n_rows) if source.row_weights is None else source.row_weights
        chosen = np.flatnonzero(weights)[which]
        return source.rows[chosen].astype(float), weights[chosen]


def main_axes(points: Any, shares: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The deviations of sparse points along their principal axes, and those axes as columns.

    By subspace iteration. scikit-learn's PCA takes no row weights, and its sparse solver fails on equal rows.
    """
    mean = shares @ points
    axes = np.random.default_rng(0).normal(size=(points.shape[1], count + _SPARE_AXES))
    for _ in range(_ITERATIONS):
        axes = np.linalg.qr(points.T @ (shares[:, None] * (points @ axes - mean @ axes)))[0]
    scores = points @ axes - mean @ axes
    variances, turn = np.linalg.eigh((shares * scores.T) @ scores)
    variances[variances <= 1e-12 * variances[-1] + 1e-24 * mean @ mean] = 0
    return np.sqrt(variances[::-1][:count]), axes @ turn[:, ::-1][:, :count]


def row_keys(rows: Any) -> np.ndarray:
    """For each sparse row, a number that only its copies share."""
    return rows @ np.random.default_rng(0).normal(size=rows.shape[1])
