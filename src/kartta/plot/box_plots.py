"""Box plots of the untrained columns by cluster."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from kartta.atlas import Atlas
from kartta.atlas.names import Names
from kartta.atlas.persistence.disclosure import SMALLEST_SHOWN
from kartta.days import written_dates
from kartta.errors import UsageError
from kartta.plot.canvas import pyplot_figure, set_title, styled
from kartta.plot.colors import INK, MUTED, category_colors, ink_on
from kartta.plot.models import atlas_of
from kartta.plot.panels import PAGE_WIDTH
from kartta.plot.text import SMALL_SIZE

MOST_BOX_PLOTS, MOST_BOXES = 24, 100
_PARTS = {"whislo": 0.05, "q1": 0.25, "med": 0.5, "q3": 0.75, "whishi": 0.95}
_PANEL_HEIGHT = 1.5  # inches


def boxes(
    atlas: Atlas,
    columns: Sequence[str] | None = None,
    *,
    first: int = 0,
    figure: Figure | None = None,
    grey: bool = False,
) -> np.ndarray:
    """Draw untrained numbers by cluster: the median, the quartiles, and the 5th and 95th percentiles.

    Parameters
    ----------
    atlas : Atlas
        A fitted atlas, or a loaded one `with_rows`.
    columns : sequence of str, optional
        Untrained columns of numbers or dates. By default the first 24.
    first : int, default=0
        The number shown for the first cluster.
    figure : matplotlib.figure.Figure, optional
        A blank figure to fill and resize. By default, a new one from pyplot.
    grey : bool, default=False
        Whether to draw in greyscale.

    Returns
    -------
    ndarray of matplotlib.axes.Axes
        The axes of each column.
    """
    rows, k = atlas_of(atlas, "use matplotlib's boxplot").unit_stats.rows, atlas.n_clusters
    if rows is None:
        raise UsageError("A loaded atlas holds no rows; give it its table with with_rows.")
    names = rows.measured[:MOST_BOX_PLOTS]
    if columns is not None:
        wanted = [columns] if isinstance(columns, str) else columns
        names = [Names(rows.measured).one("The column", name) for name in wanted]
    if not 1 <= len(names) <= MOST_BOX_PLOTS or k > MOST_BOXES:
        needs = f"1 to {MOST_BOX_PLOTS} untrained columns of numbers, and at most {MOST_BOXES} clusters"
        raise UsageError(f"Box plots need {needs}.")
    across = min(len(names), int(np.clip(32 // k, 1, 4)))
    down, figure = -(-len(names) // across), pyplot_figure() if figure is None else figure
    figure.set_layout_engine("constrained")
    figure.set_size_inches(min(PAGE_WIDTH, across * max(3.2, k / 4)), down * _PANEL_HEIGHT + 0.8)
    axes, hidden = [styled(figure.add_subplot(down, across, n + 1)) for n in range(len(names))], False
    quantiles = rows.quantiles(atlas.unit_clusters, names, list(_PARTS.values()))
    for ax, name, found in zip(axes, names, quantiles, strict=True):
        sizes = np.bincount(atlas.unit_clusters, atlas.colorings[name].tally.mass)  # type: ignore[union-attr]
        shown = np.flatnonzero(sizes >= SMALLEST_SHOWN)
        _draw(ax, found, shown, first, grey)
        set_title(ax, name)
        if atlas.colorings[name].dates:
            days = np.linspace(*ax.get_ylim(), 5)[1:-1]
            ax.set_yticks(days, written_dates(days.round() if np.ptp(days) > 4 else days))
        hidden |= len(shown) < k
    note = "By cluster: median, quartiles, and 5th to 95th percentile."
    note += f"\nA cluster with under {SMALLEST_SHOWN} values has no box." * hidden
    if columns is None and len(names) < len(rows.measured):
        note += f"\nThe first {len(names)} of {len(rows.measured):,} columns."
    figure.supxlabel(note, fontsize=SMALL_SIZE, color=MUTED)
    return np.array(axes)


def _draw(ax: Axes, quantiles: np.ndarray, shown: np.ndarray, first: int, grey: bool) -> None:
    k, thin = len(quantiles), {"color": INK, "linewidth": 0.7}
    colors = category_colors(k, grey)
    for n in shown.tolist():
        parts = dict(zip(_PARTS, quantiles[n], strict=True))
        ink = ink_on(colors[n]) if parts["q1"] < parts["med"] < parts["q3"] else INK
        style: dict[str, Any] = {"whiskerprops": thin, "capprops": thin, "medianprops": {"color": ink}}
        style["boxprops"] = {"facecolor": colors[n], "edgecolor": INK, "linewidth": 0.7}
        ax.bxp(
            [parts], [n + first], widths=0.6, patch_artist=True, showfliers=False, manage_ticks=False, **style
        )
    ax.set_xlim(first - 0.6, first + k - 0.4)
    ax.set_xticks(range(first, first + k, -(-k // 25)))
    ax.yaxis.set_major_locator(MaxNLocator(4))
