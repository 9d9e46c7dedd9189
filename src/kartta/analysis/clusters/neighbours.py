"""Each row's nearest rows, and the axes on which they are sought."""

from typing import NamedTuple

import numpy as np
import scipy

from kartta.engine.graphs import keep_least

_MOST_NEIGHBOURS = 64
_MOST_TREE_AXES = 4  # past which a k-d tree is slower than trying every pair
_BLOCK_CELLS = 2**17


class Neighbours(NamedTuple):
    """The distances to each row's nearest other rows, rising, and which those are."""

    distances: np.ndarray
    indices: np.ndarray

    @classmethod
    def of(cls, points: np.ndarray, most: int = _MOST_NEIGHBOURS) -> "Neighbours":
        distances, indices = nearest(points, points, min(most + 1, len(points)))
        return cls(distances[:, 1:], indices[:, 1:])

    def links(self, k: int) -> np.ndarray:
        """A pair for each row and each of its k nearest."""
        indices = self.indices[:, :k]
        return np.column_stack([np.arange(len(indices)).repeat(indices.shape[1]), indices.ravel()])

    def dimension(self, k: int) -> float:
        """In how many directions the rows spread around a row (Levina and Bickel's estimate)."""
        logs = np.log(self.distances[:, :k] + 1e-12)
        return 1 / max(np.mean(logs[:, -1:] - logs[:, :-1]), 1e-9)


def nearest(points: np.ndarray, others: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """For each of the points, the distances to its k nearest among the others, and their positions."""
    if points.shape[1] <= _MOST_TREE_AXES:
        return scipy.spatial.KDTree(others).query(points, range(1, k + 1))
    halves, step = np.square(others).sum(axis=1) / 2, max(1, _BLOCK_CELLS // len(others))
    squares, indices = np.empty((len(points), k)), np.empty((len(points), k), int)
    for block in (slice(start, start + step) for start in range(0, len(points), step)):
        scores = points[block] @ others.T
        np.subtract(halves, scores, out=scores)
        keep_least(scores, squares[block], indices[block])
    order = np.argsort(squares)
    squares = 2 * np.take_along_axis(squares, order, axis=1) + np.square(points).sum(axis=1, keepdims=True)
    return np.sqrt(np.maximum(squares, 0)), np.take_along_axis(indices, order, axis=1)


def principal_scores(rows: np.ndarray, n_axes: int) -> np.ndarray:
    """The rows on their principal axes, largest first, at a size near 1.

    These axes know only the covariance. Any that were fitted to clusters would show valleys in pure noise.
    """
    rows = rows - rows.mean(axis=0)
    rows /= np.abs(rows).max() or 1
    variances, axes = np.linalg.eigh(rows.T @ rows)
    rank = max(1, np.count_nonzero(variances > 1e-12 * variances[-1]))
    return rows @ axes[:, ::-1][:, : min(n_axes, rank)]
