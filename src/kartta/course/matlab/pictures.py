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
    """`plotsom(positions)` draws a grid, and `plotsom(W, D)` the weights, linked where D is at most `nd`.

    Only the first three dimensions are drawn.
    """
    if D is None:
        return plot.grid(matrix(W, "The positions").T, ax=ax)
    weights, distances = matrix(W, "W")[:, :3], matrix(D, "D")
    if distances.shape != (len(weights), len(weights)):
        raise DataError(f"D must be {len(weights)} × {len(weights)}, a row and a column for each row of W.")
    edges = np.argwhere(np.triu(distances <= nd * ONE_STEP, 1))
    return plot.mesh(weights, edges=edges, names=_names(weights), first=1, ax=ax)


def plotsompos(net: Network, P: ArrayLike | None = None, *, ax: "Axes | None" = None) -> "Axes":
    """The linked weights over the samples."""
    return plot.mesh(net.som, None if P is None else net.rows_of(P), names=_names(net.IW[0]), first=1, ax=ax)


def plotsomnd(net: Network, *, ax: "Axes | None" = None) -> "Axes":
    """The distance between the weights of each two neighbours; darker is farther."""
    return _upright(plot.u_matrix(net.som, links=True, ax=ax))


def plotsomhits(net: Network, P: ArrayLike, *, ax: "Axes | None" = None) -> "Axes":
    """How many samples each neuron wins."""
    return _upright(plot.hits(net.som, net.rows_of(P), ax=ax))


def plotsomplanes(net: Network) -> list["Axes"]:
    """The weights from each input, one map for each."""
    names = _names(net.IW[0])
    return [_upright(ax) for ax in plot.components(net.som, names, names=names)]


def _names(weights: np.ndarray) -> list[str]:
    return [f"Weight {number}" for number in range(1, weights.shape[1] + 1)]


def _upright(ax: "Axes") -> "Axes":
    ax.invert_yaxis()
    return ax
