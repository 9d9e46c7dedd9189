"""Rare states and equal rows are flagged no more often than other rows."""

import numpy as np
import pytest

from kartta import SOMNoveltyDetector
from kartta.analysis import find_dependence


def valve(rng, share):
    rows = np.column_stack([rng.normal(size=(1500, 2)), rng.random(1500) < share])
    rows[:, 2] *= rng.choice([0.9, 1, 1.1], 1500)
    return (rows - [0, 0, share]) / [1, 1, np.sqrt(share * (1 - share))]


@pytest.mark.parametrize("seed", range(3))
def test_a_state_of_more_than_a_few_rows_is_no_fault(seed):
    rng = np.random.default_rng(seed)
    assert SOMNoveltyDetector().fit(valve(rng, 0.024)).check(valve(rng, 0.024)).novel.mean() < 0.02


@pytest.mark.parametrize("seed", range(3))
def test_a_yes_that_is_commoner_than_a_false_alarm_is_no_fault(seed):
    rng = np.random.default_rng(seed)
    rows = valve(rng, 0.015)
    rows[:, 2] = np.where(np.isin(range(1500), rng.choice(1500, 22, replace=False)), 8, 0)
    fresh = np.column_stack([rng.normal(size=(200, 2)), np.full(200, 8)])
    assert SOMNoveltyDetector().fit(rows).check(fresh).novel.mean() < 0.6


def test_training_rows_are_flagged_at_the_asked_rate_where_columns_are_many():
    rates = []
    for seed in range(3):
        rng = np.random.default_rng(seed)
        rows = rng.normal(size=(130, 40)) @ rng.normal(size=(40, 40))
        rates.append(SOMNoveltyDetector(false_alarm_rate=0.05).fit(rows).check(rows).novel.mean())
    assert np.mean(rates) == pytest.approx(0.05, abs=0.015)


def test_a_yes_or_no_does_not_drift():
    rng = np.random.default_rng(0)
    walk, treated = rng.normal(size=600).cumsum(), np.arange(600) + rng.normal(0, 40, 600) > 300
    rows = np.column_stack([walk, np.where(np.arange(600) % 50, treated, np.nan)])
    assert find_dependence(rows, in_time=True).drifting.tolist() == [0]
