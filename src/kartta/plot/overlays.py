"""Marks and words over a map. Each draws on the map that `ax` holds, or else on blank cells."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from kartta.errors import DataError, UsageError
from kartta.grid import Grid
from kartta.plot import tiles
from kartta.plot.canvas import entry, legend
from kartta.plot.colors import EMPTY, INK
from kartta.plot.lettering import NEARBY, Labels, Lettering
from kartta.plot.models import Model, Rows, grid_of, numbers_in, one_each, sample_of, winners
from kartta.plot.text import shortened, text_width
from kartta.wording import counted

_NAME_SIZE, _MOST_NAMED_CELLS, _MOST_MOVES = 7.0, 5000, 300


def unit_numbers(model: Model | Grid, *, first: int = 0, ax: Axes | None = None) -> Axes:
    """Write each unit's number in its cell. A crowded map shows evenly spaced ones.

    Parameters
    ----------
    model : estimator, Atlas or Grid
        A fitted map, or its grid.
    first : int, default=0
        The number shown for the first unit.
    ax : matplotlib.axes.Axes, optional
        Axes that hold a map to draw over. By default, blank cells on a new pyplot figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.
    """
    grid = grid_of(model)
    ax = tiles.overlay_axes(ax, grid)
    crowding = (text_width(str(grid.n_units + first), 6) + 2) / tiles.cell_size(ax)
    units = tiles.spaced_units(grid, 1 if crowding <= 1 else math.ceil(1.5 * crowding))
    texts, inks = [str(unit + first) for unit in units], tiles.inks(ax, units) if crowding <= 1 else []
    lettering = Lettering.of(ax)
    numbers = Labels(grid.cell_centres[units], texts, colors=inks, noun="unit numbers")
    if any(layer.colors for layer in lettering.layers):  # counts or letters hold the centres: go above them
        lettering.layers = [layer.moved(0.14) for layer in lettering.layers]
        numbers = replace(numbers.moved(-0.26), sizes=(6, 5))
    lettering.layers.append(numbers)
    if len(units) < grid.n_units:
        lettering.notes.append(f"{len(units):,} of {grid.n_units:,} units are numbered.")
    return ax


def row_names(
    model: Model, names: ArrayLike | None = None, X: Rows = None, *, ax: Axes | None = None
) -> Axes:
    """Write the names of the rows in their cells, as many as fit; "+3" stands for three more.

    Parameters
    ----------
    model : estimator or Atlas
        A fitted map.
    names : array-like of shape (n_rows,), optional
        A name for each row. By default, the ids of an atlas's own rows.
    X : array-like, DataFrame or path, optional
        The rows; a path is for an atlas alone. By default, those of training.
    ax : matplotlib.axes.Axes, optional
        Axes that hold a map to draw over. By default, blank cells on a new pyplot figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.
    """
    grid, (units, names, notes) = grid_of(model), _named_rows(model, names, X)
    ax = tiles.overlay_axes(ax, grid)
    width = tiles.cell_size(ax)
    n_lines = int(np.clip(0.85 * width / _NAME_SIZE, 1, 5))
    rows = np.flatnonzero(units >= 0)
    rows = rows[np.argsort(units[rows], kind="stable")]
    occupied, starts, counts = np.unique(units[rows], return_index=True, return_counts=True)
    fullest = np.argsort(-counts, kind="stable")[:_MOST_NAMED_CELLS]
    texts = []
    for start, count in zip(starts[fullest], counts[fullest], strict=True):
        shown = count if count <= n_lines else max(n_lines - 1, 1)
        lines = [shortened(name, max(1.5 * width, 54), _NAME_SIZE) for name in names[rows[start:][:shown]]]
        more = f"{' ' if n_lines == 1 else chr(10)}+{count - shown:,}" if count > shown else ""
        texts.append("\n".join(lines) + more)
    points, lettering = grid.cell_centres[occupied[fullest]], Lettering.of(ax)
    inks = zip(tiles.inks(ax, occupied[fullest]), texts, strict=True)
    colors = [ink if text_width(text, _NAME_SIZE) < width else "" for ink, text in inks]
    lettering.layers.append(Labels(points, texts, places=NEARBY, colors=colors, noun="cells' names"))
    lettering.notes += notes
    if len(occupied) > len(fullest):
        lettering.notes.append(f"Names are from the fullest {len(fullest):,} of {len(occupied):,} cells.")
    return ax


def marks(
    model: Model | Grid, units: ArrayLike, label: str = "", *, marker: str = "o", ax: Axes | None = None
) -> Axes:
    """Mark some units, such as the winners of new rows.

    Parameters
    ----------
    model : estimator, Atlas or Grid
        A fitted map, or its grid.
    units : array-like of int
        The units to mark. -1 is passed over.
    label : str, optional
        The marks' name in the legend.
    marker : str, default="o"
        A matplotlib marker.
    ax : matplotlib.axes.Axes, optional
        Axes that hold a map to draw over. By default, blank cells on a new pyplot figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.
    """
    grid, chosen = grid_of(model), np.unique(numbers_in(np.ravel(units)))
    if not np.isin(chosen, np.arange(-1, grid.n_units)).all():
        raise DataError(f"Units must be whole numbers from 0 to {grid.n_units - 1:,}, or -1 for none.")
    ax = tiles.overlay_axes(ax, grid)
    size = float(np.clip(0.5 * tiles.cell_size(ax), 5, 10))
    points = grid.cell_centres[chosen[chosen >= 0].astype(int)]
    Lettering.of(ax).keep_clear(points, size)
    style: dict[str, Any] = {"mfc": EMPTY, "mec": INK, "mew": 1.2, "label": entry(ax, label) if label else ""}
    ax.plot(*points.T, linestyle="none", marker=marker, markersize=size, zorder=5, clip_on=False, **style)
    return legend(ax) if label else ax


def path(model: Model, X: Rows = None, *, ax: Axes | None = None) -> Axes:
    """Draw the way that ordered rows take over the map. A move that is made more often is thicker.

    Parameters
    ----------
    model : estimator or Atlas
        A fitted map.
    X : array-like, DataFrame or path, optional
        The rows; a path is for an atlas alone. By default, those of training.
    ax : matplotlib.axes.Axes, optional
        Axes that hold a map to draw over. By default, blank cells on a new pyplot figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.
    """
    grid, units = grid_of(model), winners(model, X)
    units = units[units >= 0].astype(np.int64)
    if not len(units):
        raise DataError("No row has a winning unit, so there is no path to draw.")
    ax = tiles.overlay_axes(ax, grid)
    pairs = units[:-1] * grid.n_units + units[1:]
    moves, counts = np.unique(pairs[np.diff(units) != 0], return_counts=True)
    if len(moves) > _MOST_MOVES:
        Lettering.of(ax).notes.append(f"The commonest {_MOST_MOVES} of {len(moves):,} different moves.")
    chosen = np.argsort(-counts, kind="stable")[:_MOST_MOVES]
    if len(chosen):
        segments = grid.cell_centres[np.column_stack(np.divmod(moves[chosen], grid.n_units))]
        _arrows(ax, segments, counts[chosen])
    marks(grid, units[:1], "first row", ax=ax)
    return marks(grid, units[-1:], "last row", marker="s", ax=ax)


def _named_rows(model: Model, names: ArrayLike | None, X: Rows) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """The rows' units and names, and a footnote if they are a sample."""
    if names is not None:
        units = winners(model, X)
        return units, one_each(names, len(units), "rows"), []
    if X is not None:
        raise UsageError("With X, pass a name for each of its rows.")
    sample = sample_of(model, "pass a name for each row")
    notes = [] if sample.complete else [f"A sample of {len(sample.table):,} of {sample.n_rows:,} rows."]
    return sample.assigned["unit"].to_numpy(), np.array(sample.ids, dtype=object), notes


