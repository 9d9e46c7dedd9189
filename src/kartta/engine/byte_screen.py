"""The winner search in bytes, of which AVX-512 VNNI multiplies four for the price of one float32.

A row is scored against every panel's centre in float32. It visits the nearest panel, and then each that the
triangle inequality leaves open. There a product of bytes, less the most that rounding can have changed it
(by Cauchy-Schwarz), is a lower bound on each unit's score. Only a unit whose bound is below the row's best
so far is scored in float32, and two that float32 cannot part are compared in float64.
"""

from typing import Any, NamedTuple

import numpy as np

from kartta.engine.compiling import inlined, kernel, outlined
from kartta.engine.exact import beats
from kartta.engine.metric import EUCLIDEAN, Ruler
from kartta.engine.panels import (
    BIAS,
    LENGTH,
    LOSS,
    MARGIN,
    PANEL,
    STEP,
    ULP,
    Panels,
    dot,
    narrow,
    quantize,
    rounding_of,
)
from kartta.engine.products import lanes_at_most, lowest_bit, multiply, pick
from kartta.engine.simd import (
    aligned_zeros,
    fill,
    greater,
    if_equal,
    if_less,
    least,
    lesser,
    load,
    root,
    store,
    transpose,
)

LEFT_OVER = -3  # the winner of a row with gaps, or of an extreme size
_TILE, _BATCH = 64, 8  # rows that are tested for a panel together, and that visit it together
_FAR = np.float32(1e38)
_LANE_NUMBERS = np.arange(PANEL, dtype=np.float32)
# What is kept of each row. Its best unit's score lies between _LOW and _HIGH.
_NORM, _STEP, _SHIFT, _LENGTH, _LOSS, _LOW, _HIGH, _HOME, _REACH = range(9)


