"""How far two partitions of the same rows agree, cluster by cluster."""

import numpy as np
import scipy


def crosstab(first: np.ndarray, second: np.ndarray, mass: np.ndarray | None = None) -> np.ndarray:
    """The points, or their mass, that have each pair of labels."""
    height, width = first.max() + 1, second.max() + 1
    return np.bincount(first * width + second, mass, height * width).reshape(height, width)


def pair_clusters(shared: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pair the rows of a `crosstab` one to one with its columns: each one's partner and Jaccard overlap."""
    shared = np.hstack([shared, np.zeros((len(shared), max(0, len(shared) - shared.shape[1])))])
    either = shared.sum(axis=0) + shared.sum(axis=1, keepdims=True) - shared
    jaccard = shared / np.where(either > 0, either, 1)
    own, partners = scipy.optimize.linear_sum_assignment(jaccard, maximize=True)
    return partners, jaccard[own, partners]
