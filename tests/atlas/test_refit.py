"""A refit keeps cluster numbers and names with their rows."""

import numpy as np
import pandas as pd
import pytest

import kartta
from kartta.analysis.shapes import smaller_shapes
from kartta.atlas.refit import check_names_follow

CENTRES = {"a": [0, 0, 0, 0], "b": [9, 0, 9, 0], "c": [0, 9, 0, 9], "d": [20, 20, -9, -9]}


def groups(seed=0, **sizes):
    kinds = np.repeat(list(sizes), list(sizes.values()))
    values = np.array([CENTRES[kind] for kind in kinds]) + np.random.default_rng(seed).normal(
        size=(len(kinds), 4)
    )
    return pd.DataFrame(values, columns=list("wxyz")).assign(kind=kinds, secret="hush")


@pytest.fixture(scope="module")
def first():
    return kartta.fit(groups(a=90, b=80, c=70), label="kind", ignore="secret", names=list("abc"))


def test_names_numbers_and_layout_stay_when_the_sizes_turn_round(first, tmp_path):
    table = groups(1, a=70, b=90, c=120)
    later = kartta.fit(table, like=first, rows_to=tmp_path / "rows.csv")
    later.save(tmp_path / "m")
    rows = pd.read_csv(tmp_path / "rows.csv")
    assert rows["cluster_name"].tolist() == rows["previous_name"].tolist() == table["kind"].tolist()
    assert kartta.load(tmp_path / "m").assign(table)["cluster_name"].tolist() == table["kind"].tolist()
    assert np.mean(later.unit_clusters == first.unit_clusters) > 0.85
    assert np.array_equal(later.scaled(table), first.scaled(table))
    assert later.move_table()[["rows", "change"]].to_numpy().tolist() == [
        [n, "stayed"] for n in (70, 90, 120)
    ]
    assert (later.roles.labels, "secret" in later.roles.by_column) == (["kind"], False)


def test_a_new_group_does_not_take_the_name_of_one_that_is_gone(first):
    table = groups(1, b=80, c=70, d=100)
    later = kartta.fit(table, like=first)
    assert later.cluster_names == ["Cluster 0", "b", "c"]
    assert later.cluster_sizes.tolist() == [100, 80, 70]
    assert later.moves.sentences(later.cluster_names)[1:] == ["New: Cluster 0.", "Gone: the earlier a."]
    with pytest.raises(
        kartta.UsageError, match="Cluster 0 does not hold the rows that the earlier model names a"
    ):
        kartta.fit(table, like=first, names={0: "a"})


def test_a_group_that_drifts_keeps_its_name(first):
    table = groups(1, a=90, b=80, c=70)
    table.loc[table["kind"] == "b", "x"] -= 5
    assert kartta.fit(table, like=first).assign(table)["cluster_name"].tolist() == table["kind"].tolist()


@pytest.mark.parametrize("k", [2, 4])
def test_in_another_cut_a_name_goes_only_to_its_own_rows(first, k):
    table = groups(1, a=70, b=90, c=120)
    later = kartta.fit(table, like=first, clusters=k)
    shares = pd.crosstab(later.assign(table)["cluster_name"], table["kind"], normalize="index")
    assert later.n_clusters == k
    assert len(later.names) >= 2
    assert all(shares.at[name, name] > 0.5 for name in later.names.values())


def test_a_name_by_number_is_refused_where_it_would_change_rows(first, tmp_path):
    first.save(tmp_path / "m")
    check_names_follow(tmp_path / "m", first)
    turned = kartta.fit(groups(1, a=70, b=90, c=120), names=list("abc"))
    with pytest.raises(kartta.UsageError, match="Cluster 0 no longer holds the rows that are named a"):
        check_names_follow(tmp_path / "m", turned)
    check_names_follow(tmp_path / "m", turned.rename(list("cba")))


@pytest.mark.parametrize("option", [{"shape": (3, 3)}, {"use": "x"}, {"transform": "log1p"}])
def test_what_the_model_settles_cannot_be_given(first, option):
    with pytest.raises(kartta.UsageError, match="like= settles"):
        kartta.fit(groups(a=20), like=first, **option)


def test_shapes_are_compared_as_their_own_fits_would_be_judged():
    table = groups(a=40, b=40)
    atlas = kartta.fit(table, shape=[(1, 2), (4, 5), (2, 2)], threshold=3)
    compared = atlas.shape_table().set_index("shape")
    assert compared.index[compared["kept"]].tolist() == [compared["held_out_error"].idxmin()] == ["4x5"]
    alone = kartta.fit(table, shape=(2, 2), threshold=3).verdict
    assert compared.at["2x2", "held_out_error"] == pytest.approx(alone.held_out_error)
    assert "--shape 1x2 --shape 4x5 --shape 2x2" in atlas.origin["command"]


@pytest.mark.parametrize(("n_columns", "seed"), [(3, 0), (40, 1)])
def test_a_smaller_map_is_advised_only_if_it_does_better(n_columns, seed):
    rows = np.random.default_rng(seed).normal(size=(30, n_columns))
    verdict = kartta.fit(rows, shape=(8, 8), threshold=3).verdict
    smaller = kartta.fit(rows, shape=verdict.smaller_shape, threshold=3).verdict
    assert ("A smaller map" in repr(verdict)) == (smaller.held_out_error < verdict.held_out_error)
    assert verdict.smaller_error == pytest.approx(smaller.held_out_error)


def test_smaller_shapes_keep_their_kind():
    assert smaller_shapes((1, 12)) == [(1, 6), (1, 4)]
    assert smaller_shapes((2, 2)) == []
