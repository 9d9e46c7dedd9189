"""Where the table is in a sheet or text file: its names, and its first row of data."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from kartta.errors import DataError
from kartta.tables.inference.header import choose_header
from kartta.tables.inference.preview import UNIT, Body, Row, gist, shared_words
from kartta.tables.numerals import MISSING
from kartta.tables.options import ReadOptions
from kartta.tables.raw import check_width
from kartta.wording import listed, option


@dataclass(frozen=True)
class Layout:
    """The column names ("" for none), the first data row's number, its least length, and what was skipped."""

    names: list[str]
    first_row: int
    fewest_cells: int
    notes: list[str]


def find_layout(preview: Sequence[tuple[int, Sequence[str]]], options: ReadOptions) -> Layout:
    """The layout of a table, from its first rows and their numbers."""
    check_width(max((len(cells) for _, cells in preview), default=0))
    absent = MISSING | {"", *(str(marker).lower() for marker in options.missing)}
    rows = [row for number, cells in preview if (row := Row.of(number, cells, absent)).filled]
    if not rows:
        raise DataError("The table is empty.")
    body = Body.of([row for row in rows if row.number > (options.header_row or 0)] or rows)
    header = choose_header(rows, body, options.header_row)
    start = _first_data_row(rows, body, header)
    notes = _skip_notes(rows, header, start)
    if options.header_row is None:
        notes += _guess_notes(rows, header, start)
    names = [""] * body.width
    if header is not None:
        names = _fit_names(_header_cells(rows[:start], header), rows[start:], body.width, notes)
    return Layout(names, rows[start].number, _fewest_cells(names, rows[start:]), notes)


def _first_data_row(rows: list[Row], body: Body, header: int | None) -> int:
    if header is None:
        whole = (len(row.cells) == body.width and bool(row.numerals or row.filled > 1) for row in rows)
        return next((i for i, is_whole in enumerate(whole) if is_whole or body.resembles(rows[i])), 0)
    start = header + 1
    if start == len(rows):
        raise DataError("The table has a header but no rows.")
    while start < min(len(rows) - 1, header + 4) and _continues_header(rows[start], body):
        start += 1
    return start


def _continues_header(row: Row, body: Body) -> bool:
    """Whether a row under the names holds units or more names, and no data."""
    if row.numerals or not body.numeric or shared_words(row, body.rows) or _has_an_id(row, body):
        return False
    words = {row.cells[j] for j in row.words & body.numeric}
    rules = all(not cell.strip("-–—=") for cell in row.cells)
    return rules or len(words) > 1 or any(map(UNIT.fullmatch, words))


def _has_an_id(row: Row, body: Body) -> bool:
    """Whether some text is that of the rows below but for its digits, as a sample's code or date is."""
    return any(
        re.sub(r"\d+", "0", row.cells[j]) == re.sub(r"\d+", "0", other.cell(j))
        for j in row.words - body.numeric
        for other in body.rows
    )


def _header_cells(top: list[Row], header: int) -> list[str]:
    """The header's cells, completed from the row next to it where cells were merged."""
    row, cells = top[header], list(top[header].cells)
    if header + 1 < len(top):
        lower = top[header + 1]
        if any(lower.cell(j) and not cells[j] for j in range(1, len(cells))):
            groups = [next(filter(None, cells[j::-1]), "") for j in range(len(cells))]
            return [
                f"{group} {lower.cell(j)}" if lower.cell(j) else cells[j] for j, group in enumerate(groups)
            ]
    if header and top[header - 1].is_just_above(row) and top[header - 1].filled > 1 and cells[0] != "#":
        same_width = len(top[header - 1].cells) == len(cells)
        return [cell or top[header - 1].cell(j) * same_width for j, cell in enumerate(cells)]
    return cells


def _fit_names(cells: list[str], data: list[Row], width: int, notes: list[str]) -> list[str]:
    """One name for each cell of a data row. Where that cannot be, the first such row will be refused."""
    if cells[0] == "#" and len(cells) == width + 1:
        return cells[1:]
    full = [row for row in data if len(row.cells) == width]
    if any(row.extent > len(cells) for row in full):
        distinct = len({row.cells[0] for row in full}) == len(full)
        if len(cells) == width - 1 and distinct and all(len(row.cells) >= width for row in data[:5]):
            notes.append("The header is one cell short, so the first column is row names.")
            return ["", *cells]
        return cells
    while len(cells) > width and not cells[-1]:
        cells = cells[:-1]
    return cells + [""] * (width - len(cells))


def _fewest_cells(names: list[str], data: list[Row]) -> int:
    """How short a row may be. Only text may be left off its end, and only in a file that often does so."""
    named = max((j + 1 for j, name in enumerate(names) if name), default=len(names))
    numeric = max((max(row.numerals) + 1 for row in data if row.numerals), default=named)
    short = [row for row in data if numeric <= len(row.cells) < named and row.numerals]
    return numeric if len(short) > 1 else named


def _guess_notes(rows: list[Row], header: int | None, start: int) -> list[str]:
    row = rows[start if header is None else header]
    if header is None:
        return [f"Found no header; if row {row.number} is one, pass {option('header_row', row.number)}."]
    note = f"Took the numbers in row {row.number} as names; if they are data, pass {option('header_row', 0)}."
    return [note] if len(row.numerals) > len(row.words) else []


def _skip_notes(rows: list[Row], header: int | None, start: int) -> list[str]:
    skipped = [f"row {row.number} ({gist(row.cells)})" for i, row in enumerate(rows[:start]) if i != header]
    used = "" if header is None else f"; the column names are from row {rows[header].number}"
    return [f"Skipped {listed(skipped, 3)} above the data{used}."] if skipped else []
