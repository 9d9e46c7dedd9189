import numpy as np
import pandas as pd
import pytest
from samples import MEASURES, birds

import kartta
from kartta import SOM, DataError, UsageError


@pytest.fixture(scope="module")
def atlas():
    return kartta.fit(birds(), label=["species", "year"], shape=(5, 8), clusters=3)


def test_assignments_are_those_of_brute_force_on_the_training_scale(atlas):
    training, new = birds()[MEASURES], birds(60, seed=1).set_axis(range(500, 560))

    def scale(table):
        return ((table[MEASURES] - training.mean()) / training.std(ddof=0)).to_numpy()

    distances = np.linalg.norm(scale(new)[:, None] - scale(atlas.weights), axis=2)
    assigned = atlas.assign(new, distances="units")
    assert assigned.columns[:6].tolist() == ["unit", "unit_row", "unit_col", "cluster", "distance", "novel"]
    assert assigned.index.equals(new.index)
    assert assigned["unit"].tolist() == distances.argmin(axis=1).tolist()
    assert (assigned["unit"] == 8 * assigned["unit_row"] + assigned["unit_col"]).all()
    np.testing.assert_allclose(assigned["distance"], distances.min(axis=1), rtol=1e-6)
    np.testing.assert_allclose(assigned.filter(like="distance_to_unit"), distances, rtol=1e-6)
    assert assigned["predicted_species"].tolist() == new["species"].tolist()
    assert set(assigned["predicted_year"]) <= {2007, 2008, 2009}
    nearest = atlas.assign(new, distances="clusters").filter(like="distance_to").to_numpy().argmin(axis=1)
    assert nearest.tolist() == assigned["cluster"].tolist()


def test_a_row_keeps_its_unit_alone_and_with_columns_swapped_renamed_and_added(atlas):
    table, units = birds(), atlas.sample.assigned["unit"]
    assert atlas.assign(table.iloc[[77]])["unit"].item() == units[77]
    changed = table[MEASURES[::-1]].rename(columns={"mass": " MASS ", "bill": "Bill"}).assign(extra="x")
    assert atlas.assign(changed)["unit"].tolist() == units.tolist()
    with pytest.raises(DataError, match=r"lacks 2 columns.*'bill', 'mass'"):
        atlas.assign(table.drop(columns=["bill", "mass"]))


def test_nine_copies_of_one_unit_land_in_its_cell():
    atlas = kartta.fit(birds(), shape=(3, 5))
    rows = atlas.place(atlas.weights.iloc[[4] * 9])
    assert rows.assigned[["unit", "unit_row", "unit_col"]].drop_duplicates().to_numpy().tolist() == [
        [4, 0, 4]
    ]
    assert rows.hits.reshape(3, 5)[0, 4] == 9
    assert atlas.unit_table().loc[4, ["unit_row", "unit_col"]].tolist() == [0, 4]


def test_a_constant_column_is_a_constant_plane_and_changes_no_assignment():
    plain, added = kartta.fit(birds()), kartta.fit(birds().assign(seven=7))
    assert (added.weights["seven"] == 7).all()
    assert added.sample.assigned["unit"].equals(plain.sample.assigned["unit"])


@pytest.mark.parametrize(
    ("n_rows", "n_columns", "shape"), [(1, 2, None), (2, 3, None), (50, 1, None), (10, 3, (6, 6))]
)
def test_a_tiny_table_gives_a_finite_map_that_reloads_and_reports(n_rows, n_columns, shape, tmp_path):
    values = np.random.default_rng(0).normal(size=(n_rows, n_columns))
    atlas = kartta.fit(values, shape=shape)
    atlas.save(tmp_path / "model.kartta")
    atlas.report(tmp_path / "report.html")
    assert np.isfinite(atlas.weights.to_numpy()).all()
    assert (kartta.load(tmp_path / "model.kartta").assign(values)["unit"] >= 0).all()


def test_a_row_with_gaps_is_placed_and_an_empty_one_is_not(atlas):
    table = birds().iloc[[0, 80]].assign(bill=np.nan)
    table.loc[80, MEASURES] = np.nan
    assigned = atlas.assign(table)
    assert assigned.loc[0, "predicted_species"] == "Adelie"
    assert assigned.loc[80].iloc[:4].tolist() == [-1] * 4
    assert assigned.loc[80, ["distance", "predicted_species"]].isna().all()
    assert not assigned.loc[80, "novel"]


