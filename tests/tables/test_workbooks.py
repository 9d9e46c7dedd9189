import datetime

import openpyxl
import pandas as pd
import pytest
import xlwt

from kartta import DataError, UsageError, limits, read_table

ROWS = [
    ["Survey"],
    [],
    [None, "x", "typed", "day"],
    ["007", 1.234, "1 234,5", "2024-01-05"],
    ["008", 2.5, "NA", "2024-01-06"],
    ["009", -3, 2.125, "2024-01-07"],
    [],
    ["Source: the survey"],
]


def save(path, sheets):
    if path.suffix == ".ods":
        with pd.ExcelWriter(path, engine="odf") as book:
            for name, rows in sheets.items():
                pd.DataFrame([dict(enumerate(row)) for row in rows]).to_excel(
                    book, sheet_name=name, header=False, index=False
                )
    elif path.suffix == ".xls":
        book = xlwt.Workbook()
        for name, rows in sheets.items():
            sheet = book.add_sheet(name)
            for i, row in enumerate(rows):
                for j, cell in enumerate(row):
                    sheet.write(i, j, cell)
        book.save(path)
    else:
        book = openpyxl.Workbook()
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            for row in rows:
                sheet.append(row)
        book.save(path)
    return path


@pytest.mark.parametrize("suffix", ["xlsx", "xls", "ods"])
@pytest.mark.parametrize("decimal", [None, ","])
def test_the_table_is_found_and_stored_numbers_ignore_the_decimal_mark(tmp_path, suffix, decimal):
    path = save(tmp_path / f"book.{suffix}", {"About": [["Version", 2]], "Data": ROWS})
    table = read_table(path, decimal=decimal)
    assert table.fillna(0).to_dict("list") == {
        "column_1": ["007", "008", "009"],
        "x": [1.234, 2.5, -3],
        "typed": [1234.5, 0, 2.125],
        "day": [datetime.datetime(2024, 1, day) for day in (5, 6, 7)],
    }
    assert "Read sheet 'Data'" in table.attrs["notes"][0]


def test_sheet_by_name_or_position(tmp_path):
    path = save(tmp_path / "book.xlsx", {"One": [["a"], [1]], "Two": [["b"], [2]]})
    assert list(read_table(path, sheet="two")) == list(read_table(path, sheet="3")) == ["b"]
    with pytest.raises(UsageError, match="sheet='One' or sheet='Two'"):
        read_table(path, sheet="Three")


def test_dates_flags_and_numbers_among_text(tmp_path):
    rows = [
        ["day", "flag", "name", "x"],
        [datetime.date(2024, 1, 5), True, 12, 1],
        [datetime.datetime(2024, 1, 5, 10, 30), False, "b", "#N/A"],
        [None, None, "c", 3],
    ]
    table = read_table(save(tmp_path / "book.xlsx", {"Data": rows}))
    assert table.iloc[:2, :3].to_numpy().tolist() == [
        [datetime.datetime(2024, 1, 5), True, "12"],
        [datetime.datetime(2024, 1, 5, 10, 30), False, "b"],
    ]
    assert table["x"].isna().tolist() == [False, True, False]


def test_a_stray_cell_names_its_row_in_the_sheet(tmp_path):
    rows = [*ROWS[:5], ["009", "3..1", 1, "2024-01-07"]]
    with pytest.raises(DataError, match=r"'x' .* '3..1' in row 6"):
        read_table(save(tmp_path / "book.xlsx", {"Data": rows}))


def test_a_jotting_beside_the_table(tmp_path):
    rows = [["a", "b"], *([i, i * i + 1] for i in range(12)), [5, 1, None, 0]]
    table = read_table(save(tmp_path / "book.xlsx", {"Data": rows}))
    assert table.shape == (13, 2)
    assert "column 4" in table.attrs["notes"][0]


def test_limits(tmp_path, monkeypatch):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = "a", 1
    book.save(tmp_path / "far.xlsx")
    with pytest.raises(DataError, match="XFD1048576"):
        read_table(tmp_path / "far.xlsx")
    monkeypatch.setattr(limits, "MAX_WORKBOOK_BYTES", 1000)
    with pytest.raises(DataError, match="unpacks to"):
        read_table(save(tmp_path / "book.xlsx", {"Data": ROWS}))
