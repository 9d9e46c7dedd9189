"""The neighbourhood applied on the grid: out[u] = Σ_v h(u, v) · values[v]."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from kartta.grid import Grid
from kartta.training.neighborhood import GAUSSIAN, Neighborhood

_SMALL_GRID = 200  # up to here one dense product is quickest
_TABLE_CELLS = 2**20


def smooth(values: np.ndarray, grid: Grid, neighborhood: Neighborhood, radius: float) -> np.ndarray:
    """Spread per-unit values over each unit's neighbourhood, with no units × units table."""
    if neighborhood.reach(radius) == 0:
        return values
    separable = neighborhood == GAUSSIAN and grid.distance == "euclidean" and grid.sublattices
    if separable and grid.n_units > _SMALL_GRID:
        return _smooth_by_axes(values.reshape(*grid.shape, -1), grid, radius).reshape(values.shape)
    return _smooth_by_table(values, grid, neighborhood, radius)


def _smooth_by_axes(values: np.ndarray, grid: Grid, radius: float) -> np.ndarray:
    """Between two rectangular grids, a Gaussian is a product of one Gaussian for each axis."""
    out = np.zeros_like(values)
    for source in grid.sublattices:
        block = np.ascontiguousarray(values[source.slices])
        for target in grid.sublattices:
            part = block
            for axis in range(grid.n_axes):
                part = _smooth_axis(part, grid, axis, source.ticks[axis], target.ticks[axis], radius)
            out[target.slices] += part
    return out


def _smooth_axis(
    values: np.ndarray, grid: Grid, axis: int, sources: np.ndarray, targets: np.ndarray, radius: float
) -> np.ndarray:
    before, after = values.shape[:axis], values.shape[axis + 1 :]
    lines = values.reshape(*before, len(sources), -1)
    # Ticks are evenly spaced, so each row of the table is the one above, shifted by one.
    gaps = np.append(grid.gaps(axis, targets[:0:-1], sources[:1]), grid.gaps(axis, targets[:1], sources))
    diagonals = GAUSSIAN.influence(gaps, radius)
    table = sliding_window_view(diagonals, len(sources))[::-1]
    offsets = np.flatnonzero(diagonals) - len(targets) + 1
    out = np.zeros((*before, len(targets), lines.shape[-1]))
    for part in _slices(len(targets) if len(offsets) else 0, 128):
        band = slice(max(0, part.start + offsets[0]), max(0, part.stop + offsets[-1]))
        np.matmul(table[part, band].copy(), lines[..., band, :], out[..., part, :])
    return out.reshape(*before, len(targets), *after)


def _smooth_by_table(values: np.ndarray, grid: Grid, neighborhood: Neighborhood, radius: float) -> np.ndarray:
    distances, origin, place = grid.distance_table
    influence = neighborhood.influence(distances, radius)
    if grid.n_units <= _SMALL_GRID:
        return influence[origin[:, None] + place] @ values
    out, sources = np.empty_like(values), np.flatnonzero(values.any(axis=1))
    for part in _slices(grid.n_units, min(64, _TABLE_CELLS // grid.n_units)):
        # By the triangle inequality, only sources near this run's middle can reach any of it.
        from_middle = grid.distances((part.start + part.stop) // 2)
        near = sources[from_middle[sources] <= from_middle[part].max() + neighborhood.reach(radius)]
        out[part] = influence[origin[part, None] + place[near]] @ values[near]
    return out


def _slices(length: int, step: int) -> list[slice]:
    step = max(1, step)
    return [slice(start, min(start + step, length)) for start in range(0, length, step)]
