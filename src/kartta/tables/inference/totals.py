"""Rows that are labelled as a total or a mean and bear the label out, and an end row that is the sum."""

import re
from itertools import islice, pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kartta.tables.cells import as_text, read_cells, text_bytes
from kartta.tables.inference.preview import gist
from kartta.tables.numerals import looks_numeric
from kartta.tables.options import ReadOptions
from kartta.tables.raw import Block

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
_LABEL_COLUMNS = 3
_FEWEST_TERMS, _FEW_COLUMNS = 4, 12
_TAIL = 8  # rows at the end that may be statistics
_MOST_TOTALS = 1_000  # more such labels than this in a block are a category


def find_totals(block: Block, options: ReadOptions, notes: list[str], last: bool) -> list[int]:
    """The positions of labelled sums and, in the `last` block, of the statistics at its end."""
    labelled, end = _labelled_rows(block), len(block.rows) - 1
    if last and not labelled and _ends_in_its_sum(block, options):
        return [end]
    if last and not labelled and _starts_with_its_sum(block, options):
        return [0]
    if not labelled or (values := _numbers(block, options)) is None:
        return []
    marks = values[list(labelled)]
    values[list(labelled)] = np.where(marks == -1, np.nan, marks)  # a total's unit, in an earlier result
    grand, runs = _sums(np.delete(values, list(labelled), axis=0)), pairwise([-1, *labelled])
    found = {i for above, i in runs if _agrees(values[i], _sums(values[above + 1 : i]))}
    found |= {i for i in labelled if _agrees(values[i], grand)}
    if last:
        found |= {i for i in labelled if i > end - _TAIL and _is_summary(block, values, labelled, i)}
        tail = range(min((i for i in found if i > max(0, end - _TAIL)), default=end) + 1, end + 1)
        found |= {i for i in tail if _names_a_statistic(block, i)}
    for i, label in labelled.items():
        if i not in found and (not _MEAN_ALONE.fullmatch(label) or (last and i == end)):
            row = f"Row {block.rows[i]} ({gist(block.cells(i))})"
            notes.append(f"{row} is read as data; delete it if it is a total of other rows.")
            break
    return sorted(found)


def _ends_in_its_sum(block: Block, options: ReadOptions) -> bool:
    """Whether the last row is the sum of the rest, in more columns and rows than chance would give."""
    if len(block.rows) <= _FEWEST_TERMS:
        return False
    # A look at the last rows of a few columns spares most tables the sums.
    tail = _numbers(
        Block([column[-_TAIL:] for column in block.columns[:_FEW_COLUMNS]], block.rows[-_TAIL:]), options
    )
    if tail is None or not (np.abs(tail[-1]) > np.fmax.reduce(np.abs(tail[:-1]))).any():
        return False
    # Most columns must agree, so in a wide table some of an even sample will.
    if (step := len(block.columns) // (4 * _FEW_COLUMNS)) > 1:
        some = _numbers(Block(block.columns[::step], block.rows), options)
        if some is not None and not np.isclose(some[-1], _sums(some[:-1]), rtol=0.002, atol=0).any():
            return False
    if (values := _numbers(block, options)) is None:
        return False
    sums = _sums(values[:-1])
    exact = np.isclose(values[-1], sums, rtol=0.002, atol=0) & (
        np.count_nonzero(values[:-1], axis=0) >= _FEWEST_TERMS
    )
    return bool(exact.sum() >= 2 and _agrees(values[-1], sums))


def _starts_with_its_sum(block: Block, options: ReadOptions) -> bool:
    """The same of the first row. A look at the top spares most tables being turned over."""
    top = Block([column[:_TAIL] for column in block.columns[:_FEW_COLUMNS]], block.rows[:_TAIL])
    head = _numbers(top, options) if len(block.rows) > _FEWEST_TERMS else None
    if head is None or not (np.abs(head[0]) > np.fmax.reduce(np.abs(head[1:]))).any():
        return False
    return _ends_in_its_sum(Block([column[::-1] for column in block.columns], block.rows[::-1]), options)


def _labelled_rows(block: Block) -> dict[int, str]:
    labels: dict[int, str] = {}
    for column in block.columns[:_LABEL_COLUMNS]:
        if pa.types.is_primitive(column.type):
            continue
        if pa.types.is_string(column.type) and text_bytes(column)[0].max(initial=0) <= ord(":"):
            continue
        text = as_text(column)
        hits = pc.indices_nonzero(pc.match_substring_regex(text, _LABEL)).to_pylist()
        if len(hits) <= min(_MOST_TOTALS, len(block.rows) // 2):
            labels |= {i: text[i].as_py() for i in hits}
    return dict(sorted(labels.items()))


def _numbers(block: Block, options: ReadOptions) -> np.ndarray | None:
    parsed = (read_cells(column, block.rows, (), options.decimal) for column in block.columns)
    columns = [values for values, seen in parsed if seen.numbers > seen.words and not seen.undetected]
    return np.column_stack(columns).astype(float) if columns else None


def _sums(rows: np.ndarray) -> np.ndarray:
    """Each column's sum; NaN where it has fewer than two terms, which would agree by chance."""
    with np.errstate(over="ignore", invalid="ignore"):
        return np.where(np.count_nonzero(np.abs(rows) > 0, axis=0) > 1, np.nansum(rows, axis=0), np.nan)


def _agrees(row: np.ndarray, sums: np.ndarray) -> bool:
    """Whether most of a row's numbers are these sums, up to rounding."""
    telling = ~np.isnan(row) & ~np.isnan(sums)
    return bool(2 * np.isclose(row, sums, rtol=0.002, atol=0).sum() > telling.sum())


def _names_a_statistic(block: Block, position: int) -> bool:
    return any(map(_STATISTIC.fullmatch, islice(block.cells(position), _LABEL_COLUMNS)))


def _is_summary(block: Block, values: np.ndarray, labelled: dict[int, str], i: int) -> bool:
    """Whether a row near the end is labelled as the one total and is no ordinary row, or is the mean."""
    if list(labelled.values()).count(labelled[i]) > 1:
        return False
    above = np.delete(values[:i], [j for j in labelled if j < i], axis=0)
    if _TOTAL_ALONE.fullmatch(labelled[i]):  # Total is also a company, and Somme a river
        highest = np.fmax.reduce(above, initial=-np.inf)
        unusual = (values[i] > highest) | (np.isnan(values[i]) & ~np.isnan(above).any(axis=0))
        cells_above = list(block.cells(max(0, i - 1)))
        under_a_number = looks_numeric(cells_above[list(block.cells(i)).index(labelled[i])])
        return i >= len(values) - 2 and (under_a_number or labelled[i].endswith(":") or unusual.mean() > 0.5)
    below = range(i + 1, len(values))
    if not _MEAN_ALONE.fullmatch(labelled[i]) or not all(_names_a_statistic(block, j) for j in below):
        return False
    known = np.ma.masked_invalid(above)
    near = np.abs(values[i] - known.mean(axis=0)) <= 0.1 * known.std(axis=0)
    return len(above) > 2 and bool(2 * near.filled(False).sum() > (~np.isnan(values[i])).sum())
