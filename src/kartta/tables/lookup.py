"""A table with the columns of another, found by a key."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import pyarrow as pa

from kartta.errors import DataError
from kartta.tables.lines import AsWritten, Lines, Measured
from kartta.tables.options import name_key
from kartta.tables.table import Table
from kartta.tables.views import View, as_kind
from kartta.wording import counted, listed

_MOST_NAMED = 8


def joined(table: Table, key: str, other: Table, other_key: str, name: str) -> View:
    """Each row with the columns of the row of `other` that has its key. Only `other` is held in memory."""
    frame, taken = other.frame(), set(map(name_key, table.columns))
    added = [column for column in other.columns if column != other_key and name_key(column) not in taken]
    numeric = key in table.numeric or other_key in other.numeric
    theirs = _keys(frame[other_key], numeric).dropna()
    if len(twice := frame[other_key][theirs.index[theirs.duplicated()]]):
        named = _named(other_key, twice.drop_duplicates())
        raise DataError(f"{name} has more than one row for {named}; it can have only one.")
    places, index = np.append(theirs.index, -1), pd.Index(theirs)
    matches, strays = [], []
    for chunk in table:
        matches.append(places[index.get_indexer(_keys(chunk[key], numeric))])
        strays.append(chunk[key][matches[-1] < 0].head(_MOST_NAMED))
    match, notes = np.concatenate(matches), [*table.notes, *(f"{name}: {note}" for note in other.notes)]
    if (n_strays := int(np.sum(match < 0))) == len(match):
        ours = _named(key, pd.concat(strays), n_strays)
        raise DataError(f"No row matches {name}: {ours} against {_named(other_key, frame[other_key])}.")
    if n_strays:
        ours = _named(key, pd.concat(strays), n_strays)
        notes.append(f"{name} has nothing for {counted(n_strays, 'row')}, which got gaps: {ours}.")
    if len(spare := frame[other_key].drop(np.unique(match[match >= 0]))):
        notes.append(
            f"Left out {counted(len(spare), 'row')} of {name} that matched none: {_named(other_key, spare)}."
        )
    if repeated := [column for column in other.columns if column not in {other_key, *added}]:
        notes.append(f"Left out the columns of {name} that the table has already: {listed(repeated, 5)}.")
    values = frame[added].reindex([*frame.index, -1]) if n_strays else frame[added]

    def chunks() -> Iterator[pd.DataFrame]:
        for chunk in table:
            yield pd.concat([chunk, values.take(match[chunk.index]).set_axis(chunk.index)], axis=1)

    def lines(measured: Measured) -> Iterator[Lines]:
        alike = measured is not None or other.dialect.decimal == table.dialect.decimal
        whole = Lines.joined(list(other.originals.lines(measured if alike else other.numeric)))
        cells = whole.cells.filter(whole.positions >= 0).select(list(map(other.columns.index, added)))
        for block in table.originals.lines(measured):
            at = np.where(block.positions < 0, -1, match[block.positions])
            columns = [*block.cells.columns, *cells.take(pa.array(at, mask=at < 0)).columns]
            yield Lines.of(columns, block.rows, block.positions)

    own = table.originals
    return View(
        [table, other],
        chunks,
        originals=AsWritten([*table.columns, *added], table.n_rows, lines, own.numbers, own.in_step),
        notes=notes,
        labels=[*table.labels, *(column for column in other.labels if column in added)],
        untrained=[*table.untrained, *(column for column in other.untrained if column in added)],
        keys=[*table.keys, key],
        _layout=table._layout | {column: other._layout[column] for column in added},
    )


def _keys(column: pd.Series, numeric: bool) -> pd.Series:
    """Keys as they are compared: without case or padding, and with 007 as 7 if either table has numbers."""
    keys = as_kind(column, None).str.strip().str.casefold()
    return keys.str.replace(r"^0+(?=\d+$)", "", regex=True) if numeric else keys


def _named(column: str, keys: pd.Series, count: int = 0) -> str:
    shown = as_kind(keys.head(_MOST_NAMED), None).fillna("(empty)").tolist()
    more = max(count, len(keys)) - len(shown)
    return f"{column} {', '.join(shown)}{f' and {more:,} more' * bool(more)}"
