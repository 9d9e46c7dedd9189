import numpy as np
import pytest
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.sparse import coo_array, csgraph
from sklearn.datasets import load_iris, load_wine, make_blobs, make_circles, make_moons
from sklearn.metrics import adjusted_rand_score as agreement
from sklearn.preprocessing import scale

from kartta import SOM, UsageError
from kartta.analysis.clusters import cluster_units
from kartta.analysis.clusters.trees import cut_tree, ward_merges
from kartta.engine import METRICS, Metric
from kartta.options import CLUSTER_METHODS


def clustered(rows, row_weights=None, method="density", **options):
    som = SOM(**options).fit(rows, sample_weight=row_weights)
    metric = Metric(som.metric, som.feature_weights)
    return som, cluster_units(som.weights_, som.grid_, rows, row_weights, metric=metric, method=method)


def labels_of(rows, k=None, **options):
    som, clustering = clustered(rows, **options)
    return clustering.cut(k)[som.labels_]


def three_blobs(n=300, d=4):
    return make_blobs(n, centers=10 * np.eye(d)[:3], random_state=0)


def core_and_shell():
    rows, inner = np.random.default_rng(0).normal(size=(500, 3)), np.arange(500) < 250
    return np.where(inner[:, None], rows, 12 * rows / np.linalg.norm(rows, axis=1, keepdims=True)), inner


def small_far_group(d):
    rows, far = np.random.default_rng(d).normal(size=(600, d)), np.arange(600) < 30
    rows[far, 0] += 10
    return rows, far


STRUCTURED = {
    "moons": (make_moons(600, noise=0.06, random_state=1), 0.98),
    "rings": (make_circles(800, noise=0.04, factor=0.5, random_state=1), 0.98),
    "core and shell": (core_and_shell(), 0.98),
    "unequal": (
        make_blobs(
            [600, 100, 30], centers=[[0, 0], [9, 0], [0, 9]], cluster_std=[1.5, 0.7, 0.2], random_state=0
        ),
        0.98,
    ),
    "overlapping": (make_blobs(1500, centers=[[0, 0], [4, 0]], random_state=0), 0.85),
    "twelve in 30 columns": (make_blobs(720, 30, centers=12, random_state=0), 0.98),
    "small group in 2 columns": (small_far_group(2), 0.98),
    "small group in 15 columns": (small_far_group(15), 0.95),
    "wine": (load_wine(return_X_y=True), 0.8),
}


@pytest.mark.parametrize("name", STRUCTURED)
def test_finds_the_clusters_and_their_number(name):
    (rows, truth), least = STRUCTURED[name]
    labels = labels_of(scale(rows))
    assert labels.max() + 1 == len(set(truth))
    assert agreement(truth, labels) > least


def test_scattered_rows_do_not_join_the_clusters_among_them():
    scores = []
    for seed in range(6):
        rows, truth = make_blobs(600, centers=7 * np.eye(3), random_state=seed)
        scatter = np.random.default_rng(seed).uniform(-4, 11, (60, 3))
        scores.append(agreement(truth, labels_of(scale(np.vstack([rows, scatter])))[:600]))
    assert np.mean(scores) > 0.9


def test_the_order_of_rounded_rows_does_not_change_the_clusters():
    rows = scale(load_iris().data)
    som, clustering = clustered(rows)
    for seed in range(10):
        shuffled = cluster_units(som.weights_, som.grid_, np.random.default_rng(seed).permutation(rows))
        assert shuffled.n_found == clustering.n_found
        np.testing.assert_array_equal(shuffled.cut(3), clustering.cut(3))


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng, size: rng.normal(size=size),
        lambda rng, size: rng.random(size),
        lambda rng, size: rng.lognormal(0, 0.6, size),
        lambda rng, size: rng.binomial(4, 0.5, size),
        lambda rng, size: np.where(rng.random(size) < 0.3, np.nan, rng.normal(size=size)),
    ],
    ids=["gaussian", "box", "skewed", "ratings", "missing cells"],
)
def test_rows_without_structure_are_one_cluster(draw):
    rng = np.random.default_rng(0)
    sizes = [(n, d) for n in (300, 700, 1500) for d in (2, 3, 6, 20)]
    assert sum(clustered(draw(rng, size))[1].n_found > 1 for size in sizes) <= 1


def test_a_single_column_splits_only_at_a_real_valley():
    rng = np.random.default_rng(0)
    assert sum(clustered(rng.random((400, 1)))[1].n_found > 1 for _ in range(20)) <= 2
    assert clustered(rng.normal([0, 5], size=(200, 2)).reshape(-1, 1))[1].n_found == 2


def test_more_clusters_than_found_are_segments_of_those_found():
    rows, species = load_iris(return_X_y=True)
    som, clustering = clustered(scale(rows))
    assert agreement(species, clustering.cut(3)[som.labels_]) > 0.8
    for k in range(clustering.n_found, 20):
        assert len(set(zip(clustering.cut(k), clustering.cut(), strict=True))) == k


def test_fewer_clusters_than_found_join_across_the_shallowest_valley():
    rows, truth = make_blobs(900, centers=[[0, 0], [5, 0], [0, 20]], random_state=0)
    assert clustered(rows)[1].n_found == 3
    assert agreement(truth == 2, labels_of(rows, 2)) == 1


def test_no_cluster_swallows_the_rest():
    lattice = make_blobs(1200, centers=7 * np.indices((4, 4)).reshape(2, -1).T, random_state=0)[0]
    assert np.bincount(labels_of(lattice, 5))[0] < 0.5 * 1200
    skewed = np.random.default_rng(0).lognormal(0, 0.7, (1000, 3))
    assert np.bincount(labels_of(skewed, 5))[0] < 0.7 * 1000


