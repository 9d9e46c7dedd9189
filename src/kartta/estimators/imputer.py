"""Filling gaps from a map."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import OneToOneFeatureMixin, TransformerMixin

from kartta.engine.codebook import refuse_infinity
from kartta.estimators.base import MapEstimator, all_or_nothing


class SOMImputer(OneToOneFeatureMixin, TransformerMixin, MapEstimator):
    """Fill each missing value with the mean weight of the two units that best fit the rest of its row.

    Parameters
    ----------
    som : SOM, optional
        An unfitted map, of which a copy is trained. Its `random_state` and `n_jobs` hold for every step.

    Attributes
    ----------
    som_ : SOM
        The fitted map.
    mean_ : ndarray of shape (n_features,)
        The mean of the training rows' winners, which fills a row with no values.

    Examples
    --------
    >>> X = np.linspace([0, 0], [10, 20], 200)
    >>> SOMImputer().fit(X).transform([[3, np.nan]]).round()
    array([[3., 6.]])
    """

    @all_or_nothing
    def fit(self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Train on the rows of X, gaps and all.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            The rows; NaN is a missing value.
        y : None
            Ignored.
        sample_weight : array-like of shape (n_rows,), optional
            How much each row counts.

        Returns
        -------
        self
            The fitted estimator.
        """
        _, row_weights = self._fit_map(X, sample_weight)
        weights = self.som_.weights_
        hits = np.bincount(self.som_.labels_ + 1, row_weights, len(weights) + 1)[1:]
        self.mean_ = hits @ weights / hits.sum()
        return self

    def transform(self, X: ArrayLike) -> np.ndarray:
        """A copy of X with its gaps filled, but for a column that had no values to learn from.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            The rows; NaN is a missing value.

        Returns
        -------
        ndarray of shape (n_rows, n_features)
            In float32 if X is, and otherwise in float64.
        """
        rows = self._rows(X)
        refuse_infinity(rows)
        filled = np.array(rows, dtype=np.float32 if rows.dtype == np.float32 else float)
        gaps = np.isnan(filled)
        incomplete = gaps.any(axis=1)
        if incomplete.any():
            unit, _, second = self.som_.match(filled[incomplete], second=True)
            weights = np.vstack([self.som_.weights_, self.mean_])
            places, columns = np.nonzero(gaps[incomplete])
            best_two = np.array([unit, second])
            best_two = np.where(best_two < 0, unit, best_two)
            filled[gaps] = weights[best_two[:, places], columns].mean(axis=0)
        return filled

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = False  # sparse rows have no gaps to fill
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
