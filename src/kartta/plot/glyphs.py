"""A small chart of each unit's weights in its cell."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array

from kartta.errors import UsageError
from kartta.options import check_choice
from kartta.plot import tiles
from kartta.plot.canvas import add_key, entry, legend, set_title
from kartta.plot.colors import INK, Scale, category_colors
from kartta.plot.lettering import Lettering
from kartta.plot.models import Model, grid_of, layer_of, names_of, weights_of

_CHART = np.array([0.74, 0.52])  # in cells
_MOST_ACROSS, _MOST_BARS = 24, 12


def profiles(model: Model, kind: str = "line", *, ax: Axes | None = None, grey: bool = False) -> Axes:
    """Draw each unit's weights as a chart in its cell. A large map shows evenly spaced units.

    Parameters
    ----------
    model : estimator or Atlas
        A fitted map.
    kind : {"line", "curve", "bar"}, default="line"
        "line" shows the weights as trained, on one scale. "curve" shows them in an atlas's original
        units, for rows that are curves. "bar" shows up to 12 columns, each from its least weight to its
        greatest.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new pyplot figure.
    grey : bool, default=False
        Whether to draw in greyscale.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.
    """
    check_choice("kind", kind, ("line", "curve", "bar"))
    grid, names = grid_of(model), names_of(model)
    if kind == "bar" and len(names) > _MOST_BARS:
        raise UsageError(f"A cell holds up to {_MOST_BARS} bars, not {len(names):,}; use kind='line'.")
    weights = weights_of(model) if kind == "curve" else layer_of(model).weights_
    over_map = ax is not None and bool(ax.collections)
    stride = max(math.ceil(np.ptp(grid.cell_centres, axis=0).max() / _MOST_ACROSS), 1)
    ax, units = tiles.overlay_axes(ax, grid), tiles.spaced_units(grid, stride)
    size, notes = _CHART * stride * (1, -1 if ax.yaxis_inverted() else 1), Lettering.of(ax).notes
    corners = grid.cell_centres[units, None] - size / 2
    if kind == "bar":
        heights = np.column_stack([Scale(plane.min(), plane.max())(plane[units]) for plane in weights.T])
        _bars(ax, corners, size, heights, names, grey)
        notes.append("Each bar runs from its column's least weight to its greatest.")
    else:
        scale = Scale(np.nanmin(weights), np.nanmax(weights))
        heights = np.repeat(scale(weights[units]), 2 if len(names) == 1 else 1, axis=1)
        points = np.stack(np.broadcast_arrays(np.linspace(0, 1, heights.shape[1]), heights), axis=-1)
        color = INK if grey or over_map else category_colors(1)[0]
        tiles.lines(ax, corners + size * points, colors=color, linewidths=0.9 if len(names) < 30 else 0.5)
        scaled = "" if kind == "curve" or model is layer_of(model) else " in scaled units"
        span = f"{scale.low:.3g} to {scale.high:.3g}{scaled}".replace("-", "−")
        notes.append(f"Columns run from left to right, and heights from {span}.")
    if stride > 1:
        notes.append(f"{len(units):,} of {grid.n_units:,} units are shown.")
    if not over_map:
        set_title(ax, "Weights")
    return ax


def _bars(
    ax: Axes, corners: np.ndarray, size: np.ndarray, heights: np.ndarray, names: list[str], grey: bool
) -> None:
    colors = category_colors(len(names), grey)
    x = (np.arange(len(names))[:, None] + (0.06, 0.06, 0.94, 0.94)) / len(names)
    y = (0.05 + 0.95 * heights[..., None]) * (0, 1, 1, 0)
    shapes = corners[:, None] + size * np.stack(np.broadcast_arrays(x, y), axis=-1)
    tiles.polygons(ax, shapes.reshape(-1, 4, 2), facecolors=to_rgba_array(colors), linewidths=0, zorder=2)
    for name, color in zip(names, colors, strict=True):
        add_key(ax, entry(ax, name), marker="s", color=color)
    legend(ax)
