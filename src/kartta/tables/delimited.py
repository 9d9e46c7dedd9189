"""CSV, TSV and space-aligned text, read in pieces.

Arrow splits a piece in which every line is one whole row. Any other piece goes to the strict
`csv` module, which knows line numbers and notices a broken quote.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import TextIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from kartta.errors import DataError
from kartta.tables import margins
from kartta.tables.cells import text_bytes
from kartta.tables.layout import SAMPLE_CELLS, SAMPLE_ROWS, Layout, find_layout
from kartta.tables.numerals import looks_numeric
from kartta.tables.options import ReadOptions
from kartta.tables.source import Block, Source

PIECE_CHARS = 8 * 2**20
FORMULA_START = "'*[-=+@\t\r]"  # text that the writer guards with one more apostrophe
_SAMPLE_CHARS = 2**20
_Rows = list[tuple[int, list[str]]]


@contextmanager
def open_text(path: Path, encoding: str) -> Iterator[TextIO]:
    """The file, decoded strictly and with every kind of line end as a newline."""
    try:
        with path.open(encoding="utf-8-sig" if encoding.lower() in ("utf-8", "utf8") else encoding) as file:
            yield file
    except UnicodeError:
        raise DataError(
            f"{path.name} is not {encoding} text; name its encoding, such as --encoding cp1252 (Western), "
            "--encoding cp1251 (Cyrillic), cp1250 (Central European), gbk, shift_jis or utf-16."
        ) from None


def delimited_source(path: Path, options: ReadOptions) -> Source:
    """Open a text table."""
    with open_text(path, options.encoding) as file:
        lines = list(islice(file, options.header_row or 0))
        lines += list(islice(file, 6)) + file.readlines(_SAMPLE_CHARS)[:SAMPLE_ROWS]
    if lines and "\0" in lines[0]:
        raise DataError(f"{path.name} is not a text table; if it is UTF-16, pass --encoding utf-16-le.")
    sep = options.sep
    if lines and (declared := re.fullmatch(r'"?sep=(.)"?[,;\t]*\n', lines[0])):
        sep, lines[0] = sep or declared[1], "\n"
    sep = sep or _find_separator(lines[max(0, (options.header_row or 1) - 1) :])
    layout = find_layout(_sample(lines, sep, options.header_row or 0), options)
    notes = list(layout.notes)
    names = [re.sub(f"^'({FORMULA_START})", r"\1", name) for name in layout.names]
    return Source(names, lambda: _blocks(path, sep, layout, options, notes), notes, sep)


def _split(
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


def _sample(lines: list[str], sep: str, above: int = 0) -> _Rows:
    rows: _Rows = []
    n_cells = 0
    for number, _, cells in _split(lines, sep, 1, strict=False):
        rows.append((number, cells))
        n_cells += len(cells) * (number > above)
        if n_cells > SAMPLE_CELLS and len(rows) >= above + 6:
            break
    return rows


def _find_separator(lines: list[str]) -> str:
    """The separator that gives rows of one width, and the most numbers. Ties go to the rarer sign."""
    if all(re.fullmatch(r"-?[0-9]+(,[0-9]+)?|", line.strip()) for line in lines[1:]) and lines:
        return ";" if "," not in lines[0] and any("," in line for line in lines) else ","
    fits = {sep: _fit(lines, sep) for sep in "\t;|, "}
    if max(fits[sep][0] for sep in "\t;|") > 0.9:
        del fits[" "]
    best = max(fits, key=lambda sep: fits[sep][0] * (0.5 + fits[sep][1]))
    if fits[best][0] > 0 and (best != " " or fits[best][1] > 0):
        return best
    return ";" if any("," in line for line in lines) else ","


def _fit(lines: list[str], sep: str) -> tuple[float, float]:
    """The share of rows with the usual width, and of their cells that are numbers."""
    if not any(sep in line for line in lines):
        return 0, 0
    rows = [cells for _, cells in _sample(lines, sep) if cells]
    widths = Counter(len(cells) for cells in rows[len(rows) // 2 :])
    width = max(widths, key=lambda width: (widths[width], width), default=0)
    if width < 2:
        return 0, 0
    usual = [cells for cells in rows if len(cells) == width]
    cells = [cell.strip() for row in usual[-40:] for cell in row]
    return len(usual) / len(rows), sum(map(looks_numeric, cells)) / max(1, sum(map(bool, cells)))


def _blocks(path: Path, sep: str, layout: Layout, options: ReadOptions, notes: list[str]) -> Iterator[Block]:
    with open_text(path, options.encoding) as file:
        for _ in range(layout.first_row - 1):
            file.readline()
        row, text = layout.first_row, _piece(file)
        while text:
            following = _piece(file)
            if len(following) < PIECE_CHARS:  # the last piece is never so short as to split the margin
                text, following = text + following, ""
            block = _split_fast(text, sep, row, len(layout.names))
            if block is None:
                rest = io.StringIO(following)
                block, end = _split_strictly(text, chain(rest, file), sep, row, layout.names, notes)
                following = rest.read() or _piece(file)
            else:
                end = int(block.rows[-1])
            if "'" in text:
                block = Block([_unguard(column) for column in block.columns], block.rows)
            yield margins.data_rows(block, options, notes, first=row == layout.first_row, last=not following)
            row, text = end + 1, following


def _piece(file: TextIO) -> str:
    text = file.read(PIECE_CHARS) + file.readline()
    return text if not text or text.endswith("\n") else text + "\n"


def _split_fast(text: str, sep: str, first: int, width: int) -> Block | None:
    quoted = '"' in text
    if not sep.isascii() or (quoted and (sep == " " or f'{sep} "' in text or ' "' in text[:2])):
        return None
    if sep == " ":
        text = "".join(" ".join(line.split()) + "\n" for line in text[:-1].split("\n"))
    # An open quote would swallow this extra row, and the count would show it.
    data = text.encode() + f"{sep * (width - 1)}\n".encode()
    names = [str(j) for j in range(width)]
    try:
        table = pyarrow.csv.read_csv(
            pa.py_buffer(data),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 1),
            pyarrow.csv.ParseOptions(delimiter=sep, ignore_empty_lines=False, newlines_in_values=True),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
                check_utf8=False,
            ),
        )
    except pa.ArrowInvalid:
        return None
    if quoted and table.num_rows != data.count(b"\n"):
        return None
    columns = [column[:-1] for column in table.combine_chunks().to_batches()[0].columns]
    return Block(columns, np.arange(first, first + table.num_rows - 1))


def _split_strictly(
    text: str, rest: Iterator[str], sep: str, first: int, names: list[str], notes: list[str]
) -> tuple[Block, int]:
    """The rows that start in `text`, and the last line they use, which may come from `rest`."""
    width, end = len(names), first + text.count("\n") - 1
    named = max((j + 1 for j, name in enumerate(names) if name), default=width)
    rows: _Rows = []
    ragged: _Rows = []
    for number, last, cells in _split(chain(io.StringIO(text), rest), sep, first, strict=True):
        if named <= len(cells) <= width:
            if ragged:
                break
            rows.append((number, cells + [""] * (width - len(cells))))
        elif "".join(cells).strip():
            ragged.append((number, cells))
        if last >= end and not ragged:
            return _columns(rows, width), last
        if len(ragged) > SAMPLE_ROWS:
            break
    else:
        if rows and all(_is_remark(cells, rows[-1][1]) for _, cells in ragged):
            notes += [margins.footnote_note(number, cells) for number, cells in ragged]
            return _columns(rows, width), end
    number, cells = ragged[0]
    shown = {"\t": "tabs", " ": "spaces"}.get(sep, repr(sep))
    raise DataError(
        f"Row {number} has {len(cells)} cells when split at {shown}, but the table has {width} columns; "
        "correct the row, or pass --sep or --header-row if those were misjudged."
    )


def _is_remark(cells: list[str], data: list[str]) -> bool:
    """Whether a row of another width has fewer than half the numbers of a data row, and starts with text."""
    numbers, usual = (sum(looks_numeric(cell.strip()) for cell in row) for row in (cells, data))
    return not looks_numeric(cells[0].strip()) and (numbers == 0 or (2 * numbers < usual and ":" in cells[0]))


def _columns(rows: _Rows, width: int) -> Block:
    columns = [pa.array([cells[j] or None for _, cells in rows], pa.string()) for j in range(width)]
    return Block(columns, np.array([number for number, _ in rows], int))


def _unguard(column: pa.Array) -> pa.Array:
    if ord("'") not in text_bytes(column)[0]:
        return column
    return pc.replace_substring_regex(column, f"^'({FORMULA_START})", r"\1")
