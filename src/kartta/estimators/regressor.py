"""Regression by a map: a level for each unit, and one slope that holds within all of them."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array, diags_array, issparse
from scipy.sparse.linalg import aslinearoperator, lsqr
from sklearn.base import RegressorMixin
from sklearn.linear_model import ridge_regression
from sklearn.utils.sparsefuncs import mean_variance_axis

from kartta.analysis.classes import UnitMeans, neighbour_sums
from kartta.analysis.summaries import ratio
from kartta.engine import stratified_indices
from kartta.estimators.base import MapEstimator, all_or_nothing, checked_targets, one_row
from kartta.estimators.inputs import checked_row_weights, checked_rows
from kartta.estimators.refitting import seed_of
from kartta.estimators.som import SOM
from kartta.estimators.sparse import unit_means

_NEIGHBOUR_WEIGHTS = (0.001, 0.02, 0.06, 1 / 6)  # at most, six neighbours count as much as the unit
_ROUNDING = 1e-6
_MOST_CELLS = 2**21  # from which the slopes are learned, or which are predicted at once


class SOMRegressor(RegressorMixin, MapEstimator):
    """Train a map, and predict the winner's mean target, corrected by where the row lies in its unit.

    The rows of the neighbouring units count too, by as much as gives the least leave-one-out error.

    Parameters
    ----------
    som : SOM, optional
        An unfitted map, of which a copy is trained. Its `random_state` and `n_jobs` hold for every step.
        Without a shape it gets about 10√n units, twice the usual number.

    Attributes
    ----------
    som_ : SOM
        The fitted map.
    centres_ : ndarray of shape (n_units, n_features)
        Each unit's mean row or, where it has none, its weights.
    unit_values_ : ndarray of shape (n_units,) or (n_units, n_targets)
        The prediction at each centre.
    coef_ : ndarray of shape (n_features,) or (n_features, n_targets)
        The slopes within a unit.
    mean_ : float or ndarray of shape (n_targets,)
        The mean target, which is the answer for a row with no values.

    Examples
    --------
    >>> X = np.linspace(0, 3, 300)[:, None]
    >>> SOMRegressor().fit(X, X[:, 0] ** 2).predict([[1.0], [2.0]]).round(1)
    array([1., 4.])
    """

    @all_or_nothing
    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Train the map, and learn its levels and slopes.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            The rows; NaN is a missing value.
        y : array-like of shape (n_rows,) or (n_rows, n_targets)
            Their targets.
        sample_weight : array-like of shape (n_rows,), optional
            How much each row counts.

        Returns
        -------
        self
            The fitted estimator.
        """
        rows = checked_rows(self, X, reset=True)
        targets = checked_targets(y, rows.shape[0], dtype=float)
        row_weights = checked_row_weights(sample_weight, rows.shape[0])
        som = self._trained(rows, row_weights, large=True)
        self.som_, units = som, som.labels_
        if issparse(rows):
            self.centres_ = unit_means(rows, units, row_weights, som.finite_weights)
        else:
            means = UnitMeans.of(units, rows, len(som.weights_), row_weights).means
            self.centres_ = np.where(np.isnan(means), som.finite_weights, means)
        self.coef_ = _slopes(rows, targets, units, self.centres_, row_weights, seed_of(som))
        trend = self.centres_ @ self.coef_
        rest = _pooled_means(som, targets - trend[units] - self._corrections(rows, units), row_weights)
        self.unit_values_ = trend + rest.predicted(som.finite_weights, som.weighted_metric)
        counted = targets if row_weights is None else targets[row_weights > 0]
        self._range = counted.min(axis=0), counted.max(axis=0)
        self.mean_ = np.average(targets, axis=0, weights=row_weights)
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Each row's target, within the range of the training targets.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            The rows; NaN is a missing value.

        Returns
        -------
        ndarray of shape (n_rows,) or (n_rows, n_targets)
            The predictions.
        """
        rows = self._rows(X)
        units = self.som_.predict(rows)
        values = self.unit_values_[units] + self._corrections(rows, units)
        values[units < 0] = self.mean_
        return values.clip(*self._range)

    def _corrections(self, rows: np.ndarray, units: np.ndarray) -> np.ndarray:
        if issparse(rows):
            return rows @ self.coef_ - (self.centres_ @ self.coef_)[units]
        step = max(1, _MOST_CELLS // rows.shape[1])
        blocks = (slice(start, start + step) for start in range(0, len(rows), step))
        return np.concatenate([_offsets(rows[b], self.centres_[units[b]]) @ self.coef_ for b in blocks])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


def _offsets(rows: np.ndarray, centres: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(rows), 0, rows - centres)


def _slopes(
    rows: np.ndarray,
    targets: np.ndarray,
    units: np.ndarray,
    centres: np.ndarray,
    weights: np.ndarray | None,
    seed: int,
) -> np.ndarray:
    """Ridge regression of the targets on the rows, both less their units' means."""
    means, row = UnitMeans.of(units, targets, len(centres), weights).means, one_row(weights)
    used = np.flatnonzero(units >= 0 if weights is None else (units >= 0) & (weights > 0))
    cells_in_row = max(1, rows.size / rows.shape[0])  # of sparse rows, those that are stored
    used = used[stratified_indices(len(used), _MOST_CELLS / (len(used) * cells_in_row), seed)]
    counts = np.ones(len(used)) if weights is None else weights[used] / row
    ridge = _sparse_ridge if issparse(rows) else _ridge
    slopes = ridge(rows[used], centres, units[used], targets[used] - means[units[used]], counts)
    return slopes.T.reshape(rows.shape[1], *targets.shape[1:])


def _ridge(rows: Any, centres: np.ndarray, units: np.ndarray, rest: np.ndarray, counts: np.ndarray) -> Any:
    """The penalty is worth a row for each column."""
    offsets = _offsets(rows, centres[units])
    filled = centres[units] + offsets
    variances = np.average((filled - np.average(filled, 0, counts)) ** 2, 0, counts)
    spreads = _spreads(variances, np.abs(filled).max(axis=0))
    return ridge_regression(offsets / spreads, rest, rows.shape[1], sample_weight=counts) / spreads


def _sparse_ridge(
    rows: Any, centres: np.ndarray, units: np.ndarray, rest: np.ndarray, counts: np.ndarray
) -> Any:
    """`_ridge` without the offsets, which are dense."""
    rows, roots = rows.astype(float), np.sqrt(counts)
    spreads = _spreads(mean_variance_axis(rows, 0, counts)[1], abs(rows).max(axis=0).toarray())
    own = csr_array((roots, (np.arange(len(units)), units)), (len(units), len(centres)))
    offsets = aslinearoperator(diags_array(roots) @ rows) - aslinearoperator(own) @ aslinearoperator(centres)
    scaled, damp = offsets @ aslinearoperator(diags_array(1 / spreads)), np.sqrt(rows.shape[1])
    slopes = [lsqr(scaled, roots * target, damp, 1e-10, 1e-10)[0] for target in np.atleast_2d(rest.T)]
    return np.array(slopes) / spreads


def _spreads(variances: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """What to divide the columns by, so that one that varies only by rounding gets no slope."""
    spreads = np.sqrt(np.maximum(variances, 0)) + _ROUNDING * sizes
    return np.where(spreads > 0, spreads, 1)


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
