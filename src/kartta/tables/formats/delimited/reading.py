"""A text table, decoded and read in pieces."""

import io
import re
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TextIO

import numpy as np
import pyarrow as pa

from kartta.errors import DataError
from kartta.tables import formulas
from kartta.tables.formats.delimited.separator import find_separator
from kartta.tables.formats.delimited.splitting import (
    split_fast,
    split_preview,
    split_strictly,
)
from kartta.tables.inference import footer
from kartta.tables.inference.layout import Layout, find_layout
from kartta.tables.inference.preview import PREVIEW_ROWS
from kartta.tables.inference.sums import Ledger
from kartta.tables.inference.totals import labelled_rows
from kartta.tables.options import ReadOptions
from kartta.tables.raw import Block, RawTable
from kartta.wording import option

PIECE_CHARS = 2 * 2**20
_PREVIEW_CHARS = 2**20


@contextmanager
def open_text(path: Path, encoding: str) -> Iterator[TextIO]:
    """The file, decoded strictly and with every kind of line end as a newline."""
    try:
        with path.open(encoding="utf-8-sig" if encoding.lower() in ("utf-8", "utf8") else encoding) as file:
            yield file
    except UnicodeError:
        raise DataError(
            f"{path.name} is not {encoding} text; name its encoding, such as {option('encoding', 'cp1252')} "
            f"(Western), {option('encoding', 'cp1251')} (Cyrillic), cp1250 (Central European), "
            "gbk, shift_jis or utf-16."
        ) from None


def read(path: Path, options: ReadOptions) -> RawTable:
    """Open a text table."""
    with open_text(path, options.encoding) as file:
        lines = list(islice(file, options.header_row or 0))
        lines += list(islice(file, 6)) + file.readlines(_PREVIEW_CHARS)[:PREVIEW_ROWS]
    if lines and "\0" in lines[0]:
        raise DataError(
            f"{path.name} is not a text table; if it is UTF-16, pass {option('encoding', 'utf-16-le')}."
        )
    sep = options.sep
    if lines and (declared := re.fullmatch(r'"?sep=(.)"?[,;\t]*\n', lines[0])):
        sep, lines[0] = sep or declared[1], "\n"
    sep = sep or find_separator(lines[max(0, (options.header_row or 1) - 1) :])
    layout = find_layout(split_preview(lines, sep, options.header_row or 0), options)
    notes = list(layout.notes)
    names = formulas.unescape(pa.array(layout.names, pa.string())).to_pylist()
    split = partial(_blocks, path, sep, layout, options)
    ledger = Ledger(lambda: (block for block, _ in split([], {})), options, labelled_rows)

    def data_rows(proven: dict[int, str]) -> Iterator[Block]:
        for n, (block, last) in enumerate(split(notes, proven)):
            yield footer.data_rows(block, options, notes, ledger, first=n == 0, last=last)

    return RawTable(names, data_rows, notes, sep)


def _blocks(
    path: Path, sep: str, layout: Layout, options: ReadOptions, notes: list[str], proven: dict[int, str]
) -> Iterator[tuple[Block, bool]]:
    """All rows below the header, and whether each block is the last."""
    row, width = layout.first_row, len(layout.names)
    # Each column of each piece has a fixed cost, so wide tables take longer pieces.
    texts = _pieces(path, options.encoding, row, PIECE_CHARS * max(min(8, 1 + width // 32), width // 4096))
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
        yield block, not following[0]
        row, (text, columns) = end + 1, following


def _split_ahead(
    texts: Iterator[str], sep: str, width: int, proven: dict[int, str]
) -> Iterator[tuple[str, list[pa.Array] | None]]:
    """Each piece with its `split_fast`, worked out on threads a few pieces ahead."""
    workers = min(4 if width < 50_000 else 1, pa.cpu_count())  # the pieces of so wide a table are large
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
