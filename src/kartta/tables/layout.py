"""Where the table is in a sheet or text file: its header, and its first row of data.

The lower half of a sample shows which columns hold numbers. The header is the row that has
words above those numbers.
"""

import re
import reprlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import median

from kartta.errors import DataError, UsageError
from kartta.tables.numerals import MISSING, looks_numeric
from kartta.tables.options import ReadOptions
from kartta.tables.source import check_width

SAMPLE_ROWS = 400
SAMPLE_CELLS = 5_000
_ELEMENTS = ("Na", "Nd")  # column names, though NA and ND mean missing
_YEAR = re.compile(r"(1[89]|2[01])\d\d")
_UNIT = re.compile(r"[(\[].*[)\]]|[°%‰$€£].?|[kcmµμn]?[gmlLsVAW][23²³]?(/\w{1,3})?|pp[mb]|k?Pa|Hz")


@dataclass(frozen=True)
class Layout:
    """The column names ("" where there is none), the first data row's number, and what was skipped."""

    names: list[str]
    first_row: int
    notes: list[str]


@dataclass(frozen=True)
class _Row:
    number: int
    cells: list[str]
    numerals: frozenset[int]
    words: frozenset[int]

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))

    @property
    def extent(self) -> int:
        return max(j + 1 for j, cell in enumerate(self.cells) if cell)

    @property
    def names(self) -> int:
        """How many different names the row could give."""
        return len({cell for cell in self.cells if cell and not _UNIT.fullmatch(cell)})

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


@dataclass(frozen=True)
class _Body:
    """Rows that are surely data, and what they have in common."""

    rows: list[_Row]
    width: int
    numeric: frozenset[int]
    filled: float

    def resembles(self, row: _Row) -> bool:
        numerals = len(row.numerals & self.numeric)
        return numerals >= max(1, len(row.words & self.numeric)) and 2 * row.filled > self.filled


def find_layout(sample: Sequence[tuple[int, Sequence[str]]], options: ReadOptions) -> Layout:
    """The layout of a table, from its first rows and their numbers."""
    check_width(max((len(cells) for _, cells in sample), default=0))
    absent = MISSING | {"", *(str(marker).lower() for marker in options.missing)}
    rows = [row for number, cells in sample if (row := _classify(number, cells, absent)).filled]
    if not rows:
        raise DataError("The table is empty.")
    body = _body([row for row in rows if row.number > (options.header_row or 0)] or rows)
    header = _choose_header(rows, body, options.header_row)
    start = _first_data_row(rows, body, header)
    names, notes = (
        ([""] * body.width, []) if header is None else _names(rows[header], rows[start:], body.width)
    )
    if options.header_row is None:
        notes += _guess_notes(rows, header, start)
    return Layout(names, rows[start].number, _skip_notes(rows, header, start) + notes)


def usual_width(widths: list[int], numbers: list[int]) -> int:
    """The commonest number of cells in a row, where rows with many numbers outvote remarks."""
    votes = Counter[int]()
    for width, count in zip(widths, numbers, strict=True):
        votes[width] += 1 + 10 * count
    return max(votes, key=votes.__getitem__, default=0)


def _classify(number: int, raw: Sequence[str], absent: frozenset[str]) -> _Row:
    cells = [cell.strip() for cell in raw]
    numerals = frozenset(j for j, cell in enumerate(cells) if looks_numeric(cell))
    present = frozenset(j for j, cell in enumerate(cells) if cell.lower() not in absent or cell in _ELEMENTS)
    return _Row(number, cells, numerals, present - numerals)


