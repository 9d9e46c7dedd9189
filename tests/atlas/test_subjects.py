"""In a table with several rows for each subject, tests count the subjects, and folds hold out whole ones."""

import numpy as np
import pandas as pd
import pytest

import kartta
from kartta.analysis import find_dependence
from kartta.analysis.autocorrelation import centred_levels, design_effect, intraclass_correlation
from kartta.atlas import training_rows
from kartta.atlas.columns import Roles
from kartta.atlas.role import Role
from kartta.atlas.subjects import groupings, likeness, nesting, subjects_of


def visits(rng, n_patients, n_visits=10):
    """Shuffled rows of patients who differ far more than their visits do."""
    who = rng.permutation(np.repeat(range(n_patients), n_visits))
    levels = rng.normal(size=(n_patients, 6))
    levels[:, 0] += 8 * (np.arange(n_patients) % 2)
    table = pd.DataFrame(levels[who] + rng.normal(0, 0.15, (len(who), 6)), columns=list("abcdef"))
    coins = {f"coin{n}": rng.choice(["heads", "tails"], n_patients)[who] for n in range(8)}
    return table.assign(patient=[f"P{n}" for n in who], ward=np.where(who % 2, "east", "west"), **coins)


@pytest.fixture(scope="module")
def table():
    return visits(np.random.default_rng(0), 60)


@pytest.fixture(scope="module")
def atlas(table):
    return kartta.fit(table, clusters=4)


def found(atlas):
    return [test.name for test in atlas.comparisons if test.adjusted_p < 0.05]


def test_a_coin_tossed_for_each_patient_is_no_finding(atlas, tmp_path):
    assert sum(test.independent_p < 0.001 for test in atlas.comparisons) > 4
    atlas.save(tmp_path / "model.kartta")
    loaded = kartta.load(tmp_path / "model.kartta")
    assert found(atlas) == found(loaded) == ["ward"]
    assert loaded.verdict.dependence == "grouped" and "share an id" in repr(loaded.verdict)


@pytest.mark.parametrize("stacked", [False, True], ids=["subjects", "files"])
def test_a_saved_model_keeps_the_inflations_where_nothing_drifts(table, tmp_path, monkeypatch, stacked):
    monkeypatch.setattr(training_rows, "drifts", lambda _: False)
    rows = table.loc[:, :"coin0"]
    parts = {name: part.drop(columns="patient") for name, part in rows.groupby("patient")}
    atlas = kartta.fit(parts if stacked else rows, clusters=4)
    atlas.save(tmp_path / "model.kartta")
    for k in 4, 3:
        ours, theirs = (
            {test.name: test.inflation for test in each.recut(k).comparisons}
            for each in (atlas, kartta.load(tmp_path / "model.kartta"))
        )
        assert ours["coin0"] > 5 and theirs == pytest.approx(ours)


def test_new_patients_raise_few_alarms(atlas):
    assert atlas.assign(visits(np.random.default_rng(1), 1000, 1))["novel"].mean() < 0.05


def test_the_order_of_the_rows_does_not_change_the_flags(atlas, table):
    backward = kartta.fit(table[::-1], clusters=4).sample.assigned["novel"]
    assert backward.tolist()[::-1] == atlas.sample.assigned["novel"].tolist()


def test_folds_keep_subjects_whole_only_if_their_rows_are_alike(table):
    subjects, rows = pd.factorize(table["patient"])[0], table[list("abcdef")].to_numpy()
    folds = find_dependence(rows, subjects=subjects).split(np.arange(600), 5)
    assert pd.Series(folds).groupby(subjects).nunique().max() == 1 and set(np.bincount(folds)) == {120}
    assert find_dependence(rows, subjects=np.roll(subjects, 1)).kind == "independent"


def test_a_series_in_batches_stays_a_series():
    walk = np.random.default_rng(0).normal(size=(600, 3)).cumsum(axis=0)
    assert find_dependence(walk, subjects=np.arange(600) // 10).kind == "serial"


def test_the_intraclass_correlation_is_the_subjects_share_of_the_variance():
    rng = np.random.default_rng(0)
    subjects = rng.integers(2000, size=10_000)
    column = rng.normal(size=2000)[subjects] + rng.normal(0, 2, 10_000)
    column[::7] = np.nan
    assert intraclass_correlation(column[:, None], subjects) == pytest.approx(1 / 5, abs=0.03)
    assert intraclass_correlation(centred_levels(subjects % 3), subjects) == pytest.approx(1)


def test_large_subjects_weigh_more_in_the_design_effect():
    sizes = np.tile([1, 1, 9, 9], 50)
    subjects = np.repeat(range(200), sizes)
    assert design_effect(subjects % 2, subjects) == pytest.approx(sizes @ sizes / sizes.sum(), rel=0.01)


@pytest.mark.parametrize(
    ("role", "values", "n_subjects"),
    [
        (Role.ID_LIKE, np.arange(200) // 10, 20),
        (Role.TEXT, np.arange(200) // 5, 40),
        pytest.param(
            Role.ID_LIKE, np.where(np.arange(200) < 180, np.arange(200) // 10, np.nan), 38, id="gaps"
        ),
        pytest.param(Role.TEXT, np.arange(200) // 10, 0, id="classes"),
        pytest.param(Role.ID_LIKE, np.arange(200) % 190, 0, id="a few entered twice"),
        pytest.param(Role.TEXT, np.arange(200).clip(0, 60), 0, id="mostly one value"),
        pytest.param(Role.YEAR_LIKE, np.arange(200) // 5, 0, id="years"),
    ],
)
def test_which_column_names_subjects(role, values, n_subjects):
    name = "Patient" if role is Role.ID_LIKE else "who"
    roles = Roles([], [], None, [], {name: role})
    subjects = subjects_of(groupings(pd.DataFrame({name: values}), roles), roles)
    assert (0 if subjects is None else len(set(subjects))) == n_subjects


def test_a_column_of_whole_groups_counts_the_coarsest_that_it_is_no_name_for():
    n = np.random.default_rng(0).permutation(480)
    rows = pd.DataFrame({"class": n // 10, "school": n // 40})
    classes = {"head": 11 - n // 40, "seat": n % 10, "private": np.where(n % 7, n // 40 % 2, -1)}
    groups = groupings(rows, Roles([], [], None, [], dict.fromkeys(["school", "class"], Role.TEXT)))
    found = nesting(groups, {"budget": n // 40 * 1.5, "height": n / 7}, classes)
    assert {name: len(set(each)) for name, each in found.items()} == {"budget": 12, "head": 48, "private": 12}
    assert likeness(groups["school"], {}, classes) == pytest.approx({"seat": 0, "private": 1})


@pytest.mark.parametrize("name", ["subject", "Station", "plot_id"])
def test_a_number_with_a_letter_among_those_of_subjects_stays_as_written(tmp_path, name):
    rows = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 2)), columns=["x", "y"])
    rows.insert(0, name, subjects := [*map(str, range(1, 30)), "29a"])
    rows.to_csv(tmp_path / "t.csv", index=False)
    atlas = kartta.fit(tmp_path / "t.csv", rows_to=tmp_path / "rows.csv")
    assert list(atlas.roles.trained) == ["x", "y"]
    assert pd.read_csv(tmp_path / "rows.csv")[name].tolist() == subjects
