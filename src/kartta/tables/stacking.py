"""Several tables as one, the rows of each after those of the last."""

from collections.abc import Iterator, Mapping
from itertools import accumulate, chain

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from kartta.errors import DataError
from kartta.tables.arrow_types import common_type, spelled
from kartta.tables.lines import AsWritten, Lines, Measured, Numbers
from kartta.tables.options import name_key
from kartta.tables.table import DATES, Column, Table
from kartta.tables.views import View, as_kind
from kartta.wording import listed

FILE_COLUMN = "file"


def stacked(tables: Mapping[str, Table]) -> View:
    """One table after another, with its name in a label. Columns are matched by name."""
    parts, first = list(tables.values()), next(iter(tables.values()))
    spellings: dict[str, str] = {}
    owns = []  # for each table, its own name for each column
    for table in parts:
        exact = set(table.columns)
        shared = [
            name if (known := spellings.get(name_key(name), name)) in exact else known
            for name in table.columns
        ]
        owns.append(dict(zip(shared, table.columns, strict=True)))
        spellings = {name_key(name): name for name in shared} | spellings
    names, label = list(dict.fromkeys(chain(*owns))), FILE_COLUMN
    while name_key(label) in spellings:
        label += "_name"
    notes = [f"{file}: {note}" for file, table in tables.items() for note in table.notes]
    for file, own in zip(tables, owns, strict=True):
        if not own.keys() & owns[0].keys() - {first.row_names}:
            raise DataError(f"{file} has none of the first table's columns; to add columns, join it.")
        if lacking := [name for name in names if name not in own]:
            notes.append(f"{file} lacks {listed(lacking, 5)}, so its rows have gaps there.")
    layout = {label: Column(0, None)}
    for name in names:
        layout[name] = _common_column(
            name, [(t, own[name]) for t, own in zip(parts, owns, strict=True) if name in own], notes
        )
    starts = list(accumulate((table.n_rows for table in parts), initial=0))

    def chunks() -> Iterator[pd.DataFrame]:
        for (file, table), own in zip(tables.items(), owns, strict=True):
            for chunk in table:
                gap = pd.Series(np.nan, chunk.index)
                columns = {n: as_kind(chunk[own[n]] if n in own else gap, layout[n].dtype) for n in names}
                yield pd.DataFrame({label: pd.Series(file, chunk.index, "str"), **columns}, copy=False)

    def aligned(j: int, measured: Measured) -> Iterator[tuple[list, Lines]]:
        table, own = parts[j], owns[j]
        if measured is not None:
            measured = [own.get(name or "") for name in measured]
        elif table.dialect.decimal != first.dialect.decimal:  # one output has one decimal mark
            measured = table.numeric
        for block in table.originals.lines(measured):
            cells = dict(zip(table.columns, block.cells.columns, strict=True))
            yield [cells[own[name]].combine_chunks() if name in own else None for name in names], block

    def lines(measured: Measured) -> Iterator[Lines]:
        heads = [
            [getattr(cells, "type", None) for cells in next(aligned(j, measured))[0]]
            for j in range(len(parts))
        ]
        kinds = [
            common_type([kind for kind in each if kind is not None]) for each in zip(*heads, strict=True)
        ]
        for j, file in enumerate(tables):
            for columns, (_, rows, positions) in aligned(j, measured):
                typed = [
                    _cast(cells, kind, len(rows), first.dialect.decimal if measured is None else ".")
                    for cells, kind in zip(columns, kinds, strict=True)
                ]
                moved = np.where(positions < 0, -1, positions + starts[j])
                yield Lines.of([pa.repeat(file, len(rows)), *typed], rows, moved)

    def numbers(positions: np.ndarray) -> np.ndarray:
        found, homes = np.empty(len(positions), int), np.searchsorted(starts, positions, "right") - 1
        for j in np.unique(homes):
            found[homes == j] = parts[j].originals.numbers.of(positions[homes == j] - starts[j])
        return found

    def declared(kind: str) -> list[str]:
        return [
            n
            for n in names
            if any(own.get(n) in getattr(t, kind) for t, own in zip(parts, owns, strict=True))
        ]

    return View(
        parts,
        chunks,
        originals=AsWritten(list(layout), starts[-1], lines, Numbers(numbers)),
        notes=notes,
        labels=[label, *declared("labels")],
        untrained=declared("untrained"),
        _layout=layout,
    )


def _common_column(name: str, columns: list[tuple[Table, str]], notes: list[str]) -> Column:
    """Numbers or dates if every table that has any value has those, and otherwise text."""
    found = [table._layout[own] for table, own in columns]
    if len({_kind(column) for column in found}) > 1:
        filled = [t._layout[own] for t, own in columns if any(chunk[own].notna().any() for chunk in t)]
        if len({_kind(column) for column in filled}) > 1:
            notes.append(f"Column {name!r} holds different kinds of value in the tables, so it is text.")
            return Column(0, None)
        found = filled or found
    return next((column for column in found if column.below_limit is not None), found[0])


def _kind(column: Column) -> str:
    return "text" if column.dtype is None else "dates" if column.dtype == DATES else "numbers"


def _cast(cells: pa.Array | None, kind: pa.DataType, n_rows: int, decimal: str) -> pa.Array:
    if cells is None:
        return pa.nulls(n_rows, kind)
    if cells.type == kind or kind != pa.string():
        return cells.cast(kind, safe=False)
    text = spelled(cells)
    return pc.replace_substring(text, ".", decimal) if pa.types.is_floating(cells.type) else text
