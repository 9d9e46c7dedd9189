"""One sheet of a workbook, as a table."""

import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree.ElementTree import ParseError

import numpy as np
import pyarrow as pa
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from kartta import limits
from kartta.errors import DataError, UsageError
from kartta.tables.arrow_types import MIXED, is_never_measured
from kartta.tables.formats.workbook.markup import Markup, cell_name, column_letters, read_markup
from kartta.tables.inference import footer
from kartta.tables.inference.layout import Layout, find_layout
from kartta.tables.inference.preview import PREVIEW_CELLS, PREVIEW_ROWS
from kartta.tables.numerals import CODE, looks_numeric
from kartta.tables.options import ReadOptions, name_key
from kartta.tables.raw import Block, RawTable
from kartta.tables.values import code_columns, column_of, text_of, type_for
from kartta.wording import counted, listed, option

ZIP, OLE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"  # xlsx, xlsb and ods; xls
_MAIN_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
_Rows = list[list[Any]]


class _Sheet(NamedTuple):
    name: str
    cells: CalamineSheet
    markup: Markup

    def preview(self, above: int = 0) -> list[tuple[int, list[str]]]:
        width = self.cells.end[1] + 1 if self.cells.end else 1
        n_rows = above + max(6, min(PREVIEW_ROWS, PREVIEW_CELLS // width))
        rows = self.cells.to_python(skip_empty_area=False, nrows=n_rows)
        return [(i + 1, list(map(text_of, row))) for i, row in enumerate(rows)]


def is_workbook(path: Path) -> bool:
    """Whether a file is a workbook, whole or damaged, and no other zip."""
    with path.open("rb") as file:
        if (head := file.read(4)) != ZIP:
            return head == OLE
    try:
        with zipfile.ZipFile(path) as archive:
            return not _MAIN_PARTS.isdisjoint(archive.namelist())
    except (zipfile.BadZipFile, NotImplementedError):
        return path.suffix.lower() != ".zip"


def read(path: Path, options: ReadOptions) -> RawTable | None:
    """Open one sheet of a workbook: the one asked for, or the first that holds a table."""
    if not is_workbook(path):
        return None
    with _damage_as_error(path), path.open("rb") as file:
        zipped = file.read(4) == ZIP
        if zipped:
            _check_unpacked_size(path)
        file.seek(0)
        book = CalamineWorkbook.from_filelike(file)
        sheets = (_load(book, name, path if zipped else None) for name in _sheet_names(book, options.sheet))
        sheet, notes = _choose([each for each in sheets if each.cells.end or each.markup.uncalculated])
        rows = sheet.cells.to_python(skip_empty_area=False, empty_as_none=True)
        notes += _clear_uncalculated(rows, sheet)
        preview = sheet.preview(options.header_row or 0)
    layout = find_layout(preview, options)
    notes += layout.notes + _hidden_notes(rows, sheet.markup, layout)
    _fill_merged(rows, sheet.markup, layout.first_row - 1)
    columns = [_column(cells) for cells in zip(*rows[layout.first_row - 1 :], strict=True)]
    whole = Block(columns, np.arange(layout.first_row, len(rows) + 1))
    block = footer.data_rows(whole, options, notes)
    if len(block.rows) < len(whole.rows):
        block = _retyped(block, rows)
    text = frozenset(j for j, column in enumerate(block.columns) if is_never_measured(column.type))
    return RawTable(
        layout.names, lambda _: iter([block]), notes, text=text, strings=code_columns(block.columns)
    )


def _column(cells: Sequence[Any]) -> pa.Array:
    classes = set(map(type, cells))
    if str in classes and "" in cells:  # as a formula gives for no value
        return _column([None if cell == "" else cell for cell in cells])
    column = column_of(cells, type_for(classes))
    if column.type == pa.float64():  # a workbook has no integers of its own
        values = column.drop_null().to_numpy()
        if ((values == np.rint(values)) & (np.abs(values) < 1e15)).all():
            return column.cast(pa.int64())
    return column


def _retyped(block: Block, rows: _Rows) -> Block:
    """A footnote or the word Total under a column of dates must not make them text."""
    kept = [rows[number - 1] for number in block.rows]
    columns = [
        _column([row[j] for row in kept]) if column.type == MIXED else column
        for j, column in enumerate(block.columns)
    ]
    return Block(columns, block.rows, block.with_totals and _retyped(block.with_totals, rows))


@contextmanager
def _damage_as_error(path: Path) -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        unzipping = zipfile.BadZipFile, zlib.error, EOFError, RuntimeError
        damage = CalamineError, ParseError, KeyError, ValueError, *unzipping
        # A panic in the Rust reader arrives as a class that cannot be imported.
        damaged = isinstance(error, damage) or type(error).__name__ == "PanicException"
        if not damaged or isinstance(error, DataError | UsageError):
            raise
        raise DataError(
            f"{path.name} is damaged, locked with a password or not a workbook ({error})."
        ) from None


def _check_unpacked_size(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        size, limit = sum(member.file_size for member in archive.infolist()), limits.MAX_WORKBOOK_BYTES
    if size > limit:
        raise DataError(f"{path.name} unpacks to {size:,} bytes, and the limit is {limit:,}; save it as CSV.")


def _sheet_names(book: CalamineWorkbook, wanted: str | int | None) -> list[str]:
    """The sheet asked for, or else all that are visible."""
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    if wanted is None:
        return [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    names = [sheet.name for sheet in sheets]
    choices = {str(i + 1): name for i, name in enumerate(names)}
    if isinstance(wanted, str):
        choices |= {name_key(name): name for name in names}
    if name_key(wanted) not in choices:
        raise UsageError(f"There is no sheet {wanted!r}; pass {_sheet_options(names)}.")
    return [choices[name_key(wanted)]]


def _load(book: CalamineWorkbook, name: str, zipped: Path | None) -> _Sheet:
    """The markup comes first, since calamine would fill the rectangle out to a far stray cell."""
    markup, is_xml = Markup(), False
    if zipped:
        with zipfile.ZipFile(zipped) as archive:
            markup, is_xml = read_markup(archive, name), "xl/workbook.bin" not in archive.namelist()
    cells = book.get_sheet_by_name(name, load_merged_cells=not is_xml)
    if not is_xml:
        markup.merged = cells.merged_cell_ranges
    return _Sheet(name, cells, markup)


def _choose(sheets: list[_Sheet]) -> tuple[_Sheet, list[str]]:
    """The first sheet with a dozen numbers in two columns, or else the one that comes nearest."""

    def merit(sheet: _Sheet) -> tuple[int, int]:
        counts = [_count_measured(cells) for cells in zip(*(row for _, row in sheet.preview()), strict=True)]
        return min(2, sum(count > 1 for count in counts)), min(12, sum(counts))

    if not sheets:
        raise DataError("The workbook, or the sheet asked for, is empty.")
    if len(sheets) == 1:
        return sheets[0], []
    chosen = max(sheets, key=merit)
    others = _sheet_options([sheet.name for sheet in sheets if sheet is not chosen])
    return chosen, [f"Read sheet {chosen.name!r}; for another, pass {others}."]


def _sheet_options(names: list[str]) -> str:
    """Each as it is typed, since cmd would split a name in Python's single quotes."""
    return " or ".join(option("sheet", name) for name in names)


def _count_measured(cells: tuple[str, ...]) -> int:
    """The numbers in a column, unless they are codes or count its rows, as in a list of sites."""
    numbers = [text for cell in cells if looks_numeric(text := cell.strip())]
    if len(numbers) > 3 and all(map(str.isdecimal, numbers)):
        codes = any(re.match(CODE, number) for number in numbers)
        if codes or all(float(b) - float(a) == 1 for a, b in pairwise(numbers)):
            return 0
    return len(numbers)


def _clear_uncalculated(rows: _Rows, sheet: _Sheet) -> list[str]:
    """A few such formulas, as in a row of totals, become empty cells. More would change the map."""
    if not (cells := sheet.markup.uncalculated):
        return []
    fault = (
        f"Sheet {sheet.name!r} has formulas that were never calculated ({counted(len(cells), 'cell')}, "
        f"from {cell_name(*min(cells))})"
    )
    remedy = "open it in a spreadsheet, recalculate and save it"
    if len({i for i, _ in cells}) > max(3, len(rows) // 10):
        raise DataError(f"{fault}; {remedy}.")
    for i, j in cells:
        if i < len(rows) and j < len(rows[i]):
            rows[i][j] = None
    return [f"{fault}, so they were read as empty; for their values, {remedy}."]


def _fill_merged(rows: _Rows, markup: Markup, first: int) -> None:
    """Give a merged cell's value to each row of data that it covers. A row with nothing else stays blank."""
    for (top, j), (bottom, _) in markup.merged:
        if first <= top < len(rows) and j < len(rows[top]):
            for row in rows[top + 1 : bottom + 1]:
                if row.count(None) < len(row):
                    row[j] = rows[top][j]


def _hidden_notes(rows: _Rows, markup: Markup, layout: Layout) -> list[str]:
    data, names = range(layout.first_row - 1, len(rows)), layout.names
    numbers = [
        str(i + 1)
        for run in markup.hidden_rows
        for i in range(max(run.start, data.start), min(run.stop, data.stop))
        if rows[i].count(None) < len(rows[i])
    ]
    columns = [
        repr(names[j]) if names[j] else column_letters(j)
        for run in markup.hidden_columns
        for j in range(run.start, min(run.stop, len(names)))
        if any(rows[i][j] not in (None, "") for i in data)
    ]
    return [
        f"Read {counted(len(found), f'hidden {noun}')} like the others: {listed(found, 5)}."
        for noun, found in (("row", numbers), ("column", columns))
        if found
    ]
