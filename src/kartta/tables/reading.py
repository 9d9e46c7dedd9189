"""From a file of any format, a DataFrame or an array to a typed table."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from kartta.tables.formats import open_file
from kartta.tables.frames import from_array, from_frame
from kartta.tables.inference.column_types import TypeOverrides
from kartta.tables.objects import as_table
from kartta.tables.options import Dialect, ReadOptions, name_key
from kartta.tables.originals import unreadable_as_error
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
    date_order: str | None = None,
    text: Collection[str] = (),
) -> pd.DataFrame:
    """Read a table from a file of any format that kartta knows.

    Parameters
    ----------
    path : str or path-like
        The file, or a folder of Parquet files.
    sheet : str or int, optional
        A workbook's sheet, by name or by position from 1, or a variable of a .mat file. By default, the
        first that holds a table.
    sep : str, optional
        One character, "tab" or "space". By default it is found.
    decimal : {".", ","}, optional
        The decimal mark. By default it is found.
    header_row : int, optional
        The row of names, from 1, or 0 for none. By default it is found.
    missing : sequence of str or float, optional
        Values that are missing in every column, such as -9999.
    encoding : str, default="utf-8"
        The encoding of a text file. It is never guessed.
    date_order : {"dmy", "mdy", "ymd"}, optional
        The order of day, month and year in dates such as 01/02/2024, which are otherwise text if no cell
        shows it.
    text : collection of str, optional
        Columns to keep as text, whatever they hold.

    Returns
    -------
    pandas.DataFrame
        Columns of numbers have numeric dtypes, dates are datetime64, and text is as written. Any other
        type that the file stores is kept. ``attrs["notes"]`` says what was skipped or assumed.

    Raises
    ------
    DataError
        If the file is unreadable or ambiguous. The message names the row, the cell and the remedy.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from kartta import read_table
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "sites.csv")
    ...     _ = path.write_text("site;depth\\n007;1,5\\n008;NA\\n")
    ...     read_table(path).to_dict("list")
    {'site': ['007', '008'], 'depth': [1.5, nan]}
    """
    options = ReadOptions(sheet, sep, decimal, header_row, missing, encoding, date_order)
    with open_table(path, options, text=text) as table:
        frame, asked = table.frame(), set(map(name_key, [text] if isinstance(text, str) else text))
        for name, column in table.source.stored().items():
            if name_key(name) not in asked:
                frame[name] = column
        frame.attrs["text"] = [name for name in frame if name_key(name) in asked]
        return frame


def open_table(
    source: str | PathLike[str] | pd.DataFrame | np.ndarray,
    options: ReadOptions = _DEFAULTS,
    *,
    text: Columns = (),
    lenient: Columns = (),
    verbatim: Columns = (),
    numeric: Collection[str] | None = None,
    ignorable: bool = False,
    dates: Columns = (),
    convert: Columns = (),
    gaps: Columns = (),
    below_limit: Mapping[str, float] | None = None,
) -> Table:
    """Parse a table once, to go over it in chunks. Column names are matched by `name_key`.

    Parameters
    ----------
    source : str, path-like, DataFrame or ndarray
        The table.
    options : ReadOptions, optional
        How to read it.
    text : collection of str or callable, optional
        Columns to keep as text, whatever they hold.
    lenient : collection of str or callable, optional
        Columns that become text if a cell among their numbers is no number, which is otherwise an error.
        A function is given the table's names, and chooses among them.
    verbatim : collection of str or callable, optional
        Columns that are text unless the file stores them as numbers, so that 1.10 is written back as
        1.10.
    numeric : collection of str, optional
        Columns that must be numbers. If given, all others are lenient.
    ignorable : bool, default=False
        Whether the caller has an option ``ignore``, which an error then suggests in place of `text`.
    dates : collection of str or callable, optional
        Columns whose values the caller needs if they are dates, so that a doubt about one is an error and
        does not make it text. Those that are in `numeric` too must be dates.
    convert : collection of str or callable, optional
        Columns that are numbers if they spell numbers, even where the source stores them as strings.
    gaps : collection of str or callable, optional
        Columns in which NA, NULL and the like are missing even among text, unless it is abbreviations.
    below_limit : dict of str to float, optional
        What BDL counts as in some columns, in place of half their least value.

    Returns
    -------
    Table
        Close it, or use it in a ``with`` block, to free its temporary file.

    Examples
    --------
    >>> import pandas as pd
    >>> from kartta.tables import open_table
    >>> with open_table(pd.DataFrame({"site": ["a", "b"], "depth": [1.5, "?"]})) as table:
    ...     table.numeric, [len(chunk) for chunk in table]
    (['depth'], [2])
    """

    def overrides(names: list[str]) -> TypeOverrides:
        def keys(columns: Columns) -> set[str]:
            chosen = columns(names) if callable(columns) else columns
            return set(map(name_key, [chosen] if isinstance(chosen, str) else chosen))

        required = None if numeric is None else keys(numeric)
        wanted = keys(dates), keys(convert), keys(gaps), below_limit or {}
        return TypeOverrides(keys(text), keys(lenient), keys(verbatim), required, ignorable, *wanted)

    source = as_table(source)
    if isinstance(source, pd.DataFrame):
        return _wrap_frame(source, options, overrides)
    if not isinstance(source, str | PathLike):
        return parse(
            from_array(np.asarray(source)),
            options,
            overrides,
            bounded=True,
        )
    with unreadable_as_error(source):
        table = parse(open_file(Path(source), options), options, overrides, bounded=True)
        table.source.watch(Path(source))
    return table


def _wrap_frame(
    frame: pd.DataFrame, options: ReadOptions, overrides: Callable[[list[str]], TypeOverrides]
) -> Table:
    attrs = frame.attrs
    raw, still_text = from_frame(frame), attrs.get("text", ())
    text = raw.text | {
        j for j, name in enumerate(frame.columns) if name in still_text and frame.dtypes.iloc[j].kind == "O"
    }
    table = parse(replace(raw, text=text), options, overrides, bounded=False)
    table.dialect = Dialect(attrs.get("sep", ","), attrs.get("decimal", "."))
    table.notes = list(dict.fromkeys([*attrs.get("notes", ()), *table.notes]))
    table.labels = [name for name in attrs.get("labels", ()) if name in table.columns]
    table.untrained = [name for name in attrs.get("untrained", ()) if name in table.columns]
    if attrs.get("row_names") in table.columns:
        table.row_names = attrs["row_names"]
    return table
