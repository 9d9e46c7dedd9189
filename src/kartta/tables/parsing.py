"""From blocks of untyped cells to a typed table.

One pass types each block by itself and counts what it holds. If the whole file then says otherwise
(a column turned to text on row 900,000), a second pass reads it with the answers known.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import pyarrow as pa

from kartta.errors import DataError
from kartta.tables.cells import CellCounts, as_text, read_cells, sample_words
from kartta.tables.inference import column_types
from kartta.tables.inference.column_types import TypeOverrides
from kartta.tables.inference.extremes import Extremes
from kartta.tables.options import Dialect, ReadOptions, name_key
from kartta.tables.raw import RawTable
from kartta.tables.spool import Spool
from kartta.tables.table import Table
from kartta.wording import counted


@dataclass
class _Pass:
    """What one pass over the blocks gave."""

    spool: Spool
    counts: list[CellCounts]
    extremes: Extremes
    n_rows: int = 0
    stored_as_numbers: set[int] = field(default_factory=set)


def parse(
    raw: RawTable, options: ReadOptions, overrides_for: Callable[[list[str]], TypeOverrides], *, bounded: bool
) -> Table:
    """Type every column. Unless the table is `bounded`, all of it stays in memory."""
    names = _unique_names(raw.names)
    overrides = overrides_for(names)
    # An unnamed column is looked at first, since it is dropped if it is blank.
    spelled = {name_key(name) for name, given in zip(names, raw.names, strict=True) if given and raw.sep}
    as_written = overrides.text | (overrides.verbatim & spelled)
    text = {j for j, name in enumerate(names) if name_key(name) in as_written}
    text |= {j for j in raw.text if not overrides.requires(names[j])}
    done = _read(raw, options, text, [options.decimal] * len(names), bounded)
    if not done.n_rows:
        raise DataError("The table has no rows.")
    notes = list(raw.notes)
    kept, remarks = _kept_columns(raw, done, text, notes)
    text |= remarks
    decimal = options.decimal or column_types.table_decimal(done.counts)
    decimals = [options.decimal] * len(names)
    for j in sorted(set(kept) - text):
        kind = overrides.decide(names[j], done.counts[j], raw.sep, decimal)
        notes += [kind.note] if kind.note else []
        decimals[j] = options.decimal or kind.decimal
        text |= set() if kind.numeric else {j}
    numeric = {j: names[j] for j in kept if j not in text}
    if text & done.stored_as_numbers or any(done.counts[j].two_way.keys() - {decimals[j]} for j in numeric):
        done.spool.close()
        done = _read(raw, options, text, decimals, bounded)
    has_header = any(raw.names[j] for j in kept if j not in raw.text)
    return Table(
        n_rows=done.n_rows,
        dialect=Dialect(raw.sep or ",", decimal or column_types.usual_decimal(raw.sep)),
        notes=notes + done.extremes.notes(numeric, done.n_rows),
        row_names=names[kept[0]] if has_header and not raw.names[kept[0]] else None,
        labels=list(raw.labels),
        _layout={names[j]: (j, done.counts[j].dtype if j in numeric else None) for j in kept},
        _spool=done.spool,
    )


def _read(
    raw: RawTable, options: ReadOptions, text: set[int], decimals: list[str | None], bounded: bool
) -> _Pass:
    missing = [str(marker) for marker in options.missing]
    done = _Pass(Spool(bounded=bounded), [CellCounts() for _ in decimals], Extremes(len(decimals)))
    proven: dict[int, str] = {}
    for block in raw.blocks(proven):
        if not len(block.rows):
            continue
        columns = []
        for j, cells in enumerate(block.columns):
            if done.counts[j].only_words:
                done.counts[j].add(sample_words(cells, block.rows, missing))
            elif j not in text:
                values, seen = read_cells(cells, block.rows, missing, decimals[j])
                done.counts[j].add(seen)
            if j in text or done.counts[j].stray:
                columns.append(as_text(cells, missing))
                proven.pop(j, None)
            else:
                columns.append(values)
                done.stored_as_numbers.add(j)
                if (spelling := done.counts[j].plain_spelling()) is not None:
                    proven[j] = spelling
                done.extremes.add(j, values, block.rows)
        done.spool.append(pa.record_batch(columns, names=[""] * len(columns)))
        done.n_rows += len(block.rows)
    return done


def _kept_columns(raw: RawTable, done: _Pass, text: set[int], notes: list[str]) -> tuple[list[int], set[int]]:
    """All but the unnamed columns that are blank, or hold a few jottings apart from the table.

    Jottings right beside it are remarks on its rows. Those columns come second, to be kept as text.
    """
    named = [j for j, name in enumerate(raw.names) if name]
    kept, remarks = [], set()
    for j, seen in enumerate(done.counts):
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
    for j, name in enumerate(names):
        repeats[name] += 1
        while repeats[name] > 1 and names[j] in taken:
            names[j] = f"{name}_{repeats[name]}"
            repeats[name] += names[j] in taken
        taken.add(names[j])
    return names
