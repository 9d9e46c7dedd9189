"""MATLAB's map plots, as calls of `kartta.plot`. Neuron 1 is at the bottom left."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from kartta import plot
from kartta.course.matlab.arrays import matrix
from kartta.course.matlab.networks import Network
from kartta.errors import DataError
from kartta.grid import ONE_STEP

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def plotsom(W: ArrayLike, D: ArrayLike | None = None, nd: float = 1, *, ax: "Axes | None" = None) -> "Axes":
    """Draw a grid, or linked weights, in their first three dimensions.

    Parameters
    ----------
    W : array-like
        Weights, one neuron to a row; without `D`, positions, one neuron to a column.
    D : array-like of shape (n_neurons, n_neurons), optional
        The distances between neurons on the grid.
    nd : float, default=1
        Neurons at most this far apart are linked.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new pyplot figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.
    """
    if D is None:
        return plot.grid(matrix(W, "The positions").T, ax=ax)
    weights, distances = matrix(W, "W")[:, :3], matrix(D, "D")
    if distances.shape != (len(weights), len(weights)):
        raise DataError(f"D must be {len(weights)} × {len(weights)}, a row and a column for each row of W.")
    edges = np.argwhere(np.triu(distances <= nd * ONE_STEP, 1))
    return plot.mesh(weights, edges=edges, names=_names(weights), first=1, ax=ax)


def plotsompos(net: Network, P: ArrayLike | None = None, *, ax: "Axes | None" = None) -> "Axes":
    """The linked weights over the samples.

    Parameters
    ----------
    net : Network
        A competitive layer or a map.
    P : array-like of shape (n_inputs, n_samples), optional
        Samples, one to a column.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new pyplot figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.
    """
    return plot.mesh(net.som, None if P is None else net.rows_of(P), names=_names(net.IW[0]), first=1, ax=ax)


def plotsomtop(net: Network, *, ax: "Axes | None" = None) -> "Axes":
    """The map's cells, each with the number of its neuron.

    Parameters
    ----------
    net : Network
        A map, trained or not.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new pyplot figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.
    """
    return _upright(plot.unit_numbers(net.layers[0].grid, first=1, ax=ax))


def plotsomnc(net: Network, *, ax: "Axes | None" = None) -> "Axes":
    """The neurons on the grid, with a line between each two neighbours.

    Parameters
    ----------
    net : Network
        A map, trained or not.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new pyplot figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.
    """
    return plot.grid(net.layers[0].grid, numbers=True, first=1, ax=ax)


def plotsomnd(net: Network, *, ax: "Axes | None" = None) -> "Axes":
    """The distance between the weights of each two neighbours; darker is farther.

    Parameters
    ----------
    net : Network
        A competitive layer or a map.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new pyplot figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.
    """
    return _upright(plot.u_matrix(net.som, links=True, ax=ax))


def plotsomhits(net: Network, P: ArrayLike, *, ax: "Axes | None" = None) -> "Axes":
    """How many samples each neuron wins.

    Parameters
    ----------
    net : Network
        A competitive layer or a map.
    P : array-like of shape (n_inputs, n_samples)
        Samples, one to a column.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new pyplot figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.
    """
    return _upright(plot.hits(net.som, net.rows_of(P), ax=ax))


def plotsomplanes(net: Network) -> list["Axes"]:
    """The weights from each input, one map for each.

    Parameters
    ----------
    net : Network
        A competitive layer or a map.

    Returns
    -------
    list of matplotlib.axes.Axes
        The axes of each map.
    """
    names = _names(net.IW[0])
    return [_upright(ax) for ax in plot.components(net.som, names, names=names)]


def _names(weights: np.ndarray) -> list[str]:
    return [f"Weight {number}" for number in range(1, weights.shape[1] + 1)]


def _upright(ax: "Axes") -> "Axes":
    ax.invert_yaxis()
    return ax
