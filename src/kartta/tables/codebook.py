"""SOM_PAK's codebook (.cod) files: a data file whose rows are a map's units."""

from collections.abc import Sequence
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
from kartta.tables.formats.sompak import HEADER, read_names, read_records
from kartta.tables.options import ReadOptions

_TOPOLOGIES = {"hexa": "hex", "rect": "rect"}
_LONGEST_LINE = 9_998  # SOM_PAK reads a line, its end and a null into 10,000 bytes


@dataclass(frozen=True)
class SompakCodebook:
    """A map as SOM_PAK stores it.

    Parameters
    ----------
    weights : ndarray of shape (n_units, n_features)
        A row for each unit, in the order of ``Grid(shape)``.
    shape : tuple of int
        The rows and columns of the map.
    topology : {"hex", "rect"}, default="hex"
        The shape of the cells.
    neighborhood : {"gaussian", "bubble"}, default="gaussian"
        The function that the map was trained with.
    names : sequence of str, optional
        The name of each feature.
    labels : sequence of sequence of str, optional
        The labels of each unit.
    """

    weights: np.ndarray
    shape: tuple[int, int]
    topology: str = "hex"
    neighborhood: str = "gaussian"
    names: Sequence[str] = ()
    labels: Sequence[Sequence[str]] = ()


Codebook = SompakCodebook  # the name in the manual of version 0.1


def read_codebook(path: str | PathLike[str], encoding: str = "utf-8") -> SompakCodebook:
    """Read a SOM_PAK .cod file.

    Parameters
    ----------
    path : str or path-like
        The file.
    encoding : str, default="utf-8"
        The encoding of a text file. It is never guessed.

    Returns
    -------
    SompakCodebook
        The map, with any names and labels.
    """
    path, encoding = Path(path), ReadOptions(encoding=encoding).encoding
    try:
        _, first = next(read_records(path, encoding), (0, []))
    except OSError as error:
        raise DataError(f"Cannot read {path}: {error.strerror}.") from None
    header = HEADER.fullmatch(" ".join(first))
    if header is None or header[5] not in ("bubble", "gaussian"):
        raise DataError(f"{path.name} does not start as a codebook does, such as '16 hexa 12 10 bubble'.")
    dim, shape = int(header[1]), (int(header[4]), int(header[3]))
    n_units = shape[0] * shape[1]
    if not 0 < n_units <= limits.MAX_UNITS:
        raise DataError(f"{path.name} has {n_units:,} units; a map has 1 to {limits.MAX_UNITS:,}.")
    records = list(islice(read_records(path, encoding, skip=1), n_units + 1))
    if len(records) != n_units or any(len(fields) < dim for _, fields in records):
        raise DataError(f"{path.name} does not hold the {n_units} rows of {dim} values that it promises.")
    cells = pa.array([value for _, fields in records for value in fields[:dim]])
    rows = np.repeat([number for number, _ in records], dim)
    values, seen = read_cells(cells, rows, decimal=".")
    if seen.limit:
        raise DataError(f"{seen.limit.text!r} in row {seen.limit.row} of {path.name} is not a weight.")
    weights = values.astype(float)
    if (bad := np.flatnonzero(np.isnan(weights))).size:
        raise DataError(f"{cells[bad[0]].as_py()!r} in row {rows[bad[0]]} of {path.name} is not a weight.")
    labels = tuple(tuple(fields[dim:]) for _, fields in records)
    names = tuple(found if len(found := read_names(path, encoding)) == dim else ())
    return SompakCodebook(
        weights.reshape(n_units, dim), shape, _TOPOLOGIES[header[2]], header[5], names, labels
    )


def write_codebook(codebook: SompakCodebook, path: str | PathLike[str]) -> None:
    """Write a SOM_PAK .cod file, whole or not at all. Spaces in names and labels become underscores.

    Weights are exact, but for a line that needs nine digits to fit SOM_PAK's 10,000 characters.

    Parameters
    ----------
    codebook : SompakCodebook
        The map.
    path : str or path-like
        The file, which is replaced if it exists.

    Examples
    --------
    >>> import tempfile
    >>> import numpy as np
    >>> from kartta.tables import SompakCodebook, read_codebook, write_codebook
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     write_codebook(SompakCodebook(np.eye(6), shape=(2, 3)), f"{folder}/map.cod")
    ...     read_codebook(f"{folder}/map.cod").shape
    (2, 3)
    """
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
        file.writelines(f"{line}\n" for line in _name_lines(codebook.names))
        for vector, unit_labels in zip(weights, labels, strict=True):
            print(_unit_line(vector.tolist(), list(map(_one_word, unit_labels))), file=file)


def _name_lines(names: Sequence[str]) -> list[str]:
    lines: list[str] = []
    for name in map(_one_word, names):
        if not lines or not _fits(f"{lines[-1]} {name}"):
            lines.append("#n")
        lines[-1] += f" {name}"
    return lines


def _unit_line(vector: list[float], labels: list[str]) -> str:
    """Exact weights, unless it takes nine digits to fit. Those are all that SOM_PAK's floats hold."""
    exact = " ".join([*map(repr, vector), *labels])
    if _fits(exact):
        return exact
    short = " ".join([*(f"{weight:.9g}" for weight in vector), *labels])
    return short if _fits(short) else exact


def _fits(line: str) -> bool:
    return len(line.encode()) <= _LONGEST_LINE


def _one_word(text: str) -> str:
    return "_".join(str(text).split()) or "_"
