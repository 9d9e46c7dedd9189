"""Tables to CSV, xlsx and Parquet, a chunk at a time."""

import math
import re
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from kartta.errors import DataError, UsageError
from kartta.output import output_file
from kartta.tables import formulas
from kartta.tables.cells import text_bytes
from kartta.tables.options import Dialect, name_key
from kartta.tables.source import block_rows
from kartta.tables.typed import from_series

_PLAIN = Dialect()
_XLSX_ROWS, _XLSX_COLUMNS, _XLSX_CHARS = 1_048_575, 16_384, 32_767


def join_columns(theirs: pd.DataFrame, ours: pd.DataFrame) -> pd.DataFrame:
    """The user's columns and then ours, row by row. Their `cluster` becomes `cluster_input`."""
    if len(theirs) != len(ours):
        raise ValueError(f"Cannot join {len(ours)} rows to {len(theirs)}.")
    reserved = set(map(name_key, ours.columns))
    taken = reserved | set(map(name_key, theirs.columns))
    names = []
    for name in theirs.columns:
        if name_key(name) in reserved:
            while name_key(name) in taken:
                name = f"{name}_input"
            taken.add(name_key(name))
        names.append(name)
    return pd.concat([theirs.set_axis(names, axis=1), ours.set_axis(theirs.index)], axis=1)


def check_writable_table(path: str | PathLike[str], n_rows: int = 0, n_columns: int = 0) -> None:
    """Refuse a suffix that `write_table` does not know, or a table too large for a sheet."""
    suffix = Path(path).suffix.lower()
    if suffix not in (".csv", ".tsv", ".txt", ".xlsx", ".parquet"):
        raise UsageError(f"Cannot write {Path(path).name}; end its name in .csv, .tsv, .xlsx or .parquet.")
    if suffix == ".xlsx" and (n_rows > _XLSX_ROWS or n_columns > _XLSX_COLUMNS):
        raise UsageError(
            f"A sheet holds {_XLSX_ROWS:,} rows of {_XLSX_COLUMNS:,} columns; write .csv or .parquet instead."
        )


def write_table(
    table: pd.DataFrame | Iterable[pd.DataFrame], path: str | PathLike[str], dialect: Dialect = _PLAIN
) -> None:
    """Write a DataFrame, or chunks with the same columns, in the format that the suffix names.

    `dialect` is the input's, so that a CSV opens in the same user's Excel.
    """
    path = Path(path)
    check_writable_table(path)
    chunks = iter([table] if isinstance(table, pd.DataFrame) else table)
    first = next(chunks)
    names, chunks = [str(name) for name in first.columns], chain([first], chunks)
    with output_file(path) as path:
        match path.suffix.lower():
            case ".parquet":
                _write_parquet(names, chunks, path)
            case ".xlsx":
                _write_xlsx(names, chunks, path)
            case ".tsv":
                _write_text(names, chunks, path, Dialect("\t", dialect.decimal))
            case _:
                _write_text(names, chunks, path, Dialect(dialect.csv_sep, dialect.decimal))


def _columns(chunk: pd.DataFrame) -> list[pa.Array]:
    return [from_series(series) for _, series in chunk.items()]


def _typed_columns(chunk: pd.DataFrame) -> list[pa.Array]:
    """For formats that have booleans. The text "False" would count as true in a program."""
    return [pa.array(column) if column.dtype == bool else from_series(column) for _, column in chunk.items()]


def _write_text(names: list[str], chunks: Iterator[pd.DataFrame], path: Path, dialect: Dialect) -> None:
    header = dialect.sep.join(_spell_text(pa.array(names, pa.string()), dialect).to_pylist())
    step = max(2_000, block_rows(8 * len(names)))
    # Spelling floats is most of the work, and Arrow does it without the interpreter lock.
    with path.open("wb") as file, ThreadPoolExecutor(min(8, pa.cpu_count())) as pool:
        file.write(f"{header}\n".encode("utf-8-sig"))
        for chunk in chunks:
            columns = _columns(chunk)
            parts = ([column[i : i + step] for column in columns] for i in range(0, len(chunk), step))
            for lines in pool.map(partial(_spell_lines, dialect=dialect), parts):
                file.write(text_bytes(lines)[0].data)


def _spell_lines(columns: list[pa.Array], dialect: Dialect) -> pa.Array:
    cells = [(_spell_text if pa.types.is_string(c.type) else _spell_numbers)(c, dialect) for c in columns]
    join = partial(pc.binary_join_element_wise, null_handling="replace")
    cells[-1] = join(cells[-1], "\n", "")
    return join(*cells, dialect.sep)


def _spell_numbers(numbers: pa.Array, dialect: Dialect) -> pa.Array:
    """The shortest text that reads back as the same number; whole numbers never get an exponent."""
    if pa.types.is_floating(numbers.type):
        values = numbers.drop_null().to_numpy()
        if ((values == np.rint(values)) & (np.abs(values) < 1e15)).all():
            numbers = numbers.cast(pa.int64())
    text = numbers.cast(pa.string())
    return pc.replace_substring(text, ".", ",") if dialect.decimal == "," else text


def _spell_text(text: pa.Array, dialect: Dialect) -> pa.Array:
    """Text with an apostrophe before what Excel would run as a formula, and quotes where needed."""
    text = formulas.escape(text)
    # Another locale's Excel splits at the other separators, and would find a formula after one.
    special = pc.match_substring_regex(text, f'["\r\n\t;{re.escape(dialect.sep)}]|,[-=+@]')
    if pc.any(special).as_py():
        quoted = pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', "")
        text = pc.if_else(special, quoted, text)
    return text


def _write_parquet(names: list[str], chunks: Iterator[pd.DataFrame], path: Path) -> None:
    import pyarrow.parquet

    tables = (pa.table(_typed_columns(chunk), names) for chunk in chunks)
    first = next(tables)
    with path.open("wb") as file, pyarrow.parquet.ParquetWriter(file, first.schema) as writer:
        for table in chain([first], tables):
            writer.write_table(table.cast(first.schema))


def _write_xlsx(names: list[str], chunks: Iterator[pd.DataFrame], path: Path) -> None:
    import tempfile

    import xlsxwriter

    with tempfile.TemporaryDirectory(dir=path.parent, ignore_cleanup_errors=True) as scratch:
        book = xlsxwriter.Workbook(path, {"constant_memory": True, "tmpdir": scratch, "use_zip64": True})
        sheet = book.add_worksheet()
        sheet.freeze_panes(1, 0)
        rows = (
            row
            for chunk in chunks
            for row in zip(*(c.to_pylist() for c in _typed_columns(chunk)), strict=True)
        )
        for i, row in enumerate(chain([names], rows)):
            if i == 0 or i > _XLSX_ROWS:
                check_writable_table(path, i, len(row))
            for j, value in enumerate(row):
                if isinstance(value, bool):
                    sheet.write_boolean(i, j, value)
                elif isinstance(value, int | float) and _fits_a_cell(value):
                    sheet.write_number(i, j, value)
                elif value not in (None, "") and sheet.write_string(i, j, str(value)):
                    raise DataError(
                        f"Row {i + 1} has a text of over {_XLSX_CHARS:,} characters; write .csv instead."
                    )
        try:
            book.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            raise error.args[0] from None


def _fits_a_cell(number: float) -> bool:
    return abs(number) < 1e15 if isinstance(number, int) else math.isfinite(number)
