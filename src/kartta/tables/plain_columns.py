"""Many columns of plain numbers, typed at once. The answers are those that `read_cells` gives for each."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kartta.tables.arrow_types import is_number
from kartta.tables.cells import (
    TWO_WAY,
    Cell,
    CellCounts,
    as_text,
    blank_markers,
    read_plain,
    text_bytes,
    without_missing_marks,
)


def read_columns(
    cells: pa.Array, rows: np.ndarray, missing: list[str], decimal: str | None
) -> tuple[np.ndarray, list[CellCounts | None]] | None:
    """The numbers of columns laid end to end, a column to a row, and their counts.

    A column that needs a closer look has None for its counts. If any cell is no plain number, all do.
    """
    if cells.type == pa.string():
        return _read_text(without_missing_marks(as_text(cells, missing)), rows, missing, decimal)
    if not is_number(cells.type) or pa.types.is_float16(cells.type):
        return None
    values = blank_markers(cells.to_numpy(zero_copy_only=False), missing).reshape(-1, len(rows))
    counts = len(rows) - np.count_nonzero(np.isnan(values), axis=1)
    dtypes = values.dtype, np.dtype(cells.type.to_pandas_dtype())  # with gaps, and without
    keys = counts
    if pa.types.is_integer(cells.type):
        keys = np.where(((values >= 1e15) | (values <= -1e15)).any(axis=1), -1, counts)
    shared = {n: CellCounts(n, dtype=dtypes[n == len(rows)]) for n in np.unique(counts).tolist()}
    return values, list(map(shared.get, keys.tolist()))


def _read_text(
    cells: pa.Array, rows: np.ndarray, missing: list[str], decimal: str | None
) -> tuple[np.ndarray, list[CellCounts | None]] | None:
    n, together = len(rows), CellCounts()
    if (written := read_plain(cells, np.resize(rows, len(cells)), decimal, together)) is None:
        return None
    mark = next(iter(together.marks or together.two_way), ".")
    filled, values = ~np.isnan(written).reshape(-1, n), blank_markers(written, missing).reshape(-1, n)
    marked, proofs, padded = (flags.reshape(-1, n) & filled for flags in _spellings(cells, mark))
    proven = proofs.any(axis=1)
    doubtful = padded.any(axis=1) | (~proven & marked.any(axis=1)) | ~filled.any(axis=1)
    whole = ~proven & ((values == np.rint(values)) & (abs(values) < 2**53)).all(axis=1)
    counts = n - np.count_nonzero(np.isnan(values), axis=1)
    at = np.where(proven, proofs.argmax(axis=1), filled.argmax(axis=1))
    examples = map(Cell, rows[at].tolist(), cells.take(at + n * np.arange(len(at))).to_pylist())
    dtypes = np.dtype(float), np.dtype(np.int64)
    facts = zip(examples, *(each.tolist() for each in (counts, whole, proven, doubtful)), strict=True)
    return values, [
        None
        if doubt
        else CellCounts(
            count, dtype=dtypes[ints], marks={mark: cell} if sure else {}, unmarked=not sure, units={"": cell}
        )
        for cell, count, ints, sure, doubt in facts
    ]


def _spellings(cells: pa.Array, mark: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Which cells hold the mark, which prove it to be decimal, and which may be a code or a month."""
    data, starts = text_bytes(cells)
    data = np.append(data, np.zeros(2, np.uint8))
    marked = np.asarray(pc.match_substring(cells, mark).fill_null(False))
    proofs = marked.copy()
    at = np.flatnonzero(marked & (data.take(starts[1:] - 4, mode="clip") == ord(mark)))
    proofs[at] = ~np.asarray(pc.match_substring_regex(cells.take(at), TWO_WAY))
    first, second, lengths = data[starts[:-1]], data[starts[:-1] + 1], np.diff(starts)
    padded = ((first == ord("0")) & (second >= ord("0")) & (lengths > 1)) | (~marked & (lengths > 10))
    return marked, proofs, padded
