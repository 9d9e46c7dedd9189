"""Several maps on one figure. Each row is as tall as its titles and legends need."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.figure import Figure

from kartta.grid import Grid
from kartta.plot.canvas import pyplot_figure
from kartta.plot.colors import MUTED
from kartta.plot.text import SMALL_SIZE
from kartta.plot.tiles import extent, geometry_note, map_axes

PAGE_WIDTH = 7.0  # inches: two columns of a journal
_GAP, _ROW_GAP, _MARGIN, _WIDEST, _TALLEST = 0.24, 0.18, 0.12, 3.2, 2.6


def panel_shape(grid: Grid, n: int, most_across: int) -> tuple[int, float, float]:
    """How many of n panels go in a row, fewer if the map is long and low, and one's size in inches."""
    box = extent(grid)
    for length, most in ((2, 3), (4, 2)):
        most_across = min(most_across, most) if box.width > length * box.height else most_across
    n_across = math.ceil(n / math.ceil(n / most_across))  # so that the last row is not all but empty
    width = min((PAGE_WIDTH - 2 * _MARGIN + _GAP) / n_across - _GAP, _WIDEST)
    return n_across, width, min(width * box.height / box.width, 1.6 * width, _TALLEST)


@contextmanager
def panels(
    figure: Figure | None, grid: Grid, n: int, shape: tuple[int, float, float], note: str = ""
) -> Iterator[list[Axes]]:
    """Give n axes of a `panel_shape` to draw maps on, then size the figure around what was drawn."""
    figure = pyplot_figure() if figure is None else figure
    figure.set_layout_engine("none")
    n_across, width, height = shape
    full_width = n_across * (width + _GAP) - _GAP + 2 * _MARGIN
    figure.set_size_inches(full_width, height)
    axes = [map_axes(figure.add_axes((0, 0, width / full_width, 1)), grid, note=False) for _ in range(n)]
    yield axes

    renderer: Any = RendererAgg(1, 1, figure.dpi)
    depth, bottoms = _MARGIN, []
    for start in range(0, n, n_across):
        row = axes[start : start + n_across]
        boxes: list[Any] = [ax.get_tightbbox(renderer) for ax in row]
        top, bottom = max(box.y1 for box in boxes) / figure.dpi, min(box.y0 for box in boxes) / figure.dpi
        bottoms.append(depth + top)
        depth += top - bottom + _ROW_GAP
    note = f"{geometry_note(grid)} {note}".strip()
    full_height = depth + (_MARGIN if note else 0)
    figure.set_size_inches(full_width, full_height)
    for number, ax in enumerate(axes):
        left, bottom = _MARGIN + number % n_across * (width + _GAP), full_height - bottoms[number // n_across]
        ax.set_position(tuple(np.array([left, bottom, width, height]) / np.tile(figure.get_size_inches(), 2)))
    if note:
        figure.text(0.5, _MARGIN / full_height, note, ha="center", fontsize=SMALL_SIZE, color=MUTED)
