"""Every figure of the groups against a group-by of the rows."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import stats

import kartta
from kartta import plot
from kartta.analysis.resampling import Budget
from kartta.atlas.results import write_results
from kartta.atlas.training_rows import following_columns

SPECIES = list("abcde")


@pytest.fixture(scope="module")
def sites():
    rng, kinds = np.random.default_rng(0), np.repeat([0, 1, 2], 100)
    means = np.array([[40, 9, 1, 0.2, 5], [2, 30, 20, 0.2, 5], [1, 1, 8, 25, 5]])[kinds]
    table = pd.DataFrame(rng.poisson(means), columns=SPECIES)
    table.iloc[7] = 0
    return table.assign(
        habitat=np.array(["rapid", "pool", "bank"])[np.where(rng.random(300) < 0.2, 0, kinds)],
        depth=np.where(rng.random(300) < 0.1, np.nan, rng.normal(size=300) + 3 * kinds),
        drift=rng.normal(size=300).cumsum(),
        soil=["RARE", *rng.choice(["clay", "sand"], 299)],
    )


@pytest.fixture(scope="module", autouse=True)
def small_sample():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("kartta.atlas.column_stats.TABLE_BUDGET", Budget(150))
        yield


@pytest.fixture(scope="module")
def atlas(sites, small_sample):
    return kartta.fit(sites, use=SPECIES, label="habitat", transform="hellinger", clusters=3, shape=(6, 9))


@pytest.fixture(scope="module")
def loaded(atlas, tmp_path_factory):
    atlas.save(path := tmp_path_factory.mktemp("groups") / "model.kartta")
    return kartta.load(path)


def placed(atlas, sites):
    return sites.assign(cluster=atlas.assign(sites)["cluster"]).query("cluster >= 0")


@pytest.mark.parametrize("again", [False, True])
def test_the_files_equal_a_group_by_though_the_table_is_larger_than_the_sample(
    atlas, loaded, sites, again, tmp_path
):
    atlas = loaded.recut(5).with_rows(sites) if again else atlas
    assert len(atlas.unit_stats.rows.sampled_units) < len(sites)
    write_results(atlas, tmp_path, "csv")
    files = {path.stem: pd.read_csv(path) for path in tmp_path.glob("*.csv")}
    rows = placed(atlas, sites)
    groups, clusters = rows.groupby("cluster"), files["clusters"]

    for figure in ("mean", "median"):
        np.testing.assert_allclose(clusters[f"{figure}_depth"], groups["depth"].agg(figure))
    for name, level in (("soil", "clay"), ("habitat", "pool")):
        np.testing.assert_allclose(
            clusters[f"{name}={level}"], (rows[name] == level).groupby(rows["cluster"]).mean()
        )
    assert not any("RARE" in table.to_csv() for table in files.values())
    shares = pd.crosstab(rows["habitat"], rows["cluster"], normalize="index")
    np.testing.assert_allclose(files["shares"][atlas.cluster_names], shares)
    np.testing.assert_allclose(files["class_profiles"][SPECIES], sites.groupby("habitat")[SPECIES].mean())
    for by, table in (("cluster", rows), ("habitat", sites)):
        means = table.groupby(by)[SPECIES].mean()
        indval = means / means.sum() * (table[SPECIES] > 0).groupby(table[by]).mean()
        found = files["indicators"].query("by == @by").set_index("species").loc[SPECIES]
        np.testing.assert_allclose(found["indval"], indval.max())
        assert found["group"].tolist() == indval.idxmax().astype(str).tolist()
    tests = files["comparisons"].query("column == 'habitat'")
    assert len(tests) > 3
    assert tests["statistic"].iloc[0] == pytest.approx(
        stats.chi2_contingency(pd.crosstab(rows["habitat"], rows["cluster"]))[0]
    )


def test_hellinger_is_described_in_shares_and_classes_as_clusters_are(atlas, sites):
    totals = placed(atlas, sites).groupby("cluster")[SPECIES].sum()
    home = totals["a"].idxmax()
    assert f"a ({totals.at[home, 'a'] / totals.loc[home].sum():.0%}" in atlas.profiles[home].sentence
    assert atlas.class_profiles("habitat")["bank"].sentence.startswith("High d (")
    assert atlas.differences["depth"].startswith(f"highest in cluster {totals['d'].idxmax()} (mean ")


def test_a_loaded_model_leaves_out_what_it_cannot_give_exactly(atlas, loaded):
    blanks = 0
    for k in (3, 12, 30):
        ours, exact = (each.recut(k).by_cluster("depth") for each in (loaded, atlas))
        np.testing.assert_allclose(ours["mean"], exact["mean"].mask(ours["mean"].isna()))
        assert ours["mean"].notna().any() and ours["median"].isna().all()
        blanks += (ours["mean"].isna() & exact["mean"].notna()).sum()
    assert blanks and "median_depth" not in loaded.cluster_table()
    assert loaded.comparison_table().empty and loaded.indicator_table().empty
    assert loaded.class_profiles("habitat") == {}
    pd.testing.assert_frame_equal(loaded.share_table("habitat"), atlas.share_table("habitat"))


def test_a_cluster_of_one_or_two_rows_has_no_figures(atlas):
    finest = atlas.recut(atlas.clustering.most)
    few = finest.cluster_sizes < 3
    assert few.any() and finest.cluster_table()[["mean_drift", "median_drift", "soil=clay"]][few].isna().all(
        axis=None
    )


def test_drift_is_no_discovery_in_a_saved_model_either(atlas, loaded):
    for each in (atlas, loaded):
        tests = {test.name: test for test in each.comparisons}
        assert tests["drift"].independent_p < 0.001 and tests["drift"].adjusted_p > 0.05
        assert max(tests["depth"].adjusted_p, tests["habitat"].adjusted_p) < 1e-6


def test_the_boxes_are_the_quartiles_of_all_rows(atlas, sites):
    (ax,) = plot.boxes(atlas, ["depth"], figure=Figure())
    ends = [np.unique(box.get_path().vertices[:, 1]) for box in ax.patches]
    quartiles = placed(atlas, sites).groupby("cluster")["depth"].quantile([0.25, 0.75])
    np.testing.assert_allclose(np.ravel(ends), quartiles)


def test_the_dendrogram_names_every_cluster(loaded):
    ax = plot.dendrogram(loaded, first=1, ax=plot.new_axes())
    assert sorted(label.get_text() for label in ax.get_xticklabels()) == ["1", "2", "3"]
    assert len(ax.lines) == np.count_nonzero(loaded.hits) - 1


def test_a_map_of_an_untrained_column_shows_no_lone_row(atlas):
    ax = plot.column(atlas, "drift", ax=plot.new_axes())
    faces = next(each.get_array() for each in ax.collections if each.get_array() is not None)
    for unit in np.flatnonzero((atlas.hits > 0) & (atlas.hits < 3)):
        assert atlas.hits[np.isclose(faces.filled(np.nan), faces[unit])].sum() >= 3
    assert "RARE" not in str(plot.classes(atlas, "soil", ax=plot.new_axes()).get_legend_handles_labels()[1])


def test_the_columns_that_a_table_is_sorted_by_are_left_alone_unless_it_is_in_time():
    rows = np.arange(90)
    numbers, classes = (
        {"age": rows / 2, "tide": np.sin(rows / 9)},
        {"site": rows // 30, "shift": rows // 9 % 2},
    )
    assert set(following_columns(numbers, classes, rows >= 0, timed=False)) == {"tide", "shift"}
    assert len(following_columns(numbers, classes, rows >= 0, timed=True)) == 4
