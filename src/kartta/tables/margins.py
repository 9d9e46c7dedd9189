"""Rows among the data that are not data: blank rows, footnotes and totals."""

import re
import reprlib
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kartta.tables.cells import as_text, read_cells, text_bytes
from kartta.tables.numerals import looks_numeric
from kartta.tables.options import ReadOptions
from kartta.tables.source import Block

_TOTAL = (
    "(?:grand |sub-?)?total[se]?|sum|summe|gesamt|insgesamt|somme|suma|summa|totaal|toplam|razem|celkem"
    "|yhteensä|итого?|всего|сумма|разом|усього|всього|合计|总计|合計|합계|σ"
)
_MEAN = "mean|average|avg|mittelwert|moyenne|promedio|среднее"
_STATISTIC = re.compile(
    f"(?i)(?:{_TOTAL}|{_MEAN}|median|min|max|minimum|maximum|sd|se|std|stdev|count|n)[.:]?"
)
_TOTAL_ALONE = re.compile(f"(?i)(?:{_TOTAL}) ?:?")
_LABEL = f"(?i)(?:^| )(?:{_TOTAL})(?:$|[ :])|^(?:{_MEAN}):?$"
_LABEL_COLUMNS = 3
_MOST_TOTALS = 1_000  # more such labels than this in a block are a category


def data_rows(block: Block, options: ReadOptions, notes: list[str], *, first: bool, last: bool) -> Block:
    """The block with only its data rows. Each footnote and total that is set aside gets a note."""
    block = block.without(_blank_rows(block))
    if last:
        block = _set_aside(block, _footnotes(block), "a footnote", notes)
    if not len(block.rows):
        return block
    return _set_aside(block, _totals(block, options, notes, first, last), "a row of totals", notes)


def footnote_note(row: int, cells: Sequence[str]) -> str:
    """The note for a footnote that was set aside."""
    return _note(row, cells, "a footnote")


def _note(row: int, cells: Sequence[str], what: str) -> str:
    return f"Set aside row {row} ({reprlib.repr(' '.join(filter(None, cells)))}) as {what}."


def _set_aside(block: Block, positions: list[int], what: str, notes: list[str]) -> Block:
    notes += [_note(block.rows[i], _cells(block, i), what) for i in positions[:5]]
    if len(positions) > 5:
        notes.append(
            f"Set aside {len(positions) - 5} more such rows, down to row {block.rows[positions[-1]]}."
        )
    return block.without(np.array(positions, int))


def _cells(block: Block, position: int) -> list[str]:
    texts = (column.field("text") if pa.types.is_struct(column.type) else column for column in block.columns)
    return [(text[position].as_py() or "").strip() for text in texts]


def _blank_rows(block: Block) -> np.ndarray:
    blank = np.arange(len(block.rows))
    for column in block.columns:
        blank = blank[as_text(column.take(blank)).is_null().to_numpy(zero_copy_only=False)]
        if not blank.size:
            break
    return blank


def _footnotes(block: Block) -> list[int]:
    """The last rows, where they are lone texts that read as remarks or stand below a gap."""
    top = len(block.rows)
    for i in range(top - 1, 0, -1):
        filled = [cell for cell in _cells(block, i) if cell]
        if len(filled) > 1 + (len(block.columns) > 4) or len(block.columns) == 1:
            break
        if any(map(looks_numeric, filled)):
            break
        remark = len(filled) == 1 and re.search(r"^[#*]|^\d\)|: |(\S+ +){4}", filled[0])
        if remark or block.rows[i] > block.rows[i - 1] + 1:
            top = i
    return list(range(top, len(block.rows)))


def _totals(block: Block, options: ReadOptions, notes: list[str], first: bool, last: bool) -> list[int]:
    """Rows that the other rows add up to, and a last row that is plainly labelled so."""
    labelled, end = _labelled_rows(block), len(block.rows) - 1
    ends = [0, end] if first and last and end >= 4 else []
    if not labelled and not ends:
        return []
    parsed = (read_cells(column, block.rows, (), options.decimal) for column in block.columns)
    columns = [values for values, seen in parsed if seen.numbers > seen.words]
    if not columns:
        return []
    values = np.column_stack(columns).astype(float)
    plain = np.delete(values, list(labelled), axis=0)
    found = {i for i in ends if _is_sum(values[i], np.delete(values, i, axis=0), at_least=2)}
    above = 0
    for i, label in labelled.items():
        if _TOTAL_ALONE.fullmatch(label) and last and i >= end - 2 and len(labelled) <= 3:
            found.add(i)
        elif re.fullmatch(f"(?i)(?:{_MEAN}):?", label):
            if i >= end - 8 and len(plain) > 2 and _agree(values[i], np.nansum(plain, axis=0) / len(plain)):
                found.add(i)
        elif _is_sum(values[i], values[above:i], at_least=1) or _is_sum(values[i], plain, at_least=1):
            found.add(i)
        above = i + 1
    if found and last:  # a total is often followed by other statistics
        tail = range(max(max(found), end - 8) + 1, end + 1)
        found |= {i for i in tail if any(map(_STATISTIC.fullmatch, _cells(block, i)[:_LABEL_COLUMNS]))}
    doubtful = [i for i, label in labelled.items() if i not in found and re.search(f"(?i){_TOTAL}", label)]
    if doubtful:
        row, label = block.rows[doubtful[0]], reprlib.repr(labelled[doubtful[0]])
        notes.append(f"Row {row} ({label}) is read as data; delete it if it is a total of other rows.")
    return sorted(found)


def _labelled_rows(block: Block) -> dict[int, str]:
    labels: dict[int, str] = {}
    for column in block.columns[:_LABEL_COLUMNS]:
        if pa.types.is_string(column.type) and text_bytes(column)[0].max(initial=0) <= ord("9"):
            continue
        text = as_text(column)
        hits = pc.indices_nonzero(pc.match_substring_regex(text, _LABEL)).to_pylist()
        if len(hits) <= min(_MOST_TOTALS, len(block.rows) // 2):
            labels |= {i: text[i].as_py() for i in hits}
    return dict(sorted(labels.items()))


def _is_sum(row: np.ndarray, others: np.ndarray, at_least: int) -> bool:
    # A column with one term would equal its sum by chance.
    terms = np.count_nonzero(np.nan_to_num(others), axis=0)
    telling = ~np.isnan(row) & (terms > at_least)
    return telling.sum() >= at_least and _agree(row[telling], np.nansum(others[:, telling], axis=0))


def _agree(row: np.ndarray, expected: np.ndarray) -> bool:
    """Whether most of the row's numbers are as expected, give or take rounding."""
    return 2 * np.isclose(row, expected, rtol=2e-3, atol=0).sum() > (~np.isnan(row)).sum()
