"""SOM_PAK's data (.dat) and codebook (.cod) files, read as tables.

The first line gives the dimension. Each later line has that many values, `x` for a missing one,
and then any labels. `#` starts a comment, and `#n` lists the column names.
"""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa

from kartta.errors import DataError
from kartta.tables.formats import Format
from kartta.tables.formats.delimited.reading import open_text
from kartta.tables.options import ReadOptions
from kartta.tables.raw import Block, RawTable, block_rows, check_width

HEADER = re.compile(r"([1-9][0-9]{0,8})(?: (hexa|rect)(?: ([0-9]{1,9}) ([0-9]{1,9})(?: (\w+))?)?)?")


def read(path: Path, options: ReadOptions) -> RawTable | None:
    """Open a SOM_PAK file as a table, or return None if it is other text with the same suffix."""
    if options.header_row is not None:
        return None
    encoding = options.encoding
    head = [fields for _, fields in islice(read_records(path, encoding), 2)]
    header = HEADER.fullmatch(" ".join(head[0])) if len(head) == 2 else None
    if header is None or (not header[2] and len(head[1]) == 1 and header[1] != "1"):
        return None
    dim = int(header[1])
    width = max(dim, max(len(fields) for _, fields in read_records(path, encoding, skip=1)))
    check_width(width)
    labels = ["label" if j == 0 else f"label_{j + 1}" for j in range(width - dim)]

    def blocks(_: object) -> Iterator[Block]:
        records = read_records(path, encoding, skip=1)
        while part := list(islice(records, block_rows(4 * width))):
            for number, fields in part:
                if len(fields) < dim:
                    raise DataError(
                        f"Row {number} has {len(fields)} values, but the first line promises {dim}."
                    )
            rows = [
                [None if v == "x" else v for v in f[:dim]] + f[dim:] + [None] * (width - len(f))
                for _, f in part
            ]
            columns = [pa.array(column, pa.string()) for column in zip(*rows, strict=True)]
            yield Block(columns, np.array([number for number, _ in part]))

    names = read_names(path, encoding, dim) or [""] * dim
    text = frozenset(range(dim, width))
    return RawTable([*names, *labels], blocks, sep=" ", text=text, labels=labels, fixed_columns=True)


def read_records(path: Path, encoding: str, skip: int = 0) -> Iterator[tuple[int, list[str]]]:
    """The number and fields of each line that is neither blank nor a comment."""
    with open_text(path, encoding) as file:
        lines = ((number, line.split()) for number, line in enumerate(file, 1))
        yield from islice(((n, fields) for n, fields in lines if fields and fields[0][0] != "#"), skip, None)


def read_names(path: Path, encoding: str, dim: int) -> list[str]:
    with open_text(path, encoding) as file:
        lines = (line.split() for line in islice(file, 100))
        return next((fields[1:] for fields in lines if fields[:1] == ["#n"] and len(fields) == dim + 1), [])


FORMAT = Format(read, suffixes=(".dat", ".cod"))
