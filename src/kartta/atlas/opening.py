"""Opening a table for training, and opening another so that its columns fit a trained map."""

import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from kartta.atlas.columns import Roles, used_columns
from kartta.atlas.names import Names, is_unnamed
from kartta.atlas.options import FitOptions, Progress
from kartta.atlas.preprocessing import Preprocessor
from kartta.errors import DataError
from kartta.output import output_file
from kartta.tables import ReadOptions, Table, check_writable_table, name_key, open_table
from kartta.tables.formats import delimited
from kartta.tables.reading import Columns
from kartta.wording import counted, listed, option

TableLike: TypeAlias = str | PathLike[str] | pd.DataFrame | np.ndarray
Output: TypeAlias = str | PathLike[str] | None
_ID = re.compile(r"(?:^|[\W_])(?i:id|code)$|[a-z](?:Id|ID|Code)$")  # may well mix 12 with 12b


class MatchedTable(NamedTuple):
    """An open table, its name for each column that the map was trained on, and the name of its file."""

    table: Table
    column_map: dict[str, str]
    name: str

    def as_trained(self, chunk: pd.DataFrame) -> pd.DataFrame:
        """The trained columns of a chunk, under the names that the map knows."""
        return chunk[list(self.column_map.values())].set_axis(list(self.column_map), axis=1)

    def transformed(self, preprocessor: Preprocessor) -> np.ndarray:
        """All rows, as the map sees them."""
        return np.vstack([preprocessor.transform(self.as_trained(chunk)) for chunk in self.table])


def file_name(source: TableLike) -> str:
    """The name of the file, without its folder; empty for a table in memory."""
    return Path(source).absolute().name if isinstance(source, str | PathLike) else ""


def files_of(source: TableLike) -> list[Path]:
    """The input that no output may replace."""
    return [Path(source)] if isinstance(source, str | PathLike) else []


def staged_rows(source: TableLike, rows_to: Output) -> AbstractContextManager[Path | None]:
    """Where to write a table's rows, if anywhere, so that they appear only if all goes well."""
    if rows_to is None:
        return nullcontext()
    check_writable_table(rows_to)
    return output_file(rows_to, files_of(source))


def open_for_training(source: TableLike, options: FitOptions) -> Table:
    """A stray cell in a column of numbers is an error only if the column could be trained on."""
    ids, given = [options.id] if options.id else [], options.preprocessor

    def untrained(columns: list[str]) -> list[str]:
        used = used_columns(names := Names(columns), options)
        unused = [name for name in columns if name not in used] if used else filter(_ID.search, columns)
        return [*ids, *unused, *names.select(option("label"), options.label), *ignored(columns)]

    def ignored(columns: list[str]) -> list[str]:
        return list(Names(columns).select(option("ignore"), options.ignore))

    return open_table(
        _with_row_names(source),
        _with_missing(options.read, given) if given else options.read,
        text=options.text_columns,
        lenient=untrained,
        ignorable=True,
        verbatim=lambda columns: [*ids, *ignored(columns)] if _is_text_file(options.rows_to) else ids,
    )


def carried_columns(roles: Roles, rows_to: Output) -> Columns:
    """The columns of a new table that come back as written: the id and, in a text file, all unknown ones."""
    if not _is_text_file(rows_to) or all(map(is_unnamed, roles.trained)):
        return [roles.id] if roles.id else []
    known = {name_key(name) for name in roles.by_column if name != roles.id}
    return lambda columns: [name for name in columns if name_key(name) not in known]


@contextmanager
def open_for_map(
    source: TableLike, preprocessor: Preprocessor, read: ReadOptions, carried: Columns = ()
) -> Iterator[MatchedTable]:
    """A table that has the trained columns: by name or, if the map's have none, by position."""
    trained, text = preprocessor.columns, list(preprocessor.levels)
    numeric, unnamed = [name for name in trained if name not in text], all(map(is_unnamed, trained))

    read = _with_missing(read, preprocessor)
    with open_table(_with_row_names(source), read, numeric=numeric, text=text, verbatim=carried) as table:
        names = Names(table.columns)
        column_map = {name: found for name in trained if (found := names.find(name))}
        if unnamed and not column_map and len(table.numeric) == len(trained) and not text:
            table.notes.append("The map's columns have no names, so they were matched by position.")
            column_map = dict(zip(trained, table.numeric, strict=True))
        if missing := [repr(name) for name in trained if name not in column_map]:
            count = counted(len(missing), "column")
            raise DataError(f"The table lacks {count} that the map needs: {listed(missing)}.")
        yield MatchedTable(table, column_map, file_name(source))


def tracked(table: Table, stage: str, progress: Progress) -> Iterator[pd.DataFrame]:
    """The chunks of a table, with a report before each."""
    for chunk in table:
        progress(stage, chunk.index[0] / table.n_rows)
        yield chunk


def _with_missing(read: ReadOptions, preprocessor: Preprocessor) -> ReadOptions:
    return replace(read, missing=[*preprocessor.missing, *read.missing])


def _is_text_file(path: Output) -> bool:
    """Whether numbers are spelled out there anyway, so that keeping them as written costs no type."""
    return path is not None and Path(path).suffix.lower() in delimited.FORMAT.writers


def _with_row_names(source: TableLike) -> TableLike:
    """A DataFrame's index becomes its first column if it has a name, or holds text or dates."""
    if not isinstance(source, pd.DataFrame) or source.index.nlevels > 1:
        return source
    name = "index" if source.index.name is None else str(source.index.name)
    if name in source.columns or (source.index.name is None and source.index.dtype.kind in "iuf"):
        return source
    named = source.copy(deep=False)
    named.insert(0, name, source.index)
    named.attrs = {**source.attrs, "row_names": name}
    return named
