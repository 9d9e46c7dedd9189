"""Novelty among wide sparse rows, by the distance to the winner.

Most cells of a column are zero, so a column has no scale of its own to judge a cell by.
"""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array
from sklearn.base import clone

from kartta.analysis.novelty import Findings
from kartta.analysis.novelty.findings import Basis, blamed
from kartta.analysis.novelty.score import Space
from kartta.errors import DataError
from kartta.estimators.som import SOM
from kartta.estimators.sparse import dense_blocks
from kartta.options import check_positive
from kartta.training.sparse_stats import row_keys

_FOLDS = 5


class DistanceLimit(NamedTuple):
    """How far from its winner a row may lie, and the training rows' distances from maps without them."""

    limit: float
    keys: np.ndarray = np.empty(0)  # sorted
    distances: np.ndarray = np.empty(0)

    @classmethod
    def calibrate(cls, som: SOM, rows: Any, false_alarm_rate: float) -> "DistanceLimit":
        """The limit that this share of held-out rows pass, for a map that was trained on these rows."""
        check_positive("false_alarm_rate", false_alarm_rate, 0.5)
        keys, first, kinds = np.unique(row_keys(rows), return_index=True, return_inverse=True)
        if len(keys) < _FOLDS:
            raise DataError(f"A limit for sparse rows needs at least {_FOLDS} different rows.")
        folds, distances = kinds % _FOLDS, np.empty(len(kinds))  # copies share a fold
        again = clone(som).set_params(shape=som.grid_.shape, callback=None, snapshot_every=None)
        if not isinstance(som.init, str):  # given weights may have learned from the held-out rows
            again.set_params(init="pca", epochs=None, radius=None, phases=None)
        for fold in range(_FOLDS):
            distances[folds == fold] = again.fit(rows[folds != fold]).match(rows[folds == fold]).distance
        known = np.sort(distances[~np.isnan(distances)])
        rank = min(math.ceil((len(known) + 1) * (1 - false_alarm_rate)), len(known))
        return cls(max(known[rank - 1], np.finfo(float).tiny), keys, distances[first])

    def check(self, som: SOM, rows: Any) -> Findings:
        """Score dense or sparse rows. A novel one's largest residuals are blamed."""
        unit, distance, _ = som.match(rows)
        if len(self.keys):
            keys = row_keys(csr_array(rows))
            places = np.searchsorted(self.keys, keys) % len(self.keys)
            distance = np.where(self.keys[places] == keys, self.distances[places], distance)
        score, space = distance / self.limit, Space(som.weighted_metric, None, som.n_jobs)
        novel, weights = np.flatnonzero(score > 1), som.finite_weights
        parts = [Findings.none(0)]
        for block, dense in dense_blocks(csr_array(rows[novel])):
            pair = space.compared(dense), space.compared(weights[unit[novel[block]]])
            columns = blamed(np.abs(pair[0] - pair[1]) * space.metric.factors(dense.shape[1]))
            observed, expected = (
                np.where(columns < 0, np.nan, np.take_along_axis(part, columns, 1)) for part in pair
            )
            parts.append(
                Findings(score[:0], columns, observed, expected, np.full(len(dense), Basis.CELL, np.int8))
            )
        return replace(Findings.joined(parts), score=score)
