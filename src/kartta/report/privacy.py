"""What a report without rows must also leave out, because it would give a single row away."""

from dataclasses import replace

import numpy as np

from kartta.analysis.classes import neighbour_sums
from kartta.atlas import Atlas
from kartta.grid import Grid

FEWEST_ROWS = 3  # behind any value that is shown


def with_rare_levels_unnamed(atlas: Atlas) -> Atlas:
    """The same atlas, but a trained category that few rows have goes by a number."""
    encoder, levels = atlas.encoder, {}
    totals = iter(atlas.tallies.means.sums.sum(axis=0)[len(encoder.numeric) :])
    for column, names in encoder.levels.items():
        rare = [next(totals) < FEWEST_ROWS for _ in names]
        levels[column] = [f"(rare value {n + 1})" if rare[n] else name for n, name in enumerate(names)]
    return replace(atlas, encoder=replace(encoder, levels=levels))


def rows_nearby(grid: Grid, mass: np.ndarray) -> np.ndarray:
    """The rows in each cell and its neighbours. Where they are few, its weights can be one row's values."""
    return mass + neighbour_sums(mass, grid)
