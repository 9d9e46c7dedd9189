"""Excel and OpenDocument workbooks."""

import datetime
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from kartta import limits
from kartta.errors import DataError, UsageError
from kartta.tables import margins
from kartta.tables.layout import find_layout
from kartta.tables.numerals import looks_numeric
from kartta.tables.options import ReadOptions, name_key
from kartta.tables.sample import SAMPLE_CELLS, SAMPLE_ROWS
from kartta.tables.source import Block, Source

_Sheet = list[list[Any]]
_FILLED_CELL = re.compile(rb'c r="([A-Z]{1,3})([0-9]{1,9})"[^>]*[^/>]?(?<!/)>')


def workbook_source(path: Path, options: ReadOptions) -> Source:
    """Open one sheet of a workbook: the one asked for, or the first that holds a table."""
    with _damage_as_error(path), path.open("rb") as file:
        if zipfile.is_zipfile(file):
            _check_size(path)
        file.seek(0)
        sheet, notes = _choose_sheet(CalamineWorkbook.from_filelike(file), options.sheet)
    layout = find_layout(_sample(sheet, options.header_row or 0), options)
    notes += layout.notes
    columns = [_column(cells) for cells in zip(*sheet[layout.first_row - 1 :], strict=True)]
    block = Block(columns, np.arange(layout.first_row, len(sheet) + 1))
    block = margins.data_rows(block, options, notes, first=True, last=True)
    return Source(layout.names, lambda _: iter([block]), notes)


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


def _check_size(path: Path) -> None:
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
            raise UsageError(f"There is no sheet {wanted!r}; --sheet can be {', '.join(map(repr, names))}.")
        return _cells(book, choices[name_key(wanted)]), []
    hidden = {sheet.name for sheet in book.sheets_metadata if sheet.visible != SheetVisibleEnum.Visible}
    filled = {name: cells for name in names if name not in hidden and (cells := _cells(book, name))}
    if not filled:
        raise DataError("The workbook is empty.")
    numbers = {name: _count_numbers(cells) for name, cells in filled.items()}
    # A cover sheet may hold a date or a version, but few numbers beside the data's.
    chosen = next(name for name in filled if numbers[name] >= min(12, max(numbers.values())))
    others = ", ".join(repr(name) for name in filled if name != chosen)
    return filled[chosen], [f"Read sheet {chosen!r}; --sheet chooses another: {others}."] if others else []


def _cells(book: CalamineWorkbook, name: str) -> _Sheet:
    sheet = book.get_sheet_by_name(name, load_merged_cells=False)
    return sheet.to_python(skip_empty_area=False)


def _count_numbers(sheet: _Sheet) -> int:
    return sum(looks_numeric(cell.strip()) for _, cells in _sample(sheet) for cell in cells)


def _sample(sheet: _Sheet, above: int = 0) -> list[tuple[int, list[str]]]:
    n_rows = above + max(6, min(SAMPLE_ROWS, SAMPLE_CELLS // len(sheet[0]))) if sheet else 0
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
