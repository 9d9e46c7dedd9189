"""Orange's tables: a row of names, one of types and one of roles, or names with flags, such as `cD#kind`."""

import csv
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from kartta.tables.formats import Format
from kartta.tables.formats.delimited.reading import open_text
from kartta.tables.formats.delimited.splitting import split_lines
from kartta.tables.options import ReadOptions
from kartta.tables.raw import RawTable
from kartta.tables.records import Record, blocks_of

_TYPES = {
    spelling: word[0] for word in ("continuous", "discrete", "string", "time") for spelling in (word, word[0])
}
_TYPES["text"] = "s"
_ROLES = {"c", "class", "m", "meta", "i", "ignore", "w", "weight"}
_FLAGGED = re.compile(r"(?:(?=[cmi]?[CDST]#|[CDST]?[cmi]#)(\w+)#)?(.*)", re.DOTALL)


class _Column(NamedTuple):
    name: str
    kind: str  # c for continuous, t for time, d or s for text, and "" if the cells are to show
    role: str  # the first letter of class, meta, ignore or weight; "" for a feature


def read(path: Path, options: ReadOptions) -> RawTable | None:
    """Open the table with the types and roles of its header, or return None if it is plain text."""
    if options.header_row is not None:
        return None
    sep = options.sep or ("," if path.suffix.lower() == ".csv" else "\t")
    with open_text(path, options.encoding) as file:
        lines = (file.readline(csv.field_size_limit() * 16) for _ in range(3))
        top = [[cell.strip() for cell in cells] for *_, cells in split_lines(lines, sep, 1, strict=False)]
    if columns := _three_rows(top):
        skip = 3
    elif columns := _flagged_names(top[0] if top else [], path):
        skip = 1
    else:
        return None
    width = len(columns)

    def records() -> Iterator[Record]:
        with open_text(path, options.encoding) as file:
            for number, _, cells in islice(split_lines(file, sep, 1, strict=True), skip, None):
                if any(cells):
                    kept = cells if any(cells[width:]) else (cells + [""] * width)[:width]
                    yield number, [None if cell in ("?", "~") else cell for cell in kept]

    return RawTable(
        [column.name for column in columns],
        blocks_of(records, width),
        sep=",",
        text=frozenset(j for j, column in enumerate(columns) if column.kind in ("d", "s")),
        strings=frozenset(j for j, column in enumerate(columns) if column.kind == "t"),
        labels=[column.name for column in columns if column.role == "c"],
        untrained=[column.name for column in columns if column.role not in ("", "c")],
        fixed_columns=True,
    )


def _three_rows(top: list[list[str]]) -> list[_Column]:
    """A type may also be a list of the values, and beside a role there may be pairs such as unit=mm."""
    if len(top) < 3 or not top[0]:
        return []
    names, types, flags = (row + [""] * (len(top[0]) - len(row)) for row in top)
    roles = [[word for word in re.split(r"(?<!\\) ", cell) if word and "=" not in word] for cell in flags]
    typed = _TYPES.keys() & set(types) and all(kind in _TYPES or " " in kind or not kind for kind in types)
    if not typed or len(names) < 2 or not all(_ROLES.issuperset(words) for words in roles):
        return []
    return [
        _Column(" ".join(name.split()), _TYPES.get(kind, kind and "d"), "".join(words)[:1])
        for name, kind, words in zip(names, types, roles, strict=False)
    ]


def _flagged_names(cells: list[str], path: Path) -> list[_Column]:
    parts = [found.groups("") for cell in cells if (found := _FLAGGED.match(cell))]
    flagged = [flags for flags, name in parts if flags and name]
    # C#dev is a fair name in a file that has nothing to do with Orange.
    if not flagged or (path.suffix.lower() != ".tab" and max(map(len, flagged)) < 2):
        return []
    return [
        _Column(" ".join(name.split()), flags.strip("cmi").lower(), flags.strip("CDST"))
        for flags, name in parts
    ]


FORMAT = Format(read, suffixes=(".tab", ".tsv", ".csv", ".txt"))
