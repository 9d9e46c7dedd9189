"""Blocks of columns, the names of their features, and a fit that is given its preprocessor and start."""

import numpy as np
import pandas as pd
import pytest
from samples import MEASURES, birds

import kartta
from kartta import DataError, UsageError
from kartta.atlas import Preprocessor
from kartta.tables import ReadOptions


def test_each_block_keeps_its_own_transform_and_weight(tmp_path):
    counts = np.random.default_rng(0).poisson([30, 9, 2], (150, 3))
    table = birds().assign(**dict(zip("abc", counts.T, strict=True)))
    prey = kartta.fit(table, use="a:c", transform="hellinger").preprocessor
    body = kartta.fit(table, use=["mass", "sex"], weight={"mass": 4}).preprocessor
    atlas = kartta.fit(table, preprocessor=Preprocessor([*body.blocks, *prey.blocks]), label="species")
    atlas.save(tmp_path / "m")

    mass = 2 * (table["mass"] - table["mass"].mean()) / table["mass"].std(ddof=0)
    expected = np.column_stack([mass, pd.get_dummies(table["sex"]), np.sqrt(counts / counts.sum(1)[:, None])])
    odd = table.head(1).assign(a=0, b=0, c=50)
    for each in (atlas, kartta.load(tmp_path / "m")):
        assert each.features == ["mass", "sex=female", "sex=male", "a", "b", "c"]
        np.testing.assert_allclose(each.scaled(table), expected, atol=1e-12)
        assert each.weights["mass"].between(3000, 6000).all()
        assert each.weights[list("abc")].sum(axis=1).between(0.9, 1).all()
        assert each.class_table("sex").sum(axis=1).to_dict() == table["sex"].value_counts().to_dict()
        assert "share of a 0 (expected 0.7" in each.assign(odd)["novel_because"].item()


def test_a_given_preprocessor_and_start_carry_a_map_on_to_new_rows():
    read = ReadOptions(missing=[-9])
    first = kartta.fit(birds(), categorical="year", shape=(4, 6), topology="rect", read=read)
    later = birds(200, seed=1).assign(mass=lambda table: table["mass"] + 100)
    later.loc[3, "bill"] = -9
    given = {"preprocessor": first.preprocessor, "start": first.som}

    still, second = kartta.fit(later, epochs=0, **given), kartta.fit(later, **given)

    assert np.array_equal(still.som.weights_, first.som.weights_)
    assert np.array_equal(second.sample.scaled, first.scaled(later), equal_nan=True)
    assert np.isnan(second.scaled(later)[3, 0])
    assert second.grid == first.grid
    assert second.quantization_error < still.quantization_error
    assert np.corrcoef(first.weights["mass"], second.weights["mass"])[0, 1] > 0.9
    assert second.origin["command"].endswith("# in Python, with preprocessor=..., start=...")


def test_a_given_preprocessor_or_start_must_suit_the_table_and_the_options():
    atlas = kartta.fit(birds())
    for table, options, error, cause in [
        (birds(), {"scale": "none"}, UsageError, "cannot go with scale="),
        (birds(), {"label": "mass"}, UsageError, "both label= and preprocessor="),
        (birds().drop(columns="mass"), {}, UsageError, "preprocessor= names 'mass'"),
        (birds().assign(mass="heavy"), {}, DataError, "'mass'"),
        (birds(), {"start": kartta.SOM()}, UsageError, "start= must be a fitted"),
        (birds(), {"start": atlas.som, "shape": (2, 2)}, UsageError, "must have shape"),
        (birds(), {"preprocessor": atlas}, UsageError, "must be a Preprocessor"),
    ]:
        with pytest.raises(error, match=cause):
            kartta.fit(table, **{"preprocessor": atlas.preprocessor} | options)
    with pytest.raises(UsageError, match=r"start= has \d features, and this table gives 2; .* preprocessor="):
        kartta.fit(birds(), use=["bill", "mass"], start=atlas.som)
    with pytest.raises(UsageError, match="no column twice"):
        Preprocessor([*atlas.preprocessor.blocks] * 2)


@pytest.mark.parametrize("role", ["use", "label"])
def test_a_column_and_a_level_of_the_same_name_stay_apart(role, tmp_path):
    table = birds()[MEASURES].assign(**{"s": ["x", "y", "y"] * 50, "s=x": np.linspace(100, 200, 150)})
    atlas = kartta.fit(table, categorical="s", **{role: "s=x"})
    atlas.save(tmp_path / "m")
    for each in (atlas, kartta.load(tmp_path / "m")):
        assert each.features[-2:] == ["s=x (level)", "s=y"]
        assert each.unit_table().columns.is_unique
        assert each.class_table("s").sum(axis=1).to_dict() == {"x": 50, "y": 100}
        assert np.nanmin(each.coloring("s=x").values) >= 100
        assert np.nanmax(each.coloring("s=x (level)").values) <= 1


def test_levels_of_two_columns_that_read_alike_stay_apart():
    table = birds()[MEASURES].assign(**{"a": ["b=c", "d", "d"] * 50, "a=b": ["c", "e"] * 75})
    atlas = kartta.fit(table, categorical=["a", "a=b"])
    assert atlas.features[4:] == ["a=b=c", "a=d", "a=b=c (level)", "a=b=e"]
    assert atlas.class_table("a=b").sum(axis=1).to_dict() == {"c": 75, "e": 75}
