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
    prefetch,
    root,
    store,
    transpose,
)

QUAD = 4
_AHEAD = 64  # rows; the CPU's own prefetcher misses masked and gathered loads
_FAR, _ZERO = np.float32(np.inf), np.float32(0)
_UNDERFLOW = 1e-30  # scores this small may have lost terms
_PRODUCT, _SUM, _SUM_PRESENT, _LARGEST = range(4)
# Offsets into a tile's state. Each group has its ball's score there and, once ranked, its own best.
_BEST, _SECOND, _WINNER, _BARRED, _ESTIMATE, _GROUPS = range(0, 6 * TILE, TILE)


class Screen(NamedTuple):
    """Units packed for the search. Slots hold the balls' centres, if any, and then each group's units."""

    centre: np.ndarray  # subtracted from rows,
    factors: np.ndarray  # which are then multiplied by these
    coefficients: np.ndarray  # (quads, 2 × features, QUAD): for the values, then for their presence
    biases: np.ndarray  # (2, slots): for complete tiles and for tiles with gaps; infinite in empty slots
    units: np.ndarray  # the unit in each slot, as float32; -1 if none
    starts: np.ndarray  # the first slot of each group, and the end of the last
    radii: np.ndarray
    zoom: float  # the screen's length for a distance of 1


@kernel
def write_slots(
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
    rows: np.ndarray, chosen: np.ndarray, screen: Screen, stage: np.ndarray, tile: np.ndarray
) -> None:
    """Centre, scale and transpose a tile of rows."""
    width = rows.shape[1]
    for lane in range(0, TILE, LANES):
        for k in range(0, width, LANES):
            centre, factors = load(screen.centre, k, LANES), load(screen.factors, k, LANES)
            for n in range(LANES):
                x = load_wide(rows, chosen[lane + n] * width + k, width - k, LANES)
                prefetch(rows, chosen[lane + n + _AHEAD] * width + k, LANES)
                store(stage, n * LANES, (x - centre) * factors)
            transpose(stage, tile, k * TILE + lane)


@inlined
def _squared_norms(tile: np.ndarray, width: int) -> Any:
    norm = fill(_ZERO, TILE)
    for k in range(width):
        x = load(tile, k * TILE, TILE)
        norm = x * x + norm
    return norm


@inlined
def _mark_gaps(tile: np.ndarray, width: int, ruler: Ruler) -> tuple[Any, Any]:
    """Return the rows' squared norms and coverage. For a product, split values from their presence."""
    norm = coverage = fill(_ZERO, TILE)
    for k in range(width):
        x = load(tile, k * TILE, TILE)
        known, present = if_equal(x, x, x, 0.0), if_equal(x, x, 1.0, 0.0)
        norm, coverage = known * known + norm, present * ruler.shares[k] + coverage
        if ruler.kind not in (MANHATTAN, CHEBYSHEV):
            store(tile, k * TILE, known)
            store(tile, (width + k) * TILE, present)
    return norm, coverage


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
    rule: int, tile: np.ndarray, depth: int, screen: Screen, group: int, bars: bool, state: np.ndarray
) -> None:
    gaps, far = 1 if 2 * depth > screen.coefficients.shape[1] else 0, fill(_FAR, TILE)
    ranking = far, far, far
    for slot in range(screen.starts[group] if group >= 0 else 0, screen.starts[group + 1], QUAD):
        a, b, c, d = _score_quad(rule, tile, depth, screen, gaps, slot)
        if group < 0:
            for n, score in enumerate((a, b, c, d)):
                store(state, _GROUPS + (slot + n) * TILE, score)
            continue
        units = screen.units[slot:]
        if bars:
            barred = load(state, _BARRED, TILE)
            a, b = if_equal(barred, units[0], _FAR, a), if_equal(barred, units[1], _FAR, b)
            c, d = if_equal(barred, units[2], _FAR, c), if_equal(barred, units[3], _FAR, d)
        ranking = _rank(d, units[3], _rank(c, units[2], _rank(b, units[1], _rank(a, units[0], ranking))))
    if group >= 0:
        so_far = load(state, _BEST, TILE), load(state, _SECOND, TILE), load(state, _WINNER, TILE)
        best, second, winner = _rank(ranking[0], ranking[2], so_far)
        store(state, _BEST, best)
        store(state, _SECOND, lesser(ranking[1], second))
        store(state, _WINNER, winner)
        store(state, _GROUPS + group * TILE, ranking[0])


@outlined
def _scan(
    rule: int, tile: np.ndarray, depth: int, screen: Screen, group: int, bars: bool, state: np.ndarray
) -> None:
    """Rank the units of a group or, for group -1, score the balls' centres."""
    # A constant rule gives each branch an inner loop of its own.
    if rule == _PRODUCT:
        _scan_by(np.intp(_PRODUCT), tile, depth, screen, group, bars, state)
    elif rule == _SUM:
        _scan_by(np.intp(_SUM), tile, depth, screen, group, bars, state)
    elif rule == _SUM_PRESENT:
        _scan_by(np.intp(_SUM_PRESENT), tile, depth, screen, group, bars, state)
    else:
        _scan_by(np.intp(_LARGEST), tile, depth, screen, group, bars, state)


@inlined
def _slack(score: Any, size: Any, rounding: float) -> Any:
    """A bound on the rounding error of the difference of two scores near `score`."""
    return (size + absolute(score)) * rounding + _UNDERFLOW


@inlined
def _as_distance(score: Any, norm: Any, kind: int) -> Any:
    return root(greater(0.0, score + norm)) if kind == EUCLIDEAN else score


