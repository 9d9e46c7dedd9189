"""Columns as the values that a spreadsheet's cells can hold without loss."""

import datetime
import math
from decimal import Decimal

import pyarrow as pa

from kartta.tables.arrow_types import MIXED, is_number, spelled

DATE_FORMATS = {
    datetime.datetime: "yyyy-mm-dd hh:mm:ss",
    datetime.date: "yyyy-mm-dd",
    datetime.time: "hh:mm:ss",
}
_DIGITS, _FIRST_YEAR = 15, 1901  # Excel's calendar is wrong in 1900, and has nothing before


def sheet_values(column: pa.Array) -> list:
    """Booleans, numbers, dates and times where a cell can hold them; otherwise text, or None."""
    kind, types = column.type, pa.types
    if types.is_dictionary(kind):
        return sheet_values(column.dictionary_decode())
    if kind == MIXED:
        pairs = zip(column.field("number").to_pylist(), column.field("text").to_pylist(), strict=True)
        return [text if number is None else number for number, text in pairs]
    moments = types.is_date(kind) or types.is_time(kind) or (types.is_timestamp(kind) and not kind.tz)
    if is_number(kind) or types.is_boolean(kind) or types.is_decimal(kind) or moments:
        return [value if _fits(value) else str(value) for value in _python_values(column)]
    return spelled(column).to_pylist()


def _python_values(column: pa.Array) -> list:
    if pa.types.is_floating(column.type):  # widened as it is, a float32's 0.1 would be 0.10000000149
        wide = column if column.type == pa.float64() else column.cast(pa.string()).cast(pa.float64())
        return [None if value is None or math.isnan(value) else value for value in wide.to_pylist()]
    if pa.types.is_timestamp(column.type):
        column = column.cast(pa.timestamp("us"), safe=False)
    return column.to_pylist()


def _fits(value: object) -> bool:
    if isinstance(value, float):
        return math.isfinite(value)
    if isinstance(value, int):
        return abs(value) < 10**_DIGITS
    if isinstance(value, Decimal):
        return len(value.normalize().as_tuple().digits) <= _DIGITS
    return not isinstance(value, datetime.date) or value.year >= _FIRST_YEAR
