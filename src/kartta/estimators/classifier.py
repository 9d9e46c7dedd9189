"""Classification by a labelled map."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from kartta.analysis.classes import ClassTable
from kartta.engine import Source
from kartta.estimators.base import MapEstimator, checked_targets, distinct_rows
from kartta.estimators.inputs import checked_row_weights, checked_rows, generator
from kartta.estimators.som import SOM
from kartta.options import check_choice
from kartta.training import Classes, Phase, Training, default_shape
from kartta.training.survey import Survey

_UNITS_PER_ROOT = 10
_LVQ_STEPS_PER_UNIT, _LVQ_RATE = 50, 0.1
_PRIOR_SHARE = 0.05


class SOMClassifier(ClassifierMixin, MapEstimator):
    """Train a map, label its units, and give each row the class of its winner.

    Parameters
    ----------
    som : an unfitted `SOM`. Without a shape it gets about 10√n units, twice the usual number.
    lvq : refine the weights by learning vector quantization (LVQ1), which sharpens the class borders.

    Attributes
    ----------
    classes_ : the classes, sorted.
    som_ : the fitted map, with the refined weights.
    table_ : the `ClassTable` of the training rows.
    unit_proba_ : each unit's class probabilities, (n_units, n_classes).
    class_prior_ : the classes' shares, which are the answer for a row with no values.
    """

    def __init__(self, som: SOM | None = None, *, lvq: bool = True) -> None:
        self.som = som
        self.lvq = lvq

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Train on the rows of X, in which NaN is a missing value, and their classes."""
        check_choice("lvq", self.lvq, (True, False, np.True_, np.False_))
        rows = checked_rows(self, X, reset=True)
        labels = column_or_1d(checked_targets(y, len(rows), dtype=None), warn=True)
        check_classification_targets(labels)
        row_weights = checked_row_weights(sample_weight, len(rows))
        self.classes_, codes = np.unique(labels, return_inverse=True)
        som = self._trained(rows, row_weights)
        sizes = len(som.weights_), len(self.classes_)
        table = ClassTable.of(som.labels_, codes, *sizes, row_weights)
        if self.lvq:
            som.weights_ = _refined(som, table, rows, codes, row_weights)
            som.labels_ = som.predict(rows)
            table = ClassTable.of(som.labels_, codes, *sizes, row_weights)
        self.class_prior_ = table.counts.sum(axis=1) / table.counts.sum()
        self.som_, self.table_, self.unit_proba_ = som, table, _probabilities(som, table, self.class_prior_)
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Each row's most probable class."""
        units = self._units(X)
        return self.classes_[np.append(self.unit_proba_.argmax(axis=1), self.class_prior_.argmax())[units]]

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Each row's probability of each of `classes_`."""
        units = self._units(X)
        return np.vstack([self.unit_proba_, self.class_prior_])[units]

    def _complete(self, som: SOM, rows: np.ndarray, row_weights: np.ndarray | None) -> None:
        if som.shape is None and isinstance(som.init, str):
            with Source(rows, row_weights, som.n_jobs) as source:
                spreads = Survey(source, som._metric, 0).principal_axes[0]
                som.shape = default_shape(source.n_counted, spreads, bool(np.any(som.wrap)), _UNITS_PER_ROOT)


def _refined(
    som: SOM, table: ClassTable, rows: np.ndarray, codes: np.ndarray, row_weights: np.ndarray | None
) -> np.ndarray:
    """The weights after LVQ1, in which a winner moves towards rows of its class and away from others."""
    which, row_weights = distinct_rows(rows, row_weights, codes)
    classes = Classes(codes[which], table.predicted(som.weights_, som._metric))
    phase = Phase(
        steps=_LVQ_STEPS_PER_UNIT * len(som.weights_),
        radius=0,
        learning_rate=(_LVQ_RATE, 0),
        decay="linear",
        neighborhood="winner",
        method="online",
    )
    with Source(rows[which], row_weights, som.n_jobs) as source:
        run = Training(
            source, som.grid_, som._metric, som.weights_, generator(som.random_state), classes=classes
        )
        run.run([phase])
    return run.weights


def _probabilities(som: SOM, table: ClassTable, prior: np.ndarray) -> np.ndarray:
    """Each unit's class counts and one row more, which is shared out as the unit and its neighbours are."""
    shares = table.shares(som.weights_, som._metric)
    around, (first, second) = shares.copy(), som.grid_.edges.T
    np.add.at(around, np.append(first, second), shares[np.append(second, first)])
    around = (shares + around / around.sum(axis=1, keepdims=True)) / 2
    live_hits = table.counts.sum(axis=0)[~table.dead]
    row = min(live_hits.min(), 1)  # so that small sample weights are not drowned
    counts = table.counts.T + row * ((1 - _PRIOR_SHARE) * around + _PRIOR_SHARE * prior)
    return counts / counts.sum(axis=1, keepdims=True)
