"""What the labs measure on a finished run. Nothing here looks at the settings."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kartta.analysis.classes import ClassTable
from kartta.estimators.som import SOM
from kartta.grid import Grid
from kartta.training import Snapshot

# A weight that follows its samples at rate a swings by √(a / (2 - a)) of their spread: this is a = 0.4.
OSCILLATING = 0.5
_LAST_PART = 5


@dataclass(frozen=True)
class Faults:
    """The four faults of a competitive layer."""

    merged: np.ndarray  # for each cluster, whether its main neuron is also another's
    split: np.ndarray  # for each cluster, whether it is the main cluster of several neurons
    never_won: np.ndarray  # for each neuron
    empty: np.ndarray  # for each neuron, whether it is nearest to no row
    swing: float

    @classmethod
    def of(cls, snapshots: Sequence[Snapshot], rows: np.ndarray, table: ClassTable) -> "Faults":
        """Measure a layer from a snapshot of every step, and the classes that its neurons hold."""
        main_neurons = table.counts.argmax(axis=1)
        return cls(
            merged=np.bincount(main_neurons)[main_neurons] > 1,
            split=np.bincount(table.majority[~table.dead], minlength=len(table.counts)) > 1,
            never_won=moves(snapshots) == 0,
            empty=table.dead,
            swing=swing(paths(snapshots), rows),
        )


def paths(snapshots: Sequence[Snapshot]) -> np.ndarray:
    """The weights over time, (snapshots, neurons, inputs)."""
    return np.array([snapshot.weights for snapshot in snapshots])


def moves(snapshots: Sequence[Snapshot]) -> np.ndarray:
    """How often each neuron moved. In a layer with a snapshot of every step, these are its wins."""
    return np.diff(paths(snapshots), axis=0).any(axis=2).sum(axis=0)


def last_part(paths: np.ndarray) -> np.ndarray:
    """The last fifth of training."""
    return paths[-max(2, len(paths) // _LAST_PART) :]


def swing(paths: np.ndarray, rows: np.ndarray) -> float:
    """How far weights stray from their mean places late in training, against how far the rows lie from them.

    Both are root mean squares over the rows.
    """
    late = last_part(paths)
    places = late.mean(axis=0)
    match = SOM.from_weights(places, len(places)).match(rows)
    strays = ((late - places) ** 2).sum(axis=2).mean(axis=0)
    spread = np.mean(match.distance**2)
    return float(np.sqrt(strays[match.unit].mean() / spread)) if spread else 0.0


def chain_is_ordered(weights: np.ndarray) -> bool:
    """Whether the neurons' angles about the origin only rise, or only fall."""
    return _one_sign(np.diff(np.arctan2(weights[:, 1], weights[:, 0])))


def sheet_is_ordered(weights: np.ndarray, grid: Grid) -> bool:
    """Whether no cell of a rectangular mesh in the plane is flipped over or collapsed."""
    corners = weights.reshape(*grid.shape, 2)
    rising, falling = corners[1:, 1:] - corners[:-1, :-1], corners[1:, :-1] - corners[:-1, 1:]
    return _one_sign(np.linalg.det(np.stack([rising, falling], axis=-1)))


def extent_spanned(weights: np.ndarray, rows: np.ndarray) -> float:
    """The share of the rows' extent that the weights span, along the axis where it is least."""
    return float((np.ptp(weights, axis=0) / np.ptp(rows, axis=0)).min())


def classes_found(table: ClassTable) -> np.ndarray:
    """For each class, whether one neuron holds all of its rows and no others."""
    holds = table.counts > 0
    return (holds.sum(axis=1) == 1) & (holds & table.good).any(axis=1)


def _one_sign(values: np.ndarray) -> bool:
    return bool((values > 0).all() or (values < 0).all())
