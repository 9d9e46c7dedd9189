"""Excel and OpenDocument workbooks."""

import datetime
import math
import re
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from kartta import limits
from kartta.errors import DataError, UsageError
from kartta.tables.formats import Format
from kartta.tables.frames import typed_columns
from kartta.tables.inference import footer
from kartta.tables.inference.layout import find_layout
from kartta.tables.inference.preview import PREVIEW_CELLS, PREVIEW_ROWS
from kartta.tables.numerals import looks_numeric
from kartta.tables.options import Dialect, ReadOptions, name_key
from kartta.tables.raw import Block, RawTable
from kartta.wording import option

_Sheet = list[list[Any]]
_SIGNATURES = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"  # zip, for xlsx and ods; OLE, for xls
_XLSX_ROWS, _XLSX_COLUMNS, _XLSX_CHARS = 1_048_575, 16_384, 32_767
_FILLED_CELL = re.compile(rb'c r="([A-Z]{1,3})([0-9]{1,9})"[^>]*[^/>]?(?<!/)>')


def read(path: Path, options: ReadOptions) -> RawTable:
    """Open one sheet of a workbook: the one asked for, or the first that holds a table."""
    with _damage_as_error(path), path.open("rb") as file:
        if zipfile.is_zipfile(file):
            _check_unpacked_size(path)
        file.seek(0)
        sheet, notes = _choose_sheet(CalamineWorkbook.from_filelike(file), options.sheet)
    layout = find_layout(_preview(sheet, options.header_row or 0), options)
    notes += layout.notes
    columns = [_column(cells) for cells in zip(*sheet[layout.first_row - 1 :], strict=True)]
    block = Block(columns, np.arange(layout.first_row, len(sheet) + 1))
    block = footer.data_rows(block, options, notes, last=True)
    return RawTable(layout.names, lambda _: iter([block]), notes)


@contextmanager
def _damage_as_error(path: Path) -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        damage = CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, UnicodeError
        # A panic in the Rust reader arrives as a class that cannot be imported.
        if not isinstance(error, damage) and type(error).__name__ != "PanicException":
            raise
        raise DataError(
            f"{path.name} is damaged, locked with a password or not a workbook ({error})."
        ) from None


def _check_unpacked_size(path: Path) -> None:
    """Refuse before the reader unpacks the file, or fills the rectangle out to a far stray cell."""
    with zipfile.ZipFile(path) as archive:
        size = sum(member.file_size for member in archive.infolist())
        if size > limits.MAX_WORKBOOK_BYTES:
            limit = limits.MAX_WORKBOOK_BYTES
            raise DataError(
                f"{path.name} unpacks to {size:,} bytes, and the limit is {limit:,}; save it as CSV."
            )
        for name in archive.namelist():
            if name.startswith("xl/worksheets/") and name.endswith(".xml"):
                letters, row = _far_corner(archive, name)
                column = sum((letter - 64) * 26**i for i, letter in enumerate(reversed(letters)))
                if column * row > limits.MAX_SHEET_CELLS:
                    raise DataError(
                        f"A sheet of {path.name} reaches cell {letters.decode()}{row}, past the limit of "
                        f"{limits.MAX_SHEET_CELLS:,} cells; delete stray cells, or save the table as CSV."
                    )


def _far_corner(archive: zipfile.ZipFile, name: str) -> tuple[bytes, int]:
    letters, row, tail = b"A", 0, b""
    with archive.open(name) as xml:
        while piece := xml.read(2**22):
            if cells := _FILLED_CELL.findall(tail + piece):
                letters = max({letters, *(cell[0] for cell in cells)}, key=lambda text: (len(text), text))
                row = max(row, int(cells[-1][1]))
            tail = piece[-200:]
    return letters, row


