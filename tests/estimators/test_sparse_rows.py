"""The estimators on sparse rows: as on dense ones where they can be, and right about documents."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import normalize

from kartta import SOM, DataError, SOMClassifier, SOMClusterer, SOMImputer, SOMNoveltyDetector, SOMRegressor


def documents(n_rows, n_topics=4, n_words=60, width=1000, seed=0):
    """Word counts that follow Zipf's law, half in a common ranking and half in a topic's own."""
    rankings = np.array([np.random.default_rng(n).permutation(width) for n in range(n_topics + 1)])
    rng, chances = np.random.default_rng(seed), 1 / np.arange(10, width + 10)
    topics, rows = rng.integers(n_topics, size=n_rows), np.arange(n_rows).repeat(n_words)
    ranking = np.where(rng.random(len(rows)) < 0.5, 1 + topics[rows], 0)
    words = rankings[ranking, rng.choice(width, len(rows), p=chances / chances.sum())]
    return normalize(sparse.csr_array((np.ones(len(rows)), (rows, words)), (n_rows, width))), topics


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_classifier_and_regressor_answer_as_for_dense_rows(metric):
    (X, y), fresh = documents(200, width=600), documents(50, width=600, seed=1)[0]
    som, counts = SOM((3, 4), metric=metric, init=X[:12].toarray()), 1 + y % 2 / 2
    targets = np.column_stack([y, X[:, :300].sum(axis=1)])
    for model, answer, y_ in (SOMClassifier, "predict_proba", y), (SOMRegressor, "predict", targets):
        ours, dense = (getattr(model(som).fit(rows, y_, counts), answer) for rows in (X, X.toarray()))
        assert_allclose(ours(fresh), dense(fresh.toarray()), atol=1e-7)
        assert_allclose(ours(fresh.toarray()), dense(fresh), atol=1e-7)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_topics_are_clusters_and_common_words_are_not(metric):
    X, topics = documents(800)
    model = SOMClusterer(som=SOM(metric=metric))
    assert adjusted_rand_score(topics, model.fit_predict(X)) > 0.95
    assert model.fit(documents(1500, 1, 6)[0] > 0).n_clusters_ == 1


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_a_new_topic_is_novel(metric):
    X, fresh, (others, topics) = (
        documents(800)[0],
        documents(2000, seed=1)[0],
        documents(600, 5, seed=2),
    )
    detector = SOMNoveltyDetector(0.05, som=SOM(metric=metric)).fit(X)
    assert 0.02 < np.mean(detector.predict(fresh) < 0) < 0.08
    assert np.mean(detector.predict(X) < 0) == pytest.approx(0.05, abs=0.005)
    assert np.mean(detector.predict(others[topics == 4]) < 0) > 0.45  # it shares half its words
    assert_array_equal(detector.predict(others.toarray()), detector.predict(others))
    assert detector.explain(sparse.csr_array(np.eye(1000)[[7]]))[0].startswith("x7 1 (expected")


def test_a_threshold_is_a_distance():
    X = documents(100)[0]
    detector = SOMNoveltyDetector(threshold=0.85).fit(X)
    assert_allclose(detector.check(X).score, detector.som_.match(X.toarray()).distance / 0.85)


@pytest.mark.parametrize("kind", [SOMClusterer, SOMClassifier, SOMRegressor, SOMNoveltyDetector])
def test_memory_is_bounded(kind):
    X, y = documents(2000, n_words=30, width=20_000)
    kind(som=SOM((2, 3), epochs=2)).fit(X[:99], y[:99])
    tracemalloc.start()
    kind(som=SOM((2, 3), epochs=2)).fit(X, y).predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 80e6  # of 320e6 for the rows written out


def test_frames_and_anndata_stay_sparse_and_keep_their_names(monkeypatch):
    anndata, X = pytest.importorskip("anndata"), documents(40, width=600)[0]
    monkeypatch.setattr("kartta.estimators.objects.MAX_DENSE_CELLS", 0)
    cells = anndata.AnnData(sparse.csc_matrix(X))
    frame = pd.DataFrame(X.toarray(), columns=cells.var_names).astype(pd.SparseDtype(float, 0))
    som = SOM((2, 3)).fit(frame)
    assert_allclose(som.weights_, SOM((2, 3)).fit(X).weights_)
    assert_array_equal(som.predict(cells), som.labels_)
    with pytest.raises(DataError, match="same order"):
        som.predict(cells[:, ::-1])


def test_a_frame_that_leaves_out_nan_has_gaps():
    frame = pd.DataFrame({"a": [1, np.nan, 1], "b": [1.0, 2, 3]}).astype(pd.SparseDtype(float))
    assert_allclose(SOMImputer().fit_transform(frame)[:, 0], 1)


def test_the_imputer_refuses_sparse_rows():
    with pytest.raises(DataError, match="does not take sparse rows"):
        SOMImputer().fit(sparse.eye_array(5))
