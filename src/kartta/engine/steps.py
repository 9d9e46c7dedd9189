"""The online update, one row after another: w ← w + rate · h · (x - w).

Units lie across the lanes. Each tile of units takes the previous row's update and is scored against
the next row while it is still in the cache; a tile outside the neighbourhood is only scored.
"""

from typing import Any, NamedTuple

import numpy as np

from kartta.engine.compiling import inlined, kernel
from kartta.engine.metric import CHEBYSHEV, COSINE, DOT, EUCLIDEAN, MANHATTAN
from kartta.engine.simd import (
    LANES,
    TILE,
    absolute,
    all_less,
    fill,
    greater,
    if_equal,
    if_less,
    least,
    lesser,
    load,
    root,
    store,
)

_TINY = 1e-30


class Layer(NamedTuple):
    """The units. Float arrays share one dtype, and those with a value for each unit fill whole tiles."""

    tiles: np.ndarray  # (tiles, features, TILE)
    numbers: np.ndarray  # 0, 1, 2, …
    handicaps: np.ndarray  # infinite for padding and for a barred unit, else 0
    frequencies: np.ndarray  # of winning
    factors: np.ndarray  # for each feature
    grid_distances: np.ndarray  # these three are a DistanceTable, with `place` for each row's first unit
    origin: np.ndarray
    place: np.ndarray


class Rule(NamedTuple):
    kind: int  # of metric
    bell: bool  # whether neighbours follow a Gaussian,
    level: float  # or all move by this share
    conscience: float  # a unit's distance counts as less by this over its frequency
    conscience_rate: float
    bars_last: bool
    plain: bool  # Euclidean, with no feature weights and no gaps


class Steps(NamedTuple):
    """One entry for each step."""

    rows: np.ndarray
    stretches: np.ndarray  # 1 / coverage, or for cosine 1 / length; 0 for a row that can have no winner
    rates: np.ndarray
    radii: np.ndarray
    reaches: np.ndarray  # units farther from the winner stay put


@inlined
def _visit(
    layer: Layer,
    tile: int,
    taught: np.ndarray,
    pull: Any,
    moves: bool,
    row: np.ndarray,
    kind: int,
    plain: bool,
) -> Any:
    """If the tile `moves`, pull it towards the row just `taught`. Then score it against the next row."""
    score = norm = fill(layer.numbers[0], TILE)
    for k in range(len(row)):
        at, x = (tile * len(row) + k) * TILE, row[k]
        w = load(layer.tiles, at, TILE)
        if moves and (plain or taught[k] == taught[k]):
            w = (taught[k] - w) * pull + w
            store(layer.tiles, at, w)
        if not plain and x != x:
            continue
        gap = w - x if plain else (w - x) * layer.factors[k]
        if kind == EUCLIDEAN:
            score = gap * gap + score
        elif kind == MANHATTAN:
            score = absolute(gap) + score
        elif kind == CHEBYSHEV:
            score = greater(absolute(gap), score)
        else:
            w = w * layer.factors[k]
            score, norm = score - w * (x * layer.factors[k]), w * w + norm
    return if_less(0.0, norm, score / root(norm), 0.0) if kind == COSINE else score


@inlined
def _as_distance(score: Any, stretch: float, kind: int) -> Any:
    if kind == EUCLIDEAN:
        return root(score * stretch)
    if kind == COSINE:
        return score * stretch + 1.0
    return score * stretch if kind == MANHATTAN else score


@inlined
def _bell(x: Any) -> Any:
    """exp(32 x) for x from -0.6 to 0, by a Taylor series that is grouped for a short chain of results."""
    x2 = x * x
    low = (x * (1 / 6) + 1 / 2) * x2 + (x + 1.0)
    high = (x * (1 / 5040) + 1 / 720) * x2 + (x * (1 / 120) + 1 / 24)
    value = high * (x2 * x2) + low
    for _ in range(5):
        value = value * value
    return value


