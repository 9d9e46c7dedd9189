"""The manual's three jobs run as written, and their tables agree with pandas and with the planted truth."""

import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from kartta.cli import main

pytestmark = pytest.mark.slow

DOCS = Path(__file__).parent.parent / "docs"


@pytest.fixture
def follow(tmp_path, monkeypatch, capsys):
    """Runs a page, and gives the variables of its Python and what each command printed."""
    monkeypatch.chdir(tmp_path)

    def run(name):
        variables, printed = {}, []
        page = (DOCS / name).read_text(encoding="utf-8")
        for language, block in re.findall(r"^```(python|sh)\n(.*?)^```", page, re.M | re.S):
            if language == "python":
                exec(block, variables)
                continue
            program, *arguments = shlex.split(block)
            with pytest.raises(SystemExit) as ended:
                main(arguments)
            out, errors = capsys.readouterr()
            assert program == "kartta" and not ended.value.code, errors
            printed.append(" ".join(out.split()))
        return variables, printed

    return run


def test_segments(follow):
    made, printed = follow("segments.md")
    truth = np.array(["Occasional", "Regular", "Premium"])[made["kind"]]
    rows, clusters = (pd.read_csv(f"segments/{name}.csv") for name in ("rows", "clusters"))
    assert np.mean(rows["cluster_name"] == truth[:600]) > 0.98
    rates = (rows["response"] == "yes").groupby(rows["cluster"]).mean()
    np.testing.assert_allclose(clusters["response=yes"], rates)
    np.testing.assert_allclose(clusters["median_age"], rows.groupby("cluster")["age"].median())
    assert len(pd.read_csv("premium/rows.csv")) == (rows["cluster_name"] == "Premium").sum()
    assert "No groups" in printed[2]
    later, moves = (pd.read_csv(f"2026-map/{name}.csv") for name in ("rows", "moves"))
    assert np.mean(later["cluster_name"] == truth) > 0.98
    assert list(moves["rows"]) == list(later.groupby(["previous_cluster", "cluster"]).size())


def test_species(follow):
    made, _ = follow("species.md")
    rows, indicators, tests = (
        pd.read_csv(f"fish-map/{name}.csv") for name in ("rows", "indicators", "comparisons")
    )
    assert list(rows["cluster"]) == list(made["reach"])
    counts = rows[made["fish"]]
    means, presence = (each.groupby(rows["cluster"]).mean() for each in (counts, counts > 0))
    indval = (means / means.sum() * presence).max()
    np.testing.assert_allclose(indicators["indval"], indval[indicators["species"]])
    differing = tests[tests["cluster"].isna() & (tests["adjusted_p"] < 0.05)]
    assert set(differing["column"]) == {"altitude", "oxygen"}
    figures = set(re.findall(r"`([\w-]+\.pdf)`", (DOCS / "species.md").read_text(encoding="utf-8")))
    assert figures and figures <= {path.name for path in Path("fish-map/figures").iterdir()}


def test_cells(follow):
    made, printed = follow("cells.md")
    rows, shares = pd.read_csv("named/rows.csv"), pd.read_csv("named/shares.csv", index_col="class")
    names = ["CD4 T", "CD8 T", "B"]
    for label in ("file", "group"):
        counted = pd.crosstab(rows[label], rows["cluster_name"], normalize="index")[names]
        np.testing.assert_allclose(shares.loc[counted.index, names], counted)
    assert list(rows["cluster"][-400:]) == list(made["kind"])
    assert "age (one value in each file)" in printed[0] and "May differ group" in printed[0]
