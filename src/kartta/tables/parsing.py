"""From blocks of untyped cells to a typed table.

One pass types each block by itself and counts what it holds. If the whole file then says otherwise
(a column turned to text on row 900,000), a second pass reads it with the answers known.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa

from kartta.errors import DataError
from kartta.tables.inference import column_types
from kartta.tables.inference.column_types import TypeOverrides
from kartta.tables.inference.extremes import Extremes
from kartta.tables.inference.text_gaps import gap_marks
from kartta.tables.options import Dialect, ReadOptions, name_key
from kartta.tables.originals import Originals
from kartta.tables.packed import Packed
from kartta.tables.raw import RawTable
from kartta.tables.row_numbers import RowNumbers
from kartta.tables.scanning import ColumnScan, scan_block
from kartta.tables.spool import Spool
from kartta.tables.table import DATES, Column, Table
from kartta.wording import counted


@dataclass
class _Pass:
    """What one pass over the blocks gave."""

    spool: Spool
    scans: list[ColumnScan]
    extremes: Extremes
    numbers: RowNumbers = field(default_factory=RowNumbers)

    @property
    def n_rows(self) -> int:
        return self.numbers.n_rows


def parse(
    raw: RawTable, options: ReadOptions, overrides_for: Callable[[list[str]], TypeOverrides], *, bounded: bool
) -> Table:
    """Type every column. Unless the table is `bounded`, all of it stays in memory."""
    names = _unique_names(raw.names)
    overrides = overrides_for(names)
    keys = list(map(name_key, names))
    text, strings = _known_text(raw, keys, overrides)
    decimals = [options.decimal] * len(names)

    def read() -> _Pass:
        undated = overrides.verbatim | ((overrides.numeric or set()) - overrides.dates)
        scans = [
            ColumnScan(options, decimals[j], j in text, j in strings, key not in undated)
            for j, key in enumerate(keys)
        ]
        return _read(raw, scans, bounded)

    done = read()
    if not done.n_rows:
        raise DataError("The table has no rows.")
    notes, scans = list(raw.notes), done.scans
    kept, remarks = _kept_columns(raw, done, text, notes)
    text |= remarks
    has_header = any(raw.names[j] for j in kept if j not in raw.text)
    row_names = kept[0] if raw.row_names is None and has_header and not raw.names[kept[0]] else raw.row_names
    if row_names is not None and keys[row_names] not in overrides.convert | (overrides.numeric or set()):
        overrides = replace(overrides, lenient=overrides.lenient | {keys[row_names]})  # may mix 9 and 9b
    unknown = {j: names[j] for j in kept if j not in text}
    dated = (j for j in unknown if scans[j].dates or keys[j] in overrides.dates)
    dates = {j for j in dated if overrides.are_dates(names[j], scans[j])}
    decimal = options.decimal or column_types.table_decimal([s.counts for s in scans if not s.string])
    numeric: dict[int, str] = {}
    noted: dict[str, ColumnScan] = {}
    for j, name in unknown.items():
        scan = scans[j]
        if j in strings:
            noted[name] = scan
        elif j in dates or scan.dates:
            continue
        elif scan.counts.only_numbers and keys[j] not in overrides.verbatim:
            numeric[j], decimals[j] = name, options.decimal or next(iter(scan.counts.marks), None)
        else:
            kind = overrides.decide(name, scan.counts, raw.sep, decimal)
            notes += [kind.note] if kind.note else []
            decimals[j] = options.decimal or kind.decimal
            if kind.numeric:
                numeric[j], noted[name] = name, scan
    text |= unknown.keys() - dates - numeric.keys()
    notes += overrides.notes(noted)
    misread = any(mark != decimals[j] for j in numeric for mark in scans[j].counts.two_way)
    if misread or not all(scans[j].kept_as_text for j in text):
        done.spool.close()
        done = read()
    layout = {
        j: _numeric_column(j, names[j], done, overrides) if j in numeric else Column(j, None) for j in kept
    }
    layout |= {j: Column(j, DATES, done.scans[j].dates) for j in dates}
    first = next(iter(done.spool))
    gappy = (j for j in text - raw.text if j in layout and keys[j] in overrides.gaps)
    layout |= {j: Column(j, None, gap_marks=gap_marks(first[j])) for j in gappy}
    spellings = {j: (decimals[j], done.scans[j].counts) for j in numeric}
    return Table(
        n_rows=done.n_rows,
        dialect=Dialect(raw.sep or ",", decimal or column_types.usual_decimal(raw.sep)),
        notes=notes + done.extremes.notes(numeric, done.n_rows),
        row_names=None if row_names is None else names[row_names],
        labels=list(raw.labels),
        untrained=list(raw.untrained),
        source=Originals(raw, {j: names[j] for j in kept}, spellings, done.numbers, options, has_header),
        _layout={names[j]: column for j, column in layout.items()},
        _spool=done.spool,
    )


def _known_text(raw: RawTable, keys: list[str], overrides: TypeOverrides) -> tuple[set[int], set[int]]:
    """The columns that are text whatever they hold, and the strings that are text unless they are dates."""
    # An unnamed column is looked at first, since it is dropped if it is blank.
    spelled = {key for j, key in enumerate(keys) if (raw.names[j] and raw.sep) or j in raw.strings}
    as_written = overrides.text | (overrides.verbatim & spelled)
    numbers = overrides.numeric or set()
    required = numbers if overrides.numeric is None else numbers | overrides.dates
    text = {j for j, key in enumerate(keys) if key in as_written or (j in raw.text and key not in required)}
    converted = numbers | overrides.convert
    return text, {j for j in raw.strings - text if keys[j] not in converted}


def _numeric_column(j: int, name: str, done: _Pass, overrides: TypeOverrides) -> Column:
    seen = done.scans[j].counts
    if not seen.undetected:
        return Column(j, seen.dtype)
    parts = (batch[j].to_numpy().astype(float) for batch in done.spool)
    least = min(float(part.min(where=part > 0, initial=np.inf)) for part in parts)  # -9999 is no value
    return Column(j, seen.dtype, below_limit=overrides.undetected_value(name, seen, least))


def _read(raw: RawTable, scans: list[ColumnScan], bounded: bool) -> _Pass:
    done = _Pass(Spool(bounded=bounded), scans, Extremes(len(scans)))
    proven: dict[int, str] = {}
    for block in raw.blocks(proven):
        done.numbers.add(block)
        if not len(block.rows):
            continue
        parts = []
        for places, kept in scan_block(scans, block):
            if numbers := isinstance(kept, np.ndarray):
                done.extremes.add(places, kept, block.rows)
            parts.append((places, pa.array(kept.ravel()) if numbers else kept))
            for j in places.tolist() if raw.sep else ():
                if numbers and (spelling := scans[j].counts.plain_spelling()) is not None:
                    proven[j] = spelling
                else:
                    proven.pop(j, None)
        done.spool.append(Packed(parts))
    return done


def _kept_columns(raw: RawTable, done: _Pass, text: set[int], notes: list[str]) -> tuple[list[int], set[int]]:
    """All but the unnamed columns that are blank, or hold a few jottings apart from the table.

    Jottings right beside it are remarks on its rows. Those columns come second, to be kept as text.
    """
    named = [j for j, name in enumerate(raw.names) if name]
    kept, remarks = [], set()
    for j, seen in enumerate(scan.counts for scan in done.scans):
        filled = seen.numbers + seen.near_numbers + seen.words
        jottings = named and j > named[-1] and 10 * filled <= done.n_rows
        if raw.names[j] or j in text or raw.fixed_columns or (filled and not jottings):
            kept.append(j)
        elif filled and kept[-1] == j - 1:
            kept.append(j)
            remarks.add(j)
        elif filled:
            cells = counted(filled, "filled cell")
            notes.append(f"Set aside column {j + 1}, which has no name and only {cells}.")
    if not kept:
        raise DataError("The table is empty.")
    return kept, remarks


def _unique_names(given: Sequence[str]) -> list[str]:
    """Names without padding, `column_N` for none, and `_2` after a repeat."""
    names = [" ".join(name.split()) or f"column_{j + 1}" for j, name in enumerate(given)]
    taken, repeats = set(names), Counter[str]()
    for j, name in enumerate(names if len(taken) < len(names) else ()):
        repeats[name] += 1
        while repeats[name] > 1 and names[j] in taken:
            names[j] = f"{name}_{repeats[name]}"
            repeats[name] += names[j] in taken
        taken.add(names[j])
    return names
