"""JSON: a list of records, one record to a line, and the layouts that pandas writes."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from kartta import limits
from kartta.errors import DataError
from kartta.tables.arrow_types import is_never_measured
from kartta.tables.formats import Format
from kartta.tables.formats.delimited.reading import open_text
from kartta.tables.options import ReadOptions
from kartta.tables.raw import Block, RawTable, block_rows, check_width
from kartta.tables.records import numbered_lines
from kartta.tables.values import code_columns, column_of, type_for
from kartta.wording import listed

_Records = Callable[[], Iterator[tuple[int, dict[str, Any]]]]
_SUFFIXES = ".json", ".jsonl", ".ndjson"
# A whole number too long for Arrow is a code.
_DECODER = json.JSONDecoder(parse_int=lambda digits: int(digits) if len(digits) < 19 else digits)


def read(path: Path, options: ReadOptions) -> RawTable | None:
    """Open the records as rows. The columns are all their keys, and a nested key is `outer.inner`."""
    with open_text(path, options.encoding) as file:
        start = "".join(file.read(4096).split())
    if not start.startswith(("{", "[") if path.suffix.lower() in _SUFFIXES else ('{"', '[{"')):
        return None
    notes: list[str] = []
    records: _Records = partial(_lines, path, options.encoding)
    if path.suffix.lower() not in _SUFFIXES[1:] and not _has_lines(path, options.encoding):
        rows = [_flat(record) for record in _rows(_document(path, options.encoding), path, notes)]
        records = partial(enumerate, rows, 1)
    classes: dict[str, set[type]] = defaultdict(set)
    for _, record in records():
        for key, value in record.items():
            classes[key].add(type(value))
        check_width(len(classes))
    # An object that is null in some record gives no column of its own.
    parents = {key.rpartition(".")[0] for key in classes if "." in key}
    types = {
        key: type_for(seen) for key, seen in classes.items() if key not in parents or seen != {type(None)}
    }
    names = list(types)

    def blocks(_: object) -> Iterator[Block]:
        rest = records()
        while part := list(islice(rest, block_rows(8 * len(names)))):
            columns = [column_of([record.get(name) for _, record in part], types[name]) for name in names]
            yield Block(columns, np.array([number for number, _ in part]))

    if not names:
        raise DataError("The table has no rows.")
    text = frozenset(j for j, name in enumerate(names) if is_never_measured(types[name]))
    codes = code_columns(next(blocks({})).columns)
    return RawTable(names, blocks, notes, text=text, fixed_columns=True, strings=codes)


def _has_lines(path: Path, encoding: str) -> bool:
    """Whether the first line is a whole value, and more follows."""
    with open_text(path, encoding) as file:
        first, more = file.readline(2**24), file.read(4096).strip()
    try:
        return bool(more) and isinstance(json.loads(first), dict | list)
    except (ValueError, RecursionError):
        return False


def _lines(path: Path, encoding: str) -> Iterator[tuple[int, dict[str, Any]]]:
    return ((n, _flat(_parse(line, path, n))) for n, line in numbered_lines(path, encoding))


def _document(path: Path, encoding: str) -> Any:
    if (size := path.stat().st_size) > limits.MAX_JSON_BYTES:
        raise DataError(
            f"{path.name} has {size:,} bytes, and the limit for one JSON document is "
            f"{limits.MAX_JSON_BYTES:,}; save it as JSON Lines, CSV or Parquet."
        )
    with open_text(path, encoding) as file:
        return _parse(file.read(), path, 1)


def _parse(text: str, path: Path, first_line: int) -> Any:
    try:
        return _DECODER.decode(text)
    except json.JSONDecodeError as error:
        where = f"line {first_line + error.lineno - 1}, column {error.colno}"
        raise DataError(f"{path.name} is not valid JSON at {where} ({error.msg}).") from None
    except RecursionError:
        raise DataError(f"{path.name} is nested too deeply to be a table.") from None


def _rows(document: Any, path: Path, notes: list[str]) -> list[Any]:
    """The records of a document, wherever it keeps them."""
    if isinstance(document, list):
        if len(document) > 1 and isinstance(document[0], list) and _is_header(*document[:2]):
            return _named(document[0], document[1:], path)
        return document
    if isinstance(document.get("columns"), list) and _are(document.get("data"), list):
        return _with_index(document.get("index", ()), _named(document["columns"], document["data"], path))
    tables = {key: value for key, value in _walk(document) if _are(value, dict) or _are(value, list)}
    parts = list(document.values())
    if _are(parts, list) and len(set(map(len, parts))) == 1 and len(parts) > 2 * len(tables):
        return _named(list(document), list(zip(*parts, strict=True)), path)
    if tables:
        chosen = max(tables, key=lambda key: len(tables[key]))
        others = [repr(key) for key in tables if key != chosen]
        notes.append(f"Read the records under {chosen!r}{f', and not {listed(others)}' if others else ''}.")
        return _rows(tables[chosen], path, notes)
    if _are(parts, dict):
        # An object of objects may be by column or by row. A table has more rows than columns.
        inner = list(dict.fromkeys(key for part in parts for key in part))
        if all(map(str.isdecimal, inner)) or (
            len(inner) > len(parts) and not all(map(str.isdecimal, document))
        ):
            notes.append("Took each outer key as a column, and each inner key as a row.")
            return _with_index(
                inner, [{name: part.get(key) for name, part in document.items()} for key in inner]
            )
        notes.append("Took each outer key as a row, and each inner key as a column.")
        return _with_index(list(document), parts)
    raise DataError(
        f'{path.name} holds no table; write it as a list of records, such as [{{"a": 1, "b": 2}}].'
    )


def _are(values: Any, kind: type) -> bool:
    return isinstance(values, list) and bool(values) and all(isinstance(value, kind) for value in values)


def _is_header(first: list[Any], second: Any) -> bool:
    return _are(first, str) and isinstance(second, list)


def _named(names: list[Any], rows: list[Any], path: Path) -> list[dict[str, Any]]:
    if len(set(map(str, names))) < len(names):
        raise DataError(f"{path.name} gives two columns the same name.")
    for number, row in enumerate(rows, 1):
        if not isinstance(row, list | tuple) or len(row) != len(names):
            raise DataError(f"Record {number} of {path.name} does not have a value for each column.")
    return [dict(zip(map(str, names), row, strict=True)) for row in rows]


def _with_index(index: Any, rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The rows with their names in an unnamed first column, unless those only count from 0."""
    if (
        not isinstance(index, list)
        or len(index) != len(rows)
        or list(map(str, index)) == list(map(str, range(len(rows))))
    ):
        return rows
    return [{"": name, **row} for name, row in zip(index, rows, strict=True)]


def _walk(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, dict) and prefix.count(".") < 20:
            yield from _walk(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def _flat(record: Any) -> dict[str, Any]:
    """A record's values by column. A list inside it stays JSON text."""
    if not isinstance(record, dict):
        record = {
            f"column_{j + 1}": v for j, v in enumerate(record if isinstance(record, list) else [record])
        }
    if {dict, list}.isdisjoint(map(type, record.values())):
        return record
    return {
        k: json.dumps(v, ensure_ascii=False) if isinstance(v, dict | list) else v for k, v in _walk(record)
    }


FORMAT = Format(read, suffixes=(*_SUFFIXES, ".geojson", ".txt", ""))
