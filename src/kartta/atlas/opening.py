"""Opening a table for training, and opening another so that its columns fit a trained map."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from itertools import compress
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from kartta.atlas.columns import categorical_columns, used_columns
from kartta.atlas.name_words import THING
from kartta.atlas.names import Names, is_unnamed
from kartta.atlas.options import FitOptions, Progress
from kartta.atlas.preprocessing import Preprocessor
from kartta.atlas.row_errors import numbered_as_in
from kartta.atlas.sources import Tables, as_tables, combined, name_of
from kartta.atlas.where import columns_in
from kartta.errors import DataError
from kartta.output import output_file
from kartta.tables import ReadOptions, Table, check_writable_table, name_key, open_table
from kartta.tables.numerals import MISSING
from kartta.tables.objects import as_table
from kartta.wording import counted, listed, option

TableLike: TypeAlias = str | PathLike[str] | pd.DataFrame | np.ndarray | Tables | list | dict
Output: TypeAlias = str | PathLike[str] | None
_ID = re.compile(r"(?:^|[\W_])(?i:id|code)$|[a-z](?:Id|ID|Code)$")
_FEW_ROWS = 5  # so few may well all lack a value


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
    """The name of the file, or of the first few, without the folder; empty for a table in memory."""
    return listed([name for name in map(name_of, as_tables(source).stack.values()) if name], 2)


def files_of(source: TableLike) -> list[Path]:
    """The input that no output may replace."""
    return as_tables(source).files


def staged_rows(source: TableLike, rows_to: Output) -> AbstractContextManager[Path | None]:
    """Where to write a table's rows, if anywhere, so that they appear only if all goes well."""
    if rows_to is None:
        return nullcontext()
    check_writable_table(rows_to)
    return output_file(rows_to, files_of(source))


def open_for_training(source: TableLike, options: FitOptions) -> AbstractContextManager[Table]:
    """A stray cell in a column of numbers is an error only if the column could be trained on."""
    time, given, tables = [options.time] if options.time else [], options.preprocessor, as_tables(source)
    ids = [options.id] if options.id and name_key(options.id) not in map(name_key, time) else []
    names = partial(Names, partial=not tables.is_one)

    def untrained(columns: list[str]) -> list[str]:
        used, chosen = used_columns(names(columns), options), options.use or given
        unused = [name for name in columns if name not in used] if chosen else filter(_is_id, columns)
        return [*ids, *unused, *labels(columns), *names(columns).select(option("ignore"), options.ignore)]

    def labels(columns: list[str]) -> list[str]:
        return list(names(columns).select(option("label"), options.label))

    def named(columns: list[str]) -> list[str]:
        return [name for name, outright in used_columns(names(columns), options).items() if outright]

    def open_one(source: Any, read: ReadOptions) -> Table:
        return open_table(
            _with_row_names(source),
            read,
            text=lambda columns: categorical_columns(names(columns), options),
            lenient=untrained,
            ignorable=True,
            verbatim=ids,
            dates=lambda columns: [*named(columns), *labels(columns), *time, *columns_in(tables.where)],
            convert=lambda columns: [*named(columns), *time],
            gaps=_all_but([*ids, *_with_gap_levels(given)]),
            below_limit=given.below_limit if given else None,
        )

    read = _with_missing(options.read, given) if given else options.read
    return combined(tables, read, open_one, options.id, not options.keep_codes)


