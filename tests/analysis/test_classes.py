import numpy as np
import pandas as pd
import pytest

from kartta import Grid
from kartta.analysis import ClassTable, UnitMeans
from kartta.analysis.classes import neighbour_sums

LINE = np.array([[0.0], [1], [5], [6]])


def test_three_classes_on_nine_units():
    table = ClassTable(np.array([list(map(int, row)) for row in ("110011101", "111011101", "110011101")]))
    assert (table.mixed.sum(), table.dead.sum(), table.good.sum()) == (6, 2, 1)
    assert (table.separation_error, table.bad_share) == pytest.approx((6 / 9, 8 / 9))


def test_chunks_add_up_to_a_weighted_crosstab():
    rng = np.random.default_rng(0)
    units, codes, weights = rng.integers(-1, 6, 300), rng.integers(-1, 3, 300), rng.random(300)
    first, second = (
        ClassTable.of(units[s], codes[s], 6, 3, weights[s]) for s in (slice(99), slice(99, None))
    )
    expected = pd.crosstab(codes, units, weights, aggfunc="sum").loc[0:, 0:]
    np.testing.assert_allclose((first + second).counts, expected)


def test_a_dead_unit_predicts_as_the_nearest_live_one():
    table = ClassTable.of(np.array([0, 0, 0, 3]), np.array([1, 1, 0, 0]), 4, 2)
    assert table.majority.tolist() == [1, -1, -1, 0]
    assert table.predicted(LINE).tolist() == [1, 1, 0, 0]
    np.testing.assert_allclose(table.purity, [2 / 3, np.nan, np.nan, 1])
    np.testing.assert_allclose(table.shares(LINE)[:, 0], [1 / 3, 1 / 3, 1, 1])


@pytest.mark.parametrize("n_classes", [0, 2])
def test_no_labelled_row_predicts_nothing(n_classes):
    table = ClassTable.of(np.array([0, 1]), np.array([-1, -1]), 4, n_classes)
    assert table.predicted(LINE).tolist() == [-1] * 4
    assert table.bad_share == 1


def test_means_skip_gaps_and_unassigned_rows():
    values = np.array([[1, np.nan], [4, np.nan], [7, 2], [100, 100]])
    means = UnitMeans.of(np.array([0, 0, 3, -1]), values, 4, np.array([2.0, 1, 1, 1]))
    np.testing.assert_allclose((means + means).means[:, 0], [2, np.nan, np.nan, 7])
    np.testing.assert_allclose(means.predicted(LINE), [[2, 2], [2, 2], [7, 2], [7, 2]])


def test_neighbour_sums_on_a_chain():
    assert neighbour_sums(LINE, Grid(4)).ravel().tolist() == [1, 5, 7, 5]
