import numpy as np
import pytest
from sklearn.datasets import make_blobs
from sklearn.metrics import silhouette_score
from sklearn.metrics.pairwise import nan_euclidean_distances
from sklearn.preprocessing import normalize

from kartta.analysis.silhouettes import mean_silhouettes
from kartta.engine import Metric

ROWS, LABELS = make_blobs(300, 8, centers=4, cluster_std=4, random_state=0)
FEATURE_WEIGHTS = np.arange(8.0)


def silhouette(rows, labels=LABELS, mass=None, metric=None):
    mass = np.ones(len(rows)) if mass is None else mass
    return mean_silhouettes(rows, mass, {4: labels}, metric or Metric())[4]


@pytest.mark.parametrize(
    ("rows", "metric", "points"),
    [
        (ROWS + 1e9, Metric(), ROWS),
        (ROWS * 1e200, Metric(), ROWS),
        (ROWS, Metric("cosine"), normalize(ROWS)),
        (ROWS, Metric("euclidean", FEATURE_WEIGHTS), ROWS * np.sqrt(FEATURE_WEIGHTS)),
    ],
)
def test_it_is_scikit_learns_even_with_a_cluster_of_one_row(rows, metric, points):
    labels = np.append(LABELS[:-1], 9)
    assert silhouette(rows, labels, metric=metric) == pytest.approx(silhouette_score(points, labels))


def test_rows_with_gaps_are_compared_on_the_columns_that_both_have():
    rows = np.where(np.random.default_rng(0).random(ROWS.shape) < 0.1, np.nan, ROWS)
    expected = silhouette_score(nan_euclidean_distances(rows), LABELS, metric="precomputed")
    assert silhouette(rows) == pytest.approx(expected)


def test_rows_that_share_no_column_are_not_compared():
    rows = np.array([[0, np.nan], [1, np.nan], [5, np.nan], [6, np.nan]])
    labels = np.array([0, 0, 1, 1])
    both = silhouette(np.vstack([rows, rows[:, ::-1]]), np.tile(labels, 2))
    assert both == pytest.approx(silhouette_score(rows[:, :1], labels))


def test_weights_count_as_repeats_but_a_row_is_not_its_own_neighbour():
    repeats = np.where(ROWS[:, 0] > 0, 4, 1)
    rows, labels = ROWS.repeat(repeats, axis=0), LABELS.repeat(repeats)
    distances, origin = nan_euclidean_distances(rows), np.arange(300).repeat(repeats)
    # Copies that lie at their cluster's mean distance from each other leave that mean as it is.
    copies, fellows = origin[:, None] == origin, (labels[:, None] == labels) & (origin[:, None] != origin)
    distances = np.where(copies, distances.mean(axis=1, where=fellows)[:, None], distances)
    np.fill_diagonal(distances, 0)
    expected = silhouette_score(distances, labels, metric="precomputed")
    assert silhouette(ROWS, mass=repeats / 1000) == pytest.approx(expected)
