"""The winner search in float32, at the speed of a matrix product.

Rows lie across the lanes of a tile and four units at a time are broadcast against it, so a running
minimum needs no shuffles and no rows × units table is stored. The Euclidean score is ‖w‖² - 2 x·w.
A row whose two best scores are closer than their rounding error is decided again in float64.

Units may come in groups, each inside a ball. A tile skips every group whose ball is farther from
each of its rows than that row's best unit so far.
"""

from typing import Any, NamedTuple

import numpy as np

from kartta.engine.compiling import inlined, kernel, outlined
from kartta.engine.exact import exact_winner
from kartta.engine.metric import CHEBYSHEV, COSINE, EUCLIDEAN, MANHATTAN, Ruler
from kartta.engine.simd import (
    LANES,
    TILE,
    absolute,
    all_less,
    fill,
    greater,
    if_equal,
    if_less,
    lesser,
    load,
    load_wide,
    root,
    store,
    transpose,
)

QUAD = 4
_FAR, _ZERO = np.float32(np.inf), np.float32(0)
_UNDERFLOW = 1e-30  # scores this small may have lost terms
_PRODUCT, _SUM, _SUM_PRESENT, _LARGEST = range(4)
# Rows of the scratch array that holds a tile's state.
_BEST, _SECOND, _WINNER, _BARRED, _DOUBT, _BALLS = range(0, 6 * TILE, TILE)


class Screen(NamedTuple):
    """Units packed for the search. Slots hold the balls' centres, if any, and then each group's units."""

    centre: np.ndarray  # subtracted from rows,
    factors: np.ndarray  # which are then multiplied by these
    coefficients: np.ndarray  # (quads, 2 × features, QUAD): for the values, then for their presence
    biases: np.ndarray  # (2, slots): for complete tiles and for tiles with gaps; infinite in empty slots
    units: np.ndarray  # the unit in each slot, as float32; -1 if none
    starts: np.ndarray  # the first slot of each group, and the end of the last
    radii: np.ndarray


@kernel
def pack(
    points: np.ndarray,
    centre: np.ndarray,
    factors: np.ndarray,
    kind: int,
    slots: np.ndarray,
    coefficients: np.ndarray,
    biases: np.ndarray,
) -> None:
    """Write points into their slots of a `Screen`."""
    width = points.shape[1]
    for point, slot in enumerate(slots):
        quad, lane, norm = slot // QUAD, slot % QUAD, 0.0
        for k in range(width):
            value = (points[point, k] - centre[k]) * factors[k]
            square = value * value if kind == EUCLIDEAN else 0.0
            coefficients[quad, k, lane] = value if kind in (MANHATTAN, CHEBYSHEV) else -2 * value
            coefficients[quad, width + k, lane] = square
            norm += square
        biases[0, slot], biases[1, slot] = norm, 0


@inlined
def _fill_tile(
    rows: np.ndarray, order: np.ndarray, start: int, screen: Screen, stage: np.ndarray, tile: np.ndarray
) -> None:
    """Centre, scale and transpose a tile of rows. The last row stands in for any past the end."""
    width, stride = rows.shape[1], len(screen.centre)
    for lane in range(0, TILE, LANES):
        for n in range(LANES):
            row = order[min(start + lane + n, len(order) - 1)]
            for k in range(0, width, LANES):
                x = load_wide(rows, row * width + k, width - k, LANES)
                store(
                    stage,
                    n * stride + k,
                    (x - load(screen.centre, k, LANES)) * load(screen.factors, k, LANES),
                )
        for k in range(0, width, LANES):
            transpose(stage, k, stride, tile, k * TILE + lane)


