"""A column with no values changes nothing but its own weights, which are NaN."""

import pickle

import numpy as np
import pytest
from sklearn.datasets import make_blobs

from kartta import (
    SOM,
    CompetitiveLayer,
    DataError,
    SOMClassifier,
    SOMClusterer,
    SOMImputer,
    SOMNoveltyDetector,
    SOMRegressor,
    plot,
)

SEA, GROUPS = make_blobs(120, 4, centers=3, center_box=(-20, 20), random_state=1)
WET = np.array([False, True, True, False, True, True])
FIELD, FLOODED = np.full((120, 6), np.nan), np.random.default_rng(0).normal(size=(120, 6)) * 1e6
FIELD[:, WET] = FLOODED[:, WET] = SEA


def same(a, b):
    np.testing.assert_allclose(a, b, rtol=1e-7, atol=1e-9)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"method": "online", "epochs": 3},
        {"method": "online", "epochs": 3, "fairness": "conscience", "metric": "dot"},
        *({"metric": metric} for metric in ("manhattan", "chebyshev", "cosine")),
        *({"init": init} for init in ("rows", "mean", "midpoint", "zeros")),
        {"init": "rows", "n_init": 2},
    ],
    ids=str,
)
def test_the_map_is_that_of_the_other_columns(options):
    som, expected = pickle.loads(pickle.dumps(SOM(**options).fit(FIELD))), SOM(**options).fit(SEA)
    assert np.isnan(som.weights_[:, ~WET]).all()
    same(som.weights_[:, WET], expected.weights_)
    same(som.u_matrix(), expected.u_matrix())
    for rows in (FIELD, FLOODED):
        for method in ("predict", "transform", "quantization_error", "topographic_error", "hits"):
            same(getattr(som, method)(rows), getattr(expected, method)(SEA))
    assert som.predict([[1, *[np.nan] * 5]]) == -1


def test_feature_weights_snapshots_and_given_weights():
    weights = np.arange(1.0, 7)
    som = SOM((4, 5), feature_weights=weights, snapshot_every=5).fit(FIELD)
    same(som.weights_[:, WET], SOM((4, 5), feature_weights=weights[WET]).fit(SEA).weights_)
    same(som.snapshots_[-1].weights, som.weights_)
    same(SOM.from_weights(som.weights_, (4, 5), feature_weights=weights).predict(FIELD), som.labels_)
    same(CompetitiveLayer(3).fit(FIELD).labels_, CompetitiveLayer(3).fit(SEA).labels_)


@pytest.mark.parametrize("method", ["batch", "online"])
@pytest.mark.parametrize("again", ["fit", "partial_fit"])
def test_training_continues_and_takes_up_a_column_that_gains_values(method, again):
    som, expected = (SOM((4, 5), method=method, epochs=5, warm_start=True).fit(X) for X in (FIELD, SEA))
    same(getattr(som, again)(FIELD).weights_[:, WET], getattr(expected, again)(SEA).weights_)
    assert np.isnan(som.weights_[:, ~WET]).all()
    thawed = np.column_stack([GROUPS, FIELD[:, 1:]])
    getattr(som, again)(thawed)
    assert np.isnan(som.weights_[0]).tolist() == [False, False, False, True, False, False]
    assert np.abs(som.weights_[som.predict(thawed), 0] - GROUPS).mean() < np.abs(GROUPS - 1).mean()
    assert np.isfinite(getattr(som, again)(FIELD).weights_[:, 0]).all()


def test_a_new_fit_forgets_which_columns_were_empty():
    same(SOM((4, 5)).fit(FIELD).fit(FLOODED).weights_, SOM((4, 5)).fit(FLOODED).weights_)


@pytest.mark.parametrize("kind", [SOMClusterer, SOMClassifier, SOMRegressor])
def test_the_estimators_answer_as_without_it(kind):
    model, expected = (kind().fit(X, GROUPS) for X in (FIELD, SEA))
    assert np.isnan(model.som_.weights_[:, ~WET]).all()
    np.testing.assert_allclose(model.predict(FLOODED), expected.predict(SEA), atol=1e-6)


def test_the_imputer_leaves_it_empty():
    imputer, row = SOMImputer().fit(FIELD), FIELD[:1].copy()
    row[0, 1] = np.nan
    same(imputer.transform(row)[:, WET], SOMImputer().fit(SEA).transform(row[:, WET]))
    assert np.isnan(imputer.transform(row)[:, ~WET]).all()


def test_pictures_are_those_of_the_other_columns():
    som, expected = SOM((4, 5)).fit(FIELD), SOM((4, 5)).fit(SEA)
    meshes = [plot.mesh(*subject, ax=plot.new_axes()) for subject in ((som, FIELD), (expected, SEA))]
    same(*(ax.lines[-1].get_xydata() for ax in meshes))
    shades = [
        plot.u_matrix(model, ax=plot.new_axes()).collections[0].get_array() for model in (som, expected)
    ]
    same(*shades)


@pytest.mark.parametrize("fill", [1e20, -9.99e33, 9.96921e36])
@pytest.mark.parametrize("method", ["batch", "online"])
def test_a_fill_value_is_refused_and_large_measurements_are_not(fill, method):
    rows = SEA.copy()
    rows[5, 2] = fill
    with pytest.raises(DataError, match="fill value such as 1e20 in column 2"):
        SOM(method=method).fit(rows)
    same(SOM(method=method).fit(SEA * 2.0**70).labels_, SOM(method=method).fit(SEA).labels_)


@pytest.mark.parametrize("threshold", [None, 3])
def test_the_detector_passes_over_it(threshold):
    detector, faulty = SOMNoveltyDetector(threshold=threshold).fit(FIELD), FLOODED + 0.01
    faulty[0, 4] += 50
    assert np.isnan(detector.som_.weights_[:, ~WET]).all()
    assert (detector.predict(faulty[1:]) < 0).mean() < 0.05
    assert detector.explain(faulty[:1])[0].startswith("x4 ")
