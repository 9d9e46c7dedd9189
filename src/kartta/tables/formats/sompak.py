"""Data (.dat, .data) and codebook (.cod) files of SOM_PAK and the SOM Toolbox, read as tables.

The first line gives the dimension. Each later line has that many values, `x` for a missing one, and then any
labels and qualifiers. `#` starts a comment, `#n` lists the column names, and `#l` the names of the labels.
"""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from kartta.tables.formats import Format
from kartta.tables.numerals import looks_numeric
from kartta.tables.options import ReadOptions
from kartta.tables.raw import RawTable
from kartta.tables.records import Record, blocks_of, numbered_lines
from kartta.wording import counted

HEADER = re.compile(r"([1-9][0-9]{0,8})(?: (hexa|rect)(?: ([0-9]{1,9}) ([0-9]{1,9})(?: (\w+))?)?)?")
_QUALIFIERS = "weight=", "fixed="


def read(path: Path, options: ReadOptions) -> RawTable | None:
    """Open a SOM_PAK file as a table, or return None if it is other text with the same suffix."""
    encoding = options.encoding
    if options.header_row is not None or not (found := _dimension(path, encoding)):
        return None
    dim, skip = found
    n_labels = n_qualified = 0
    for _, fields in read_records(path, encoding, skip):
        words = _labels(fields[dim:])
        n_labels = max(n_labels, len(words))
        n_qualified += len(words) < len(fields) - dim

    def records() -> Iterator[Record]:
        for number, fields in read_records(path, encoding, skip):
            values, words = [None if v == "x" else v for v in fields[:dim]], _labels(fields[dim:])
            yield (
                number,
                values if len(values) < dim else [*values, *words, *[None] * (n_labels - len(words))],
            )

    blocks = blocks_of(records, dim + n_labels)
    names = read_names(path, encoding)
    labels = read_names(path, encoding, "#l")[:n_labels]
    labels += ["label" if j == 0 else f"label_{j + 1}" for j in range(len(labels), n_labels)]
    note = (
        f"Left out the qualifiers (weight= or fixed=) of {counted(n_qualified, 'row')}; all rows count alike."
    )
    return RawTable(
        [*(names if len(names) == dim else [""] * dim), *labels],
        blocks,
        [note] if n_qualified else [],
        sep=" ",
        text=frozenset(range(dim, dim + n_labels)),
        labels=labels,
        fixed_columns=True,
    )


def read_records(path: Path, encoding: str, skip: int = 0) -> Iterator[tuple[int, list[str]]]:
    """The number and fields of each line that is neither blank nor a comment."""
    return ((n, line.split()) for n, line in islice(numbered_lines(path, encoding, "#"), skip, None))


def read_names(path: Path, encoding: str, mark: str = "#n") -> list[str]:
    """The words after a mark at the top of the file. A long list goes on in further such lines."""
    lines = (line.split() for _, line in islice(numbered_lines(path, encoding), 200))
    return [name for fields in lines if fields[0] == mark for name in fields[1:]]


def _dimension(path: Path, encoding: str) -> tuple[int, int] | None:
    """The number of values in a row, and of lines before the first row; None for other text."""
    head = [fields for _, fields in islice(read_records(path, encoding), 2)]
    if len(head) < 2:
        return None
    if header := HEADER.fullmatch(" ".join(head[0])):
        dim, n_fields = int(header[1]), len(head[1])
        if header[2] or len(read_names(path, encoding)) == dim or 1 < dim <= n_fields:
            return dim, 1
        # A lone number may also be a count of rows, or the top of a single column.
        return (dim, 1) if path.suffix.lower() in (".dat", ".cod") and (n_fields > 1 or dim == 1) else None
    # The Toolbox can do without the first line. With one number more than names, n is itself a name.
    dim = len(read_names(path, encoding))
    return (dim, 0) if 0 < dim <= len(head[0]) and not any(map(looks_numeric, head[0][dim:][:1])) else None


def _labels(words: list[str]) -> list[str]:
    return [word for word in words if not word.startswith(_QUALIFIERS)]


FORMAT = Format(read, suffixes=(".dat", ".data", ".cod", ".txt"))
