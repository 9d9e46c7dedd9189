"""Tables to xlsx."""

import tempfile
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import pandas as pd

from kartta.errors import DataError, UsageError
from kartta.tables.formats.workbook.values import DATE_FORMATS, sheet_values
from kartta.tables.frames import typed_columns
from kartta.tables.options import Dialect

_XLSX_ROWS, _XLSX_COLUMNS, _XLSX_CHARS = 1_048_575, 16_384, 32_767


def write(names: list[str], chunks: Iterator[pd.DataFrame], path: Path, dialect: Dialect) -> None:
    import xlsxwriter

    with tempfile.TemporaryDirectory(dir=path.parent, ignore_cleanup_errors=True) as scratch:
        book = xlsxwriter.Workbook(path, {"constant_memory": True, "tmpdir": scratch, "use_zip64": True})
        sheet = book.add_worksheet()
        sheet.freeze_panes(1, 0)
        styles = {kind: book.add_format({"num_format": shown}) for kind, shown in DATE_FORMATS.items()}
        rows = (row for chunk in chunks for row in zip(*map(sheet_values, typed_columns(chunk)), strict=True))
        for i, row in enumerate(chain([names], rows)):
            if i == 0 or i > _XLSX_ROWS:
                check_size(i, len(row))
            for j, value in enumerate(row):
                if isinstance(value, bool):
                    sheet.write_boolean(i, j, value)
                elif type(value) in styles:
                    sheet.write_datetime(i, j, value, styles[type(value)])
                    if j not in sheet.col_info:  # a date that does not fit shows as ####
                        sheet.set_column(j, j, len(DATE_FORMATS[type(value)]) + 1)
                elif not isinstance(value, str | None):
                    sheet.write_number(i, j, value)
                elif value and sheet.write_string(i, j, value):
                    raise DataError(
                        f"Row {i + 1} has a text of over {_XLSX_CHARS:,} characters; write .csv instead."
                    )
        try:
            book.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            raise error.args[0] from None


def check_size(n_rows: int, n_columns: int) -> None:
    if n_rows > _XLSX_ROWS or n_columns > _XLSX_COLUMNS:
        raise UsageError(
            f"A sheet holds {_XLSX_ROWS:,} rows of {_XLSX_COLUMNS:,} columns; write .csv or .parquet instead."
        )
