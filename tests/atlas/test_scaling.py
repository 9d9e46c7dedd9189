import numpy as np
import pandas as pd
import pytest
from samples import MEASURES, birds
from sklearn.datasets import load_iris, load_wine
from sklearn.metrics import adjusted_rand_score

import kartta
from kartta.analysis.robust import fit_asinh


def zscores(values):
    return (values - np.nanmean(values, axis=0)) / np.nanstd(values, axis=0)


def clusters_of(table, **options):
    return kartta.fit(table, **options).sample.assigned["cluster"].to_numpy()


@pytest.mark.parametrize("load", [load_iris, load_wine])
def test_auto_is_zscoring_on_well_behaved_columns(load):
    values = load().data
    atlas = kartta.fit(values)
    assert atlas.notes == []
    np.testing.assert_allclose(atlas.scaled(values), zscores(values), atol=1e-12)


@pytest.mark.parametrize(
    ("options", "formula"),
    [
        ({"scale": "zscore"}, zscores),
        ({"scale": "minmax"}, lambda x: (x - np.nanmin(x, 0)) / (np.nanmax(x, 0) - np.nanmin(x, 0))),
        ({"scale": "none"}, lambda x: x),
        ({"transform": "log1p"}, np.log1p),
        ({"transform": "log1p", "scale": "zscore"}, lambda x: zscores(np.log1p(x))),
        ({"transform": "hellinger"}, lambda x: np.sqrt(x / np.nansum(x, axis=1, keepdims=True))),
        ({"weight": {"mass": 9}}, lambda x: zscores(x) * [1, 1, 1, 3]),
        ({"weight": {"mass": 9}, "metric": "manhattan"}, lambda x: zscores(x) * [1, 1, 1, 9]),
    ],
)
def test_each_scaling_follows_its_formula(options, formula):
    table = birds()
    table.loc[3, "bill"] = np.nan
    atlas = kartta.fit(table, **options)
    np.testing.assert_allclose(atlas.scaled(table), formula(table[MEASURES].to_numpy()), atol=1e-12)


@pytest.mark.parametrize("n", [100, 1000, 50_000])
@pytest.mark.parametrize("seed", range(5))
def test_tails_wild_values_and_far_groups_are_told_apart(n, seed):
    rng = np.random.default_rng(seed)
    normal, first = rng.normal(size=n), np.arange(n) < n // 20
    for ordinary in (normal, rng.uniform(size=n), normal + 10 * first, normal - 40 * first):
        assert fit_asinh(np.sort(ordinary)) is None
    for sign in (1, -1):
        assert fit_asinh(np.sort(sign * np.exp(2 * normal))).whole_tail
    wild = fit_asinh(np.sort(np.append(normal + 10 * first, 1e6)))
    assert (wild.low, wild.high) == (normal[~first].min(), normal[first].max() + 10)


def test_squeezed_columns_come_back_in_original_units():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"tail": rng.lognormal(0, 2, 300), "wild": rng.normal(size=300), "rare": 0.0})
    table.loc[0, ["wild", "rare"]] = 9, 1
    atlas = kartta.fit(table)
    scaled = atlas.scaled(table)
    assert np.abs(scaled).max() < 6
    assert scaled[:, 2].max() == pytest.approx(4)
    np.testing.assert_allclose(atlas.preprocessor.inverse_transform(scaled), table, rtol=1e-9, atol=1e-9)
    assert [note.split()[-1] for note in atlas.notes] == ["tail.", "wild.", "rare."]


def test_skewed_amounts_do_not_end_in_one_cluster():
    rng = np.random.default_rng(0)
    amounts = np.exp(1.8 * rng.normal(size=(100, 1)) + rng.normal(size=(100, 8)))
    assert np.mean(clusters_of(amounts, clusters=5, scale="zscore") == 0) > 0.6
    assert np.mean(clusters_of(amounts, clusters=5) == 0) <= 0.6


def test_a_table_of_rare_taxa_gets_a_hint():
    rng = np.random.default_rng(0)
    counts = rng.poisson(20, (200, 10)) * (rng.random((200, 10)) < 0.03)
    assert "transform log1p" in kartta.fit(counts).notes[-1]


