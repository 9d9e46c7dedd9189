"""A lab's result as files: its figures, its tables, and one page that holds them all."""

import html
import os
import re
import tempfile
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import pandas as pd

from kartta import plot
from kartta.course import spelling
from kartta.course.catalogue import LABS
from kartta.course.columns import column_blocks
from kartta.course.replay import replay_data
from kartta.course.result import Figure, Result, Table
from kartta.output import output_file
from kartta.report.page import render
from kartta.tables import write_table

PAGE, INDEX = "report.html", "index.html"
_MOST_ROWS, _MOST_CELLS = 400, 24_000
_THIRD = 490  # pixels of a figure that still reads three abreast
_DPI, _SCREEN_DPI, _PNG_WIDTH = 200, 112, slice(16, 20)


def write_lab(
    result: Result,
    folder: str | os.PathLike[str],
    origins: Mapping[str, str] | None = None,
    *,
    indexed: bool = False,
) -> Path:
    """Write a lab's figures, its tables, and one page that holds them all.

    Parameters
    ----------
    result : Result
        What `run_lab` returned.
    folder : str or path-like
        Where to write. Files of the same names are replaced once all are ready, but never the lab's data.
    origins : mapping of str to str, optional
        The parameter file of each setting that came from one.
    indexed : bool, default=False
        Whether the page links to an index.html in the folder above.

    Returns
    -------
    pathlib.Path
        The page.

    Examples
    --------
    >>> import tempfile
    >>> from kartta.course import run_lab, write_lab
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     write_lab(run_lab("density"), folder).name
    'report.html'
    """
    with ExitStack() as stack:

        def staged(name: str) -> Path:
            return stack.enter_context(output_file(Path(folder, name), result.settings.inputs))

        counts = {Figure: 0, Table: 0}
        sections = []
        for section in result.sections:
            items = []
            for item in section.items:
                counts[type(item)] += 1
                written = _figure(item, staged) if isinstance(item, Figure) else _table(item, staged)
                items.append({**vars(item), **written, "number": counts[type(item)]})
            widths = [item["width"] for item in items if item["kind"] == "Figure"]
            narrow = len(items) > 2 and len(widths) > 1 and max(widths) < _THIRD
            sections.append({**vars(section), "parts": items, "narrow": narrow})
        page = render(
            "kartta.course",
            "lab.html",
            result=result,
            lab=result.settings,
            measures=_measures(result),
            parameters=spelling.parameters(result.settings, origins or {}),
            command=spelling.command(result.settings),
            files=[spelling.file_name(path) for path in result.settings.inputs],
            indexed=indexed,
            sections=sections,
            replays=[replay_data(replay) for replay in result.replays],
        )
        staged(PAGE).write_text(page, encoding="utf-8", errors="replace")
    return Path(folder, PAGE)


def notebook_page(result: Result) -> str:
    """The lab's page in a sandboxed frame, so that it and a notebook cannot disturb each other."""
    with tempfile.TemporaryDirectory() as folder:
        page = html.escape(write_lab(result, folder).read_text(encoding="utf-8"))
    style = "width: 100%; height: 46rem; border: 0"
    return f'<iframe title="kartta lab" sandbox="allow-scripts" style="{style}" srcdoc="{page}"></iframe>'


def index_page(folder: Path) -> str:
    """A page that leads to the labs in the folder's subfolders, and describes each as its own page does."""
    labs = []
    for name, kind in LABS.items():
        path = folder / name / PAGE
        page = path.read_text(encoding="utf-8", errors="replace") if path.is_file() else ""
        if found := re.search(r'<p class="eyebrow">(.*?)</p>.*?<img src="(.*?)"', page, re.DOTALL):
            labs.append({"lab": kind, "run": html.unescape(found[1]), "cover": found[2]})
    return render("kartta.course", INDEX, labs=labs)


def _measures(result: Result) -> dict[str, str]:
    return {name: spelling.measure(value) for name, value in result.measures.items()}


def _figure(figure: Figure, staged: Callable[[str], Path]) -> dict[str, Any]:
    path = staged(f"{figure.name}.png")
    plot.save(figure.draw(), path, _DPI)
    png = path.read_bytes()
    # Every figure is shown at one scale, so that all have the same size of lettering.
    return {"kind": "Figure", "png": png, "width": int.from_bytes(png[_PNG_WIDTH]) * _SCREEN_DPI // _DPI}


def _table(table: Table, staged: Callable[[str], Path]) -> dict[str, Any]:
    write_table(_turned(table.frame) if table.sideways else table.frame, staged(f"{table.name}.csv"))
    n_rows = min(table.frame.shape[table.sideways], _MOST_ROWS)
    text = spelling.Spelled.of(table, _MOST_ROWS, _MOST_CELLS // max(n_rows, 1))
    return {"kind": "Table", "blocks": column_blocks(text), "n_rows": n_rows, "omitted": text.omitted}


def _turned(frame: pd.DataFrame) -> pd.DataFrame:
    """Columns as rows, the first of them as the heading."""
    turned = frame.iloc[:, 1:].set_axis(frame.iloc[:, 0]).T
    return turned.astype(str if turned.dtypes.eq(object).any() else float).reset_index(names=frame.columns[0])
