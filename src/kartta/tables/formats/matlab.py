"""MATLAB's .mat files, up to version 7.

A file holds variables, and no table. The largest matrix gives the columns, and the variables that have an
entry for each of its columns or samples give the names and the labels.
"""

import re
import zlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from kartta import limits
from kartta.errors import DataError, UsageError
from kartta.tables.formats import Format
from kartta.tables.frames import from_frame
from kartta.tables.options import ReadOptions
from kartta.tables.raw import RawTable, check_width
from kartta.wording import listed, option

_Variables = dict[str, np.ndarray]  # two-dimensional, of numbers or of str objects
_UNREAD = {
    **dict.fromkeys((b"MATLAB 7.3 MAT", b"MATLAB 7.0 MAT"), "version 7.3, which is HDF5"),
    b"# Created by Octave": "Octave's text format",
}
_VERSION_4 = b"\0\0\0\0", b"\0\0\x03\xe8"  # a matrix of doubles, in either byte order
_FEATURE_NAMES = re.compile(r"(?i)(?:^|\.)(?:comp_names|feat|var|col(?!ou?r)|attr|head)[^.]*$")
_FEWEST_SAMPLES = 25


def read(path: Path, options: ReadOptions) -> RawTable | None:
    """Open one matrix with what belongs to it. `sheet` names it, and may end in `:rows` or `:columns`."""
    with path.open("rb") as file:
        head = file.read(20)
    for start, name in _UNREAD.items():
        if head.startswith(start):
            raise DataError(
                f"{path.name} is a MAT-file in {name}, and kartta does not read that; "
                "save it again with save('data.mat', '-v7')."
            )
    if head.startswith(_VERSION_4) and path.suffix.lower() != ".mat":
        return None
    variables, unread = _load(path)
    wanted, _, samples = str(options.sheet or "").partition(":")
    if samples not in ("", "rows", "columns"):
        raise UsageError(f"After the colon, {option('sheet')} takes rows or columns: where the samples lie.")
    name = _main_variable(variables, wanted, path)
    matrix = variables.pop(name)
    notes: list[str] = []
    is_vector = 1 in matrix.shape and not samples
    if is_vector:
        matrix = matrix.reshape(-1, 1)
    elif (samples or _find_samples(name, matrix, variables, notes)) == "columns":
        matrix = matrix.T
    check_width(matrix.shape[1])
    names = [_short(name)] if is_vector else _take_names(variables, matrix.shape[1], len(matrix))
    beside = _take_columns(variables, len(matrix))
    frame = pd.concat([pd.DataFrame(matrix, columns=names, copy=False), *beside], axis=1)
    if left := [repr(each) for each, value in variables.items() if value.size > 1 and value.dtype != object]:
        notes.append(f"Read {name!r}; {option('sheet')} chooses another variable: {listed(left)}.")
    if unread:
        notes.append(f"Left out what is no matrix or list of texts: {listed(unread)}.")
    text = frozenset(j for j, dtype in enumerate(frame.dtypes) if dtype.kind == "O")
    # Texts that all differ name the samples. Beside a matrix, numbers are targets; beside vectors, features.
    labels = [
        c.name for c in beside if (_has_classes(c.to_numpy()) if c.dtype.kind == "O" else not is_vector)
    ]
    return replace(from_frame(frame), notes=notes, text=text, labels=labels)


def _load(path: Path) -> tuple[_Variables, list[str]]:
    """The matrices and texts of the file, and the names of its other variables."""
    from scipy.io import loadmat
    from scipy.io.matlab import MatReadError

    try:
        stored = loadmat(path, appendmat=False)
    except (MatReadError, OSError, ValueError, TypeError, LookupError, zlib.error, MemoryError) as error:
        raise DataError(f"{path.name} is a MAT-file, but damaged or cut short ({error}).") from None
    variables: _Variables = {}
    unread = []
    for name, value in stored.items():
        if not name.startswith("__"):
            found = dict(_matrices(name, value))
            variables |= found
            if not found and np.size(value):
                unread.append("a table or other object" if name == "None" else repr(name))
    return variables, unread


def _matrices(name: str, value: Any) -> Iterator[tuple[str, np.ndarray]]:
    """The matrices in a variable: itself, or the fields of a struct as `name.field`."""
    if hasattr(value, "toarray"):
        if (size := value.shape[0] * value.shape[1]) > limits.MAX_MATRIX_CELLS:
            raise DataError(f"{name!r} has {size:,} cells, and the limit is {limits.MAX_MATRIX_CELLS:,}.")
        value = value.toarray()
    if type(value) is not np.ndarray or not value.size or value.ndim > 2:
        return
    if value.dtype.names:
        for field in value.dtype.names:
            yield from _matrices(f"{name}.{field}", value[field].item() if value.size == 1 else value[field])
    elif value.dtype.kind in "biuf":
        yield (
            name,
            value.astype(np.uint8 if value.dtype == bool else value.dtype.newbyteorder("="), copy=False),
        )
    elif value.dtype.kind == "U":
        yield name, np.char.strip(value).astype(object).reshape(-1, 1)
    elif value.dtype == object and all(type(cell) is np.ndarray and cell.size < 2 for cell in value.flat):
        kinds = {cell.dtype.kind for cell in value.flat if cell.size}
        if kinds == {"U"}:
            cells = [cell.item().strip() if cell.size else "" for cell in value.flat]
            yield name, np.array(cells, object).reshape(value.shape)
        elif kinds and kinds <= set("biuf"):
            yield name, np.reshape([cell.item() if cell.size else np.nan for cell in value.flat], value.shape)


