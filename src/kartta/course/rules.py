"""The learning rules of the course texts, as phases for the ordinary estimators."""

import math
from collections.abc import Sequence

from kartta.grid import ONE_STEP
from kartta.training import Phase
from kartta.training.phase import Span

CONSCIENCE_STRENGTH = math.e
CONSCIENCE_RATE = 0.001
TOPOLOGIES = {"hextop": "hex", "gridtop": "rect", "randtop": "random"}
DISTANCES = {"linkdist": "link", "dist": "euclidean", "boxdist": "box", "mandist": "manhattan"}


def grid_shape(sizes: Sequence[int]) -> tuple[int, ...]:
    """The shape of the `Grid` for sizes given x first, whose units then have the courses' order."""
    return tuple(sizes)[::-1]


def random_draws(steps: int, rate: Span, radius: Span = 0) -> Phase:
    """Single samples drawn at random, with the rate and the radius falling linearly."""
    return Phase(steps=steps, learning_rate=rate, radius=radius, decay="linear", order="random")


def newsom_phases(
    steps: int,
    diameter: float,
    order_lr: float = 0.9,
    order_steps: int = 1000,
    tune_lr: float = 0.02,
    tune_nd: float = 1,
) -> list[Phase]:
    """`newsom`'s ordering and tuning, for `steps` samples on a grid whose largest distance is `diameter`.

    Ordering, with f = 1 - s / order_steps: nd = 1.00001 + (diameter - 1)f,
    rate = tune_lr + (order_lr - tune_lr)f.
    Tuning: nd = tune_nd + 0.00001, rate = tune_lr · order_steps / s.
    """
    ordering = min(steps, order_steps)
    left = 1 - max(ordering - 1, 0) / order_steps
    radius = (ONE_STEP + diameter - 1, ONE_STEP + (diameter - 1) * left)
    rate = (order_lr, tune_lr + (order_lr - tune_lr) * left)
    first = Phase(
        steps=ordering, radius=radius, learning_rate=rate, decay="linear", neighborhood="winner-and-half"
    )
    if steps <= ordering:
        return [first]
    rate = (tune_lr, tune_lr * order_steps / (steps - 1))
    tuning = Phase(steps=steps - ordering, radius=tune_nd + ONE_STEP - 1, learning_rate=rate, decay="inverse")
    return [first, tuning.completed_by(first)]


def selforgmap_phases(epochs: int, cover_steps: int = 100, init_neighbor: float = 3) -> list[Phase]:
    """`selforgmap`'s batch epochs: the radius falls to 1 over `cover_steps`, and then only winners learn."""
    covering = min(epochs, cover_steps)
    reached = 1 + (init_neighbor - 1) * (1 - max(covering - 1, 0) / max(cover_steps - 1, 1))
    return [
        Phase(epochs=length, radius=radius, decay="linear", neighborhood="winner-and-half", method="batch")
        for length, radius in ((covering, (init_neighbor, reached)), (epochs - covering, (0, 0)))
    ]


def statistica_phase(epochs: int, rate: Span, radius: Span) -> Phase:
    """Full passes with linear rate and radius. With `grid_distance="box"` the neighbourhood is a square."""
    return Phase(
        epochs=epochs,
        learning_rate=rate,
        radius=radius,
        decay="linear",
        neighborhood="bubble",
        method="online",
    )
