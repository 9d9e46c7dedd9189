"""Rows among the data that are not data: blank rows, footnotes and totals."""

import re
import reprlib
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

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
_MEAN_ALONE = re.compile(f"(?i)(?:{_MEAN}):?")
_LABEL = f"(?i)(?:^| )(?:{_TOTAL})(?:$|[ :])|^(?:{_MEAN}):?$"
_REMARK = re.compile(r"^(?:\*|# |\d\) ?\D|[^\W\d]+ ?: )|(?:\S+ +){8}")
_LABEL_COLUMNS = 3
_LONG_ODDS = 1_000  # against a row being the sum of the others by chance
_TAIL = 8  # rows at the end that may be statistics
_MOST_TOTALS = 1_000  # more such labels than this in a block are a category


def data_rows(block: Block, options: ReadOptions, notes: list[str], *, first: bool, last: bool) -> Block:
    """The block with only its data rows. Each footnote and total that is set aside gets a note."""
    block = block.without(blank_rows(block.columns))
    if last:
        block = _set_aside(block, _footnotes(block), "a footnote", notes)
    if not len(block.rows):
        return block
    return _set_aside(block, _totals(block, options, notes, first, last), "a row of totals", notes)


def footnote_note(row: int, cells: Sequence[str]) -> str:
    """The note for a footnote that was set aside."""
    return _note(row, cells, "a footnote")


def _note(row: int, cells: Sequence[str], what: str) -> str:
    return f"Set aside row {row} ({_gist(cells)}) as {what}."


def _gist(cells: Sequence[str]) -> str:
    return reprlib.repr(" ".join(filter(None, cells)))


def _set_aside(block: Block, positions: list[int], what: str, notes: list[str]) -> Block:
    notes += [_note(block.rows[i], _cells(block, i), what) for i in positions[:5]]
    if len(positions) > 5:
        notes.append(
            f"Set aside {len(positions) - 5} more such rows, down to row {block.rows[positions[-1]]}."
        )
    return block.without(np.array(positions, int))


def _cells(block: Block, position: int) -> list[str]:
    return list(_each_cell(block, position))


def _each_cell(block: Block, position: int) -> Iterator[str]:
    return (as_text(column[position : position + 1])[0].as_py() or "" for column in block.columns)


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


def _footnotes(block: Block) -> list[int]:
    """The last rows, where they are lone texts that read as remarks or stand below the widest gap.

    In doubt a row stays: it may be a site with no values, and without values it cannot sway the map.
    """
    top, gaps = len(block.rows), np.diff(block.rows)
    texts = {}
    for i in range(top - 1, 0, -1):
        filled = dict(islice(((j, cell) for j, cell in enumerate(_each_cell(block, i)) if cell), 3))
        if len(filled) > 1 + (len(block.columns) > 4) or len(block.columns) == 1:
            break
        if any(map(looks_numeric, filled.values())):
            break
        texts[i] = filled
    if not texts:
        return []
    last_row = _cells(block, min(texts) - 1)
    for i, filled in texts.items():
        (j, cell), *more = filled.items()
        among_numbers = looks_numeric(last_row[j]) and " " in cell
        if (not more and (among_numbers or _REMARK.search(cell))) or gaps[i - 1] > gaps[: i - 1].max(
            initial=1
        ):
            top = i
    return list(range(top, len(block.rows)))


def _totals(block: Block, options: ReadOptions, notes: list[str], first: bool, last: bool) -> list[int]:
    """Rows that the other rows add up to, and last rows that are plainly labelled as statistics."""
    labelled, end = _labelled_rows(block), len(block.rows) - 1
    ends = [0, end] if first and last and end >= 4 else []
    values = _numbers(block, options) if labelled or ends else None
    if values is None:
        return []
    others = {i: _Sums.of(np.delete(values, i, axis=0)) for i in ends}
    summing = [i for i in ends if others[i].match(values[i], at_least=2)]
    found = {i for i in summing if others[i].odds(values[i]) >= _LONG_ODDS} | _labelled_sums(values, labelled)
    if last:
        found |= {i for i in labelled if i > end - _TAIL and _is_summary(block, values, labelled, i)}
        tail = range(min((i for i in found if i > max(0, end - _TAIL)), default=end) + 1, end + 1)
        found |= {i for i in tail if any(map(_STATISTIC.fullmatch, _cells(block, i)[:_LABEL_COLUMNS]))}
    suspects = [
        *summing,
        *(i for i, label in labelled.items() if not _MEAN_ALONE.fullmatch(label) or (last and i == end)),
    ]
    for i in [i for i in suspects if i not in found][:1]:
        row = f"Row {block.rows[i]} ({_gist(_cells(block, i))})"
        notes.append(f"{row} is read as data; delete it if it is a total of other rows.")
    return sorted(found)