def _arrows(ax: Axes, segments: np.ndarray, counts: np.ndarray) -> None:
    """Arcs that bend to one side, so that a move and its reverse, or moves along one row, stay apart."""
    widths = (0.9 if len(counts) < 60 else 0.5) + 1.8 * (counts - 1) / max(counts.max() - 1, 3)
    starts, steps = segments[:, 0], segments[:, 1] - segments[:, 0]
    lengths = np.linalg.norm(steps, axis=1, keepdims=True)
    forward, along = steps / lengths, np.linspace(0, 1, 17)[:, None, None]
    aside, bulges = forward[:, ::-1] * (1, -1), 0.5 * lengths / (lengths + 2.5)  # within half a cell
    arcs = (starts + along * steps + 4 * along * (1 - along) * bulges * aside).swapaxes(0, 1)
    tiles.lines(ax, arcs, colors=EMPTY, linewidths=widths + 1, alpha=0.7, zorder=4)
    tiles.lines(ax, arcs, colors=INK, linewidths=widths, zorder=4)
    corners = np.stack([forward, 0.8 * aside - forward, -0.8 * aside - forward], axis=1)
    heads = arcs[:, [len(along) // 2]] + corners * (1.5 + widths[:, None, None]) / tiles.cell_size(ax)
    tiles.polygons(ax, heads, facecolors=INK, linewidths=0, zorder=4)
    for index in np.unique([counts.argmin(), counts.argmax()]):
        ax.plot([], [], color=INK, linewidth=widths[index], label=counted(counts[index], "move"))
