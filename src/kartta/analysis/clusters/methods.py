"""From a trained map and its rows to a `Clustering`."""

import numpy as np
from scipy.sparse import coo_array, csgraph

from kartta.analysis.clusters.clustering import Clustering
from kartta.analysis.clusters.density import Found, find_clusters, refined_cut
from kartta.analysis.clusters.mixture import Mixtures
from kartta.analysis.clusters.sample import Sample, draw_sample, euclidean
from kartta.analysis.clusters.ward import cut_tree, links_within, ward_merges
from kartta.analysis.quality import edge_lengths, measure_fit
from kartta.engine import Metric, Source
from kartta.engine.threads import serial_blas
from kartta.errors import DataError
from kartta.grid import Grid
from kartta.limits import MOST_CUTS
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
    seed: int = 0,
    n_jobs: int | None = -1,
) -> Clustering:
    """Cluster the units of a map that was trained on `rows`, of which a bounded sample is used.

    `hits` are those of the whole table; give them to save a pass, or if `rows` is only a part of it.
    Under every method, the number of clusters is found from the density of the rows.
    """
    check_choice("The clustering method", method, CLUSTER_METHODS)
    metric = metric or Metric()
    with Source(rows, row_weights, n_jobs) as source, serial_blas():
        if hits is None:
            hits = source.add_up(measure_fit, weights, metric, grid, False).hits
        leaves = np.flatnonzero(hits)
        if not len(leaves):
            raise DataError("No row has a value to cluster by.")
        leaf_of = _nearest_leaves(edge_lengths(weights, grid, metric), grid, leaves)
        points, mass = euclidean(weights[leaves], weights, metric), hits[leaves].astype(float)
        sample, touching = draw_sample(source, weights, leaf_of, metric, seed, n_jobs), leaf_of[grid.edges]
        # Units that share a row as its best two are neighbours in the data, even across a fold.
        links = np.vstack([touching, np.column_stack([sample.leaf, sample.second])])
        found = find_clusters(sample, points, links)
        if method == "density":
            cuts, merges = _density_cuts(found, sample, points, mass, links)
        else:
            cuts, merges = np.zeros((1, len(leaves)), int), ward_merges(points, mass, touching)
    kept = points if method == "kmeans" else points[:, :0]
    n_found = len(found.bridges) + 1
    return Clustering(n_found, n_found, leaf_of, mass, cuts, merges, kept)


def _density_cuts(
    found: Found, sample: Sample, points: np.ndarray, mass: np.ndarray, links: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Fewer clusters than were found join across valleys; more are segments of them."""
    if found.labels.max() < 0:
        return np.zeros((1, len(mass)), int), ward_merges(points, mass, links)
    # Stray rows follow their nearest leaf, or they would take the segments that were asked for.
    guides = _nearest_labelled(points, found.labels)
    clusters, sample = found.labels[guides], sample.where(found.labels[sample.leaf] >= 0)
    bridges = _joining_order(found, np.bincount(clusters, mass))
    merges = np.vstack([ward_merges(points[guides], mass, links_within(clusters, links)), bridges])
    cuts = np.array([cut_tree(merges, k) for k in range(1, min(len(mass), MOST_CUTS) + 1)], int)
    mixtures = Mixtures(sample.projected(points), sample.counts)
    for cut in cuts[len(bridges) + 1 :]:
        moved = refined_cut(mixtures, sample.leaf, cut, clusters)[guides]
        if len(np.unique(moved)) > cut.max():
            cut[:] = moved
    return cuts, merges


def _joining_order(found: Found, sizes: np.ndarray) -> np.ndarray:
    """The bridges by Ward's cost, with valley scores for distances. By depth alone, one cluster takes all."""
    scores = np.array([bridge[0] for bridge in found.bridges])
    pairs = np.array([bridge[1:] for bridge in found.bridges], int).reshape(-1, 2)
    ends, order = found.labels[pairs], []
    for _ in pairs:
        costs = np.where(ends[:, 0] == ends[:, 1], np.inf, scores**2 / (1 / sizes[ends]).sum(axis=1))
        order.append(costs.argmin())
        a, b = ends[order[-1]]
        sizes[a] += sizes[b]
        ends[ends == b] = a
    return pairs[order]


def _nearest_labelled(points: np.ndarray, labels: np.ndarray) -> np.ndarray:
    nearest, labelled = np.arange(len(points)), np.flatnonzero(labels >= 0)
    if len(labelled) < len(points):
        with Source(points[labels < 0], n_jobs=1) as source:
            nearest[labels < 0] = labelled[source.winners(points[labelled], Metric())]
    return nearest


def _nearest_leaves(lengths: np.ndarray, grid: Grid, leaves: np.ndarray) -> np.ndarray:
    """For each unit, the nearest leaf by a path along the map, so that clusters stay in one piece."""
    lengths = np.fmax(lengths, np.finfo(float).tiny)  # to the graph, zero means no edge
    graph = coo_array((lengths, tuple(grid.edges.T)), shape=(grid.n_units,) * 2).tocsr()
    sources = csgraph.dijkstra(graph, False, leaves, return_predecessors=True, min_only=True)[2]
    return np.searchsorted(leaves, sources)
