"""Wide rows on their leading principal axes, where the epochs that only order the map cost far less."""

from typing import NamedTuple, Self

import numpy as np

from kartta.engine import AnySource, Metric, Source
from kartta.engine.metric import inverse_power_of_two
from kartta.training.stats import DataStats

_MOST_CELLS = 2**26  # of the projected rows, which are held in this process


class Projection(NamedTuple):
    """A random `share` of a source's rows, as points whose plain distances are theirs within the axes."""

    points: Source
    share: float
    centre: np.ndarray
    basis: np.ndarray  # (columns, axes)
    steps: np.ndarray  # (axes, columns): back from points to rows
    lost: float  # the root mean square distance of the rows from the axes

    @classmethod
    def of(cls, source: AnySource, metric: Metric, stats: DataStats, share: float, seed: int) -> Self | None:
        """None for rows that do not suit: too many, with many gaps, or with values out of range."""
        steps = stats.leading_axes[1]
        if not 0 < share * source.n_counted * len(steps) <= _MOST_CELLS or stats.share_of_gaps > 0.1:
            return None
        axes = steps * metric.factors(source.n_features)
        zoom = inverse_power_of_two(np.abs(axes).max())
        lengths = np.linalg.norm(axes * zoom, axis=1)
        basis = (axes * zoom / lengths[:, None] * metric.factors(source.n_features)).T
        centre = np.nan_to_num(stats.mean)
        blocks = source.add_up(Source.project, centre, basis, share, seed)
        points, weights = map(np.concatenate, zip(*blocks, strict=True))
        if not np.isfinite(points).all():
            return None
        lost = np.sqrt(max(0, (stats.spread * zoom) ** 2 - lengths @ lengths)) / zoom
        projected = source.beside(points, None if (weights == 1).all() else weights)
        return cls(projected, share, centre, basis, steps * (zoom / lengths[:, None]), lost)

    def lower(self, weights: np.ndarray) -> np.ndarray:
        return (weights - self.centre) @ self.basis

    def lift(self, points: np.ndarray) -> np.ndarray:
        rows = points @ self.steps
        rows += self.centre
        return rows