@inlined
def _prepare_tile(tile: np.ndarray, width: int, kind: int) -> tuple[Any, Any, int, int]:
    """Return the rows' squared norms, the same but NaN for incomplete rows, and how to score them."""
    strict = fill(_ZERO, TILE)
    for k in range(width):
        x = load(tile, k * TILE, TILE)
        strict = x * x + strict
    rule = _SUM if kind == MANHATTAN else _LARGEST if kind == CHEBYSHEV else _PRODUCT
    if all_less(strict, _FAR):
        return strict, strict, rule, width
    norm = fill(_ZERO, TILE)
    for k in range(width):
        x = load(tile, k * TILE, TILE)
        known = if_equal(x, x, x, 0.0)
        norm = known * known + norm
        if rule == _PRODUCT:
            store(tile, k * TILE, known)
            store(tile, (width + k) * TILE, if_equal(x, x, 1.0, 0.0))
    return norm, strict, _SUM_PRESENT if rule == _SUM else rule, 2 * width if kind == EUCLIDEAN else width


@inlined
def _add_term(rule: int, x: Any, coefficient: float, score: Any) -> Any:
    if rule == _PRODUCT:
        return x * coefficient + score
    gap = absolute(x - coefficient)
    if rule == _LARGEST:
        return greater(gap, score)
    return (gap if rule == _SUM else greater(gap, 0.0)) + score


