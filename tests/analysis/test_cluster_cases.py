"""What the default clusters make of each kind of table."""

import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer, make_blobs
from sklearn.metrics import adjusted_rand_score as agreement
from sklearn.preprocessing import scale

import kartta
from kartta import SOM, SOMClusterer
from kartta.analysis import seat_rare_groups
from kartta.analysis.clusters.gaps import FINE, split_at_gaps
from kartta.analysis.clusters.neighbours import Neighbours

pytestmark = pytest.mark.slow


def stacked(*parts):
    return scale(np.vstack(parts)), np.repeat(np.arange(len(parts)), [len(part) for part in parts])


def arc(turns, radii):
    return np.column_stack([np.cos(2 * np.pi * turns), np.sin(2 * np.pi * turns)]) * np.reshape(
        radii, (-1, 1)
    )


def frame(rng, side):
    ring = arc(rng.random(500), 1)
    return side * ring / np.abs(ring).max(axis=1, keepdims=True) + rng.normal(0, 0.04, ring.shape)


def spiral(rng, start):
    along = np.sqrt(rng.random(250))
    return arc(along + start, 0.2 + along) + rng.normal(0, 0.01, (250, 2))


SEPARATE = {
    "narrow gap": lambda rng: stacked(*(rng.random((600, 2)) * [1, 2] + [x, 0] for x in (0, 1.15))),
    "nested frames": lambda rng: stacked(frame(rng, 1), frame(rng, 2)),
    "three spirals": lambda rng: stacked(*(spiral(rng, arm / 3) for arm in range(3))),
    "15 blobs, 8 of them close": lambda rng: stacked(
        *rng.normal(
            np.vstack([[0, 0], arc(np.arange(7) / 7, 7), arc(np.arange(7) / 7, 25)])[:, None], 1, (15, 50, 2)
        )
    ),
}


@pytest.mark.parametrize("kind", SEPARATE)
def test_separate_clusters_of_any_shape(kind):
    rows, truth = SEPARATE[kind](np.random.default_rng(0))
    model = SOMClusterer().fit(rows)
    assert model.n_clusters_ == model.clustering_.n_separate == truth.max() + 1
    assert agreement(truth, model.labels_) > 0.95


