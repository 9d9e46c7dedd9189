"""One offline HTML file that explains an atlas."""

import html
from typing import TYPE_CHECKING

from kartta.report.page import render

if TYPE_CHECKING:
    from kartta.atlas import Atlas, RowSample

__all__ = ["notebook_html", "render_report"]


def render_report(atlas: "Atlas", rows: "RowSample | None", *, applied: bool = False) -> str:
    """The report's HTML. Without `rows` it tells of no single row; `applied` rows are new to the map."""
    from kartta.report.summary import summarise  # pages that need only the shell do not wait for pandas

    return render(__name__, "report.html", **summarise(atlas, rows, applied))


def notebook_html(atlas: "Atlas") -> str:
    """The report in a sandboxed frame, so that it and the notebook cannot disturb each other."""
    return (
        '<iframe title="kartta report" sandbox="allow-scripts allow-downloads" '
        'style="width: 100%; height: 46rem; border: 1px solid #dfdcd4; box-sizing: border-box" '
        f'srcdoc="{html.escape(render_report(atlas, atlas.sample))}"></iframe>'
    )
