"""What the file holds, and what it must not."""

import json
import re

import numpy as np
import pandas as pd
import pytest

import kartta
from kartta.report import render_report
from kartta.report.drawing import drawing


def data_of(html):
    return json.loads(re.search(r'<script id="data"[^>]*>(.*?)</script>', html)[1])


def layer_of(html, name):
    return next(layer for layer in data_of(html)["layers"] if layer["name"] == name)


def test_a_small_table_gives_a_small_file_without_its_ignored_column(fitted):
    html = (fitted / "report.html").read_text(encoding="utf-8")

    assert len(html.encode()) < 500_000
    assert "Site-199" in html
    assert "landowner" not in html
    assert "Private person" not in html
    assert str(fitted.parent) not in html


@pytest.mark.parametrize("shape", [(2, 3), (15, 15)])
def test_without_rows_nothing_gives_a_single_row_away(sites, shape):
    table = sites.drop(columns="landowner").assign(
        fee=100.5, gear="net", name=lambda t: "Name of " + t["site"]
    )
    table.loc[0, ["depth", "fee", "gear", "habitat"]] = 7531, 4321.5, "dynamite", "cave"
    table.loc[0, "lone"] = 8765
    columns = {"use": ["depth", "pH", "flow", "lone"], "categorical": ["gear"], "label": ["habitat", "name"]}
    atlas = kartta.fit(table, id="site", shape=shape, scale="zscore", **columns)
    secrets = ["Site-", "dynamite", "cave", r"4321\.5", r"(?<![\d.])7,?531\b", r"(?<![\d.])8,?765\b"]

    with_rows, without = render_report(atlas, atlas.sample), render_report(atlas, None)

    assert [secret for secret in secrets if not re.search(secret, with_rows)] == [
        r"4321\.5"
    ]  # not trained on
    assert [secret for secret in secrets if re.search(secret, without)] == []
    assert data_of(without)["rows"] is None
    assert "riffle" in without
    fees = np.array(layer_of(without, "fee")["values"], float)
    np.testing.assert_array_equal(np.isnan(fees), atlas.hits < 3)


def test_similar_planes_stand_side_by_side():
    rng = np.random.default_rng(0)
    causes = rng.normal(size=(300, 2))
    table = pd.DataFrame({f"{'ab'[n % 2]}{n}": causes[:, n % 2] + rng.normal(0, 0.2, 300) for n in range(6)})

    names = re.findall(r'large map">(\w)', render_report(kartta.fit(table), None))

    assert "".join(names) in ("aaabbb", "bbbaaa")


def test_readings_tell_cells_apart_at_any_size_and_offset(sites):
    table = sites[["depth", "pH", "flow"]] * np.array([1e-12, 1, 1e20]) + np.array([0, 1e9, 0])
    atlas = kartta.fit(table.assign(constant=0.125), use=["*"])
    html = render_report(atlas, atlas.sample)

    for name, weights in atlas.weights.items():
        np.testing.assert_allclose(layer_of(html, name)["values"], weights, 0, np.ptp(weights) / 100 + 1e-15)


def test_a_wide_table_shows_a_bounded_number_of_planes_and_says_so():
    atlas = kartta.fit(np.random.default_rng(0).normal(size=(30, 400)), shape=(3, 3))

    html = render_report(atlas, atlas.sample)

    assert html.count('<figure class="plane">') == 300
    assert "This page shows 300 of the 400 variables" in html


def test_a_chosen_number_of_clusters_is_offered_however_large(sites):
    cuts = data_of(render_report(kartta.fit(sites, clusters=20), None))["cuts"]

    assert {k: len(set(cut["clusters"])) for k, cut in cuts.items()} == {
        str(k): k for k in [*range(1, 13), 20]
    }


def test_an_imported_codebook_has_a_report(open_atlas, tmp_path):
    lines = ["2 rect 3 2 bubble", *(f"{n} {n * n} {'heron' * (n == 4)}" for n in range(6))]
    (tmp_path / "birds.cod").write_text("\n".join(lines), encoding="utf-8")

    page = open_atlas(kartta.load(tmp_path / "birds.cod"))

    assert page.inner_text("h1:visible") == "A map of 6 cells in 1 cluster"
    assert page.inner_text(".plane .keys") == "heron"


@pytest.mark.parametrize("topology", ["hex", "rect"])
@pytest.mark.parametrize("shape", [(1, 9), (7, 1), (5, 8), (61, 60), (2, 3, 4)])
def test_cells_share_a_side_exactly_where_the_grid_draws_one(shape, topology):
    grid = kartta.Grid(shape, topology)
    cells = drawing(grid)["cells"].tolist()

    owners = {
        side: unit for unit, cell in enumerate(cells) for side in zip(cell, [*cell[1:], cell[0]], strict=True)
    }
    pairs = {(unit, owners[b, a]) for (a, b), unit in owners.items() if owners.get((b, a), -1) > unit}

    assert pairs == set(map(tuple, grid.edges[grid.cell_sides[0]].tolist()))


def test_a_named_row_links_to_itself_below_a_title_line(sites, tmp_path):
    (tmp_path / "sites.csv").write_text("Survey\n\n" + sites.to_csv(index=False), encoding="utf-8")
    atlas = kartta.fit(tmp_path / "sites.csv", id="site", shape=(4, 5), clusters=3)

    html = render_report(atlas, atlas.sample)

    assert re.search(r'id="novel".*?data-row="7">([^<]*)', html, re.S)[1] == "Site-007"
    assert re.search(r'id="novel".*?data-row="(\d+)"', html, re.S)[1] == "7"
    assert data_of(html)["rows"]["numbers"][7] == 11


def test_dates_read_as_dates(sites):
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(sites["flow"].round(), "D")
    table = sites[["depth", "pH"]].assign(opened=days, closed=days + pd.Timedelta(days=400))
    atlas = kartta.fit(table, use=["depth", "pH", "opened"], shape=(4, 5), clusters=3)
    late = table[:5].assign(opened=pd.Timestamp("2030-06-15"))

    html, applied = render_report(atlas, atlas.sample), render_report(atlas, atlas.place(late), applied=True)

    for name in ("opened", "closed"):
        dates = pd.to_datetime(layer_of(html, name)["values"], format="%Y-%m-%d").dropna()
        assert len(dates) > 10 and table[name].min() <= dates.min() < dates.max() <= table[name].max()
        assert re.search(f"Map of {name}.*?--at[^>]*>([^<]*)", html, re.S)[1].startswith("202")
    assert re.search(r"<td>202\d-\d\d-\d\d</td>", html)
    assert data_of(html)["rows"]["cells"][0][2] == f"{days[0]:%Y-%m-%d}"
    assert "<em>opened</em> (later)" in applied and '"number">2030-06-15<' in applied
