"""Classification by a labelled map."""

from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from kartta.analysis.classes import ClassTable, neighbour_sums
from kartta.errors import DataError, UsageError
from kartta.estimators.base import MapEstimator, all_or_nothing, checked_targets, distinct_rows, one_row
from kartta.estimators.inputs import checked_row_weights, checked_rows, cpu_source, generator
from kartta.estimators.som import SOM
from kartta.options import check_choice
from kartta.training.lvq import held_back, refine

_NEIGHBOUR_VOTE, _RUNNER_UP_VOTE, _PRIOR_SHARE = 0.2, 0.5, 0.05
_MOST_OUTSIDE_ROWS = 3


class SOMClassifier(ClassifierMixin, MapEstimator):
    """Train a map, label its units, and let each row's winner and runner-up vote on its class.

    Parameters
    ----------
    som : SOM, optional
        An unfitted map, of which a copy is trained. Its `random_state` and `n_jobs` hold for every step.
        Without a shape it gets about 10√n units, twice the usual number.
    lvq : bool, default=True
        Refine the weights by learning vector quantization (LVQ1), which sharpens the class borders.
    unlabelled : object, optional
        The label of a row whose class is not known, such as -1, "" or NaN, which stands for any missing
        value. Such rows train the map, and only the others label its units.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The classes, sorted.
    som_ : SOM
        The fitted map, with the refined weights.
    table_ : ClassTable
        The training rows' classes in each unit.
    unit_votes_ : ndarray of shape (n_units, n_classes)
        Each unit's class counts, and one row more that is shared out as around it.
    class_prior_ : ndarray of shape (n_classes,)
        The classes' shares, which are the answer for a row with no values.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> SOMClassifier().fit(X, y).predict([[5.0, 3.4, 1.5, 0.2], [6.9, 3.1, 5.8, 2.2]])
    array([0, 2])
    """

    def __init__(self, som: SOM | None = None, *, lvq: bool = True, unlabelled: object = None) -> None:
        self.som = som
        self.lvq = lvq
        self.unlabelled = unlabelled

    @all_or_nothing
    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Train the map, and label its units.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            The rows; NaN is a missing value.
        y : array-like of shape (n_rows,)
            Their classes, or `unlabelled`.
        sample_weight : array-like of shape (n_rows,), optional
            How much each row counts.

        Returns
        -------
        self
            The fitted estimator.
        """
        check_choice("lvq", self.lvq, (True, False, np.True_, np.False_))
        rows = checked_rows(self, X, reset=True)
        self.classes_, codes = _coded_labels(y, rows.shape[0], self.unlabelled)
        row_weights = checked_row_weights(sample_weight, rows.shape[0])
        som = self._trained(rows, row_weights, large=True)
        sizes = len(som.weights_), len(self.classes_)
        table = ClassTable.of(som.labels_, codes, *sizes, row_weights)
        if not table.counts.any():
            raise DataError("No row has a label, a value and a weight; there is no class to learn.")
        if self.lvq:
            som.weights_ = _refined(som, table, rows, codes, row_weights)
            som.labels_ = som.predict(rows)
            table = ClassTable.of(som.labels_, codes, *sizes, row_weights)
        self.class_prior_ = table.counts.sum(axis=1) / table.counts.sum()
        self.som_, self.table_, self._one_row = som, table, one_row(row_weights)
        self.unit_votes_ = table.counts.T + self._one_row * _local_shares(som, table, self.class_prior_)
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Each row's most probable class.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            The rows; NaN is a missing value.

        Returns
        -------
        ndarray of shape (n_rows,)
            Members of `classes_`.
        """
        probabilities, pairs = self._by_pair(X)
        return self.classes_[probabilities.argmax(axis=1)][pairs]

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Each row's probability of each of `classes_`.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            The rows; NaN is a missing value.

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            Each row sums to 1.
        """
        probabilities, pairs = self._by_pair(X)
        return probabilities[pairs]

    def _by_pair(self, X: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """The probabilities for each distinct pair of winner and runner-up, and each row's pair."""
        rows = self._rows(X)
        match, votes = self.som_.match(rows, second=True), np.vstack([self.unit_votes_, self.class_prior_])
        shape = len(votes), len(votes)
        keys = np.ravel_multi_index(tuple(np.array([match.unit, match.second])), shape, mode="wrap")
        keys, pairs = np.unique(keys, return_inverse=True)
        winners, seconds = np.unravel_index(keys, shape)
        votes = votes[winners] + _capped(_RUNNER_UP_VOTE * votes[seconds], self._one_row)
        return votes / votes.sum(axis=1, keepdims=True), pairs


def _coded_labels(y: Any, n_rows: int, unlabelled: Any) -> tuple[np.ndarray, np.ndarray]:
    """The classes, and each row's number among them, which is -1 for an unlabelled row."""
    if not pd.api.types.is_scalar(unlabelled):
        raise UsageError(f"unlabelled must be one label, not {unlabelled!r}.")
    known, codes = np.ones(n_rows, bool), np.full(n_rows, -1)
    try:
        if unlabelled is not None and y is not None:
            # As objects, or NumPy would turn the -1 in a list of names into "-1".
            cells = checked_targets(np.asarray(y, object), n_rows, dtype=None, ensure_all_finite=False)
            given = pd.Series(column_or_1d(cells, warn=True), dtype=object)
            known = ~(given.isna() if pd.isna(unlabelled) else given == unlabelled).to_numpy()
            if not known.any():
                raise DataError(f"Every row has the label {unlabelled!r}; there is no class to learn.")
            y = given[known].infer_objects().to_numpy()
        labels = column_or_1d(checked_targets(y, int(known.sum()), dtype=None), warn=True)
        check_classification_targets(labels)
    except ValueError as error:
        raise DataError(str(error)) from None
    classes, codes[known] = np.unique(labels, return_inverse=True)
    return classes, codes


def _refined(
    som: SOM, table: ClassTable, rows: np.ndarray, codes: np.ndarray, row_weights: np.ndarray | None
) -> np.ndarray:
    if (codes < 0).any():
        row_weights = (codes >= 0) * (1.0 if row_weights is None else row_weights)
    which, row_weights = distinct_rows(rows, row_weights, codes)
    # With its neighbours' votes, a unit does not take the class of one mislabelled row and then defend it.
    around = _capped(_NEIGHBOUR_VOTE * neighbour_sums(table.counts.T, som.grid_), one_row(row_weights))
    metric, rng = som.weighted_metric, generator(som.random_state)
    unit_classes = ClassTable(table.counts + around.T).predicted(som.finite_weights, metric)
    with cpu_source(rows[which], row_weights, som.n_jobs) as source:
        refined = refine(source, codes[which], som.finite_weights, unit_classes, metric, rng)
    return np.where(np.isnan(som.weights_), np.nan, held_back(som.finite_weights, refined, metric))


def _capped(votes: np.ndarray, row_weight: float) -> np.ndarray:
    """Other units' votes, cut to a few rows' worth so that a common class cannot drown a rare one."""
    most = _MOST_OUTSIDE_ROWS * row_weight
    return votes * most / np.maximum(votes.sum(axis=1, keepdims=True), most)


def _local_shares(som: SOM, table: ClassTable, prior: np.ndarray) -> np.ndarray:
    """The classes' shares in and around each unit, with enough of the prior that none is zero."""
    shares = table.shares(som.finite_weights, som.weighted_metric)
    around = shares + neighbour_sums(shares, som.grid_)
    around = (shares + around / around.sum(axis=1, keepdims=True)) / 2
    return (1 - _PRIOR_SHARE) * around + _PRIOR_SHARE * prior
