"""The parts of every picture of cells: frame, fill, colour bar and borders. Hex and rect are alike here."""

import itertools
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import LinearSegmentedColormap, Normalize, to_hex, to_rgba_array
from matplotlib.transforms import Bbox

from kartta.grid import Grid
from kartta.plot.canvas import add_key, chart_axes, room
from kartta.plot.colors import EMPTY, INK, MUTED, RULE, Scale, ink_on
from kartta.plot.lettering import Labels, Lettering
from kartta.plot.text import SMALL_SIZE, TEXT_SIZE, text_width, wrapped

TINY_CELL = 7  # points; smaller cells read better as one surface
_MOST_VECTOR_CELLS = 2500  # beyond, SVG and PDF files hold the cells as an image
_BLANK, _SMALLEST_TEXT = "#efefef", 5
_OVERHANG = 8  # points that a label may pass its map by: under the margin of a figure of panels
_BAR_GAP, _BAR_HEIGHT, _BAR_WIDTHS = 5, 5, (80, 170)  # points


def extent(grid: Grid) -> Bbox:
    corners = grid.cell_outlines.reshape(-1, 2)
    return Bbox([corners.min(axis=0), corners.max(axis=0)]).padded(0.06)


def map_axes(ax: Axes | None, grid: Grid, note: bool = True) -> Axes:
    """Axes that hold the whole grid, row 0 at the top. Axes that hold a map already stay as they are."""
    box = extent(grid)
    ax = chart_axes(ax, size=map_size(grid))
    if ax.axison or ax.get_aspect() != 1:
        ax.set(xlim=(box.x0, box.x1), ylim=(box.y1, box.y0), aspect=1)
        ax.set_axis_off()
        if note and geometry_note(grid):
            Lettering.of(ax).notes.append(geometry_note(grid))
    return ax


def overlay_axes(ax: Axes | None, grid: Grid) -> Axes:
    """Axes with a map to draw over: the one that they hold, or blank cells."""
    ax = map_axes(ax, grid)
    if not ax.collections:
        fill(ax, grid, facecolors=_BLANK)
    return ax


def map_size(grid: Grid) -> tuple[float, float]:
    """Inches for one map with its title, colour bar and legend."""
    box = extent(grid)
    return 6.0, 1.1 + min(4.8 * box.height / box.width, 4.6)


def geometry_note(grid: Grid) -> str:
    """What a flat picture does not show of the grid."""
    n_sheets = int(np.prod(grid.shape[:-2]))
    sheets = f"The grid's {n_sheets} sheets lie side by side. " if n_sheets > 1 else ""
    if all(grid.wrap):
        return f"{sheets}Opposite edges join."
    sides = ("Left and right edges", "Top and bottom edges", "The first and last sheets")
    joined = [f"{side} join." for side, wraps in zip(sides, grid.wrap[::-1], strict=False) if wraps]
    return (sheets + " ".join(joined)).strip()


def cell_size(ax: Axes) -> float:
    """About how many points lie between two neighbouring cells."""
    ax.apply_aspect()
    return ax.bbox.width * 72 / ax.figure.dpi / abs(np.ptp(ax.get_xlim()))


def outlines(grid: Grid, share: float) -> np.ndarray:
    """The cells, shrunk about their centres."""
    centres = grid.cell_centres[:, None]
    return centres + share * (grid.cell_outlines - centres)