@inlined
def _search_tile(
    tile: np.ndarray, task: Any, screen: Screen, home: int, state: np.ndarray, visited: np.ndarray
) -> int:
    """Rank the groups that may hold a winner, `home` first. Lists them in `visited`, and returns how many."""
    kind, rule, depth, bars, norm, size, rounding = task
    n_groups, n_visited, reach = len(screen.radii), 0, fill(_FAR, TILE)
    for at in (_BEST, _SECOND, _WINNER):
        store(state, at, reach)
    has_balls = screen.starts[0] > 0
    if has_balls:
        _scan(rule, tile, depth, screen, np.intp(-1), bars, state)
    for turn in range(home, home + n_groups):
        group = turn if turn < n_groups else turn - n_groups
        if has_balls and turn > home:
            ball, limit = load(state, _GROUPS + group * TILE, TILE), reach + screen.radii[group]
            if all_less(
                limit * limit - norm if kind == EUCLIDEAN else limit, ball - _slack(ball, size, rounding)
            ):
                continue
        _scan(rule, tile, depth, screen, group, bars, state)
        best = load(state, _BEST, TILE)
        reach = _as_distance(best + _slack(best, size, rounding), norm, kind)
        visited[n_visited] = group
        n_visited += 1
    return n_visited


@inlined
def _conclude(task: Any, coverage: Any, state: np.ndarray) -> None:
    """Add its slack to the best score; set a doubtful winner to -1, and an estimate 0.1% in doubt to NaN."""
    kind, _, _, _, norm, size, rounding = task
    best, second, winner = load(state, _BEST, TILE), load(state, _SECOND, TILE), load(state, _WINNER, TILE)
    slack = _slack(best, size, rounding)
    store(state, _BEST, best + slack)
    store(state, _WINNER, if_less(best + slack, second, winner, -1.0))
    score = best + norm if kind == EUCLIDEAN else best
    estimate = score if kind == CHEBYSHEV else score / coverage
    estimate = root(estimate) if kind == EUCLIDEAN else estimate
    store(
        state,
        _ESTIMATE,
        if_less(slack * (250 if kind <= CHEBYSHEV else np.inf), absolute(score), estimate, np.nan),
    )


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
    estimates: np.ndarray,
) -> bool:
    """Find each row's winner, other than its `barred` unit, and its rough distance in the screen's scale.

    Rows are taken in `order`, and a tile begins with the group that `homes` gives its first row.
    Either may be empty. Returns whether any row may have gaps.
    """
    width, kind = rows.shape[1], ruler.kind
    tile_size = 2 * TILE * len(screen.centre)
    scratch = np.empty(
        tile_size + LANES * LANES + _GROUPS + (len(screen.radii) + QUAD) * TILE + 16, np.float32
    )
    tile = scratch[np.intp(-(scratch.ctypes.data // 4) % 16) :]  # on a cache line
    stage, state = tile[tile_size:], tile[tile_size + LANES * LANES :]
    chosen, visited = np.empty(TILE + _AHEAD, np.intp), np.empty(len(screen.radii), np.int32)
    candidates = np.empty(len(weights), np.int32)
    # Errors mostly add up like a random walk, but in step where many columns hold the same value.
    rounding = 2.0**-22 * (4 + np.sqrt(width) + width / 16)
    bars, any_gap = len(barred) > 0, False
    for start in range(0, len(rows), TILE):
        n_rows = min(TILE, len(rows) - start)
        for n in range(TILE + _AHEAD):  # the last row stands in for any past the end
            place = min(start + n, len(rows) - 1)
            chosen[n] = order[place] if len(order) else place
        for n in range(TILE if bars else 0):
            state[_BARRED + n] = barred[chosen[n]]
        _fill_tile(rows, chosen, screen, stage, tile)
        whole_norm = _squared_norms(tile, width)
        gaps = not all_less(whole_norm, _FAR)
        norm, coverage = _mark_gaps(tile, width, ruler) if gaps else (whole_norm, fill(_ZERO, TILE) + 1)
        # A unit's length depends on the row's gaps, so cosine leaves incomplete rows to float64.
        size = norm if kind == EUCLIDEAN else root((whole_norm if kind == COSINE else norm) * width)
        rule = _LARGEST if kind == CHEBYSHEV else _SUM + gaps if kind == MANHATTAN else _PRODUCT
        task = kind, rule, 2 * width if gaps and kind == EUCLIDEAN else width, bars, norm, size, rounding
        n_visited = _search_tile(tile, task, screen, homes[chosen[0]] if len(homes) else 0, state, visited)
        _conclude(task, coverage, state)
        any_gap |= gaps

        for n in range(n_rows):
            row = np.uintp(chosen[n])
            winners[row], estimates[row] = state[_WINNER + n], state[_ESTIMATE + n]
        for n in range(0 if all_less(-1.0, load(state, _WINNER, TILE)) else n_rows):
            if state[_WINNER + n] < 0:
                listed = candidates[: _list_contenders(screen, visited[:n_visited], state, n, candidates)]
                bar = barred[chosen[n]] if bars else -1
                winners[chosen[n]] = exact_winner(rows, chosen[n], weights, ruler, listed, bar)
    return any_gap


@inlined
def _list_contenders(
    screen: Screen, groups: np.ndarray, state: np.ndarray, lane: int, out: np.ndarray
) -> int:
    """List the units of the groups whose best score for a row is within rounding of its very best."""
    count = 0
    for group in groups:
        if state[_GROUPS + group * TILE + lane] > state[_BEST + lane]:
            continue
        for slot in range(screen.starts[group], screen.starts[group + 1]):
            if screen.units[slot] >= 0:
                out[count] = screen.units[slot]
                count += 1
    return count
