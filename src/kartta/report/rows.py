"""The rows that the page embeds: all of a small table, and a bounded sample of a large one."""

import json
from typing import Any

import numpy as np
import pandas as pd

from kartta.atlas import Atlas, RowSample
from kartta.atlas.names import Names
from kartta.engine import Source
from kartta.tables import join_columns
from kartta.tables.formulas import FORMULA_START

_MOST_ROWS, _MOST_CELLS, _MOST_BYTES = 20_000, 250_000, 4_500_000
_MOST_SIMILAR, _SEARCHED_AT_ONCE = 5, 256
_EXACT_IN_JAVASCRIPT = 2**53
_ADDED_COLUMNS = ["row", "unit", "cluster", "novel"]  # in the order of download.js


def trained_columns(atlas: Atlas, sample: RowSample) -> pd.DataFrame:
    """The sample's trained columns, under the names that the map knows."""
    return sample.table[_trained_names(atlas, sample.table)].set_axis(atlas.preprocessor.columns, axis=1)


def _trained_names(atlas: Atlas, table: pd.DataFrame) -> list:
    """Found by name or, as for a map whose columns have none, by position."""
    found = list(map(Names(list(table)).find, atlas.preprocessor.columns))
    return list(table.select_dtypes("number")) if None in found else found


def _public_columns(atlas: Atlas, sample: RowSample) -> pd.DataFrame:
    """The id, the trained columns and the labels: no other column's values may be in a page."""
    table = sample.table
    public = {sample.id, *_trained_names(atlas, table), *map(Names(list(table)).find, atlas.roles.labels)}
    return table[[name for name in table if name in public]]


def embedded_rows(atlas: Atlas, sample: RowSample, wanted: np.ndarray, applied: bool) -> dict[str, Any]:
    """As many rows as fit, in the table's order. Those at the `wanted` positions are taken first."""
    table = _public_columns(atlas, sample)
    if applied:
        table = join_columns(table, sample.assigned.filter(regex="^predicted_"))
    shuffled = np.random.default_rng(0).permutation(table.index)
    room = min(_MOST_ROWS, _MOST_CELLS // table.shape[1])
    positions = pd.unique(np.concatenate([wanted, shuffled]))[:room]
    cells = np.column_stack([_cells(column) for _, column in table.loc[positions].items()])
    ids = np.array(sample.ids_of(positions), object)
    kept = _within_budget(np.column_stack([ids, cells]))
    kept = kept[np.argsort(positions[kept])]
    assigned, dialect = sample.assigned.loc[positions[kept]], sample.dialect
    return {
        "idName": sample.id,
        "complete": len(kept) == sample.n_rows,
        "columns": [
            {"name": name, "isId": name == sample.id, "numeric": dtype.kind in "iuf"}
            for name, dtype in table.dtypes.items()
        ],
        "cells": cells[kept].tolist(),
        "ids": ids[kept].tolist(),
        "positions": positions[kept].tolist(),
        "numbers": sample.numbers_of(positions[kept]).tolist(),
        "units": assigned["unit"].to_numpy(),
        "novel": assigned["novel"].to_numpy(bool),
        "similar": _similar(atlas, sample.scaled[sample.table.index.get_indexer(assigned.index)], assigned),
        "csv": {
            "header": list(join_columns(table.iloc[:0], pd.DataFrame(columns=_ADDED_COLUMNS))),
            "sep": dialect.csv_sep,
            "decimal": dialect.decimal,
            "formulaStart": FORMULA_START,
        },
    }


def _similar(atlas: Atlas, scaled: np.ndarray, assigned: pd.DataFrame) -> dict[int, list[int]]:
    """For each of these rows that is alone in its cell, the nearest of the others."""
    units = assigned["unit"].to_numpy()
    placed = np.flatnonzero(units >= 0)
    lone = placed[np.bincount(units[placed])[units[placed]] == 1]
    # A distance can pass over gaps on one side only, so the other side has its cell's weights in them.
    filled = np.where(np.isnan(scaled), atlas.som.weights_[units], scaled)[placed]
    similar = {}
    for start in range(0, len(lone), _SEARCHED_AT_ONCE):
        rows = lone[start : start + _SEARCHED_AT_ONCE]
        with Source(scaled[rows], n_jobs=atlas.som.n_jobs) as source:
            distances = source.distances(filled, atlas.som.weighted_metric)
        for row, lengths in zip(rows.tolist(), distances, strict=True):
            near = np.argpartition(lengths, min(_MOST_SIMILAR, len(placed) - 1))[: _MOST_SIMILAR + 1]
            others = placed[near[np.argsort(lengths[near])]]
            similar[row] = others[others != row][:_MOST_SIMILAR].tolist()
    return similar


def _cells(column: pd.Series) -> np.ndarray:
    """A column as values that JavaScript holds exactly, with None where one is missing."""
    if column.dtype.kind not in "iuf":  # dates, decimals and the like, which JSON lacks
        column = column.astype("string")
    if column.dtype == np.float32:  # widened as it is, 0.1 would become 0.10000000149
        column = column.astype(str).astype(float)
    if column.dtype.kind in "iu" and (column.astype(float).abs() >= _EXACT_IN_JAVASCRIPT).any():
        column = column.astype(str)
    cells = column.to_numpy(object, copy=True, na_value=None)
    if column.dtype.kind == "f":  # JSON has no infinity
        cells[np.isinf(column)] = column[np.isinf(column)].astype(str)
    return cells


def _within_budget(cells: np.ndarray) -> np.ndarray:
    """The first rows that fit into the budget. A huge one is passed over, lest it crowd out the rest."""
    lines = map(json.JSONEncoder(ensure_ascii=False).encode, cells.tolist())
    sizes = np.array([len(line.encode()) + 5 * line.count("<") for line in lines])  # the page escapes "<"
    modest = np.flatnonzero(sizes <= _MOST_BYTES / 2)
    return modest[sizes[modest].cumsum() <= _MOST_BYTES]
