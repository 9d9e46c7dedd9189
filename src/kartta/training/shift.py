"""How far training has moved the weights."""

import numpy as np


def movement(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """The farthest move and the widest extent. The largest over blocks of columns are those of all."""
    moves = after - before
    return np.array([max(moves.max(), -moves.min()), np.ptp(after, axis=0).max()])


def shift_of(moved: float, extent: float) -> float:
    return float(moved / max(extent, moved)) if moved else 0.0
