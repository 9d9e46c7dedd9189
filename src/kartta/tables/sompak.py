"""SOM_PAK's data (.dat) and codebook (.cod) files.

The first line gives the dimension. Each later line has that many values, `x` for a missing one,
and then any labels. `#` starts a comment, and `#n` lists the column names.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from os import PathLike
from pathlib import Path

import numpy as np
import pyarrow as pa

from kartta import limits
from kartta.errors import DataError, UsageError
from kartta.output import output_file
from kartta.tables.cells import read_cells
from kartta.tables.delimited import open_text
from kartta.tables.options import ReadOptions
from kartta.tables.source import Block, Source, block_rows, check_width

_TOPOLOGIES = {"hexa": "hex", "rect": "rect"}
_HEADER = re.compile(r"([1-9][0-9]{0,8})(?: (hexa|rect)(?: ([0-9]{1,9}) ([0-9]{1,9})(?: (\w+))?)?)?")


@dataclass(frozen=True)
class Codebook:
    """A map as SOM_PAK stores it. `weights` has a row for each unit, in the order of `Grid(shape)`."""

    weights: np.ndarray
    shape: tuple[int, int]
    topology: str = "hex"
    neighborhood: str = "gaussian"
    names: Sequence[str] = ()
    labels: Sequence[Sequence[str]] = ()  # for each unit, or empty


def sompak_source(path: Path, encoding: str) -> Source | None:
    """Open a SOM_PAK file as a table, or return None if it is other text with the same suffix."""
    head = [fields for _, fields in islice(_records(path, encoding), 2)]
    header = _HEADER.fullmatch(" ".join(head[0])) if len(head) == 2 else None
    if header is None or (not header[2] and len(head[1]) == 1 and header[1] != "1"):
        return None
    dim = int(header[1])
    width = max(dim, max(len(fields) for _, fields in _records(path, encoding, skip=1)))
    check_width(width)
    labels = ["label" if j == 0 else f"label_{j + 1}" for j in range(width - dim)]

    def blocks(_: object) -> Iterator[Block]:
        records = _records(path, encoding, skip=1)
        while part := list(islice(records, block_rows(4 * width))):
            for number, fields in part:
                if len(fields) < dim:
                    raise DataError(
                        f"Row {number} has {len(fields)} values, but the first line promises {dim}."
                    )
            rows = [
                [None if v == "x" else v for v in f[:dim]] + f[dim:] + [None] * (width - len(f))
                for _, f in part
            ]
            columns = [pa.array(column, pa.string()) for column in zip(*rows, strict=True)]
            yield Block(columns, np.array([number for number, _ in part]))

    names = _column_names(path, encoding, dim) or [""] * dim
    text = frozenset(range(dim, width))
    return Source([*names, *labels], blocks, sep=" ", text=text, labels=labels, fixed_columns=True)


def read_codebook(path: str | PathLike[str], encoding: str = "utf-8") -> Codebook:
    """Read a SOM_PAK .cod file."""
    path, encoding = Path(path), ReadOptions(encoding=encoding).encoding
    try:
        _, first = next(_records(path, encoding), (0, []))
    except OSError as error:
        raise DataError(f"Cannot read {path}: {error.strerror}.") from None
    header = _HEADER.fullmatch(" ".join(first))
    if header is None or header[5] not in ("bubble", "gaussian"):
        raise DataError(f"{path.name} does not start as a codebook does, such as '16 hexa 12 10 bubble'.")
    dim, shape = int(header[1]), (int(header[4]), int(header[3]))
    n_units = shape[0] * shape[1]
    if not 0 < n_units <= limits.MAX_UNITS:
        raise DataError(f"{path.name} has {n_units:,} units; a map has 1 to {limits.MAX_UNITS:,}.")
    records = list(islice(_records(path, encoding, skip=1), n_units + 1))
    if len(records) != n_units or any(len(fields) < dim for _, fields in records):
        raise DataError(f"{path.name} does not hold the {n_units} rows of {dim} values that it promises.")
    cells = pa.array([value for _, fields in records for value in fields[:dim]])
    rows = np.repeat([number for number, _ in records], dim)
    weights = read_cells(cells, rows, decimal=".")[0].astype(float)
    if (bad := np.flatnonzero(np.isnan(weights))).size:
        raise DataError(f"{cells[bad[0]].as_py()!r} in row {rows[bad[0]]} of {path.name} is not a weight.")
    labels = tuple(tuple(fields[dim:]) for _, fields in records)
    names = tuple(_column_names(path, encoding, dim))
    return Codebook(weights.reshape(n_units, dim), shape, _TOPOLOGIES[header[2]], header[5], names, labels)


def write_codebook(codebook: Codebook, path: str | PathLike[str]) -> None:
    """Write a SOM_PAK .cod file, whole or not at all. Spaces in names and labels become underscores."""
    topology = {ours: theirs for theirs, ours in _TOPOLOGIES.items()}.get(codebook.topology)
    if topology is None or len(codebook.shape) != 2 or codebook.neighborhood not in ("bubble", "gaussian"):
        raise UsageError(
            "A codebook holds a two-axis hex or rect map with a bubble or gaussian neighborhood."
        )
    (n_rows, n_columns), weights = codebook.shape, np.asarray(codebook.weights, float)
    labels = codebook.labels or [()] * len(weights)
    if weights.ndim != 2 or not len(weights) == len(labels) == n_rows * n_columns:
        raise UsageError(
            f"A {n_rows} x {n_columns} codebook needs a row of weights, and any labels, for each unit."
        )
    with output_file(path) as temp, temp.open("w", encoding="utf-8", newline="\n") as file:
        print(weights.shape[1], topology, n_columns, n_rows, codebook.neighborhood, file=file)
        if codebook.names:
            print("#n", *map(_one_word, codebook.names), file=file)
        for vector, unit_labels in zip(weights, labels, strict=True):
            print(*vector.tolist(), *map(_one_word, unit_labels), file=file)


def _records(path: Path, encoding: str, skip: int = 0) -> Iterator[tuple[int, list[str]]]:
    """The number and fields of each line that is neither blank nor a comment."""
    with open_text(path, encoding) as file:
        lines = ((number, line.split()) for number, line in enumerate(file, 1))
        yield from islice(((n, fields) for n, fields in lines if fields and fields[0][0] != "#"), skip, None)


def _column_names(path: Path, encoding: str, dim: int) -> list[str]:
    with open_text(path, encoding) as file:
        lines = (line.split() for line in islice(file, 100))
        return next((fields[1:] for fields in lines if fields[:1] == ["#n"] and len(fields) == dim + 1), [])


def _one_word(text: str) -> str:
    return "_".join(str(text).split()) or "_"
