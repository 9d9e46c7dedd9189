"""Maps that part the cells into clusters or classes."""

import string
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from kartta.analysis.classes import ClassTable
from kartta.atlas import Atlas
from kartta.errors import DataError, UsageError
from kartta.estimators.clusterer import SOMClusterer
from kartta.grid import Grid
from kartta.plot import tiles
from kartta.plot.arrangement import region_anchors
from kartta.plot.canvas import entry, legend, set_title
from kartta.plot.colors import EMPTY, MUTED, RULE, category_colors
from kartta.plot.lettering import CENTRED, CLEAR_OF_MARKERS, Labels, Lettering
from kartta.plot.models import (
    Model,
    Rows,
    atlas_of,
    coloring_of,
    commonest,
    grid_of,
    layer_of,
    numbers_in,
    one_each,
    refuse_rows_with_name,
    row_classes,
    series_name,
    winners,
)
from kartta.plot.text import one_line
from kartta.wording import counted

_MOST_CLASSES = 24
_DISTINCT_COLORS, _DISTINCT_GREYS = 7, 3  # with more classes than these, letters tell them apart


def clusters(
    model: Model | Grid,
    unit_clusters: ArrayLike | None = None,
    *,
    first: int = 0,
    ax: Axes | None = None,
    grey: bool = False,
) -> Axes:
    """Draw clusters as coloured, numbered regions.

    Parameters
    ----------
    model : estimator, Atlas or Grid
        A fitted map, or its grid.
    unit_clusters : array-like of shape (n_units,), optional
        Each unit's cluster, or -1 for none. By default, those of an atlas or a `SOMClusterer`.
    first : int, default=0
        The number shown for the first cluster.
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
    >>> plot.clusters(som, np.arange(20) // 10, ax=plot.new_axes()).get_title()
    'Clusters'
    """
    grid, numbers = grid_of(model), _cluster_numbers(model, unit_clusters)
    ax, present = tiles.map_axes(ax, grid), np.unique(numbers[numbers >= 0])
    colors = category_colors(numbers.max() + 1, grey)
    tiles.fill(ax, grid, numbers < 0, facecolors=tiles.paints(colors, numbers))
    for number in present[:_MOST_CLASSES]:
        name, size = f"Cluster {number + first}", ""
        if isinstance(model, Atlas) and unit_clusters is None:
            given, size = model.cluster_names[number], f" ({counted(model.cluster_sizes[number], 'row')})"
            name = name if given == f"Cluster {number}" else f"{number + first}: {given}"
        tiles.cell_key(ax, grid, entry(ax, name, size), colors[number])
    if len(present) > _MOST_CLASSES:
        Lettering.of(ax).notes.append(f"The legend lists {_MOST_CLASSES} of {len(present):,} clusters.")
    _number_regions(ax, grid, numbers, first, halo=grey)
    set_title(ax, "Clusters")
    return legend(ax)


def regions(
    model: Model | Grid, unit_clusters: ArrayLike | None = None, *, first: int = 0, ax: Axes | None = None
) -> Axes:
    """Draw the borders and numbers of clusters over a map.

    Parameters
    ----------
    model : estimator, Atlas or Grid
        A fitted map, or its grid.
    unit_clusters : array-like of shape (n_units,), optional
        Each unit's cluster, or -1 for none. By default, those of an atlas or a `SOMClusterer`.
    first : int, default=0
        The number shown for the first cluster.
    ax : matplotlib.axes.Axes, optional
        Axes that hold a map to draw over. By default, blank cells on a new pyplot figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.
    """
    grid, numbers = grid_of(model), _cluster_numbers(model, unit_clusters)
    ax = tiles.overlay_axes(ax, grid)
    _number_regions(ax, grid, numbers, first, halo=True)
    return ax


