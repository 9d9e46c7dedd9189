"""Weka's ARFF files.

SciPy's reader is not used: it refuses string attributes, sparse rows and any class name outside ASCII.
"""

import re
from collections.abc import Iterator
from itertools import dropwhile
from pathlib import Path

from kartta import limits
from kartta.errors import DataError
from kartta.tables.formats import Format
from kartta.tables.options import ReadOptions
from kartta.tables.raw import RawTable
from kartta.tables.records import Record, blocks_of, numbered_lines

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_ATTRIBUTE = re.compile(rf"(?i)@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\{{.*|[a-z]+)")
_TOKEN = re.compile(rf"{_QUOTED}|%.*|[{{}}]|[^\s,{{}}%]+")
_SPECIAL = re.compile(r"""['"{%\s]""")
_NUMERIC = "numeric", "real", "integer"
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}


def read(path: Path, options: ReadOptions) -> RawTable | None:
    """Open the table with the names and types of its header."""
    if not (header := _header(path, options.encoding)):
        return None
    names, kinds, end = header
    # What a sparse row leaves out is zero, or a nominal attribute's first value.
    omitted = [_values(kind)[1] if kind[0] == "{" else "0" if kind in _NUMERIC else None for kind in kinds]
    notes: list[str] = []

    def records() -> Iterator[Record]:
        for number, line in dropwhile(
            lambda line: line[0] <= end, numbered_lines(path, options.encoding, "%")
        ):
            cells = _values(line)
            if len(cells) > 3 and cells[-3] == "{" and cells[-1] == "}":
                cells, notes[:] = cells[:-3], ["Left out the weights of the rows; all rows count alike."]
            yield number, _dense(cells[1:-1], omitted, number) if line[0] == "{" else cells

    labels = _class(names, kinds)
    text = frozenset(j for j, kind in enumerate(kinds) if kind not in (*_NUMERIC, "date"))
    blocks = blocks_of(records, len(names))
    dates = frozenset(j for j, kind in enumerate(kinds) if kind == "date")
    return RawTable(
        names, blocks, notes, sep=",", text=text, labels=labels, fixed_columns=True, strings=dates
    )


def _header(path: Path, encoding: str) -> tuple[list[str], list[str], int] | None:
    """The names, the types and the number of the last line; None if the text has no such header."""
    names: list[str] = []
    kinds: list[str] = []
    for i, (number, line) in enumerate(numbered_lines(path, encoding, "%")):
        if i == 0 and not line.lower().startswith(("@relation", "@attribute")):
            return None
        if line.lower().startswith("@data") and names:
            if any(kind[0] == "{" and "}" not in _values(kind) for kind in kinds):
                raise DataError(f"In the header of {path.name}, a list of values is not closed.")
            return names, kinds, number
        if found := _ATTRIBUTE.match(line):
            names.append(" ".join(_unquote(found[1]).split()))
            kinds.append(found[2] if found[2][0] == "{" else found[2].lower())
            if kinds[-1] == "relational":
                raise DataError(
                    f"Attribute {names[-1]!r} holds a table in each row; flatten it in Weka first."
                )
        elif kinds and kinds[-1][0] == "{" and "}" not in kinds[-1]:
            kinds[-1] += f" {line}"
        elif not line.startswith("@") or line.lower().startswith("@attribute"):
            raise DataError(f"Row {number} of {path.name} is neither an @attribute with a type nor @data.")
    if not names:
        return None
    raise DataError(f"{path.name} has no @data line, so it has no rows.")


def _class(names: list[str], kinds: list[str]) -> list[str]:
    """The header does not say which attribute is the class. Weka takes the last."""
    nominal = [
        name
        for name, kind in zip(names, kinds, strict=True)
        if kind[0] == "{" and kind.count(",") < limits.MAX_CATEGORY_LEVELS
    ]
    named = [name for name in nominal if name.lower() == "class"]
    return named[:1] or (nominal[-1:] if len(nominal) == 1 or names[-1] in nominal else [])


def _values(line: str) -> list[str | None]:
    """The values and braces of a line. Commas and spaces both part them, and ? is missing."""
    if not _SPECIAL.search(line):
        return [None if cell == "?" else cell for cell in line.removesuffix(",").split(",")]
    return [None if token == "?" else _unquote(token) for token in _TOKEN.findall(line) if token[0] != "%"]


def _unquote(token: str) -> str:
    if token[0] not in "'\"":
        return token
    return re.sub(r"\\(.)", lambda found: _ESCAPES.get(found[1], found[1]), token[1:-1])


def _dense(pairs: list[str | None], omitted: list[str | None], number: int) -> list[str | None]:
    cells = list(omitted)
    try:
        for position, value in zip(pairs[::2], pairs[1::2], strict=True):
            cells[int(position or "")] = value
    except (ValueError, IndexError):
        raise DataError(f"Row {number} is not pairs of an attribute's position and its value.") from None
    return cells


FORMAT = Format(read, suffixes=(".arff", ".txt"))
