"""Tables and descriptions that several labs share."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from kartta.analysis.classes import ClassTable
from kartta.course.result import Replay, numbered
from kartta.course.samples import Samples
from kartta.estimators.layer import KohonenLayer
from kartta.estimators.som import SOM
from kartta.grid import Grid

NEAREST = "Competitive: 1 for the neuron nearest to the sample, 0 for the others"


def architecture(
    network: KohonenLayer, neurons: str, learning: str, activation: str = NEAREST
) -> dict[str, str]:
    n_neurons, n_inputs = network.weights_.shape
    return {
        "Inputs": str(n_inputs),
        "Outputs": f"{n_neurons}, one for each neuron",
        "Neurons": neurons,
        "Activation": activation,
        "Learning": learning,
    }


def weight_table(weights: np.ndarray, names: Sequence[str], **more: Any) -> pd.DataFrame:
    """A row for each neuron: its number, its weights under these names, and `more` columns."""
    table = numbered("neuron", len(weights), **{name.replace("_", " "): each for name, each in more.items()})
    return pd.concat([table.iloc[:, :1], pd.DataFrame(weights, columns=names), table.iloc[:, 1:]], axis=1)


def weight_names(samples: Samples) -> list[str]:
    return [f"w{name}" for name in samples.names]


def class_table(network: KohonenLayer, samples: Samples) -> ClassTable:
    """The classes that each neuron holds. Samples without labels are all of one class."""
    classes = np.zeros(len(samples.rows), int) if samples.classes is None else samples.classes
    return ClassTable.of(network.labels_, classes, len(network.weights_), classes.max() + 1)


def replay(network: KohonenLayer, samples: Samples, every: int = 1, title: str = "Training") -> Replay:
    """A replay of every so many of the network's snapshots, and its last."""
    snapshots = [*network.snapshots_[:-1:every], network.snapshots_[-1]]
    edges = network.grid_.edges if isinstance(network, SOM) else None
    return Replay(title, samples.rows, snapshots, samples.groups, edges)


def progress_table(som: SOM, samples: Samples, every: int) -> pd.DataFrame:
    """The rate, radius and quantization error at every so many snapshots."""
    lines = []
    for at in replay(som, samples, every).snapshots:
        error = SOM.from_weights(at.weights, len(at.weights)).quantization_error(samples.values)
        lines.append((at.step, at.learning_rate, at.radius, error))
    return pd.DataFrame(lines, columns=["step", "rate", "radius", "mean distance to the winner"])


def sample_table(samples: pd.DataFrame, found: dict[str, Any]) -> pd.DataFrame:
    """New samples by number, with what was found for each and then their values."""
    return pd.concat([numbered("sample", len(samples), **found), samples], axis=1)


def distance_table(distances: np.ndarray, noun: str = "sample", **about: Any) -> pd.DataFrame:
    """A row for each neuron, with what is known `about` it and its distance from each new sample."""
    to_each = {f"{noun} {number}": row for number, row in enumerate(distances, 1)}
    return numbered("neuron", distances.shape[1], **about, **to_each)


def topographic_error_is(grid: Grid) -> str:
    """The definition, with what counts as neighbours on this grid."""
    rule = (
        "Topographic error is the share of samples whose two nearest neurons are not neighbours on the grid."
    )
    has_corners = grid.topology == "rect" and grid.n_units > max(grid.shape)
    return rule + " Here diagonal neighbours count too, so a neuron has up to eight." * has_corners
