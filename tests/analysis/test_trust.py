from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.datasets import make_blobs

from kartta import SOM
from kartta.analysis import assess_trust
from kartta.analysis import trust as checks
from kartta.analysis.clusters import cluster_units
from kartta.analysis.resampling import Budget

BLOBS = make_blobs(300, centers=10 * np.eye(3), random_state=0)[0]
CLOUD = np.random.default_rng(0).normal(size=(300, 6))


def assess(rows, k=None, row_weights=None, trained=None, **options):
    som = SOM(**options).fit(rows, sample_weight=row_weights)

    def train(part, part_weights):
        weights = SOM(**options | {"shape": som.grid_.shape}).fit(part, sample_weight=part_weights).weights_
        if trained is not None:
            trained.append((part, weights))
        return weights

    clustering = cluster_units(som.weights_, som.grid_, rows, row_weights)
    trust = assess_trust(
        train, som.weights_, som.grid_, rows, row_weights, clustering=clustering, n_clusters=k
    )
    return som, clustering, trust


def finding(trust, topic):
    return next(found for found in trust.findings if found.topic == topic)


def test_clear_clusters_pass_every_check():
    som, _, trust = assess(BLOBS)
    assert trust.level == "good" and "3 clusters" in trust.headline
    assert trust.found_again == (3,) * 5
    assert trust.cluster_stability == pytest.approx(1) and trust.unit_stability[som.labels_] == pytest.approx(
        1
    )
    assert trust.topographic_error == pytest.approx(som.topographic_error(BLOBS))


def test_no_structure_is_one_cluster_with_a_hint():
    trust = assess(CLOUD)[2]
    assert trust.n_clusters == 1 and "--clusters K" in finding(trust, "number of clusters").text
    assert (trust.unit_stability == 1).all()


def test_segments_of_a_cloud_are_called_unstable():
    trust = assess(CLOUD, 6)[2]
    assert "segments" in finding(trust, "number of clusters").text
    assert finding(trust, "cluster stability").level == "poor"


def test_rows_on_a_border_are_the_least_stable():
    rows = make_blobs(1200, centers=[[-2, 0], [2, 0]], random_state=0)[0]
    som, _, trust = assess(rows, 2)
    stability, from_border = trust.unit_stability[som.labels_], np.abs(rows[:, 0])
    assert stability[from_border < 0.3].mean() < 0.95
    assert stability[from_border > 2].min() == pytest.approx(1)


def test_each_row_is_held_out_once():
    trained = []
    trust = assess(CLOUD, trained=trained)[2]
    distances = np.array([cdist(CLOUD, weights).min(axis=1) for _, weights in trained])
    seen = np.array([np.isin(CLOUD[:, 0], part[:, 0]) for part, _ in trained])
    assert ((~seen).sum(axis=0) == 1).all()
    assert trust.held_out_error == pytest.approx(distances[~seen].mean())
    assert trust.training_error == pytest.approx(distances[seen].mean())


def test_a_map_that_learns_rows_by_heart_is_caught():
    trust = assess(CLOUD[:40], shape=(20, 20))[2]
    assert finding(trust, "held-out error").level == "poor" and "held-out error" in trust.headline


def test_an_unordered_map_is_called_folded():
    assert finding(assess(CLOUD, init="rows", neighborhood="winner")[2], "folding").level == "poor"


def test_a_large_table_is_checked_on_a_sample(monkeypatch):
    monkeypatch.setattr(checks, "TRUST_BUDGET", Budget(100))
    trained = []
    som, _, trust = assess(BLOBS, trained=trained)
    assert max(len(part) for part, _ in trained) == 80
    assert "sample of 100" in finding(trust, "held-out error").text
    assert trust.unit_stability[som.labels_].mean() > 0.95


def test_very_many_clusters_are_not_paired():
    trust = assess(np.random.default_rng(0).random((1000, 2)), 501, shape=(35, 35))[2]
    assert "more than 500 clusters" in finding(trust, "cluster stability").text


def test_another_cut_needs_no_rows():
    _, clustering, trust = assess(BLOBS)
    assert trust.for_cut(clustering.cut(5)).findings == assess(BLOBS, 5)[2].findings
    unchecked = trust.for_cut(clustering.cut(20))
    assert np.isnan(unchecked.cluster_stability).all()
    assert "--clusters 20" in finding(unchecked, "cluster stability").text


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("n_rows", [1, 4, 12, 100])
@pytest.mark.parametrize("weighted", [False, True])
def test_sparse_and_tiny_tables_get_a_verdict_without_nan(n_rows, weighted):
    rows = np.column_stack([BLOBS[:n_rows], np.full(n_rows, np.nan)])
    rows[0, -1], rows[2::7] = 1, np.nan
    trust = assess(rows, row_weights=1.0 + np.arange(n_rows) % 3 if weighted else None)[2]
    assert not any("nan" in found.text for found in trust.findings)
    assert ("Too few rows" in finding(trust, "held-out error").text) == (n_rows < 10)


def test_the_verdict_prints_as_its_words_and_rounds_towards_doubt():
    trust = assess(BLOBS)[2]
    shaky = replace(trust, stabilities={3: trust.stabilities[3]._replace(clusters=np.array([1, 1, 0.748]))})
    lines = repr(shaky).splitlines()
    assert (lines[0], len(lines)) == (shaky.headline, 1 + len(shaky.findings))
    assert lines[2].endswith("Unstable: cluster 2 (74%).")
