"""Python values, as a workbook or JSON gives them, to columns of cells."""

import datetime
from collections.abc import Sequence
from typing import Any

import pyarrow as pa


def column_of(cells: Sequence[Any]) -> pa.Array:
    """Stored numbers stay beside their text, so that no decimal mark is ever applied to them."""
    numbers = pa.array([float(cell) if type(cell) in (int, float) else None for cell in cells], pa.float64())
    text = pa.array([text_of(cell) for cell in cells], pa.string())
    return pa.StructArray.from_arrays([text, numbers], ["text", "number"])


def text_of(cell: Any) -> str:
    if cell is None:
        return ""
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    if isinstance(cell, datetime.datetime):
        return cell.isoformat(" ")
    return str(cell)
