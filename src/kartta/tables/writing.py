"""Tables to files, a chunk at a time."""

from collections.abc import Iterable
from itertools import chain
from os import PathLike
from pathlib import Path

import pandas as pd

from kartta.errors import UsageError
from kartta.output import output_file
from kartta.tables.formats import Format, writable
from kartta.tables.options import Dialect

_PLAIN = Dialect()


def check_writable_table(path: str | PathLike[str], n_rows: int = 0, n_columns: int = 0) -> None:
    """Refuse a suffix that `write_table` does not know, or a table too large for its format.

    Parameters
    ----------
    path : str or path-like
        The file.
    n_rows : int, default=0
        The rows to be written.
    n_columns : int, default=0
        The columns to be written.

    Raises
    ------
    UsageError
        If `write_table` would fail for either reason.
    """
    if check_size := _format_of(Path(path)).check_size:
        check_size(n_rows, n_columns)


def write_table(
    table: pd.DataFrame | Iterable[pd.DataFrame], path: str | PathLike[str], dialect: Dialect = _PLAIN
) -> None:
    """Write a table in the format that the suffix names, whole or not at all.

    Parameters
    ----------
    table : DataFrame or iterable of DataFrame
        The table, or its chunks. The index is not written.
    path : str or path-like
        A .csv, .tsv, .xlsx or .parquet file, which is replaced if it exists.
    dialect : Dialect, optional
        That of the input, so that a CSV opens in the same Excel.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> import pandas as pd
    >>> from kartta.tables import Dialect, write_table
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "sites.csv")
    ...     write_table(pd.DataFrame({"site": ["a"], "depth": [1.5]}), path, Dialect(";", ","))
    ...     path.read_text(encoding="utf-8-sig").split()
    ['site;depth', 'a;1,5']
    """
    write = _format_of(Path(path)).writers[Path(path).suffix.lower()]
    chunks = iter([table] if isinstance(table, pd.DataFrame) else table)
    first = next(chunks)
    with output_file(path) as temporary:
        write([str(name) for name in first.columns], chain([first], chunks), temporary, dialect)


def _format_of(path: Path) -> Format:
    by_suffix = writable()
    if path.suffix.lower() not in by_suffix:
        raise UsageError(f"Cannot write {path.name}; end its name in one of {', '.join(sorted(by_suffix))}.")
    return by_suffix[path.suffix.lower()]
