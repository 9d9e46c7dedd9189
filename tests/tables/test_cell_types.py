"""A workbook's and JSON's cells keep their types, and numbers that were stored as text are still numbers."""

import datetime
import json

import numpy as np
import openpyxl
import pyarrow.parquet
import pytest

import kartta
from kartta.tables import open_table

X = np.random.default_rng(0).normal(5, 1, (12, 2)).round(2).T.tolist()
STORED = {"a": X[0], "b": X[1]}


def save(path, columns, *below):
    rows = list(zip(*columns.values(), strict=True))
    if path.suffix == ".json":
        path.write_text(json.dumps([dict(zip(columns, row, strict=True)) for row in rows]), encoding="utf-8")
    else:
        book = openpyxl.Workbook()
        for row in [list(columns), *rows, *below]:
            book.active.append(row)
        book.save(path)
    return path


@pytest.mark.parametrize("name", ["t.xlsx", "t.json"])
@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        ([f"{i}E4" for i in range(1, 13)], None),
        ([f"1.{i}" for i in range(1, 13)], None),
        (["101", "205", "NA"] * 4, None),
        (list(map(str, X[0])), X[0]),
        (["1,5", "2,50", "2,5"] * 4, [1.5, 2.5, 2.5] * 4),
        (["3", 4, "5"] * 4, [3, 4, 5] * 4),
        (["3", "-4", "1 200"] * 4, [3, -4, 1200] * 4),
    ],
)
def test_digits_stored_as_text(tmp_path, name, cells, numbers):
    table = kartta.read_table(save(tmp_path / name, STORED | {"c": cells}))
    assert table["c"].tolist() == (numbers or cells)
    assert any("'c'" in note for note in table.attrs["notes"]) == (numbers is None)


def test_counts_that_were_all_exported_as_text(tmp_path):
    counts = {name: [str(int(7 * x) % 5) for x in column] for name, column in STORED.items()}
    with open_table(save(tmp_path / "t.xlsx", {"depth": X[0], **counts})) as table:
        assert table.numeric == ["depth", "a", "b"]


def test_types_come_back_from_a_workbook(tmp_path):
    columns = {
        "day": [datetime.datetime(2024, 1, i + 1) for i in range(12)],
        "moment": [None, *(datetime.datetime(2024, 1, 5, i) for i in range(11))],
        "clock": [datetime.time(i + 1, 30) for i in range(12)],
        "flag": [True, False, None] * 4,
        "well": [f"{i}E4" for i in range(1, 13)],
        "section": [f"1.{i}" for i in range(1, 13)],
        "count": [3, 1, 4] * 4,
        **STORED,
    }
    path = save(tmp_path / "t.xlsx", columns, [], ["Source: the survey"])
    atlas = kartta.fit(path, shape=(2, 2), rows_to=tmp_path / "rows.xlsx")
    assert atlas.roles.trained == ["count", "a", "b"]
    written = {
        name: cells
        for name, *cells in zip(*openpyxl.load_workbook(tmp_path / "rows.xlsx").active.values, strict=True)
    }
    assert {name: written[name] for name in columns} == columns
    kartta.fit(path, shape=(2, 2), rows_to=tmp_path / "rows.parquet")
    columns["day"] = [moment.date() for moment in columns["day"]]
    assert pyarrow.parquet.read_table(tmp_path / "rows.parquet", columns=list(columns)).to_pydict() == columns
