"""From a file of any format to a typed table.

One pass types each block by itself and gathers evidence. If the whole file then says otherwise
(a column turned to text on row 900,000), a second pass reads it with the answers known.
"""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from kartta.errors import DataError, UsageError
from kartta.tables import kinds, typed
from kartta.tables.cells import Evidence, as_text, read_cells, sample_words
from kartta.tables.delimited import delimited_source
from kartta.tables.extremes import Extremes
from kartta.tables.options import Dialect, ReadOptions, name_key
from kartta.tables.sompak import sompak_source
from kartta.tables.source import Source
from kartta.tables.spool import Spool
from kartta.tables.table import Table

_DEFAULTS = ReadOptions()
Columns = Collection[str] | Callable[[list[str]], Collection[str]]


def read_table(
    path: str | PathLike[str],
    *,
    sheet: str | int | None = None,
    sep: str | None = None,
    decimal: str | None = None,
    header_row: int | None = None,
    missing: Sequence[str | float] = (),
    encoding: str = "utf-8",
    text: Collection[str] = (),
) -> pd.DataFrame:
    """Read a text table, workbook, Parquet file or folder, .npy or SOM_PAK file.

    Columns of numbers get numeric dtypes. All others, and those named in `text`, are text as
    written. `attrs["notes"]` says what was skipped or assumed. `ReadOptions` explains the options.
    """
    options = ReadOptions(sheet, sep, decimal, header_row, missing, encoding)
    with open_table(path, options, text=[text] if isinstance(text, str) else text) as table:
        return table.frame()


def open_table(
    source: str | PathLike[str] | pd.DataFrame | np.ndarray,
    options: ReadOptions = _DEFAULTS,
    *,
    text: Collection[str] = (),
    lenient: Columns = (),
    verbatim: Columns = (),
    numeric: Collection[str] | None = None,
) -> Table:
    """Parse a file, or wrap a DataFrame or array, as a `Table` that can be gone over in chunks.

    A column of numbers with a stray cell is an error, unless it is in `lenient`: then it is text.
    Columns in `text` are always text. With `numeric`, those columns must be numbers and all
    others are lenient. Columns in `verbatim` are text too, unless the file stores them as numbers,
    so that 1.10 is written back as 1.10. Names match by `name_key`, and a function may choose them
    from those of the table.
    """

    def wishes(names: list[str]) -> _Wishes:
        chosen = (_keys(some(names) if callable(some) else some) for some in (lenient, verbatim))
        return _Wishes(_keys(text), next(chosen), next(chosen), None if numeric is None else _keys(numeric))

    if isinstance(source, pd.DataFrame):
        return _wrap_frame(source, options, wishes)
    if not isinstance(source, str | PathLike):
        return _load(typed.array_source(np.asarray(source)), options, wishes, bounded=True)
    try:
        return _load(_open_file(Path(source), options), options, wishes, bounded=True)
    except (OSError, pa.ArrowException, UnicodeError) as error:
        reason = getattr(error, "strerror", None) or str(error).partition("\n")[0].rstrip(".")
        raise DataError(f"Cannot read {source}: {reason}.") from None


@dataclass
class _Wishes:
    text: set[str]
    lenient: set[str]
    verbatim: set[str]
    numeric: set[str] | None

    def requires(self, name: str) -> bool:
        return name_key(name) in (self.numeric or ())

    def decide(self, name: str, seen: Evidence, sep: str | None, decimal: str | None) -> kinds.Kind:
        """The column's kind. Its problem is raised, unless the caller has no need of its numbers."""
        required = self.requires(name)
        if name_key(name) in self.verbatim and (seen.marks or seen.two_way):
            return kinds.Kind(False)
        kind = kinds.decide(name, seen, sep=sep, decimal=decimal, required=required)
        if name_key(name) in self.lenient or (self.numeric is not None and not required):
            return kinds.Kind(kind.numeric, kind.decimal)
        if kind.problem:
            raise DataError(kind.problem)
        return kind


@dataclass
class _Pass:
    """What one pass over a source gave."""

    spool: Spool
    evidence: list[Evidence]
    extremes: Extremes
    n_rows: int = 0
    stored_as_numbers: set[int] = field(default_factory=set)


def _keys(names: Collection[str]) -> set[str]:
    return set(map(name_key, names))


def _open_file(path: Path, options: ReadOptions) -> Source:
    """Choose the reader by the first bytes, since instruments and users misname files."""
    magic = b"PAR1"
    if not path.is_dir():
        with path.open("rb") as file:
            magic = file.read(4)
        if not path.is_file():
            raise DataError(f"{path} is a pipe or device; save the table to a file first.")
    if magic in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
        from kartta.tables.workbook import workbook_source

        return workbook_source(path, options)
    if options.sheet is not None:
        raise UsageError(f"--sheet is for workbooks, and {path.name} is not one.")
    if magic.startswith((b"\x1f\x8b", b"\xfd7zX", b"\x28\xb5\x2f\xfd")):
        raise DataError(f"{path.name} is compressed; unpack it first.")
    if path.is_dir() and any(path.glob("*.csv")):
        raise DataError(f"{path} is a folder, and not one of Parquet files; name the table in it.")
    if magic == b"\x93NUM":
        return typed.npy_source(path)
    if magic == b"PAR1" and (path.is_dir() or path.suffix.lower() not in (".csv", ".tsv", ".txt")):
        return typed.parquet_source(path)
    maybe_sompak = path.suffix.lower() in (".dat", ".cod") and options.header_row is None
    return (maybe_sompak and sompak_source(path, options.encoding)) or delimited_source(path, options)