class Room(NamedTuple):
    """Working space for a stretch of rows."""

    floats: np.ndarray
    bytes: np.ndarray
    facts: np.ndarray  # (9, rows)
    centre_scores: np.ndarray  # (rows / _TILE, panels, _TILE)
    products: np.ndarray
    bounds: np.ndarray  # (rows, PANEL), for the visitors
    visitors: np.ndarray

    @classmethod
    def for_rows(cls, n_rows: int, panels: Panels) -> "Room":
        # Enough rows to fill each panel's batches, and a stride that keeps them apart in the cache.
        width = panels.points.shape[1]
        n_tiles = -(-min(n_rows, max(256, 24 * len(panels.radii)), 2**20 // width) // _TILE)
        size = n_tiles * _TILE
        return cls(
            aligned_zeros((size, width + 16), np.float32),
            aligned_zeros((size, width // 4 + 4), np.int32),
            aligned_zeros((9, size + 16), np.float32),
            aligned_zeros((n_tiles, 16 * len(panels.centres), _TILE), np.float32),
            aligned_zeros((2 * _BATCH * PANEL,), np.float32),
            aligned_zeros((size, PANEL), np.float32),
            np.zeros(size + _BATCH, np.uintp),
        )


@kernel
def search(
    rows: np.ndarray,
    weights: np.ndarray,
    ruler: Ruler,
    panels: Panels,
    room: Room,
    barred: np.ndarray,
    winners: np.ndarray,
    estimates: np.ndarray,
) -> None:
    """Find each row's winner, other than its `barred` unit, and its rough distance in the panels' scale."""
    facts, size = room.facts, len(room.floats)
    for start in range(0, len(rows), size):
        part, best, bars = rows[start : start + size], winners[start : start + size], barred[start:]
        for first in range(0, len(part), 16):
            _take_rows(part, first, panels, room)
        for row in range(len(part), size):
            facts[_NORM, row] = np.nan
        for row in range(len(part)):
            best[row] = LEFT_OVER
        _find_homes(len(part), panels, room)
        for at_home in (True, False):
            for panel in range(len(panels.radii)):
                count = _list_visitors(len(part), panels, room, panel, at_home)
                count = _bound_scores((rows.shape[1] + 3) // 4, panels, room, panel, count)
                while count:
                    count = _try_likeliest((part, weights, ruler, bars, best), panels, room, panel, count)
        for row in range(len(part)):
            low, high, norm = facts[_LOW, row], facts[_HIGH, row], facts[_NORM, row]
            square = norm + (low + high) / 2
            sure = ruler.kind == EUCLIDEAN and 1000 * (high - low + norm * _rounding(panels)) < square
            estimates[start + row] = np.sqrt(square) if sure else np.nan


@inlined
def _rounding(panels: Panels) -> np.float32:
    """A bound on the error of `dot`, as a share of the product of the two lengths."""
    return np.float32(panels.points.shape[1] // PANEL + 12) * ULP


@outlined
def _take_rows(rows: np.ndarray, first: int, panels: Panels, room: Room) -> None:
    """Put 16 rows into the room as floats and as bytes, with their products with the panels' centres."""
    facts, width, scores = room.facts, len(panels.row_centre), room.centre_scores
    for row in range(first, min(first + 16, len(rows))):
        narrow(rows, row, panels.row_centre, panels.row_factors, room.floats, row)
    for row in range(first, first + 16):
        step, norm, loss, total = quantize(
            room.floats, row, width, 0.0, room.bytes, row * room.bytes.shape[1]
        )
        facts[_NORM, row] = norm if 1e-20 < norm < 1e12 else np.nan  # a NaN visits no panel
        facts[_STEP, row], facts[_SHIFT, row] = step, np.float32(128) * total
        facts[_LENGTH, row], facts[_LOSS, row] = np.sqrt(norm) * MARGIN + loss, loss
        facts[_LOW, row], facts[_HIGH, row], room.visitors[row - first] = _FAR, _FAR, row
    next_rows = np.intp(rows.ctypes.data) + (first + 16) * rows.strides[0]
    for part in range(len(panels.centres)):
        multiply(room.floats, room.visitors, panels.centres[part], rows.shape[1], room.products, next_rows)
        transpose(
            room.products, scores, (first // _TILE * scores.shape[1] + part * 16) * _TILE + first % _TILE
        )


@outlined
def _find_homes(n_rows: int, panels: Panels, room: Room) -> None:
    """Finish the centres' scores, and note each row's best as its home."""
    scores, facts, stride = room.centre_scores, room.facts, room.facts.shape[1]
    for start in range(0, n_rows, _TILE):
        at = start * scores.shape[1]
        best = home = fill(_FAR, _TILE)
        for panel in range(len(panels.radii)):
            score = load(scores, at + panel * _TILE, _TILE) + panels.centre_biases[panel]
            store(scores, at + panel * _TILE, score)
            best, home = lesser(score, best), if_less(score, best, panel, home)
        norm = load(facts, _NORM * stride + start, _TILE)
        store(facts, _HOME * stride + start, if_equal(norm, norm, home, np.nan))


@outlined
def _list_visitors(n_rows: int, panels: Panels, room: Room, panel: int, at_home: bool) -> int:
    """List the rows whose home is this panel or, after those, the others whose winner it may hold."""
    facts, stride, count = room.facts, room.facts.shape[1], 0
    doubt = 6 * rounding_of(panels.points.shape[1])
    for start in range(0, n_rows, _TILE):
        home = load(facts, _HOME * stride + start, _TILE)
        if at_home:
            wanted = lanes_at_most(if_equal(home, panel, 0.0, 1.0), 0.0)
        else:
            norm = load(facts, _NORM * stride + start, _TILE)
            if panel % 8 == 0:  # a root is slow, and the best score falls little
                reach = root(greater(0.0, norm * (1 + doubt) + load(facts, _HIGH * stride + start, _TILE)))
                store(facts, _REACH * stride + start, reach)
            limit = load(facts, _REACH * stride + start, _TILE) + panels.radii[panel]
            score = load(room.centre_scores, start * room.centre_scores.shape[1] + panel * _TILE, _TILE)
            square = if_equal(home, panel, np.nan, norm * (1 - doubt) + score)
            wanted = lanes_at_most(square, limit * limit * (1 + doubt))
        while wanted:
            room.visitors[np.uintp(count)] = start + lowest_bit(wanted)
            count, wanted = count + 1, wanted & (wanted - 1)
    return count


@outlined
def _bound_scores(depth: int, panels: Panels, room: Room, panel: int, count: int) -> int:
    """Bound a panel's scores for its visitors, and keep those for whom it may hold a better unit."""
    facts, terms, n_kept = room.facts, panels.terms[panel], 0
    steps, biases = load(terms, STEP, PANEL), load(terms, BIAS, PANEL)
    lengths, losses = load(terms, LENGTH, PANEL), load(terms, LOSS, PANEL)
    for start in range(0, count, _BATCH):
        batch = room.visitors[start:]  # what lies past `count` are rows too, and is not used
        multiply(room.bytes, batch, panels.offsets[panel], depth, room.products, np.intp(0))
        for n in range(min(_BATCH, count - start)):
            row = batch[n]
            product = (load(room.products, n * PANEL, PANEL) - facts[_SHIFT, row]) * facts[_STEP, row]
            bounds = product * steps + (biases + room.centre_scores[row >> 6, np.uintp(panel), row & 63])
            n_kept = _keep(
                room, row, bounds - lengths * facts[_LOSS, row] - losses * facts[_LENGTH, row], n_kept
            )
    return n_kept


@inlined
def _keep(room: Room, row: int, bounds: Any, n_kept: int) -> int:
    """List a row again if any bound is below its best score. A branch here could not be predicted."""
    room.visitors[np.uintp(n_kept)] = row
    store(room.bounds, n_kept * PANEL, bounds)
    return n_kept + (lanes_at_most(bounds, room.facts[_HIGH, row]) != 0)


@outlined
def _try_likeliest(task: Any, panels: Panels, room: Room, panel: int, count: int) -> int:
    """For each listed row, score the unit with the lowest bound and strike it out. Returns how many stay."""
    rows, weights, ruler, barred, winners = task
    facts, rounding, n_kept = room.facts, _rounding(panels), 0
    for n in range(count):
        row, bounds = room.visitors[n], load(room.bounds, n * PANEL, PANEL)
        lane = lowest_bit(lanes_at_most(bounds, least(bounds)))
        unit = panels.units[np.uintp(panel * PANEL + lane)]
        product = dot(room.floats, np.intp(row), panels.points, np.intp(unit), panels.points.shape[1])
        score, length = panels.biases[unit] - (product + product), facts[_LENGTH, row]
        slack = (panels.biases[unit] + (length + length) * panels.lengths[unit]) * rounding
        low, high, winner = facts[_LOW, row], facts[_HIGH, row], winners[row]
        if len(barred) == 0 or barred[row] != np.int32(unit):
            better = score + slack < low
            if (score - slack <= high) != better:
                better = beats(rows, np.intp(row), weights, ruler, np.intp(unit), np.intp(winner))
            facts[_LOW, row] = pick(better, score - slack, low)
            facts[_HIGH, row] = pick(better, score + slack, high)
            winners[row] = pick(better, np.int32(unit), winner)
        n_kept = _keep(room, row, if_equal(load(_LANE_NUMBERS, 0, PANEL), lane, np.inf, bounds), n_kept)
    return n_kept