@contextmanager
def open_for_map(
    source: TableLike,
    preprocessor: Preprocessor,
    read: ReadOptions,
    id: str | None = None,
    dates: Sequence[str] = (),
    time: str | None = None,
) -> Iterator[MatchedTable]:
    """A table that has the trained columns: by name or, if the map's have none, by position.

    The `id` column is read as written, and `dates` and `time` are untrained columns whose dates are needed.
    """
    trained, text = preprocessor.columns, list(preprocessor.levels)
    dates, unnamed = [*preprocessor.dates, *dates, *([time] if time else [])], all(map(is_unnamed, trained))
    tables = as_tables(source)

    def open_one(source: Any, read: ReadOptions) -> Table:
        return open_table(
            _with_row_names(source),
            read,
            numeric=[name for name in trained if name not in text],
            text=text,
            verbatim=[id] if id else [],
            dates=[*dates, *(name for name in columns_in(tables.where) if not Names(trained).find(name))],
            gaps=_all_but([id or "", *_with_gap_levels(preprocessor)]),
            below_limit=preprocessor.below_limit,
        )

    codes = any(np.isfinite(block.code_bounds).any() for block in preprocessor.numeric)
    with combined(tables, _with_missing(read, preprocessor), open_one, id, codes) as table:
        names = Names(table.columns)
        column_map = {name: found for name in trained if (found := names.find(name))}
        if unnamed and not column_map and len(table.numeric) == len(trained) and not text:
            table.notes.append("The map's columns have no names, so they were matched by position.")
            column_map = dict(zip(trained, table.numeric, strict=True))
        if missing := [repr(name) for name in trained if name not in column_map]:
            count = counted(len(missing), "column")
            raise DataError(f"The table lacks {count} that the map needs: {listed(missing)}.")
        matched = MatchedTable(table, column_map, file_name(source))
        with numbered_as_in(table):
            if table.n_rows > _FEW_ROWS and not read.allow_empty:
                _refuse_empty_columns(matched, preprocessor)
            yield matched


def _refuse_empty_columns(matched: MatchedTable, preprocessor: Preprocessor) -> None:
    """A column of nothing but gaps, errors or missing-value codes would move rows as an absent one would."""
    empty = preprocessor.columns
    for chunk in map(matched.as_trained, matched.table):
        filled = {name for name in preprocessor.levels if chunk[name].notna().any()}
        for block in preprocessor.numeric:
            filled.update(compress(block.columns, ~np.isnan(block.extract(chunk)).all(axis=0)))
        if not (empty := [name for name in empty if name not in filled]):
            return
    flag = option("allow_empty", True)
    remedy = flag if flag.startswith("-") else f"read=ReadOptions({flag})"
    raise DataError(
        f"The table has no value in {counted(len(empty), 'column')} that the map needs: "
        f"{listed(list(map(repr, empty)))}. To place the rows by the other columns, pass {remedy}."
    )


def tracked(table: Table, stage: str, progress: Progress) -> Iterator[pd.DataFrame]:
    """The chunks of a table, with a report before each."""
    for chunk in table:
        progress(stage, chunk.index[0] / table.n_rows)
        yield chunk


def _all_but(names: list[str]) -> Callable[[list[str]], list[str]]:
    keys = set(map(name_key, names))
    return lambda columns: [name for name in columns if name_key(name) not in keys]


def _with_gap_levels(preprocessor: Preprocessor | None) -> list[str]:
    """The columns in which a map knows NA or the like as a category, which a few new rows could not show."""
    levels = preprocessor.levels if preprocessor else {}
    return [name for name in levels if not MISSING.isdisjoint(map(str.lower, levels[name]))]


def _with_missing(read: ReadOptions, preprocessor: Preprocessor) -> ReadOptions:
    return replace(read, missing=[*preprocessor.missing, *read.missing])


def _with_row_names(source: Any) -> Any:
    """A DataFrame's index becomes its first column if it has a name, or holds text or dates.

    Of several levels each named one becomes a column, and none is a measurement.
    """
    if not isinstance(source := as_table(source), pd.DataFrame):
        return source
    index, named = source.index, source.copy(deep=False)
    if index.nlevels > 1:
        levels = [name for name in index.names if name is not None and name not in source.columns]
        for place, name in enumerate(levels):
            level = index.get_level_values(name)
            named.insert(place, name, level.astype("category") if level.dtype.kind in "iuf" else level)
        return named
    name = "index" if index.name is None else str(index.name)
    if name in source.columns or (index.name is None and index.dtype.kind in "iuf"):
        return source
    named.insert(0, name, index)
    named.attrs = {**source.attrs, "row_names": name}
    return named


def _is_id(name: str) -> bool:
    """Whether a column is named for numbers that may well mix 12 with 12b."""
    return bool(_ID.search(name)) or name_key(name) in THING