def _body(rows: list[_Row]) -> _Body:
    rows = rows[len(rows) // 2 :]
    width = usual_width([len(row.cells) for row in rows], [len(row.numerals) for row in rows])
    rows = [row for row in rows if len(row.cells) == width]
    numerals = Counter(j for row in rows for j in row.numerals)
    words = Counter(j for row in rows for j in row.words)
    numeric = frozenset(j for j, count in numerals.items() if count >= words[j])
    return _Body(rows, width, numeric, median(row.filled for row in rows))


def _choose_header(rows: list[_Row], body: _Body, told: int | None) -> int | None:
    if told == 0:
        return None
    if told is not None:
        if told not in (numbers := [row.number for row in rows]):
            raise UsageError(f"--header-row {told} names an empty row.")
        return numbers.index(told)
    if not body.numeric:
        fullest = max(row.filled for row in body.rows)
        return next(i for i, row in enumerate(rows) if row.filled >= fullest - (not row.cells[0]))
    header = _header_of_words(rows, body)
    at = next((i for i, row in enumerate(rows) if body.resembles(row)), 0)
    # One word repeated, such as GDP, GDP, GDP, may stand over a row of years.
    if (header is None or rows[header].names == 1) and _is_an_axis(rows[at], rows[at + 1 :], body):
        return at
    if header is None and _may_be_names(rows[at], rows[at + 1 :], body):
        raise DataError(
            f"Row {rows[at].number} ({_gist(rows[at])}) could be column names or data; "
            f"pass --header-row {rows[at].number} if it is names, or --header-row 0 if the table has none."
        )
    return header


def _header_of_words(rows: list[_Row], body: _Body) -> int | None:
    """The best row of words over numbers. Rows with numbers above it must be narrower: export details."""
    candidates, widest = [], 0
    for i, row in enumerate(rows):
        # R leaves out the header's first cell, so its names stand one place to the left.
        shifts = (0, 1) if len(row.cells) == body.width - 1 else (0,)
        over = max(len({j + shift for j in row.words} & body.numeric) for shift in shifts)
        wide = 2 * over >= len(body.numeric) or 2 * row.filled > body.width
        numerals = len(row.numerals & body.numeric)
        if over < numerals:
            widest = max(widest, row.filled)
        elif (
            over > numerals and wide and row.filled > widest and (row.filled > 1 or row.extent == body.width)
        ):
            candidates.append(i)
    if len(body.numeric) > 1:
        candidates.reverse()  # of two equal rows, the lower holds the short names
    return max(candidates, key=lambda i: (rows[i].extent <= body.width, rows[i].names), default=None)


def _is_an_axis(row: _Row, others: list[_Row], body: _Body) -> bool:
    """Whether a row's numbers name the columns: years, wavelengths, or pandas' 0, 1, 2."""
    columns = sorted(row.numerals & body.numeric)
    cells = [row.cells[j] for j in columns]
    if len(set(cells)) < max(2, len(cells)) or not others:
        return False
    if all(map(_YEAR.fullmatch, cells)):
        return not any(all(_YEAR.fullmatch(other.cell(j)) for j in columns) for other in others)
    steps = _steps(row, columns)
    counts = (
        all(map(str.isdigit, cells)) and len(set(steps)) == 1 and (len(cells) > 3 or cells[:2] == ["0", "1"])
    )
    fractions = any(re.search(r"[.,]\d", other.cell(j)) for other in others for j in columns)
    return (counts and fractions) or (len(cells) >= 8 and _alone_in_order(row, others, columns))


def _may_be_names(row: _Row, others: list[_Row], body: _Body) -> bool:
    columns = sorted(row.numerals & body.numeric)
    if row.words & body.numeric or (not row.cells[0] and all(other.cell(0) for other in others)):
        return True
    counting = len(columns) > 3 and set(_steps(row, columns)) == {1}
    named = len(columns) > 2 and bool(row.words) and not _shares_a_category(row, others)
    return (counting or named) and _alone_in_order(row, others, columns)


def _alone_in_order(row: _Row, others: list[_Row], columns: list[int]) -> bool:
    in_order = sum(bool(_steps(other, columns)) for other in others)
    return bool(_steps(row, columns)) and 2 * in_order < len(others)


def _steps(row: _Row, columns: list[int]) -> list[float]:
    """The differences along a row, if it only rises or only falls."""
    try:
        values = [float(row.cell(j).replace(",", ".")) for j in columns]
    except ValueError:
        return []
    steps = [b - a for a, b in pairwise(values)]
    return steps if all(step > 0 for step in steps) or all(step < 0 for step in steps) else []


def _shares_a_category(row: _Row, others: list[_Row]) -> bool:
    return any(other is not row and other.cell(j) == row.cells[j] for j in row.words for other in others)


def _first_data_row(rows: list[_Row], body: _Body, header: int | None) -> int:
    if header is None:
        whole = (len(row.cells) == body.width and bool(row.numerals or row.filled > 1) for row in rows)
        return next((i for i, is_whole in enumerate(whole) if is_whole or body.resembles(rows[i])), 0)
    start = header + 1
    if start == len(rows):
        raise DataError("The table has a header but no rows.")
    while start < min(len(rows) - 1, header + 4) and _continues_header(rows[start], body):
        start += 1
    return start


def _continues_header(row: _Row, body: _Body) -> bool:
    """Whether a row under the names holds units or more names, and no data."""
    if row.numerals or not body.numeric or _shares_a_category(row, body.rows):
        return False
    words = {row.cells[j] for j in row.words & body.numeric}
    rules = all(not cell.strip("-–—=") for cell in row.cells)
    return rules or len(words) > 1 or any(map(_UNIT.fullmatch, words))


def _names(header: _Row, data: list[_Row], width: int) -> tuple[list[str], list[str]]:
    """The names, one for each cell of a data row, and a note if they had to be moved."""
    names = header.cells[: header.extent]
    if names[0] == "#" and len(names) == width + 1:
        return names[1:], []
    full = [row for row in data if len(row.cells) == width]
    if len(header.cells) < width and any(row.extent > len(header.cells) for row in full):
        row_names = len({row.cells[0] for row in full}) == len(full)
        if len(header.cells) == width - 1 and row_names and all(len(row.cells) >= width for row in data[:5]):
            return ["", *header.cells], ["The header is one cell short, so the first column is row names."]
        return header.cells, []
    return names + [""] * (width - len(names)), []


def _guess_notes(rows: list[_Row], header: int | None, start: int) -> list[str]:
    if header is None:
        return [
            f"Found no header; if row {rows[start].number} is one, pass --header-row {rows[start].number}."
        ]
    if len(rows[header].numerals) > len(rows[header].words):
        return [
            f"Took the numbers in row {rows[header].number} as names; if they are data, pass --header-row 0."
        ]
    return []


def _skip_notes(rows: list[_Row], header: int | None, start: int) -> list[str]:
    skipped = [row for i, row in enumerate(rows[:start]) if i != header]
    listed = ", ".join(f"row {row.number} ({_gist(row)})" for row in skipped[:3])
    more = f" and {len(skipped) - 3} more" if len(skipped) > 3 else ""
    used = "" if header is None else f"; the column names are from row {rows[header].number}"
    return [f"Skipped {listed}{more} above the data{used}."] if skipped else []


def _gist(row: _Row) -> str:
    return reprlib.repr(" ".join(filter(None, row.cells)))
