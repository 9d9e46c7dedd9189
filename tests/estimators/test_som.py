import numpy as np
import pandas as pd
import pytest
import reference
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import adjusted_rand_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from kartta import SOM, CompetitiveLayer, DataError, Phase, UsageError

ROWS = reference.blobs(400, 4)


def expected_failures(estimator):
    if isinstance(estimator, CompetitiveLayer):
        reason = "online learning depends on the order of the rows, which repeating them changes"
    elif estimator.shape is None:
        reason = "the default size of the map follows the number of rows"
    else:
        return {}
    return {f"check_sample_weight_equivalence_on_{kind}_data": reason for kind in ("dense", "sparse")}


@parametrize_with_checks([SOM(), SOM((3, 3)), CompetitiveLayer(3)], expected_failed_checks=expected_failures)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize(("n_rows", "n_units"), [(100, 50), (10_000, 500), (400_000, 2500)])
def test_default_size_follows_the_rows_and_sides_the_spread(n_rows, n_units):
    rows = np.random.default_rng(0).normal(size=(n_rows, 2)) * [1, 2]
    n_down, n_across = SOM(epochs=0).fit(rows).grid_.shape
    assert n_down * n_across == pytest.approx(n_units, rel=0.1)
    assert n_across / n_down == pytest.approx(2, rel=0.25)


def test_default_shape_suits_a_line_and_a_torus():
    assert SOM().fit(ROWS[:, :1]).grid_.shape[0] == 1
    assert all(SOM(wrap=True, epochs=1).fit(ROWS[:n]).grid_.shape[0] % 2 == 0 for n in (30, 90, 200, 400))


@pytest.mark.parametrize("method", ["batch", "online"])
@pytest.mark.parametrize("init", ["pca", "rows", "random", "mean", "midpoint", "zeros"])
def test_the_default_schedule_unfolds_a_square(method, init):
    rows = np.random.default_rng(0).random((2000, 2))
    som = SOM((10, 10), topology="rect", method=method, init=init).fit(rows)
    sheet = som.weights_.reshape(10, 10, 2)
    across, down = np.diff(sheet, axis=1)[:-1], np.diff(sheet, axis=0)[:, :-1]
    assert len(np.unique(np.sign(across[..., 0] * down[..., 1] - across[..., 1] * down[..., 0]))) == 1
    assert som.quantization_error(rows) < 0.05


def test_starts():
    rows = np.vstack([ROWS, np.full(4, np.nan)])

    def start(init):
        return SOM((3, 4), init=init, epochs=0).fit(rows).weights_

    assert_allclose(start("mean"), np.tile(ROWS.mean(axis=0), (12, 1)))
    assert_allclose(start("midpoint")[5], (ROWS.min(axis=0) + ROWS.max(axis=0)) / 2)
    assert not start("zeros").any()
    assert 0.05 < (np.abs(start("random") - ROWS.mean(axis=0)) / ROWS.std(axis=0)).max() <= 0.1
    assert len({tuple(unit) for unit in start("rows")} & {*map(tuple, ROWS), tuple(start("mean")[0])}) >= 11
    assert_array_equal(start(ROWS[:12].reshape(3, 4, 4)), ROWS[:12])


def test_the_principal_start_of_a_wide_table():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(300, 500)) * np.append([30, 15], np.ones(498))
    spread = SOM((4, 6), epochs=0).fit(rows).weights_.std(axis=0)
    assert_allclose(spread[:2], rows.std(axis=0)[:2], rtol=0.02)


def test_sampling_early_epochs_costs_no_quality():
    rows = reference.blobs(50_000, 8)
    sampled, full = (SOM((15, 15), subsample=subsample).fit(rows) for subsample in ("auto", False))
    assert not np.array_equal(sampled.weights_, full.weights_)
    assert sampled.quantization_error(rows) < 1.01 * full.quantization_error(rows)


