"""Lines of text to rows of cells.

Arrow splits a piece in which every line is one whole row. Any other piece goes to the strict
`csv` module, which knows line numbers and notices a broken quote.
"""

import csv
import io
from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from kartta.errors import DataError
from kartta.tables.inference import footer
from kartta.tables.inference.layout import Layout
from kartta.tables.inference.preview import PREVIEW_CELLS
from kartta.tables.numerals import looks_numeric
from kartta.tables.packed import Packed
from kartta.tables.raw import Block
from kartta.wording import option

Rows = list[tuple[int, list[str]]]
# Arrow builds a table of these for every column, so only the commonest. Others go by way of text.
_NULLS = ["", "NA", "NaN", "nan", "-", "?"]
_MOST_FOOTNOTES = 400


def split_lines(
    lines: Iterable[str], sep: str, first: int, *, strict: bool
) -> Iterator[tuple[int, int, list[str]]]:
    """Each row's first line number, last line number and cells."""
    if sep == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    reader = csv.reader(lines, delimiter=sep, skipinitialspace=True, strict=strict)
    start = first
    try:
        for cells in reader:
            yield start, first + reader.line_num - 1, cells
            start = first + reader.line_num
    except csv.Error as error:
        if strict:
            raise DataError(
                f"Row {start} has a quote that is not closed where its cell ends ({error})."
            ) from None


def split_preview(lines: list[str], sep: str, above: int = 0) -> Rows:
    """The first rows below line `above`, and all down to it."""
    rows: Rows = []
    n_cells = 0
    for number, _, cells in split_lines(lines, sep, 1, strict=False):
        rows.append((number, cells))
        n_cells += len(cells) * (number > above)
        if n_cells > PREVIEW_CELLS and len(rows) >= above + 6:
            break
    return rows


def split_fast(text: str, sep: str, width: int, proven: dict[int, str]) -> list[pa.Array] | None:
    """The piece's columns, or None unless each line is a whole row. `RawTable` explains `proven`."""
    quoted = '"' in text
    if not sep.isascii() or (quoted and (sep == " " or f'{sep} "' in text)):
        return None
    if sep == " ":
        text = "".join(" ".join(line.split()) + "\n" for line in text[:-1].split("\n"))
    # An open quote would swallow this extra row, and the count would show it.
    data = (text + f"{sep * (width - 1)}\n" * quoted).encode()
    columns = _arrow_columns(data, sep, width, proven)
    # Once converted, a row of NA could not be told from a blank row.
    if proven and not (
        columns
        and all(_ordinary(cells) for _, cells in Packed.of(columns).parts)
        and footer.blank_rows(columns).size == quoted
    ):
        columns = _arrow_columns(data, sep, width, {})
    if columns is None or not quoted:
        return columns
    return [column[:-1] for column in columns] if len(columns[0]) == data.count(b"\n") else None


def _arrow_columns(data: bytes, sep: str, width: int, proven: dict[int, str]) -> list[pa.Array] | None:
    mark = max(proven.values(), default="") or "."
    known = {mark: pa.float64()}
    if "" in proven.values() and not _has_leading_zero(data, sep):
        known[""] = pa.int64()
    text = pa.string()
    types = {str(j): known.get(proven.get(j, "text"), text) for j in range(width)}
    try:
        # The caller has threads of its own; Arrow's were seen to fail once on good input.
        table = pyarrow.csv.read_csv(
            pa.py_buffer(data),
            pyarrow.csv.ReadOptions(column_names=list(types), use_threads=False, block_size=len(data) + 1),
            pyarrow.csv.ParseOptions(delimiter=sep, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(
                column_types=types, null_values=_NULLS, decimal_point=mark, check_utf8=False
            ),
        )
    except pa.ArrowInvalid:
        return None
    return table.combine_chunks().to_batches()[0].columns


def _has_leading_zero(data: bytes, sep: str) -> bool:
    """Whether some cell may start as 007 or 0x7 does, which Arrow would read as 7."""
    chars = np.frombuffer(b"\n" + data, np.uint8)
    before, after = chars[:-2], chars[2:]
    starts = (before == ord(sep)) | (before <= ord('"'))  # or a line end, padding or quote
    return bool((starts & (chars[1:-1] == ord("0")) & (after >= ord("0")) & (after != ord(sep))).any())


def _ordinary(column: pa.Array) -> bool:
    """False for an infinity, a NaN or a whole number long enough to be a code: their text is needed."""
    if pa.types.is_integer(column.type):
        return all(abs(end or 0) < 10**15 for end in pc.min_max(column).as_py().values())
    return pa.types.is_string(column.type) or pc.all(pc.is_finite(column), min_count=0).as_py()


def split_strictly(
    text: str, rest: Iterator[str], sep: str, first: int, layout: Layout, notes: list[str]
) -> tuple[Block, int]:
    """The rows that start in `text`, and the last line they use, which may come from `rest`."""
    width, end = len(layout.names), first + text.count("\n") - 1
    rows: Rows = []
    ragged: Rows = []
    for number, last, cells in split_lines(chain(io.StringIO(text), rest), sep, first, strict=True):
        if layout.fewest_cells <= max(1, len(cells)) <= width:
            if ragged:
                break
            rows.append((number, cells + [""] * (width - len(cells))))
        elif sep.join(cells).startswith(("# ", "##")):
            notes.append(footer.set_aside_note(number, cells))
        elif "".join(cells).strip():
            ragged.append((number, cells))
        if last >= end and not ragged:
            return _columns(rows, width), last
        if len(ragged) > _MOST_FOOTNOTES:
            break
    else:
        if all(_is_remark(cells) for _, cells in ragged):
            notes += [footer.set_aside_note(number, cells) for number, cells in ragged]
            return _columns(rows, width), last
    number, cells = ragged[0]
    shown = {"\t": "tabs", " ": "spaces"}.get(sep, repr(sep))
    raise DataError(
        f"Row {number} has {len(cells)} cells when split at {shown}, but the table has {width} columns; "
        f"correct the row, or pass {option('sep')} or {option('header_row')} if those were misjudged."
    )


def _is_remark(cells: list[str]) -> bool:
    """Whether a last row of another width is a remark, and not a row that was cut short."""
    numbers = [looks_numeric(cell.strip()) for cell in cells]
    return not any(numbers) or ": " in f"{cells[0]} "


def _columns(rows: Rows, width: int) -> Block:
    columns = [pa.array([cells[j] or None for _, cells in rows], pa.string()) for j in range(width)]
    return Block(columns, np.array([number for number, _ in rows], int))
