"""Conditions on rows, such as `depth>=5`. They are parsed, and never run as code."""

import operator
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from kartta.atlas.column_stats import ColumnStats
from kartta.atlas.names import Names
from kartta.errors import DataError, UsageError
from kartta.tables import Table, name_key
from kartta.tables.views import selected
from kartta.wording import listed, option

_ORDERS: dict[str, Callable] = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_SIGN = re.compile("[<>!=]=|[<>=]")
_DATE = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d)?)?")


class Condition(NamedTuple):
    """A column, a sign, and the text after it."""

    column: str
    sign: str
    value: str

    def holds(self, cells: pd.Series, decimal: str) -> np.ndarray:
        """For each cell. An empty one equals only the empty value, and is neither less nor more than any."""
        if self.sign in _ORDERS:
            if cells.dtype.kind not in "iufM":  # ids and categories are read as text, whatever they hold
                cells = pd.to_numeric(cells.str.replace(decimal, "."), errors="coerce")
            return np.asarray(_ORDERS[self.sign](*self._comparable(cells, self.value)))
        values = [_unquoted(part) for part in self.value.split(",")]
        if cells.dtype.kind in "iufM":
            tests = [operator.eq(*self._comparable(cells, value)) for value in values if value]
        else:
            keys = set(map(name_key, [self.value, *values]))
            tests = [cells.isin([cell for cell in cells.dropna().unique() if name_key(cell) in keys])]
        return np.any([*tests, cells.isna() & ("" in values)], axis=0) != (self.sign == "!=")

    def _comparable(self, cells: pd.Series, value: str) -> tuple[pd.Series, Any]:
        is_date = cells.dtype.kind == "M"
        try:
            if not is_date:
                return cells, int(value) if value.isdigit() else float(value)
            if written := _DATE.fullmatch(value):
                return cells if written[1] else cells.dt.floor("D"), pd.Timestamp(value)
        except ValueError:
            pass
        wanted = "a date such as 2024-03-31" if is_date else "a number such as 1500.5"
        raise UsageError(
            f"{option('where')} compares {self.column!r} with {value!r}, which is not {wanted}; "
            "each condition is one comparison."
        )


def readings(text: str) -> Iterator[Condition]:
    """Each way to read a condition, since a column's name may hold a sign too."""
    if not _SIGN.search(text):
        raise UsageError(f'{option("where")} must compare, as in site=A or "depth>=5", not {text!r}.')
    for sign in _SIGN.finditer(text):
        yield Condition(_unquoted(text[: sign.start()]), sign[0], _unquoted(text[sign.end() :]))


def columns_in(conditions: Sequence[str]) -> list[str]:
    """Every name that the conditions may speak of."""
    return [reading.column for text in conditions for reading in readings(text)]


def rows_where(table: Table, texts: Sequence[str], codes: bool) -> Table:
    """The rows that meet every condition. With `codes`, a missing-value code has no size, as a gap."""
    names, conditions = Names(table.columns), []
    for text in texts:
        each = list(readings(text))
        found = next((reading for reading in each if names.find(reading.column)), each[0])
        conditions.append(found._replace(column=names.one(option("where"), found.column)))
    sized = {each.column for each in conditions if each.sign in _ORDERS} & set(table.numeric)
    gaps = ColumnStats.of(table, table, (), 0).without_codes(table, {}, True).codes if codes and sized else {}

    def holds(condition: Condition, chunk: pd.DataFrame) -> np.ndarray:
        cells = chunk[condition.column]
        if condition.sign in _ORDERS and condition.column in gaps:
            cells = cells.mask(cells.isin(list(gaps[condition.column])))
        return condition.holds(cells, table.dialect.decimal)

    met = np.hstack([[holds(condition, chunk) for condition in conditions] for chunk in table])
    for text, condition, rows in zip(texts, conditions, met, strict=True):
        if not rows.any():
            some = listed(list(map(str, next(iter(table))[condition.column].dropna().unique())), 5)
            raise DataError(f"No row meets {option('where', text)}; the column holds {some or 'nothing'}.")
    if not (keep := np.logical_and.reduce(met)).any():
        raise DataError(f"No row meets every {option('where')}; for either of two values, write COLUMN=A,B.")
    return selected(table, keep)


def _unquoted(text: str) -> str:
    text = text.strip()
    return text[1:-1] if re.fullmatch("\"[^\"]*\"|'[^']*'", text) else text
