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


class Layer(NamedTuple):
    """The units. Float arrays share one dtype, and those with a value for each unit fill whole tiles."""

    tiles: np.ndarray  # (tiles, features, TILE)
    numbers: np.ndarray  # 0, 1, 2, …
    handicaps: np.ndarray  # infinite for padding and for a barred unit, else 0
    frequencies: np.ndarray  # of winning
    classes: np.ndarray  # empty unless learning is supervised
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


class Steps(NamedTuple):
    """One entry for each step."""

    rows: np.ndarray
    stretches: np.ndarray  # 1 / coverage, or for cosine 1 / length; 0 for a row that can have no winner
    classes: np.ndarray
    rates: np.ndarray
    radii: np.ndarray
    reaches: np.ndarray  # units farther from the winner stay put


@inlined
def _score(layer: Layer, tile: int, row: np.ndarray, kind: int) -> Any:
    score = norm = fill(layer.numbers[0], TILE)
    for k in range(len(row)):
        x, factor = row[k], layer.factors[k]
        if x != x:
            continue
        w = load(layer.tiles, (tile * len(row) + k) * TILE, TILE)
        gap = (w - x) * factor
        if kind == EUCLIDEAN:
            score = gap * gap + score
        elif kind == MANHATTAN:
            score = absolute(gap) + score
        elif kind == CHEBYSHEV:
            score = greater(absolute(gap), score)
        else:
            w = w * factor
            score, norm = score - w * (x * factor), w * w + norm
    return if_less(0.0, norm, score / root(norm), 0.0) if kind == COSINE else score


@inlined
def _as_distance(score: Any, stretch: float, kind: int) -> Any:
    if kind == EUCLIDEAN:
        return root(score * stretch)
    if kind == COSINE:
        return score * stretch + 1.0
    return score * stretch if kind == MANHATTAN else score


@inlined
def _bell(distance: Any, radius: float) -> Any:
    """exp(-d² / 2r²) for d up to six radii, as the 32nd power of a Taylor series."""
    x = distance * distance * (-0.5 / 32 / radius**2)
    value = x * (1 / 362880) + 1 / 40320
    for coefficient in (1 / 5040, 1 / 720, 1 / 120, 1 / 24, 1 / 6, 1 / 2, 1.0, 1.0):
        value = value * x + coefficient
    for _ in range(5):
        value = value * value
    return value


@inlined
def _move(layer: Layer, tile: int, row: np.ndarray, pull: Any) -> None:
    for k in range(len(row)):
        x, at = row[k], (tile * len(row) + k) * TILE
        if x == x:
            w = load(layer.tiles, at, TILE)
            store(layer.tiles, at, (x - w) * pull + w)


@inlined
def _find_grid_distances(layer: Layer, winner: int, out: np.ndarray) -> None:
    n_columns = len(layer.origin) // len(layer.place)
    for line in range(len(layer.place)):
        start = layer.origin[winner] + layer.place[line]
        for column in range(0, n_columns, LANES):
            store(out, line * n_columns + column, load(layer.grid_distances, start + column, LANES))


@kernel
def learn(layer: Layer, rule: Rule, steps: Steps, last_winner: int, errors: np.ndarray) -> int:
    """Take the steps, writing each row's distance to its winner into `errors`. Returns the last winner."""
    n_steps, kind, zero = len(steps.rows), rule.kind, layer.numbers[0]
    spans, scores = np.zeros(len(layer.numbers) + LANES, steps.rows.dtype), np.empty_like(layer.numbers)
    taught, rate = -1, 0.0  # the step whose update is still to be made
    for step in range(n_steps + 1):
        searching = step < n_steps and steps.stretches[step] > 0
        best, winners = fill(zero, TILE) + np.inf, fill(zero, TILE)
        for tile in range(len(layer.tiles)):
            at = tile * TILE
            span = load(spans, at, TILE)
            if taught >= 0 and not all_less(steps.reaches[taught], span):
                pull = _bell(span, steps.radii[taught]) if rule.bell else fill(zero, TILE) + rule.level
                pull = if_equal(span, 0.0, 1.0, if_less(steps.reaches[taught], span, 0.0, pull))
                _move(layer, tile, steps.rows[taught], pull * rate)
            if searching:
                score = _score(layer, tile, steps.rows[step], kind)
                store(scores, at, score)
                if rule.conscience > 0:
                    favour = rule.conscience / load(layer.frequencies, at, TILE)
                    score = _as_distance(score, steps.stretches[step], kind) - favour
                score = score + load(layer.handicaps, at, TILE)
                winners = if_less(score, best, load(layer.numbers, at, TILE), winners)
                best = lesser(score, best)
        taught = step if searching else -1
        if not searching:
            continue

        winner = int(least(if_equal(best, least(best), winners, np.inf)))
        _find_grid_distances(layer, winner, spans)
        rate = steps.rates[step]
        if len(layer.classes) and layer.classes[winner] != steps.classes[step]:
            rate = -rate
        if kind == DOT:
            store(
                scores,
                winner - winner % TILE,
                _score(layer, winner // TILE, steps.rows[step], np.intp(EUCLIDEAN)),
            )
        error = _as_distance(
            fill(scores[winner], LANES), steps.stretches[step], EUCLIDEAN if kind == DOT else kind
        )
        errors[step] = least(error)
        if rule.conscience > 0:
            for at in range(0, len(layer.numbers), TILE):
                store(layer.frequencies, at, load(layer.frequencies, at, TILE) * (1 - rule.conscience_rate))
            layer.frequencies[winner] += rule.conscience_rate
        if rule.bars_last:
            layer.handicaps[max(last_winner, 0)] = 0
            layer.handicaps[winner] = np.inf
        last_winner = winner
    return last_winner