def test_errors_and_hits_match_their_definitions():
    rows = reference.blobs(400, 4, missing=0.4)
    som = SOM((4, 6), topology="rect", radius=(1, 0.3)).fit(rows)
    table = reference.distances(rows[som.labels_ >= 0], som.weights_)
    first, second = np.argsort(table, axis=1)[:, :2].T
    apart = (abs(first // 6 - second // 6) > 1) | (abs(first % 6 - second % 6) > 1)
    assert som.topographic_error(rows) == pytest.approx(apart.mean())
    assert som.score(rows) == pytest.approx(-table.min(axis=1).mean())
    assert_array_equal(som.hits(rows), np.bincount(first, minlength=24))


@pytest.mark.parametrize("neighborhood", ["gaussian", "bubble"])
def test_training_stops_when_the_weights_settle_at_the_end_radius(neighborhood):
    som = SOM((4, 4), epochs=500, radius=(3, 0.5), neighborhood=neighborhood, tol=5e-3).fit(ROWS)
    assert len(som.history_) < 400
    assert som.history_[-1].radius == pytest.approx(0.5)
    assert som.history_[-1].shift <= 5e-3


def test_a_callback_sees_each_epoch_and_can_stop():
    seen = []
    som = SOM(epochs=10, callback=lambda state: seen.append(state) or state.step == 3).fit(ROWS)
    assert [(state.step, state.n_steps) for state in seen] == [(1, 10), (2, 10), (3, 10)]
    assert_array_equal(som.weights_, seen[-1].weights)
    assert_array_equal(som.labels_, som.predict(ROWS))
    assert len(pd.DataFrame(som.history_)["error"]) == 3


def test_snapshots_do_not_change_training():
    options = {"shape": (3, 3), "phases": [Phase(steps=250, radius=(2, 0), learning_rate=(0.5, 0.1))]}
    som = SOM(snapshot_every=100, **options).fit(ROWS)
    assert [snapshot.step for snapshot in som.snapshots_] == [0, 100, 200, 250]
    assert (som.snapshots_[0].radius, som.snapshots_[-1].learning_rate) == pytest.approx((2, 0.1))
    assert_array_equal(som.snapshots_[-1].weights, SOM(**options).fit(ROWS).weights_)


def test_a_warm_start_continues():
    options = {"shape": (4, 4), "radius": 1}
    twice = SOM(epochs=2, warm_start=True, **options).fit(ROWS).fit(ROWS)
    assert_array_equal(twice.weights_, SOM(epochs=4, **options).fit(ROWS).weights_)


@pytest.mark.parametrize("method", ["batch", "online"])
def test_partial_fit_comes_close_to_fit(method):
    rows = reference.blobs(6000, 4)
    som = SOM((6, 6), method=method)
    for chunk in np.split(rows, 60):
        som.partial_fit(chunk)
    whole = SOM((6, 6), method=method, radius=(1.5, 0.7)).fit(rows)
    assert som.quantization_error(rows) < 1.08 * whole.quantization_error(rows)


def test_partial_fit_remembers_earlier_rows():
    som = SOM((6, 6)).partial_fit(ROWS)
    for _ in range(3):
        som.partial_fit(ROWS[:50] + 30)
    assert som.quantization_error(ROWS) < 3
    assert som.quantization_error(ROWS[:50] + 30) < 10


def test_masked_cells_and_pandas_gaps_are_missing():
    rows = reference.blobs(60, 3, missing=0.2)
    expected = SOM((3, 3)).fit(rows).weights_
    masked = np.ma.array(np.nan_to_num(rows, nan=999), mask=np.isnan(rows))
    for table in (masked, pd.DataFrame(rows).convert_dtypes()):
        assert_allclose(SOM((3, 3)).fit(table).weights_, expected)
    assert_array_equal(SOM((3, 3)).fit(rows).predict(masked), reference.winners(rows, expected))


@pytest.mark.parametrize("scale", [2.0**-30, 1, 2.0**30])
def test_conscience_revives_units_at_any_scale(scale):
    options = {"init": (ROWS[:8] + 40) * scale, "n_init": 1}
    assert not CompetitiveLayer(8, fairness=None, **options).fit(ROWS * scale).hits(ROWS * scale).all()
    assert CompetitiveLayer(8, **options).fit(ROWS * scale).hits(ROWS * scale).all()


def test_a_default_layer_finds_clusters_of_unequal_size():
    truth = np.repeat([0, 1, 2], [200, 120, 80])
    rows = np.random.default_rng(0).normal(size=(400, 2)) + np.array([[0, 0], [12, 0], [0, 12]])[truth]
    assert adjusted_rand_score(truth, CompetitiveLayer(3).fit_predict(rows)) > 0.98


def test_restarts_keep_the_best():
    errors = [
        CompetitiveLayer(5, fairness=None, epochs=1, n_init=n).fit(ROWS).quantization_error(ROWS)
        for n in range(1, 9)
    ]
    assert errors == sorted(errors, reverse=True)
    assert errors[-1] < errors[0]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (np.empty((0, 3)), "0 sample"),
        (np.arange(5.0), "2D"),
        ([["a", "b"]], "string"),
        ([[1, np.inf], [2, 3]], "infinity in column 1"),
        ([[np.nan, np.nan], [np.nan, np.nan]], "no values"),
    ],
)
@pytest.mark.parametrize("method", ["batch", "online"])
def test_bad_data_is_named(rows, cause, method):
    with pytest.raises(DataError, match=cause):
        SOM(method=method).fit(rows)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"metric": "l2"}, "metric"),
        ({"method": "fast"}, "method"),
        ({"method": None}, "method"),
        ({"neighborhood": "hat"}, "neighborhood"),
        ({"init": "kmeans"}, "init"),
        ({"init": np.zeros((3, 4)), "shape": (2, 2)}, r"shape \(4, 4\)"),
        ({"epochs": -1}, "epochs"),
        ({"radius": (1, -1)}, "radius"),
        ({"radius": (3, 2, 1)}, "radius"),
        ({"learning_rate": 2}, "from 0 to 1"),
        ({"feature_weights": [1, 2]}, "4 columns"),
        ({"feature_weights": [0, 0, 0, 0]}, "not all zero"),
        ({"phases": []}, "phases"),
        ({"fairness": "conscience"}, "online"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"device": "tpu"}, "device"),
        ({"random_state": -1}, "random_state"),
    ],
)
def test_impossible_options_are_named(options, cause):
    with pytest.raises(UsageError, match=cause):
        SOM(**options).fit(ROWS)