def _numbers(block: Block, options: ReadOptions) -> np.ndarray | None:
    parsed = (read_cells(column, block.rows, (), options.decimal) for column in block.columns)
    columns = [values for values, seen in parsed if seen.numbers > seen.words]
    return np.column_stack(columns).astype(float) if columns else None


def _labelled_sums(values: np.ndarray, labelled: dict[int, str]) -> set[int]:
    """Labelled rows that are the sum of all others, or of those since the last label."""
    plain = _Sums.of(np.delete(values, list(labelled), axis=0))
    runs = zip([-1, *labelled], labelled, strict=False)
    return {
        i for above, i in runs if _Sums.of(values[above + 1 : i]).match(values[i]) or plain.match(values[i])
    }


def _is_summary(block: Block, values: np.ndarray, labelled: dict[int, str], i: int) -> bool:
    """Whether a row near the end is labelled as the one total and is no ordinary row, or is the mean."""
    if list(labelled.values()).count(labelled[i]) > 1:
        return False
    above = np.delete(values[:i], [j for j in labelled if j < i], axis=0)
    if _TOTAL_ALONE.fullmatch(labelled[i]):  # Total is also a company, and Somme a river
        highest = np.fmax.reduce(above, initial=-np.inf)
        unusual = (values[i] > highest) | (np.isnan(values[i]) & ~np.isnan(above).any(axis=0))
        under_a_number = looks_numeric(_cells(block, max(0, i - 1))[_cells(block, i).index(labelled[i])])
        return i >= len(values) - 2 and (under_a_number or labelled[i].endswith(":") or unusual.mean() > 0.5)
    below = (_cells(block, j)[:_LABEL_COLUMNS] for j in range(i + 1, len(values)))
    if not _MEAN_ALONE.fullmatch(labelled[i]) or not all(
        any(map(_STATISTIC.fullmatch, row)) for row in below
    ):
        return False
    known = np.ma.masked_invalid(above)
    near = np.abs(values[i] - known.mean(axis=0)) <= 0.1 * known.std(axis=0)
    return len(above) > 2 and bool(2 * near.filled(False).sum() > (~np.isnan(values[i])).sum())


def _labelled_rows(block: Block) -> dict[int, str]:
    labels: dict[int, str] = {}
    for column in block.columns[:_LABEL_COLUMNS]:
        if pa.types.is_primitive(column.type):
            continue
        if pa.types.is_string(column.type) and text_bytes(column)[0].max(initial=0) <= ord("9"):
            continue
        text = as_text(column)
        hits = pc.indices_nonzero(pc.match_substring_regex(text, _LABEL)).to_pylist()
        if len(hits) <= min(_MOST_TOTALS, len(block.rows) // 2):
            labels |= {i: text[i].as_py() for i in hits}
    return dict(sorted(labels.items()))


class _Sums(NamedTuple):
    sums: np.ndarray
    terms: np.ndarray

    @classmethod
    def of(cls, rows: np.ndarray) -> "_Sums":
        with np.errstate(over="ignore", invalid="ignore"):
            return cls(np.nansum(rows, axis=0), np.count_nonzero(np.abs(rows) > 0, axis=0))

    def match(self, row: np.ndarray, at_least: int = 1) -> bool:
        """Whether the row holds these sums. Few columns, or few terms, would agree by chance."""
        telling = ~np.isnan(row) & (self.terms > at_least)
        agreeing = telling & self._near(row)
        return bool(telling.sum() >= at_least and 2 * agreeing.sum() > telling.sum())

    def odds(self, row: np.ndarray) -> float:
        """Roughly the odds against so many of the row's numbers being these sums. Small counts often are."""
        agreeing = np.abs(row[(self.terms > 2) & self._near(row)])
        return float(np.where(agreeing % 1, 100, agreeing.clip(1, 100))[:20].prod())

    def _near(self, row: np.ndarray) -> np.ndarray:
        return np.isclose(row, self.sums, rtol=0.002, atol=0)