@pytest.mark.parametrize(("n_rows", "n_columns", "n_draws"), [(100, 1000, 20), (300, 2000, 3)])
def test_far_blobs_in_more_columns_than_rows(n_rows, n_columns, n_draws):
    scores = []
    for rng in map(np.random.default_rng, range(n_draws)):
        centres = rng.normal(0, 0.5, (2, 1, n_columns))
        rows, truth = stacked(*rng.normal(centres, 1, (2, n_rows // 2, n_columns)))
        scores.append(agreement(truth, SOMClusterer().fit_predict(rows)))
    assert np.mean(scores) > 0.98


def test_an_outlier_stays_on_its_side_of_a_narrow_cluster():
    rng = np.random.default_rng(0)
    points = rng.normal(size=(80, 3)) * [0.5, 0.5, 0]
    points[40:] += rng.normal([2, 0, 2], [0.1, 0.1, 0.15], (40, 3))
    points[0] = 4.5, 0, 0
    labels = split_at_gaps(points, Neighbours.of(points), FINE)
    assert (labels == labels[1]).tolist() == [True] * 40 + [False] * 40


def test_scattered_rows_do_not_link_rings():
    rng = np.random.default_rng(0)
    rings = [arc(rng.random(600), radius) + rng.normal(0, 0.07, (600, 2)) for radius in (1, 2, 3)]
    rows, truth = stacked(*rings, rng.uniform(-3.2, 3.2, (200, 2)))
    assert agreement(truth[:1800], SOMClusterer().fit_predict(rows)[:1800]) > 0.95


def test_groups_without_a_valley_are_found_and_said_to_overlap():
    rows, diagnosis = load_breast_cancer(return_X_y=True)
    atlas = kartta.fit(rows)
    assert (atlas.verdict.case, atlas.n_clusters) == ("overlapping groups", 2)
    assert agreement(diagnosis, atlas.assign(rows)["cluster"]) > 0.65


@pytest.mark.parametrize("kind", ["standard_normal", "random", "standard_exponential"])
@pytest.mark.parametrize(
    ("size", "missing"),
    [
        ((200, 300), 0),
        ((100, 2000), 0.8),
        ((2000, 6), 0.5),
        ((2000, 6), 0.8),
        ((1000, 2), 0.8),
        ((12_000, 4), 0.05),
    ],
)
def test_noise_is_one_cluster_however_wide_or_sparse(kind, size, missing):
    rng = np.random.default_rng(0)
    rows = np.where(rng.random(size) < missing, np.nan, getattr(rng, kind)(size))
    assert SOMClusterer().fit(rows).n_clusters_ == 1


def test_skewed_columns_that_rise_together_are_no_groups():
    rng = np.random.default_rng(0)
    rows = np.exp(0.6 * (rng.normal(size=(1500, 1)) + 0.7 * rng.normal(size=(1500, 5))))
    assert SOMClusterer().fit(scale(rows)).n_clusters_ == 1


def with_a_rare_group(n_columns, n_rows=100_000, n_rare=100):
    """Two large blobs 5 apart, and a few rows 8 from the first."""
    rows = np.random.default_rng(n_columns).normal(size=(n_rows, n_columns))
    rows[:n_rare, 0] += 8
    rows[n_rows // 2 :, 1] += 5
    return rows, np.arange(n_rows) < n_rare


@pytest.mark.parametrize("n_columns", [2, 15])
def test_a_rare_group_is_a_cluster_and_outlasts_near_ones(n_columns):
    rows, rare = with_a_rare_group(n_columns)
    model = SOMClusterer().fit(rows)
    assert model.n_clusters_ == 3
    assert np.array_equal(model.predict(rows), model.labels_)
    for k in (2, 3, 7, 40):
        labels = model.recut(k).labels_
        assert agreement(rare, labels == labels[0]) > 0.95


def test_the_table_workflow_keeps_a_rare_group_through_its_file(tmp_path):
    rows, rare = with_a_rare_group(3, 40_000, 60)
    kartta.fit(rows).save(tmp_path / "model")
    atlas = kartta.load(tmp_path / "model")
    labels = atlas.assign(rows)["cluster"].to_numpy()
    assert np.array_equal(np.bincount(labels), atlas.cluster_sizes)
    assert agreement(rare, labels == 2) > 0.95


def test_one_unit_moves_for_a_rare_group_and_none_on_a_map_that_is_not_to_train():
    rows, _ = with_a_rare_group(15)
    som = SOM((10, 10)).fit(rows)
    weights, (units,) = seat_rare_groups(som.weights_, rows)
    assert np.flatnonzero((weights != som.weights_).any(axis=1)).tolist() == units.tolist()
    np.testing.assert_allclose(weights[units], [rows[:100].mean(axis=0)], atol=0.4)
    given = SOMClusterer(som=SOM((10, 10), init=som.weights_, epochs=0)).fit(rows)
    assert np.array_equal(given.som_.weights_, som.weights_)


@pytest.mark.parametrize("kind", ["blob", "thin ring around a band"])
def test_no_fringe_of_a_large_cluster_is_a_rare_group(kind):
    rng = np.random.default_rng(0)
    radii = np.append(rng.uniform(1, 1.7, 5000), np.full(4000, 1.85))
    rows = rng.normal(size=(300_000, 2)) if kind == "blob" else arc(rng.random(9000), radii)
    weights = SOM().fit(rows).weights_
    seating = seat_rare_groups(weights, rows)
    assert seating.groups == [] and seating.weights is weights


def test_a_cut_to_fewer_keeps_a_small_far_group():
    centres = [[0, 0], [6, 0], [12, 0], [18, 0], [9, 14]]
    rows, truth = make_blobs([750] * 4 + [30], centers=centres, random_state=0)
    model = SOMClusterer().fit(rows)
    assert model.n_clusters_ == 5
    for k in (4, 3, 2):
        assert agreement(truth == 4, model.recut(k).labels_ == k - 1) == 1


def test_a_small_distinct_group_of_a_small_table_gets_a_segment():
    rng = np.random.default_rng(0)
    gradient = np.linspace(-2, 2, 26)[:, None] * rng.normal(size=27)
    rows = np.vstack([gradient, 1.2 * np.tile(rng.normal(size=27), (3, 1))]) + rng.normal(0, 0.3, (29, 27))
    labels = SOMClusterer(4).fit_predict(rows)
    assert np.flatnonzero(labels == labels[-1]).tolist() == [26, 27, 28]


@pytest.mark.parametrize("n_rows", [150, 600])
def test_one_ring_is_seldom_cut(n_rows):
    rng = np.random.default_rng(0)
    rings = [arc(rng.random(n_rows), 1) + rng.normal(0, noise, (n_rows, 2)) for noise in [0.05, 0.15] * 10]
    assert sum(SOMClusterer().fit(rows).n_clusters_ > 1 for rows in rings) <= 2


def two_blobs(n_rows):
    return np.random.default_rng(0).normal(size=(n_rows, 5)) + 10 * np.eye(5)[np.arange(n_rows) % 2]


@pytest.mark.parametrize("scaling", ["auto", "zscore"])
@pytest.mark.parametrize("shift", [10, 30])
def test_a_rare_group_far_out_in_one_column_survives_scaling(shift, scaling):
    rows = two_blobs(20_000)
    rows[:40, 4] += shift
    assert np.array_equal(kartta.fit(rows, scale=scaling).assign(rows)["cluster"] > 1, np.arange(20_000) < 40)


def test_cosine_makes_no_cluster_of_gaps_or_of_a_circle_of_directions():
    rng, rows = np.random.default_rng(1), two_blobs(8000)
    model = SOMClusterer(som=SOM(metric="cosine"))
    assert model.fit(np.where(rng.random(rows.shape) < 0.05, np.nan, rows)).n_clusters_ == 2
    assert model.fit(rng.normal(size=(20_000, 2))).n_clusters_ == 1


def test_copies_of_measured_rows_are_no_groups_unless_they_are_a_large_share():
    rng = np.random.default_rng(0)
    assert SOMClusterer().fit(rng.normal(size=(20, 4)).repeat(5, axis=0)).n_clusters_ == 1
    rows, truth = stacked(np.zeros((500, 3)), rng.normal(4, 1, (500, 3)))
    assert agreement(truth, SOMClusterer().fit_predict(rows)) == 1


def test_a_column_of_two_values_is_two_clusters():
    assert np.bincount(SOMClusterer().fit_predict(np.repeat([[0.0], [100.0]], [600, 400], 0))).tolist() == [
        600,
        400,
    ]
