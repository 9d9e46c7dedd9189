"""Opening a table for training, and opening another so that its columns fit a trained map."""

import re
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from kartta.atlas.features import Encoder
from kartta.atlas.names import Names, counted, listed
from kartta.atlas.settings import Settings
from kartta.errors import DataError
from kartta.tables import ReadOptions, Table, open_table

TableLike: TypeAlias = str | PathLike[str] | pd.DataFrame | np.ndarray


def file_name(source: TableLike) -> str:
    """The name of the file, without its folder; empty for a table in memory."""
    return Path(source).absolute().name if isinstance(source, str | PathLike) else ""


def files_of(source: TableLike) -> list[Path]:
    """The input that no output may replace."""
    return [Path(source)] if isinstance(source, str | PathLike) else []


def open_for_training(source: TableLike, settings: Settings) -> Table:
    """A stray cell in a column of numbers is an error only if the column could be trained on."""
    source = _with_row_names(source)
    apart = [*([settings.id] if settings.id else []), *settings.label, *settings.ignore]
    try:
        return open_table(source, settings.read, text=settings.categorical, lenient=apart)
    except DataError:
        if not apart and not settings.use:
            raise
    # Patterns and ranges can be resolved only once the columns are known.
    with open_table(source, settings.read, numeric=()) as table:
        columns = table.columns
    names = Names(columns)
    apart += [*names.select("--ignore", settings.ignore), *names.select("--label", settings.label)]
    if used := names.select("--use", settings.use):
        apart += [name for name in columns if name not in used]
    return open_table(source, settings.read, text=settings.categorical, lenient=apart)


def open_for_map(source: TableLike, encoder: Encoder, read: ReadOptions) -> tuple[Table, dict[str, str]]:
    """The table, and for each column that the map was trained on, its name in this table."""
    read = replace(read, missing=[*encoder.missing, *read.missing])
    table = open_table(_with_row_names(source), read, numeric=encoder.numeric, text=list(encoder.levels))
    names, trained = Names(table.columns), [*encoder.numeric, *encoder.levels]
    theirs = {name: found for name in trained if (found := names.find(name))}
    unnamed = all(re.fullmatch("column_[0-9]+", name) for name in trained)
    if unnamed and not theirs and len(table.numeric) == len(trained) and not encoder.levels:
        table.notes.append("The map's columns have no names, so they were matched by position.")
        return table, dict(zip(trained, table.numeric, strict=True))
    if missing := [repr(name) for name in trained if name not in theirs]:
        table.close()
        raise DataError(
            f"The table lacks {counted(len(missing), 'column')} that the map needs: {listed(missing)}."
        )
    return table, theirs


def as_trained(chunk: pd.DataFrame, theirs: dict[str, str]) -> pd.DataFrame:
    """The trained columns of a chunk, under the names that the map knows."""
    return chunk[list(theirs.values())].set_axis(list(theirs), axis=1)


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
