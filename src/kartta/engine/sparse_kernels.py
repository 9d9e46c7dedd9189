"""Kernels for sparse rows, whose work follows the stored values. The units lie across the lanes.

A unit's score is bias + gain · x·w, which for the Euclidean metric is ‖w‖² - 2 x·w. All units are scored in
float32. Those within rounding of the best are scored again in float64, and any that still tie go to the
definition in `exact.py`.
"""

from typing import NamedTuple

import numpy as np

from kartta.engine.compiling import inlined, kernel, outlined
from kartta.engine.exact import UNASSIGNED, exact_winner
from kartta.engine.metric import COSINE, Ruler
from kartta.engine.simd import (
    TILE,
    WIDE_LANES,
    all_less,
    fill,
    least,
    lesser,
    load,
    load_wide,
    prefetch,
    store,
    total,
)

_AHEAD = 16  # stored values
_STRETCH = 32  # columns of a panel that are written together, and stay in the cache meanwhile
_UNDERFLOW, _OVERFLOW = 1e-30, 1e30


class Rows(NamedTuple):
    """Compressed sparse rows, with no column twice in a row."""

    starts: np.ndarray
    columns: np.ndarray
    values: np.ndarray

    def block(self, part: slice) -> "Rows":
        return self._replace(starts=self.starts[part.start : part.stop + 1])


class Panels(NamedTuple):
    """Units packed for the search. All but `weights` are in the ruler's scale."""

    weights: np.ndarray
    table: np.ndarray  # (panels, features, TILE): gain × weight, as float32
    biases: np.ndarray  # infinite past the last unit
    gains: np.ndarray
    squares: np.ndarray  # ‖w‖²


@kernel
def write_panel(units: Panels, ruler: Ruler, panel: int) -> None:
    weights, table, first = units.weights, units.table[panel], panel * TILE
    width, count = weights.shape[1], min(TILE, len(weights) - first)
    for unit in range(first, first + count):
        sums = fill(0.0, WIDE_LANES)
        for k in range(0, width, WIDE_LANES):
            w = load_wide(weights, unit * width + k, width - k, WIDE_LANES)
            w = w * load(ruler.factors, k, WIDE_LANES)
            sums = w * w + sums
        units.squares[unit] = square = total(sums)
        if ruler.kind == COSINE:
            units.biases[unit], units.gains[unit] = 0, -1 / np.sqrt(square) if square > 0 else 0
        else:
            units.biases[unit], units.gains[unit] = square, -2
    for start in range(0, width, _STRETCH):
        for lane in range(count):
            unit, gain = weights[first + lane], units.gains[first + lane]
            for k in range(np.uintp(start), np.uintp(min(start + _STRETCH, width))):
                table[k, lane] = unit[k] * ruler.factors[k] * gain


@inlined
def _product(rows: Rows, row: int, weights: np.ndarray, unit: int, ruler: Ruler) -> float:
    product, w = 0.0, weights[unit]
    for n in range(np.uintp(rows.starts[row]), np.uintp(rows.starts[row + 1])):
        k = np.uintp(rows.columns[n])
        product += (rows.values[n] * ruler.factors[k]) * (w[k] * ruler.factors[k])
    return product


@inlined
def _limit(best: float, size: float, n_terms: int, rounding: float) -> float:
    """The score past which a unit cannot be the best, whatever was lost to rounding."""
    return best + (size + abs(best)) * rounding * (4 + np.sqrt(n_terms) + n_terms / 8) + _UNDERFLOW


@inlined
def _contenders(scores: np.ndarray, n_units: int, size: float, n_terms: int, out: np.ndarray) -> int:
    """List the units whose float32 score is within rounding of the best, and return how many."""
    lowest = fill(np.float32(np.inf), TILE)
    for start in range(0, n_units, TILE):
        lowest = lesser(load(scores, start, TILE), lowest)
    limit = np.float32(_limit(least(lowest), size, n_terms, 2.0**-22) if size < _OVERFLOW else np.inf)
    count = 0
    for start in range(0, n_units, TILE):
        if not all_less(limit, load(scores, start, TILE)):
            for unit in range(start, min(start + TILE, n_units)):
                if not scores[unit] > limit:
                    out[count] = unit
                    count += 1
    return count


