"""Where things go, in figures and in the HTML report alike. Does not need matplotlib."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csgraph, csr_matrix

from kartta.grid import Grid

_MOST_ORDERED = 500  # the optimal order of n columns costs n³


def region_anchors(grid: Grid, labels: ArrayLike, least: float = 1) -> np.ndarray:
    """The innermost unit of each patch of at least `least` cells with one label, largest patch first."""
    labels, edges = np.asarray(labels), grid.edges[grid.cell_sides[0]]
    inner = edges[labels[edges[:, 0]] == labels[edges[:, 1]]]
    links = csr_matrix((np.ones(len(inner)), tuple(inner.T)), shape=(grid.n_units, grid.n_units))
    patch = csgraph.connected_components(links, directed=False)[1]
    rim = np.bincount(inner.ravel(), minlength=grid.n_units) < grid.cell_outlines.shape[1]
    depth = csgraph.dijkstra(links, directed=False, indices=np.flatnonzero(rim), min_only=True)
    sizes = np.bincount(patch)
    middles = np.column_stack([np.bincount(patch, along) / sizes for along in grid.cell_centres.T])
    off_centre = np.linalg.norm(grid.cell_centres - middles[patch], axis=1)
    best_first = np.lexsort((off_centre, -depth, patch))
    return best_first[np.cumsum(sizes) - sizes][np.argsort(-sizes, kind="stable")[: np.sum(sizes >= least)]]


def similar_order(weights: ArrayLike) -> np.ndarray:
    """An order of the columns in which planes of like pattern, or opposite pattern, are neighbours."""
    from scipy.cluster.hierarchy import leaves_list, linkage

    weights = np.asarray(weights, dtype=float)
    n_columns = weights.shape[1]
    if not 3 <= n_columns <= _MOST_ORDERED:
        return np.arange(n_columns)
    unlikeness = 1 - likeness(weights)[np.triu_indices(n_columns, 1)]
    return leaves_list(linkage(unlikeness, "average", optimal_ordering=True))


def likeness(weights: np.ndarray) -> np.ndarray:
    """The absolute correlation of each two planes; 0 for a constant one."""
    centred = weights - weights.mean(axis=0)
    lengths = np.linalg.norm(centred, axis=0)
    centred /= np.where(lengths > 0, lengths, 1)
    return np.minimum(np.abs(centred.T @ centred), 1)
