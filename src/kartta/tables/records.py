"""For formats that declare their columns, and then give one row to a line."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa

from kartta.errors import DataError
from kartta.tables.formats.delimited.reading import open_text
from kartta.tables.raw import Block, block_rows, check_width

Record = tuple[int, Sequence[str | None]]


def numbered_lines(
    path: Path, encoding: str, comment: str | tuple[str, ...] = ()
) -> Iterator[tuple[int, str]]:
    """The number and trimmed text of each line that is neither blank nor a comment."""
    with open_text(path, encoding) as file:
        for number, line in enumerate(file, 1):
            if (text := line.strip()) and not text.startswith(comment):
                yield number, text


def blocks_of(records: Callable[[], Iterator[Record]], width: int) -> Callable[[object], Iterator[Block]]:
    """`RawTable.blocks`, from a function that gives each row's number and its cells of text."""
    check_width(width)

    def blocks(_: object) -> Iterator[Block]:
        rest = records()
        while part := list(islice(rest, block_rows(4 * width))):
            numbers, rows = zip(*part, strict=True)
            for number, cells in part:
                if len(cells) != width:
                    raise DataError(f"Row {number} has {len(cells)} values, but the header promises {width}.")
            columns = [pa.array(column, pa.string()) for column in zip(*rows, strict=True)]
            yield Block(columns, np.array(numbers))

    return blocks