@outlined
def _decide(
    rows: Rows,
    row: int,
    square: float,
    units: Panels,
    ruler: Ruler,
    listed: np.ndarray,
    barred: int,
    scores: np.ndarray,
    dense: np.ndarray,
) -> int:
    """The best of the listed units in float64. `dense` is a row of zeros, and is left so."""
    size, zoom = (1.0, 1 / np.sqrt(square)) if ruler.kind == COSINE else (square, 1.0)
    best, count = np.inf, 0
    for unit in listed:
        product = zoom * _product(rows, row, units.weights, unit, ruler)
        scores[unit] = np.inf if unit == barred else units.biases[unit] + units.gains[unit] * product
        best = min(best, scores[unit])
    limit = _limit(best, size, dense.shape[1], 2.0**-50)
    for unit in listed:
        if unit != barred and not scores[unit] > limit:
            listed[count] = unit
            count += 1
    if count < 2:
        return listed[0] if count else UNASSIGNED
    for n in range(rows.starts[row], rows.starts[row + 1]):
        dense[0, rows.columns[n]] = rows.values[n]
    winner = exact_winner(dense, np.intp(0), units.weights, ruler, listed[:count], barred)
    for n in range(rows.starts[row], rows.starts[row + 1]):
        dense[0, rows.columns[n]] = 0
    return winner


@kernel
def search(rows: Rows, squares: np.ndarray, units: Panels, ruler: Ruler, ranks: np.ndarray) -> None:
    """Fill the first row of `ranks` with the rows' winners, and a second with their runners-up."""
    n_units, width = units.weights.shape
    first, n_values = np.uintp(rows.starts[0]), rows.starts[-1] - rows.starts[0]
    values, places = np.empty(n_values, np.float32), np.zeros(n_values + _AHEAD, np.intp)
    for row in range(len(squares)):
        zoom = 1 / np.sqrt(squares[row]) if ruler.kind == COSINE else 1.0
        for n in range(np.uintp(rows.starts[row]), np.uintp(rows.starts[row + 1])):
            k = np.uintp(rows.columns[n])
            values[n - first], places[n - first] = rows.values[n] * ruler.factors[k] * zoom, np.intp(k) * TILE

    # A panel at a time, so that its commonest columns stay in the cache.
    scores, biases = np.empty((len(squares), len(units.biases)), np.float32), units.biases.astype(np.float32)
    for panel in range(len(units.table)):
        table = units.table[panel]
        for row in range(len(squares)):
            sums = load(biases, panel * TILE, TILE)
            for n in range(np.uintp(rows.starts[row]) - first, np.uintp(rows.starts[row + 1]) - first):
                prefetch(table, places[n + np.uintp(_AHEAD)], TILE)
                sums = load(table, places[n], TILE) * values[n] + sums
            store(scores, row * len(biases) + panel * TILE, sums)

    listed, exact_scores, dense = np.empty(n_units, np.int32), np.empty(n_units), np.zeros((1, width))
    for row, square in enumerate(squares):
        size, unit = 1.0 if ruler.kind == COSINE else square, np.intp(UNASSIGNED)
        ranks[:, row] = UNASSIGNED
        for rank in range(len(ranks) if square > 0 or ruler.kind != COSINE else 0):
            count = _contenders(scores[row], n_units, size, rows.starts[row + 1] - rows.starts[row], listed)
            if count == 1 and listed[0] != unit:
                unit = listed[0]
            else:
                unit = _decide(rows, row, square, units, ruler, listed[:count], unit, exact_scores, dense)
            if unit < 0:
                break
            ranks[rank, row], scores[row, unit] = unit, np.inf


@kernel
def row_squares(rows: Rows, ruler: Ruler) -> np.ndarray:
    """‖x‖² for each row."""
    squares = np.empty(len(rows.starts) - 1)
    for row in range(len(squares)):
        square = 0.0
        for n in range(np.uintp(rows.starts[row]), np.uintp(rows.starts[row + 1])):
            square += (rows.values[n] * ruler.factors[np.uintp(rows.columns[n])]) ** 2
        squares[row] = square
    return squares


@kernel
def products(rows: Rows, weights: np.ndarray, ruler: Ruler, winners: np.ndarray) -> np.ndarray:
    """x·w for each row and its winner; NaN if it has none."""
    out = np.empty(len(winners))
    for row, unit in enumerate(winners):
        out[row] = _product(rows, row, weights, unit, ruler) if unit >= 0 else np.nan
    return out


@kernel
def tally(
    rows: Rows,
    counts: np.ndarray,
    members: np.ndarray,
    origin: np.ndarray,
    ends: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Fill each row of `sums` from the `members` between two `ends`: their weighted sum, less `origin`."""
    for unit in range(len(sums)):
        own, mass = sums[unit], 0.0
        for row in members[ends[unit] : ends[unit + 1]]:
            mass += counts[row]
        for k in range(len(own)):
            own[k] = -mass * origin[k]
        for row in members[ends[unit] : ends[unit + 1]]:
            for n in range(np.uintp(rows.starts[row]), np.uintp(rows.starts[row + 1])):
                own[np.uintp(rows.columns[n])] += counts[row] * rows.values[n]
