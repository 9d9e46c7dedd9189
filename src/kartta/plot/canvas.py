"""Axes, titles, legends and files, in one style and without touching matplotlib's settings."""

import os
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.transforms import ScaledTranslation, blended_transform_factory

from kartta.options import check_choice
from kartta.output import output_file
from kartta.plot.colors import INK, MUTED, RULE
from kartta.plot.text import TEXT_SIZE, TITLE_SIZE, font_families, literal, shortened, text_width, wrapped

MARKERS = ("o", "s", "^", "D", "v", "P", "X", "<", ">", "p", "*")
FORMATS = ("png", "svg", "pdf")
CHART_SIZE = (6.0, 4.5)
_METADATA: dict[str, Any] = {"png": None, "svg": {"Date": None}, "pdf": {"CreationDate": None}}
_GUARD = "\N{ZERO WIDTH SPACE}"  # matplotlib leaves labels that start with "_" out of a legend
_LEGEND_ROWS, _PANEL_LEGEND_ROWS, _LEGEND_WIDTH = 26, 5, 190


def new_axes(size: tuple[float, float] = CHART_SIZE, three_d: bool = False) -> Axes:
    """Make axes in kartta's style, on a figure that needs neither pyplot nor a display.

    Parameters
    ----------
    size : tuple of float, default=(6.0, 4.5)
        The width and height of the figure, in inches.
    three_d : bool, default=False
        Whether the axes are three-dimensional.

    Returns
    -------
    matplotlib.axes.Axes
        The only axes of a new figure.
    """
    return _only_axes(Figure(size), three_d)


def save(picture: Axes | Figure | np.ndarray, path: str | os.PathLike[str], dpi: float = 200) -> None:
    """Write a figure, trimmed to its content.

    Parameters
    ----------
    picture : Axes, Figure or ndarray of Axes
        What a function of this module returned.
    path : str or path-like
        A .png, .svg or .pdf file, which is replaced in one step if it exists.
    dpi : float, default=200
        Dots to the inch.

    Examples
    --------
    >>> import os, tempfile
    >>> from kartta import Grid, plot
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     plot.save(plot.grid(Grid((3, 4)), ax=plot.new_axes()), f"{folder}/grid.svg")
    ...     os.listdir(folder)
    ['grid.svg']
    """
    kind = Path(path).suffix[1:].lower()
    check_choice("The format of a figure", kind, FORMATS)
    figure: Any = (picture.flat[0] if isinstance(picture, np.ndarray) else picture).figure
    # Journals refuse Type 3 fonts, and a fixed salt gives the same SVG for the same figure.
    with matplotlib.rc_context({"pdf.fonttype": 42, "svg.hashsalt": "kartta"}), output_file(path) as new:
        figure.figure.savefig(new, dpi=dpi, bbox_inches="tight", metadata=_METADATA[kind])


