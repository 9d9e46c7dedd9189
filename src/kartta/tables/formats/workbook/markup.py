"""What the XML of a sheet says that calamine does not: its extent, what is hidden, and stale formulas.

Rows and columns count from 0. An xlsx sheet is searched as bytes, many times faster than it could be parsed.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from xml.etree import ElementTree
from zipfile import ZipFile

from kartta import limits
from kartta.errors import DataError

Position = tuple[int, int]
_FILLED_CELL = re.compile(rb'c r="([A-Z]{1,3})([0-9]{1,9})"[^>]*[^/>]?(?<!/)>')
_HIDDEN = re.compile(rb'<(?:\w+:)?(row|col)( [^>]*hidden="(?:1|true)"[^>]*)>')
_MERGED = re.compile(rb'mergeCell ref="([A-Z]{1,3})([0-9]{1,9}):([A-Z]{1,3})([0-9]{1,9})"')
# A formula whose result is nothing or 0. One whose result is text has t="str", even if the text is empty.
_BARE_FORMULA = re.compile(
    rb'c r="([A-Z]{1,3})([0-9]{1,9})"(?![^>]*t="str")[^>]*><(?:\w+:)?f\b[^>]*(?:/>|>[^<]*</(?:\w+:)?f>)'
    rb"(?:<(?:\w+:)?v ?/>|<(?:\w+:)?v>(0?)</(?:\w+:)?v>)?</"
)
_ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_ODS_MARKS = re.compile(rb'visibility="[cf]|rows-spanned="(?!1")')


@dataclass
class Markup:
    hidden_rows: list[range] = field(default_factory=list)
    hidden_columns: list[range] = field(default_factory=list)
    merged: list[tuple[Position, Position]] = field(default_factory=list)  # top left, bottom right
    uncalculated: list[Position] = field(default_factory=list)


def cell_name(row: int, column: int) -> str:
    """Such as C2."""
    return f"{column_letters(column)}{row + 1}"


def column_letters(column: int) -> str:
    return (column_letters(column // 26 - 1) if column >= 26 else "") + chr(65 + column % 26)


def read_markup(archive: ZipFile, sheet: str) -> Markup:
    """The markup of one sheet of an xlsx or ods file. A sheet past the limit on cells is refused."""
    if "content.xml" in archive.namelist():
        return _read_ods(archive, sheet)
    if "xl/workbook.xml" not in archive.namelist():
        return Markup()
    book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    entry = {each.get("name"): each for each in book.iterfind(".//{*}sheet")}[sheet]
    (link,) = (value for key, value in entry.items() if key.endswith("}id"))
    target = {each.get("Id"): each.get("Target", "") for each in links}[link]
    # Libraries that cannot calculate store 0 or nothing, and ask the spreadsheet to do it on opening.
    pending = any(each.get("fullCalcOnLoad") in ("1", "true") for each in book.iterfind("{*}calcPr"))
    part = str(PurePosixPath("/xl", target))[1:].lower()
    return _read_xlsx(archive, {name.lower(): name for name in archive.namelist()}[part], sheet, pending)


def _read_xlsx(archive: ZipFile, part: str, sheet: str, pending: bool) -> Markup:
    found, corner, n_formulas = Markup(), (0, 0), 0
    zeros: list[Position] = []
    for xml in _whole_rows(archive, part):
        if cells := _FILLED_CELL.findall(xml):
            letters = max({cell[0] for cell in cells}, key=lambda text: (len(text), text))
            row, column = _position(letters, cells[-1][1])
            corner = max(corner[0], row), max(corner[1], column)
        for tag, text in _HIDDEN.findall(xml) if b"hidden=" in xml else ():
            at = {key: int(value) for key, value in re.findall(rb' (r|min|max)="([0-9]{1,9})"', text)}
            if tag == b"col":
                found.hidden_columns.append(range(at[b"min"] - 1, at[b"max"]))
            elif b"r" in at:
                found.hidden_rows.append(range(at[b"r"] - 1, at[b"r"]))
        found.merged += [(_position(*ends[:2]), _position(*ends[2:])) for ends in _MERGED.findall(xml)]
        if here := sum(map(xml.count, (b"<f>", b"<f ", b"<x:f>", b"<x:f "))):
            n_formulas += here
            for letters, digits, zero in _BARE_FORMULA.findall(xml):
                (zeros if zero else found.uncalculated).append(_position(letters, digits))
    if (corner[0] + 1) * (corner[1] + 1) > limits.MAX_SHEET_CELLS:
        raise DataError(
            f"Sheet {sheet!r} reaches cell {cell_name(*corner)}, past the limit of "
            f"{limits.MAX_SHEET_CELLS:,} cells; delete stray cells, or save the table as CSV."
        )
    if pending and len(zeros) + len(found.uncalculated) == n_formulas:
        found.uncalculated += zeros
    return found


def _whole_rows(archive: ZipFile, part: str) -> Iterator[bytes]:
    """The XML in pieces that end where a row does."""
    waiting: list[bytes] = []
    with archive.open(part) as xml:
        while piece := xml.read(2**22):
            rows, end, rest = piece.rpartition(b"row>")
            if end:
                yield b"".join([*waiting, rows, end])
                waiting = []
            waiting.append(rest)
    yield b"".join(waiting)


def _position(letters: bytes, digits: bytes) -> Position:
    return int(digits) - 1, sum((letter - 64) * 26**i for i, letter in enumerate(reversed(letters))) - 1


def _read_ods(archive: ZipFile, sheet: str) -> Markup:
    found = Markup()
    if not any(map(_ODS_MARKS.search, _whole_rows(archive, "content.xml"))):
        return found
    chosen, n_rows, n_columns = False, 0, 0
    with archive.open("content.xml") as xml:
        for event, node in ElementTree.iterparse(xml, ("start", "end")):
            if event == "start":
                chosen = node.get(f"{_ODS}name") == sheet if node.tag == f"{_ODS}table" else chosen
            elif node.tag == f"{_ODS}table-column" and chosen:
                n_columns = _advance(node, "columns", n_columns, found.hidden_columns)
            elif node.tag == f"{_ODS}table-row":
                if chosen:
                    found.merged += _merged_in(node, n_rows)
                    n_rows = _advance(node, "rows", n_rows, found.hidden_rows)
                node.clear()
    return found


def _advance(node: ElementTree.Element, axis: str, start: int, hidden: list[range]) -> int:
    """Where a run of rows or columns ends. A hidden run is added to the list."""
    stop = start + int(node.get(f"{_ODS}number-{axis}-repeated", 1))
    if node.get(f"{_ODS}visibility", "visible") != "visible":
        hidden.append(range(start, stop))
    return stop


def _merged_in(cells: ElementTree.Element, row: int) -> Iterator[tuple[Position, Position]]:
    column = 0
    for cell in cells:
        if (height := int(cell.get(f"{_ODS}number-rows-spanned", 1))) > 1:
            yield (row, column), (row + height - 1, column)
        column += int(cell.get(f"{_ODS}number-columns-repeated", 1))
