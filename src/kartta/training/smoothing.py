"""The neighbourhood applied on the grid: out[u] = Σ_v h(u, v) · values[v]."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from kartta.engine.source import slices
from kartta.grid import Grid, Sublattice
from kartta.training.neighborhood import GAUSSIAN, Neighborhood

_SMALL_GRID = 200  # up to here one dense product is quickest,
_MANY_PRODUCTS = 2**23  # unless there are so many columns that it takes this many
_TABLE_CELLS, _BLOCK_CELLS = 2**20, 2**16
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
        bands = [
            [[_bands(grid, *axis, radius) for axis in _axes(source, target)] for source in grid.sublattices]
            for target in grid.sublattices
        ]
        return Smoother(partial(_smooth_by_axes, grid, bands), width)
    distances, origin, place = grid.distance_table
    influence = neighborhood.influence(distances, radius)
    if small:
        return Smoother(partial(np.matmul, influence[origin[:, None] + place]), width)
    return Smoother(partial(_smooth_by_table, grid, influence, float(neighborhood.reach(radius))), 2048)


def _axes(source: Sublattice, target: Sublattice) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
    return zip(range(len(source.ticks)), source.ticks, target.ticks, strict=True)


def _bands(grid: Grid, axis: int, sources: np.ndarray, targets: np.ndarray, radius: float) -> list[_Band]:
    # Ticks are evenly spaced, so each row of the table is the one above, shifted by one.
    gaps = np.append(grid.gaps(axis, targets[:0:-1], sources[:1]), grid.gaps(axis, targets[:1], sources))
    diagonals = GAUSSIAN.influence(gaps, radius)
    table = sliding_window_view(diagonals, len(sources))[::-1]
    offsets = np.flatnonzero(diagonals) - len(targets) + 1
    first, last = (offsets[0], offsets[-1]) if len(offsets) else (0, 0)
    reaches = [
        (part, slice(max(0, part.start + first), max(0, part.stop + last)))
        for part in slices(len(targets), 50)
    ]
    return [(part, reach, table[part, reach].copy()) for part, reach in reaches]


def _smooth_by_axes(grid: Grid, bands: list[list[list[list[_Band]]]], values: np.ndarray) -> np.ndarray:
    """Between two rectangular grids, a Gaussian is a product of one Gaussian for each axis."""
    cells = values.reshape(*grid.shape, -1)
    out = np.empty(cells.shape)
    for target, by_source in zip(grid.sublattices, bands, strict=True):
        total = None
        for source, by_axis in zip(grid.sublattices, by_source, strict=True):
            part = cells[source.slices]
            for axis, along in enumerate(by_axis):
                part = _smooth_axis(part, axis, along)
            total = part if total is None else np.add(total, part, part)
        out[target.slices] = total
    return out.reshape(values.shape)


def _smooth_axis(values: np.ndarray, axis: int, bands: list[_Band]) -> np.ndarray:
    before, after, n_targets = values.shape[:axis], values.shape[axis + 1 :], bands[-1][0].stop
    lines = values.reshape(*before, values.shape[axis], -1)
    out = np.empty((*before, n_targets, lines.shape[-1]))
    for part, reach, influence in bands:
        np.matmul(influence, lines[..., reach, :], out[..., part, :])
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
