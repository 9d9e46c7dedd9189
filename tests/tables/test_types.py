"""Dates, stored types and detection limits."""

import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from kartta import DataError, read_table
from kartta.tables import ReadOptions, open_table
from kartta.tables.formats.delimited import reading as delimited

NAN = np.nan
MOMENTS = [
    dt.datetime(2012, 9, 4, 0, 5, 7),
    dt.datetime(2020, 12, 31, 12, 30),
    dt.datetime(1987, 5, 13, 21, 0, 59),
]


@pytest.fixture
def column(tmp_path):
    def save(cells):
        lines = "".join(f"r{i}\t{cell}\t{i % 5}.25\n" for i, cell in enumerate(cells))
        (tmp_path / "t.tsv").write_text(f"id\tx\ty\n{lines}", encoding="utf-8")
        return tmp_path / "t.tsv"

    return save


@pytest.mark.parametrize(
    "spelling",
    [
        "%Y-%m-%d",
        "%Y/%m/%d",
        "%d.%m.%Y",
        "%d.%m.%y",
        "%m/%d/%Y",
        "%d/%m/%y",
        "%d-%b-%y",
        "%B %d, %Y",
        "%d%b%Y",
    ],
)
@pytest.mark.parametrize("clock", ["", " %H:%M", "T%H:%M:%S", " %I:%M:%S %p", " %H:%M:%S,%f", " %H:%M +0530"])
def test_dates_agree_with_strptime(column, spelling, clock):
    cells = [moment.strftime(spelling + clock) for moment in MOMENTS]
    pattern = spelling + clock.replace("+0530", "%z")
    expected = pd.to_datetime([dt.datetime.strptime(cell, pattern) for cell in cells], utc=True)
    found = read_table(column([*cells, "", "NA"]))["x"]
    assert found[:3].tolist() == expected.tz_localize(None).tolist()
    assert found[3:].isna().all()


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("4-Sep-12", "2012-09-04"),
        ("Sept 4th, 2012", "2012-09-04"),
        ("4 сентября 2012 г.", "2012-09-04"),
        ("4 вересня 2012", "2012-09-04"),
        ("15 de marzo de 2020", "2020-03-15"),
        ("3. Mär. 1999", "1999-03-03"),
        ("1/31/2024 9:05", "2024-01-31 09:05"),
        ("2024-01-31T23:00:00.123456789-02:00", "2024-02-01 01:00:00.123456"),
        ("2024-01-31 10:00:00 UTC", "2024-01-31 10:00"),
        ("01.2020", "2020-01-01"),
        ("2020-11", "2020-11-01"),
        ("Feb 2021", "2021-02-01"),
    ],
)
def test_other_spellings(column, cell, expected):
    assert read_table(column([cell] * 3))["x"].tolist() == [pd.Timestamp(expected)] * 3


@pytest.mark.parametrize(
    "cell",
    ["1.2.10", "31.02.2020", "10:30", "Mar-20", "Market 12 2020", "10.0.0.1", "2024-01-05 25:61", "дуб:ель"],
)
def test_what_is_no_date(column, cell):
    assert read_table(column([cell] * 3))["x"].tolist() == [cell] * 3


def test_an_open_order_is_asked_about_only_where_it_matters(column):
    path = column(["01/01/2024", "01/02/2024"])
    assert read_table(path)["x"].tolist() == ["01/01/2024", "01/02/2024"]
    with pytest.raises(DataError, match=r"'01/02/2024' in row 3 .* date_order='dmy' or date_order='mdy'"):
        open_table(path, dates=["x"])
    assert read_table(path, date_order="dmy")["x"][1] == pd.Timestamp(2024, 2, 1)
    assert read_table(path, date_order="mdy")["x"][1] == pd.Timestamp(2024, 1, 2)


def test_dates_that_a_late_row_settles_or_spoils(column, monkeypatch):
    monkeypatch.setattr(delimited, "PIECE_CHARS", 300)
    early = [""] * 60 + ["01/01/2024"] * 60 + ["01/02/2024"] * 60
    found = read_table(column([*early, "01/31/2024"]))["x"]
    assert found[59:61].isna().tolist() == [True, False]
    assert found[[60, 179, 180]].dt.day.tolist() == [1, 2, 31]
    path = column([*early, "01/31/2024", "31/01/2024"])
    assert read_table(path)["x"][60] == "01/01/2024"
    with pytest.raises(DataError, match=r"holds dates, but '../../2024' in row 18[23]"):
        open_table(path, dates=["x"])


@pytest.mark.parametrize("space", ["\N{NO-BREAK SPACE}", "\N{NARROW NO-BREAK SPACE}", "  "])
def test_any_space_parts_a_date(column, space):
    cells = [cell.replace(" ", space) for cell in ("Jan 15 2000", "2 February 2001")]
    assert read_table(column(cells))["x"].tolist() == [pd.Timestamp(2000, 1, 15), pd.Timestamp(2001, 2, 2)]


def test_a_column_that_must_be_dates(column):
    with pytest.raises(DataError, match="must hold dates"):
        open_table(column([1, 5, 2]), numeric=["x", "y"], dates=["x"])
    assert open_table(column(["", ""]), numeric=["x", "y"], dates=["x"]).frame()["x"].dtype.kind == "M"


