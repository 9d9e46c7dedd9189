"""What the analysis of a map takes from it: a way to train it again, a seed, and units for rare groups."""

from collections.abc import Sequence
from numbers import Integral

import numpy as np
from sklearn.base import clone

from kartta import analysis
from kartta.analysis.resampling import Train
from kartta.estimators.inputs import generator
from kartta.estimators.som import SOM

_SPACE = ("shape", "topology", "wrap", "grid_distance", "metric", "feature_weights")
_RUNNING = ("n_jobs", "device", "random_state")


def refitter(som: SOM, shape: int | Sequence[int] | None) -> Train:
    """Trains maps like `som`, of this shape or the default one, that know only the rows they are given.

    Weights given as `init` may have learned from the rows that are held out. A default map of the given
    rows takes their place, and the schedule of `som` goes on from there.
    """
    fresh = clone(som).set_params(shape=shape, callback=None, snapshot_every=None)
    if shape is None and not isinstance(som.init, str):
        fresh.shape = np.shape(som.init)[:-1] or None

    def train(rows: np.ndarray, row_weights: np.ndarray | None) -> np.ndarray:
        again = clone(fresh)
        if not isinstance(again.init, str):
            start = SOM(**{name: getattr(again, name) for name in (*_SPACE, *_RUNNING)})
            again.init = start.fit(rows, sample_weight=row_weights).weights_
        return again.fit(rows, sample_weight=row_weights).weights_

    return train


def seed_of(som: SOM) -> int:
    """The seed for the analysis of a map: its `random_state` if that is a number, or else a draw from it."""
    rng = generator(som.random_state)
    return int(som.random_state if isinstance(som.random_state, Integral) else rng.integers(2**31))


def seat_on(som: SOM, rows: np.ndarray, row_weights: np.ndarray | None, seed: int) -> list[np.ndarray]:
    """Give each rare group of its training rows a unit of a fitted map, and return the units of each.

    A map that was not to be trained stays as it was given.
    """
    weights, groups = analysis.seat_rare_groups(
        som.weights_, rows, row_weights, metric=som.weighted_metric, seed=seed, n_jobs=som.n_jobs
    )
    if weights is not som.weights_:
        if som.epochs == 0:
            return []
        som.weights_ = weights
        if hasattr(som, "labels_"):
            som.labels_ = som.predict(rows)
    return groups
