"""Which row names the columns: as a rule, the one with words above the columns of numbers."""

import math
import re
from itertools import pairwise

from kartta.errors import DataError, UsageError
from kartta.tables.inference.preview import Body, Row, gist, shared_words
from kartta.wording import option

_LONG_NAME = 25
_HEADING = re.compile(r"(?i)id|name|sample|site|station|plot|species|subject|date|time")
_YEAR = re.compile(r"(1[89]|2[01])\d\d")


def choose_header(rows: list[Row], body: Body, told: int | None) -> int | None:
    """The header's position in `rows`, or None. Where both are plausible, the error asks."""
    if told == 0:
        return None
    if told is not None:
        if told not in (numbers := [row.number for row in rows]):
            raise UsageError(f"{option('header_row', told)} names an empty row.")
        return numbers.index(told)
    fullest = max(row.filled for row in body.rows)
    at = next(i for i, row in enumerate(rows) if row.filled >= fullest - (not row.cells[0]))
    # R and pandas number the rows under a blank name, so no word stands over those numbers.
    numbered = not rows[at].cells[0] and all(row.cells[0].isdigit() for row in rows[at + 1 :])
    if not body.numeric or (numbered and body.numeric == {0}):
        return None if 2 * shared_words(rows[at], rows) > body.width > 1 else at
    header = _header_of_words(rows, body)
    at = next((i for i, row in enumerate(rows) if body.resembles(row)), 0)
    # One word repeated, such as GDP, GDP, GDP, may stand over a row of years.
    if (header is None or rows[header].names == 1) and _is_an_axis(rows[at], rows[at + 1 :], body):
        return at
    if header is None and _may_be_names(rows[at], rows[at + 1 :], body):
        raise DataError(
            f"Row {rows[at].number} ({gist(rows[at].cells)}) could be column names or data; "
            f"pass {option('header_row', rows[at].number)} if it is names, "
            f"or {option('header_row', 0)} if the table has none."
        )
    return header


def _header_of_words(rows: list[Row], body: Body) -> int | None:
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
    merit = {i: (rows[i].extent <= body.width, rows[i].names) for i in candidates}
    equals = [i for i in candidates if merit[i] == max(merit.values())]
    best = equals[-1] if equals else None
    # Of two equal rows together, the upper is the names and the lower units, unless it is descriptions.
    while best and best - 1 in equals and rows[best - 1].is_just_above(rows[best]):
        if len("".join(rows[best - 1].cells)) > _LONG_NAME * body.width:
            break
        best -= 1
    return best


def _is_an_axis(row: Row, others: list[Row], body: Body) -> bool:
    """Whether a row's numbers name the columns: years, wavelengths, or pandas' 0, 1, 2."""
    columns = sorted(row.numerals & body.numeric)
    cells = [row.cells[j] for j in columns]
    if len(set(cells)) < max(2, len(cells)) or not others:
        return False
    if all(map(_YEAR.fullmatch, cells)) and max(b - a for a, b in pairwise(sorted(map(int, cells)))) <= 50:
        return not any(all(_YEAR.fullmatch(other.cell(j)) for j in columns) for other in others)
    steps = _steps(row, columns)
    counts = (
        all(map(str.isdigit, cells)) and len(set(steps)) == 1 and (len(cells) > 3 or cells[:2] == ["0", "1"])
    )
    fractions = any(re.search(r"[.,]\d", other.cell(j)) for other in others for j in columns)
    return (counts and fractions) or (len(cells) >= 8 and _alone_in_order(row, others, columns))


def _may_be_names(row: Row, others: list[Row], body: Body) -> bool:
    """Whether a first row with numbers is unlike those below in a way that names would be."""
    columns = sorted(row.numerals & body.numeric)
    if row.words & body.numeric or (not row.cells[0] and all(other.cell(0) for other in others)):
        return True
    if not row.words or shared_words(row, others):
        cells = [row.cells[j] for j in columns]
        counts = len(cells) > 3 or cells == ["0", "1", "2"]
        if counts and set(_steps(row, columns)) == {1} and _alone_in_order(row, others, columns):
            return True
        whole = len(set(cells)) == len(cells) > 1 and all(map(str.isdigit, cells))
        fractions = not any(other.cell(j).lstrip("-").isdigit() for other in others for j in columns)
        return whole and fractions and len(others) >= 4
    if _HEADING.fullmatch(row.cells[0]):
        return True
    unlike = sum(_stands_out(row.cells[j], [other.cell(j) for other in others]) for j in columns)
    return 2 * unlike > len(columns) or (len(columns) > 2 and _alone_in_order(row, others, columns))


def _stands_out(cell: str, below: list[str]) -> bool:
    """Whether a number is outside the range of those below it, or whole above fractions."""
    values = [value for value in map(_value, below) if not math.isnan(value)]
    if len(values) < 4:
        return False
    return not min(values) <= _value(cell) <= max(values) or (
        cell.isdigit() and not any(map(str.isdigit, below))
    )


def _alone_in_order(row: Row, others: list[Row], columns: list[int]) -> bool:
    in_order = sum(bool(_steps(other, columns)) for other in others)
    return bool(_steps(row, columns)) and 2 * in_order < len(others)


def _steps(row: Row, columns: list[int]) -> list[float]:
    """The differences along a row, if it only rises or only falls."""
    steps = [b - a for a, b in pairwise(_value(row.cell(j)) for j in columns)]
    return steps if all(step > 0 for step in steps) or all(step < 0 for step in steps) else []


def _value(cell: str) -> float:
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return math.nan
