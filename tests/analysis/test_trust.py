from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score, silhouette_score

from kartta import SOM
from kartta.analysis import assess_trust
from kartta.analysis import trust as checks
from kartta.analysis.clusters import Clustering, cluster_units
from kartta.analysis.resampling import Budget
from kartta.analysis.stability import Resamples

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
    assert trust.level == "good" and "3 separate clusters" in trust.headline
    assert trust.found_again == (3,) * 5
    assert trust.cluster_stability == pytest.approx(1) and trust.unit_stability[som.labels_] == pytest.approx(
        1
    )
    assert trust.topographic_error == pytest.approx(som.topographic_error(BLOBS))


def test_no_structure_is_one_cluster_with_a_hint():
    trust = assess(CLOUD)[2]
    assert trust.n_clusters == 1 and f"{trust.steadiest} are the steadiest" in trust.suggestion
    assert (trust.unit_stability == 1).all()


def test_segments_of_a_cloud_are_called_unstable():
    trust = assess(CLOUD, 6)[2]
    assert "segments" in finding(trust, "number of clusters").text
    assert finding(trust, "cluster stability").level == "poor" and trust.is_unstable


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
    assert finding(assess(CLOUD, init="rows", neighborhood="winner")[2], "layout of the map").level == "poor"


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
    assert "ask for 20 clusters" in finding(unchecked, "cluster stability").text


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


@pytest.fixture(scope="module")
def sound():
    return assess(BLOBS)[2]


@pytest.mark.parametrize(
    ("n_found", "n_separate", "case", "words"),
    [
        (3, 3, "separate clusters", "3 separate clusters"),
        (3, 1, "overlapping groups", "3 overlapping groups"),
        (3, 2, "mixed", "3 groups in 2 separate clusters"),
        (1, 1, "no groups", "No groups were found"),
    ],
)
def test_the_cases_are_told_apart(sound, n_found, n_separate, case, words):
    trust = replace(
        sound, n_found=n_found, n_separate=n_separate, n_clusters=n_found, found_again=(n_found,) * 5
    )
    assert (trust.case, trust.level) == (case, "good") and words in trust.headline
    assert ("matter of degree" in repr(trust)) == (n_found > n_separate)


def test_no_groups_is_in_doubt_if_one_resample_finds_some(sound):
    trust = replace(sound, n_found=1, n_separate=1, n_clusters=1, found_again=(1, 1, 2, 1, 1))
    assert trust.level == "caution" and "1 found some" in finding(trust, "number of clusters").text


def test_a_cut_that_was_asked_for_is_judged_by_its_stability_alone(sound):
    trust = replace(sound, n_found=2, n_separate=2, found_again=(1, 4, 5, 1, 3))
    assert trust.level == "good" and "cut into 3 as asked" in trust.headline
    assert replace(trust, n_clusters=2).level != "good"


def test_the_saved_silhouette_is_that_of_the_rows():
    som, clustering, trust = assess(CLOUD)
    expected = {k: silhouette_score(CLOUD, clustering.cut(k)[som.labels_]) for k in range(2, 13)}
    assert trust.silhouettes == pytest.approx(expected)


def by_hand(mass, *cuts):
    """A clustering of one leaf to a unit, whose last cut is the one found."""
    n = len(mass)
    cuts = np.array([[0] * n, *cuts])
    return Clustering(
        len(cuts),
        len(cuts),
        np.arange(n),
        np.array(mass, float),
        cuts,
        np.empty((0, 2), int),
        np.empty((n, 0)),
    )


def test_agreement_is_the_adjusted_rand_index():
    rng = np.random.default_rng(0)
    ours = rng.integers(3, size=90)
    theirs = np.where(rng.random(90) < 0.3, rng.integers(3, size=90), ours)
    cuts = by_hand(np.bincount(ours), [0, 1, 1], [0, 1, 2])
    resamples = Resamples(cuts, ours, np.ones(90), [(cuts, np.append(theirs, range(3)))])
    assert resamples.stability(cuts.cut()).agreement == pytest.approx(adjusted_rand_score(ours, theirs))


@pytest.mark.parametrize("replica_finds_it", [False, True])
def test_a_rare_cluster_is_too_small_to_check_and_the_rest_are_compared_without_it(sound, replica_finds_it):
    sampled = np.array([300, 300, 400, 4])
    winners, ours = np.arange(4).repeat(sampled), by_hand(100 * sampled, [0, 0, 0, 1], [0, 0, 1, 2])
    theirs = ours if replica_finds_it else replace(by_hand(sampled, [0, 0, 1, 1], [0, 1, 2, 2]), n_found=2)
    resamples = Resamples(ours, winners, np.ones(len(winners)), [(theirs, np.append(winners, range(4)))])
    stability = resamples.stability(ours.cut())
    np.testing.assert_allclose(stability.clusters, [1, 1, np.nan])
    assert resamples.found_again() == (3,) and stability.agreement == pytest.approx(1)
    trust = replace(sound, stabilities={3: stability})
    assert not trust.is_unstable and trust.level == "caution"
    assert finding(trust, "small clusters").text.endswith("cluster 2.")
