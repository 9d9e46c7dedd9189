"""Rare states and equal rows are flagged no more often than other rows."""

import numpy as np
import pytest

from kartta import SOMNoveltyDetector


def valve(rng, share):
    rows = np.column_stack([rng.normal(size=(1500, 2)), rng.random(1500) < share])
    return (rows - [0, 0, share]) / [1, 1, np.sqrt(share * (1 - share))]


@pytest.mark.parametrize("seed", range(3))
def test_a_state_of_more_than_a_few_rows_is_no_fault(seed):
    rng = np.random.default_rng(seed)
    assert SOMNoveltyDetector().fit(valve(rng, 0.024)).check(valve(rng, 0.024)).novel.mean() < 0.02


def test_training_rows_are_flagged_at_the_asked_rate_where_columns_are_many():
    rates = []
    for seed in range(3):
        rng = np.random.default_rng(seed)
        rows = rng.normal(size=(130, 40)) @ rng.normal(size=(40, 40))
        rates.append(SOMNoveltyDetector(false_alarm_rate=0.05).fit(rows).check(rows).novel.mean())
    assert np.mean(rates) == pytest.approx(0.05, abs=0.015)
