"""Figures of several maps, and the set of files that `--figures` writes."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from kartta.atlas import Atlas
from kartta.errors import UsageError
from kartta.limits import MAX_PLANES
from kartta.options import check_choice
from kartta.plot import groups, maps, overlays
from kartta.plot.arrangement import likeness, similar_order
from kartta.plot.box_plots import MOST_BOXES, boxes
from kartta.plot.canvas import FORMATS, new_axes, panel_legend, save, set_title
from kartta.plot.lettering import Lettering
from kartta.plot.models import Model, atlas_of, grid_of, index_of, layer_of, names_of, weights_of
from kartta.plot.panels import panel_shape, panels
from kartta.plot.process import process_figures
from kartta.plot.tiles import map_size
from kartta.plot.tree import MOST_BRANCHES, dendrogram
from kartta.wording import option

_PAGE_HEIGHT, _PANEL_TRIM = 9.6, 0.85  # inches; a panel's title and colour bar take the second
_MOST_COLUMN_MAPS, _DPI, _SAME_PATTERN = 12, 300, 0.9


def components(
    model: Model,
    columns: Sequence[str | int] | None = None,
    *,
    names: Sequence[str] | None = None,
    figure: Figure | None = None,
    grey: bool = False,
) -> np.ndarray:
    """Draw the component planes of several columns.

    Parameters
    ----------
    model : estimator or Atlas
        A fitted map.
    columns : sequence of str or int, optional
        Trained columns, in order. By default all, with similar planes side by side.
    names : sequence of str, optional
        A name for each column, in place of the model's.
    figure : matplotlib.figure.Figure, optional
        A blank figure to fill and resize. By default, a new one from pyplot.
    grey : bool, default=False
        Whether to draw in greyscale.

    Returns
    -------
    ndarray of matplotlib.axes.Axes
        The axes of each map.

    Examples
    --------
    >>> import numpy as np
    >>> from matplotlib.figure import Figure
    >>> from kartta import SOM, plot
    >>> X = np.random.default_rng(0).random((200, 2))
    >>> som = SOM((4, 5)).fit(X)
    >>> [ax.get_title() for ax in plot.components(som, names=["x", "y"], figure=Figure())]
    ['x', 'y']
    """
    names = names_of(model, names)
    order = similar_order(layer_of(model).finite_weights) if columns is None else _indices(columns, names)
    if not 1 <= len(order) <= MAX_PLANES:
        raise UsageError(f"A figure holds 1 to {MAX_PLANES} planes, not {len(order):,}; choose the columns.")
    return np.array(_planes(model, order, names, figure, grey, _plane_shape(model, len(order))))


def overview(
    atlas: Atlas,
    planes: Sequence[str | int] | None = None,
    column: str | None = None,
    *,
    first: int = 0,
    figure: Figure | None = None,
    grey: bool = False,
) -> np.ndarray:
    """Draw six maps: the U-matrix with numbered clusters, the hits, an untrained column and three planes.

    Parameters
    ----------
    atlas : Atlas
        A fitted atlas.
    planes : sequence of str or int, optional
        Trained columns. By default, the three that best tell the clusters apart.
    column : str, optional
        An untrained column. By default the first label, or the clusters if every column was trained on.
    first : int, default=0
        The number shown for the first cluster.
    figure : matplotlib.figure.Figure, optional
        A blank figure to fill and resize. By default, a new one from pyplot.
    grey : bool, default=False
        Whether to draw in greyscale.

    Returns
    -------
    ndarray of matplotlib.axes.Axes
        The axes of each map.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from sklearn.datasets import load_iris
    >>> from kartta import fit, plot
    >>> atlas = fit(load_iris(as_frame=True).frame, label=["target"])
    >>> [ax.get_title() for ax in plot.overview(atlas, figure=Figure())][1:3]
    ['(b) Hits', '(c) target']
    """
    atlas = atlas_of(atlas, "draw the maps one by one")
    chosen = _telling_planes(atlas) if planes is None else _indices(planes, atlas.features)
    column = next(iter(atlas.colorings), None) if column is None else column
    with panels(figure, atlas.grid, 3 + len(chosen), panel_shape(atlas.grid, 3 + len(chosen), 3)) as axes:
        groups.regions(atlas, first=first, ax=maps.u_matrix(atlas, ax=axes[0], grey=grey))
        maps.hits(atlas, ax=axes[1], grey=grey)
        if column is None:
            groups.clusters(atlas, first=first, ax=axes[2], grey=grey)
        else:
            maps.column(atlas, column, ax=axes[2], grey=grey)
        for ax, index in zip(axes[3:], chosen, strict=True):
            maps.component(atlas, index, ax=ax, grey=grey)
        titles = ["U-matrix and clusters", "Hits", column or "Clusters", *(atlas.features[n] for n in chosen)]
        for number, (ax, title) in enumerate(zip(axes, titles, strict=True)):
            set_title(ax, f"({chr(ord('a') + number % 26)}) {title}")
        panel_legend(axes[2])
    return np.array(axes)


def write_figures(
    atlas: Atlas, folder: str | os.PathLike[str], format: str = "png", *, grey: bool = False
) -> list[Path]:
    """Write an atlas's overview, clusters, U-matrix, hits, row names, dendrogram, other columns and planes.

    Parameters
    ----------
    atlas : Atlas
        A fitted atlas.
    folder : str or path-like
        Where to write. It is made if need be, and figures of the same names are replaced.
    format : {"png", "svg", "pdf"}, default="png"
        The format of the files.
    grey : bool, default=False
        Whether to draw in greyscale.

    Returns
    -------
    list of pathlib.Path
        The files that were written.
    """
    check_choice(option("format"), format, FORMATS)
    atlas, paths = atlas_of(atlas, "save the pictures one by one"), []
    for name, picture in _figures(atlas, grey):
        paths.append(Path(folder, f"{name}.{format}"))
        save(picture, paths[-1], _DPI)
    return paths


def _figures(atlas: Atlas, grey: bool) -> Iterator[tuple[str, Axes]]:
    size = map_size(atlas.grid)
    yield "overview", overview(atlas, figure=Figure(), grey=grey)[0]
    yield "clusters", groups.clusters(atlas, ax=new_axes(size), grey=grey)
    yield "u-matrix", groups.regions(atlas, ax=maps.u_matrix(atlas, ax=new_axes(size), grey=grey))
    yield "hits", maps.hits(atlas, ax=new_axes(size), grey=grey)
    if atlas.sample:
        names = groups.clusters(atlas, ax=new_axes(size), grey=grey)
        Lettering.of(names).layers.clear()  # the clusters' numbers would take the place of names
        set_title(overlays.row_names(atlas, ax=names), "Rows")
        yield "row-names", names
    if atlas.clustering.most > 1 and atlas.n_clusters <= MOST_BRANCHES:
        yield "dendrogram", dendrogram(atlas, ax=new_axes(), grey=grey)
    if (rows := atlas.unit_stats.rows) and rows.measured and 1 < atlas.n_clusters <= MOST_BOXES:
        yield "boxes", boxes(atlas, figure=Figure(), grey=grey)[0]
    for number, name in enumerate(list(atlas.colorings)[:_MOST_COLUMN_MAPS], start=1):
        stem = "-".join(["column", str(number), *re.findall(r"[A-Za-z0-9]+", name[:40])]).lower()
        yield stem, maps.column(atlas, name, ax=new_axes(size), grey=grey)
    yield from process_figures(atlas, grey)
    yield from _pages_of_planes(atlas, grey)


def _pages_of_planes(atlas: Atlas, grey: bool) -> Iterator[tuple[str, Axes]]:
    order = similar_order(atlas.som.weights_[:, :MAX_PLANES])
    n_across, _, height = shape = _plane_shape(atlas, len(order))
    per_page, total = n_across * int(_PAGE_HEIGHT / (height + _PANEL_TRIM)), len(atlas.features)
    note = f"Planes are drawn for the first {len(order)} of {total:,} columns." if len(order) < total else ""
    for page, start in enumerate(range(0, len(order), per_page), start=1):
        axes = _planes(atlas, order[start : start + per_page], atlas.features, Figure(), grey, shape, note)
        yield "planes" if len(order) <= per_page else f"planes-{page}", axes[0]


def _planes(
    model: Model,
    order: Sequence[int] | np.ndarray,
    names: list[str],
    figure: Figure | None,
    grey: bool,
    shape: tuple[int, float, float],
    note: str = "",
) -> list[Axes]:
    weights = weights_of(model)
    with panels(figure, grid_of(model), len(order), shape, note) as axes:
        for ax, index in zip(axes, order, strict=False):
            maps.plane(model, weights[:, index], names[index], ax, grey)
    return axes


def _plane_shape(model: Model, n_planes: int) -> tuple[int, float, float]:
    return panel_shape(grid_of(model), n_planes, 4 if n_planes <= 16 else 5)


def _indices(columns: Sequence[str | int], names: list[str]) -> list[int]:
    return [index_of(column, names) for column in ([columns] if isinstance(columns, str) else columns)]


def _telling_planes(atlas: Atlas) -> list[int]:
    """Three columns: each cluster's strongest trait in turn, passing over those that repeat a pattern."""
    traits = [(rank, trait.column) for profile in atlas.profiles for rank, trait in enumerate(profile.traits)]
    varied = np.argsort(-atlas.som.weights_.var(axis=0))[:20].tolist()  # for a map of one cluster
    ranked = list(dict.fromkeys([*(index for _, index in sorted(traits, key=lambda pair: pair[0])), *varied]))
    fresh: list[int] = []
    for index in ranked:
        planes = atlas.som.weights_[:, [index, *fresh]]
        if len(fresh) < 3 and likeness(planes)[0, 1:].max(initial=0) < _SAME_PATTERN:
            fresh.append(index)
    return list(dict.fromkeys([*fresh, *ranked]))[:3]
