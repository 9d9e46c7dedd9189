"""A map trained by `newsom`'s rule, as the labs `map-size` and `classes` use it."""

from dataclasses import replace
from typing import Any

import numpy as np

from kartta.course import rules
from kartta.course.catalogue import Newsom
from kartta.course.labs import parts
from kartta.course.result import Replay
from kartta.course.samples import Samples
from kartta.estimators.som import SOM
from kartta.grid import Grid

MOST_SNAPSHOTS = 3000
_FRAMES = 150


def train_newsom(
    settings: Newsom, samples: Samples, size: tuple[int, int], epochs: int, ranges: np.ndarray, **params: Any
) -> SOM:
    """Train from the midpoint of the declared `ranges`. `params` are `SOM`'s, and may change the start."""
    topology, distance = rules.TOPOLOGIES[settings.topology], rules.DISTANCES[settings.distance]
    grid = Grid(rules.grid_shape(size), topology, distance=distance, seed=settings.seed)
    som = SOM(
        grid.shape,
        topology=topology,
        grid_distance=distance,
        init=np.tile(ranges.mean(axis=1), (grid.n_units, 1)),
        phases=rules.newsom_phases(epochs * len(samples.rows), grid.distances().max()),
        random_state=settings.seed,
    )
    return som.set_params(**params).fit(samples.values)


def describe_newsom(settings: Newsom, som: SOM) -> dict[str, str]:
    up, across = som.grid_.shape
    learning = (
        "Ordering for 1,000 steps, as the rate falls from 0.9 to 0.02 and the radius to 1; then tuning at "
        "a slowly falling rate. Neighbours move at half the winner's rate"
    )
    activation = parts.NEAREST
    if som.metric == "dot":
        activation = activation.replace("nearest to", "with the largest dot product with")
    neurons = f"{across} × {up}, {settings.topology}, {settings.distance}"
    return parts.architecture(som, neurons, learning, activation)


def slow_start_replay(som: SOM, samples: Samples, title: str = "Training") -> Replay:
    """A replay whose frames thin out with time, since the map takes its shape in the first steps."""
    places = np.unique(np.geomspace(1, len(som.snapshots_), _FRAMES).round().astype(int) - 1)
    return replace(
        parts.replay(som, samples, title=title), snapshots=[som.snapshots_[place] for place in places]
    )
