"""Merged cells, hidden rows and columns, stale formulas and the choice of a sheet."""

import numpy as np
import openpyxl
import pytest
import xlsxwriter
import xlwt
from odf.opendocument import OpenDocumentSpreadsheet
from odf.table import CoveredTableCell, Table, TableCell, TableColumn, TableRow
from odf.text import P

from kartta import DataError, read_table

X = np.random.default_rng(0).normal(size=(12, 2)).round(3).tolist()
ROWS = [["a", "b", "dose"], *([*row, 10 + i if i % 4 == 0 else None] for i, row in enumerate(X))]


def xlsx(path):
    book = openpyxl.Workbook()
    book.active.append(["Cover"])
    sheet = book.create_sheet("R&D")
    for row in ROWS:
        sheet.append(row)
    for top in 2, 6, 10:
        sheet.merge_cells(f"C{top}:C{top + 3}")
    sheet.row_dimensions[3].hidden = sheet.row_dimensions[30].hidden = True
    sheet.column_dimensions["B"].hidden = sheet.column_dimensions["F"].hidden = True
    book.save(path)


def xls(path):
    book = xlwt.Workbook()
    sheet = book.add_sheet("Data")
    for i, row in enumerate(ROWS):
        for j, cell in enumerate(row):
            if cell is not None:
                sheet.write_merge(i, i + 3, j, j, cell) if i and j == 2 else sheet.write(i, j, cell)
    book.save(path)


def ods(path):
    book, sheet = OpenDocumentSpreadsheet(), Table(name="Data")
    sheet.addElement(TableColumn())
    sheet.addElement(TableColumn(visibility="collapse"))
    for i, row in enumerate(ROWS):
        sheet.addElement(line := TableRow(visibility="filter" if i == 2 else "visible"))
        for j, value in enumerate(row):
            if value is None:
                line.addElement(CoveredTableCell())
            elif i:
                line.addElement(
                    TableCell(valuetype="float", value=value, numberrowsspanned=4 if j == 2 else 1)
                )
            else:
                line.addElement(cell := TableCell(valuetype="string"))
                cell.addElement(P(text=value))
    book.spreadsheet.addElement(sheet)
    book.save(str(path))


@pytest.mark.parametrize("save", [xlsx, xls, ods])
def test_merged_and_hidden(tmp_path, save):
    save(path := tmp_path / f"book.{save.__name__}")
    table = read_table(path)
    assert table["dose"].tolist() == [10] * 4 + [14] * 4 + [18] * 4
    assert table[["a", "b"]].to_numpy().tolist() == X
    if save is not xls:
        assert table.attrs["notes"][-2:] == [
            "Read 1 hidden row like the others: 3.",
            "Read 1 hidden column like the others: 'b'.",
        ]


def test_records_that_are_two_rows_high_are_not_doubled(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
        sheet = book.add_worksheet()
        for i, row in enumerate([["a", "b"], *X]):
            for j, cell in enumerate(row):
                sheet.merge_range(2 * i, j, 2 * i + 1, j, cell)
    assert read_table(tmp_path / "book.xlsx").to_numpy().tolist() == X


def with_formulas(path, results):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["a", "b", "sum"])
        for i, (row, result) in enumerate(zip(X, results, strict=True), 1):
            sheet.write_row(i, 0, row)
            sheet.write_formula(i, 2, f"=A{i + 1}+B{i + 1}", None, result)
    return path


@pytest.mark.parametrize("library", ["xlsxwriter", "openpyxl"])
def test_formulas_that_were_never_calculated(tmp_path, library):
    path = with_formulas(tmp_path / "book.xlsx", [0] * 12)
    if library == "openpyxl":
        openpyxl.load_workbook(path).save(path)
    with pytest.raises(DataError, match=r"never calculated \(12 cells, from C2\)"):
        read_table(path)


def test_calculated_formulas_may_be_zero(tmp_path):
    results = [0] * 11 + [2]
    assert read_table(with_formulas(tmp_path / "book.xlsx", results))["sum"].tolist() == results


def test_uncalculated_totals_are_no_row_of_zeros(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
        sheet = book.add_worksheet()
        for i, row in enumerate([["a", "b"], *X, ["=SUM(A2:A13)", "=SUM(B2:B13)"]]):
            sheet.write_row(i, 0, row)
    table = read_table(tmp_path / "book.xlsx")
    assert table.to_numpy().tolist() == X
    assert "never calculated" in table.attrs["notes"][0]


@pytest.mark.parametrize("key", [lambda i: f"{i:02}", lambda i: i, lambda i: 7 * i * i])
def test_a_list_of_sites_is_not_taken_for_the_data(tmp_path, key):
    book = openpyxl.Workbook()
    for row in [["site", "colour"], *([key(i), "red"] for i in range(30))]:
        book.active.append(row)
    sheet = book.create_sheet("readings")
    for row in [["a", "b"], *X]:
        sheet.append(row)
    book.save(tmp_path / "book.xlsx")
    assert read_table(tmp_path / "book.xlsx").to_numpy().tolist() == X
