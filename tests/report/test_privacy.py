"""Columns that are not the id, trained on or labels reach no shared file row by row."""

import json
import re
import zipfile

import numpy as np
import pandas as pd
import pytest

import kartta
from kartta.analysis import ClassTable, UnitMeans
from kartta.atlas.persistence.disclosure import without_lone_classes, without_lone_values
from kartta.report import render_report

TRAINED = ["a", "b", "c"]


@pytest.fixture(scope="module")
def patients():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        (rng.normal(size=(90, 3)) + 6 * (np.arange(90)[:, None] % 2)).round(2), columns=TRAINED
    )
    table.insert(0, "patient", [f"P{n:03}" for n in range(90)])
    return table.assign(
        ward=["east", "west"] * 45,
        contact=[f"u{n}@secret.example" for n in range(90)],
        diagnosis=["RAREDX", "TWICEDX", "TWICEDX", *rng.choice(["cold", "flu"], 87)],
        dose=[987654, *rng.choice([10, 20], 89)],
        salary=rng.uniform(1e5, 9e5, 90).round(2),
    )


@pytest.fixture(scope="module")
def folder(patients, command, tmp_path_factory):
    folder = tmp_path_factory.mktemp("private")
    patients.to_csv(folder / "patients.csv", index=False)
    command("fit", folder / "patients.csv", "-o", folder / "out", "--use", "a:c", "--label", "ward")
    command(
        "apply", folder / "out/model.kartta", folder / "patients.csv", "-o", folder / "new.csv", "--report"
    )
    return folder


def data_of(html):
    return json.loads(re.search(r'<script id="data"[^>]*>(.*?)</script>', html)[1])


def test_no_shared_file_holds_a_value_of_one_or_two_rows(folder, patients):
    shared = [folder / "new.html", *(path for path in (folder / "out").glob("*") if path.stem != "rows")]
    texts = {path.name: path.read_text("utf-8") for path in shared if path.suffix != ".kartta"}
    with zipfile.ZipFile(folder / "out/model.kartta") as model:
        texts["model"] = model.read("model.json").decode()
    # The median of an odd number of rows is the value of one of them, but does not tell of which.
    clusters = pd.read_csv(folder / "out/clusters.csv")
    texts["clusters.csv"] = clusters.drop(columns="median_salary").to_csv()
    texts["no rows"] = render_report(kartta.load(folder / "out/model.kartta"), None)
    secrets = "|".join(
        ["secret", "RAREDX", "TWICEDX", r"(?<![\d.])987,?654\b", *map(str, patients["salary"])]
    )

    assert {"report.html", "summary.json", "units.csv", "clusters.csv", "classes.csv"} < set(texts)
    assert [name for name, text in texts.items() if re.search(secrets, text)] == []
    assert "flu" in texts["model"] and "flu" in texts["report.html"]
    columns = [column["name"] for column in data_of(texts["report.html"])["rows"]["columns"]]
    assert columns == ["patient", *TRAINED, "ward"]


def test_every_mean_on_a_plane_is_that_of_three_rows_or_more(folder):
    layers = data_of((folder / "out/report.html").read_text("utf-8"))["layers"]
    rows = pd.read_csv(folder / "out/rows.csv")
    shown = np.array(next(layer["values"] for layer in layers if layer["name"] == "salary"), float)

    pools = rows.groupby(shown[rows["unit"]], dropna=False)["salary"].agg(["size", "mean"])

    assert rows["unit"].value_counts().min() == 1
    assert len(pools) > 10 and pools["size"].min() >= 3
    np.testing.assert_allclose(pools.index, pools["mean"], rtol=0.005)


def test_small_units_join_their_nearest_until_there_are_enough():
    weights, mass = np.array([[0.0], [1], [3], [10], [11], [20], [21]]), np.array([1, 1, 3, 0, 4, 2, 1])
    sums = np.array([10.0, 20, 90, 0, 8, 2, 7])
    counts = np.array([[1, 0, 1, 0, 4, 0, 1], [0, 1, 2, 0, 0, 2, 0]])

    means = without_lone_values(UnitMeans(sums, mass), weights, 3).means
    classes = without_lone_classes(ClassTable(counts), weights, 3)

    np.testing.assert_allclose(means, [24, 24, 24, np.nan, 2, 3, 3])
    assert classes.majority.tolist() == [1, 1, 1, -1, 0, 1, 1]
    assert not without_lone_values(UnitMeans(sums[:2], mass[:2]), weights[:2], 3).mass.any()


def test_unnamed_rare_values_keep_the_tests_of_a_loaded_model(folder, tmp_path):
    fitted = json.loads((folder / "out/summary.json").read_text("utf-8"))["comparisons"]
    kartta.load(folder / "out/model.kartta").save(tmp_path / "again.kartta")
    atlas = kartta.load(tmp_path / "again.kartta")

    assert atlas.colorings["diagnosis"].levels == ["cold", "flu", "(rare value 1)", "(rare value 2)"]
    statistics = {test.name: test.statistic for test in atlas.comparisons}
    assert statistics == pytest.approx({test["name"]: test["statistic"] for test in fitted})
