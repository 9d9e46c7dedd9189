"""Which character parts the cells of a text table."""

import re
from typing import NamedTuple

from kartta.tables.formats.delimited.splitting import split_preview
from kartta.tables.inference.preview import usual_width
from kartta.tables.numerals import looks_numeric

_QUOTED = re.compile('"[^"]*"')
_COMMA_BY_A_WORD = re.compile(r"[^\W\d],|,\s*[^\W\d]")


class _Fit(NamedTuple):
    regular: float  # the share of rows that have the usual width
    numbers: float  # the share of their cells that are numbers


def find_separator(lines: list[str]) -> str:
    """The separator that gives rows of one width, and the most numbers."""
    lines = [line for line in lines if line.strip()]
    commas = ["," in line for line in lines]
    if any(commas) and not commas[0] and all(re.fullmatch(r"-?\d+(,\d+)?\s*", line) for line in lines[1:]):
        return ";"  # one column of decimal commas
    fits = {sep: fit for sep in "\t;|, " if (fit := _fit(lines, sep)) and (sep != " " or fit.numbers)}
    # Commas and spaces also occur inside numbers, so they count only when no other sign will do.
    # A comma beside a word is no such one, and then the spaces of "Jan 1 2000" part nothing.
    worded = (_COMMA_BY_A_WORD.search(_QUOTED.sub("q", line)) for line in lines)
    for sep in "\t;|" + "," * (" " in fits and 2 * sum(map(bool, worded)) > len(lines)):
        if sep in fits and fits[sep].regular > 0.9 and (fits[sep].numbers or len(lines) == 1):
            return sep
    single_column = ";" if any(commas[1:]) else ","
    return max(
        fits, key=lambda sep: fits[sep].regular ** 2 * (0.5 + fits[sep].numbers), default=single_column
    )


def _fit(lines: list[str], sep: str) -> _Fit | None:
    rows = (
        [cells for _, cells in split_preview(lines, sep) if cells]
        if any(sep in line for line in lines)
        else []
    )
    lower = rows[len(rows) // 2 :]
    numbers = [sum(looks_numeric(cell.strip()) for cell in cells) for cells in lower]
    width = usual_width(list(map(len, lower)), numbers)
    if width < 2:
        return None
    usual = [len(cells) == width for cells in rows]
    from_header = usual[max(0, usual.index(True) - 1) :]
    filled = sum(bool(cell) for cells in lower if len(cells) == width for cell in cells)
    numeric = sum(count for count, cells in zip(numbers, lower, strict=True) if len(cells) == width)
    return _Fit(sum(from_header) / len(from_header), numeric / max(1, filled))
