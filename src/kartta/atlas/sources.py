"""What a table is made from: one file or several, the files that are joined to it, and the rows to take."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from kartta.atlas.names import Names
from kartta.atlas.where import rows_where
from kartta.errors import DataError, UsageError
from kartta.tables import ReadOptions, Table
from kartta.tables.formats import table_stem
from kartta.tables.lookup import joined
from kartta.tables.stacking import stacked
from kartta.wording import option


@dataclass(frozen=True, eq=False)
class Tables:
    """Several tables, or a part of one, wherever an atlas takes a table.

    Parameters
    ----------
    tables : table, list of tables, or dict of str to table
        Paths or DataFrames. Several are stacked, with the file's name or the key in the label ``file``.
    join : table or list of tables, optional
        Tables whose columns are added to the rows of the same id. "book.xlsx:Sites" names a sheet.
    where : str or list of str, optional
        Comparisons such as "depth>=5" that a row must all meet.

    Examples
    --------
    >>> import kartta, pandas as pd
    >>> fish = pd.DataFrame({"site": ["a", "b", "c"], "trout": [9, 1, 4]})
    >>> water = pd.DataFrame({"site": ["c", "b", "a"], "pH": [6.9, 6.1, 7.5]})
    >>> atlas = kartta.fit(fish, join=water)
    >>> len(atlas.assign(kartta.atlas.Tables(fish, join=water, where="pH<7")))
    2
    """

    tables: Any
    join: Any = ()
    where: Any = ()

    def __post_init__(self) -> None:
        for name in ("join", "where"):
            given = () if getattr(self, name) is None else getattr(self, name)
            vars(self)[name] = tuple(given) if isinstance(given, list | tuple) else (given,)

    @property
    def stack(self) -> dict[str, Any]:
        """The tables whose rows are taken, by name."""
        given = self.tables
        entries = list(given.values()) if isinstance(given, Mapping) else given
        several = isinstance(entries, list | tuple) and len(entries)
        if not several or not all(isinstance(each, str | PathLike | pd.DataFrame) for each in entries):
            return {"": given}
        if isinstance(given, Mapping):
            return {str(name): table for name, table in given.items()}
        for naming in (table_stem, lambda p: p.parent.name, lambda p: p.name, _last_two, _last_three):
            names = [
                naming(Path(t).absolute()) if _is_path(t) else f"table {n + 1}" for n, t in enumerate(given)
            ]
            if len(set(names)) == len(names):
                return dict(zip(names, given, strict=True))
        raise UsageError(f"Two of the tables are named {max(names, key=names.count)}; give each one once.")

    @property
    def files(self) -> list[Path]:
        """Every file that is read."""
        sources = [*self.stack.values(), *(_with_sheet(each)[0] for each in self.join)]
        return [Path(source) for source in sources if _is_path(source)]

    @property
    def part(self) -> list[str]:
        """What chooses the rows besides the first table, so that a part's result is not the whole's."""
        return [*self.where, *list(self.stack)[1:]]

    @property
    def is_one(self) -> bool:
        """Whether all rows and columns come from a single table."""
        return len(self.stack) == 1 and not self.join


def as_tables(source: Any, join: Sequence = (), where: Sequence[str] = ()) -> Tables:
    """Any table, with further joins and conditions."""
    given = source if isinstance(source, Tables) else Tables(source)
    return Tables(given.tables, [*given.join, *join], list(dict.fromkeys([*given.where, *where])))


def name_of(source: Any) -> str:
    """The name of a file, without its folder; empty for a table in memory."""
    return Path(source).absolute().name if _is_path(source) else ""


@contextmanager
def combined(
    tables: Tables,
    read: ReadOptions,
    open_one: Callable[[Any, ReadOptions], Table],
    id: str | None,
    codes: bool,
) -> Iterator[Table]:
    """Stack, then join, then take the rows that meet the conditions."""
    with ExitStack() as stack:

        def opened(source: Any, read: ReadOptions, name: str) -> Table:
            try:
                return stack.enter_context(open_one(source, read))
            except DataError as error:
                if tables.is_one or name in str(error):
                    raise
                raise DataError(f"{name}: {error}") from None

        parts = {name: opened(each, read, name_of(each) or name) for name, each in tables.stack.items()}
        table = stacked(parts) if len(parts) > 1 else next(iter(parts.values()))
        for source, sheet in map(_with_sheet, tables.join):
            name = name_of(source) or "the joined table"
            other = opened(source, replace(read, sheet=sheet, header_row=None), name)
            key, other_key = _keys(table, other, id, name)
            table = joined(table, key, other, other_key, name)
        yield rows_where(table, tables.where, codes) if tables.where else table


def _keys(table: Table, other: Table, id: str | None, name: str) -> tuple[str, str]:
    """The two columns to match: the id, the other's first column, the only one in both, or the row names."""
    ours, theirs = Names(table.columns), Names(other.columns)
    shared = [column for column in other.columns if ours.find(column) and column != other.row_names]
    for column in filter(None, [id, *(shared if len(shared) == 1 or other.columns[0] in shared else ())]):
        if (key := ours.find(column)) and (other_key := theirs.find(column)):
            return key, other_key
    if (key := (id and ours.find(id)) or table.row_names) and other.row_names:
        return key, other.row_names
    if table.row_names and id and (other_key := theirs.find(id)):
        return table.row_names, other_key
    if shared:
        raise UsageError(f"Name the column to join {name} by, such as {option('id', shared[0])}.")
    raise DataError(f"{name} cannot be joined, since no column has the same name in it and in the table.")


def _with_sheet(source: Any) -> tuple[Any, str | None]:
    if _is_path(source) and not Path(source).exists():
        book, _, sheet = str(source).rpartition(":")
        if book and Path(book).is_file():
            return book, sheet
    return source, None


def _is_path(source: Any) -> bool:
    return isinstance(source, str | PathLike)


def _last_two(path: Path) -> str:
    return "/".join(path.parts[-2:])


def _last_three(path: Path) -> str:
    return "/".join(path.parts[-3:])
