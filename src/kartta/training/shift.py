"""How far training has moved the weights."""

import numpy as np


def movement(before: np.ndarray, after: np.ndarray) -> tuple[float, float]:
    """The farthest move and the widest extent. The largest over blocks of columns are those of all."""
    moves = after - before
    return np.abs(moves, moves).max(), (after.max(axis=0) - after.min(axis=0)).max()


def shift_of(moved: float, extent: float) -> float:
    return float(moved / max(extent, moved)) if moved else 0.0
