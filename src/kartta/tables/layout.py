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
SAMPLE_CELLS = 20_000
_UNIT = re.compile(r"[(\[].*[)\]]|[°%‰].?|[kcmµμn]?[gmlLsVAW][23²³]?(/\w{1,3})?|pp[mb]|k?Pa|Hz")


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


def find_layout(sample: Sequence[tuple[int, Sequence[str]]], options: ReadOptions) -> Layout:
    """The layout of a table, from its first rows and their numbers."""
    check_width(max((len(cells) for _, cells in sample), default=0))
    absent = MISSING | {"", *(str(marker).lower() for marker in options.missing)}
    rows = [row for number, cells in sample if (row := _classify(number, cells, absent)).filled]
    if not rows:
        raise DataError("The table is empty.")
    below = [row for row in rows if row.number > (options.header_row or 0)] or rows
    body = below[len(below) // 2 :]
    width = Counter(len(row.cells) for row in body if row.numerals or not body[0].numerals)
    body = [row for row in body if len(row.cells) == width.most_common(1)[0][0]]
    numeric = _numeric_columns(body)
    header = _choose_header(rows, body, numeric, options.header_row)
    if header is None:
        start = next((i for i, row in enumerate(rows) if _is_data(row, body, numeric)), 0)
        start = _after_titles(rows[:start], body)
        names, notes = [""] * len(body[0].cells), []
        if options.header_row is None:
            notes.append(
                f"Found no header; if row {rows[start].number} is one, pass --header-row {rows[start].number}."
            )
    else:
        start = header + 1
        while start < min(len(rows) - 1, header + 4) and _continues_header(rows[start], body, numeric):
            start += 1
        names, notes = _names(rows[header], rows[start:], len(body[0].cells))
    if start == len(rows):
        raise DataError("The table has a header but no rows.")
    skipped = [row for i, row in enumerate(rows[:start]) if i != header]
    if skipped:
        listed = ", ".join(f"{row.number} ({_gist(row)})" for row in skipped[:3])
        more = f" and {len(skipped) - 3} more" if len(skipped) > 3 else ""
        used = "" if header is None else f"; the column names are from row {rows[header].number}"
        notes.insert(0, f"Skipped row {listed}{more} above the data{used}.")
    return Layout(names, rows[start].number, notes)


def _classify(number: int, raw: Sequence[str], absent: frozenset[str]) -> _Row:
    cells = [cell.strip() for cell in raw]
    numerals = frozenset(j for j, cell in enumerate(cells) if looks_numeric(cell))
    present = frozenset(j for j, cell in enumerate(cells) if cell.lower() not in absent)
    return _Row(number, cells, numerals, present - numerals)


def _numeric_columns(body: list[_Row]) -> frozenset[int]:
    numerals = Counter(j for row in body for j in row.numerals)
    words = Counter(j for row in body for j in row.words)
    return frozenset(j for j, count in numerals.items() if count >= words[j])


def _is_data(row: _Row, body: list[_Row], numeric: frozenset[int]) -> bool:
    numerals = len(row.numerals & numeric)
    wide = 2 * row.filled > median(other.filled for other in body)
    return numerals > 0 and numerals >= len(row.words & numeric) and wide


def _after_titles(top: list[_Row], body: list[_Row]) -> int:
    """How many of the rows above the first full row of a headerless table are titles."""
    data = (i for i, row in enumerate(top) if len(row.cells) == len(body[0].cells) and row.numerals)
    return next(data, len(top))


def _choose_header(
    rows: list[_Row], body: list[_Row], numeric: frozenset[int], told: int | None
) -> int | None:
    if told == 0:
        return None
    if told is not None:
        if told not in (numbers := [row.number for row in rows]):
            raise UsageError(f"--header-row {told} names an empty row.")
        return numbers.index(told)
    if not numeric:
        fullest = max(row.filled for row in body)
        return next(i for i, row in enumerate(rows) if row.filled >= fullest - (not row.cells[0]))
    header = _header_of_words(rows, body, numeric)
    return _header_of_numbers(rows, body, numeric) if header is None else header


def _header_of_words(rows: list[_Row], body: list[_Row], numeric: frozenset[int]) -> int | None:
    """The best row of words over numbers. Rows with numbers above it must be narrower: export details."""
    width = len(body[0].cells)
    candidates, widest = [], 0
    for i, row in enumerate(rows):
        # R leaves out the header's first cell, so its names stand one place to the left.
        shift = len(row.cells) == width - 1 and width - 1 in numeric
        over = len({j + shift for j in row.words} & numeric)
        if over <= len(row.numerals & numeric):
            widest = max(widest, row.filled if row.numerals else 0)
        elif row.filled > widest and (2 * over > len(numeric) or 2 * row.filled > width):
            candidates.append(i)
    if len(numeric) > 1:
        candidates.reverse()  # of two equal rows, the lower holds the short names
    best = max(candidates, key=lambda i: (rows[i].extent <= width, rows[i].names), default=None)
    if best is None or (rows[best].filled == 1 and width > 2):
        return None
    groups = rows[best].names == 1 < len(numeric)  # such as GDP, GDP, GDP over a row of years
    return _header_of_numbers(rows, body, numeric, ask=False) or best if groups else best


def _header_of_numbers(
    rows: list[_Row], body: list[_Row], numeric: frozenset[int], ask: bool = True
) -> int | None:
    """The first row of numbers, if they are years, wavelengths or the like. Asks when in doubt."""
    at = next((i for i, row in enumerate(rows) if _is_data(row, body, numeric)), 0)
    row, others = rows[at], rows[at + 1 :]
    columns = sorted(row.numerals & numeric)
    steps = _steps(row, columns)
    rare = bool(steps) and 2 * sum(bool(_steps(other, columns)) for other in others) < len(others)
    cells = [row.cells[j] for j in columns]
    years = all(re.fullmatch(r"(19|20)\d\d", cell) for cell in cells)
    years &= not any(re.fullmatch(r"(19|20)\d\d", other.cell(j)) for other in others[:5] for j in columns[:1])
    counting = cells == [str(i) for i in range(len(cells))] and len(cells) > 1
    fractions = any(not other.cell(j).lstrip("-").isdigit() for other in others for j in columns)
    even = len(steps) > 2 and len(set(steps)) == 1
    if (years and len(set(cells)) == len(cells) > 1) or (counting and fractions):
        return at
    if (rare and len(steps) >= 7) or (even and fractions and all(map(str.isdigit, cells))):
        return at
    corner = not row.cells[0] and all(other.cell(0) for other in others)
    named = corner or (bool(row.words) and not _shares_a_category(row, others))
    if ask and (row.words & numeric or (named and rare and len(steps) > 1)):
        raise DataError(
            f"Row {row.number} ({_gist(row)}) could be column names or data; "
            f"pass --header-row {row.number} if it is names, or --header-row 0 if the table has none."
        )
    return None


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


def _continues_header(row: _Row, body: list[_Row], numeric: frozenset[int]) -> bool:
    """Whether a row under the names holds units or more names, and no data."""
    words = {row.cells[j] for j in row.words & numeric}
    if row.numerals or _shares_a_category(row, body):
        return False
    return len(words) > 1 or any(_UNIT.fullmatch(word) for word in words)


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


def _gist(row: _Row) -> str:
    return reprlib.repr(" ".join(filter(None, row.cells)))
