"""Rows come back as they went in, under the file's own numbers."""

import csv
import datetime as dt
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import kartta
from kartta.atlas import assign
from kartta.atlas.store import remote_rows
from kartta.tables import ReadOptions, table
from kartta.tables.formats.delimited import reading as delimited

NUMBERS = pd.DataFrame(np.random.default_rng(0).normal(20, 3, (40, 2)).round(2), columns=["a", "b"])
QUICK = {"shape": (2, 3), "clusters": 1, "threshold": 9}
HEADER = ["well", "section", "day", "n", "a", "b"]
LINES = [[f"{i}E4", f"1.{i}", f"{i}-Sep-12", str(3 * i), f"{15 + i / 4:.2f}", "20.5"] for i in range(1, 25)]
LINES[2][4:], LINES[3][4:], LINES[5][4:] = ["<0.01", "NA"], ["+19", "-9999"], ["", ""]


@pytest.fixture(scope="module")
def atlas():
    return kartta.fit(NUMBERS, **QUICK)


def save(path, lines):
    path.write_text("".join(",".join(line) + "\n" for line in lines), encoding="utf-8")
    return path


def cells(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def test_text_comes_back_as_written(tmp_path):
    path, read = save(tmp_path / "t.csv", [HEADER, *LINES]), ReadOptions(missing=-9999)
    kartta.fit(path, use="a:b", read=read, rows_to=tmp_path / "rows.csv", **QUICK)
    written = cells(tmp_path / "rows.csv")
    assert [line[:6] for line in written] == [HEADER, *LINES]
    assert "file_row" not in written[0]


def test_typed_formats_get_numbers_where_no_cell_changes(atlas, tmp_path):
    path = save(tmp_path / "t.csv", [HEADER, *LINES])
    for name in "rows.parquet", "rows.xlsx":
        atlas.place(path, tmp_path / name, read=ReadOptions(missing=-9999))
    rows = pq.read_table(tmp_path / "rows.parquet").select(HEADER).to_pylist()
    assert list(rows[9].values()) == ["10E4", "1.10", "10-Sep-12", 30, "17.50", 20.5]
    assert (rows[2]["a"], rows[2]["b"], rows[3]["b"]) == ("<0.01", None, -9999)
    sheet = list(openpyxl.load_workbook(tmp_path / "rows.xlsx").active.values)
    assert sheet[10][:6] == ("10E4", "1.10", "10-Sep-12", 30, 17.5, 20.5)
    assert sheet[3][4] == "<0.01"


def test_stored_types_come_back(atlas, tmp_path):
    moment = dt.datetime(2024, 3, 1, 10, tzinfo=dt.UTC)
    carried = {
        "zoned": pa.array([moment, None], pa.timestamp("us", "America/St_Johns")),
        "day": [dt.date(2024, 1, 5), dt.date(1850, 1, 1)],
        "flag": [True, None],
        "money": [Decimal("12345678901234567.89"), Decimal("1.10")],
        "big": [2**60 + 1, None],
        "zip": ["00100", " pad "],
        "list": [[1, 2], None],
        "bytes": [b"\xff\x00", None],
        "level": pa.array(["x", "y"]).dictionary_encode(),
    }
    given = pa.table({**carried, "a": pa.array([20.1, 19], pa.float32()), "b": [21, None]})
    pq.write_table(given, tmp_path / "t.parquet")
    for name in "rows.parquet", "rows.xlsx", "rows.csv":
        atlas.place(tmp_path / "t.parquet", tmp_path / name)
    assert pq.read_table(tmp_path / "rows.parquet").select(given.column_names).equals(given)
    zoned, rest = (
        "2024-03-01 06:30:00-03:30",
        ["12345678901234567.89", str(2**60 + 1), "00100", "[1, 2]", "0xff00", "x"],
    )
    assert cells(tmp_path / "rows.csv")[1][:11] == [zoned, "2024-01-05", "True", *rest, "20.1", "21"]
    sheet = list(openpyxl.load_workbook(tmp_path / "rows.xlsx").active.values)
    assert list(sheet[1][:11]) == [zoned, dt.datetime(2024, 1, 5), True, *rest, 20.1, 21]
    assert sheet[2][1:4] == ("1850-01-01", None, 1.1)


def test_every_row_keeps_its_number_in_the_file(atlas, tmp_path, monkeypatch):
    for module, name, size in (
        (delimited, "PIECE_CHARS", 200),
        (table, "CHUNK_BYTES", 700),
        (assign, "_MOST_CELLS", 14),
    ):
        monkeypatch.setattr(module, name, size)
    data = [[f"s{i}", str(15 + i % 9), str(i)] for i in range(60)]
    lines = [
        ["Survey"],
        [],
        ["site", "a", "b"],
        *data[:30],
        [],
        ["dry", "", ""],
        *data[30:],
        ["Total:", "1", "2"],
    ]
    sample = atlas.place(save(tmp_path / "t.csv", lines), tmp_path / "rows.csv")
    rows = pd.read_csv(tmp_path / "rows.csv", index_col="site")
    assert rows["file_row"].to_dict() == {line[0]: n for n, line in enumerate(lines, 1) if line and n > 3}
    assert list(rows.index[rows["unit"] < 0]) == ["dry", "Total:"]
    assert (sample.unassigned_ids, sample.ids[0], sample.n_rows) == (["35"], "4", 61)
    assert rows["unit"][:-1].tolist() == atlas.assign(tmp_path / "t.csv")["unit"].tolist()


def test_a_total_is_set_aside_again_in_an_earlier_result(atlas, tmp_path):
    data = [[f"s{i}", str(10 * i), str(i)] for i in range(1, 6)]
    atlas.place(
        save(tmp_path / "t.csv", [["site", "a", "b"], *data, ["Total", "150", "15"]]), tmp_path / "rows.csv"
    )
    assert (len(cells(tmp_path / "rows.csv")), len(kartta.read_table(tmp_path / "rows.csv"))) == (7, 5)


def test_gaps_in_a_single_column_are_rows(tmp_path):
    path = save(tmp_path / "t.csv", [["a"], ["1.5"], [], ["8"], ["9"], [], ["4"], [], []])
    np.testing.assert_array_equal(kartta.read_table(path)["a"], [1.5, np.nan, 8, 9, np.nan, 4])


def test_a_file_may_grow_meanwhile_but_not_change(atlas, tmp_path):
    def place(later):
        def progress(stage, share):
            if stage == "Placing the rows":
                save(path, [HEADER, *later])

        path = save(tmp_path / "t.csv", [HEADER, *LINES])
        atlas.place(path, tmp_path / "rows.csv", progress=progress)

    place([*LINES, LINES[0]])
    assert [line[:6] for line in cells(tmp_path / "rows.csv")] == [HEADER, *LINES]
    with pytest.raises(kartta.DataError, match="changed while"):
        place(LINES[::-1])


@pytest.mark.parametrize("cell", [np.nan, "#REF!", -9999])
def test_an_empty_column_is_refused_by_name(atlas, cell):
    lacking = NUMBERS.assign(b=cell)
    with pytest.raises(kartta.DataError, match=r"no value in 1 column .* 'b'.*allow_empty=True"):
        atlas.assign(lacking)
    allowed = atlas.assign(lacking, read=ReadOptions(allow_empty=True))["unit"]
    assert allowed[:3].tolist() == atlas.assign(lacking[:3])["unit"].tolist()


def test_na_is_no_category_unless_it_stands_among_abbreviations():
    frame = NUMBERS.assign(sex=["male", "female", "NA", "male"] * 10, region=["EU", "NA"] * 20)
    atlas = kartta.fit(frame, categorical=["sex", "region"], **QUICK)
    assert atlas.preprocessor.levels == {"sex": ["female", "male"], "region": ["EU", "NA"]}
    np.testing.assert_array_equal(atlas.scaled(frame[1:2]), atlas.scaled(frame)[1:2])


def test_workers_scale_a_folder_as_this_machine_does(tmp_path):
    pytest.importorskip("dask.dataframe")
    frame = NUMBERS.assign(
        b=NUMBERS["b"].where(NUMBERS.index < 20),
        money=[Decimal(n).scaleb(-3) + 1 for n in range(40)],
        digits=[f"{n % 7}.5" for n in range(40)],
        flag=[True, False, None, True] * 10,
        day=[dt.date(2024, 1, 1) + dt.timedelta(n * n) for n in range(40)],
        zoned=pd.date_range("2024-03-30", periods=40, freq="7h", tz="Europe/Kyiv"),
        level=pd.Categorical([1, 2] * 20),
    )
    for n in range(2):
        frame[20 * n : 20 * n + 20].to_parquet(tmp_path / f"part.{n}.parquet", index=False)
    atlas = kartta.fit(tmp_path, use=list(frame), **QUICK)
    assert atlas.roles.categorical == ["flag", "level"]
    remote = remote_rows(tmp_path, atlas.preprocessor, ReadOptions()).compute()
    np.testing.assert_array_equal(remote, atlas.scaled(frame))
