"""Text tables that open in the user's Excel."""

import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from kartta.tables import formulas
from kartta.tables.arrow_types import MIXED, is_number, numbers_or_text, spelled
from kartta.tables.cells import text_bytes
from kartta.tables.frames import typed_columns
from kartta.tables.options import Dialect
from kartta.tables.packed import Packed
from kartta.tables.raw import BLOCK_CELLS


def write(names: list[str], chunks: Iterator[pd.DataFrame], path: Path, dialect: Dialect) -> None:
    dialect = Dialect("\t" if path.suffix.lower() == ".tsv" else dialect.csv_sep, dialect.decimal)
    header = dialect.sep.join(_spell_text(pa.array(names, pa.string()), dialect).to_pylist())
    step = max(1, BLOCK_CELLS // (8 * len(names)))
    # Spelling floats is most of the work, and Arrow does it without the interpreter lock.
    with path.open("wb") as file, ThreadPoolExecutor(min(8, pa.cpu_count())) as pool:
        file.write(f"{header}\n".encode("utf-8-sig"))
        for chunk in chunks:
            columns = Packed.of(typed_columns(chunk))
            # Each part of each run of rows has a fixed cost.
            size = max(step, 2_000 * len(columns.parts) // len(names), len(columns.parts) // 16)
            runs = (columns.rows(i, i + size) for i in range(0, len(chunk), size))
            for lines in pool.map(partial(_spell_lines, dialect=dialect), runs):
                file.write(text_bytes(lines)[0].data)


def _spell_lines(columns: Packed, dialect: Dialect) -> pa.Array:
    parts = [(places, _spell(cells, dialect)) for places, cells in columns.parts]
    join = partial(pc.binary_join_element_wise, null_handling="replace")
    if len(parts) < len(columns):
        filled = Packed([(places, cells.fill_null("")) for places, cells in parts])
        return join(pc.binary_join(filled.by_row(), dialect.sep), "\n", "")
    *cells, last = Packed(parts)
    return join(*cells, join(last, "\n", ""), dialect.sep)


def _spell(column: pa.Array, dialect: Dialect) -> pa.Array:
    if column.type == MIXED:
        return pc.coalesce(_spell(column.field("number"), dialect), _spell(column.field("text"), dialect))
    if is_number(column.type) or pa.types.is_decimal(column.type):
        return _spell_numbers(column, dialect)
    return _spell_text(spelled(column), dialect)


def _spell_numbers(numbers: pa.Array, dialect: Dialect) -> pa.Array:
    """The shortest text that reads back as the same number; whole numbers never get an exponent."""
    if pa.types.is_floating(numbers.type):
        values = numbers_or_text(numbers).to_numpy(zero_copy_only=False)
        numbers, whole = (
            pa.array(values, from_pandas=True),
            (values == np.rint(values)) & (abs(values) < 1e15),
        )
        if whole.sum() == len(numbers) - numbers.null_count:
            numbers = numbers.cast(pa.int64())
        elif (large := whole & (abs(values) >= 1e9)).any():
            digits = pa.array(values[large].astype(np.int64)).cast(pa.string())
            numbers = pc.replace_with_mask(numbers.cast(pa.string()), large, digits)
    text = numbers.cast(pa.string())
    return pc.replace_substring(text, ".", ",") if dialect.decimal == "," else text


def _are_bare_numbers(text: pa.Array, dialect: Dialect) -> bool:
    """Whether the cells have only digits, the decimal mark and a leading minus. It spares most searches."""
    data, starts = text_bytes(text)
    others = data.tobytes().translate(None, f"0123456789{dialect.decimal}".encode())
    return len(others) == np.count_nonzero(data[starts[:-1][np.diff(starts) > 0]] == ord("-"))


def _spell_text(text: pa.Array, dialect: Dialect) -> pa.Array:
    """Text with an apostrophe before what Excel would run as a formula, and quotes where needed."""
    if _are_bare_numbers(text, dialect):
        return text
    text = formulas.escape(text)
    # Another locale's Excel splits at the other separators, and would find a formula after one.
    special = pc.match_substring_regex(text, f'["\r\n\t;{re.escape(dialect.sep)}]|,[-=+@]')
    if pc.any(special).as_py():
        quoted = pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', "")
        text = pc.if_else(special, quoted, text)
    return text
