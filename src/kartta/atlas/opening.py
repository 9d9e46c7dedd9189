"""Opening a table for training, and opening another so that its columns fit a trained map."""

import re
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from kartta.atlas.features import Encoder
from kartta.atlas.names import Names, is_unnamed
from kartta.atlas.roles import Roles
from kartta.atlas.settings import Settings
from kartta.errors import DataError
from kartta.tables import ReadOptions, Table, name_key, open_table
from kartta.wording import counted, listed

TableLike: TypeAlias = str | PathLike[str] | pd.DataFrame | np.ndarray
Output: TypeAlias = str | PathLike[str] | None
_ID = re.compile(r"(?:^|[\W_])(?i:id|code)$|[a-z](?:Id|ID|Code)$")  # may well mix 12 with 12b


def file_name(source: TableLike) -> str:
    """The name of the file, without its folder; empty for a table in memory."""
    return Path(source).absolute().name if isinstance(source, str | PathLike) else ""


def files_of(source: TableLike) -> list[Path]:
    """The input that no output may replace."""
    return [Path(source)] if isinstance(source, str | PathLike) else []


def open_for_training(source: TableLike, settings: Settings, rows_to: Output = None) -> Table:
    """A stray cell in a column of numbers is an error only if the column could be trained on."""
    ids = [settings.id] if settings.id else []

    def untrained(columns: list[str]) -> list[str]:
        names = Names(columns)
        used = names.select("--use", settings.use)
        unused = [name for name in columns if name not in used] if used else filter(_ID.search, columns)
        return [*ids, *unused, *names.select("--label", settings.label), *ignored(columns)]

    def ignored(columns: list[str]) -> list[str]:
        return list(Names(columns).select("--ignore", settings.ignore))

    return open_table(
        _with_row_names(source),
        settings.read,
        text=settings.categorical,
        lenient=untrained,
        verbatim=lambda columns: [*ids, *ignored(columns)] if _is_text_file(rows_to) else ids,
    )


def open_for_map(
    source: TableLike, encoder: Encoder, read: ReadOptions, roles: Roles | None = None, rows_to: Output = None
) -> tuple[Table, dict[str, str]]:
    """The table, and for each column that the map was trained on, its name in this table."""
    trained = [*encoder.numeric, *encoder.levels]
    unnamed = all(map(is_unnamed, trained))

    def carried(columns: list[str]) -> list[str]:
        if roles and _is_text_file(rows_to) and not unnamed:
            used = {name_key(name) for name, role, _ in roles.describe() if role != "id"}
            return [name for name in columns if name_key(name) not in used]
        return [roles.id] if roles and roles.id else []

    read = replace(read, missing=[*encoder.missing, *read.missing])
    table = open_table(
        _with_row_names(source), read, numeric=encoder.numeric, text=list(encoder.levels), verbatim=carried
    )
    names = Names(table.columns)
    theirs = {name: found for name in trained if (found := names.find(name))}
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


def _is_text_file(path: Output) -> bool:
    """Whether numbers are spelled out there anyway, so that keeping them as written costs no type."""
    return path is not None and Path(path).suffix.lower() not in (".xlsx", ".parquet")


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
