"""Units as points joined by their links: the bare grid, and the weights over the data."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.ticker import MaxNLocator
from mpl_toolkits.mplot3d.art3d import Line3DCollection
from numpy.typing import ArrayLike
from sklearn.decomposition import PCA

from kartta.atlas import Atlas
from kartta.atlas.names import Names
from kartta.engine import stratified_indices
from kartta.errors import DataError, UsageError
from kartta.estimators.inputs import in_memory
from kartta.estimators.som import SOM
from kartta.grid import ONE_STEP, Grid
from kartta.plot.canvas import MARKERS, chart_axes, entry, legend, room
from kartta.plot.colors import EMPTY, INK, MUTED, category_colors
from kartta.plot.lettering import BESIDE, Labels, Lettering
from kartta.plot.models import (
    Model,
    Rows,
    column_names,
    grid_of,
    layer_of,
    names_of,
    refuse_rows_with_name,
    row_classes,
    sample_of,
    winners,
)
from kartta.plot.text import TEXT_SIZE, font_families, literal, wrapped
from kartta.training.empty_columns import empty_columns

_MOST_ROWS, _MOST_CLASSES = 5000, len(MARKERS)
_MOST_DOTS, _MOST_NUMBERS, _MOST_DISCS = 1000, 400, 100  # of units
_ROW_COLOR, _ROW_GREY = "#7fb2d6", "#b0b0b0"


def grid(
    model: Model | Grid | ArrayLike, *, numbers: bool = False, first: int = 0, ax: Axes | None = None
) -> Axes:
    """Draw the units at their places on the grid, with links between neighbours.

    Parameters
    ----------
    model : estimator, Atlas, Grid or array-like
        A map, or positions with one unit to a row. Of four coordinates, the first three are drawn.
    numbers : bool, default=False
        Whether to number the units.
    first : int, default=0
        The number shown for the first unit.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new pyplot figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.
    """
    if isinstance(model, Grid | Model):
        positions, edges = grid_of(model).positions, _links(grid_of(model))
    else:
        from scipy.spatial import KDTree

        positions = _points(model, "positions")
        edges = KDTree(positions).query_pairs(ONE_STEP, output_type="ndarray")
    positions = np.pad(positions[:, :3], ((0, 0), (0, int(positions.shape[1] == 1))))
    ax = _space_axes(ax, ["x", "y", "z"][: positions.shape[1]])
    on_discs = numbers and len(positions) <= _MOST_DISCS and positions.shape[1] == 2
    Net(ax, edges, positions, first if numbers and not on_discs else None)
    if on_discs:
        texts = [str(unit + first) for unit in range(len(positions))]
        Lettering.of(ax).layers.append(Labels(positions, texts, badges=True, noun="unit numbers"))
    limits = np.column_stack([positions.min(axis=0) - 0.5, positions.max(axis=0) + 0.5])
    ax.set(**dict(zip(("xlim", "ylim", "zlim"), map(tuple, limits), strict=False)), aspect="equal")
    for name in "xyz"[: positions.shape[1]]:
        getattr(ax, f"{name}axis").set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    return ax


def mesh(
    model: Model | ArrayLike,
    X: Rows = None,
    labels: ArrayLike | None = None,
    *,
    edges: ArrayLike | None = None,
    names: Sequence[str] | None = None,
    numbers: bool = False,
    first: int = 0,
    ax: Axes | None = None,
    grey: bool = False,
) -> Axes:
    """Draw the weights as a net over the rows; beyond three columns, on two principal components.

    Parameters
    ----------
    model : estimator, Atlas or array-like
        A fitted map, or weights with one unit to a row.
    X : array-like, DataFrame or path, optional
        Rows to draw under the net. By default an atlas's own, and none for an estimator.
    labels : array-like of shape (n_rows,) or str, optional
        Each row's class, or the name of a column of an atlas.
    edges : array-like of shape (n_links, 2), optional
        Pairs of units to link. By default, a map's neighbours.
    names : sequence of str, optional
        A name for each column, in place of the model's.
    numbers : bool, default=False
        Whether to number the units.
    first : int, default=0
        The number shown for the first unit.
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
    >>> plot.mesh(som, X, names=["x", "y"], ax=plot.new_axes()).get_xlabel()
    'x'
    """
    scene = Scene.of(model, X, labels, edges, names)
    return scene.draw(ax, first, numbers, grey).ax


class Net:
    """Dots for the units, with their links and, counted from `first`, their numbers. It can be moved."""

    def __init__(self, ax: Axes, edges: np.ndarray, points: np.ndarray, first: int | None) -> None:
        self.ax, self._edges, self._first, self._solid = ax, edges, first, points.shape[1] == 3
        width = float(np.clip(8 / len(points) ** 0.5, 0.15, 1))
        kind = Line3DCollection if self._solid else LineCollection
        self.links = kind([], colors=INK, alpha=0.7, lw=width, zorder=3, rasterized=len(edges) > 10_000)
        ax.add_collection(self.links, autolim=False)
        size = float(np.clip(36 / len(points) ** 0.5, 1.5, 7.5))
        dots = {"marker": "o", "ms": size, "mfc": INK, "mec": EMPTY, "mew": size / 10}
        look: dict[str, Any] = dots if len(points) <= _MOST_DOTS or not len(edges) else {}
        (self.dots,) = ax.plot(*points.T, linestyle="none", zorder=4, **look)
        self._numbers: Labels | None = None
        self._step = -(-len(points) // _MOST_NUMBERS)
        if first is not None and self._step > 1:
            Lettering.of(ax).notes.append(f"One unit in {self._step} is numbered.")
        self.move(points)

    def move(self, points: np.ndarray) -> None:
        self.links.set_segments(list(points[self._edges]))
        getattr(self.dots, "set_data_3d" if self._solid else "set_data")(*points.T)
        if self._first is not None:
            lettering, step = Lettering.of(self.ax), self._step
            texts = [str(unit + self._first) for unit in range(0, len(points), step)]
            lettering.layers = [layer for layer in lettering.layers if layer is not self._numbers]
            gap = self.dots.get_markersize() / 2
            self._numbers = Labels(points[::step], texts, places=BESIDE, gap=gap, noun="unit numbers")
            lettering.layers.append(self._numbers)


@dataclass(frozen=True)
class Scene:
    """Weights, links and a bounded sample of rows, with the view that brings them into the picture."""

    weights: np.ndarray
    edges: np.ndarray
    rows: np.ndarray
    n_rows: int
    codes: np.ndarray
    classes: list[str]
    view: Callable[[np.ndarray], np.ndarray]
    axis_names: list[str]

    @classmethod
    def of(
        cls,
        model: Model | ArrayLike,
        X: Rows,
        labels: ArrayLike | None,
        edges: ArrayLike | None = None,
        names: Sequence[str] | None = None,
    ) -> "Scene":
        links = np.empty((0, 2), int)
        if isinstance(model, Model):
            layer = layer_of(model)
            weights, names = layer.weights_, names_of(model, names)
            links = _links(layer.grid_) if isinstance(layer, SOM) else links
        else:
            weights = _points(model, "weights")
            names = column_names(names, weights.shape[1])
        rows, n_rows = _rows(model, X, weights.shape[1])
        codes, classes = np.full(len(rows), -1), list[str]()
        if isinstance(labels, str):
            refuse_rows_with_name(X)
            table = sample_of(model, "pass a label for each row").table
            labels = table[Names(list(table.columns)).one("labels", labels)]
        if labels is not None:
            codes, classes = row_classes(labels, len(rows), _MOST_CLASSES)
        chosen = stratified_indices(len(rows), _MOST_ROWS / max(len(rows), 1), seed=0)[:_MOST_ROWS]
        rows = np.asarray(rows[chosen], dtype=float)
        view, names = _view(model, weights, rows, names)
        links = links if edges is None else np.asarray(edges, dtype=int).reshape(-1, 2)
        return cls(weights, links, rows, n_rows, codes[chosen], classes, view, names)

    def place(self, weights: np.ndarray, first: int) -> np.ndarray:
        """Where units are drawn. With one column, the unit's number is the second coordinate."""
        points = self.view(weights)
        return points if points.shape[1] > 1 else np.column_stack([points, np.arange(len(points)) + first])

    def draw(self, ax: Axes | None, first: int, numbers: bool, grey: bool) -> Net:
        on_a_line = len(self.axis_names) == 1
        ax = _space_axes(ax, [*self.axis_names, "unit"] if on_a_line else self.axis_names)
        if on_a_line:
            ax.set_yticks(range(first, first + len(self.weights), -(-len(self.weights) // 10)))
        if len(self.rows):
            self._draw_rows(ax, first, grey)
        net = Net(ax, self.edges, self.place(self.weights, first), first if numbers else None)
        if len(self.rows):
            (net.dots if net.dots.get_marker() == "o" else net.links).set_label("units")
            legend(ax)
        if len(self.rows) < self.n_rows:
            Lettering.of(ax).notes.append(f"A sample of {len(self.rows):,} of {self.n_rows:,} rows.")
        return net

    def _draw_rows(self, ax: Axes, first: int, grey: bool) -> None:
        points, size = self.view(self.rows), float(np.clip(70 / len(self.rows) ** 0.5, 2, 4.5))
        if points.shape[1] == 1:  # a band under the first unit, jittered to show the density
            band = np.random.default_rng(0).uniform(-0.1, 0, len(points)) * len(self.weights) + first - 0.5
            points = np.column_stack([points, band])
        colors = category_colors(len(self.classes))
        looks = [
            ("no label" if self.classes else "rows", _ROW_GREY if grey or self.classes else _ROW_COLOR, "o")
        ]
        looks += zip(self.classes, [MUTED] * len(colors) if grey else colors, MARKERS, strict=False)
        for code, (name, color, marker) in enumerate(looks, start=-1):
            if (chosen := self.codes == code).any():
                face = EMPTY if grey and code > 0 and code % 2 else color
                style: dict[str, Any] = {"ms": size, "mfc": face, "mec": color, "mew": 0.6, "alpha": 0.7}
                ax.plot(*points[chosen].T, marker, label=entry(ax, name), zorder=2, **style)


def _links(lattice: Grid) -> np.ndarray:
    return lattice.edges[~lattice.seam]


def _points(values: Any, name: str) -> np.ndarray:
    try:
        points = np.asarray(values, dtype=float)
    except (TypeError, ValueError):
        raise UsageError(
            f"This picture needs a fitted SOM or {name}, not a {type(values).__name__}."
        ) from None
    if points.ndim != 2 or not points.size or not np.isfinite(points).all():
        raise DataError(f"The {name} must be finite numbers, one unit to a row.")
    return points


def _rows(model: Model | ArrayLike, X: Rows, n_columns: int) -> tuple[np.ndarray, int]:
    """Rows in the map's own units, and how many rows they stand for."""
    if isinstance(model, Atlas) and X is None and model.sample is not None:
        return model.sample.scaled, model.sample.n_rows
    if X is None:
        return np.empty((0, n_columns)), 0
    X = X if isinstance(model, Atlas) else in_memory(X)
    if isinstance(model, Model) and hasattr(X, "columns"):
        winners(model, X.head(1))  # refuses columns that differ from those of training
    rows = model.scaled(X) if isinstance(model, Atlas) else np.asarray(X)
    if rows.ndim != 2 or rows.shape[1] != n_columns:
        raise DataError(f"X must be rows of {n_columns} columns, but its shape is {rows.shape}.")
    return rows, len(rows)


def _view(
    model: Model | ArrayLike, weights: np.ndarray, rows: np.ndarray, names: list[str]
) -> tuple[Callable[[np.ndarray], np.ndarray], list[str]]:
    if not (known := ~empty_columns(weights)).all():
        view, names = _view(model, weights[:, known], rows[:, known], list(compress(names, known)))
        return (lambda points: view(points[:, known])), names
    if len(names) <= 3:
        return (model.preprocessor.inverse_transform if isinstance(model, Atlas) else np.asarray), names
    centre = weights.mean(axis=0)

    def filled(points: np.ndarray) -> np.ndarray:
        return np.where(np.isnan(points), centre, points)

    with np.errstate(invalid="ignore"):  # all points may be equal
        pca = PCA(2, random_state=0).fit(filled(rows) if len(rows) > 1 else np.vstack([weights, weights]))
    shares = np.nan_to_num(pca.explained_variance_ratio_)
    names = [f"Principal component {n + 1} ({share:.0%} of variance)" for n, share in enumerate(shares)]
    return (lambda points: pca.transform(filled(points))), names


def _space_axes(ax: Axes | None, names: list[str]) -> Axes:
    solid = len(names) == 3
    ax = chart_axes(ax, solid)
    if solid != (ax.name == "3d"):
        raise UsageError(
            f"This picture has {len(names)} dimensions; pass blank or {len(names)}-D axes as ax."
        )
    width = room(ax) * (0.35 if solid else 0.6)
    for axis, name in zip("xyz", names, strict=False):
        getattr(ax, f"set_{axis}label")(
            literal(wrapped(name, max(width, 170), TEXT_SIZE, 2)), fontfamily=font_families()
        )
    return ax
