"""A table's columns in blocks that fit across a sheet of A4. Widths are in ems of the table's type."""

from collections.abc import Sequence
from typing import NamedTuple

from kartta.course.spelling import Spelled, blocks
from kartta.plot.text import text_width

_SHEET = 59
_LONGEST = 13  # text that is any longer wraps
_GAP, _GAP_BEFORE_TEXT, _BOLD = 1.15, 2.3, 1.13


class Column(NamedTuple):
    cells: tuple[str, ...]  # the heading first
    numeric: bool
    width: float  # with its gap
    wraps: bool  # within words too, so that no word can push the table off the sheet


def column_blocks(text: Spelled) -> list[list[Column]]:
    columns = []
    for place, (cells, numeric) in enumerate(zip(text.columns, text.numeric, strict=True)):
        heading = _BOLD * _widest(cells[0].split())
        body = _widest([cell.replace("-", "−") for cell in cells[1:]]) * (1 if place else _BOLD)
        wraps = heading > _LONGEST or (body > _LONGEST and not numeric)
        width = max(min(heading, _LONGEST), body if numeric else min(body, _LONGEST))
        columns.append(Column(cells, numeric, width + (_GAP if numeric else _GAP_BEFORE_TEXT), wraps))
    # The narrowest room that needs no more blocks than the sheet does evens them out.
    widths = [column.width for column in columns]
    even = min((blocks(widths, room) for room in range(_SHEET // 2, _SHEET + 1)), key=len)
    return [[columns[place] for place in block] for block in even]


def _widest(texts: Sequence[str]) -> float:
    """In the figures' typeface, which is wider than those of the page."""
    return max((text_width(text, 1) for text in set(texts)), default=0)
