"""Blocks of columns with their own transforms, and the columns and transforms that are chosen by default."""

import numpy as np
import pandas as pd
import pytest

import kartta
from kartta.atlas.opening import open_for_training
from kartta.atlas.options import FitOptions
from kartta.atlas.preparing import prepare


def prepared(table, **options):
    with open_for_training(table, asked := FitOptions(**options)) as opened:
        return prepare(opened, asked, "euclidean", 0)[1:]


def named(values, prefix):
    return pd.DataFrame(values).add_prefix(prefix)


def species(seed=0):
    rng = np.random.default_rng(seed)
    means = np.hstack([rng.lognormal(1.5, 1.2, (3, 10)), np.full((3, 70), 0.05)])
    return named(rng.poisson(means[np.arange(75) % 3]), "sp")


def sites():
    return species().join(named(np.random.default_rng(1).normal(50, 9, (75, 4)), "env"))


def test_a_composition_weighs_as_much_as_the_other_columns():
    table = sites()
    rows = prepared(table, transform={"sp*": "hellinger"}, weight={"sp*": 3})[1].transform(table)
    roots = np.sqrt(species().div(species().sum(axis=1), axis=0)).to_numpy()
    assert np.allclose(rows[:, :80], roots * np.sqrt(3 * 4 / roots.var(axis=0).sum()))
    assert np.allclose(rows[:, 80:].var(axis=0), 1)


def test_a_column_that_is_transformed_by_itself_still_weighs_as_one():
    table = sites().filter(like="env")
    assert np.allclose(prepared(table, transform="env1=log1p")[1].transform(table).var(axis=0), 1)


@pytest.mark.parametrize(("name", "cofactor"), [("asinh", 5), ("asinh:150", 150)])
def test_asinh_goes_there_and_back_through_a_model(name, cofactor, tmp_path):
    table = named(np.random.default_rng(0).normal(0, 300, (30, 3)), "cd")
    kartta.fit(table, transform=name, shape=(2, 3), threshold=1).save(tmp_path / "m")
    atlas = kartta.load(tmp_path / "m")
    assert np.allclose(atlas.scaled(table), np.arcsinh(table / cofactor))
    assert np.allclose(atlas.preprocessor.inverse_transform(atlas.scaled(table)), table)


def test_under_correlation_distance_follows_pearsons_r():
    table = named(np.vstack([np.random.default_rng(0).normal(5, 3, (6, 9)), np.full(9, 0.1)]), "t")
    rows = prepared(table, transform="correlation")[1].transform(table)
    assert np.allclose(np.square(rows[:6] - rows[0]).sum(axis=1), 18 * (1 - np.corrcoef(table[:6])[0]))
    assert np.isnan(rows[6]).all()


@pytest.mark.parametrize(
    "transform", ["sqrt", "asinh:0", ["log1p", "asinh"], ["sp*=log1p", "sp1=asinh"], "env1=correlation"]
)
def test_an_impossible_transform_is_refused(transform):
    with pytest.raises(kartta.UsageError, match="transform="):
        prepared(sites(), transform=transform)


def test_categorical_takes_ranges_and_patterns_which_pass_over_labels():
    table = named(np.random.default_rng(0).integers(0, 3, (30, 5)), "q").assign(x=np.linspace(0, 1, 30))
    assert prepared(table, categorical="q1:q3")[0].categorical == ["q1", "q2", "q3"]
    assert prepared(table, categorical="q?", label="q4")[0].categorical == ["q0", "q1", "q2", "q3"]


def test_species_get_hellinger_by_default_and_their_neighbours_do_not():
    table = sites()
    table.insert(0, "altitude", np.random.default_rng(0).integers(200, 900, 75))
    assert prepared(table)[1].shares == species().columns.tolist()
    assert prepared(table, transform="none")[1].shares == prepared(table, scale="zscore")[1].shares == []


def test_counts_that_differ_in_amount_and_flags_are_no_species():
    rng = np.random.default_rng(0)
    amounts = rng.poisson(np.outer(np.repeat([1, 6], 100), rng.lognormal(-2, 1, 40)))
    assert prepared(named(amounts, "item"))[1].shares == prepared(species().clip(0, 1))[1].shares == []


@pytest.mark.parametrize(
    ("names", "trained"),
    [
        (["decimalLatitude", "decimalLongitude", "x"], ["x"]),
        (["pickup_lat", "pickup_long", "long_side"], ["long_side"]),
        (["широта", "долгота", "x"], ["x"]),
        (["longitud", "lat_flex", "x"], ["longitud", "lat_flex", "x"]),
        (["lat", "lon"], ["lat", "lon"]),
    ],
)
def test_coordinates_stay_out_unless_nothing_else_is_left(names, trained):
    table = pd.DataFrame(np.random.default_rng(0).uniform(10, 50, (20, len(names))), columns=names)
    assert prepared(table)[0].trained == trained
