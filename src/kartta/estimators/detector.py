"""Novelty detection by a map."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import OutlierMixin

from kartta.analysis.novelty import Calibration, Findings, Novelty, calibrate_novelty
from kartta.analysis.novelty.calibration import look_up
from kartta.analysis.resampling import fingerprints
from kartta.estimators.base import MapEstimator, all_or_nothing
from kartta.estimators.inputs import checked_rows
from kartta.estimators.refitting import refitter, seed_of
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
        self.som_ = som = self._new_map()
        self._calibration: Calibration | None = None
        if self.threshold is None:
            self._calibration = calibrate_novelty(
                rows,
                refitter(som, som.shape),
                self.false_alarm_rate,
                metric=som.weighted_metric,
                train_reference=lambda some, _: som.fit(some).weights_,
                seed=seed_of(som),
                n_jobs=som.n_jobs,
            )
            self._seen, first = np.unique(
                fingerprints(rows[self._calibration.row_numbers]), return_index=True
            )
            self._judges = self._calibration.row_folds[first]
            self.novelty_ = self._calibration.novelty
        else:
            self.novelty_ = Novelty.fixed(som.fit(rows).weights_, self.threshold)
        self.offset_ = -1.0
        return self

    def check(self, X: ArrayLike) -> Findings:
        """Each row's score and, for the novel ones, the columns responsible, observed against expected."""
        rows = self._rows(X)
        if self._calibration is None:
            return self.novelty_.check(rows, self.som_.weighted_metric, n_jobs=self.som_.n_jobs)
        return self._calibration.check_by(rows, look_up(rows, self._seen, self._judges))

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
