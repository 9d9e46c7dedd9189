"""File formats. Each module here defines a `FORMAT`, and is found by being here.

A reader only splits a file into names and cells. Typing, missing values, chunks and staged output are
the same for every format, and happen elsewhere. `npy.py` is the shortest example.
"""

import pkgutil
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from pathlib import Path

import pandas as pd

from kartta.errors import DataError, UsageError
from kartta.tables import foreign
from kartta.tables.options import Dialect, ReadOptions
from kartta.tables.raw import RawTable
from kartta.wording import option

Writer = Callable[[list[str], Iterator[pd.DataFrame], Path, Dialect], None]
PACKED = (".gz", ".bz2", ".xz", ".zst", ".zip")


@dataclass(frozen=True)
class Format:
    """How a kind of file is recognised, read and written.

    A file is offered to `read` if it starts with one of `signatures` and ends in one of `suffixes`; either
    may be left empty, to match any file. `read` may return None, to pass the file to the next format.
    """

    read: Callable[[Path, ReadOptions], RawTable | None]
    signatures: tuple[bytes, ...] = ()
    suffixes: tuple[str, ...] = ()
    writers: Mapping[str, Writer] = field(default_factory=dict)  # by suffix
    check_size: Callable[[int, int], None] | None = None  # refuses to write so many rows and columns
    has_sheets: bool = False
    reads_folders: bool = False

    def matches(self, path: Path, head: bytes) -> bool:
        if path.is_dir():
            return self.reads_folders
        named = not self.suffixes or path.suffix.lower() in self.suffixes
        return named and head.startswith(self.signatures or b"")


@cache
def formats() -> list[Format]:
    """All formats. Those known by their first bytes lead, since instruments and users misname files."""
    found = [import_module(f"{__name__}.{module.name}").FORMAT for module in pkgutil.iter_modules(__path__)]
    return sorted(found, key=lambda each: (not each.signatures, not each.suffixes))


def writable() -> dict[str, Format]:
    """The format that writes each suffix."""
    return {suffix: each for each in formats() for suffix in each.writers}


def table_stem(path: Path) -> str:
    """The name of a table without its suffixes, for naming outputs: `x` for x.csv and for x.csv.gz."""
    path = path.absolute()
    inner = Path(path.stem)
    # In survey.2024.zip, the year is no suffix.
    return inner.stem if path.suffix.lower() in PACKED and inner.suffix[1:].isalpha() else path.stem


def open_file(path: Path, options: ReadOptions) -> RawTable:
    """Open a file or folder in the first format that takes it."""
    head = b""
    if not path.is_dir():
        with path.open("rb") as file:
            head = file.read1(2048)
        if not path.is_file():
            raise DataError(f"{path} is a pipe or device; save the table to a file first.")
    foreign.refuse_by_name(path, head)
    for each in (each for each in formats() if each.matches(path, head)):
        try:
            table = each.read(path, options)
        except DataError:
            if not each.signatures:
                foreign.refuse_binary(path, head, options)
            raise
        if table:
            if options.sheet is not None and not each.has_sheets:
                raise UsageError(f"{option('sheet')} is for workbooks, and {path.name} is not one.")
            return table
    raise DataError(f"{path} is a folder, and not one of Parquet files; name the table in it.")
