"""A process over time: its control chart, its episodes, its states and its path over the map."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure

from kartta.analysis.charts import LIMIT_HEIGHT, ScoreScale, TimeAxis
from kartta.atlas import Atlas, RowSample
from kartta.atlas.timeline import Timeline
from kartta.errors import UsageError
from kartta.plot import groups, tiles
from kartta.plot.canvas import (
    chart_axes,
    entry,
    legend,
    new_axes,
    pyplot_figure,
    room,
    set_title,
    stacked_axes,
)
from kartta.plot.colors import EMPTY, INK, MUTED, category_colors, ink_on, ramp
from kartta.plot.models import atlas_of
from kartta.plot.overlays import marks
from kartta.plot.panels import PAGE_WIDTH
from kartta.plot.text import SMALL_SIZE, TEXT_SIZE, font_families, literal, shortened, wrapped
from kartta.plot.times import time_ticks
from kartta.wording import counted

_MOST_NAMED, _MOST_EPISODE_FIGURES = 24, 5
_COLORS = {"alarm": "#d4574c", "quiet": "#b9bcc2", "during": "#f8e3e0", "expected": "#3d95d6"}
_GREYS = {"alarm": "#232323", "quiet": "#c4c4c4", "during": "#e8e8e8", "expected": "#919191"}


def timeline(
    atlas: Atlas, rows: RowSample | None = None, *, figure: Figure | None = None, grey: bool = False
) -> np.ndarray:
    """Draw the control chart over the band of states.

    Parameters
    ----------
    atlas : Atlas
        A fitted atlas.
    rows : RowSample, optional
        Rows with a time, from `atlas.place`. By default, those of training.
    figure : matplotlib.figure.Figure, optional
        A blank figure to fill and resize. By default, a new one from pyplot.
    grey : bool, default=False
        Whether to draw in greyscale.

    Returns
    -------
    ndarray of matplotlib.axes.Axes
        The axes of each panel, from the top.
    """
    _timeline_of(atlas, rows)
    top, bottom = axes = stacked_axes(figure or pyplot_figure(), PAGE_WIDTH, [2.6, 0.4])
    control_chart(atlas, rows, ax=top, grey=grey).set_xlabel("")
    legend(state_band(atlas, rows, ax=bottom, grey=grey))
    return axes


def control_chart(
    atlas: Atlas, rows: RowSample | None = None, *, ax: Axes | None = None, grey: bool = False
) -> Axes:
    """Draw the novelty score over time, with its limit. A bar is the highest score of its rows.

    Parameters
    ----------
    atlas : Atlas
        A fitted atlas.
    rows : RowSample, optional
        Rows with a time, from `atlas.place`. By default, those of training.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new pyplot figure.
    grey : bool, default=False
        Whether to draw in greyscale.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.
    """
    series, colors = _timeline_of(atlas, rows), _GREYS if grey else _COLORS
    chart, ax = series.chart, chart_axes(ax, size=(PAGE_WIDTH, 2.8))
    _bars(ax, chart.edges, 0, chart.highest, colors["quiet"], linewidths=0.5)
    if len(chart.firsts) < len(series.times):
        _bars(ax, chart.edges, 0, chart.medians, "#00000044", label="median", zorder=1.2)
    if chart.alarmed.any():
        peaks = np.where(chart.alarmed, np.fmax(chart.highest, 1), np.nan)
        label = counted(len(series.spans), "episode")
        _bars(ax, chart.edges, 1, peaks, colors["alarm"], linewidths=0.5, label=label)
    _score_axis(ax, chart.highest)
    _time_axis(ax, chart.axis, series.label)
    return legend(ax)


def state_band(
    atlas: Atlas, rows: RowSample | None = None, *, ax: Axes | None = None, grey: bool = False
) -> Axes:
    """Draw the cluster over time. Where several states share a bar, they are stacked by their time.

    Parameters
    ----------
    atlas : Atlas
        A fitted atlas.
    rows : RowSample, optional
        Rows with a time, from `atlas.place`. By default, those of training.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new pyplot figure.
    grey : bool, default=False
        Whether to draw in greyscale.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.
    """
    series, ax = _timeline_of(atlas, rows), chart_axes(ax, size=(PAGE_WIDTH, 1.4))
    shares = series.chart.shares(series.states(atlas.unit_clusters), atlas.n_clusters)
    colors, tops = category_colors(atlas.n_clusters, grey), shares.cumsum(axis=0)
    for n, name in enumerate(atlas.cluster_names):
        label, heights = entry(ax, name) * (n < _MOST_NAMED), np.where(shares[n] > 0, tops[n], np.nan)
        _bars(ax, series.chart.edges, tops[n] - shares[n], heights, colors[n], label=label, antialiased=False)
    ax.set(ylim=(0, 1), yticks=[], ylabel="State")
    _time_axis(ax, series.chart.axis, series.label)
    return ax


def episode(
    atlas: Atlas,
    rows: RowSample | None = None,
    number: int | None = None,
    *,
    figure: Figure | None = None,
    grey: bool = False,
) -> np.ndarray:
    """Draw an episode's sensors against their expected values, and its score.

    Parameters
    ----------
    atlas : Atlas
        A fitted atlas.
    rows : RowSample, optional
        Rows with a time, from `atlas.place`. By default, those of training.
    number : int, optional
        As in the table of episodes, from 1. By default, the largest.
    figure : matplotlib.figure.Figure, optional
        A blank figure to fill and resize. By default, a new one from pyplot.
    grey : bool, default=False
        Whether to draw in greyscale.

    Returns
    -------
    ndarray of matplotlib.axes.Axes
        The axes of each panel, from the top.
    """
    series, colors = _timeline_of(atlas, rows), _GREYS if grey else _COLORS
    index = _episode_index(series, series.largest + 1 if number is None else number)
    if index not in series.traces:
        raise UsageError(
            f"Only the {len(series.traces)} largest episodes have traces, and {number} is not one."
        )
    (places, axis, during), traces = series.around(index), series.traces[index]
    axes = stacked_axes(figure or pyplot_figure(), PAGE_WIDTH, [1.3] * (len(traces) + 1))
    pauses = np.searchsorted(axis.starts, axis.sections[1:, 0])

    def draw(ax: Axes, values: np.ndarray, color: str, label: str = "") -> None:
        points = np.insert([axis.starts, values], pauses, np.nan, axis=1)
        ax.plot(*points, color=color, linewidth=0.9, label=label)

    for ax, trace in zip(axes, traces, strict=False):
        source = "by each row's cell" if trace.by_cell else "from the other columns"
        draw(ax, trace.expected, colors["expected"], f"expected\n{source}")
        draw(ax, trace.observed, INK, "observed")
        legend(ax).set_ylabel(literal(wrapped(trace.column, 85, TEXT_SIZE)), fontfamily=font_families())
    draw(axes[-1], series.scores[places], INK)
    _score_axis(axes[-1], series.scores[places])
    for ax in axes:
        ax.axvspan(*during, color=colors["during"], zorder=0)
        _time_axis(ax, axis, series.label if ax is axes[-1] else "")
    start, end = series.written_times(series.spans[index] - (0, 1))
    set_title(axes[0], f"Episode {index + 1}: {start}" + f" to {end}" * (end != start))
    return axes


def trajectory(
    atlas: Atlas,
    rows: RowSample | None = None,
    number: int | None = None,
    *,
    ax: Axes | None = None,
    grey: bool = False,
) -> Axes:
    """Draw the path over the map, darker as time goes on. A long one joins 80 evenly spaced rows.

    Parameters
    ----------
    atlas : Atlas
        A fitted atlas.
    rows : RowSample, optional
        Rows with a time, from `atlas.place`. By default, those of training.
    number : int, optional
        An episode, from 1. By default, the whole period.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new pyplot figure.
    grey : bool, default=False
        Whether to draw in greyscale.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.
    """
    series = _timeline_of(atlas, rows)
    stops = series.path(None if number is None else _episode_index(series, number))
    ax = tiles.map_axes(ax, atlas.grid)
    tints = tiles.paints(category_colors(atlas.n_clusters, grey), atlas.unit_clusters)
    tiles.fill(ax, atlas.grid, facecolors=0.75 + 0.25 * tints)
    groups.regions(atlas, ax=ax)
    legs = atlas.grid.cell_centres[np.column_stack([stops[:-1], stops[1:]])]
    inks = [(0.1, 0.1, 0.1, alpha) for alpha in np.linspace(0.3, 1, len(stops))[1:]]
    tiles.lines(ax, legs, colors=inks, linewidths=1, zorder=4)
    set_title(ax, "The path over the map" if number is None else f"The path of episode {number}")
    marks(atlas, stops[:1], "start", ax=ax)
    return marks(atlas, stops[-1:], "end", marker="s", ax=ax)


def state_times(
    atlas: Atlas, rows: RowSample | None = None, *, ax: Axes | None = None, grey: bool = False
) -> Axes:
    """Draw the share of the time that is spent in each state, with the number of visits to it.

    Parameters
    ----------
    atlas : Atlas
        A fitted atlas.
    rows : RowSample, optional
        Rows with a time, from `atlas.place`. By default, those of training.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new pyplot figure.
    grey : bool, default=False
        Whether to draw in greyscale.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.
    """
    table, ax = _timeline_of(atlas, rows).state_table(atlas.unit_clusters), chart_axes(ax, size=(5, 3))
    bars = ax.barh(table["cluster"], 100 * table["time_share"], color=category_colors(len(table), grey))
    if len(table) <= _MOST_NAMED:
        visits = [counted(n, "visit") for n in table["visits"]]
        ax.bar_label(bars, visits, padding=3, fontsize=SMALL_SIZE, color=MUTED)
    _name_states(ax, atlas)
    ax.set(xlabel="% of the time", xmargin=0.15)
    set_title(ax, "Time in each state")
    return ax


def state_moves(
    atlas: Atlas, rows: RowSample | None = None, *, ax: Axes | None = None, grey: bool = False
) -> Axes:
    """Draw how often each state is left for each other.

    Parameters
    ----------
    atlas : Atlas
        A fitted atlas.
    rows : RowSample, optional
        Rows with a time, from `atlas.place`. By default, those of training.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new pyplot figure.
    grey : bool, default=False
        Whether to draw in greyscale.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.
    """
    table, ax = _timeline_of(atlas, rows).state_table(atlas.unit_clusters), chart_axes(ax, size=(5, 4))
    moves, stops = table.filter(regex="^to_").to_numpy(), (EMPTY, *ramp("counts", grey))
    shades = np.ceil(moves / max(moves.max(), 1) * (len(stops) - 1)).astype(int)
    ax.imshow(tiles.paints(stops, shades.ravel()).reshape(*moves.shape, -1), interpolation="nearest")
    if len(moves) <= _MOST_NAMED:
        for row, column in np.argwhere(moves):
            style: dict[str, Any] = {
                "color": ink_on(stops[shades[row, column]]),
                "ha": "center",
                "va": "center",
            }
            ax.text(column, row, f"{moves[row, column]:,}", fontsize=min(TEXT_SIZE, 70 / len(moves)), **style)
        ax.set_xticks(range(len(moves)))
    _name_states(ax, atlas)
    ax.set(xlabel="To cluster", ylabel="From")
    set_title(ax, "Moves between states")
    return ax


def process_figures(atlas: Atlas, grey: bool) -> Iterator[tuple[str, Axes]]:
    """The figures of a fit that had a time, with the stems of their files; none for any other."""
    if not (series := atlas.sample and atlas.sample.timeline):
        return
    yield "timeline", timeline(atlas, figure=Figure(), grey=grey)[0]
    yield "trajectory", trajectory(atlas, ax=new_axes(tiles.map_size(atlas.grid)), grey=grey)
    yield "state-times", state_times(atlas, ax=new_axes((5, 3)), grey=grey)
    yield "state-moves", state_moves(atlas, ax=new_axes((5, 4)), grey=grey)
    for index in series.by_size[:_MOST_EPISODE_FIGURES].tolist():
        yield f"episode-{index + 1}", episode(atlas, None, index + 1, figure=Figure(), grey=grey)[0]


def _timeline_of(atlas: Atlas, rows: RowSample | None) -> Timeline:
    own = atlas_of(atlas, "draw its path with plot.path").sample
    rows = own if rows is None else rows
    if not isinstance(rows, RowSample) or rows.timeline is None:
        raise UsageError("This picture needs rows with a time: pass time= to kartta.fit or to atlas.place.")
    return rows.timeline


def _episode_index(series: Timeline, number: int) -> int:
    if not len(series.spans):
        raise UsageError("These rows have no episodes.")
    if number not in range(1, len(series.spans) + 1):
        raise UsageError(f"The episodes are numbered 1 to {len(series.spans):,}; there is no {number!r}.")
    return int(number) - 1


def _bars(ax: Axes, edges: np.ndarray, bottoms: Any, tops: np.ndarray, color: str, **style: Any) -> None:
    """One collection, with no bar where the top is NaN. An outline keeps a very thin bar in sight."""
    heights = np.column_stack(np.broadcast_arrays(bottoms, bottoms, tops, tops))
    corners = np.stack([edges[:, [0, 1, 1, 0]], heights], axis=2)[~np.isnan(tops)]
    style.setdefault("linewidths", 0)
    ax.add_collection(PolyCollection(list(corners), color=color, **style))


def _score_axis(ax: Axes, scores: np.ndarray) -> None:
    scale = ScoreScale.of(scores)
    linear = (
        0.9 * np.log10(scale.top) * LIMIT_HEIGHT / (1 - LIMIT_HEIGHT)
    )  # matplotlib divides it by 1 - 1/10
    ax.set_yscale("symlog", linthresh=1, linscale=linear)
    ax.set_yticks(list(scale.ticks()), list(scale.ticks().values()))
    ax.set_yticks([], minor=True)
    ax.set(ylim=(0, scale.top**1.05), ylabel="Novelty score")
    ax.axhline(1, color=INK, linewidth=0.7)


def _time_axis(ax: Axes, axis: TimeAxis, name: str) -> None:
    """The data stay in the times' own units, or in matplotlib's days, while long pauses are squeezed."""
    moments, knots = axis.sections.ravel(), axis.knots.ravel()
    if len(axis.sections) > 1:
        ax.set_xscale("function", functions=(axis, lambda places: np.interp(places, knots, moments)))
    for moment in moments[1:-1]:
        ax.axvline(moment, color=MUTED, linewidth=0.6, linestyle="--")
    ticks = dict(time_ticks(axis, int(room(ax) / (0.8 * TEXT_SIZE))))
    ax.set_xticks(list(ticks), list(ticks.values()))
    ax.set_xlim(moments[0], moments[-1])
    ax.set_xlabel(literal(shortened(name, room(ax), TEXT_SIZE)), fontfamily=font_families())


def _name_states(ax: Axes, atlas: Atlas) -> None:
    ax.set_ylim(atlas.n_clusters - 0.5, -0.5)
    if atlas.n_clusters <= _MOST_NAMED:
        names = [
            name if name == f"Cluster {n}" else f"{n}: {name}" for n, name in enumerate(atlas.cluster_names)
        ]
        labels = [literal(shortened(name, 110, TEXT_SIZE)) for name in names]
        ax.set_yticks(range(len(names)), labels, fontfamily=font_families())
