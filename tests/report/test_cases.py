"""Separate clusters, overlapping groups and no groups, in the summary, the command and the page."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import silhouette_score

import kartta
from kartta.cli.summary import print_fit
from kartta.report import render_report

RNG = np.random.default_rng(0)
NOISE = pd.DataFrame(RNG.normal(size=(300, 4)), columns=["depth", "<b>flow</b>", "pH", "heat"])
SLOPE = NOISE + RNG.normal(size=(300, 1)) * [4, 2, -1.5, 0]


def printed(atlas, capsys):
    print_fit(atlas, Path(), figures=False)
    return " ".join(capsys.readouterr().out.split())


def test_no_groups_come_with_gradients_and_the_steadiest_segments(open_atlas, capsys, tmp_path):
    fitted = kartta.fit(SLOPE)
    fitted.save(tmp_path / "model")
    atlas, sentence = kartta.load(tmp_path / "model"), "depth and <b>flow</b> rise as pH falls"
    summary, table = atlas.summary(), atlas.cut_table().set_index("n_clusters")
    assert atlas.gradients == fitted.gradients and atlas.cut_table().equals(fitted.cut_table())
    assert summary["verdict"]["case"] == "no groups"
    assert [each["description"] for each in summary["gradients"]] == [sentence]
    assert [each["n_clusters"] for each in summary["cuts"]] == list(range(2, 13))
    assert summary["verdict"]["steadiest_cut"] == (k := table["stability"].idxmax())
    labels = atlas.recut(5).assign(SLOPE)["cluster"]
    assert table["silhouette"][5] == pytest.approx(silhouette_score(atlas.scaled(SLOPE), labels))
    page = open_atlas(atlas, 360)
    for text in (printed(atlas, capsys), page.inner_text("main")):
        assert sentence in text and f"{k} are the steadiest" in text and "Silhouette" in text
    assert "--clusters" not in repr(atlas.verdict) and "in Python clusters=1" in page.inner_text(".panel")
    assert page.locator("#cut-table tbody tr").count() == 11
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_noise_has_no_gradient_even_beside_a_category(capsys):
    atlas = kartta.fit(NOISE.assign(bank=["left", "right"] * 150), categorical="bank", clusters=1)
    assert atlas.gradients == [] and "No direction stands out" in render_report(atlas, None)
    assert "No direction stands out" in printed(kartta.fit(NOISE), capsys)


@pytest.mark.parametrize(
    ("n_separate", "words"),
    [(3, "3 separate clusters"), (2, "3 groups in 2 separate clusters"), (1, "3 overlapping groups")],
)
def test_groups_are_named_by_their_kind(fitted, capsys, n_separate, words):
    atlas = kartta.load(fitted / "model.kartta")
    atlas = replace(atlas, verdict=replace(atlas.verdict, n_found=3, n_separate=n_separate))
    text = printed(atlas, capsys)
    assert words in text and words in atlas.summary()["verdict"]["headline"]
    assert f"fall into {words}" in render_report(atlas, None)
    assert ("matter of degree" in text) == (n_separate < 3)
    assert "Silhouette" not in text and "Silhouette" in printed(atlas.recut(12), capsys)


def test_a_version_1_model_claims_nothing_that_it_did_not_measure():
    atlas = kartta.load(Path(__file__).parents[1] / "atlas" / "fixtures" / "version1-plain.kartta")
    table = atlas.cut_table()
    assert table[["stability", "silhouette"]].isna().all(axis=None) and table["least_overlap"].notna().all()
    assert atlas.gradients is None and atlas.verdict.steadiest is None
    assert "No direction" not in render_report(atlas, None)
    lone = replace(atlas.verdict, n_found=1, n_separate=1, n_clusters=1)
    assert lone.case == "no separate clusters" and "not tested for overlapping" in repr(lone)