@inlined
def _find_pulls(layer: Layer, rule: Rule, steps: Steps, step: int, winner: int, pulls: np.ndarray) -> None:
    """Write the share of the way that each unit moves: the rate times the neighbourhood."""
    n_columns, rate, reach = len(layer.origin) // len(layer.place), steps.rates[step], steps.reaches[step]
    steepness = -0.5 / 32 / steps.radii[step] ** 2
    for line in range(len(layer.place)):
        start = layer.origin[winner] + layer.place[line]
        for column in range(0, n_columns, LANES):  # what spills past a line, the next one overwrites
            span = load(layer.grid_distances, start + column, LANES)
            pull = fill(layer.numbers[0], LANES)
            if not all_less(reach, span):
                pull = _bell(span * span * steepness) if rule.bell else pull + rule.level
                pull = if_equal(span, 0.0, 1.0, if_less(reach, span, 0.0, pull)) * rate
            store(pulls, line * n_columns + column, pull)


@inlined
def _find_winner(
    layer: Layer, rule: Rule, steps: Steps, step: int, pulls: np.ndarray, scores: np.ndarray
) -> int:
    """Apply the `pulls` of the step before, and return this step's winner."""
    n_tiles, zero = len(layer.tiles), fill(layer.numbers[0], TILE)
    taught, row = steps.rows[max(step - 1, 0)], steps.rows[min(step, len(steps.rows) - 1)]
    best, winners = zero + np.inf, zero
    for turn in range(n_tiles):
        tile = n_tiles - 1 - turn if step % 2 else turn  # to and fro, to begin where the cache is warm
        at = tile * TILE
        pull = load(pulls, at, TILE)
        moves = not all_less(absolute(pull), _TINY)
        # Constant arguments give the usual case inner loops without tests.
        if rule.plain and moves:
            score = _visit(layer, tile, taught, pull, np.bool_(True), row, np.intp(EUCLIDEAN), np.bool_(True))
        elif rule.plain:
            score = _visit(
                layer, tile, taught, pull, np.bool_(False), row, np.intp(EUCLIDEAN), np.bool_(True)
            )
        else:
            score = _visit(layer, tile, taught, pull, moves, row, rule.kind, np.bool_(False))
        store(scores, at, score)
        if rule.conscience > 0:
            stretch = steps.stretches[min(step, len(steps.rows) - 1)]
            score = _as_distance(score, stretch, rule.kind) - rule.conscience / load(
                layer.frequencies, at, TILE
            )
        score, numbers = score + load(layer.handicaps, at, TILE), load(layer.numbers, at, TILE)
        winners = (
            if_less(best, score, winners, numbers) if step % 2 else if_less(score, best, numbers, winners)
        )
        best = lesser(score, best)
    return int(least(if_equal(best, least(best), winners, len(layer.origin) - 1)))


@inlined
def _note_win(layer: Layer, rule: Rule, winner: int, last_winner: int) -> None:
    if rule.conscience > 0:
        for at in range(0, len(layer.numbers), TILE):
            faded = load(layer.frequencies, at, TILE) * (1 - rule.conscience_rate)
            store(layer.frequencies, at, greater(faded, _TINY))
        layer.frequencies[winner] += rule.conscience_rate
    if rule.bars_last:
        layer.handicaps[max(last_winner, 0)] = 0
        layer.handicaps[winner] = np.inf


@kernel
def learn(layer: Layer, rule: Rule, steps: Steps, last_winner: int, errors: np.ndarray) -> int:
    """Take the steps, writing each row's distance to its winner into `errors`. Returns the last winner."""
    pulls, scores = np.zeros(len(layer.numbers) + LANES, steps.rows.dtype), np.empty_like(layer.numbers)
    for step in range(len(steps.rows) + 1):  # one more, to apply the last pulls
        winner = _find_winner(layer, rule, steps, step, pulls, scores)
        if step == len(steps.rows) or steps.stretches[step] == 0:
            pulls[:] = 0
            continue
        _find_pulls(layer, rule, steps, step, winner, pulls)
        _note_win(layer, rule, winner, last_winner)
        last_winner, kind, row = winner, EUCLIDEAN if rule.kind == DOT else rule.kind, steps.rows[step]
        if rule.kind == DOT:
            tile, no = winner // TILE, np.bool_(False)
            store(scores, tile * TILE, _visit(layer, tile, row, load(pulls, 0, TILE), no, row, kind, no))
        errors[step] = least(_as_distance(fill(scores[winner], 1), steps.stretches[step], kind))
    return last_winner
