"""The labs' figures: `kartta.plot`'s pictures with the courses' marks added, and a few charts."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke
from matplotlib.ticker import PercentFormatter

from kartta import plot
from kartta.atlas import Atlas
from kartta.course.measures import paths
from kartta.course.result import Groups
from kartta.course.samples import Samples, some_rows
from kartta.estimators.layer import KohonenLayer
from kartta.estimators.som import SOM
from kartta.grid import Grid
from kartta.plot.canvas import entry
from kartta.plot.colors import EMPTY, INK, MUTED, RULE, category_colors
from kartta.plot.lettering import BESIDE, Labels, Lettering
from kartta.plot.text import literal
from kartta.training import Snapshot
from kartta.wording import counted

_SIZE, _LOW_SIZE, _TALL_SIZE, _WIDE_SIZE = (5.0, 3.8), (5.0, 3.2), (4.2, 5.4), (8.0, 3.8)
_CELL, _MOST_INCHES = 0.3, 8
_TALL = 0.7  # data narrower than this for its height gets an upright figure
_GREEN, _RED, _PALE = "#11821f", "#c8321e", "#d3e3f0"
_HALO = [withStroke(linewidth=3.6, foreground=EMPTY)]
_MOST_NUMBERS, _MOST_KEYS, _MOST_CURVES, _MOST_TRAIL_POINTS = 40, 12, 300, 300


def network(
    layer: KohonenLayer,
    samples: Samples,
    *,
    numbers: bool = True,
    points: bool = True,
    trails: np.ndarray | None = None,
    dead: np.ndarray | None = None,
) -> Axes:
    """The neurons over the data, to scale. `trails` are their earlier weights, and `dead` ones are ringed."""
    numbers = numbers and (len(layer.weights_) <= _MOST_NUMBERS or not points or not isinstance(layer, SOM))
    dead = np.zeros(len(layer.weights_), bool) if dead is None else dead
    data = (samples.values, samples.labels if samples.groups.names else None) if points else ()
    extents = np.ptp(samples.values, axis=0)
    size = _TALL_SIZE if len(extents) == 2 and extents[0] < _TALL * extents[1] else _SIZE
    ax = _mesh(size, layer, *data, names=samples.names, numbers=numbers and not dead.any())
    _title_classes(ax, samples)
    if trails is not None:
        lines = trails[:: -max(1, len(trails) // _MOST_TRAIL_POINTS)].transpose(1, 0, 2)
        ax.add_collection(
            LineCollection(list(lines), colors=MUTED, lw=0.6, alpha=0.6, zorder=1, label="paths")
        )
    if dead.any():  # these all lie on one spot, with no room for their numbers
        _mark(ax, layer.weights_[dead], f"{counted(dead.sum(), 'neuron')}\nnever won", "o", 12, _RED)
        _number(ax, layer.weights_, np.flatnonzero(~dead))
    if len(extents) > 1:
        ax.set_aspect("equal", adjustable="datalim")
    return plot.legend(ax)


def test_points(
    layer: KohonenLayer, samples: Samples, points: np.ndarray, winners: np.ndarray, noun: str
) -> Axes:
    """Test points in the plane as green crosses, each joined to its winner in a green circle."""
    ax, targets = network(layer, samples, numbers=False), layer.weights_[winners]
    _number(
        ax,
        layer.weights_,
        np.unique(winners) if isinstance(layer, SOM) else range(len(layer.weights_)),
        gap=9,
    )
    ax.add_collection(
        LineCollection(list(np.stack([points, targets], axis=1)), colors=_GREEN, lw=0.8, ls=":")
    )
    _mark(ax, points, f"new {noun}s, {noun[0].upper()}", "+", 10, _GREEN)
    _name_new(ax, points, noun)
    Lettering.of(ax).keep_clear(np.vstack([points, targets]), 7)
    _mark(ax, targets, "their winners", "o", 11, _GREEN)
    return plot.legend(ax)


def grid(positions: np.ndarray) -> Axes:
    """A grid by itself, numbered if it is flat."""
    n_axes = positions.shape[1]
    ax = plot.new_axes({1: (5.0, 1.0), 2: _SIZE}.get(n_axes, (3.4, 3.2)))
    ax = plot.grid(positions, numbers=n_axes <= 2, first=1, ax=ax)
    if n_axes == 1:
        ax.set(ylabel="", yticks=[], xlabel="position")
        ax.spines["left"].set_visible(False)
    return ax


def class_map(som: SOM, samples: Samples, size: tuple[float, float] = _LOW_SIZE) -> Axes:
    """The numbered cells, coloured by class. Neuron 1 is at the bottom left, as in MATLAB."""
    ax = plot.classes(som, np.asarray(samples.labels), ax=_cell_axes(som.grid_, size))
    ax.set_title("")
    ax.invert_yaxis()
    _title_classes(ax, samples)
    return plot.legend(plot.unit_numbers(som, first=1, ax=ax))


def density(values: np.ndarray, weights: np.ndarray) -> Axes:
    """The density of u², and over each neuron's stretch of the line a bar whose area is its share."""
    ax, order = plot.new_axes(_LOW_SIZE), np.argsort(weights)
    bounds = np.unique([0, *(weights[order][1:] + weights[order][:-1]) / 2, 1])
    heights = np.histogram(values, bounds, density=True)[0]
    ax.bar(bounds[:-1], heights, np.diff(bounds), align="edge", color=_PALE, ec=EMPTY, lw=1.5, label="shares")
    x = np.linspace(0.03, 1, 200) ** 2
    ax.plot(x, 0.5 / np.sqrt(x), color=category_colors(1)[0], lw=1.4, label="true density")
    ax.plot(weights, 0 * weights, "o", color=INK, mec=EMPTY, ms=7, clip_on=False, zorder=4, label="neurons")
    _number(ax, np.column_stack([weights, 0 * weights]), order, ((0, 1.3), (0, 3.2)))
    ax.set(xlabel="x", ylabel="density", xlim=(0, 1), ylim=(0, max(5, 1.15 * heights.max())))
    return plot.legend(ax)


