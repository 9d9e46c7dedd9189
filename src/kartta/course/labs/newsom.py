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
from kartta.wording import counted

MOST_SNAPSHOTS = 3000
_FRAMES = 150
_HELD_BACK: dict[str | None, str] = {
    None: "",
    "bar-last": ". No neuron wins twice running",
    "conscience": ". Conscience holds back frequent winners",
}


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
    learning = f"{schedule_of(som)} Neighbours move at half the winner's rate{_HELD_BACK[som.fairness]}"
    activation = parts.NEAREST
    if som.metric == "dot":
        activation = activation.replace("nearest to", "with the largest dot product with")
    neurons = f"{across} × {up}, {settings.topology}, {settings.distance}"
    return parts.architecture(som, neurons, learning, activation)


def schedule_of(som: SOM) -> str:
    """The phases as they ran: few epochs, or weights that settle, cut them short."""
    ordered, last = [at for at in som.history_ if at.phase == 0][-1], som.history_[-1]
    ordering = (
        f"Ordering took {counted(ordered.step, 'step')}, and ended at rate {ordered.learning_rate:.2g} "
        f"and radius {ordered.radius:.2g}."
    )
    if last.phase == 0:
        return f"{ordering} Training stopped before tuning began."
    tuned = last.step - ordered.step
    return f"{ordering} Tuning took {tuned:,} more, and ended at rate {last.learning_rate:.2g}."


def slow_start_replay(som: SOM, samples: Samples, title: str = "Training") -> Replay:
    """A replay whose frames thin out with time, since the map takes its shape in the first steps."""
    places = np.unique(np.geomspace(1, len(som.snapshots_), _FRAMES).round().astype(int) - 1)
    return replace(
        parts.replay(som, samples, title=title), snapshots=[som.snapshots_[place] for place in places]
    )
