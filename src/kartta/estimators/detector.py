"""Novelty detection by a map."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import issparse
from sklearn.base import OutlierMixin

from kartta.analysis.dependence import find_dependence
from kartta.analysis.novelty import Calibration, Findings, Novelty, calibrate_novelty
from kartta.analysis.novelty.calibration import look_up
from kartta.analysis.resampling import NOVELTY_BUDGET, Subsample, fingerprints
from kartta.estimators.base import MapEstimator, all_or_nothing
from kartta.estimators.inputs import checked_rows
from kartta.estimators.refitting import refitter, seed_of
from kartta.estimators.som import SOM
from kartta.estimators.sparse import dense_blocks
from kartta.estimators.sparse_novelty import DistanceLimit
from kartta.limits import NARROW_SPARSE
from kartta.training.empty_columns import empty_columns


class SOMNoveltyDetector(OutlierMixin, MapEstimator):
    """Flag rows unlike the training rows, as -1, and name the columns responsible.

    A training row, whenever it is met, is scored by a map that did not train on it. Rows that repeat,
    or that follow one another as a series does, are noticed, and the limits allow for it.

    Parameters
    ----------
    false_alarm_rate : float, default=0.01
        The share of normal, fresh rows that will be flagged; at most 0.5.
    som : SOM, optional
        An unfitted map, of which a copy is trained. Its `random_state` and `n_jobs` hold for every step.
    threshold : float, optional
        In place of calibration, flag the rows farther than this from their winner.

    Attributes
    ----------
    som_ : SOM
        The fitted map. Unless `threshold` is given, it learned from a sample without isolated rows.
    novelty_ : Novelty
        The columns' scales and the limits.
    offset_ : float
        -1, the value of `score_samples` at the limit.

    Examples
    --------
    >>> detector = SOMNoveltyDetector().fit(np.random.default_rng(0).normal(size=(500, 3)))
    >>> detector.predict([[0.1, 0.3, 0.0], [0.2, 8.0, -0.4]])
    array([ 1, -1])
    >>> detector.explain([[0.2, 8.0, -0.4]])[0]  # doctest: +ELLIPSIS
    'x1 8 (expected ...)'
    """

    def __init__(
        self, false_alarm_rate: float = 0.01, *, som: SOM | None = None, threshold: float | None = None
    ) -> None:
        self.false_alarm_rate = false_alarm_rate
        self.som = som
        self.threshold = threshold

    @all_or_nothing
    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Train on the rows of X, a few of which may be faulty, and set the limits.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            The rows; NaN is a missing value.
        y : None
            Ignored.

        Returns
        -------
        self
            The fitted estimator.
        """
        rows = checked_rows(self, X, reset=True)
        self.som_ = som = self._new_map()
        self._calibration: Calibration | None = None
        self._limit: DistanceLimit | None = None
        if issparse(rows) and self.threshold is None:
            rows = rows[NOVELTY_BUDGET.positions(rows.shape[0], rows.shape[1], seed_of(som))]
            rows = rows.toarray() if rows.shape[1] <= NARROW_SPARSE else rows
        if self.threshold is not None:
            self.novelty_ = Novelty.fixed(som.fit(rows).finite_weights, self.threshold)
            self._limit = DistanceLimit(self.threshold) if issparse(rows) else None
        elif issparse(rows):
            self._limit = DistanceLimit.calibrate(som.fit(rows), rows, self.false_alarm_rate)
            self.novelty_ = Novelty.fixed(som.finite_weights, self._limit.limit)
        else:
            seed, dependence = seed_of(som), find_dependence(rows)
            # `check` knows a sampled row by its content, so calibration need not seek copies among the rest.
            kept = np.sort(Subsample.draw(rows, dependence.copies, NOVELTY_BUDGET, seed).positions)
            rows = rows[kept]
            self._calibration = calibrate_novelty(
                rows,
                refitter(som, som.shape),
                self.false_alarm_rate,
                metric=som.weighted_metric,
                train_reference=lambda some, _: som.fit(some).weights_,
                dependence=dependence.among(kept),
                seed=seed,
                n_jobs=som.n_jobs,
            )
            # Calibration trains on zeros in a column with no values.
            som.weights_ = np.where(np.isnan(rows).all(axis=0), np.nan, som.weights_)
            keys = fingerprints(rows[self._calibration.row_numbers])
            self._seen, first = np.unique(keys, return_index=True)
            self._judges = self._calibration.row_folds[first]
            self.novelty_ = self._calibration.novelty
        self.offset_ = -1.0
        return self

    def check(self, X: ArrayLike) -> Findings:
        """Score each row and, for the novel ones, find the columns responsible.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            The rows; NaN is a missing value.

        Returns
        -------
        Findings
            The scores, and the blamed columns' observed and expected values.
        """
        rows = self._rows(X)
        if self._limit is not None:
            return self._limit.check(self.som_, rows)
        if issparse(rows):
            return Findings.joined([self._check_dense(dense) for _, dense in dense_blocks(rows)])
        return self._check_dense(rows)

    def _check_dense(self, rows: np.ndarray) -> Findings:
        if (empty := empty_columns(self.som_.weights_)).any():
            rows = np.where(empty, np.nan, rows)
        if self._calibration is None:
            return self.novelty_.check(rows, self.som_.weighted_metric, n_jobs=self.som_.n_jobs)
        return self._calibration.check_by(rows, look_up(rows, self._seen, self._judges))

    def explain(self, X: ArrayLike) -> np.ndarray:
        """Say why each novel row is novel.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            The rows; NaN is a missing value.

        Returns
        -------
        ndarray of shape (n_rows,)
            Text such as "pH 9.1 (expected 7.2)", which is empty unless the row is novel.
        """
        findings = self.check(X)
        return findings.reasons(
            getattr(self, "feature_names_in_", [f"x{n}" for n in range(self.n_features_in_)])
        )

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Flag the novel rows.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            The rows; NaN is a missing value.

        Returns
        -------
        ndarray of shape (n_rows,)
            -1 for a novel row and 1 for any other.
        """
        return np.where(self.check(X).novel, -1, 1)

    def score_samples(self, X: ArrayLike) -> np.ndarray:
        """Minus the novelty score, so lower is more novel.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            The rows; NaN is a missing value.

        Returns
        -------
        ndarray of shape (n_rows,)
            Under -1 for a novel row, and 0 for a row with no values.
        """
        return -np.nan_to_num(self.check(X).score)

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """`score_samples` less `offset_`.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            The rows; NaN is a missing value.

        Returns
        -------
        ndarray of shape (n_rows,)
            Negative for a novel row.
        """
        return self.score_samples(X) - self.offset_
