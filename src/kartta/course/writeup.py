"""A lab's result as files: its figures, its tables, and one page that holds them all."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import pandas as pd

from kartta import plot
from kartta.course import spelling
from kartta.course.replay import replay_data
from kartta.course.result import Figure, Result, Table
from kartta.output import output_file
from kartta.report.page import render
from kartta.tables import write_table

PAGE = "report.html"
_MOST_ROWS, _MOST_COLUMNS = 400, 60
_LETTER, _HALF, _THIRD = 7, 580, 490  # pixels: of a table's letter, and what fits two or three abreast
_DPI, _SCREEN_DPI, _PNG_WIDTH = 200, 112, slice(16, 20)


def write_lab(
    result: Result, folder: str | os.PathLike[str], origins: Mapping[str, str] | None = None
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
            narrow = len(items) > 2 and all(
                item["width"] < _THIRD for item in items if item["kind"] == "Figure"
            )
            sections.append({**vars(section), "parts": items, "narrow": narrow})
        page = render(
            "kartta.course",
            "lab.html",
            result=result,
            lab=result.settings,
            measures=_measures(result),
            parameters=spelling.parameters(result.settings, origins or {}),
            command=spelling.command(result.settings),
            sections=sections,
            replays=[replay_data(replay) for replay in result.replays],
        )
        staged(PAGE).write_text(page, encoding="utf-8", errors="replace")
    return Path(folder, PAGE)


def index_page(results: Sequence[Result], folder: Path) -> str:
    """A page that leads to labs in the folder's subfolders, which are named after them."""
    labs = [
        {
            "lab": result.settings,
            "measures": _measures(result),
            "png": (folder / result.settings.name / f"{_cover(result).name}.png").read_bytes(),
        }
        for result in results
    ]
    return render("kartta.course", "index.html", labs=labs)


def _cover(result: Result) -> Figure:
    return next(item for section in result.sections for item in section.items if isinstance(item, Figure))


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
    text = spelling.Spelled.of(table, _MOST_ROWS, _MOST_COLUMNS)
    letters = sum(
        3 + max(*map(len, [*column[0].split(), ""]), *(min(len(cell), 30) for cell in column[1:]))
        for column in zip(*text.rows, strict=True)
    )
    return {"kind": "Table", "text": text, "width": _LETTER * letters, "wide": _LETTER * letters > _HALF}


def _turned(frame: pd.DataFrame) -> pd.DataFrame:
    """Columns as rows, the first of them as the heading."""
    turned = frame.iloc[:, 1:].set_axis(frame.iloc[:, 0]).T
    return turned.astype(str if turned.dtypes.eq(object).any() else float).reset_index(names=frame.columns[0])
