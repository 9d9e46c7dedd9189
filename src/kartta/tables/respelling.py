"""Numbers that came as text, on their way to a format that has numbers."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kartta.tables.arrow_types import MIXED
from kartta.tables.cells import as_text, read_cells, text_bytes, without_missing_marks

# As programs print numbers, so that no zero, sign or unit is lost in one.
_PLAIN = "^-?(?:0|[1-9][0-9]{0,14})(?:[%s](?:0|[0-9]{0,20}[1-9]))?(?:[eE][-+][0-9]+)?$"
_NO_WORD_OR_LIMIT = r"^[^\pL<>≤≥]*(?:[eE][-+]?[0-9]+)?$"


@dataclass
class Respelling:
    """The `kind` in which a numeric column is written: numbers, `MIXED`, or None for as it is.

    A `measured` column holds quantities, so 1.10 is 1.1. In any other it may be section ten of part one.
    """

    kind: pa.DataType | None
    decimal: str | None
    measured: bool

    @property
    def is_open(self) -> bool:
        """Whether a later block could still change the kind."""
        return self.kind is not None and self.kind != MIXED

    def look_at(self, cells: pa.Array, rows: np.ndarray) -> None:
        """Give up a kind that would change one of these cells."""
        if cells.type not in (pa.string(), MIXED):
            self.kind = None
            return
        seen = read_cells(cells, rows, (), self.decimal)[1]
        if not self.measured and not self._are_plain(cells):
            self.kind = None
        elif seen.stray or seen.limit:
            self.kind = MIXED
        elif seen.dtype != np.int64:
            self.kind = pa.float64()

    def apply(self, cells: pa.Array, rows: np.ndarray) -> pa.Array:
        """The cells of one block in this kind."""
        if self.kind is None or cells.type not in (pa.string(), MIXED):
            return cells
        if self.kind != MIXED and self.decimal != "," and _is_bare(cells):
            with suppress(pa.ArrowInvalid):
                return cells.cast(self.kind)
        values = pa.array(read_cells(cells, rows, (), self.decimal)[0], from_pandas=True)
        if self.kind != MIXED:
            return values.cast(self.kind)
        text = as_text(cells)
        numbers = pc.if_else(
            pc.match_substring_regex(text, _NO_WORD_OR_LIMIT), values.cast(pa.float64()), None
        )
        return pa.StructArray.from_arrays([text, numbers], fields=MIXED)

    def _are_plain(self, cells: pa.Array) -> bool:
        """Whether the cells would read the same as numbers. In a workbook, only those stored so would."""
        text = without_missing_marks(as_text(cells))
        if cells.type == MIXED:
            return not len(text.filter(cells.field("number").is_null()).drop_null())
        return bool(
            pc.all(pc.match_substring_regex(text, _PLAIN % (self.decimal or ".")), min_count=0).as_py()
        )


def _is_bare(cells: pa.Array) -> bool:
    """Whether each cell ends in a digit and none has a comma, space or word, so that Arrow can read them."""
    if cells.type != pa.string():
        return False
    data, starts = text_bytes(cells)
    plain = data.size > 0 and not data.tobytes().translate(None, b"0123456789.-+eE")
    return plain and bool((data[starts[1:] - 1] >= ord("0")).all())