@pytest.mark.slow
def test_three_wild_cells_leave_the_clusters_of_wine():
    values, cultivars = load_wine(return_X_y=True)
    scores = []
    for rng in map(np.random.default_rng, range(5)):
        spoiled = values.copy()
        spoiled[rng.choice(178, 3), rng.choice(13, 3)] *= 1000
        scores.append(adjusted_rand_score(cultivars, clusters_of(spoiled, clusters=3)))
    assert np.mean(scores) >= adjusted_rand_score(cultivars, clusters_of(values, clusters=3)) - 0.05


def test_an_absurd_cell_is_placed_as_a_blank_and_named_as_novel():
    spoiled, blank = birds()[MEASURES], birds()[MEASURES]
    spoiled.loc[5, "mass"], blank.loc[5, "mass"] = -7_000_000, np.nan
    atlas, expected = (kartta.fit(table, weight={"mass": 2}) for table in (spoiled, blank))
    np.testing.assert_allclose(atlas.som.weights_, expected.som.weights_, atol=1e-5)
    for assigned in (atlas.sample.assigned, atlas.assign(spoiled)):
        assert assigned["unit"].tolist() == expected.sample.assigned["unit"].tolist()
        assert assigned["novel_because"][5].startswith("mass -")
    assert atlas.sample.notes[-1] == "Placed 1 row as if absurdly far values were missing."


@pytest.mark.parametrize("n_columns", [1, 3])
def test_a_row_that_is_far_in_every_column_keeps_its_values(n_columns):
    values = np.random.default_rng(0).normal(size=(200, n_columns))
    values[0] = 1e6
    scaled = kartta.fit(values).scaled(values)
    assert (scaled[0] > scaled[1:].max(axis=0)).all()


def test_a_small_far_group_is_still_a_cluster():
    values, group = np.random.default_rng(0).normal(size=(1000, 4)), np.arange(1000) < 50
    values[group, 2] += 10
    assert adjusted_rand_score(group, clusters_of(values)) > 0.9


@pytest.mark.parametrize("n_levels", [2, 40])
def test_a_categorical_column_weighs_at_most_as_one_numeric_column(n_levels):
    table = birds().assign(site=[f"s{number % n_levels}" for number in range(150)])
    variances = kartta.fit(table, categorical="site").scaled(table).var(axis=0)
    assert variances[4:].sum() == pytest.approx(1 - 1 / n_levels, abs=0.01)


def test_a_novel_row_is_explained_in_shares_under_hellinger():
    counts = pd.DataFrame(np.random.default_rng(0).poisson([50, 50, 50, 1], (80, 4)), columns=list("abcd"))
    atlas = kartta.fit(counts, transform="hellinger")
    odd = pd.DataFrame([[10, 10, 10, 90]], columns=list("abcd"))
    assert atlas.assign(odd)["novel_because"][0].startswith("share of d 0.75 (expected 0.0")


def test_a_row_of_zeros_is_unassigned_and_named_under_hellinger():
    table = birds()
    table.loc[7, MEASURES] = 0
    atlas = kartta.fit(table, transform="hellinger")
    assert atlas.assign(table).query("unit < 0").index.tolist() == [7]
    assert "ring R0007" in atlas.sample.notes[-1]


@pytest.mark.parametrize("change", [lambda x: x * 1e-160, lambda x: x * 1e160, lambda x: x + 1e9])
def test_units_and_offsets_change_nothing(change):
    values = birds()[MEASURES].to_numpy()
    np.testing.assert_allclose(kartta.fit(change(values)).scaled(change(values)), zscores(values), atol=1e-5)


def test_a_negative_amount_is_named_by_its_row_in_the_file(tmp_path):
    table = birds()[MEASURES]
    atlas = kartta.fit(table, transform="log1p")
    table.loc[5, "mass"] = -2
    table.to_csv(path := tmp_path / "t.csv", index=False)
    for use in (lambda: kartta.fit(path, transform="log1p"), lambda: atlas.assign(path)):
        with pytest.raises(kartta.DataError, match="'mass' has -2 in row 7;"):
            use()