def test_an_unseen_category_counts_as_missing_and_is_named():
    atlas = kartta.fit(birds(), categorical=["sex", "year"])
    unseen = atlas.assign(birds().assign(sex="juvenile"))
    empty = atlas.assign(birds().assign(sex=None), read=kartta.tables.ReadOptions(allow_empty=True))
    assert unseen["unit"].equals(empty["unit"])
    assert ["'sex'" in note and "'juvenile'" in note for note in unseen.attrs["notes"]] == [True]
    assert atlas.assign(birds().astype({"year": float}))["unit"].equals(atlas.sample.assigned["unit"])
    assert atlas.class_table("sex").sum(axis=1).to_dict() == birds()["sex"].value_counts().to_dict()


def test_categories_keep_their_case_in_training_and_match_in_any_case_later():
    table = birds().assign(gene=["Aa", "AA", "aa"] * 50)
    atlas = kartta.fit(table, categorical=["sex", "gene"])
    assert atlas.sample.notes == ["Column 'gene' has 'AA' and 'Aa' as different categories."]
    assert np.array_equal(atlas.scaled(table.assign(sex=table["sex"].str.upper())), atlas.scaled(table))


@pytest.mark.parametrize("k", [1, 2, 3, 7])
def test_cluster_tables_agree_with_the_rows_for_any_cut(atlas, k):
    cut = atlas.recut(k)
    groups = birds().groupby(cut.assign(birds())["cluster"])
    table = cut.cluster_table()
    assert cut.som.weights_ is atlas.som.weights_
    assert table["rows"].tolist() == groups.size().tolist() == sorted(groups.size(), reverse=True)
    np.testing.assert_allclose(table[MEASURES], groups[MEASURES].mean())
    assert cut.sample.assigned["cluster"].value_counts().sort_index().tolist() == table["rows"].tolist()
    assert all(set(ids) <= set(rows["ring"]) for ids, (_, rows) in zip(cut.typical_rows, groups, strict=True))


def test_untrained_columns_are_counted_and_compared(atlas):
    counts = pd.crosstab(birds()["species"], atlas.sample.assigned["unit"])
    assert (atlas.class_table("species").loc[counts.index, counts.columns] == counts).all(axis=None)
    assert [test.name for test in atlas.comparisons if test.adjusted_p < 0.001] == ["species"]
    means = birds().groupby(atlas.sample.assigned["unit"])["mass"].mean()
    np.testing.assert_allclose(atlas.coloring("mass").values[means.index], means)


def test_names_reach_every_table_and_belong_to_one_cut(atlas):
    named = atlas.rename({1: "Large"})
    assert named.cluster_names == ["Cluster 0", "Large", "Cluster 2"]
    for table in (named.assign(birds()), named.sample.assigned, named.unit_table(), named.cluster_table()):
        assert table["cluster_name"].eq("Large").tolist() == table["cluster"].eq(1).tolist()
    assert named.summary()["clusters"][1]["name"] == "Large"
    assert named.recut(2).cluster_names == ["Cluster 0", "Cluster 1"]
    with pytest.raises(UsageError, match="same name"):
        named.rename({0: "Large"})


@pytest.mark.parametrize("options", [{}, {"transform": "log1p"}])
def test_a_fault_in_the_training_table_is_flagged_with_its_value(options):
    table = birds()
    table.loc[20, "depth"] = 1800
    atlas = kartta.fit(table, **options)
    assert atlas.sample.most_novel[0] == 20
    for assigned in (atlas.sample.assigned, atlas.assign(table)):
        assert assigned.loc[20, "novel_because"].startswith("depth 1800 (expected ")
    assert atlas.n_novel == atlas.sample.assigned["novel"].sum() < 10


def test_the_false_alarm_rate_holds_for_fresh_rows():
    flagged = kartta.fit(birds(1500), false_alarm_rate=0.1).assign(birds(3000, seed=1))["novel"]
    assert 0.06 < flagged.mean() < 0.14


def test_a_fixed_threshold_is_a_distance(atlas):
    for assigned in (
        kartta.fit(birds(), threshold=0.3).sample.assigned,
        atlas.with_threshold(0.3).assign(birds()),
    ):
        assert assigned["novel"].equals(assigned["distance"] > 0.3)
        assert 0 < assigned["novel"].mean() < 1


def test_a_given_som_decides_the_training_and_is_left_unfitted():
    steps = []
    som = SOM((4, 4), topology="rect", epochs=3, callback=lambda snapshot: steps.append(snapshot.step))
    atlas = kartta.fit(birds(), som=som)
    assert (atlas.grid.topology, steps) == ("rect", [1, 2, 3])
    assert not hasattr(som, "weights_")
