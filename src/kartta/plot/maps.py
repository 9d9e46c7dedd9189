"""Maps that shade each cell by a number."""

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from kartta.analysis import quality
from kartta.analysis.classes import UnitMeans
from kartta.atlas import Atlas
from kartta.days import days_of
from kartta.grid import Grid
from kartta.plot import tiles
from kartta.plot.canvas import set_title
from kartta.plot.colors import EMPTY, MUTED, RULE, DateScale, Scale, ramp
from kartta.plot.groups import classes
from kartta.plot.lettering import Lettering
from kartta.plot.models import (
    Model,
    Rows,
    atlas_of,
    coloring_of,
    grid_of,
    index_of,
    layer_of,
    names_of,
    numbers_in,
    one_each,
    refuse_rows_with_name,
    series_name,
    weights_of,
    winners,
)


def cells(
    model: Model | Grid, values: ArrayLike, title: str = "", *, ax: Axes | None = None, grey: bool = False
) -> Axes:
    """Shade each cell by your own number.

    Parameters
    ----------
    model : estimator, Atlas or Grid
        A fitted map, or its grid.
    values : array-like of shape (n_units,)
        A number for each unit. NaN leaves a cell white.
    title : str, optional
        The title.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new pyplot figure.
    grey : bool, default=False
        Whether to draw in greyscale.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.
    """
    grid = grid_of(model)
    return _shade(ax, grid, numbers_in(one_each(values, grid.n_units, "units")), ramp(grey=grey), title)


def component(model: Model, column: str | int, *, ax: Axes | None = None, grey: bool = False) -> Axes:
    """Draw the component plane of one column. An atlas shows original units.

    Parameters
    ----------
    model : estimator or Atlas
        A fitted map.
    column : str or int
        A trained column, by name or position.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new pyplot figure.
    grey : bool, default=False
        Whether to draw in greyscale.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.
    """
    names = names_of(model)
    index = index_of(column, names)
    return plane(model, weights_of(model)[:, index], names[index], ax, grey)


def plane(model: Model, weights: np.ndarray, name: str, ax: Axes | None, grey: bool) -> Axes:
    dates = isinstance(model, Atlas) and name in model.preprocessor.dates
    return _shade(
        ax, grid_of(model), weights, ramp(grey=grey), name, _unit_of_plane(model, name), dates=dates
    )


def _unit_of_plane(model: Model, name: str) -> str:
    """What a plane's numbers are, if they are not the column's own."""
    in_shares = isinstance(model, Atlas) and name in model.preprocessor.shares
    return "share of total" if in_shares else ""


def column(
    model: Model, values: str | ArrayLike, X: Rows = None, *, ax: Axes | None = None, grey: bool = False
) -> Axes:
    """Shade each cell by its rows' mean of any column.

    Parameters
    ----------
    model : estimator or Atlas
        A fitted map.
    values : array-like of shape (n_rows,) or str
        A number or date for each row, or the name of a column of an atlas. Text is drawn by `classes`.
    X : array-like, DataFrame or path, optional
        The rows; a path is for an atlas alone. By default, those of training.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new pyplot figure.
    grey : bool, default=False
        Whether to draw in greyscale.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.
    """
    grid = grid_of(model)
    if isinstance(values, str):
        coloring = coloring_of(atlas_of(model, "pass a value for each row"), values)
        if coloring.levels is not None:
            return classes(model, values, X, ax=ax, grey=grey)
        refuse_rows_with_name(X)
        title, means, dates = values, coloring.values, coloring.dates
    else:
        units = winners(model, X)
        given = one_each(values, len(units), "rows")
        dates = given.dtype.kind == "M"
        means = UnitMeans.of(units, days_of(given) if dates else numbers_in(given), grid.n_units).means
        title = series_name(values)
    return _shade(ax, grid, means, ramp(grey=grey), title, "mean of the rows", dates=dates)


