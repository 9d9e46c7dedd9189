import numpy as np
import pytest

from kartta import SOM, DataError
from kartta.analysis import (
    assess_trust,
    calibrate_novelty,
    cluster_units,
    contiguous_folds,
    group_folds,
    shuffled_folds,
)
from kartta.analysis.resampling import Budget, Subsample

ROWS = np.random.default_rng(0).normal(size=(300, 4))
GROUPS = np.arange(300) % 7
SHUFFLE = np.random.default_rng(1).permutation(300)


def awkward(kind):
    rows = ROWS.copy()
    if kind == "gaps":
        rows[rows > 1] = np.nan
    elif kind == "fill values":
        rows[::2, 0] = 1e30
    return {"copies": np.sign(rows), "offset": rows + 1e14, "tiny": rows * 1e-200}.get(kind, rows)


@pytest.mark.parametrize("kind", ["plain", "gaps", "fill values", "copies", "offset", "tiny"])
@pytest.mark.parametrize("budget", [Budget(100), Budget(1000)])
def test_a_sample_is_the_same_for_rows_in_any_order(kind, budget):
    rows, row_weights = awkward(kind), np.arange(300.0) % 4
    first = Subsample.draw(rows, row_weights, budget, 0)
    second = Subsample.draw(np.asfortranarray(rows[SHUFFLE]), row_weights[SHUFFLE], budget, 0)
    assert len(first.rows) == min(budget.most_rows, 225) and first.row_weights.all()
    np.testing.assert_array_equal(first.rows, second.rows)
    np.testing.assert_array_equal(first.row_weights, second.row_weights)
    np.testing.assert_array_equal(first.rows, rows[first.positions])


@pytest.mark.parametrize("kind", ["plain", "gaps", "fill values", "copies"])
def test_the_last_bits_do_not_choose_the_sample(kind):
    rows = awkward(kind)
    nudged = rows * (1 + 2e-16 * np.random.default_rng(2).integers(-2, 3, rows.shape))
    first, second = (Subsample.draw(table, None, Budget(100), 0).rows for table in (rows, nudged))
    np.testing.assert_allclose(first, second, rtol=1e-14)


def test_a_wide_table_gives_fewer_rows():
    budget = Budget(100, most_cells=1000, least_rows=5)
    assert [len(budget.positions(1024, n_columns, 0)) for n_columns in (2, 20, 2000)] == [100, 50, 5]


def held_out_by(analysis, splitter):
    """For each map of a fold, which rows it did not see."""
    som, held = SOM((3, 3)).fit(ROWS), []

    def train(rows, _):
        held.append(~np.isin(ROWS[:, 0], rows[:, 0]))
        return som.weights_

    if analysis == "trust":
        clustering = cluster_units(som.weights_, som.grid_, ROWS)
        assess_trust(train, som.weights_, som.grid_, ROWS, clustering=clustering, splitter=splitter)
        return np.array(held)
    folds = calibrate_novelty(ROWS, train, splitter=splitter).row_folds
    assert all(held[fold][folds == fold].all() for fold in range(5))  # suspects are held out too
    return folds == np.arange(5)[:, None]


@pytest.mark.parametrize("analysis", ["trust", "novelty"])
def test_each_splitter_holds_out_what_it_says(analysis):
    shuffled, in_time, grouped = (
        held_out_by(analysis, splitter)
        for splitter in (shuffled_folds, contiguous_folds, group_folds(GROUPS))
    )
    assert all((held.sum(axis=0) == 1).all() for held in (shuffled, in_time, grouped))
    assert shuffled.sum(axis=1).tolist() == [60] * 5
    assert in_time.argmax(axis=0).tolist() == np.arange(5).repeat(60).tolist()
    assert len(set(zip(GROUPS, grouped.argmax(axis=0), strict=True))) == 7


def test_few_groups_make_few_folds():
    assert sorted(set(group_folds(["a", "b", "a", "b"])(np.arange(4), 5))) == [0, 1]
    with pytest.raises(DataError, match="at least 2"):
        calibrate_novelty(ROWS, lambda rows, _: rows, splitter=group_folds(["a"] * 300))


def test_a_splitter_may_number_its_folds_freely():
    calibration = calibrate_novelty(ROWS, lambda rows, _: rows, splitter=lambda at, _: 10 + 5 * (at % 2))
    assert calibration.row_folds.tolist() == [0, 1] * 150
