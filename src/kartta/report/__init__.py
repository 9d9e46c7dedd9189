"""One offline HTML file that explains an atlas."""

import html

from kartta.atlas import Atlas, RowSample
from kartta.report.page import render
from kartta.report.summary import summarise

__all__ = ["notebook_html", "render_report"]


def render_report(atlas: Atlas, rows: RowSample | None, *, applied: bool = False) -> str:
    """Make the report's HTML.

    Parameters
    ----------
    atlas : Atlas
        The map to explain.
    rows : RowSample or None
        The rows to show. Without them, the report tells of no single row.
    applied : bool, default False
        Whether the rows are new to the map.

    Returns
    -------
    str
    """
    return render(__name__, "report.html", **summarise(atlas, rows, applied))


def notebook_html(atlas: Atlas) -> str:
    """Put the report in a sandboxed frame, so that it and a notebook cannot disturb each other.

    Parameters
    ----------
    atlas : Atlas
        The map to explain.

    Returns
    -------
    str
    """
    return (
        '<iframe title="kartta report" sandbox="allow-scripts allow-downloads" '
        'style="width: 100%; height: 46rem; border: 1px solid #dfdcd4; box-sizing: border-box" '
        f'srcdoc="{html.escape(render_report(atlas, atlas.sample))}"></iframe>'
    )