def _main_variable(variables: _Variables, wanted: str, path: Path) -> str:
    numeric = {name: value for name, value in variables.items() if value.dtype != object and value.size > 1}
    if not numeric:
        raise DataError(
            f"{path.name} holds no matrix of numbers; in MATLAB, save a table with writetable, "
            "or a cell array with writecell."
        )
    if wanted and wanted not in numeric:
        known = listed(list(map(repr, numeric)))
        raise UsageError(f"{path.name} has no matrix {wanted!r}; {option('sheet')} can be {known}.")
    return wanted or max(numeric, key=lambda name: (_classes(numeric[name]) is None, numeric[name].size))


def _find_samples(name: str, matrix: np.ndarray, others: _Variables, notes: list[str]) -> str:
    """Whether the samples are the rows, as in statistics, or the columns, as in the network toolbox."""
    n_rows, n_columns = matrix.shape
    lists = {key: value.ravel() for key, value in others.items() if 1 in value.shape}
    named = {
        len(value) for key, value in lists.items() if value.dtype == object and _FEATURE_NAMES.search(key)
    }
    classed = {len(value) for value in lists.values() if _has_classes(value)}
    classed |= {len(found) for value in others.values() if (found := _classes(value)) is not None}
    targets = any(value.shape == (n_rows, 1) and value.dtype != object for value in others.values())
    if n_columns in named or (n_rows >= n_columns and n_rows not in named):
        return "rows"
    few_rows = n_rows < _FEWEST_SAMPLES and n_columns >= 2 * n_rows
    if n_rows in named or n_columns in classed or (few_rows and n_rows not in classed):
        notes.append(
            f"Took each of the {n_columns:,} columns of {name!r} as a sample; "
            f"if its rows are the samples, pass {option('sheet', f'{name}:rows')}."
        )
        return "columns"
    if n_rows in classed or targets:
        return "rows"
    raise DataError(
        f"{name!r} has {n_rows:,} rows and {n_columns:,} columns, and either could be the samples; "
        f"pass {option('sheet', f'{name}:rows')} or {option('sheet', f'{name}:columns')}."
    )


def _take_names(variables: _Variables, width: int, n_samples: int) -> list[str]:
    """Remove and return the list of different texts that has one for each column."""
    lists = [
        key
        for key, value in variables.items()
        if value.dtype == object and value.size == width == max(value.shape) == len(set(value.flat))
    ]
    likely = list(filter(_FEATURE_NAMES.search, lists))
    # With three classes in three columns, the names of the classes would also fit.
    possible = [key for key in lists if width != n_samples and not re.search("(?i)class|target|label_", key)]
    if chosen := likely or possible:
        return [
            " ".join(text.split()) or f"column_{j + 1}"
            for j, text in enumerate(variables.pop(chosen[0]).flat)
        ]
    return [f"column_{j + 1}" for j in range(width)]


def _take_columns(variables: _Variables, n_samples: int) -> list[pd.Series]:
    """Remove and return the variables that give each sample a number, a class or texts."""
    columns = []
    for key, value in list(variables.items()):
        if len(value) != n_samples:
            value = value.T
        if len(value) != n_samples:
            continue
        if (classes := _classes(value)) is not None and len(classes) == n_samples:
            value = classes.astype(str).astype(object)[:, None]
        if value.shape[1] == 1 or value.dtype == object:
            del variables[key]
            # The SOM Toolbox names its columns of labels.
            given = (
                variables.get(re.sub("labels$", "label_names", key), np.empty(0)) if "labels" in key else ()
            )
            names = [_short(key) + (f"_{j + 1}" if j else "") for j in range(value.shape[1])]
            names = list(np.ravel(given)) if np.size(given) == len(names) else names
            columns += [pd.Series(cells, name=str(name)) for name, cells in zip(names, value.T, strict=True)]
    return columns


def _classes(matrix: np.ndarray) -> np.ndarray | None:
    """Each sample's class from 1, if the matrix has a single 1 for each among zeros, as targets do."""
    tall = matrix if len(matrix) > matrix.shape[1] else matrix.T
    if matrix.dtype == object or not 1 < tall.shape[1] < len(tall) or np.count_nonzero(tall) != len(tall):
        return None
    return tall.argmax(axis=1) + 1 if (tall.max(axis=1) == 1).all() else None


def _has_classes(values: np.ndarray) -> bool:
    """Whether texts or whole numbers recur, as classes do."""
    whole = values.dtype == object or bool((values == np.rint(values)).all())
    return whole and len(set(values)) <= min(len(values) / 2, limits.MAX_CATEGORY_LEVELS)


def _short(name: str) -> str:
    return name.rpartition(".")[2]


FORMAT = Format(read, signatures=(b"MATLAB 5.0 MAT", *_VERSION_4, *_UNREAD), has_sheets=True)
