"""Descriptions tell of what the map compared, and tests count the cases that there really are."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2_contingency

import kartta
from kartta.analysis import ClassTable, compare_columns
from kartta.analysis.autocorrelation import design_effect
from kartta.atlas.per_file import per_file
from kartta.cli.summary import print_fit
from kartta.report.untrained import differences


def test_curves_are_described_by_their_shape_and_not_their_level(tmp_path):
    rng = np.random.default_rng(0)
    shapes = np.repeat([[3, 1, 1, 1, 0], [0, 1, 1, 1, 3]], [40, 30], axis=0)
    levels = np.repeat([0, 100], [40, 30])[:, None]
    curves = pd.DataFrame(levels + shapes + rng.normal(0, 0.1, shapes.shape), columns=list("abcde"))
    kinds = np.repeat(["early", "late"], [40, 30])
    atlas = kartta.fit(curves.assign(kind=kinds), label="kind", transform="correlation", clusters=2)
    atlas.save(tmp_path / "m.kartta")
    mean = curves[:40].mean()
    for early in atlas.profiles[0], atlas.class_profiles("kind")["early"]:
        traits = {trait.name: trait for trait in early.traits}
        assert early.sentence.startswith("High a (standard score 1.8") and traits["e"].word == "low"
        assert traits["a"].mean == pytest.approx((mean["a"] - mean.mean()) / mean.std(ddof=0))
        assert early.means == pytest.approx(tuple(mean))
    assert kartta.load(tmp_path / "m.kartta").profiles[0].sentence.startswith("High a (standard score 1.8")


def test_a_column_of_whole_files_is_found_in_spite_of_gaps():
    rows = pd.DataFrame({"file": np.repeat(["a", "b"], 10), "x": range(20), "same": 1})
    rows["age"] = np.repeat([30.0, 50], 10)
    rows.loc[0, "age"] = np.nan
    assert per_file(rows, rows.columns) == ["age"]
    assert per_file(rows.assign(file=rows["x"] // 2), ["age"]) == per_file(rows[["age"]], ["age"]) == []


def test_with_two_clusters_the_design_effect_is_chi_squared_by_degree_of_freedom():
    rng = np.random.default_rng(0)
    samples = np.repeat(range(6), 100)
    clusters = (rng.random(600) < 0.2 + samples / 10).astype(int)
    expected = chi2_contingency(pd.crosstab(samples, clusters)).statistic / 5
    assert design_effect(clusters, samples) == pytest.approx(expected)


def discoveries(n_samples, shift):
    """The share of experiments in which a treatment is found, among samples that also vary by themselves."""
    rng, found = np.random.default_rng(0), []
    samples = np.repeat(range(n_samples), 200)
    for _ in range(100):
        shares = [rng.dirichlet([12 + shift * (n % 2), 8, 6, 4]) for n in range(n_samples)]
        clusters = np.concatenate([rng.choice(4, 200, p=each) for each in shares])
        tables = {"group": ClassTable.of(clusters, samples % 2, 4, 2)}
        inflations = {"group": design_effect(clusters, samples)}
        found.append(compare_columns(np.arange(4), tables=tables, inflations=inflations)[0].p_value < 0.05)
    return np.mean(found)


def test_samples_that_differ_by_themselves_prove_no_treatment():
    assert max(discoveries(4, 0), discoveries(20, 0)) <= 0.05
    assert discoveries(20, 15) > 0.8


@pytest.mark.parametrize("ignored", [(), "file"])
def test_the_report_says_what_is_seen_where_the_test_cannot_tell(ignored):
    rng = np.random.default_rng(0)
    files = {
        name: pd.DataFrame(rng.normal(centre, 1, (40, 2)), columns=["x", "y"]).assign(group=name[0])
        for name, centre in {"a1": 0, "a2": 0, "b1": 9, "b2": 9}.items()
    }
    text = differences(kartta.fit(files, clusters=2, ignore=ignored), 0)["group"]
    assert text.startswith("Differs strongly by cluster in these rows") and "(100%)" in text
    assert "cannot tell" in text


def test_the_time_is_no_finding_and_a_label_in_runs_is_not_denied(tmp_path, capsys):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(np.repeat([0, 9], 60)[:, None] + rng.normal(size=(120, 2)), columns=["x", "y"])
    rows = rows.assign(minute=range(120), shift=np.repeat(["day", "night"], [55, 65]))
    atlas = kartta.fit(rows, time="minute", label="shift", clusters=2)
    print_fit(atlas, tmp_path, figures=False)
    printed = capsys.readouterr().out
    assert "shift: the share of" in printed and "minute:" not in printed
    assert all(text.startswith("Differs strongly") for text in differences(atlas, 0).values())
