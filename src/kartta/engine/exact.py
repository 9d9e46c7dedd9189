"""Float64 kernels with the features across the lanes: the definition of every distance and sum."""

import numpy as np

from kartta.engine.compiling import inlined, kernel, outlined
from kartta.engine.metric import CHEBYSHEV, COSINE, DOT, EUCLIDEAN, MANHATTAN, Ruler
from kartta.engine.simd import (
    WIDE_LANES,
    absolute,
    all_less,
    fill,
    greater,
    if_equal,
    load,
    load_wide,
    most,
    prefetch,
    store,
    total,
)

UNASSIGNED = -1
INFINITE = -2  # the row holds infinity, which the caller refuses


@inlined
def _cells(rows: np.ndarray, row: int, column: int) -> np.ndarray:
    width = rows.shape[1]
    return load_wide(rows, row * width + column, width - column, WIDE_LANES)


@inlined
def coverage_of(rows: np.ndarray, row: int, ruler: Ruler) -> float:
    """The share of the feature weights that a row has values for."""
    present = absent = fill(0.0, WIDE_LANES)
    for k in range(0, rows.shape[1], WIDE_LANES):
        x, shares = _cells(rows, row, k), load(ruler.shares, k, WIDE_LANES)
        present, absent = present + if_equal(x, x, shares, 0.0), absent + if_equal(x, x, 0.0, 1.0)
    return 1.0 if all_less(absent, 1.0) else total(present)


@inlined
def _score(rows: np.ndarray, row: int, weights: np.ndarray, unit: int, ruler: Ruler, kind: int) -> float:
    """What the winner minimises, before roots and rescaling."""
    sums = row_norm = unit_norm = fill(0.0, WIDE_LANES)
    for k in range(0, rows.shape[1], WIDE_LANES):
        x, w, factor = _cells(rows, row, k), _cells(weights, unit, k), load(ruler.factors, k, WIDE_LANES)
        gap = if_equal(x, x, (x - w) * factor, 0.0)
        if kind == EUCLIDEAN:
            sums = gap * gap + sums
        elif kind == MANHATTAN:
            sums = absolute(gap) + sums
        elif kind == CHEBYSHEV:
            sums = greater(absolute(gap), sums)
        else:
            x, w = if_equal(x, x, x * factor, 0.0), if_equal(x, x, w * factor, 0.0)
            sums, row_norm, unit_norm = x * w + sums, x * x + row_norm, w * w + unit_norm
    if kind == CHEBYSHEV:
        return most(sums)
    if kind == COSINE:
        length, unit_length = np.sqrt(total(row_norm)), np.sqrt(total(unit_norm))
        return 1 - total(sums) / length / (unit_length if unit_length > 0 else 1.0)  # NaN without direction
    return -total(sums) if kind == DOT else total(sums)


@inlined
def distance(
    rows: np.ndarray, row: int, weights: np.ndarray, unit: int, ruler: Ruler, coverage: float
) -> float:
    if ruler.kind in (EUCLIDEAN, DOT):
        return np.sqrt(_score(rows, row, weights, unit, ruler, EUCLIDEAN) / coverage) / ruler.scale
    score = _score(rows, row, weights, unit, ruler, ruler.kind)
    if ruler.kind == COSINE:
        return 0.0 if score < 0 else score
    return (score / coverage if ruler.kind == MANHATTAN else score) / ruler.scale


@outlined
def exact_winner(
    rows: np.ndarray, row: int, weights: np.ndarray, ruler: Ruler, candidates: np.ndarray, barred: int
) -> int:
    """The best of the candidates, and the lowest among equals."""
    for k in range(rows.shape[1]):
        if abs(rows[row, k]) == np.inf:
            return INFINITE
    best, winner = np.inf, len(weights)
    if coverage_of(rows, row, ruler) > 0:
        for unit in candidates:
            score = _score(rows, row, weights, unit, ruler, ruler.kind)
            if unit != barred and (score < best or (score == best and unit < winner)):
                best, winner = score, unit
    return winner if winner < len(weights) else UNASSIGNED


@outlined
def beats(rows: np.ndarray, row: int, weights: np.ndarray, ruler: Ruler, unit: int, other: int) -> bool:
    """Whether a row prefers `unit` to `other`."""
    score = _score(rows, row, weights, unit, ruler, ruler.kind)
    rival = _score(rows, row, weights, other, ruler, ruler.kind)
    return score < rival or (score == rival and unit < other)


@kernel
def search_exactly(
    rows: np.ndarray,
    weights: np.ndarray,
    ruler: Ruler,
    candidates: np.ndarray,
    barred: np.ndarray,
    winners: np.ndarray,
) -> None:
    for row in range(len(rows)):
        winners[row] = exact_winner(rows, row, weights, ruler, candidates, barred[row] if len(barred) else -1)


@kernel
def measure(rows: np.ndarray, weights: np.ndarray, ruler: Ruler, units: np.ndarray, out: np.ndarray) -> None:
    """Fill `out` with each row's distances to the units in its row of `units`, or in the only one."""
    for row in range(len(rows)):
        coverage = coverage_of(rows, row, ruler)
        for n in range(units.shape[1]):
            unit = units[min(row, len(units) - 1), n]
            known = unit >= 0 and coverage > 0
            out[row, n] = distance(rows, row, weights, unit, ruler, coverage) if known else np.nan


@kernel
def tally(
    rows: np.ndarray,
    row_weights: np.ndarray,
    winners: np.ndarray,
    origin: np.ndarray,
    sums: np.ndarray,
    mass: np.ndarray,
) -> None:
    """Add each row, less `origin`, to its winner's sums, and its weight to the winner's mass.

    `mass` has one column or, if rows may have gaps, as many as `sums`.
    """
    stride, by_column = sums.shape[1], mass.shape[1] > 1
    for row in range(len(rows)):
        unit, weight = winners[row], row_weights[row] if len(row_weights) else 1.0
        if unit < 0:
            continue
        for k in range(0, rows.shape[1], WIDE_LANES):
            x, at = _cells(rows, row, k), unit * stride + k
            prefetch(rows, row * rows.shape[1] + k + 512, WIDE_LANES)
            offset = if_equal(x, x, x - load(origin, k, WIDE_LANES), 0.0)
            store(sums, at, offset * weight + load(sums, at, WIDE_LANES))
            if by_column:
                store(mass, at, if_equal(x, x, weight, 0.0) + load(mass, at, WIDE_LANES))
        if not by_column:
            mass[unit, 0] += weight
