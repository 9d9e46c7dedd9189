"""Python values, as a workbook or JSON gives them, to typed columns."""

import datetime
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from kartta.tables.arrow_types import INSTANT, MIXED, is_number
from kartta.tables.cells import as_text, without_missing_marks

_TYPES = {
    frozenset({int}): pa.int64(),
    frozenset({float}): pa.float64(),
    frozenset({int, float}): pa.float64(),
    frozenset({bool}): pa.bool_(),
    frozenset({datetime.date}): pa.date32(),
    frozenset({datetime.datetime}): INSTANT,
    frozenset({datetime.date, datetime.datetime}): INSTANT,  # a workbook gives midnight as a date
    frozenset({datetime.time}): pa.time64("us"),
    frozenset({datetime.timedelta}): pa.duration("us"),
}
_DIGITS = re.compile(r"[0-9]+(?:[eE][0-9]+)?")
_SECTION = re.compile(r"[0-9]+\.[1-9][0-9]*")


def type_for(classes: set[type]) -> pa.DataType:
    """The type of a column whose cells are of these classes. With any text it is `MIXED`."""
    return _TYPES.get(frozenset(classes - {type(None)}), MIXED)


def column_of(cells: Sequence[Any], kind: pa.DataType) -> pa.Array:
    """Among text, stored numbers stay beside their spelling, so that no decimal mark is applied to them."""
    if kind == pa.float64():
        return pa.array(np.array(cells, float), from_pandas=True)
    if kind == INSTANT:
        return pa.array(np.array(cells, "datetime64[us]"))
    if kind != MIXED:
        return pa.array(cells, kind)
    numbers = pa.array([float(cell) if type(cell) in (int, float) else None for cell in cells], pa.float64())
    text = pa.array([text_of(cell) or None for cell in cells], pa.string())
    return pa.StructArray.from_arrays([text, numbers], fields=MIXED)


def text_of(cell: Any) -> str:
    """A cell as a spreadsheet shows it, but with every digit and with dates in ISO form."""
    if cell is None:
        return ""
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    return str(cell)


def code_columns(columns: Sequence[pa.Array]) -> frozenset[int]:
    """The columns of digits that were stored as text on purpose.

    Measurements also end up as text: by an export, or by a decimal mark that the spreadsheet did not expect.
    So decimals are read as numbers, and so are whole numbers if the table stores most of its own as text.
    """
    stored, digits, sections = 0, set(), set()
    for j, column in enumerate(columns):
        if is_number(column.type) or (
            column.type == MIXED and column.field("number").null_count < len(column)
        ):
            stored += 1
        elif column.type == MIXED:
            texts = without_missing_marks(as_text(column)).drop_null().unique().to_pylist()
            if texts and all(map(_DIGITS.fullmatch, texts)):
                digits.add(j)
            elif all(map(_SECTION.fullmatch, texts)) and len(set(map(float, texts))) < len(texts):
                sections.add(j)  # 1.1 and 1.10 differ
    return frozenset(sections | digits if len(digits) <= stored else sections)
