"""Untrained columns, classes and indicator species on the page, against pandas."""

import re

import numpy as np
import pandas as pd
import pytest

import kartta
from kartta.report import render_report

TAXA = ["caddis", "mayfly", "midge", "worm", "snail", "leech"]


@pytest.fixture(scope="module")
def river():
    """Two taxa live in each habitat. One site has a habitat of its own."""
    rng, kinds = np.random.default_rng(0), np.arange(90) % 3
    counts = rng.poisson(np.where(np.arange(6) // 2 == kinds[:, None], [30, 15] * 3, 0.3))
    table = pd.DataFrame(counts, columns=TAXA).assign(habitat=np.array(["Rapid", "Pool", "Bank"])[kinds])
    table.loc[2, "habitat"] = "Spring"
    return table.assign(
        oxygen=(12 - 3 * kinds + rng.normal(size=90)).round(2), noise=np.arange(90) // 3 % 2 + 0.5
    )


@pytest.fixture(scope="module")
def atlas(river):
    return kartta.fit(river, use=TAXA, label="habitat", transform="hellinger", shape=(5, 6), clusters=3)


def test_the_cards_and_the_plane_say_which_cluster_is_high(open_atlas, atlas, river):
    page, clusters = open_atlas(atlas, 390), atlas.assign(river)["cluster"]
    oxygen = river.groupby(clusters)["oxygen"].agg(["mean", "median"])
    cards, high = page.locator(".clusters > li:visible").all_inner_texts(), oxygen["mean"].idxmax()

    shown = [re.search(r"oxygen mean ([\d.]+), median ([\d.]+)", card).groups() for card in cards]
    np.testing.assert_allclose(np.array(shown, float), oxygen, rtol=0.005)
    assert ["highest" in card.split("oxygen")[1] for card in cards] == [n == high for n in range(3)]
    assert not any("noise" in card for card in cards)
    assert re.search(r"IndVal\) (caddis|mayfly) \(0\.9\d\)", cards[high])
    share = (river["caddis"] / river[TAXA].sum(axis=1))[clusters == high].mean()
    assert f"{share:.0%}" in page.locator(".traits:visible").nth(high).inner_text()
    assert f"highest in cluster {high}" in page.locator(".plane", has_text="oxygen").inner_text()
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_a_class_is_described_selected_and_shared_among_any_cut(open_atlas, atlas, river):
    page = open_atlas(atlas)
    rapid = page.locator(".classes > li", has_text="Rapid")

    page.fill("#described-count", "5")
    rapid.locator("button").click()

    assert "caddis" in rapid.locator("p").first.inner_text() and "mayfly" in rapid.locator("dd").inner_text()
    means = re.findall(r"oxygen mean ([\d.]+)", page.inner_text(".clusters:visible"))
    oxygen = river.groupby(atlas.recut(6).assign(river)["cluster"])["oxygen"].agg(["size", "mean"])
    assert list(map(float, means)) == pytest.approx(oxygen.query("size >= 3")["mean"].tolist(), rel=0.005)
    assert page.inner_text("#selection-summary") == "habitat: Rapid · 30 rows"
    shares = atlas.recut(6).assign(river)["cluster"][river["habitat"] == "Rapid"].value_counts(normalize=True)
    expected = [f"{cluster} {share:.0%}" for cluster, share in shares.sort_index().items()]
    assert rapid.locator(".moves:visible > span").all_inner_texts() == expected


def test_without_rows_no_lone_class_and_no_median_is_shown(atlas):
    whole, without = render_report(atlas, atlas.sample), render_report(atlas, None)

    assert "Spring" in whole and ", median " in whole
    assert "Spring" not in without and ", median " not in without and "Rapid" in without


def test_a_refit_says_who_moved_and_how_its_shapes_compare(open_atlas, river):
    options = {"use": TAXA, "transform": "hellinger", "threshold": 9}
    first = kartta.fit(river, shape=[(2, 2), (4, 5)], clusters=3, names=["a", "b", "<c>"], **options)
    later = kartta.fit(river, like=first, clusters=4)
    before, after = (each.assign(river)["cluster_name"] for each in (first, later))

    shapes = open_atlas(first, 390).locator("#shape-table tbody tr").all_inner_texts()
    page = open_atlas(later, 390)

    errors = [float(row.split("\t")[1]) for row in shapes]
    assert errors == pytest.approx(first.shape_table()["held_out_error"].tolist(), rel=0.001)
    assert ["kept" in row for row in shapes] == [error == min(errors) for error in errors]
    assert f"{(before == after).mean():.1%} of the rows" in page.inner_text(".cover")
    for (old, new), count in pd.DataFrame({"old": before, "new": after}).value_counts().items():
        text = page.locator("#moves li", has=page.get_by_text(old, exact=True)).inner_text()
        assert (f"{count} stayed" if old == new else f"{count} went to {new}") in text
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_the_slider_never_advises_a_command_that_would_misplace_names(atlas):
    named, plain = (render_report(each, None) for each in (atlas.rename(["a", "b", "c"]), atlas))

    assert "recut MODEL TABLE --clusters 4" in named and "<code>--clusters 4" not in named
    assert "<code>--clusters 4" in plain


def test_the_planes_and_the_method_name_the_columns_of_each_block(river):
    blocks = kartta.fit(river, label="habitat", transform="caddis:leech=hellinger", shape=(3, 4), threshold=9)

    page = render_report(blocks, None)

    assert re.search("own units; but caddis, .* as a share of a row", page)
    assert "hellinger for caddis" in page and re.search("z-scores[^;]* for oxygen", page)
