import numpy as np
import pandas as pd
import pytest
from column_kinds import MEASURED, NOT_MEASURED
from samples import MEASURES, birds

import kartta
from kartta.atlas.column_stats import ColumnStats
from kartta.atlas.columns import choose_roles
from kartta.atlas.non_measurements import non_measurements
from kartta.atlas.options import FitOptions
from kartta.tables import open_table


def roles_of(frame, **options):
    with open_table(frame) as table:
        return choose_roles(table, ColumnStats.of(table, table, (), 0), FitOptions(**options))


def trained_among(columns, n_rows):
    """The names that are trained on, each in a table of its own."""
    rng = np.random.default_rng(0)
    frames = {n: pd.DataFrame({name: make(rng, n_rows)}) for n, (name, make) in enumerate(columns)}
    with open_table(pd.concat(frames.values(), axis=1, ignore_index=True)) as table:
        stats = ColumnStats.of(table, table, (), 0)
    trained = []
    for n, (name, _) in enumerate(columns):
        own = ColumnStats(frames[n], stats.facts.iloc[[n]].set_axis([name]), {})
        trained += [] if non_measurements(own, [name]) else [name]
    return trained


def test_one_shuffled_column_numbers_the_rows_and_several_rank_them():
    rng = np.random.default_rng(0)
    table = birds()[MEASURES].assign(x=rng.permutation(150) + 1)
    assert roles_of(table).numeric == MEASURES
    ranked = table.assign(y=rng.permutation(150) + 1, nr=rng.permutation(150) + 1)
    assert roles_of(ranked).numeric == [*MEASURES, "x", "y"]


@pytest.mark.parametrize("n_rows", [150, 2000])
def test_numbers_that_are_not_measurements_stay_out(n_rows):
    # "hired" has the values of an income and a name on no list, and 2,000 weeks run past the year 2050.
    assert set(trained_among(NOT_MEASURED, n_rows)) <= {"hired", "week ending"}


@pytest.mark.parametrize("n_rows", [12, 150, 2000])
def test_measurements_stay_in(n_rows):
    assert trained_among(MEASURED, n_rows) == [name for name, _ in MEASURED]


@pytest.mark.parametrize(
    ("name", "pattern", "is_id"),
    [
        ("station", "S{}", True),
        ("contact", "user{}@example.org", False),
        ("x", "123-45-{:04}", False),
        ("Паспорт", "AB{}", False),
        ("remark", "{} " + "and so on " * 9, False),
    ],
)
def test_a_personal_column_is_never_guessed_to_be_the_id(name, pattern, is_id):
    table = birds()[MEASURES]
    table.insert(0, name, [pattern.format(n) for n in range(150)])
    assert (roles_of(table).id == name) is is_id
    assert roles_of(table[[*MEASURES, name]]).id is None
    assert roles_of(table, id=name).id == name


def test_a_label_of_codes_holds_classes_however_many():
    codes = np.arange(150) % 40
    atlas = kartta.fit(birds().assign(site=codes, age=codes), label="site,age")
    assert len(atlas.coloring("site").levels) == 40 and atlas.coloring("age").levels is None


def test_the_headline_names_a_column_that_alone_parts_the_clusters(tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(200, 4)), columns=["a", "b", "c", "unit type"])
    table["unit type"] += 30 * (np.arange(200) % 2)
    atlas = kartta.fit(table)
    sentence = "The clusters differ in one column alone: unit type."
    assert atlas.n_clusters == 2 and atlas.summary()["verdict"]["headline"].endswith(sentence)
    atlas.recut(6).save(tmp_path / "m.kartta")
    loaded = kartta.load(tmp_path / "m.kartta")
    assert "alone" not in loaded.verdict.headline and loaded.recut(2).verdict.headline.endswith(sentence)
    assert kartta.fit(table.assign(a=table["a"] + table["unit type"])).verdict.lone_column is None