def weight_paths(snapshots: Sequence[Snapshot]) -> Axes:
    """The one weight of each neuron against the step."""
    ax, steps, weights = plot.new_axes(_LOW_SIZE), [at.step for at in snapshots], paths(snapshots)[..., 0].T
    for number, (path, color) in enumerate(zip(weights, category_colors(len(weights)), strict=True), 1):
        ax.plot(steps, path, color=color, lw=1.1, label=_key(f"neuron {number}", len(weights)))
    ax.set(xlabel="step", ylabel="weight", xlim=(0, steps[-1]), ylim=(0, 1))
    return plot.legend(ax)


def bad_shares(table: pd.DataFrame) -> Axes:
    """For each map size, a bar of the mixed neurons' share and the dead ones' above it."""
    ax, mixed, bad = plot.new_axes(_LOW_SIZE), table["separation error %"], table["bad share %"]
    sizes = table["size"].str.replace(" ", "")
    ax.bar(sizes, mixed, 0.62, color=_RED, label="mixed")
    bars = ax.bar(sizes, bad - mixed, 0.62, bottom=mixed, color=RULE, label="dead")
    ax.bar_label(bars, [f"{share:.0f}%" for share in bad], padding=3, fontsize=8, color=INK)
    ax.yaxis.set_major_formatter(PercentFormatter(decimals=0))
    ax.set(xlabel="map size", ylabel="bad share", ylim=(0, max(10, 1.12 * bad.max())))
    return plot.legend(ax)


def situations(samples: Samples, winners: Groups, centres: np.ndarray, queries: np.ndarray) -> Axes:
    """The samples with a marker for each class, the centres and the new samples. Beyond 3-D, as curves."""
    if len(samples.names) not in (2, 3):  # in their own units, the largest variable would flatten the others
        low, extent = samples.values.min(axis=0), np.ptp(samples.values, axis=0)
        rows, centres, queries = (
            (each - low) / np.where(extent > 0, extent, 1) for each in (samples.rows, centres, queries)
        )
        ax = curves(replace(samples, rows=rows), winners, centres, queries)
        ax.set_ylabel("share of the variable's range")
        return ax
    ax = _mesh(_SIZE, centres, names=samples.names, numbers=True)
    ax.lines[0].set_label("centres")
    for neuron, color in enumerate(category_colors(len(centres))):
        marker, label = plot.MARKERS[neuron % len(plot.MARKERS)], _group_key(ax, winners, neuron)
        ax.plot(
            *samples.values[winners.codes == neuron].T,
            marker,
            c=color,
            ms=5.5,
            mew=0,
            alpha=0.85,
            label=label,
        )
    if len(queries):
        _mark(ax, queries, "new samples, S", "+", 11, _GREEN)
        _name_new(ax, queries)
    return plot.legend(ax)


