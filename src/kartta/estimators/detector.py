"""Novelty detection by a map."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import OutlierMixin

from kartta.analysis.calibration import Calibration, calibrate_novelty
from kartta.analysis.novelty import Findings, Novelty
from kartta.estimators.base import MapEstimator, all_or_nothing, fingerprints
from kartta.estimators.inputs import checked_rows, generator
from kartta.estimators.som import SOM


class SOMNoveltyDetector(OutlierMixin, MapEstimator):
    """Flag rows unlike the training rows, as -1, and name the columns responsible.

    A training row, whenever it is met, is scored by a map that did not train on it.

    Parameters
    ----------
    false_alarm_rate : the share of normal, fresh rows that will be flagged; at most 0.5.
    som : an unfitted `SOM`; by default `SOM()`.
    threshold : in place of calibration, flag the rows farther than this from their winner.

    Attributes
    ----------
    som_ : the fitted map. Unless `threshold` is given, it learned from a sample without isolated rows.
    novelty_ : the `Novelty`, with the columns' scales and the limits.
    offset_ : -1, the value of `score_samples` at the limit.
    """

    def __init__(
        self, false_alarm_rate: float = 0.01, *, som: SOM | None = None, threshold: float | None = None
    ) -> None:
        self.false_alarm_rate = false_alarm_rate
        self.som = som
        self.threshold = threshold

    @all_or_nothing
    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Train on the rows of X, a few of which may be faulty. NaN is a missing value; `y` is ignored."""
        rows = checked_rows(self, X, reset=True)
        self._calibration: Calibration | None = None
        if self.threshold is None:
            self._calibration = self._calibrate(rows)
            self._seen, first = np.unique(
                fingerprints(rows[self._calibration.row_numbers]), return_index=True
            )
            self._judges = self._calibration.row_folds[first]
            self.novelty_ = self._calibration.novelty
        else:
            self.som_ = self._new_map().fit(rows)
            self.novelty_ = Novelty.fixed(self.som_.weights_, self.threshold)
        self.offset_ = -1.0
        return self

    def check(self, X: ArrayLike) -> Findings:
        """Each row's score and, for the novel ones, the columns responsible, observed against expected."""
        rows = self._rows(X)
        if self._calibration is None:
            return self.novelty_.check(rows, self.som_.weighted_metric)
        keys = fingerprints(rows)
        nearest = np.searchsorted(self._seen, keys) % len(self._seen)
        return self._calibration.check_by(
            rows, np.where(self._seen[nearest] == keys, self._judges[nearest], -1)
        )

    def explain(self, X: ArrayLike) -> np.ndarray:
        """For each row, text such as "pH 9.1 (expected 7.2)", which is empty unless the row is novel."""
        findings = self.check(X)
        return findings.reasons(
            getattr(self, "feature_names_in_", [f"x{n}" for n in range(self.n_features_in_)])
        )

    def predict(self, X: ArrayLike) -> np.ndarray:
        """-1 for a novel row and 1 for any other."""
        return np.where(self.check(X).novel, -1, 1)

    def score_samples(self, X: ArrayLike) -> np.ndarray:
        """Minus the novelty score, so lower is more novel. A row with no values has 0."""
        return -np.nan_to_num(self.check(X).score)

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """`score_samples` less `offset_`, which is negative for a novel row."""
        return self.score_samples(X) - self.offset_

    def _calibrate(self, rows: np.ndarray) -> Calibration:
        def train(some: np.ndarray, _: object) -> np.ndarray:
            self.som_ = self._new_map().fit(some)  # the reference map is the last to be trained
            return self.som_.weights_

        som = self._new_map()
        seed = int(generator(som.random_state).integers(2**31))
        return calibrate_novelty(rows, train, self.false_alarm_rate, metric=som.weighted_metric, seed=seed)
