"""Maps of several shapes, each trained on the same folds and tried on the rows that it did not see."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kartta.analysis.quality import MapErrors, match_rows
from kartta.analysis.resampling import Subsample, Train, refit
from kartta.engine import Metric
from kartta.grid import Grid


class ShapeErrors(NamedTuple):
    """The mean distance to the winner for trained and held-out rows, and how the held-out ones fold."""

    shape: tuple[int, ...]
    training_error: float
    held_out_error: float
    topographic_error: float
    empty_share: float  # of the units


def shape_errors(
    train: Train,
    grid: Grid,
    sample: Subsample,
    held_out: Sequence[np.ndarray],
    metric: Metric,
    n_jobs: int | None,
) -> ShapeErrors:
    """The errors of maps on this grid, each trained without one set of the sample's rows."""
    seen = unseen = MapErrors(np.zeros(grid.n_units), 0, 0)
    empty = []
    for held in held_out:
        match = match_rows(sample.rows, refit(train, sample, ~held, None), metric, n_jobs, second=True)
        trained = MapErrors.of(match, grid, sample.mass * ~held)
        seen, unseen = seen + trained, unseen + MapErrors.of(match, grid, sample.mass * held)
        empty.append(np.mean(trained.hits == 0))
    errors = seen.quantization_error, unseen.quantization_error, unseen.topographic_error
    return ShapeErrors(tuple(grid.shape), *errors, float(np.mean(empty)))


def smaller_shapes(shape: Sequence[int]) -> list[tuple[int, ...]]:
    """The same proportions with about a half and a quarter of the units. An even side stays even, to wrap."""
    n_axes = max(1, sum(side > 1 for side in shape))

    def shrunk(side: int, share: float) -> int:
        step = 1 if side % 2 else 2
        return max(min(side, 2), step * round(side * share ** (1 / n_axes) / step))

    shapes = dict.fromkeys(tuple(shrunk(side, share) for side in shape) for share in (0.5, 0.25))
    return [each for each in shapes if each != tuple(shape)]
