"""Rows that are labelled as a total or a mean and bear the label out, and an end row that is the sum."""

import re
from itertools import islice, pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kartta.tables.cells import as_text, text_bytes
from kartta.tables.inference.preview import gist
from kartta.tables.inference.sums import Ledger, Sums, numbers_in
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


def find_totals(
    block: Block, options: ReadOptions, notes: list[str], ledger: Ledger | None, first: bool, last: bool
) -> list[int]:
    """The positions of the sums and, in the `last` block, of the statistics at its end.

    A table that has other blocks than this has a `ledger`.
    """
    labelled, end = labelled_rows(block), len(block.rows) - 1
    if not labelled:
        ends = [end] * last + [0] * first
        return next(([i] for i in ends if _is_the_sum(block, i, options, ledger)), [])
    values = numbers_in(block, options)
    if not (numeric := ~np.isnan(values).all(axis=0)).any():
        return []
    marks = values[list(labelled)]
    values[list(labelled)] = np.where(marks == -1, np.nan, marks)  # a total's unit, in an earlier result
    grand = Sums.of(np.delete(values, list(labelled), axis=0))
    runs = [Sums.of(values[above + 1 : i]) for above, i in pairwise([-1, *labelled])]
    if ledger:
        grand, runs[0] = ledger.with_other_blocks(block, grand), ledger.with_run_above(block, runs[0])
    found = {
        i
        for i, run in zip(labelled, runs, strict=True)
        if run.agree_with(values[i]) or grand.agree_with(values[i])
    }
    values = values[:, numeric]
    if last:
        found |= {i for i in labelled if i > end - _TAIL and _is_summary(block, values, labelled, i)}
        tail = range(min((i for i in found if i > max(0, end - _TAIL)), default=end) + 1, end + 1)
        found |= {i for i in tail if _names_a_statistic(block, i)}
    for i, label in labelled.items():
        # "Average" in several rows is a grade.
        lone_end = last and i == end and list(labelled.values()).count(label) == 1
        if i not in found and (lone_end or not _MEAN_ALONE.fullmatch(label)):
            row = f"Row {block.rows[i]} ({gist(block.cells(i))})"
            notes.append(f"{row} is read as data; delete it if it is a total of other rows.")
            break
    return sorted(found)


def _is_the_sum(block: Block, i: int, options: ReadOptions, ledger: Ledger | None) -> bool:
    """Whether the first or last row is the sum of the rest, in more columns and rows than by chance."""
    if len(block.rows) <= _FEWEST_TERMS:
        return False
    # A look at the nearest rows of a few columns spares most tables the sums.
    near = slice(-_TAIL, None) if i else slice(_TAIL)
    if not _is_largest(numbers_in(block, options, slice(_FEW_COLUMNS), near), -1 if i else 0).any():
        return False

    def may_be(values: np.ndarray) -> bool:
        if ledger:  # the sum of over a block of rows stands out, so few tables need the ledger's pass
            return bool(_is_largest(values, i, 2).sum() >= np.count_nonzero(~np.isnan(values[i])) / 2)
        return bool(np.isnan(values).all() or Sums.of(np.delete(values, i, axis=0)).matched(values[i]).any())

    # Most columns must agree, so in a wide table some of an even sample will.
    step = len(block.columns) // (4 * _FEW_COLUMNS)
    if step > 1 and not may_be(numbers_in(block, options, slice(None, None, step))):
        return False
    if not may_be(values := numbers_in(block, options)):
        return False
    sums = Sums.of(np.delete(values, i, axis=0))
    sums = ledger.with_other_blocks(block, sums) if ledger else sums
    return bool(sums.matched(values[i], _FEWEST_TERMS).sum() >= 2 and sums.agree_with(values[i]))


def _is_largest(values: np.ndarray, i: int, times: float = 1) -> np.ndarray:
    return np.abs(values[i]) / times > np.fmax.reduce(np.abs(np.delete(values, i, axis=0)))


def labelled_rows(block: Block) -> dict[int, str]:
    """The labels that say total or mean, by their row's position."""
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
