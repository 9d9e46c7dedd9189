import numpy as np
import pytest
from processes import autoregressive, plant
from sklearn.datasets import load_digits, load_iris, load_wine

from kartta import SOMNoveltyDetector
from kartta.analysis import find_dependence, find_episodes
from kartta.analysis.episodes import state_moves
from kartta.analysis.novelty.recent import run_lengths
from kartta.analysis.novelty.relations import Relations


def rows_of(kind, rng):
    noise = rng.normal(size=(1200, 5))
    return {
        "noise": noise,
        "sorted by class": noise + rng.normal(size=(6, 5)).repeat(200, axis=0),
        "sorted by a column": (mixed := noise @ rng.normal(size=(5, 5)))[np.argsort(mixed[:, 0])],
        "coarse": rng.integers(4, size=(1200, 4)).astype(float),
        "rare counts": (rng.random((60, 200)) < 0.04) * 1.0,
        "copies": noise[:200].repeat(6, axis=0),
        "shuffled copies": rng.permutation(noise[:200].repeat(6, axis=0)),
        "near copies": noise[:60].repeat(20, axis=0) + 0.05 * noise,
        "autoregressive": autoregressive(rng, 1200, 5, 0.9),
        "one drifts": noise + np.linspace(0, 4, 1200)[:, None] * np.eye(5)[0],
    }[kind]


@pytest.mark.parametrize(
    ("kinds", "expected"),
    [
        (["noise", "sorted by class", "sorted by a column", "coarse", "rare counts"], "independent"),
        (["copies", "shuffled copies"], "repeated"),
        (["near copies", "autoregressive", "one drifts"], "serial"),
    ],
)
def test_the_kind_of_dependence_is_found(kinds, expected):
    for kind in kinds:
        found = {find_dependence(rows_of(kind, np.random.default_rng(seed))).kind for seed in range(5)}
        assert found == {expected}, kind


@pytest.mark.parametrize("load", [load_iris, load_wine, load_digits])
def test_a_real_table_sorted_by_class_is_no_series(load):
    rows, classes = load(return_X_y=True)
    assert find_dependence(rows[np.argsort(classes, kind="stable")]).kind == "independent"


def test_every_fold_has_a_stretch_of_every_mode():
    rng = np.random.default_rng(0)
    modes = np.arange(2000) // 500
    found = find_dependence(autoregressive(rng, 2000, 4, 0.8) + 12 * np.eye(4)[modes])
    assert found.modes.tolist() == modes.tolist()
    assert not len(found.drifting)
    order = rng.permutation(2000)
    assert found.split(order, 5).tolist() == (order % 500 // 100).tolist()
    assert find_dependence(plant(0)[0].iloc[:, 1:].to_numpy()).modes.max() == 3


def test_the_columns_that_drift_are_named():
    rows = np.random.default_rng(0).normal(size=(1000, 5))
    rows[:, 3] = rows[:, 3].cumsum() + np.arange(1000) / 5
    assert find_dependence(rows).drifting.tolist() == [3]


@pytest.mark.parametrize("phi", [0.9, 0.995])
def test_a_later_period_keeps_the_rate(phi):
    series = (np.split(autoregressive(np.random.default_rng(seed), 2000, 6, phi), 2) for seed in range(4))
    assert np.mean([SOMNoveltyDetector().fit(old).check(new).novel.mean() for old, new in series]) < 0.03


@pytest.mark.parametrize("kind", ["copies", "shuffled copies"])
def test_copies_change_nothing(kind):
    rows, fresh = rows_of(kind, np.random.default_rng(0)), np.random.default_rng(1).normal(size=(2000, 5))
    once, often = (SOMNoveltyDetector().fit(each).check(fresh) for each in (np.unique(rows, axis=0), rows))
    np.testing.assert_allclose(often.score, once.score, rtol=1e-6)
    assert often.novel.mean() < 0.03


def test_sorting_by_class_costs_no_sensitivity():
    rng = np.random.default_rng(0)
    rows = rows_of("sorted by class", rng)
    one, other = (
        SOMNoveltyDetector().fit(each).check(rows + 2).score for each in (rows, rng.permutation(rows))
    )
    np.testing.assert_allclose(one, other, rtol=1e-6)


def test_a_broken_relation_is_novel_though_each_value_is_ordinary():
    rows = np.random.default_rng(0).normal(size=(600, 12))
    rows[:, 1] = rows[:, 0] + 0.02 * rows[:, 1]
    broken = np.r_[0.5, 1, np.zeros(10)]
    reason = SOMNoveltyDetector().fit(rows).explain([broken])[0]
    assert sorted(clause[:6] for clause in reason.split("; ")) == ["x0 0.5", "x1 1 ("]
    assert reason.count("from the other columns") == 2


def test_deviations_are_those_of_regression_on_the_columns_that_a_row_has():
    rng = np.random.default_rng(0)
    mix = rng.normal(size=(6, 6))
    covariance, rows = mix @ mix.T, np.where(rng.random((40, 6)) < 0.3, np.nan, rng.normal(size=(40, 6)))
    seen = Relations(
        np.zeros((1, 6)), np.ones(6), np.linalg.inv(covariance), np.ones(6), np.ones(2)
    ).deviations(rows)
    for row, expected, sizes, total in zip(rows, *seen[1:], strict=True):
        has = np.flatnonzero(~np.isnan(row))
        assert total**2 * len(has) == pytest.approx(
            row[has] @ np.linalg.solve(covariance[np.ix_(has, has)], row[has])
        )
        assert np.isnan(sizes).tolist() == np.isnan(row).tolist()
        for j in has:
            rest = has[has != j]
            slopes = np.linalg.solve(covariance[np.ix_(rest, rest)], covariance[rest, j])
            deviation = np.sqrt(covariance[j, j] - slopes @ covariance[rest, j])
            assert expected[j] == pytest.approx(slopes @ row[rest], abs=1e-9)
            assert sizes[j] == pytest.approx(abs(row[j] - slopes @ row[rest]) / deviation)


def test_runs_go_on_from_the_rows_before():
    rows = np.array([[1, 1, 2, 2, np.nan, np.nan, 2]]).T
    assert run_lengths(rows, np.array([1.0]), np.array([5])).ravel().tolist() == [6, 7, 1, 2, 1, 1, 1]


def test_flickers_are_dropped_and_lulls_are_bridged():
    scores = np.zeros(400)
    scores[[5, 8, *range(50, 62), *range(85, 100), 120, 399]] = 1.1
    scores[[200, 55]] = 3, np.nan
    assert find_episodes(scores).tolist() == [[50, 100], [200, 201]]
    assert find_episodes(np.zeros(5)).shape == (0, 2)
    assert state_moves(np.array([0, 0, -1, 1, 1, 0, 1]), 3).tolist() == [[0, 2, 0], [1, 0, 0], [0, 0, 0]]