@inlined
def _score_quad(rule: int, tile: np.ndarray, depth: int, screen: Screen, gaps: int, slot: int) -> Any:
    biases, quad = screen.biases[gaps], screen.coefficients[np.uintp(slot // QUAD)]
    at = np.uintp(slot)
    a, b = fill(biases[at], TILE), fill(biases[at + np.uintp(1)], TILE)
    c, d = fill(biases[at + np.uintp(2)], TILE), fill(biases[at + np.uintp(3)], TILE)
    for k in range(depth):
        x = load(tile, k * TILE, TILE)
        a, b = _add_term(rule, x, quad[k, 0], a), _add_term(rule, x, quad[k, 1], b)
        c, d = _add_term(rule, x, quad[k, 2], c), _add_term(rule, x, quad[k, 3], d)
    return a, b, c, d


@inlined
def _rank(score: Any, unit: float, ranking: Any) -> Any:
    best, second, winner = ranking
    return lesser(score, best), lesser(greater(best, score), second), if_less(score, best, unit, winner)


@inlined
def _scan_by(
    rule: int,
    tile: np.ndarray,
    depth: int,
    screen: Screen,
    first: int,
    end: int,
    bars: bool,
    state: np.ndarray,
) -> None:
    gaps = 1 if 2 * depth > screen.coefficients.shape[1] else 0
    ranking = load(state, _BEST, TILE), load(state, _SECOND, TILE), load(state, _WINNER, TILE)
    for slot in range(first, end, QUAD):
        a, b, c, d = _score_quad(rule, tile, depth, screen, gaps, slot)
        if slot < screen.starts[0]:
            for n, score in enumerate((a, b, c, d)):
                store(state, _BALLS + (slot + n) * TILE, score)
            continue
        units = screen.units[slot:]
        if bars:
            barred = load(state, _BARRED, TILE)
            a, b = if_equal(barred, units[0], _FAR, a), if_equal(barred, units[1], _FAR, b)
            c, d = if_equal(barred, units[2], _FAR, c), if_equal(barred, units[3], _FAR, d)
        ranking = _rank(d, units[3], _rank(c, units[2], _rank(b, units[1], _rank(a, units[0], ranking))))
    store(state, _BEST, ranking[0])
    store(state, _SECOND, ranking[1])
    store(state, _WINNER, ranking[2])


@outlined
def _scan(
    rule: int,
    tile: np.ndarray,
    depth: int,
    screen: Screen,
    first: int,
    end: int,
    bars: bool,
    state: np.ndarray,
) -> None:
    """Score a range of slots: keep the scores of balls, and rank those of units."""
    # A constant rule gives each branch an inner loop of its own.
    if rule == _PRODUCT:
        _scan_by(np.intp(_PRODUCT), tile, depth, screen, first, end, bars, state)
    elif rule == _SUM:
        _scan_by(np.intp(_SUM), tile, depth, screen, first, end, bars, state)
    elif rule == _SUM_PRESENT:
        _scan_by(np.intp(_SUM_PRESENT), tile, depth, screen, first, end, bars, state)
    else:
        _scan_by(np.intp(_LARGEST), tile, depth, screen, first, end, bars, state)


@inlined
def _slack(score: Any, size: Any, rounding: float) -> Any:
    """A bound on the rounding error of the difference of two scores near `score`."""
    return (size + absolute(score)) * rounding + _UNDERFLOW


@inlined
def _as_distance(score: Any, norm: Any, kind: int) -> Any:
    return root(greater(0.0, score + norm)) if kind == EUCLIDEAN else score


@kernel
def search(
    rows: np.ndarray,
    order: np.ndarray,
    homes: np.ndarray,
    weights: np.ndarray,
    ruler: Ruler,
    screen: Screen,
    barred: np.ndarray,
    winners: np.ndarray,
) -> int:
    """Find each row's winner, other than its `barred` unit, and return how many slots were scored.

    Rows are taken in `order`, and a tile begins with the group that `homes` gives its first row.
    """
    width, stride, kind, n_groups = rows.shape[1], len(screen.centre), ruler.kind, len(screen.radii)
    scratch = np.empty((2 * TILE + LANES) * stride + _BALLS + screen.starts[0] * TILE + 16, np.float32)
    tile = scratch[np.intp(-(scratch.ctypes.data // 4) % 16) :]  # on a cache line
    stage, state = tile[2 * TILE * stride :], tile[(2 * TILE + LANES) * stride :]
    visited, candidates = np.empty(n_groups, np.int32), np.empty(len(weights), np.int32)
    # Errors mostly add up like a random walk, but in step where many columns hold the same value.
    rounding = 2.0**-22 * (4 + np.sqrt(width) + width / 16)
    bars, work = len(barred) > 0, 0
    for start in range(0, len(order), TILE):
        n_rows = min(TILE, len(order) - start)
        _fill_tile(rows, order, start, screen, stage, tile)
        norm, strict, rule, depth = _prepare_tile(tile, width, kind)
        # A unit's length depends on the row's gaps, so cosine leaves incomplete rows to float64.
        size = norm if kind == EUCLIDEAN else root((strict if kind == COSINE else norm) * width)
        for at in (_BEST, _SECOND, _WINNER):
            store(state, at, fill(_FAR, TILE))
        if bars:
            for n in range(TILE):
                state[_BARRED + n] = barred[order[start + min(n, n_rows - 1)]]

        home = homes[order[start]] if n_groups > 1 else 0
        reach, n_visited = fill(_FAR, TILE), 0
        for turn in range(-1 if n_groups > 1 else 0, n_groups):
            group = home + turn if home + turn < n_groups else home + turn - n_groups
            first, end = (
                (0, screen.starts[0]) if turn < 0 else (screen.starts[group], screen.starts[group + 1])
            )
            if turn > 0:
                ball, limit = load(state, _BALLS + group * TILE, TILE), reach + screen.radii[group]
                if all_less(
                    limit * limit - norm if kind == EUCLIDEAN else limit, ball - _slack(ball, size, rounding)
                ):
                    continue
            _scan(rule, tile, depth, screen, first, end, bars, state)
            work += (end - first) * n_rows
            if turn >= 0:
                best = load(state, _BEST, TILE)
                reach = _as_distance(best + _slack(best, size, rounding), norm, kind)
                visited[n_visited] = group
                n_visited += 1

        best = load(state, _BEST, TILE)
        store(
            state, _DOUBT, if_less(best + _slack(best, size, rounding), load(state, _SECOND, TILE), 0.0, 1.0)
        )
        n_candidates = 0
        for n in range(n_rows):
            row = order[start + n]
            if state[_DOUBT + n] == 0:
                winners[row] = state[_WINNER + n]
                continue
            n_candidates = n_candidates or _list_units(screen, visited[:n_visited], candidates)
            winners[row] = exact_winner(
                rows, row, weights, ruler, candidates[:n_candidates], barred[row] if bars else -1
            )
    return work


@inlined
def _list_units(screen: Screen, groups: np.ndarray, out: np.ndarray) -> int:
    count = 0
    for group in groups:
        for slot in range(screen.starts[group], screen.starts[group + 1]):
            if screen.units[slot] >= 0:
                out[count] = screen.units[slot]
                count += 1
    return count