def u_matrix(model: Model, *, links: bool = False, ax: Axes | None = None, grey: bool = False) -> Axes:
    """Draw how far each unit's weights lie from its neighbours'. Dark ridges part groups.

    Parameters
    ----------
    model : estimator or Atlas
        A fitted map.
    links : bool, default=False
        Whether each link between two neighbours has its own shade.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new pyplot figure.
    grey : bool, default=False
        Whether to draw in greyscale.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import numpy as np
    >>> from kartta import SOM, plot
    >>> X = np.random.default_rng(0).random((200, 2))
    >>> som = SOM((4, 5)).fit(X)
    >>> plot.u_matrix(som, ax=plot.new_axes()).get_title()
    'U-matrix'
    """
    layer, stops = layer_of(model), ramp("distances", grey)
    grid, measured = layer.grid_, (layer.finite_weights, layer.grid_, layer.weighted_metric)
    if not links:
        return _shade(ax, grid, quality.u_matrix(*measured), stops, "U-matrix", "distance to neighbours")
    ax, (drawn, sides) = tiles.map_axes(ax, grid), grid.cell_sides
    lengths, ends = quality.edge_lengths(*measured)[drawn], grid.cell_centres[grid.edges[drawn]]
    scale, diamonds = Scale.of(lengths), np.stack([ends, sides], axis=2).reshape(-1, 4, 2)
    tiles.polygons(ax, grid.cell_outlines, facecolors=EMPTY, edgecolors=RULE, linewidths=0.3)
    shaded = tiles.polygons(ax, diamonds, ec="face", lw=0.25, **tiles.shading(scale, lengths, stops))
    if tiles.cell_size(ax) > tiles.TINY_CELL:
        tiles.polygons(ax, tiles.outlines(grid, 0.2), facecolors=EMPTY, edgecolors=MUTED, linewidths=0.3)
    tiles.color_bar(ax, shaded, scale, "distance between neighbours")
    set_title(ax, "U-matrix by link")
    return ax


def hits(model: Model, X: Rows = None, *, ax: Axes | None = None, grey: bool = False) -> Axes:
    """Draw how many rows each unit wins. Empty cells are white.

    Parameters
    ----------
    model : estimator or Atlas
        A fitted map.
    X : array-like, DataFrame or path, optional
        The rows; a path is for an atlas alone. By default, those of training.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new pyplot figure.
    grey : bool, default=False
        Whether to draw in greyscale.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import numpy as np
    >>> from kartta import SOM, plot
    >>> X = np.random.default_rng(0).random((200, 2))
    >>> som = SOM((4, 5)).fit(X)
    >>> plot.hits(som, X[:50], ax=plot.new_axes()).get_title()
    'Hits'
    """
    grid = grid_of(model)
    if isinstance(model, Atlas) and X is None:
        counts = np.asarray(model.hits)
    else:
        counts = np.bincount(winners(model, X) + 1, minlength=grid.n_units + 1)[1:]
    occupied, whole = np.flatnonzero(counts), bool((counts % 1 == 0).all())
    ax = tiles.map_axes(ax, grid)
    stops = ramp("counts", grey)
    stops = stops if tiles.cell_size(ax) > tiles.TINY_CELL else stops[2:]  # a pale speck gets lost
    _shade(ax, grid, np.where(counts > 0, counts, np.nan), stops, "Hits", "rows", whole)
    if whole:
        tiles.write_in_cells(ax, grid, occupied, [f"{count:.0f}" for count in counts[occupied]])
    return ax


def _shade(
    ax: Axes | None,
    grid: Grid,
    values: np.ndarray,
    stops: tuple[str, ...],
    title: str,
    label: str = "",
    whole: bool = False,
    dates: bool = False,
) -> Axes:
    ax, scale, known = tiles.map_axes(ax, grid), (DateScale if dates else Scale).of(values), ~np.isnan(values)
    shaded = tiles.fill(ax, grid, ~known, **tiles.shading(scale, values, stops))
    if known.any():
        tiles.color_bar(ax, shaded, scale, label, whole, has_empty=not known.all())
    else:
        Lettering.of(ax).notes.append("No cell has a value.")
    set_title(ax, title)
    return ax
