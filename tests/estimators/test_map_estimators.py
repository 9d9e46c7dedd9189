import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_diabetes, load_digits, load_iris, load_wine
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler, scale
from sklearn.utils.estimator_checks import check_estimator

from kartta import (
    SOM,
    DataError,
    SOMClassifier,
    SOMClusterer,
    SOMImputer,
    SOMNoveltyDetector,
    SOMRegressor,
    UsageError,
)
from kartta.analysis.resampling import fingerprints

KINDS = [SOMClassifier, SOMRegressor, SOMImputer, SOMNoveltyDetector]


@pytest.mark.parametrize("kind", KINDS)
def test_scikit_learns_checks(kind):
    refused = {"check_sample_weight_equivalence_on_sparse_data": "1.6.0 runs it whatever the tags say"}
    excused = refused if kind is SOMImputer else None
    results = check_estimator(kind(), expected_failed_checks=excused, on_fail=None, on_skip=None)
    assert [result["check_name"] for result in results if result["status"] == "failed"] == []


@pytest.mark.parametrize("kind", KINDS)
def test_a_grid_search_reaches_the_map_inside_a_pipeline(kind):
    pipeline = Pipeline([("scale", StandardScaler()), ("model", kind())])
    search = GridSearchCV(
        pipeline,
        {"model__som__shape": [(2, 2), (3, 4)]},
        scoring=lambda fitted, X, y: len(fitted[-1].som_.weights_),
        cv=2,
    ).fit(*load_iris(return_X_y=True))
    assert search.cv_results_["mean_test_score"].tolist() == [4, 12]
    assert pipeline[-1].som is None


@pytest.mark.parametrize("load", [load_wine, load_iris, load_digits])
def test_accuracy_is_near_that_of_five_neighbours(load):
    X, y = load(return_X_y=True)
    ours, theirs = (
        cross_val_score(model, scale(X), y).mean() for model in (SOMClassifier(), KNeighborsClassifier())
    )
    assert ours > theirs - 0.03


def test_probabilities_are_never_zero_and_an_empty_row_gets_the_prior():
    model = SOMClassifier().fit([[0.0], [0.1], [0.2], [9]], ["low", "low", "low", "high"])
    assert model.predict([[0.1], [8], [np.nan]]).tolist() == ["low", "high", "low"]
    assert model.predict_proba([[np.nan]]).tolist() == [[0.25, 0.75]]
    assert model.predict_proba([[0.1], [9]]).min() > 0


def test_regression_is_near_that_of_five_neighbours():
    X, y = load_diabetes(return_X_y=True)
    ours, theirs = (cross_val_score(model, X, y).mean() for model in (SOMRegressor(), KNeighborsRegressor()))
    assert ours > theirs - 0.05


def test_regression_follows_a_slope_that_the_map_cannot():
    rng = np.random.default_rng(0)
    X, slopes = rng.normal(size=(1200, 8)), rng.normal(size=(8, 2))
    model = SOMRegressor().fit(X[:1000], X[:1000] @ slopes)
    np.testing.assert_allclose(model.coef_, slopes, atol=0.15)
    assert model.score(X[1000:], X[1000:] @ slopes) > 0.99
    assert (np.abs(model.predict(1e6 * X)) <= np.abs(X @ slopes).max(axis=0)).all()


@pytest.mark.parametrize("kind", [*KINDS, SOMClusterer])
@pytest.mark.parametrize("cell", [np.inf, "wet", pd.Timestamp("2020-01-01")])
def test_a_refused_table_leaves_the_earlier_fit(kind, cell):
    table, y = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 2)), columns=["a", "b"]), [0, 1] * 20
    model = kind().fit(table, y)
    answer = model.transform if kind is SOMImputer else model.predict
    before = answer(table)
    with pytest.raises(DataError, match=r"infinit|'c' holds text or dates"):
        model.fit(table.assign(c=cell), y)
    np.testing.assert_array_equal(answer(table), before)


def test_a_step_is_not_smoothed_away():
    X, y = np.repeat([[0.0], [1]], 10, axis=0), np.repeat([[0, 5], [10, 7]], 10, axis=0)
    predicted = SOMRegressor(SOM(2)).fit(X, y).predict([[0], [1], [np.nan]])
    np.testing.assert_allclose(predicted, [[0, 5], [10, 7], [5, 6]], atol=0.02)


def test_imputation_beats_the_column_mean_and_keeps_known_values():
    X = scale(load_wine().data)
    gaps = np.random.default_rng(0).random(X.shape) < 0.2
    holed = np.where(gaps, np.nan, X)
    imputer = SOMImputer().fit(holed)
    filled = imputer.transform(holed)
    assert np.linalg.norm(filled - X) < 0.85 * np.linalg.norm((np.nanmean(holed, axis=0) - X)[gaps])
    np.testing.assert_array_equal(filled[~gaps], X[~gaps])
    np.testing.assert_allclose(
        imputer.transform(np.full((1, 13), np.nan))[0], np.nanmean(holed, axis=0), atol=0.1
    )


def test_the_detector_names_a_faulty_training_row():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(88, 3)), columns=["pH", "flow", "depth"])
    table.loc[5, "flow"] = 9
    detector = SOMNoveltyDetector(0.05, som=SOM((10, 10)))
    flags = detector.fit_predict(table)
    assert flags[5] == -1
    assert 3 <= (flags == -1).sum() <= 7  # by their own map, no normal training row would be flagged
    assert detector.explain(table)[5].startswith("flow 9 (expected")
    assert detector.predict(table + 1e-9)[5] == -1
    np.testing.assert_array_equal(detector.som_.weights_, detector.novelty_.weights)


def test_the_detectors_threshold_is_a_distance():
    X = np.random.default_rng(0).normal(size=(100, 3))
    detector = SOMNoveltyDetector(threshold=0.8).fit(X)
    np.testing.assert_array_equal(detector.predict(X) == -1, detector.som_.transform(X).min(axis=1) > 0.8)


def test_rows_that_differ_in_signs_alone_have_different_fingerprints():
    signs = np.indices((2,) * 12).reshape(12, -1).T * 2.0 - 1
    assert len(set(fingerprints(signs).tolist())) == 2**12


def test_refusals():
    with pytest.raises(UsageError, match="som must be"):
        SOMImputer(som="hex").fit(np.eye(3))
    with pytest.raises(DataError, match="each of 3 rows"):
        SOMRegressor().fit(np.eye(3), [1, 2])
    with pytest.raises(DataError, match="continuous"):
        SOMClassifier().fit(np.eye(3), [0.1, 0.2, 0.3])


def test_a_common_class_does_not_outvote_a_rare_one_beside_it():
    X, y = np.repeat([[0.0], [1]], [1000, 5], axis=0), np.repeat([0, 1], [1000, 5])
    assert SOMClassifier(SOM(2, radius=0)).fit(X, y).predict([[0], [1]]).tolist() == [0, 1]