def _wrap_frame(frame: pd.DataFrame, options: ReadOptions, wishes: Callable[[list[str]], _Wishes]) -> Table:
    attrs = frame.attrs
    still_text = {name for name in attrs.get("text", ()) if name in frame and frame[name].dtype.kind == "O"}
    source = typed.frame_source(frame)
    text = source.text | {j for j, name in enumerate(frame.columns) if name in still_text}
    table = _load(replace(source, text=text), options, wishes, bounded=False)
    table.dialect = Dialect(attrs.get("sep", ","), attrs.get("decimal", "."))
    table.notes = list(dict.fromkeys([*attrs.get("notes", ()), *table.notes]))
    table.labels = [name for name in attrs.get("labels", ()) if name in table.columns]
    if attrs.get("row_names") in table.columns:
        table.row_names = attrs["row_names"]
    return table


def _load(
    source: Source, options: ReadOptions, wishes_for: Callable[[list[str]], _Wishes], *, bounded: bool
) -> Table:
    names = _unique_names(source.names)
    wishes = wishes_for(names)
    # An unnamed column is looked at first, since it is dropped if it is blank.
    spelled = _keys([name for name, raw in zip(names, source.names, strict=True) if raw and source.sep])
    as_written = wishes.text | (wishes.verbatim & spelled)
    text = {j for j, name in enumerate(names) if name_key(name) in as_written}
    text |= {j for j in source.text if not wishes.requires(names[j])}
    done = _read(source, options, text, [options.decimal] * len(names), bounded)
    if not done.n_rows:
        raise DataError("The table has no rows.")
    notes = list(source.notes)
    kept, remarks = _kept_columns(source, done, text, notes)
    text |= remarks
    decimal = options.decimal or kinds.table_decimal(done.evidence)
    decimals = [options.decimal] * len(names)
    for j in sorted(set(kept) - text):
        kind = wishes.decide(names[j], done.evidence[j], source.sep, decimal)
        notes += [kind.note] if kind.note else []
        decimals[j] = options.decimal or kind.decimal
        text |= set() if kind.numeric else {j}
    numeric = {j: names[j] for j in kept if j not in text}
    if text & done.stored_as_numbers or any(done.evidence[j].two_way.keys() - {decimals[j]} for j in numeric):
        done.spool.close()
        done = _read(source, options, text, decimals, bounded)
    has_header = any(source.names[j] for j in kept if j not in source.text)
    return Table(
        n_rows=done.n_rows,
        dialect=Dialect(source.sep or ",", decimal or kinds.usual_decimal(source.sep)),
        notes=notes + done.extremes.notes(numeric, done.n_rows),
        row_names=names[kept[0]] if has_header and not source.names[kept[0]] else None,
        labels=list(source.labels),
        _layout={names[j]: (j, done.evidence[j].dtype if j in numeric else None) for j in kept},
        _spool=done.spool,
    )


def _read(
    source: Source, options: ReadOptions, text: set[int], decimals: list[str | None], bounded: bool
) -> _Pass:
    missing = [str(marker) for marker in options.missing]
    done = _Pass(Spool(bounded=bounded), [Evidence() for _ in decimals], Extremes(len(decimals)))
    proven: dict[int, str] = {}
    for block in source.blocks(proven):
        if not len(block.rows):
            continue
        piece = []
        for j, cells in enumerate(block.columns):
            if done.evidence[j].only_words:
                done.evidence[j].add(sample_words(cells, block.rows, missing))
            elif j not in text:
                values, seen = read_cells(cells, block.rows, missing, decimals[j])
                done.evidence[j].add(seen)
            if j in text or done.evidence[j].stray:
                piece.append(as_text(cells, missing))
                proven.pop(j, None)
            else:
                piece.append(values)
                done.stored_as_numbers.add(j)
                if (spelling := done.evidence[j].plain_spelling()) is not None:
                    proven[j] = spelling
                done.extremes.add(j, values, block.rows)
        done.spool.append(pa.record_batch(piece, names=[""] * len(piece)))
        done.n_rows += len(block.rows)
    return done


def _kept_columns(
    source: Source, done: _Pass, text: set[int], notes: list[str]
) -> tuple[list[int], set[int]]:
    """All but the unnamed columns that are blank, or hold a few jottings apart from the table.

    Jottings right beside it are remarks on its rows. Those columns come second, to be kept as text.
    """
    named = [j for j, name in enumerate(source.names) if name]
    kept, remarks = [], set()
    for j, seen in enumerate(done.evidence):
        filled = seen.numbers + seen.near_numbers + seen.words
        jottings = named and j > named[-1] and 10 * filled <= done.n_rows
        if source.names[j] or j in text or source.fixed_columns or (filled and not jottings):
            kept.append(j)
        elif filled and kept[-1] == j - 1:
            kept.append(j)
            remarks.add(j)
        elif filled:
            notes.append(f"Set aside column {j + 1}, which has no name and only {filled} filled cell(s).")
    if not kept:
        raise DataError("The table is empty.")
    return kept, remarks


def _unique_names(raw: Sequence[str]) -> list[str]:
    """Names without padding, `column_N` for none, and `_2` after a repeat."""
    names = [" ".join(name.split()) or f"column_{j + 1}" for j, name in enumerate(raw)]
    taken, repeats = set(names), Counter[str]()
    for j, name in enumerate(names):
        repeats[name] += 1
        while repeats[name] > 1 and names[j] in taken:
            names[j] = f"{name}_{repeats[name]}"
            repeats[name] += names[j] in taken
        taken.add(names[j])
    return names
