"""The online update: rows are shown one at a time, and the winner and its neighbours move towards each."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from kartta.engine import Metric, Source
from kartta.engine.codebook import refuse_infinity
from kartta.engine.metric import COSINE, DOT, EUCLIDEAN, inverse_power_of_two
from kartta.engine.packing import typical
from kartta.engine.simd import LANES, TILE, aligned_zeros
from kartta.engine.steps import Layer, Rule, Steps, learn
from kartta.grid import Grid
from kartta.training.neighborhood import NEIGHBORHOODS
from kartta.training.order import RowOrder
from kartta.training.phase import Phase
from kartta.training.shift import movement, shift_of

FAIRNESS = ("conscience", "bar-last", None)
_BELL_RADII = 6  # beyond this a Gaussian is under 2e-8
_RECORDS_PER_PHASE = 10, 50  # of a phase in steps: one for each pass, within these bounds


@dataclass
class Fairness:
    """How frequent winners are held back, and what is remembered for that.

    With conscience the winner has the least distance - strength / frequency, and then each unit's
    frequency moves by `rate` towards 1 if it won and towards 0 if not.
    """

    rule: str | None = None
    frequencies: np.ndarray = field(default_factory=lambda: np.ones(1))
    strength: float = 0
    rate: float = 0
    last_winner: int = -1


class OnlineLearner:
    """Takes the steps of one phase, in the precision of the rows, centred and scaled to keep all of it."""

    def __init__(
        self,
        source: Source,
        grid: Grid,
        metric: Metric,
        weights: np.ndarray,
        phase: Phase,
        order: RowOrder,
        fairness: Fairness,
    ) -> None:
        self._source, self._metric, self._phase = source, metric, phase
        self._order, self._fairness = order, fairness
        self._neighborhood = NEIGHBORHOODS[str(phase.neighborhood)]
        self._dtype = np.float32 if source.rows.dtype == np.float32 else np.float64

        self.steps_per_record = len(order)
        if phase.steps is not None:
            fewest, most = (max(1, phase.steps // count) for count in _RECORDS_PER_PHASE[::-1])
            self.steps_per_record = min(max(len(order), fewest), most)
        self.steps_per_call = max(1, min(2**28 // weights.size, 2**18 // source.n_features, 2**15))

        rows = source.sample(64 / len(order), 0)[0]
        points = np.vstack([np.where(np.isfinite(rows), rows, weights[0]), typical(weights)])
        self._centre: Any = 0 if metric.kind in (COSINE, DOT) else np.median(points, axis=0)
        self._scale = inverse_power_of_two(np.abs(np.vstack([points, weights]) - self._centre).max())
        self._start, self._bars_last = weights, fairness.rule == "bar-last" and len(weights) > 1
        self._layer = self._build_layer(grid)
        self._untouched, self._recorded = self._unpacked(), weights

    @property
    def weights(self) -> np.ndarray:
        current = self._unpacked()
        return np.where(current == self._untouched, self._start, current)  # not even rounded, if never moved

    def shift(self) -> float:
        """The `Record.shift` since this was last asked."""
        before, self._recorded = self._recorded, self.weights
        return shift_of(*movement(before, self._recorded))

    def advance(self, radii: np.ndarray, rates: np.ndarray, final: bool) -> tuple[float, float]:
        """One step for each radius and rate. Returns the summed error and the number of rows shown."""
        chosen, fairness = self._order.take(len(radii), self._phase.order), self._fairness
        rows = self._source.take(chosen)[0]
        complete = bool(np.isfinite(rows).all())
        if not complete:
            refuse_infinity(rows)
        rows = (rows - self._centre) * self._scale
        stretches = np.ones(len(rows)) if complete and self._metric.kind != COSINE else self._stretches(rows)
        reaches = np.asarray(self._neighborhood.reach(radii, _BELL_RADII))
        steps = Steps(np.ascontiguousarray(rows, self._dtype), stretches, rates, radii, reaches)

        errors = np.zeros(len(rows))
        fairness.last_winner = learn(self._layer, self._rule(complete), steps, fairness.last_winner, errors)
        if fairness.rule == "conscience":
            fairness.frequencies = self._layer.frequencies[: len(self._start)].astype(float)
        return errors.sum() / self._distance_scale, int(np.count_nonzero(stretches))

    @property
    def _distance_scale(self) -> float:
        return 1 if self._metric.kind == COSINE else self._scale

    def _rule(self, complete: bool) -> Rule:
        fairness, shape = self._fairness, self._neighborhood
        strength = fairness.strength * self._distance_scale if fairness.rule == "conscience" else 0
        if self._metric.kind == DOT:
            strength *= self._scale
        plain = complete and self._metric.kind == EUCLIDEAN and self._metric.feature_weights is None
        return Rule(
            self._metric.kind,
            shape.bell,
            shape.level,
            float(strength),
            float(fairness.rate),
            self._bars_last,
            plain,
        )

    def _stretches(self, rows: np.ndarray) -> np.ndarray:
        weights = self._metric.weights_for(rows.shape[1])
        if self._metric.kind == COSINE:
            sizes = np.sqrt(np.nan_to_num(rows) ** 2 @ weights)
        else:
            sizes = ~np.isnan(rows) @ weights / weights.sum()
        return 1 / np.where(sizes > 0, sizes, np.inf)

    def _build_layer(self, grid: Grid) -> Layer:
        (n_units, n_features), dtype = self._start.shape, self._dtype
        n_slots = -(-n_units // TILE) * TILE
        slots = np.zeros((n_slots, n_features), dtype)
        slots[:n_units] = (self._start - self._centre) * self._scale
        tiles = aligned_zeros((n_slots // TILE, n_features, TILE), dtype)
        tiles[...] = slots.reshape(-1, TILE, n_features).transpose(0, 2, 1)
        handicaps, frequencies = np.full(n_slots, np.inf, dtype), np.ones(n_slots, dtype)
        handicaps[:n_units], frequencies[:n_units] = 0, self._fairness.frequencies
        if self._bars_last and self._fairness.last_winner >= 0:
            handicaps[self._fairness.last_winner] = np.inf
        distances, origin, place = grid.distance_table
        return Layer(
            tiles,
            np.arange(n_slots, dtype=dtype),
            handicaps,
            frequencies,
            self._metric.factors(n_features).astype(dtype),
            np.concatenate([distances, np.full(LANES, np.inf)], dtype=dtype),
            origin,
            place[:: grid.shape[-1]].copy(),
        )

    def _unpacked(self) -> np.ndarray:
        slots = self._layer.tiles.transpose(0, 2, 1).reshape(-1, self._start.shape[1])
        return slots[: len(self._start)].astype(float) / self._scale + self._centre