def legend(ax: Axes, below: bool = False) -> Axes:
    """Give every labelled artist a legend.

    Parameters
    ----------
    ax : matplotlib.axes.Axes
        The axes whose legend is drawn anew.
    below : bool, default=False
        Whether the legend goes below the axes, and not to their right.

    Returns
    -------
    matplotlib.axes.Axes
        The same axes.
    """
    labels = ax.get_legend_handles_labels()[1]
    if below:
        _legend(ax, "upper center", (0.5, 0), _columns_that_fit(labels, room(ax)))
    else:
        _legend(ax, "upper left", (1.14 if ax.name == "3d" else 1.02, 1), -(-len(labels) // _LEGEND_ROWS))
    return ax


def panel_legend(ax: Axes) -> None:
    """A legend below one of several panels. A long one runs across the figure, under their colour bars."""
    labels, figure = ax.get_legend_handles_labels()[1], ax.figure
    if len(labels) <= _PANEL_LEGEND_ROWS * _columns_that_fit(labels, room(ax)):
        legend(ax, below=True)
        return
    under_bars = ax.transAxes + ScaledTranslation(0, -0.5, figure.dpi_scale_trans)
    across = blended_transform_factory(figure.transSubfigure, under_bars)
    n_columns = _columns_that_fit(labels, 0.95 * figure.bbox.width * 72 / figure.dpi)
    heading = {"title": ax.get_title(), "title_fontproperties": _legend_font()}
    _legend(ax, "upper center", (0.5, 0), n_columns, bbox_transform=across, **heading)


def entry(ax: Axes, name: object, suffix: str = "") -> str:
    """A user's name as the label of an artist, such that a legend shows it as written."""
    width = min(room(ax) - 2 * TEXT_SIZE, _LEGEND_WIDTH) - text_width(suffix, TEXT_SIZE)
    return _GUARD + literal(shortened(name, max(width, 60), TEXT_SIZE) + suffix)


def add_key(ax: Axes, label: str, **style: Any) -> None:
    """Add a marker to the legend alone."""
    ax.add_line(Line2D([], [], linestyle="none", label=label, **style))


def set_title(ax: Axes, title: object) -> None:
    size = float(np.clip(5 + room(ax) // 36, TEXT_SIZE, TITLE_SIZE))
    words = literal(wrapped(title, max(room(ax), 60), size))
    ax.set_title(words, fontsize=size, color=INK, pad=0.6 * size, y=1, fontfamily=font_families())


def room(ax: Axes) -> float:
    """The width in points that is set aside for the axes."""
    return ax.get_position(original=True).width * ax.figure.bbox.width * 72 / ax.figure.dpi


def chart_axes(ax: Axes | None, three_d: bool = False, size: tuple[float, float] = CHART_SIZE) -> Axes:
    """The user's axes, or new ones from pyplot. Blank flat axes give way to 3-D ones if those are needed."""
    if ax is None:
        return _only_axes(pyplot_figure(size), three_d)
    if three_d and ax.name != "3d" and not ax.has_data():
        figure, place = ax.figure, ax.get_subplotspec()
        box = ax.get_position().bounds
        ax.remove()
        add: Any = figure.add_subplot if place else figure.add_axes
        return styled(add(place or box, projection="3d"))
    return ax


def stacked_axes(figure: Figure, width: float, heights: list[float]) -> np.ndarray:
    """Fill a blank figure with panels of about these inches, one under another on one x axis."""
    figure.set_size_inches(width, sum(heights) + 0.7)
    figure.set_layout_engine("constrained", h_pad=0.04, w_pad=0.08)
    axes = figure.subplots(len(heights), sharex=True, squeeze=False, height_ratios=heights)
    return np.array([styled(ax) for ax in axes.flat])


def pyplot_figure(size: tuple[float, float] = CHART_SIZE) -> Figure:
    from matplotlib import pyplot

    return pyplot.figure(figsize=size)


def _legend(ax: Axes, corner: Any, anchor: tuple[float, float], n_columns: int, **style: Any) -> None:
    if not ax.get_legend_handles_labels()[0]:
        return
    style |= {"handlelength": 1.2, "handletextpad": 0.5, "columnspacing": 0.9, "borderaxespad": 0.3}
    style |= {"frameon": False, "prop": _legend_font(), "labelcolor": INK}
    for key in ax.legend(loc=corner, bbox_to_anchor=anchor, ncols=n_columns, **style).get_lines():
        key.set_markersize(max(key.get_markersize(), 4.5))


def _legend_font() -> dict[str, Any]:
    return {"family": font_families(), "size": TEXT_SIZE}


def _columns_that_fit(labels: list[str], width: float) -> int:
    widths = np.array([text_width(label, TEXT_SIZE) + 2.6 * TEXT_SIZE for label in labels])
    for n_rows in range(1, len(labels)):
        columns = np.array_split(widths, -(-len(labels) // n_rows))
        if sum(map(max, columns)) <= width + TEXT_SIZE:
            return len(columns)
    return 1


def _only_axes(figure: Figure, three_d: bool) -> Axes:
    figure.set_layout_engine("constrained", h_pad=0.08, w_pad=0.08)
    return styled(figure.add_subplot(projection="3d" if three_d else None))


def styled(ax: Any) -> Axes:
    ax.tick_params(color=RULE, labelcolor=MUTED, labelsize=TEXT_SIZE)
    ax.title.set(fontsize=TITLE_SIZE, color=INK)
    for axis in (ax.xaxis, ax.yaxis, *([ax.zaxis] if ax.name == "3d" else [])):
        axis.label.set(fontsize=TEXT_SIZE, color=INK)
        axis.get_offset_text().set(fontsize=TEXT_SIZE, color=MUTED)
        if ax.name == "3d":
            axis.set_pane_color("#f7f7f7")
            axis.line.set_color(RULE)
            axis.get_major_locator().set_params(nbins=4)
    if ax.name == "3d":
        ax.grid(False)
        ax.computed_zorder = False
    else:
        ax.spines[["top", "right"]].set_visible(False)
        ax.spines[["left", "bottom"]].set_color(RULE)
    return ax
