import numpy as np
import pandas as pd
import pytest
from samples import MEASURES, birds

import kartta
from kartta import DataError, UsageError
from kartta.atlas.role import Role


def test_only_measurements_are_trained_on_by_default():
    table = birds().assign(n=np.arange(1, 151), siteCode=7, plot_id=np.arange(150) % 9, blank=np.nan)
    roles = kartta.fit(table).roles
    assert (roles.numeric, roles.id) == (MEASURES, "ring")
    assert roles.others == {
        "species": Role.TEXT,
        "sex": Role.TEXT,
        "year": Role.YEAR_LIKE,
        "n": Role.COUNTER,
        "siteCode": Role.CODE_LIKE,
        "plot_id": Role.ID_LIKE,
        "blank": Role.EMPTY,
    }


@pytest.mark.parametrize("name", ["acid", "humidity", "visits per year", "eggs/year", "age_years", "codeine"])
def test_a_count_whose_name_only_resembles_a_code_is_trained_on(name):
    assert name in kartta.fit(birds().assign(**{name: np.arange(150) % 7})).features


@pytest.mark.parametrize(
    ("use", "features"),
    [
        ("bill,mass", ["bill", "mass"]),
        ([" BILL", "year"], ["bill", "year"]),
        ("depth:mass", ["depth", "flipper", "mass"]),
        ("*l*", ["bill", "flipper"]),
        ("mass:year", ["mass"]),
        (["mass", "sex"], ["mass", "sex=female", "sex=male"]),
    ],
)
def test_use_takes_names_patterns_and_ranges(use, features):
    assert kartta.fit(birds(), use=use).features == features


def test_a_name_wins_over_its_reading_as_a_list_range_or_pattern():
    table = birds().rename(columns={"bill": "C:N", "depth": "a, b", "mass": "mass [g]"})
    assert kartta.fit(table, use=["C:N", "a, b", "*[g]"]).features == ["C:N", "a, b", "mass [g]"]


def test_a_stray_cell_matters_only_in_a_column_to_train_on(tmp_path):
    table = birds().astype({"mass": object})
    table.loc[70, "mass"] = "12 kg?"
    table.to_csv(path := tmp_path / "birds.csv", index=False)
    for options in ({}, {"use": "bill:mass"}, {"label": "species"}):
        with pytest.raises(DataError, match="mass"):
            kartta.fit(path, **options)
    for options in ({"use": "bill:flipper"}, {"ignore": "ma*"}):
        assert kartta.fit(path, **options).features == MEASURES[:3]


def test_an_index_of_names_is_the_id_and_is_never_trained_on():
    named = birds().set_index("ring")
    assert kartta.fit(named).sample.ids[:2] == ["R0000", "R0001"]
    assert "ring" not in named.columns
    assert kartta.fit(birds().set_index("mass")).features == MEASURES[:3]


def test_results_are_not_trained_on_again(tmp_path):
    kartta.fit(birds(), rows_to=tmp_path / "rows.csv")
    assert kartta.fit(tmp_path / "rows.csv").features == MEASURES


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"label": "specis"}, "did you mean 'species'"),
        ({"use": "z*"}, "no such column"),
        ({"use": "bill", "ignore": "bill"}, "both ignore= and use="),
        ({"label": "sex", "categorical": "sex"}, "both label= and categorical="),
        ({"weight": {"year": 2}}, "not trained on"),
        ({"weight": {"bill": 0}}, "ignore="),
        ({"scale": "robust"}, "scale="),
        ({"shape": (100_000, 100_000)}, "limit"),
        ({"shape": (2, 2), "clusters": 5}, "4 units"),
        ({"clusters": 151}, "clusters= is more than the table's 150 rows"),
        ({"false_alarm_rate": 5}, "false_alarm_rate="),
        ({"names": {7: "x"}}, "no cluster 7"),
        ({"labels": "species"}, "no option 'labels'"),
        ({"scheduler": "tcp://127.0.0.1:1"}, "Parquet"),
    ],
)
def test_an_impossible_option_names_its_cause(options, cause):
    with pytest.raises(UsageError, match=cause):
        kartta.fit(birds(), **options)


@pytest.mark.parametrize(
    ("table", "options", "cause"),
    [
        (birds()[["ring", "sex"]], {}, "no numeric column"),
        (birds().iloc[:0], {}, "no rows"),
        (birds().assign(mass=np.inf), {}, "mass"),
        (birds().assign(mass=-1.5), {"transform": "log1p"}, "'mass' has -1.5"),
        (birds(1200), {"categorical": "ring"}, "more than 1,000"),
        (birds(1200), {"label": "ring"}, "id="),
        (pd.DataFrame(np.zeros((5, 2))), {"transform": "hellinger"}, "all zeros"),
    ],
)
def test_bad_data_names_its_cause(table, options, cause):
    with pytest.raises(DataError, match=cause):
        kartta.fit(table, **options)


def test_many_numbered_classes_are_not_averaged():
    rng, variety = np.random.default_rng(0), np.arange(400) % 40
    table = pd.DataFrame(rng.normal(size=(400, 4)) + 20 * rng.normal(size=(40, 4))[variety]).add_prefix("x")
    table = table.assign(variety=variety, age=(table["x0"] + rng.normal(0, 5, 400)).round())
    atlas = kartta.fit(table, label=["variety", "age"], cluster_method="ward")
    assert atlas.colorings["age"].levels is None
    assert (atlas.assign(table)["predicted_variety"] == variety).mean() > 0.8
