"""From a trained map and its rows to a `Clustering`."""

import numpy as np
from scipy.sparse import coo_array, csgraph

from kartta.analysis.clusters.clustering import Clustering
from kartta.analysis.clusters.ward import cut_tree, ward_merges
from kartta.analysis.quality import measure_fit
from kartta.engine import Metric, Source
from kartta.errors import DataError
from kartta.grid import Grid
from kartta.options import check_choice

CLUSTER_METHODS = ("density", "ward", "kmeans")


def cluster_units(
    weights: np.ndarray,
    grid: Grid,
    rows: np.ndarray,
    row_weights: np.ndarray | None = None,
    *,
    hits: np.ndarray | None = None,
    metric: Metric | None = None,
    method: str = "density",
) -> Clustering:
    """Cluster the units of a map that was trained on `rows`."""
    check_choice("The clustering method", method, CLUSTER_METHODS)
    metric = metric or Metric()
    if hits is None:
        with Source(rows, row_weights) as source:
            hits = source.add_up(measure_fit, weights, metric, grid, False).hits
    leaves = np.flatnonzero(hits)
    if not len(leaves):
        raise DataError("No row has a value to cluster by.")
    leaf_of = _nearest_leaves(weights, grid, leaves)
    points, mass = weights[leaves], hits[leaves].astype(float)
    merges = ward_merges(points, mass, leaf_of[grid.edges])
    cuts = cut_tree(merges, 1)[None]
    return Clustering(
        min(3, len(leaves)), leaf_of, mass, cuts, merges, points[:, : None if method == "kmeans" else 0]
    )


def _nearest_leaves(points: np.ndarray, grid: Grid, leaves: np.ndarray) -> np.ndarray:
    """For each unit, the nearest leaf by a path along the map, so that clusters stay in one piece."""
    first, second = grid.edges.T
    lengths = np.linalg.norm(points[first] - points[second], axis=1) + np.finfo(float).tiny
    graph = coo_array((lengths, (first, second)), shape=(grid.n_units,) * 2).tocsr()
    sources = csgraph.dijkstra(graph, False, leaves, return_predecessors=True, min_only=True)[2]
    return np.searchsorted(leaves, sources)