def test_stray_rows_neither_take_a_cluster_nor_hide_the_others():
    rows, truth = three_blobs()
    rows[:2] = [[500, 0, 0, 0], [0, 0, 0, -500]]
    for k in (None, 3):
        assert agreement(truth[2:], labels_of(rows, k, shape=(14, 14))[2:]) > 0.9


@pytest.mark.parametrize("method", CLUSTER_METHODS)
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"shape": 30},
        {"shape": (6, 6), "wrap": True},
        {"shape": (3, 3, 4), "topology": "rect"},
        {"shape": (20, 20)},
    ],
    ids=["default", "chain", "torus", "three axes", "more units than rows"],
)
def test_every_cut_is_whole_and_numbered_by_size(method, options):
    rows, truth = three_blobs(90)
    som, clustering = clustered(rows, method=method, **options)
    assert clustering.most == len(set(som.labels_))
    assert agreement(truth, clustering.cut()[som.labels_]) > 0.95
    assert clustering.is_whole()
    for k in range(1, clustering.most + 1):
        cut = clustering.cut(k)
        sizes = np.bincount(cut[som.labels_])
        assert cut.shape == (som.grid_.n_units,) and set(cut) == set(range(k))
        assert len(sizes) == k and sizes[-1] > 0 and (np.diff(sizes) <= 0).all()
    for k in (0, 1.5, clustering.most + 1):
        with pytest.raises(UsageError):
            clustering.cut(k)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(60))
def test_awkward_tables_give_whole_cuts(seed):
    rng = np.random.default_rng(seed)
    size = rng.choice([1, 2, 5, 9, 30, 120]), rng.choice([1, 2, 7, 40])
    rows = [rng.standard_cauchy(size), rng.integers(2, size=size), np.ones(size), rng.poisson(0.2, size)][
        seed % 4
    ]
    rows = rows * rng.choice([1e-150, 1, 1e150])
    rows[1:][rng.random(size)[1:] < rng.choice([0, 0.5])] = np.nan
    row_weights = (
        np.append(1, rng.integers(3, size=len(rows) - 1) * 1e6 ** rng.random()) if seed % 3 else None
    )
    shape = [None, (1, 1), (2, 1), (9, 9), None][seed % 5]
    _, clustering = clustered(rows, row_weights, rng.choice(CLUSTER_METHODS), shape=shape)
    assert clustering.is_whole()
    for k in {clustering.n_found, clustering.most, min(3, clustering.most)}:
        assert set(clustering.cut(k)) == set(range(k))


@pytest.mark.parametrize("metric", METRICS)
def test_every_metric_finds_plain_clusters(metric):
    rows, truth = three_blobs()
    assert agreement(truth, labels_of(rows, metric=metric)) > 0.98


def test_columns_and_rows_without_weight_are_ignored():
    rows, truth = three_blobs()
    rows[:, 3] += 50 * (np.arange(300) % 2)
    assert agreement(truth, labels_of(rows, feature_weights=[1, 1, 1, 0])) == 1
    assert clustered(rows[:, :3], 1.0 * (truth > 0))[1].n_found == 2


def test_large_weights_and_copies_are_not_more_evidence():
    rows = np.random.default_rng(0).random((300, 2))
    assert clustered(rows, np.full(300, 1e6))[1].n_found == 1
    assert clustered(rows.repeat(10, axis=0))[1].n_found == 1


def test_missing_cells_and_empty_rows():
    rows, truth = three_blobs(400, 6)
    rows[np.random.default_rng(0).random(rows.shape) < 0.1] = np.nan
    rows[:20] = np.nan
    complete = ~np.isnan(rows).any(axis=1)
    assert agreement(truth[complete], labels_of(rows)[complete]) > 0.95


def test_a_sample_with_the_full_hits_covers_every_unit():
    rows, truth = three_blobs(6000)
    som = SOM().fit(rows)
    clustering = cluster_units(som.weights_, som.grid_, rows[:200], hits=som.hits(rows))
    assert clustering.most == len(set(som.labels_))
    assert agreement(truth, clustering.cut()[som.labels_]) > 0.99


def test_ward_with_all_links_is_scipys():
    rng = np.random.default_rng(0)
    points, repeats = rng.normal(size=(40, 3)), rng.integers(1, 4, 40)
    merges = ward_merges(points, repeats, np.column_stack(np.triu_indices(40, 1)))
    tree = linkage(points.repeat(repeats, axis=0), "ward")
    for k in range(1, 41):
        assert agreement(fcluster(tree, k, "maxclust"), cut_tree(merges, k).repeat(repeats)) == 1


def test_ward_clusters_are_each_one_region_of_the_map():
    som, clustering = clustered(np.random.default_rng(0).normal(size=(100, 5)), method="ward", shape=(12, 12))
    for k in (2, 5, 30):
        first, second = clustering.cut(k)[som.grid_.edges.T]
        inner = som.grid_.edges[first == second]
        assert csgraph.connected_components(coo_array((np.ones(len(inner)), inner.T), (144, 144)))[0] == k


def test_kmeans_puts_each_unit_with_its_nearest_centre():
    rows = np.random.default_rng(0).normal(size=(2000, 2))
    som, clustering = clustered(rows, method="kmeans")
    labels, points = clustering.cut(6)[som.labels_], som.weights_[som.labels_]
    centres = np.array([points[labels == k].mean(axis=0) for k in range(6)])
    assert np.array_equal(np.linalg.norm(points[:, None] - centres, axis=2).argmin(axis=1), labels)
