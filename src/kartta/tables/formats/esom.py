"""The .lrn files of the Databionic ESOM Tools.

Lines that start with % give the number of rows, the number of columns, each column's type, and the names.
"""

from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path

from kartta.errors import DataError
from kartta.tables.formats import Format
from kartta.tables.options import ReadOptions
from kartta.tables.raw import RawTable
from kartta.tables.records import Record, blocks_of, numbered_lines

_DATA, _CLASS, _KEY = "1", "3", "9"


def read(path: Path, options: ReadOptions) -> RawTable | None:
    """Open the table with the names and roles of its header, or return None if it has none."""
    lines = (line for _, line in numbered_lines(path, options.encoding, "#"))
    header = [line[1:].strip() for line in takewhile(lambda line: line[0] == "%", lines)]
    if not header or options.header_row is not None:
        return None
    types = header[2].split() if len(header) > 2 else []
    if not types or header[1] != str(len(types)):
        raise DataError(f"{path.name} does not start with the rows, the columns and a type for each column.")
    width = len(types)
    names = _fields(header[3], width) if len(header) > 3 else [f"column_{j + 1}" for j in range(width)]
    if len(names) != width:
        raise DataError(f"{path.name} has {len(names)} names for its {width} columns; part them with tabs.")

    def records() -> Iterator[Record]:
        return ((n, _fields(line, width)) for n, line in numbered_lines(path, options.encoding, ("#", "%")))

    roles = list(zip(names, types, strict=True))
    key = types.index(_KEY) if _KEY in types else None
    return RawTable(
        names,
        blocks_of(records, width),
        sep=" ",
        text=frozenset(j for j, kind in enumerate(types) if kind == _CLASS),
        labels=[name for name, kind in roles if kind == _CLASS],
        row_names=key,
        untrained=[name for j, (name, kind) in enumerate(roles) if kind not in (_DATA, _CLASS) and j != key],
        fixed_columns=True,
    )


def _fields(line: str, width: int) -> list[str]:
    """Tabs part the fields, though many programs write spaces."""
    fields = line.split("\t")
    return [field.strip() for field in fields] if len(fields) == width else line.split()


FORMAT = Format(read, suffixes=(".lrn",))