def spaced_units(grid: Grid, stride: int) -> np.ndarray:
    """The middle unit of each block of `stride` × `stride` cells."""
    blocks = [(min(stride, side), side) for side in grid.shape[-2:]]
    middles = [np.arange(side // block) * block + (block + side % block) // 2 for block, side in blocks]
    sheets = np.arange(grid.n_units).reshape(-1, *grid.shape[-2:])
    return sheets[np.ix_(np.arange(len(sheets)), *middles)].ravel()


def fill(ax: Axes, grid: Grid, empty: np.ndarray | None = None, **style: Any) -> PolyCollection:
    """Draw one polygon for each unit. The `empty` ones, which the style leaves clear, get an outline."""
    size = cell_size(ax)
    parted = size > TINY_CELL
    shapes = outlines(grid, 1 - min(0.05, 1 / size) if parted else 1)
    if empty is not None and empty.any():
        polygons(ax, shapes[empty], facecolors=EMPTY, edgecolors=RULE, linewidths=0.5 if parted else 1.4)
        if not parted:  # wipe the lines between empty cells, which leaves the outline of the map
            polygons(ax, shapes[empty], facecolors=EMPTY, edgecolors=EMPTY, linewidths=0.4)
    return polygons(ax, shapes, edgecolors="face", linewidths=0 if parted else 0.25, gid="cells", **style)


def paints(colors: Sequence[str], numbers: np.ndarray) -> np.ndarray:
    """The colour that each number picks, as RGBA; clear for -1."""
    return to_rgba_array([*colors, "none"])[numbers]


def inks(ax: Axes, units: np.ndarray) -> list[str]:
    """The text colour that reads best on each of these cells; "" if the axes do not show plain cells."""
    for collection in ax.collections[::-1]:
        if collection.get_gid() == "cells":
            collection.update_scalarmappable()
            faces = np.array(collection.get_facecolor())
            return [ink_on(to_hex(face)) if face[3] else INK for face in faces[units % len(faces)]]
    return [""] * len(units)


def write_in_cells(ax: Axes, grid: Grid, units: np.ndarray, texts: list[str]) -> bool:
    """Write a short text in each of some cells, and say whether they were large enough for it."""
    widest = max((text_width(text, 1) for text in set(texts)), default=0)
    size = min(TEXT_SIZE, 0.72 * cell_size(ax) / max(widest, 1.4))
    if size >= _SMALLEST_TEXT:
        Lettering.of(ax).layers.append(
            Labels(grid.cell_centres[units], texts, (size,), colors=inks(ax, units))
        )
    return size >= _SMALLEST_TEXT


def polygons(ax: Axes, shapes: Any, **style: Any) -> PolyCollection:
    collection = PolyCollection(shapes, rasterized=len(shapes) > _MOST_VECTOR_CELLS, **style)
    ax.add_collection(collection, autolim=False)
    return collection


def lines(ax: Axes, segments: Any, **style: Any) -> None:
    many = len(segments) > _MOST_VECTOR_CELLS
    ax.add_collection(LineCollection(segments, capstyle="round", rasterized=many, **style), autolim=False)


def shading(scale: Scale, values: np.ndarray, stops: Sequence[str]) -> dict[str, Any]:
    """The style that colours a collection by values."""
    cmap = LinearSegmentedColormap.from_list("kartta", stops if scale.low < scale.high else [stops[0]] * 2)
    return {"array": scale(values), "cmap": cmap, "norm": Normalize(0, 1)}


def color_bar(
    ax: Axes, shaded: PolyCollection, scale: Scale, label: str, whole: bool = False, has_empty: bool = False
) -> None:
    """A slim bar under the map, which keeps its thickness at any size of figure."""
    locate = partial(_bar_box, ax, min(0.86 * room(ax), _BAR_WIDTHS[1]))
    bar = ax.figure.colorbar(shaded, cax=ax.inset_axes((0, 0, 1, 1)), orientation="horizontal")
    bar.ax.set_axes_locator(locate)
    bar.ax.set_title("", y=1)  # a fixed y spares matplotlib a slow search for room
    bar.ax.yaxis.set_visible(False)
    bar.outline.set_visible(False)
    ticks = _clear_ticks(scale, whole, locate().width * ax.figure.bbox.width * 72 / ax.figure.dpi, room(ax))
    bar.set_ticks(list(ticks), labels=list(ticks.values()))
    bar.ax.tick_params(length=2, width=0.5, pad=1.5, color=MUTED, labelcolor=MUTED, labelsize=SMALL_SIZE)
    remarks = [label, "" if scale.linear else "asinh scale", "white: empty" if has_empty else ""]
    label = wrapped("; ".join(remark.replace(" ", "~") for remark in remarks if remark), room(ax), SMALL_SIZE)
    bar.set_label(label.replace("~", " "), fontsize=SMALL_SIZE, color=MUTED, labelpad=2)


def _bar_box(ax: Axes, widest: float, *_: object) -> Bbox:
    pixels = ax.figure.dpi / 72
    width = min(max(0.86 * ax.bbox.width, _BAR_WIDTHS[0] * pixels), widest * pixels)
    corner = ax.bbox.intervalx.mean() - width / 2, ax.bbox.y0 - (_BAR_GAP + _BAR_HEIGHT) * pixels
    return Bbox.from_bounds(*corner, width, _BAR_HEIGHT * pixels).transformed(
        ax.figure.transSubfigure.inverted()
    )


def _clear_ticks(scale: Scale, whole: bool, width: float, free: float) -> dict[float, str]:
    """Labels by their place on a bar of some width, as many as stay apart and within the `free` width."""
    ticks = {float(scale(at)) if scale.low < scale.high else 0.5: text for at, text in scale.ticks(whole)}
    reach = {place: text_width(text, SMALL_SIZE) / 2 + 1.5 for place, text in ticks.items()}
    inside = [place for place in ticks if abs(place - 0.5) * width + reach[place] <= free / 2 + _OVERHANG]
    places = inside or list(ticks)
    less_one = [places[:n] + places[n + 1 :] for n in range(1, len(places) - 1)]
    fewer = [places[::2]] if scale.linear else less_one
    for chosen in (places, *fewer, places[:: max(len(places) - 1, 1)]):
        if all((b - a) * width >= reach[a] + reach[b] for a, b in itertools.pairwise(chosen)):
            return {place: ticks[place] for place in chosen}
    return {places[-1]: ticks[places[-1]]}


def borders(ax: Axes, segments: np.ndarray, halo: bool) -> None:
    """Lines between regions. A light halo keeps them visible on dark cells."""
    width = float(np.clip(cell_size(ax) / 10, 0.7, 1.5))
    if halo:
        lines(ax, segments, colors=EMPTY, linewidths=width * 2.2, zorder=3)
    lines(ax, segments, colors=INK, linewidths=width if halo else 0.8 * width, zorder=3)


def cell_key(ax: Axes, grid: Grid, label: str, color: str, **style: Any) -> None:
    """Add a cell of one colour to the legend."""
    marker, size = ("s", 7.5) if grid.topology == "rect" else ("h", 9.5)
    rim = MUTED if color == EMPTY else "none"
    add_key(ax, label, marker=marker, ms=size, mfc=color, mec=rim, mew=0.4, **style)