def _choose_sheet(book: CalamineWorkbook, wanted: str | int | None) -> tuple[_Sheet, list[str]]:
    names = [sheet.name for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    if wanted is not None:
        choices = {str(i + 1): name for i, name in enumerate(names)}
        if isinstance(wanted, str):
            choices |= {name_key(name): name for name in names}
        if name_key(wanted) not in choices:
            known = ", ".join(map(repr, names))
            raise UsageError(f"There is no sheet {wanted!r}; {option('sheet')} can be {known}.")
        return _cells(book, choices[name_key(wanted)]), []
    hidden = {sheet.name for sheet in book.sheets_metadata if sheet.visible != SheetVisibleEnum.Visible}
    filled = {name: cells for name in names if name not in hidden and (cells := _cells(book, name))}
    if not filled:
        raise DataError("The workbook is empty.")
    numbers = {name: _count_numbers(cells) for name, cells in filled.items()}
    # A cover sheet may hold a date or a version, but few numbers beside the data's.
    chosen = next(name for name in filled if numbers[name] >= min(12, max(numbers.values())))
    others = ", ".join(repr(name) for name in filled if name != chosen)
    note = f"Read sheet {chosen!r}; {option('sheet')} chooses another: {others}."
    return filled[chosen], [note] if others else []


def _cells(book: CalamineWorkbook, name: str) -> _Sheet:
    sheet = book.get_sheet_by_name(name, load_merged_cells=False)
    return sheet.to_python(skip_empty_area=False)


def _count_numbers(sheet: _Sheet) -> int:
    return sum(looks_numeric(cell.strip()) for _, cells in _preview(sheet) for cell in cells)


def _preview(sheet: _Sheet, above: int = 0) -> list[tuple[int, list[str]]]:
    n_rows = above + max(6, min(PREVIEW_ROWS, PREVIEW_CELLS // len(sheet[0]))) if sheet else 0
    return [(i + 1, [_text(cell) for cell in row]) for i, row in enumerate(sheet[:n_rows])]


def _column(cells: tuple[Any, ...]) -> pa.Array:
    """Stored numbers stay beside their text, so that no decimal mark is ever applied to them."""
    numbers = pa.array([float(cell) if type(cell) in (int, float) else None for cell in cells], pa.float64())
    text = pa.array([_text(cell) for cell in cells], pa.string())
    return pa.StructArray.from_arrays([text, numbers], ["text", "number"])


def _text(cell: Any) -> str:
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    if isinstance(cell, datetime.datetime):
        return cell.isoformat(" ")
    return str(cell)


def write(names: list[str], chunks: Iterator[pd.DataFrame], path: Path, dialect: Dialect) -> None:
    import xlsxwriter

    with tempfile.TemporaryDirectory(dir=path.parent, ignore_cleanup_errors=True) as scratch:
        book = xlsxwriter.Workbook(path, {"constant_memory": True, "tmpdir": scratch, "use_zip64": True})
        sheet = book.add_worksheet()
        sheet.freeze_panes(1, 0)
        rows = (
            row
            for chunk in chunks
            for row in zip(*(c.to_pylist() for c in typed_columns(chunk)), strict=True)
        )
        for i, row in enumerate(chain([names], rows)):
            if i == 0 or i > _XLSX_ROWS:
                check_size(i, len(row))
            for j, value in enumerate(row):
                if isinstance(value, bool):
                    sheet.write_boolean(i, j, value)
                elif isinstance(value, int | float) and _fits_a_cell(value):
                    sheet.write_number(i, j, value)
                elif value not in (None, "") and sheet.write_string(i, j, str(value)):
                    raise DataError(
                        f"Row {i + 1} has a text of over {_XLSX_CHARS:,} characters; write .csv instead."
                    )
        try:
            book.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            raise error.args[0] from None


def _fits_a_cell(number: float) -> bool:
    return abs(number) < 1e15 if isinstance(number, int) else math.isfinite(number)


def check_size(n_rows: int, n_columns: int) -> None:
    if n_rows > _XLSX_ROWS or n_columns > _XLSX_COLUMNS:
        raise UsageError(
            f"A sheet holds {_XLSX_ROWS:,} rows of {_XLSX_COLUMNS:,} columns; write .csv or .parquet instead."
        )


FORMAT = Format(read, _SIGNATURES, writers={".xlsx": write}, check_size=check_size, has_sheets=True)
