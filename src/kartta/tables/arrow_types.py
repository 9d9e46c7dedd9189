"""What Arrow's many types are to a map: numbers, dates or text."""

import json

import numpy as np
import pandas as pd
import pandas.core.arrays.arrow.extension_types  # without it, a period in Parquet is a bare integer
import pyarrow as pa
import pyarrow.compute as pc

INSTANT = pa.timestamp("us")
# A workbook's column, where each cell has a type of its own. `number` is null in a cell of text.
MIXED = pa.struct([("text", pa.string()), ("number", pa.float64())])


def is_number(kind: pa.DataType) -> bool:
    return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind))


def is_string(kind: pa.DataType) -> bool:
    return kind in (pa.string(), pa.large_string(), pa.string_view())


def is_date(kind: pa.DataType) -> bool:
    return pa.types.is_timestamp(kind) or pa.types.is_date(kind) or _extension(kind) == "pandas.period"


def is_never_measured(kind: pa.DataType) -> bool:
    """Whether a type is text to a map, whatever its values look like: a category, boolean, list or such."""
    open_to_numbers = pa.types.is_decimal(kind) or pa.types.is_null(kind) or kind == MIXED
    return not (is_number(kind) or is_string(kind) or is_date(kind) or open_to_numbers)


def numbers_or_text(array: pa.Array) -> pa.Array:
    """Numbers and mixed cells as they are, decimals as floats, and every other type as text."""
    kind = array.type
    if pa.types.is_float16(kind):
        return array.cast(pa.float32())
    if pa.types.is_decimal(kind) and kind.scale:  # a whole one may be a code
        return array.cast(pa.string()).cast(pa.float64())  # Arrow's direct cast is not the nearest float
    return array if is_number(kind) or kind == MIXED else spelled(array)


def instants(array: pa.Array) -> pa.Array:
    """Dates as comparable moments: a period's start, and UTC where there is a zone."""
    if _extension(array.type):
        array = pa.array(array.to_pandas().dt.start_time)
    if pa.types.is_timestamp(array.type):
        array = array.view(pa.timestamp(array.type.unit))
    return array.cast(INSTANT, safe=False)


def common_type(kinds: list[pa.DataType]) -> pa.DataType:
    """The type that holds a column of every file."""
    if all(kind == kinds[0] for kind in kinds):
        return kinds[0]
    try:
        schemas = [pa.schema([("", kind)]) for kind in kinds]
        return pa.unify_schemas(schemas, promote_options="permissive").types[0]
    except pa.ArrowException:
        return pa.string()


def spelled(array: pa.Array) -> pa.Array:
    """Any type as text: ISO for dates and times, JSON for lists, and hex for bytes that are no text."""
    kind = array.type
    if kind == MIXED:
        return array.field("text")
    if pa.types.is_dictionary(kind):
        return _each_spelled(array.dictionary).take(array.indices)
    if pa.types.is_boolean(kind):
        return pc.if_else(array, "True", "False")
    if pa.types.is_timestamp(kind) and kind.tz:
        return _with_offset(array)
    if pa.types.is_timestamp(kind) or pa.types.is_time(kind):
        return pc.replace_substring_regex(array.cast(pa.string()), r"\.0+$", "")
    if pa.types.is_duration(kind) or is_never_measured(kind) or _extension(kind):
        return _each_spelled(array)
    return array.cast(pa.string())


def null_where(absent: pa.Array, text: pa.Array) -> pa.Array:
    """Text without some cells. Given a single None, older Arrows corrupt text that is a slice."""
    return pc.if_else(absent, pa.nulls(len(text), text.type), text)


def _extension(kind: pa.DataType) -> str:
    return getattr(kind, "extension_name", "")


def _with_offset(moments: pa.Array) -> pa.Array:
    """Local times with their offsets. pandas finds those, since Arrow has no table of zones on Windows."""
    local = moments.to_pandas().dt
    clock = local.tz_localize(None)
    codes, shifts = pd.factorize((clock - local.tz_convert(None)).dt.total_seconds().fillna(0))
    offsets = [f"{'-' if s < 0 else '+'}{abs(s) // 3600:02.0f}:{abs(s) // 60 % 60:02.0f}" for s in shifts]
    return pc.binary_join_element_wise(
        spelled(pa.array(clock)), pa.array(offsets, pa.string()).take(codes), ""
    )


def _each_spelled(array: pa.Array) -> pa.Array:
    values = array.to_pandas() if _extension(array.type).startswith("pandas.") else array.to_pylist()
    absent = np.asarray(array.is_null())
    return pa.array([_spelled_value(value) for value in values], pa.string(), mask=absent)


def _spelled_value(value: object) -> str:
    if isinstance(value, bytes):
        text = value.decode(errors="replace")
        return text if text.isprintable() and "\ufffd" not in text else f"0x{value.hex()}"
    if isinstance(value, pd.Timedelta) and not value.nanoseconds:  # the same text in every unit
        return str(value.to_pytimedelta())
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=_spelled_value)
    return str(value)
