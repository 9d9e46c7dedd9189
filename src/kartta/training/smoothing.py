"""The neighbourhood applied on the grid: out[u] = Σ_v h(u, v) · values[v]."""

from collections.abc import Callable
from functools import lru_cache, partial
from itertools import product
from typing import NamedTuple

import numpy as np

from kartta.engine.source import slices
from kartta.grid import Grid
from kartta.training.neighborhood import GAUSSIAN, Neighborhood

_SMALL_GRID = 200  # up to here one dense product is quickest,
_MANY_PRODUCTS = 2**23  # unless there are so many columns that it takes this many
_TABLE_CELLS, _BLOCK_CELLS = 2**20, 2**16
_BAND = 50  # targets along an axis that are taken together
_Key = tuple[int, int, int]  # the sublattices of the targets and of the sources, and an axis
_Band = tuple[
    slice, slice, np.ndarray
]  # some targets along an axis, the sources in reach, and their influence


class Smoother(NamedTuple):
    spread: Callable[[np.ndarray], np.ndarray]
    block_width: int  # how many columns it best takes at a time


def smoother(grid: Grid, neighborhood: Neighborhood, radius: float, n_columns: int) -> Smoother:
    """Prepare to spread so many columns of per-unit values over each unit's neighbourhood."""
    width, small = max(16, _BLOCK_CELLS // grid.n_units), grid.n_units <= _SMALL_GRID
    if neighborhood.reach(radius) == 0:
        return Smoother(np.asarray, width)
    separable = neighborhood == GAUSSIAN and grid.distance == "euclidean" and grid.sublattices
    if separable and not (small and (grid.n_units < 64 or grid.n_units**2 * n_columns < _MANY_PRODUCTS)):
        gaps, spans = _gaps(grid)
        diagonals = GAUSSIAN.influence(gaps, radius)
        bands = {key: _bands(diagonals[span], n_targets) for key, (span, n_targets) in spans.items()}
        return Smoother(partial(_smooth_by_axes, grid, bands), width)
    distances, origin, place = grid.distance_table
    influence = neighborhood.influence(distances, radius)
    if small:
        return Smoother(partial(np.matmul, influence[origin[:, None] + place]), width)
    return Smoother(partial(_smooth_by_table, grid, influence, float(neighborhood.reach(radius))), 2048)


@lru_cache(maxsize=16)
def _gaps(grid: Grid) -> tuple[np.ndarray, dict[_Key, tuple[slice, int]]]:
    """The distances on the diagonals of every table, end to end, and each table's span and height.

    Ticks are evenly spaced, so each row of a table is the one above, shifted by one.
    """
    runs, spans, end = [], {}, 0
    lattices = range(len(grid.sublattices))
    for target, source, axis in product(lattices, lattices, range(grid.n_axes)):
        targets, sources = (grid.sublattices[n].ticks[axis] for n in (target, source))
        runs += [grid.gaps(axis, targets[:0:-1], sources[:1]), grid.gaps(axis, targets[:1], sources)]
        start, end = end, end + len(targets) + len(sources) - 1
        spans[target, source, axis] = slice(start, end), len(targets)
    return np.concatenate(runs, axis=None), spans


def _bands(diagonals: np.ndarray, n_targets: int) -> list[_Band]:
    shape, size = (n_targets, len(diagonals) - n_targets + 1), diagonals.itemsize
    table = np.ndarray(shape, float, diagonals, (n_targets - 1) * size, (-size, size))
    if n_targets <= _BAND:
        return [(slice(0, n_targets), slice(None), table.copy())]
    offsets = np.flatnonzero(diagonals) - n_targets + 1
    first, last = (offsets[0], offsets[-1]) if len(offsets) else (0, 0)
    parts = slices(n_targets, _BAND)
    reaches = [slice(max(0, part.start + first), max(0, part.stop + last)) for part in parts]
    return [(part, reach, table[part, reach]) for part, reach in zip(parts, reaches, strict=True)]


def _smooth_by_axes(grid: Grid, bands: dict[_Key, list[_Band]], values: np.ndarray) -> np.ndarray:
    """Between two rectangular grids, a Gaussian is a product of one Gaussian for each axis."""
    cells = values.reshape(*grid.shape, -1)
    out = np.empty(cells.shape)
    for target, lattice in enumerate(grid.sublattices):
        total = None
        for source, other in enumerate(grid.sublattices):
            part = cells[other.slices]
            for axis in range(grid.n_axes):
                part = _smooth_axis(part, axis, bands[target, source, axis])
            total = part if total is None else np.add(total, part, part)
        out[lattice.slices] = total
    return out.reshape(values.shape)


def _smooth_axis(values: np.ndarray, axis: int, bands: list[_Band]) -> np.ndarray:
    before, after, n_targets = values.shape[:axis], values.shape[axis + 1 :], bands[-1][0].stop
    lines = values.reshape(*before, values.shape[axis], -1)
    out = np.empty((*before, n_targets, lines.shape[-1]))
    for part, reach, influence in bands:
        np.matmul(np.ascontiguousarray(influence), lines[..., reach, :], out[..., part, :])
    return out.reshape(*before, n_targets, *after)


def _smooth_by_table(grid: Grid, influence: np.ndarray, reach: float, values: np.ndarray) -> np.ndarray:
    _, origin, place = grid.distance_table
    out, sources = np.empty(values.shape), np.flatnonzero(values.any(axis=1))
    for part in slices(grid.n_units, min(64, _TABLE_CELLS // grid.n_units)):
        # By the triangle inequality, only sources near this run's middle can reach any of it.
        from_middle = grid.distances((part.start + part.stop) // 2)
        near = sources[from_middle[sources] <= from_middle[part].max() + reach]
        out[part] = influence[origin[part, None] + place[near]] @ values[near]
    return out
