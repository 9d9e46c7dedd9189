"""Learning vector quantization (LVQ1), which sharpens the borders between labelled units."""

from typing import Any

import numpy as np
from scipy.linalg import norm
from scipy.sparse import issparse

from kartta.engine import Metric, Source
from kartta.engine.metric import COSINE
from kartta.engine.sparse_source import SparseSource
from kartta.training.order import RowOrder

_ROUNDS, _FIRST_RATE = 50, 0.1
_FARTHEST = 0.5  # of the map's own spread


def refine(
    source: Source,
    row_classes: np.ndarray,
    weights: np.ndarray,
    unit_classes: np.ndarray,
    metric: Metric,
    rng: np.random.Generator,
) -> np.ndarray:
    """The weights after each winner has moved towards rows of its class and away from the others.

    A round shows as many rows as there are units. Each unit then moves about once, as in the online
    rule, but one search serves the whole round.
    """
    order, weights = RowOrder(source, rng), weights.copy()
    for rate in np.linspace(_FIRST_RATE, 0, _ROUNDS, endpoint=False):
        chosen = order.take(len(weights), "shuffle")
        sparse = issparse(source.rows)
        rows: Any = source.rows[chosen] if sparse else source.take(chosen)[0]
        with (SparseSource if sparse else Source)(rows, n_jobs=1) as shown:
            units = shown.winners(weights, metric)
        chosen, rows, units = (column[units >= 0] for column in (chosen, rows, units))
        pulls = np.minimum(rate, 1 / np.bincount(units)[units])  # a busy unit must not overshoot
        pulls[unit_classes[units] != row_classes[chosen]] *= -1
        if sparse:
            cells = rows.tocoo()
            weights *= 1 - np.bincount(units, pulls, len(weights))[:, None]
            np.add.at(weights, (units[cells.row], cells.col), pulls[cells.row] * cells.data)
        else:
            np.add.at(weights, units, pulls[:, None] * np.nan_to_num(rows - weights[units]))
    return weights


def held_back(start: np.ndarray, refined: np.ndarray, metric: Metric) -> np.ndarray:
    """The refined weights, drawn back if they moved far for so small a map.

    Where rows are much farther from their units than the units are from each other, as documents are,
    the moves are mostly the rows' own noise. That lengthens some units, which a cosine does not see.
    """
    if metric.kind == COSINE:
        return refined
    factors, moves = metric.factors(start.shape[1]), refined - start
    spread, moved = (norm((each * factors).ravel()) for each in (start - start.mean(axis=0), moves))
    return start + moves * (_FARTHEST * spread / moved) if moved > _FARTHEST * spread else refined
