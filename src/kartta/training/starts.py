"""The weights that training begins with."""

from typing import Any

import numpy as np

from kartta.errors import UsageError
from kartta.grid import Grid
from kartta.options import check_choice
from kartta.training.empty_columns import empty_columns
from kartta.training.stats import DataStats

STARTS = ("pca", "rows", "random", "mean", "midpoint", "zeros")
_SMALL = 0.1  # of a column's deviation


def starting_weights(init: Any, grid: Grid, stats: DataStats, rng: np.random.Generator) -> np.ndarray:
    """Weights by the name of a start, or a checked copy of given ones. An empty column has NaN."""
    if not isinstance(init, str):
        weights = checked_weights(init, grid, stats.n_features)
        empty = empty_columns(weights)
        return np.where(empty, stats.mean, weights) if empty.any() else weights
    check_choice("init", init, STARTS)
    shape = grid.n_units, len(stats.mean)
    if init == "pca":
        return _principal_sheet(grid, stats)
    if init == "rows":
        return stats.draw_rows(grid.n_units, rng)
    if init == "random":
        return stats.mean + rng.uniform(-_SMALL, _SMALL, shape) * stats.deviations
    if init == "zeros":
        return np.full(shape, np.where(np.isnan(stats.mean), np.nan, 0))
    low, high = stats.columns.extremes
    means = np.where(np.isnan(low), np.nan, stats.columns.mean)
    return np.full(shape, means if init == "mean" else low / 2 + high / 2)


def checked_weights(given: Any, grid: Grid, n_features: int | None = None) -> np.ndarray:
    """A float64 copy of weights given as (n_units, n_features) or as (*shape, n_features)."""
    weights = np.asarray(given)
    fits = weights.shape[:-1] in ((grid.n_units,), grid.shape) and n_features in (None, weights.shape[-1])
    if not fits or not weights.size:
        wanted = f"({grid.n_units}, {n_features or 'n_features'})"
        raise UsageError(f"The given weights must have shape {wanted}, not {weights.shape}.")
    weights = weights.reshape(grid.n_units, -1)
    known = weights[:, ~np.isnan(weights).all(axis=0)] if weights.dtype.kind in "biuf" else np.empty(0)
    if not known.size or not np.isfinite(known).all():
        raise UsageError("The given weights must be finite numbers, apart from whole columns of NaN.")
    return np.array(weights, dtype=float, order="C")


def _principal_sheet(grid: Grid, stats: DataStats) -> np.ndarray:
    """The grid laid along the principal axes, longest side first, with the data's spread along each."""
    positions = grid.positions - grid.positions.mean(axis=0)
    deviations = positions.std(axis=0)
    scores = positions / np.where(deviations > 1e-9, deviations, np.inf)
    sides = np.array(grid.shape[::-1])
    longest_first = np.argsort(-sides, kind="stable")[: np.count_nonzero(sides > 1)]
    sheet = scores[:, longest_first] @ stats.principal_axes[1][: len(longest_first)]
    return np.add(sheet, stats.mean, sheet)
