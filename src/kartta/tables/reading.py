"""From a file of any format, a DataFrame or an array to a typed table."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from kartta.errors import DataError
from kartta.tables.formats import open_file
from kartta.tables.frames import from_array, from_frame
from kartta.tables.inference.column_types import TypeOverrides
from kartta.tables.options import Dialect, ReadOptions, name_key
from kartta.tables.parsing import parse
from kartta.tables.table import Table

_DEFAULTS = ReadOptions()
Columns = Collection[str] | Callable[[list[str]], Collection[str]]


def read_table(
    path: str | PathLike[str],
    *,
    sheet: str | int | None = None,
    sep: str | None = None,
    decimal: str | None = None,
    header_row: int | None = None,
    missing: Sequence[str | float] = (),
    encoding: str = "utf-8",
    text: Collection[str] = (),
) -> pd.DataFrame:
    """Read a text table, workbook, Parquet file or folder, .npy or SOM_PAK file.

    Columns of numbers get numeric dtypes. All others, and those named in `text`, are text as
    written. `attrs["notes"]` says what was skipped or assumed. `ReadOptions` explains the options.
    """
    options = ReadOptions(sheet, sep, decimal, header_row, missing, encoding)
    with open_table(path, options, text=[text] if isinstance(text, str) else text) as table:
        return table.frame()


def open_table(
    source: str | PathLike[str] | pd.DataFrame | np.ndarray,
    options: ReadOptions = _DEFAULTS,
    *,
    text: Collection[str] = (),
    lenient: Columns = (),
    verbatim: Columns = (),
    numeric: Collection[str] | None = None,
) -> Table:
    """Parse a file, or wrap a DataFrame or array, as a `Table` that can be gone over in chunks.

    A column of numbers with a stray cell is an error, unless it is in `lenient`: then it is text.
    Columns in `text` are always text. With `numeric`, those columns must be numbers and all
    others are lenient. Columns in `verbatim` are text too, unless the file stores them as numbers,
    so that 1.10 is written back as 1.10. Names match by `name_key`, and a function may choose them
    from those of the table.
    """

    def overrides(names: list[str]) -> TypeOverrides:
        def keys(columns: Columns) -> set[str]:
            return set(map(name_key, columns(names) if callable(columns) else columns))

        required = None if numeric is None else keys(numeric)
        return TypeOverrides(keys(text), keys(lenient), keys(verbatim), required)

    if isinstance(source, pd.DataFrame):
        return _wrap_frame(source, options, overrides)
    if not isinstance(source, str | PathLike):
        return parse(from_array(np.asarray(source)), options, overrides, bounded=True)
    try:
        return parse(open_file(Path(source), options), options, overrides, bounded=True)
    except (OSError, pa.ArrowException, UnicodeError) as error:
        reason = getattr(error, "strerror", None) or str(error).partition("\n")[0].rstrip(".")
        raise DataError(f"Cannot read {source}: {reason}.") from None


def _wrap_frame(
    frame: pd.DataFrame, options: ReadOptions, overrides: Callable[[list[str]], TypeOverrides]
) -> Table:
    attrs = frame.attrs
    still_text = {name for name in attrs.get("text", ()) if name in frame and frame[name].dtype.kind == "O"}
    raw = from_frame(frame)
    text = raw.text | {j for j, name in enumerate(frame.columns) if name in still_text}
    table = parse(replace(raw, text=text), options, overrides, bounded=False)
    table.dialect = Dialect(attrs.get("sep", ","), attrs.get("decimal", "."))
    table.notes = list(dict.fromkeys([*attrs.get("notes", ()), *table.notes]))
    table.labels = [name for name in attrs.get("labels", ()) if name in table.columns]
    if attrs.get("row_names") in table.columns:
        table.row_names = attrs["row_names"]
    return table
