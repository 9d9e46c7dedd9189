import numpy as np
import pandas as pd
import pytest
from samples import MEASURES, birds

import kartta
from kartta import UsageError, plot
from kartta.atlas.role import Role
from kartta.plot.colors import DateScale

EPOCH = pd.Timestamp("1970-01-01")


def dated(n=150, seed=0):
    """Each species was seen in a year of its own. Day 9999 is among them, and is no code."""
    table = birds(n, seed)
    days = 9999 + 365 * table["species"].factorize(sort=True)[0] + np.arange(n) * 7 % 40
    return table[MEASURES].assign(seen=EPOCH + pd.to_timedelta(days, unit="D"))


def days(dates):
    return (pd.to_datetime(dates) - EPOCH) / pd.Timedelta(days=1)


def tick_texts(ax):
    return [label.get_text() for label in ax.child_axes[0].get_xticklabels()]


def test_a_date_colours_the_map_and_is_not_trained_on(tmp_path):
    table = dated()
    table.loc[[3, 4], "seen"] = [pd.NaT, pd.Timestamp("9999-12-31")]
    atlas = kartta.fit(table)
    assert (atlas.features, atlas.roles.others) == (MEASURES, {"seen": Role.DATE})
    expected = days(table["seen"].drop(4)).groupby(atlas.sample.assigned["unit"]).mean()
    np.testing.assert_allclose(atlas.coloring("seen").values[expected.index], expected)
    atlas.save(tmp_path / "m.kartta")
    loaded = kartta.load(tmp_path / "m.kartta")
    assert loaded.coloring("seen").dates and loaded.with_rows(table).coloring("seen").dates
    assert all(text.startswith("199") for text in tick_texts(plot.column(loaded, "seen", ax=plot.new_axes())))


def test_a_date_that_is_named_trains_as_days(tmp_path):
    table, new = dated(), dated(30, 1)
    table.assign(seen=table["seen"].dt.strftime("%d-%b-%y")).to_csv(tmp_path / "t.csv", index=False)
    kartta.fit(tmp_path / "t.csv", use=[*MEASURES, "seen"]).save(tmp_path / "m.kartta")
    atlas = kartta.load(tmp_path / "m.kartta")
    as_days = kartta.fit(table.assign(seen=days(table["seen"])), use=[*MEASURES, "seen"])
    assert atlas.preprocessor.dates == ["seen"] and not atlas.codes
    np.testing.assert_allclose(atlas.som.weights_, as_days.som.weights_)
    np.testing.assert_allclose(atlas.scaled(new), as_days.scaled(new.assign(seen=days(new["seen"]))))
    means = table["seen"].groupby(atlas.assign(table)["cluster"]).mean()
    assert atlas.cluster_table()["seen"].tolist() == means.dt.date.tolist()
    trait = next(trait for trait in atlas.profiles[means.argmax()].traits if trait.name == "seen")
    assert trait.word == "late" and trait.text.startswith(f"mean {means.max():%Y-%m-%d} against 199")
    assert tick_texts(plot.component(atlas, "seen", ax=plot.new_axes()))[0].startswith("199")
    with pytest.raises(UsageError, match="'seen' holds dates"):
        kartta.fit(table, use="bill,seen", transform="log1p")


@pytest.mark.parametrize(
    ("start", "end", "texts"),
    [
        ("1987-05-01", "2021-01-01", ["1990", "2000", "2010", "2020"]),
        ("2012-08-01", "2014-06-29", ["2013-01", "2013-07", "2014-01"]),
        ("2021-03-04 05:00", "2021-03-07 01:00", ["2021-03-05", "2021-03-06", "2021-03-07"]),
        ("2021-03-04 05:10", "2021-03-04 08:20", ["06:00", "07:00", "08:00"]),
        ("2021-03-04", "2021-03-04", ["2021-03-04"]),
    ],
)
def test_ticks_are_round_dates(start, end, texts):
    assert [text for _, text in DateScale(days(start), days(end)).ticks()] == texts
