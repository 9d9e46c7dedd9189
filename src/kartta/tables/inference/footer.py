"""Rows among the data that are not data: blank rows, footnotes and totals."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np
import pyarrow as pa

from kartta.tables.cells import as_text
from kartta.tables.inference.preview import gist
from kartta.tables.inference.sums import Ledger
from kartta.tables.inference.totals import find_totals
from kartta.tables.numerals import looks_numeric
from kartta.tables.options import ReadOptions
from kartta.tables.raw import Block

_REMARK = re.compile(r"^(?:\*|# |\d\) ?\D|[^\W\d]+ ?: )|(?:\S+ +){8}")


def data_rows(
    block: Block,
    options: ReadOptions,
    notes: list[str],
    ledger: Ledger | None = None,
    *,
    first: bool = True,
    last: bool = True,
) -> Block:
    """The block with only its data rows. Each footnote and total that is set aside gets a note.

    Unless it is the whole table, the `ledger` has the sums of the rest.
    """
    block = block.without(_spacing(block, last))
    if last:
        block = _set_aside(block, _footnotes(block), "a footnote", notes)
    if not len(block.rows):
        return block
    if totals := find_totals(block, options, notes, None if first and last else ledger, first, last):
        return replace(_set_aside(block, totals, "a row of totals", notes), with_totals=block)
    return block


def _spacing(block: Block, last: bool) -> np.ndarray:
    """The blank rows that are no data. Amid a single column one is a missing value, unless all alternate."""
    blank, n_rows = blank_rows(block.columns), len(block.rows)
    if len(block.columns) > 1 or (len(blank) > 2 and len(blank) >= n_rows // 2 and min(np.diff(blank)) > 1):
        return blank
    return blank[blank - np.arange(len(blank)) == n_rows - len(blank)] if last else blank[:0]


def blank_rows(columns: Sequence[pa.Array]) -> np.ndarray:
    """The positions of the rows with nothing in them."""
    blank = np.arange(len(columns[0]))
    for column in columns:
        cells = column if len(blank) == len(column) else column.take(blank)
        cells = cells if pa.types.is_primitive(cells.type) else as_text(cells)
        if not cells.null_count:
            return blank[:0]
        blank = blank[cells.is_null().to_numpy(zero_copy_only=False)]
    return blank


def set_aside_note(row: int, cells: Iterable[str], what: str = "a footnote") -> str:
    """The note for a row that is not read as data."""
    return f"Set aside row {row} ({gist(cells)}) as {what}."


def _set_aside(block: Block, positions: list[int], what: str, notes: list[str]) -> Block:
    notes += [set_aside_note(block.rows[i], block.cells(i), what) for i in positions[:5]]
    if len(positions) > 5:
        notes.append(
            f"Set aside {len(positions) - 5} more such rows, down to row {block.rows[positions[-1]]}."
        )
    return block.without(np.array(positions, int))


def _footnotes(block: Block) -> list[int]:
    """The last rows, where they are lone texts that read as remarks or stand below the widest gap.

    In doubt a row stays: it may be a site with no values, and without values it cannot sway the map.
    """
    top, gaps = len(block.rows), np.diff(block.rows)
    texts = {}
    for i in range(top - 1, 0, -1):
        filled = dict(islice(((j, cell) for j, cell in enumerate(block.cells(i)) if cell), 3))
        if len(filled) > 1 + (len(block.columns) > 4) or len(block.columns) == 1:
            break
        if any(map(looks_numeric, filled.values())):
            break
        texts[i] = filled
    if not texts:
        return []
    last_row = list(block.cells(min(texts) - 1))
    for i, filled in texts.items():
        (j, cell), *more = filled.items()
        among_numbers = looks_numeric(last_row[j]) and " " in cell
        below_widest_gap = gaps[i - 1] > gaps[: i - 1].max(initial=1)
        if below_widest_gap or (not more and (among_numbers or _REMARK.search(cell))):
            top = i
    return list(range(top, len(block.rows)))
