"""CSV, TSV and space-aligned text: its separator is found, and it is read in pieces."""

import io
import re
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple, TextIO

import numpy as np
import pyarrow as pa
import pyarrow.csv

from kartta.errors import DataError
from kartta.tables import formulas, margins
from kartta.tables.layout import Layout, find_layout
from kartta.tables.numerals import looks_numeric
from kartta.tables.options import ReadOptions
from kartta.tables.sample import SAMPLE_CELLS, SAMPLE_ROWS, usual_width
from kartta.tables.source import Block, Source
from kartta.tables.splitting import Rows, split_fast, split_lines, split_strictly

PIECE_CHARS = 2 * 2**20
_SAMPLE_CHARS = 2**20


class _Fit(NamedTuple):
    regular: float  # the share of rows that have the usual width
    numbers: float  # the share of their cells that are numbers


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
    names = formulas.unescape(pa.array(layout.names, pa.string())).to_pylist()
    return Source(names, partial(_blocks, path, sep, layout, options, notes), notes, sep)


def _sample(lines: list[str], sep: str, above: int = 0) -> Rows:
    rows: Rows = []
    n_cells = 0
    for number, _, cells in split_lines(lines, sep, 1, strict=False):
        rows.append((number, cells))
        n_cells += len(cells) * (number > above)
        if n_cells > SAMPLE_CELLS and len(rows) >= above + 6:
            break
    return rows


def _find_separator(lines: list[str]) -> str:
    """The separator that gives rows of one width, and the most numbers."""
    lines = [line for line in lines if line.strip()]
    commas = ["," in line for line in lines]
    if any(commas) and not commas[0] and all(re.fullmatch(r"-?\d+(,\d+)?\s*", line) for line in lines[1:]):
        return ";"  # one column of decimal commas
    fits = {sep: fit for sep in "\t;|, " if (fit := _fit(lines, sep)) and (sep != " " or fit.numbers)}
    # Commas and spaces also occur inside numbers, so they count only when no other sign will do.
    for sep in "\t;|":
        if sep in fits and fits[sep].regular > 0.9 and (fits[sep].numbers or len(lines) == 1):
            return sep
    single_column = ";" if any(commas[1:]) else ","
    return max(
        fits, key=lambda sep: fits[sep].regular ** 2 * (0.5 + fits[sep].numbers), default=single_column
    )


def _fit(lines: list[str], sep: str) -> _Fit | None:
    rows = [cells for _, cells in _sample(lines, sep) if cells] if any(sep in line for line in lines) else []
    lower = rows[len(rows) // 2 :]
    numbers = [sum(looks_numeric(cell.strip()) for cell in cells) for cells in lower]
    width = usual_width(list(map(len, lower)), numbers)
    if width < 2:
        return None
    usual = [len(cells) == width for cells in rows]
    from_header = usual[max(0, usual.index(True) - 1) :]
    filled = sum(bool(cell) for cells in lower if len(cells) == width for cell in cells)
    numeric = sum(count for count, cells in zip(numbers, lower, strict=True) if len(cells) == width)
    return _Fit(sum(from_header) / len(from_header), numeric / max(1, filled))


def _blocks(
    path: Path, sep: str, layout: Layout, options: ReadOptions, notes: list[str], proven: dict[int, str]
) -> Iterator[Block]:
    row, width = layout.first_row, len(layout.names)
    # Each column of each piece has a fixed cost, so wide tables take longer pieces.
    texts = _pieces(path, options.encoding, row, PIECE_CHARS * min(8, 1 + width // 32))
    pieces = _split_ahead(texts, sep, width, proven)
    text, columns = next(pieces)
    while text:
        following = next(pieces, ("", None))
        if columns is None:
            rest = io.StringIO(following[0])
            block, end = split_strictly(text, rest, sep, row, layout, notes)
            if rest.tell():  # the last row ran on into the next piece
                following = (left, None) if (left := rest.read()) else next(pieces, ("", None))
        else:
            end = row + len(columns[0]) - 1
            block = Block(columns, np.arange(row, end + 1))
        if "'" in text:
            block = Block([formulas.unescape(column) for column in block.columns], block.rows)
        yield margins.data_rows(block, options, notes, first=row == layout.first_row, last=not following[0])
        row, (text, columns) = end + 1, following


def _split_ahead(
    texts: Iterator[str], sep: str, width: int, proven: dict[int, str]
) -> Iterator[tuple[str, list[pa.Array] | None]]:
    """Each piece with its `split_fast`, worked out on threads a few pieces ahead."""
    workers = min(4, pa.cpu_count())
    queue: deque[tuple[str, Future[list[pa.Array] | None]]] = deque()
    with ThreadPoolExecutor(workers) as pool:
        while True:
            for text in islice(texts, workers + 1 - len(queue)):
                queue.append((text, pool.submit(split_fast, text, sep, width, proven.copy())))
            if not queue:
                return
            text, columns = queue.popleft()
            yield text, columns.result()


def _pieces(path: Path, encoding: str, first_row: int, size: int) -> Iterator[str]:
    """The text in runs of whole lines. The last is never so short that a total could be alone in it."""
    with open_text(path, encoding) as file:
        for _ in range(first_row - 1):
            file.readline()
        text = file.read(size) + file.readline()
        while 16 * len(following := file.read(size) + file.readline()) >= size:
            yield text
            text = following
        yield (text + following).removesuffix("\n") + "\n"
