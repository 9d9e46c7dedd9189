"""From a trained map and its rows to a `Clustering`."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import linkage
from scipy.sparse import coo_array, csgraph

from kartta.analysis.clusters.clustering import Clustering
from kartta.analysis.clusters.sample import draw
from kartta.analysis.clusters.search import Found, Leaves, find_clusters
from kartta.analysis.clusters.trees import links_within, ward_merges, whole_tree
from kartta.analysis.points import Space
from kartta.analysis.quality import edge_lengths, match_rows, measure_fit
from kartta.engine import Metric, Source
from kartta.engine.threads import serial_blas
from kartta.errors import DataError, UsageError
from kartta.grid import Grid
from kartta.limits import MAX_IRREGULAR_UNITS
from kartta.options import CLUSTER_METHODS, check_choice


class Cuts(NamedTuple):
    """What a method makes of the leaves; see `Clustering`."""

    cuts: np.ndarray
    merges: np.ndarray
    points: np.ndarray


def _density(leaves: Leaves, found: Found) -> Cuts:
    cuts = found.cuts()
    merges = ward_merges(leaves.points, leaves.mass, links_within(cuts[-1], leaves.touching))
    return Cuts(cuts, whole_tree(len(leaves.mass), merges), leaves.points[:, :0])


def _ward(leaves: Leaves, _: Found) -> Cuts:
    return _tree_alone(ward_merges(*leaves))


def _kmeans(leaves: Leaves, found: Found) -> Cuts:
    return _ward(leaves, found)._replace(points=leaves.points)


def _average(leaves: Leaves, _: Found) -> Cuts:
    """Average linkage, with each leaf counted once, as FlowSOM's metaclustering has it."""
    if (n := len(leaves.mass)) > MAX_IRREGULAR_UNITS:
        raise UsageError(f"Average linkage takes up to {MAX_IRREGULAR_UNITS:,} units with rows, not {n:,}.")
    nodes = linkage(leaves.points, "average")[:, :2].astype(int) if n > 1 else np.empty((0, 2), int)
    anchors = list(range(n))
    for node in nodes[:, 0]:
        anchors.append(anchors[node])
    return _tree_alone(np.array(anchors)[nodes])


def _tree_alone(merges: np.ndarray) -> Cuts:
    return Cuts(np.zeros((1, len(merges) + 1), int), merges, np.empty((len(merges) + 1, 0)))


_METHODS = dict(zip(CLUSTER_METHODS, (_density, _ward, _kmeans, _average), strict=True))


def cluster_units(
    weights: np.ndarray,
    grid: Grid,
    rows: np.ndarray,
    row_weights: np.ndarray | None = None,
    *,
    hits: np.ndarray | None = None,
    metric: Metric | None = None,
    method: str = "density",
    rare: Sequence[np.ndarray] = (),
    seed: int = 0,
    n_jobs: int | None = -1,
) -> Clustering:
    """Cluster the units of a map, by a bounded sample of the rows that it was trained on.

    Parameters
    ----------
    weights : ndarray of shape (n_units, n_features)
        The map's weights.
    grid : Grid
        The map's grid.
    rows : ndarray of shape (n_rows, n_features)
        The training rows; NaN is a missing value.
    row_weights : ndarray of shape (n_rows,), optional
        How much each row counts.
    hits : ndarray of shape (n_units,), optional
        Those of the whole table. Give them to save a pass, or if `rows` is only a part of it.
    metric : Metric, optional
        The map's `weighted_metric`; Euclidean by default.
    method : {"density", "ward", "kmeans", "average"}, default="density"
        How the units are cut. The number of clusters always comes from the density of the rows.
    rare : sequence of ndarray, default=()
        The units of each group that is too rare for the sample, from `seat_rare_groups`.
    seed : int, default=0
        Chooses the sample.
    n_jobs : int, default=-1
        Threads for the winner search; -1 is every core.

    Returns
    -------
    Clustering
        The number of clusters found, and the cut for every number.

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> from kartta import SOM
    >>> X, _ = make_moons(400, noise=0.05, random_state=0)
    >>> som = SOM().fit(X)
    >>> cluster_units(som.weights_, som.grid_, X).n_found
    2
    """
    check_choice("The clustering method", method, CLUSTER_METHODS)
    metric = metric or Metric()
    if hits is None:
        with Source(rows, row_weights, n_jobs) as source:
            hits = source.add_up(measure_fit, weights, metric, grid, False).hits
    if not len(occupied := np.flatnonzero(hits)):
        raise DataError("No row has a value to cluster by.")
    space, leaf_of = Space.of(weights, metric), _nearest_leaves(weights, grid, metric, occupied)
    leaves = Leaves(space(weights[occupied]), hits[occupied].astype(float), leaf_of[grid.edges])
    sample = draw(rows, row_weights, seed)
    units = match_rows(sample.rows, weights, metric, n_jobs).unit
    apart = [leaf_of[group[hits[group] > 0]] for group in rare if hits[group].any()]
    with serial_blas():
        found = find_clusters(
            sample.where(units >= 0), leaf_of[units[units >= 0]], leaves, apart, space, seed
        )
        cuts = _METHODS[method](leaves, found)
    return Clustering(found.n_found, found.n_separate, leaf_of, leaves.mass, *cuts)


def _nearest_leaves(weights: np.ndarray, grid: Grid, metric: Metric, leaves: np.ndarray) -> np.ndarray:
    """For each unit, the nearest leaf by a path along the map, so that clusters stay in one piece."""
    lengths = np.fmax(edge_lengths(weights, grid, metric), np.finfo(float).tiny)  # zero would mean no edge
    graph = coo_array((lengths, tuple(grid.edges.T)), shape=(grid.n_units,) * 2).tocsr()
    sources = csgraph.dijkstra(graph, False, leaves, return_predecessors=True, min_only=True)[2]
    return np.searchsorted(leaves, sources)
