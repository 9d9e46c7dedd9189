"""The analysis of a map follows its rows' content, its seed and its threads, and holds rows out honestly."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, scale

import kartta
from kartta import SOM, SOMClassifier, SOMClusterer, SOMImputer, SOMNoveltyDetector, SOMRegressor
from kartta.engine import threads
from kartta.engine.threads import Workers
from kartta.estimators import regressor

ROWS = np.random.default_rng(0).normal(size=(300, 6))
TABLES = {
    "plain": ROWS,
    "copies": np.vstack([ROWS[:200], ROWS[:100]]),
    "rounded": (3 * ROWS[:, :3]).round() / 10,
}


def figures(trust):
    return np.hstack([trust.training_error, trust.held_out_error, trust.topographic_error, trust.found_again])


@pytest.mark.parametrize("kind", TABLES)
def test_the_detector_flags_the_same_rows_in_any_order(kind):
    rows, order = TABLES[kind], np.random.default_rng(1).permutation(300)
    pipeline = make_pipeline(StandardScaler(), SOMNoveltyDetector(0.05))
    scores = pipeline.fit(rows).score_samples(rows)
    assert (scores < -1).any()
    np.testing.assert_allclose(pipeline.fit(rows[order]).score_samples(rows), scores)


@pytest.mark.parametrize("kind", [*TABLES, "digits"])
@pytest.mark.slow
def test_a_shuffled_table_gets_the_same_flags_and_verdict(kind, tmp_path):
    rows = load_digits().data if kind == "digits" else TABLES[kind]
    order = np.random.default_rng(1).permutation(len(rows))
    flags, verdicts = [], []
    for name, table in (("first.csv", rows), ("second.csv", rows[order])):
        verdicts.append(kartta.fit(table, false_alarm_rate=0.05, rows_to=tmp_path / name).verdict)
        flags.append(pd.read_csv(tmp_path / name)["novel"].to_numpy())
    assert flags[0].any() and flags[0][order].tolist() == flags[1].tolist()
    assert verdicts[0].findings == verdicts[1].findings
    np.testing.assert_allclose(*map(figures, verdicts))


@pytest.mark.parametrize("schedule", [{"epochs": 0}, {"epochs": 1, "radius": 0.7}])
def test_given_weights_do_not_bring_the_held_out_rows_back(schedule):
    plain = kartta.fit(ROWS, scale="none")
    resumed = SOM(plain.grid.shape, init=plain.som.weights_, **schedule)
    trust = kartta.fit(ROWS, scale="none", som=resumed).verdict
    assert trust.held_out_error == pytest.approx(plain.verdict.held_out_error, rel=0.01)
    assert trust.training_error == pytest.approx(plain.verdict.training_error, rel=0.01)


def test_a_warm_start_does_not_bring_the_held_out_rows_back():
    cold, warm = (kartta.fit(ROWS, scale="none", som=som) for som in (SOM(), SOM(warm_start=True).fit(ROWS)))
    np.testing.assert_array_equal(figures(cold.verdict), figures(warm.verdict))


def test_a_detector_on_given_weights_keeps_them_and_its_rate():
    weights = SOM((15, 15)).fit(ROWS).weights_
    detector = SOMNoveltyDetector(0.05, som=SOM((15, 15), init=weights, epochs=0)).fit(ROWS)
    np.testing.assert_array_equal(detector.som_.weights_, weights)
    assert 0.02 < np.mean(detector.predict(np.random.default_rng(1).normal(size=(4000, 6))) == -1) < 0.08


def test_the_maps_random_state_is_the_seed_of_the_analysis():
    default, by_seed, by_map = (
        kartta.fit(ROWS, **options) for options in ({}, {"seed": 7}, {"som": SOM(random_state=7)})
    )
    np.testing.assert_array_equal(figures(by_seed.verdict), figures(by_map.verdict))
    np.testing.assert_array_equal(by_seed.novelty.limits, by_map.novelty.limits)
    assert default.verdict.held_out_error != by_seed.verdict.held_out_error
    assert default.novelty.limits[0] != by_seed.novelty.limits[0]


def test_the_estimators_sample_by_the_maps_random_state(monkeypatch):
    monkeypatch.setattr(regressor, "_MOST_CELLS", 600)
    fixed = {"shape": (4, 4), "init": ROWS[:16], "epochs": 0}  # so that only the analysis draws
    ratings = np.random.default_rng(0).integers(5, size=(300, 6))

    def answers(seed):
        som = SOM(**fixed, random_state=seed)
        return (
            SOMRegressor(som).fit(ROWS, ROWS[:, 0] ** 3).coef_,
            SOMNoveltyDetector(som=som).fit(ROWS).novelty_.limits,
            SOMClusterer(som=som).fit(ratings - 2.0).clustering_.cuts,
        )

    for first, again, other in zip(answers(1), answers(1), answers(2), strict=True):
        assert np.array_equal(first, again) and not np.array_equal(first, other)


@pytest.fixture
def threads_used(monkeypatch):
    used, run = set(), Workers.map
    monkeypatch.setattr(threads, "_cores", lambda: 8)
    monkeypatch.setattr(Workers, "map", lambda self, *work: used.add(self.n_threads) or run(self, *work))
    return used


@pytest.mark.parametrize("kind", [SOMClassifier, SOMClusterer, SOMImputer, SOMNoveltyDetector, SOMRegressor])
def test_estimators_keep_to_the_maps_threads(kind, threads_used):
    model = kind(som=SOM((20, 20), n_jobs=1)).fit(ROWS, ROWS[:, 0] > 0)
    (model.transform if kind is SOMImputer else model.predict)(ROWS + 1)
    assert threads_used == {1}


@pytest.mark.parametrize("options", [{}, {"threshold": 2}])
def test_the_table_workflow_keeps_to_the_maps_threads(options, threads_used):
    kartta.fit(ROWS, som=SOM(n_jobs=1), **options).assign(ROWS + 1, distances="units")
    assert threads_used == {1}


def test_a_map_of_sparse_columns_is_the_same_for_rows_in_any_order():
    rows = scale(load_digits().data)
    np.testing.assert_allclose(SOM().fit(rows).weights_, SOM().fit(rows[::-1]).weights_, atol=1e-9)