def curves(samples: Samples, winners: Groups, centres: np.ndarray, queries: np.ndarray) -> Axes:
    """Each sample as a curve in its class's colour, under the centres' curves and the new samples'."""
    colors, n_values = category_colors(len(centres)), len(samples.names)
    ax = plot.new_axes(_WIDE_SIZE if n_values > 3 else _SIZE)
    x, thinned = np.arange(n_values), some_rows(len(samples.rows), _MOST_CURVES)
    alpha = min(0.45, 2.5 / len(thinned) ** 0.5)
    marker = "o" if n_values <= 30 else ""
    for row, winner in zip(samples.values[thinned], winners.codes[thinned], strict=True):
        ax.plot(x, row, color=colors[winner], lw=0.6, alpha=alpha, marker="." if n_values == 1 else "")
    for number, (centre, color) in enumerate(zip(centres, colors, strict=True)):
        label = _group_key(ax, winners, number)
        ax.plot(x, centre, c=color, lw=2.2, marker=marker, ms=5, mec=EMPTY, label=label, path_effects=_HALO)
    for number, query in enumerate(queries[:_MOST_CURVES]):
        ax.plot(
            x, query, "--+", c=INK, lw=1.3, ms=5 if marker else 0, label="" if number else "new samples, S"
        )
    _name_new(ax, np.column_stack([queries.argmax(axis=1), queries.max(axis=1)]))
    ticks = x[:: -(-n_values // 16)]
    ax.set_xticks(ticks, [literal(samples.names[tick][:14]) for tick in ticks])
    ax.tick_params("x", labelrotation=45 if max(map(len, samples.names)) > 4 else 0)
    ax.set_ylabel("value")
    return plot.legend(ax)


def six_maps(atlas: Atlas, planes: Sequence[str], column: str | None) -> Axes:
    return plot.overview(atlas, planes or None, column, first=1, figure=Figure(), grey=True)[0]


def placed(atlas: Atlas, units: np.ndarray, novel: np.ndarray) -> Axes:
    """New samples on the U-matrix, by number. The flagged ones are crossed."""
    ax = plot.u_matrix(atlas, ax=plot.new_axes(_SIZE), grey=True)
    ax.set_title("")
    for chosen, label, marker, color in (
        (~novel, "new samples, S", "o", _GREEN),
        (novel, "flagged", "X", _RED),
    ):
        if chosen.any():
            plot.marks(atlas, units[chosen], label, marker=marker, ax=ax).lines[-1].set(mfc=color, mec=EMPTY)
    _name_new(ax, np.where(units[:, None] < 0, np.nan, atlas.grid.cell_centres[units]), color="")
    return plot.legend(ax)


def numbered_clusters(atlas: Atlas) -> Axes:
    """The number of every neuron, on the colour of its cluster."""
    ax = plot.clusters(atlas, first=1, ax=_cell_axes(atlas.grid, _SIZE))
    ax.set_title("")
    Lettering.of(ax).layers.clear()  # the clusters' own numbers would pass for neurons'
    return plot.unit_numbers(atlas, first=1, ax=ax)


def _cell_axes(grid: Grid, least: tuple[float, float]) -> Axes:
    """Axes large enough for a number in each cell, beside a legend."""
    up, across = np.minimum(_CELL * np.array(grid.shape), _MOST_INCHES)
    return plot.new_axes((max(least[0], across + 2), max(least[1], up)))


def _mesh(size: tuple[float, float], *args: Any, **kwargs: Any) -> Axes:
    ax = plot.mesh(*args, first=1, ax=plot.new_axes(size), **kwargs)
    if ax.get_ylabel() == "unit":
        ax.set_ylabel("neuron")
    renamed = {"units": "neurons", entry(ax, "rows"): "data"}
    for line in ax.lines:
        line.set_label(renamed.get(str(line.get_label()), line.get_label()))
    return ax


def _title_classes(ax: Axes, samples: Samples) -> None:
    titles = {entry(ax, name): entry(ax, samples.titled(name)) for name in samples.class_names}
    for key, label in zip(*ax.get_legend_handles_labels(), strict=True):
        key.set_label(titles.get(label, label))


def _group_key(ax: Axes, groups: Groups, number: int) -> str:
    return _key(entry(ax, groups.names[number]), len(groups.names))


def _name_new(ax: Axes, points: np.ndarray, noun: str = "sample", color: str = _GREEN) -> None:
    """P1 for point 1 and S1 for sample 1, so that they are not taken for neurons."""
    texts = [f"{noun[0].upper()}{number}" for number in range(1, len(points) + 1)]
    labels = Labels(points, texts, places=BESIDE, colors=[color] * len(points), gap=7, noun=f"{noun}s")
    Lettering.of(ax).layers.append(labels)


def _mark(ax: Axes, points: np.ndarray, label: str, marker: str, size: float, color: str) -> None:
    ax.plot(*points.T, marker, ms=size, mfc="none", mec=color, mew=1.6, zorder=5, label=label)


def _number(
    ax: Axes,
    points: np.ndarray,
    chosen: Iterable[int],
    places: Sequence[tuple[float, float]] = BESIDE,
    gap: float = 6,
) -> None:
    texts = [str(place + 1) for place in chosen]
    labels = Labels(points[list(chosen)], texts, places=places, gap=gap, noun="numbers")
    Lettering.of(ax).layers.append(labels)


def _key(label: str, n_keys: int) -> str:
    return label if n_keys <= _MOST_KEYS else ""
