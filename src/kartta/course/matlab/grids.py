"""Topologies and distances. Positions have one column for each neuron, and the first axis runs fastest."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from kartta.course import rules
from kartta.course.matlab.arrays import STREAM, as_rows, matrix, parsed
from kartta.errors import UsageError
from kartta.estimators.som import SOM
from kartta.grid import Grid, point_distances
from kartta.limits import MAX_IRREGULAR_UNITS
from kartta.options import check_choice

Sizes = int | str | Sequence[int]
Function = str | Callable[..., np.ndarray]


def gridtop(*sizes: Sizes) -> np.ndarray:
    """Positions on a rectangular grid.

    Parameters
    ----------
    *sizes : int or sequence of int
        The neurons along each axis, x first: ``2, 3`` or ``[2, 3]``.

    Returns
    -------
    ndarray of shape (n_axes, n_neurons)
        The place of each neuron.

    Examples
    --------
    >>> from kartta.course.matlab import gridtop
    >>> gridtop(2, 2).tolist()
    [[0.0, 1.0, 0.0, 1.0], [0.0, 0.0, 1.0, 1.0]]
    """
    return make_grid(sizes, "gridtop").positions.T.copy()


def hextop(*sizes: Sizes) -> np.ndarray:
    """Positions on a hexagonal grid.

    Parameters
    ----------
    *sizes : int or sequence of int
        The neurons along each axis, x first: ``2, 3`` or ``[2, 3]``.

    Returns
    -------
    ndarray of shape (n_axes, n_neurons)
        The place of each neuron.
    """
    return make_grid(sizes, "hextop").positions.T.copy()


def randtop(*sizes: Sizes) -> np.ndarray:
    """Positions on a hexagonal grid, each moved a little at random.

    Parameters
    ----------
    *sizes : int or sequence of int
        The neurons along each axis, x first: ``2, 3`` or ``[2, 3]``.

    Returns
    -------
    ndarray of shape (n_axes, n_neurons)
        The place of each neuron.
    """
    return make_grid(sizes, "randtop").positions.T.copy()


def dist(W: ArrayLike, P: ArrayLike | None = None) -> np.ndarray:
    """Euclidean distances between positions, or from weights to samples.

    Parameters
    ----------
    W : array-like
        Weights, one neuron to a row; without `P`, positions, one neuron to a column.
    P : array-like of shape (n_inputs, n_samples), optional
        Samples, one to a column.

    Returns
    -------
    ndarray
        A row for each neuron, and a column for each sample or, without `P`, each neuron.
    """
    return _between(W, "euclidean") if P is None else _to_samples(W, P, "euclidean")


def mandist(W: ArrayLike, P: ArrayLike | None = None) -> np.ndarray:
    """Manhattan distances between positions, or from weights to samples.

    Parameters
    ----------
    W : array-like
        Weights, one neuron to a row; without `P`, positions, one neuron to a column.
    P : array-like of shape (n_inputs, n_samples), optional
        Samples, one to a column.

    Returns
    -------
    ndarray
        A row for each neuron, and a column for each sample or, without `P`, each neuron.
    """
    return _between(W, "manhattan") if P is None else _to_samples(W, P, "manhattan")


def linkdist(positions: ArrayLike) -> np.ndarray:
    """The hops from each neuron to each other, over links between neurons at most one step apart.

    Parameters
    ----------
    positions : array-like of shape (n_axes, n_neurons)
        The place of each neuron.

    Returns
    -------
    ndarray of shape (n_neurons, n_neurons)
        The distance between each two neurons.
    """
    return _between(positions, "link")


def boxdist(positions: ArrayLike) -> np.ndarray:
    """The largest difference along any axis, between each two neurons.

    Parameters
    ----------
    positions : array-like of shape (n_axes, n_neurons)
        The place of each neuron.

    Returns
    -------
    ndarray of shape (n_neurons, n_neurons)
        The distance between each two neurons.
    """
    return _between(positions, "box")


def make_grid(sizes: Any, topology: Function, distance: Function = "dist") -> Grid:
    """The grid of these sizes. A topology or distance is one of this module's functions, or its name."""
    kind = _named("The topology", topology, rules.TOPOLOGIES)
    sides = np.ravel([parsed(each, "The sizes") for each in np.ravel(sizes).tolist()]).tolist()
    return Grid(
        rules.grid_shape([int(side) if side % 1 == 0 else side for side in sides]),
        kind,
        distance=_named("The distance", distance, rules.DISTANCES),
        seed=int(STREAM.integers(2**31)) if kind == "random" else 0,
    )


def check_table_size(n_neurons: int) -> None:
    if n_neurons > MAX_IRREGULAR_UNITS:
        raise UsageError(f"A table of distances takes {MAX_IRREGULAR_UNITS:,} neurons, not {n_neurons:,}.")


def _named(what: str, function: Function, known: dict[str, str]) -> str:
    name = getattr(function, "__name__", function)
    check_choice(what, name, known)
    return known[str(name)]


def _between(positions: ArrayLike, distance: str) -> np.ndarray:
    points = matrix(positions, "The positions").T
    check_table_size(len(points))
    return point_distances(points, distance)


def _to_samples(W: ArrayLike, P: ArrayLike, metric: str) -> np.ndarray:
    weights = matrix(W, "W")
    return SOM.from_weights(weights, len(weights), metric=metric).transform(as_rows(P, weights.shape[1])).T