def classes(
    model: Model, labels: str | ArrayLike, X: Rows = None, *, ax: Axes | None = None, grey: bool = False
) -> Axes:
    """Colour each cell by its commonest class. The foot of a mixed cell shows its second class.

    Parameters
    ----------
    model : estimator or Atlas
        A fitted map.
    labels : array-like of shape (n_rows,) or str
        Each row's class, or the name of a column of an atlas.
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
    grid, (table, names) = grid_of(model), _class_table(model, labels, X)
    ax, majority, colors = tiles.map_axes(ax, grid), table.majority, category_colors(len(names), grey)
    tiles.fill(ax, grid, table.dead, facecolors=tiles.paints(colors, majority))
    lettered = len(names) > (_DISTINCT_GREYS if grey else _DISTINCT_COLORS)
    letters = _letters(names)
    for name, letter, color in zip(names, letters, colors, strict=True):
        plain = not lettered or letter == one_line(name)
        tiles.cell_key(ax, grid, entry(ax, name if plain else f"{letter}: {name}"), color)
    if table.mixed.any():
        _mark_mixed(ax, grid, table, colors)
    if table.dead.any():
        tiles.cell_key(ax, grid, "no class", EMPTY)
    tiles.borders(ax, _class_borders(model, table), halo=False)
    if lettered:
        _name_cells(ax, grid, majority, letters)
    set_title(ax, labels if isinstance(labels, str) else series_name(labels) or "Classes")
    return legend(ax)


def _cluster_numbers(model: Model | Grid, unit_clusters: ArrayLike | None) -> np.ndarray:
    if unit_clusters is None and isinstance(model, SOMClusterer):
        return model.unit_labels_
    if unit_clusters is None:
        return atlas_of(model, "pass a cluster number for each unit").unit_clusters
    n_units = grid_of(model).n_units
    numbers = numbers_in(one_each(unit_clusters, n_units, "units"))
    if not np.isin(numbers, np.arange(-1, n_units + 1)).all():
        raise DataError(f"Cluster numbers must be whole numbers up to {n_units:,}, or -1 for none.")
    return numbers.astype(int)


def _class_table(model: Model, labels: str | ArrayLike, X: Rows) -> tuple[ClassTable, list[str]]:
    if not isinstance(labels, str):
        units = winners(model, X)
        codes, names = row_classes(labels, len(units), _MOST_CLASSES)
        return ClassTable.of(units, codes, grid_of(model).n_units, len(names)), names
    refuse_rows_with_name(X)
    coloring = coloring_of(atlas_of(model, "pass a label for each row"), labels)
    if coloring.levels is None or coloring.counts is None:
        raise UsageError(f"The column {labels!r} holds numbers; plot.column draws it.")
    numbers, names = commonest(coloring.counts.sum(axis=1), coloring.levels, _MOST_CLASSES)
    counts = np.zeros((len(names), coloring.counts.shape[1]))
    np.add.at(counts, numbers, coloring.counts)
    return ClassTable(counts), names


def _mark_mixed(ax: Axes, grid: Grid, table: ClassTable, colors: list[str]) -> None:
    """Paint the foot of each mixed cell as its second class. The centre stays free for a number."""
    others = np.where(np.arange(len(colors))[:, None] == table.majority, 0, table.counts)
    shapes, second = tiles.outlines(grid, 0.95)[table.mixed], ClassTable(others).majority[table.mixed]
    shapes[..., 1] = np.maximum(shapes[..., 1], grid.cell_centres[table.mixed, 1:] + 0.24)
    rim = min(tiles.cell_size(ax) / 40, 0.5)
    tiles.polygons(ax, shapes, facecolors=tiles.paints(colors, second), edgecolors=EMPTY, linewidths=rim)
    tiles.cell_key(ax, grid, "mixed", RULE, fillstyle="top", markerfacecoloralt=MUTED)


def _class_borders(model: Model, table: ClassTable) -> np.ndarray:
    """Borders run on through empty cells, each of which sides with the class that it would predict."""
    layer = layer_of(model)
    return layer.grid_.borders(table.predicted(layer.finite_weights, layer.weighted_metric))


def _letters(names: list[str]) -> list[str]:
    short = [one_line(name) for name in names]
    return short if all(0 < len(name) <= 3 for name in short) else list(string.ascii_uppercase[: len(names)])


def _name_cells(ax: Axes, grid: Grid, numbers: np.ndarray, texts: list[str]) -> None:
    """Name the class in every cell or, where cells are too small for that, in every patch."""
    units = np.flatnonzero(numbers >= 0)
    if not tiles.write_in_cells(ax, grid, units, [texts[number] for number in numbers[units]]):
        _badges(ax, grid, numbers, texts)


def _number_regions(ax: Axes, grid: Grid, numbers: np.ndarray, first: int, halo: bool) -> None:
    tiles.borders(ax, grid.borders(numbers), halo)
    _badges(ax, grid, numbers, [str(number + first) for number in range(numbers.max() + 1)])


def _badges(ax: Axes, grid: Grid, numbers: np.ndarray, texts: Sequence[str]) -> None:
    """Name each group's largest patch of cells, and then any other that the name would not hide."""
    cell, anchors = tiles.cell_size(ax), region_anchors(grid, numbers)
    size = float(np.clip(0.5 * cell, 6.5, 9))
    largest = anchors[np.unique(numbers[anchors], return_index=True)[1]]
    others = np.setdiff1d(region_anchors(grid, numbers, least=(2 * size / cell) ** 2), largest)
    for units, places, noun in ((largest, CLEAR_OF_MARKERS, "region names"), (others, CENTRED, "")):
        named = units[numbers[units] >= 0]
        words = [texts[number] for number in numbers[named]]
        badges = Labels(grid.cell_centres[named], words, (size,), places, badges=True, noun=noun)
        Lettering.of(ax).layers.append(badges)
