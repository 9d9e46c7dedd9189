"""The two tests for wild values side by side: one finds faults, and the other protects the map."""

import numpy as np
import pytest
from scipy.stats import norm

from kartta.analysis.robust import centres_and_spreads, fit_asinh, may_need_asinh, wild_rows

NORMAL = norm.ppf((np.arange(1000) + 0.5) / 1000)  # a sample without chance gaps


def remedy(column):
    transform = fit_asinh(np.sort(column))
    return transform and ("whole tail" if transform.whole_tail else "wild values")


@pytest.mark.parametrize(
    ("column", "n_faults", "expected"),
    [
        pytest.param(NORMAL, 0, None, id="normal"),
        pytest.param(np.append(NORMAL, [50, -80]), 2, "wild values", id="two wild values"),
        pytest.param(np.append(NORMAL, 30 + NORMAL[8::16]), 0, None, id="a far group"),
        pytest.param(np.exp(2 * NORMAL), 0, "whole tail", id="a long tail"),
        pytest.param(np.ones(1000), 0, None, id="constant"),
    ],
)
def test_faults_and_remedies(column, n_faults, expected):
    # The gap test allows a table two false gaps, which one column alone would get.
    assert wild_rows(np.tile(column[:, None], 20)).sum() == n_faults
    assert remedy(column) == expected


def test_a_few_wild_values_and_gaps_move_neither_centre_nor_spread():
    spoilt = np.concatenate([NORMAL[:-10], np.full(10, 1e12)])
    spoilt[::100] = np.nan
    centres, spreads, tied = centres_and_spreads(np.column_stack([NORMAL, spoilt, NORMAL > 1]))
    assert centres[1] == pytest.approx(centres[0], abs=0.03)
    assert spreads[1] == pytest.approx(spreads[0], rel=0.03)
    assert tied.tolist() == [False, False, True]


def test_the_transform_can_be_undone():
    column = np.append(NORMAL, 1e6)
    transform = fit_asinh(np.sort(column))
    assert transform(column).max() < 10
    np.testing.assert_allclose(transform.inverse(transform(column)), column)


@pytest.mark.parametrize("n_rows", [3, 12, 60, 600])
def test_the_quick_look_misses_no_column(n_rows):
    rng = np.random.default_rng(n_rows)
    table = rng.standard_t(np.geomspace(2, 200, 300), (n_rows + 5, 300))
    table[:, ::3] = np.exp(table[:, ::3] / 2).round(1)
    sample = np.where(rng.random((n_rows, 300)) < 0.1, np.nan, table[:n_rows])
    least, most = table.min(axis=0), table.max(axis=0)
    passed = np.flatnonzero(~may_need_asinh(sample, least, most))
    assert len(passed) > 50 or n_rows < 600
    for j in passed:
        assert fit_asinh(np.sort(np.r_[sample[~np.isnan(sample[:, j]), j], least[j], most[j]])) is None
