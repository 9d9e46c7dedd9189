"""The parts of the search for clusters, each against an independent answer."""

import numpy as np
import pytest
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.sparse import coo_array, csgraph
from scipy.spatial.distance import cdist
from scipy.stats import multivariate_t
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score as agreement

from kartta import SOM
from kartta.analysis import cluster_units
from kartta.analysis.clusters.matching import crosstab, pair_clusters
from kartta.analysis.clusters.mixture import Mixtures
from kartta.analysis.clusters.neighbours import Neighbours, nearest
from kartta.analysis.clusters.sample import independent_rows, searchable
from kartta.analysis.clusters.trees import components, cut_tree, graph_merges, spanning
from kartta.analysis.clusters.valleys import valley_along
from kartta.analysis.points import Space


@pytest.mark.parametrize("n_columns", [1, 3, 12])
@pytest.mark.parametrize("k", [1, 2, 7, 300])
def test_nearest_rows_are_those_of_a_full_sort(n_columns, k):
    points, others = np.split(np.random.default_rng(k).normal(size=(1000, n_columns)), [700])
    distances, indices = nearest(points, others, k)
    every = cdist(points, others)
    np.testing.assert_allclose(distances, np.sort(every)[:, :k])
    np.testing.assert_array_equal(indices, np.argsort(every)[:, :k])


@pytest.mark.parametrize("dimension", [1, 2, 5])
def test_the_local_dimension_of_a_flat_in_more_columns(dimension):
    rng = np.random.default_rng(0)
    rows = rng.random((2000, dimension)) @ np.linalg.qr(rng.normal(size=(8, 8)))[0][:dimension]
    assert Neighbours.of(rows).dimension(16) == pytest.approx(dimension, rel=0.15)


@pytest.mark.parametrize("seed", range(5))
def test_components_and_spanning_trees_are_scipys(seed):
    rng = np.random.default_rng(seed)
    links = rng.permutation(np.column_stack(np.triu_indices(60, 1)))[:70]
    lengths = np.arange(1.0, 71)
    graph = coo_array((lengths, tuple(links.T.astype(np.int32))), shape=(60, 60))
    np.testing.assert_array_equal(components(60, links), csgraph.connected_components(graph, False)[1])
    assert lengths[spanning(60, links)].sum() == csgraph.minimum_spanning_tree(graph).sum()


def test_the_tree_of_a_graph_is_average_linkage_on_its_link_counts():
    pairs = np.column_stack(np.triu_indices(12, 1))
    counts = np.random.default_rng(0).integers(1, 1000, len(pairs))
    merges, tree = graph_merges(12, pairs.repeat(counts, axis=0)), linkage(1000.0 - counts, "average")
    for k in range(1, 13):
        assert agreement(fcluster(tree, k, "maxclust"), cut_tree(merges, k)) == 1


def test_the_average_method_is_average_linkage_on_the_units_that_hold_rows():
    rows = np.random.default_rng(0).normal(size=(150, 3))
    som = SOM().fit(rows)
    clustering, held = cluster_units(som.weights_, som.grid_, rows, method="average"), np.unique(som.labels_)
    tree = linkage(som.weights_[held], "average")
    for k in (2, 5, 20):
        assert agreement(fcluster(tree, k, "maxclust"), clustering.cut(k)[held]) == 1


@pytest.mark.parametrize("tied", [False, True])
def test_a_mixtures_criteria_follow_from_its_densities(tied):
    rows, truth = make_blobs(300, centers=30 * np.eye(3), random_state=0)
    rows -= rows.mean(axis=0)
    mixture = Mixtures(rows).fit(truth, tied)
    shapes = np.broadcast_to(mixture.shapes, (3, 3, 3))
    densities = np.array(
        [multivariate_t(m, s, 5).pdf(rows) / 3 for m, s in zip(mixture.means, shapes, strict=True)]
    )
    cost = (2 + 9 + (6 if tied else 18)) * np.log(300) / 2
    assert mixture.bic == pytest.approx(np.log(densities.sum(axis=0)).sum() - cost)
    assert mixture.icl == pytest.approx(np.log(densities.max(axis=0)).sum() - cost)
    assert agreement(truth, mixture.labels) == 1


def test_the_evidence_of_an_empty_gap():
    block, members = np.linspace(0, 1, 1000), np.eye(2).repeat(1000, axis=1)
    # Of 16 steps between the medians, 6 lie safely inside the gap and 8 span it. A core has 680 rows.
    least, most = (680 * np.log(1 + width / 0.68) for width in (0.75, 1.003))
    valley = valley_along(np.concatenate([block, block + 2]), members)
    assert least < valley.evidence < most and valley.place == pytest.approx(1.5, abs=0.1)
    assert valley_along(np.concatenate([block, block + 1]), members).evidence < 0.1


def test_a_slope_is_no_valley_even_if_one_piece_lies_on_both_sides_of_the_other():
    places = np.random.default_rng(0).normal(size=20_000)
    outer = (places > 2) | (places < -2.3)
    assert valley_along(places, np.array([~outer, outer])).evidence < 1


def test_clusters_pair_one_to_one_and_a_spare_one_has_no_overlap():
    ours, theirs = np.array([0, 0, 0, 1, 1, 2]), np.array([1, 1, 0, 0, 0, 0])
    partners, overlaps = pair_clusters(crosstab(ours, theirs))
    assert partners[:2].tolist() == [1, 0]
    np.testing.assert_allclose(overlaps, [2 / 3, 2 / 4, 0])


def test_filled_gaps_keep_the_covariance():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(4000, 1)) + 0.5 * rng.normal(size=(4000, 5))
    filled = searchable(np.where(rng.random(rows.shape) < 0.3, np.nan, rows), 0, Space(np.ones(5), None), rng)
    np.testing.assert_allclose(np.cov(filled.T), np.cov(rows.T), atol=0.06)


def test_rows_are_drawn_by_their_weight_and_copies_count_once():
    rows = np.random.default_rng(0).random((300, 2))
    assert sorted(independent_rows(rows.repeat(7, axis=0), np.ones(2100)) // 7) == list(range(300))
    drawn = independent_rows(rows, np.repeat([0.1, 0.3], 150))
    # They are worth 240 rows, of which the light ones have a quarter. No measured row is drawn twice.
    assert sorted(drawn[drawn >= 150]) == list(range(150, 300))
    assert np.sum(drawn < 150) == pytest.approx(60, abs=12)