def test_a_dataframe_and_its_parquet_file_have_the_same_types(tmp_path):
    frame = pd.DataFrame(
        {
            "money": [Decimal("1.10"), None, Decimal("2.35")],
            "zoned": pd.date_range("2024-03-31 02:00", periods=3, freq="h", tz="Europe/Helsinki"),
            "day": [dt.date(2024, 1, 5), None, dt.date(1, 1, 1)],
            "month": pd.period_range("2020-01", periods=3, freq="M"),
            "written": ["4-Sep-12", "5-Sep-12", None],
            "zip": ["10000", "10001", "20002"],
            "level": pd.Categorical([1, 2, 1]),
            "flag": [True, None, False],
            "clock": [dt.time(9, 30)] * 3,
            "wait": pd.to_timedelta([1, 2, 3], "h"),
            "bytes": [b"\xff\x00", b"ok", None],
            "list": [[1, 2], [], None],
        }
    )
    frame.to_parquet(tmp_path / "t.parquet")
    table, stored = open_table(frame), open_table(tmp_path / "t.parquet")
    assert (table.numeric, table.dates) == (["money"], ["zoned", "day", "month", "written"])
    pd.testing.assert_frame_equal(table.frame(), stored.frame())
    moments = map(pd.Timestamp, ["2024-03-31", "2024-01-05", "2020-01-01", "2012-09-04"])
    text = ["10000", "1", "True", "09:30:00", "1:00:00", "0xff00", "[1, 2]"]
    assert stored.frame().iloc[0].tolist() == [1.1, *moments, *text]
    assert "'zip'" in table.notes[0]
    for how in {"convert": ["zip"]}, {"numeric": ["zip"]}:
        assert open_table(frame, **how).frame()["zip"].tolist() == [10000, 10001, 20002]
    assert read_table(tmp_path / "t.parquet")["flag"].tolist() == [True, None, False]


@pytest.mark.parametrize(
    ("index", "name"), [(pd.Index([7, 3, 9]), "index"), (pd.RangeIndex(5, 11, 2, name="site"), "site")]
)
def test_a_stored_index_names_the_rows(tmp_path, index, name):
    pd.DataFrame({"x": [0.5, 1.5, 2.5]}, index).to_parquet(tmp_path / "t.parquet")
    table = read_table(tmp_path / "t.parquet")
    assert (table.attrs["row_names"], table[name].tolist()) == (name, index.tolist())


def test_days_and_moments_in_one_column_keep_their_times():
    frame = pd.DataFrame({"x": [dt.date(2020, 1, 1), dt.datetime(2020, 1, 1, 5)]})
    assert open_table(frame).frame()["x"].dt.hour.tolist() == [0, 5]


def test_masks_and_sparse_columns():
    masked = np.ma.masked_values([[1.0, 1e20], [2.0, 3.0]], 1e20)
    np.testing.assert_array_equal(open_table(masked).frame(), [[1, NAN], [2, 3]])
    sparse = pd.DataFrame(
        {"x": pd.arrays.SparseArray([0, 0, 4]), "n": pd.array([1, 2, None], pd.ArrowDtype(pa.int8()))}
    )
    np.testing.assert_array_equal(open_table(sparse).frame(), [[0, 1], [0, 2], [4, NAN]])


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["<0.01", "0.5", ">200", "NA"], [0.005, 0.5, 200, NAN]),
        (["< 0,01", "0,5", "≤0,2", "менее 0,4"], [0.005, 0.5, 0.1, 0.2]),
        (["<5", "<5", "<5", "12"], [2.5, 2.5, 2.5, 12]),
        (["BDL", "0.4", "<LOD", "0.8", "н/о", "Not detected"], [0.2, 0.4, 0.2, 0.8, 0.2, 0.2]),
        (["<1e-3", "2e-3"], [0.0005, 0.002]),
        (["1.5 kg", "2 kg", "", "3.25kg"], [1.5, 2, NAN, 3.25]),
    ],
)
def test_limits_and_units(column, cells, expected):
    np.testing.assert_array_equal(read_table(column(cells))["x"], expected)


@pytest.mark.parametrize(
    "cells",
    [["<18", "18-65", ">65", ">65"], ["<50", ">50"], ["0", "1", "2-5", ">5"], ["5 mg", "5 g"], ["1A", "2A"]],
)
def test_classes_are_no_limits(column, cells):
    assert read_table(column(cells))["x"].tolist() == cells


def test_bdl_follows_the_whole_column_or_the_map(column, monkeypatch):
    monkeypatch.setattr(delimited, "PIECE_CHARS", 300)
    table = open_table(column(["0.9"] * 50 + ["BDL"] * 50 + ["0.4"] * 50 + ["-9999"]))
    assert (table.below_limit, table.frame()["x"][50]) == ({"x": 0.2}, 0.2)
    assert "50 cells" in table.notes[0]
    path = column(["BDL"])
    assert open_table(path, numeric=["x"], below_limit=table.below_limit).frame()["x"][0] == 0.2
    with pytest.raises(DataError, match="'BDL' in row 2, and no number"):
        open_table(path, numeric=["x"])
    assert open_table(path, ReadOptions(missing="BDL"), numeric=["x"]).frame()["x"].isna().all()


def test_commas_in_a_comma_separated_file_are_thousands(tmp_path):
    (tmp_path / "t.csv").write_text('city,pop,parks\nA,"1,234",12\nB,"25,100",14\nC,980,3\n')
    assert read_table(tmp_path / "t.csv")["pop"].tolist() == [1234, 25100, 980]
    assert read_table(tmp_path / "t.csv", decimal=",")["pop"].tolist() == [1.234, 25.1, 980]
