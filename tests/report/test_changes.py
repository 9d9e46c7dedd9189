"""The report of new rows opens with what changed, in figures that the assigned table gives too."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import kartta
from kartta.report import render_report
from kartta.report.changes import blamed_columns
from kartta.report.layers import overview_layers


def plant(n_rows, seed):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(n_rows, 3)) + (50, 20, 80) + 8 * (np.arange(n_rows)[:, None] % 2)
    return pd.DataFrame(values.round(2), columns=["flow", "flow (out)", "heat"])


@pytest.fixture(scope="module")
def atlas():
    return kartta.fit(plant(300, 0), shape=(5, 6))


@pytest.fixture(scope="module")
def new():
    """The second mode only, with one column raised in 40 rows and another swinging in 20."""
    table = plant(200, 1)[1::2].reset_index(drop=True)
    table.loc[:39, "flow (out)"] += 30
    table.loc[40:59, "heat"] += np.resize([40, -40], 20)
    return table


def test_the_cover_and_the_tables_say_what_changed(open_atlas, atlas, new):
    assigned = atlas.assign(new)
    page = open_atlas(atlas, 390, rows=atlas.place(new))
    lede, n_novel = page.inner_text(".lede"), assigned["novel"].sum()
    blamed = [row.split("\t") for row in page.locator("#blamed tbody tr").all_inner_texts()]
    shares = [row.split("\t")[1:] for row in page.locator(".shares:visible tbody tr").all_inner_texts()]

    assert lede.startswith(f"That is {n_novel}%, ")
    assert "flow (out) (higher)" in lede and "heat (both ways)" in lede and "changed most" in lede
    name, share, _, mean, training = blamed[0]
    named = assigned["novel_because"].str.contains("flow (out)", regex=False)
    assert (name, share) == ("flow (out)", f"{named.sum() / n_novel:.0%}")
    assert float(mean) == pytest.approx(new[name][named].mean(), rel=0.005)
    assert float(training) == pytest.approx(plant(300, 0)[name].mean(), rel=0.005)
    counts = np.bincount(assigned["cluster"], minlength=2)
    assert shares == [[f"{n}%", "50%", f"{n - 50:+}".replace("-", "−")] for n in counts]
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_one_line_of_the_maps_own_verdict_stays(atlas, new):
    poor = replace(atlas, verdict=replace(atlas.verdict, topographic_error=0.9))

    good, bad = (render_report(each, atlas.place(new), applied=True) for each in (atlas, poor))

    assert "Trust in the map: good" in good and "carries over" not in good
    assert "Trust in the map: poor" in bad and "Do not rely on this" in bad


def test_a_sample_of_a_large_table_stands_for_all_its_novel_rows(atlas):
    table = plant(60_000, 2)
    table.loc[:5999, "flow"] += 30
    table.loc[6000:6299, "heat"] += 300  # the worst rows, which a sample always has
    rows = atlas.place(table)

    shares = {column["name"]: column["share"] for column in blamed_columns(atlas, rows)}
    layer = next(layer for layer in overview_layers(atlas, rows, True) if layer.name == "Novel rows")

    reasons = atlas.assign(table).query("novel")["novel_because"]
    assert not rows.complete
    assert shares["heat"] == pytest.approx(reasons.str.contains("heat").mean(), abs=0.01)
    assert f"a sample: {layer.values.sum():,.0f} of the {len(reasons):,} novel rows" in layer.meaning


def test_a_blamed_category_is_given_by_its_share():
    table = plant(300, 0).assign(valve=["open", "shut"] * 150)
    atlas = kartta.fit(table, categorical="valve", shape=(4, 5))

    blamed = blamed_columns(atlas, atlas.place(table[:40:2].assign(valve="shut")))

    assert blamed[0] == {"name": "valve", "share": 1, "shift": "shut", "new": "100%", "training": "50%"}


def test_columns_that_match_by_position_are_listed_and_blamed(new):
    atlas = kartta.fit(plant(300, 0).to_numpy(), shape=(4, 5))
    rows = atlas.place(new)

    assert blamed_columns(atlas, rows)[0]["name"] == atlas.features[1]
    assert '"name":"flow (out)"' in render_report(atlas, rows, applied=True)