def test_a_failed_fit_leaves_the_trained_map_as_it_was():
    frame = pd.DataFrame(ROWS, columns=list("abcd"))
    som = SOM((3, 3)).fit(frame)
    with pytest.raises(DataError, match="infinity"):
        som.fit(frame[list("dcba")].assign(e=np.inf))
    assert_array_equal(som.predict(frame), som.labels_)


def test_weights_of_another_width_are_refused():
    som = SOM((3, 3)).fit(ROWS)
    som.weights_ = som.weights_[:, :2]
    with pytest.raises(DataError, match="4 columns"):
        som.predict(ROWS)


@pytest.mark.parametrize("seed", range(4))
def test_rare_rows_among_identical_ones_get_units(seed):
    rows = np.zeros((100_000, 3))
    rows[::5000] = np.random.default_rng(0).normal(size=(20, 3)) * 5
    som = SOM((6, 6), random_state=seed).fit(rows)
    assert som.quantization_error(rows[::5000]) < 0.7 * np.linalg.norm(rows[::5000], axis=1).mean()


@pytest.mark.parametrize("length", [10, 30, 100, 10_000])
def test_the_default_map_of_a_strip_is_unfolded(length):
    rows = np.random.default_rng(0).random((2000, 2)) * [length, 1]
    assert SOM().fit(rows).topographic_error(rows) < 0.05


def test_a_stray_value_does_not_decide_the_shape():
    rows = np.random.default_rng(0).random((3000, 2))
    rows[5, 0] = 1e8
    assert min(SOM(epochs=0).fit(rows).grid_.shape) >= 14


@pytest.mark.parametrize("neighborhood", ["bubble", "cut-gaussian", "winner-and-half"])
def test_bounded_neighbourhoods_stay_ordered_by_default(neighborhood):
    assert SOM(neighborhood=neighborhood).fit(ROWS).topographic_error(ROWS) < 0.15


@pytest.mark.parametrize("order", ["shuffle", "random"])
def test_online_training_honours_skewed_weights(order):
    rows = np.repeat([[0.0], [10.0]], [990, 10], axis=0)
    som = SOM(1, phases=[Phase(steps=5000, learning_rate=(0.1, 0), order=order)])
    assert som.fit(rows, sample_weight=np.repeat([1, 99], [990, 10])).weights_[0, 0] == pytest.approx(
        5, abs=0.6
    )


@pytest.mark.parametrize("column", [pd.to_datetime(["2020", None, "2022"]), ["a", "b", "c"]])
def test_a_column_of_dates_or_text_is_named(column):
    with pytest.raises(DataError, match="'odd' holds text or dates"):
        SOM().fit(pd.DataFrame({"fine": [1, pd.NA, 3], "odd": column}))


def test_a_conscience_carries_on_from_one_incomplete_row():
    layer = CompetitiveLayer(3).fit(ROWS)
    before = layer.weights_
    assert (layer.partial_fit([[1, np.nan, 2, 3]]).weights_ != before).sum() == 3


def test_continued_training_heeds_changed_parameters():
    som = SOM((3, 3), method="online").fit(ROWS).set_params(learning_rate=0.3, radius=2).partial_fit(ROWS)
    assert (som.history_[-1].learning_rate, som.history_[-1].radius) == (0.3, 2)
    with pytest.raises(UsageError, match="another grid"):
        som.set_params(shape=(4, 4), warm_start=True).fit(ROWS)
