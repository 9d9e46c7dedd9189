import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_wine, make_blobs
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from kartta import SOMClusterer, UsageError

ROWS = make_blobs(200, centers=10 * np.eye(3), random_state=0)[0]


def test_follows_scikit_learn():
    check_estimator(SOMClusterer())


def test_a_grid_search_through_a_pipeline_picks_the_true_number():
    search = GridSearchCV(
        make_pipeline(StandardScaler(), SOMClusterer()),
        {"somclusterer__n_clusters": [2, 3, 6], "somclusterer__som__topology": ["hex", "rect"]},
        scoring="adjusted_rand_score",
        cv=KFold(3, shuffle=True, random_state=0),
    ).fit(*load_wine(return_X_y=True))
    assert search.best_params_["somclusterer__n_clusters"] == 3


@pytest.mark.parametrize("method", ["density", "ward", "kmeans", "average"])
def test_a_recut_equals_a_new_fit(method):
    model = SOMClusterer(method=method).fit(ROWS)
    assert model.n_clusters_ == 3
    assert np.array_equal(model.recut(7).labels_, SOMClusterer(7, method=method).fit_predict(ROWS))
    assert np.array_equal(model.predict(ROWS), model.labels_)


def test_a_few_rows_repeated_often_are_clusters():
    assert np.bincount(SOMClusterer().fit_predict(np.eye(3).repeat([20, 50, 30], axis=0))).tolist() == [
        50,
        30,
        20,
    ]


@pytest.mark.filterwarnings("error")
def test_a_row_without_values_is_unassigned():
    table = pd.DataFrame(np.vstack([ROWS, [np.nan] * 3]), columns=list("abc"))
    model = SOMClusterer().fit(table)
    assert model.labels_[-1] == model.predict(table)[-1] == -1
    assert model.labels_[:-1].min() == 0


@pytest.mark.parametrize(
    "options",
    [{"n_clusters": 0}, {"n_clusters": "many"}, {"n_clusters": 500}, {"method": "single"}, {"som": "hex"}],
)
def test_impossible_options_are_refused(options):
    with pytest.raises(UsageError):
        SOMClusterer(**options).fit(ROWS)
