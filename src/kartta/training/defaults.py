"""The map size and the schedule for those who give neither."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from kartta.engine.metric import COSINE, DOT, Metric
from kartta.grid import Grid
from kartta.training.batch import SMALL_DATA
from kartta.training.online import Fairness
from kartta.training.phase import Phase
from kartta.training.stats import DataStats

MOST_DEFAULT_UNITS = 2500
_LONGEST_CHAIN, _OBLONG = 100, 2.5
_STEPS_PER_UNIT = 500  # Kohonen's rule of thumb
_EPOCHS_PER_HALVING = 4.5
_CALM_RATE = 0.01
_CONSCIENCE = 0.3  # a unit with half its share of the wins is favoured by this much of the data's spread
_WINS_REMEMBERED = 50


def default_shape(
    n_rows: int, spreads: np.ndarray, even_rows: bool = False, per_root: float = 5
) -> tuple[int, int]:
    """About 5√n units, with sides in the ratio of the data's two largest `spreads`."""
    n_units = min(per_root * math.sqrt(n_rows), MOST_DEFAULT_UNITS)
    ratio = spreads[0] / spreads[1] if spreads[1] > 0 else math.inf
    # A squarer map is easier to read, but folds if the data is over twice as oblong as it.
    rows = math.sqrt(n_units / max(min(ratio, _OBLONG), ratio / 2))
    if rows < 1.5:
        return 1, min(round(n_units), _LONGEST_CHAIN)
    rows = 2 * max(1, round(rows / 2)) if even_rows else max(2, round(rows))
    return rows, max(2, round(n_units / rows))


def default_radii(grid: Grid, n_rows: int) -> tuple[float, float]:
    """From wide enough to bend a flat sheet to the data, to as narrow as the rows behind each unit allow."""
    n_axes = sum(side > 1 for side in grid.shape)
    for_rows = np.interp(math.log10(n_rows / grid.n_units), (1, 4), (0.7, 0.33))
    size = grid.n_units ** (1 / n_axes) / 32 if n_axes > 1 else 0
    for_size = min(size, math.sqrt(size), 2)  # a large sheet crumples sooner
    end = max(float(for_rows), for_size)
    return max(max(grid.shape) / 4, 2 * end), end


def complete_phases(
    phases: Sequence[Phase] | None, asked: Phase, grid: Grid, n_rows: int, init: object
) -> list[Phase]:
    """Phases that leave nothing open.

    `asked` holds the estimator's own settings, which make the only phase or complete the given ones.
    The less order the start `init` has, the wider and longer the schedule; None stands for a trained map.
    """
    if phases is None:
        # Equal time for each halving of the radius and the rate suits online training too.
        free = asked.method == "online" and asked.radius in (None, (0, 0)) and asked.learning_rate is None
        phases = [Phase(decay="geometric" if free else None)]
    phases = [phase.completed_by(asked) for phase in phases]
    return [phase.completed_by(_default_phase(phase, grid, n_rows, init)) for phase in phases]


def _default_phase(phase: Phase, grid: Grid, n_rows: int, init: object) -> Phase:
    wide, narrow = default_radii(grid, n_rows)
    if phase.neighborhood != "gaussian":  # these stop at the radius, and must still reach a neighbour
        wide, narrow = 2 * wide, max(1.0, 1.5 * narrow)
    disorder = 1 if init is None or (isinstance(init, str) and init == "pca") else 2
    radius = 2 * narrow if init is None else disorder * wide, narrow
    if phase.method == "online":
        epochs = min(max(1, round(_STEPS_PER_UNIT * grid.n_units / n_rows)), 200)
        return Phase(epochs=epochs, radius=radius, learning_rate=(0.5, _CALM_RATE), decay="linear")
    sampled = n_rows >= 2000 * grid.n_units  # so sparsely that more epochs cost next to nothing
    epochs = max(
        24 if sampled else 20 if n_rows <= SMALL_DATA else 14,
        round(_EPOCHS_PER_HALVING * math.log2(radius[0] / narrow)),
    )
    patience = 4 if any(grid.wrap) and init is not None else disorder  # no start suits a wrapped grid
    return Phase(epochs=patience * epochs, radius=radius, learning_rate=1, decay="geometric")


def typical_distance(stats: DataStats, metric: Metric) -> float:
    """About how much the rows' scores differ under a metric."""
    length = np.hypot(stats.spread, np.hypot.reduce(np.nan_to_num(stats.mean), initial=0))
    if metric.kind == COSINE:  # 1 - cos is half the squared distance between directions
        return (stats.spread / (length or 1)) ** 2 / 2
    return stats.spread * length if metric.kind == DOT else stats.spread


def default_fairness(rule: str | None, n_units: int, distance: float) -> Fairness:
    """A conscience that works alike for any typical `distance` and number of units."""
    frequencies = np.full(n_units, 1 / n_units)
    return Fairness(rule, frequencies, _CONSCIENCE * distance / n_units, 1 / (_WINS_REMEMBERED * n_units))


def follow_up(last: Phase) -> Phase:
    """A short phase that carries on where `last` ended."""
    radius, rate = last.radius_at(np.ones(1))[0], last.rate_at(np.ones(1))[0]
    epochs = 3 if last.method == "batch" else 1
    return replace(last, epochs=epochs, steps=None, radius=radius, learning_rate=rate or _CALM_RATE)
