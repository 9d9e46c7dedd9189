"""The one function that types cells, whatever file they came from.

`read_cells` sees one block of one column. It returns the numbers, and the counts from which
`inference/column_types.py` decides what the whole column is.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kartta.tables import numerals
from kartta.tables.arrow_types import MIXED, null_where, numbers_or_text, spelled

_LONGEST_MARK = max(len(mark.encode()) for mark in numerals.MISSING)
_MISSING = pa.array(sorted(numerals.MISSING))
TWO_WAY = "^[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}$"
_STRIDE = 17
_PROBE = 64  # a failing Arrow cast is slow, so a few cells go first


class Cell(NamedTuple):
    """An example for a message: the file's row number, and the text there."""

    row: int
    text: str


@dataclass(slots=True)
class CellCounts:
    """What the cells of a column have shown. Each example is the first of its kind."""

    numbers: int = 0
    near_numbers: int = 0
    words: int = 0
    limits: int = 0  # of the numbers, those written as <x or >x
    undetected: int = 0  # of the numbers, those written as BDL or the like
    dtype: np.dtype | None = None
    stray: Cell | None = None
    limit: Cell | None = None
    code: Cell | None = None
    marks: dict[str, Cell] = field(default_factory=dict)  # cells that fit one decimal mark only
    two_way: dict[str, Cell] = field(default_factory=dict)  # such as 1.234, by the mark they hold
    unmarked: bool = False
    units: dict[str, Cell] = field(default_factory=dict)

    def add(self, later: "CellCounts") -> None:
        """Take in the counts of a later block."""
        self.numbers += later.numbers
        self.near_numbers += later.near_numbers
        self.words += later.words
        self.limits += later.limits
        self.undetected += later.undetected
        self.limit = self.limit or later.limit
        if later.dtype is not None and later.dtype is not self.dtype:
            self.dtype = later.dtype if self.dtype is None else np.result_type(self.dtype, later.dtype)
        self.stray = self.stray or later.stray
        self.code = self.code or later.code
        self.unmarked |= later.unmarked
        if later.marks or later.two_way or later.units:
            self.marks = later.marks | self.marks
            self.two_way = later.two_way | self.two_way
            self.units = later.units | self.units

    @property
    def only_words(self) -> bool:
        return self.words > _STRIDE * _PROBE and not (self.numbers or self.near_numbers)

    @property
    def only_numbers(self) -> bool:
        """Whether the cells leave nothing to decide or to note."""
        if self.stray or self.limit or self.code or self.two_way:
            return False
        return len(self.marks) < 2 and not any(self.units)

    def plain_spelling(self) -> str | None:
        """The proven decimal mark, or "" for whole numbers; None if more text could still matter."""
        if list(self.units) != [""] or len(self.marks) > 1 or self.limit:
            return None
        return next(iter(self.marks), None if self.two_way or self.code else "")


def read_cells(
    cells: pa.Array, rows: np.ndarray, missing: Sequence[str] = (), decimal: str | None = None
) -> tuple[np.ndarray, CellCounts]:
    """The number in each cell, NaN where there is none, and the counts of what they hold.

    With no `decimal`, each cell is read by the mark that fits it, and 1.234 as a decimal. `<x` is x/2 and
    `>x` is x. BDL is minus infinity here, since its value follows from the whole column.
    """
    seen, cells = CellCounts(), numbers_or_text(cells)
    if pa.types.is_string(cells.type):
        values = _read_text(cells, rows, missing, decimal, seen)
    elif cells.type == MIXED:
        stored = cells.field("number")
        typed = null_where(stored.is_valid(), cells.field("text"))
        values = _read_text(typed, rows, missing, decimal, seen)
        numbers = stored.to_numpy(zero_copy_only=False)
        seen.unmarked |= bool((numbers == np.rint(numbers)).any())
        values = np.where(_mask(stored.is_null()), values, numbers)
    else:
        values = cells.to_numpy(zero_copy_only=False)
        if pa.types.is_integer(cells.type):
            seen.code = _first(cells, rows, (values >= 1e15) | (values <= -1e15))
    values = blank_markers(values, missing)
    seen.numbers = len(values) - int(np.count_nonzero(np.isnan(values)))
    written = cells.type in (pa.string(), MIXED)
    if written and not (seen.marks.keys() | seen.two_way.keys()) and _all_whole(values):
        values = values.astype(np.int64)
    seen.dtype = values.dtype
    return values, seen


def sample_words(cells: pa.Array, rows: np.ndarray, missing: Sequence[str]) -> CellCounts:
    """The counts of a block in a column that is text so far: from a sample, unless that has numbers."""
    seen = read_cells(cells.take(np.arange(0, len(cells), _STRIDE)), rows[::_STRIDE], missing)[1]
    if seen.numbers or seen.near_numbers:
        return read_cells(cells, rows, missing)[1]
    return CellCounts(words=seen.words * _STRIDE)


def as_text(cells: pa.Array, missing: Sequence[str] = ()) -> pa.Array:
    """The cells as written, without padding; null where empty or listed in `missing`."""
    text = _trim(spelled(cells))
    absent = np.diff(text_bytes(text)[1]) == 0
    if missing:
        absent |= _mask(pc.is_in(text, pa.array(missing)))
    if pa.types.is_floating(cells.type):
        absent |= _mask(pc.is_nan(cells))
    return _blank(text, absent)


def text_bytes(cells: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """A view of the bytes of a string array, and where each cell starts in them."""
    _, offsets, data = cells.buffers()
    starts = np.frombuffer(offsets, np.int32, len(cells) + 1, 4 * cells.offset)
    return np.frombuffer(data or b"", np.uint8)[starts[0] : starts[-1]], starts - starts[0]


def _read_text(
    cells: pa.Array, rows: np.ndarray, missing: Sequence[str], decimal: str | None, seen: CellCounts
) -> np.ndarray:
    cells = without_missing_marks(as_text(cells, missing))
    if _are_months(cells):
        seen.words, seen.stray = len(cells) - cells.null_count, _first(cells, rows, _mask(cells.is_valid()))
        return np.full(len(cells), np.nan)
    values = read_plain(cells, rows, decimal, seen)
    if values is None and (unit := _shared_unit(cells)):
        spaces, sign = f"[{numerals.SPACES}]*", re.escape(unit)
        bare = pc.replace_substring_regex(cells, f"^([-−+]?){sign}{spaces}|{spaces}{sign}$", r"\1")
        if not (alone := read_cells(bare, rows, (), decimal))[1].stray:
            seen.add(alone[1])
            seen.units = {}
            _keep_first(seen.units, unit, cells, rows, _mask(cells.is_valid()))
            return alone[0].astype(float)
    if values is None:
        values = _read_any(cells, rows, decimal, seen)
    if not seen.marks:
        seen.code = _first_code(cells, rows)
    return values


def _shared_unit(cells: pa.Array) -> str | None:
    """The unit, such as kg or R$, that every cell has. Percent and signs such as € are part of a numeral."""
    filled = cells.drop_null()
    first = filled[0].as_py() if len(filled) else ""
    found = numerals.WITH_MEASURE.fullmatch(first) or numerals.WITH_MONEY.fullmatch(first)
    unit = "".join(found.groups("")) if found else ""
    return unit if unit not in numerals.UNITS and pc.all(pc.match_substring(filled, unit)).as_py() else None


def _are_months(cells: pa.Array) -> bool:
    """Whether every cell is a month, and some leading zero shows that they are no decimals."""
    if not re.match(numerals.MONTH, text_bytes(cells)[0][:7].tobytes().decode("latin-1")):
        return False
    return bool(_matches(cells.drop_null(), numerals.MONTH).all() and _matches(cells, "^0").any())


def _trim(cells: pa.Array) -> pa.Array:
    signed = text_bytes(cells)[0].view(np.int8)  # so that bytes past ASCII sort below the space
    return cells if signed.min(initial=127) > ord(" ") else pc.utf8_trim_whitespace(cells)


def without_missing_marks(cells: pa.Array) -> pa.Array:
    """Make NA and its kin null. Only short cells that end in no digit are looked up."""
    data, starts = text_bytes(cells)
    if not data.size:
        return cells
    at = np.flatnonzero(data.take(starts[1:] - 1) - np.uint8(ord("0")) > 9)
    at = at[starts[at + 1] - starts[at] <= _LONGEST_MARK]
    if not at.size:
        return cells
    absent = np.zeros(len(cells), bool)
    absent[at] = _mask(pc.is_in(pc.utf8_lower(cells.take(at)), _MISSING))
    return _blank(cells, absent)


def _blank(cells: pa.Array, absent: np.ndarray) -> pa.Array:
    if not absent.any():
        return cells
    return _respell(cells, text_bytes(cells)[0], _mask(cells.is_valid()) & ~absent)


def _respell(cells: pa.Array, data: np.ndarray, valid: np.ndarray) -> pa.Array:
    """The same cell boundaries over other bytes or another validity, with no copy of the text."""
    buffers = np.packbits(valid, bitorder="little"), text_bytes(cells)[1], data
    return pa.Array.from_buffers(pa.string(), len(cells), [pa.py_buffer(buffer) for buffer in buffers])


def read_plain(cells: pa.Array, rows: np.ndarray, decimal: str | None, seen: CellCounts) -> np.ndarray | None:
    """The fast path: every cell is digits with one and the same mark. Otherwise None."""
    data, _ = text_bytes(cells)
    raw = data.tobytes()
    # A cell that was made null keeps its bytes, and the point of "n.a." proves nothing.
    marks = [m for m in ".," if m.encode() in raw and (not cells.null_count or _holds(cells, m))]
    if len(marks) > 1 or (marks and decimal not in (None, marks[0])):
        return None
    pointed = cells
    if marks == [","]:
        pointed = _respell(cells, np.frombuffer(raw.replace(b",", b"."), np.uint8), _mask(cells.is_valid()))
    try:
        pointed[:_PROBE].cast(pa.float64())
        values = pointed.cast(pa.float64()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return None
    finite = np.isfinite(values)
    if np.count_nonzero(finite) != len(cells) - cells.null_count:
        return None
    if marks:
        _weigh_mark(cells, rows, marks[0], seen)
    else:
        seen.unmarked = cells.null_count < len(cells)
    _keep_first(seen.units, "", cells, rows, finite)
    return values


def _holds(cells: pa.Array, mark: str) -> bool:
    return any(_mask(pc.match_substring(part, mark)).any() for part in (cells[:_PROBE], cells))


def _weigh_mark(cells: pa.Array, rows: np.ndarray, mark: str, seen: CellCounts) -> None:
    """Find a cell that proves `mark` to be decimal, or else record that none does."""
    for row, cell in zip(rows, cells[:4].to_pylist(), strict=False):  # spares a wide table many Arrow calls
        if cell and mark in cell and not re.match(TWO_WAY, cell):
            seen.marks[mark] = Cell(int(row), cell)
            return
    for part in (cells[:_PROBE], cells):
        marked, two_way = _mask(pc.match_substring(part, mark)), _matches(part, TWO_WAY)
        if proof := _first(part, rows, marked & ~two_way):
            seen.marks[mark] = proof
            return
    _keep_first(seen.two_way, mark, cells, rows, two_way)
    seen.unmarked = bool((_mask(cells.is_valid()) & ~marked).any())


def _read_any(cells: pa.Array, rows: np.ndarray, decimal: str | None, seen: CellCounts) -> np.ndarray:
    """The general path, for cells that may be no numbers at all."""
    values = np.full(len(cells), np.nan)
    if (likely := _matches(cells, numerals.ANY_NUMERAL)).any():
        values[likely] = _read_with_limits(cells.filter(likely), rows[likely], decimal, seen)
    strays = _mask(cells.is_valid()) & np.isnan(values)
    seen.stray = _first(cells, rows, strays)
    seen.near_numbers = int(np.count_nonzero(strays & likely))
    seen.words = int(np.count_nonzero(strays & ~likely))
    return values


def _read_with_limits(cells: pa.Array, rows: np.ndarray, decimal: str | None, seen: CellCounts) -> np.ndarray:
    """Numbers, some of which may lie beyond a detection limit."""
    signed, undetected = _matches(cells, numerals.LIMIT_SIGN), _matches(cells, numerals.UNDETECTED)
    if not (signed | undetected).any():
        return _read_formatted(cells, rows, decimal, seen)
    values = _read_formatted(pc.replace_substring_regex(cells, numerals.LIMIT_SIGN, ""), rows, decimal, seen)
    signed = signed & ~np.isnan(values)
    seen.limits, seen.undetected = int(signed.sum()), int(undetected.sum())
    seen.limit = _first(cells, rows, signed | undetected)
    # Half of a limit under zero would lie on its wrong side.
    values[_matches(cells, f"^{numerals.BELOW}") & (values > 0)] /= 2
    values[undetected] = -np.inf
    return values


def _read_formatted(cells: pa.Array, rows: np.ndarray, decimal: str | None, seen: CellCounts) -> np.ndarray:
    """Numbers with thousands groups, typographic signs, brackets or units."""
    values = np.full(len(cells), np.nan)
    fits = {mark: _matches(cells, numerals.NUMERAL[mark]) & (decimal in (None, mark)) for mark in ".,"}
    holds = {mark: _mask(pc.match_substring(cells, mark)) for mark in ".,"}
    both, plain = fits["."] & fits[","], ~holds["."] & ~holds[","]
    seen.unmarked = bool(plain.any())
    for mark in ".,":
        _keep_first(seen.marks, mark, cells, rows, fits[mark] & ~both & ~plain)
        _keep_first(seen.two_way, mark, cells, rows, both & holds[mark])
        chosen = fits[mark] & (~both | holds[mark] | plain)
        values[chosen] = parse_formatted(cells.filter(chosen), mark)
    values[np.isinf(values)] = np.nan
    _record_units(cells, rows, ~np.isnan(values), seen)
    return values


def parse_formatted(cells: pa.Array, decimal: str) -> np.ndarray:
    """The values of cells that match `NUMERAL[decimal]`."""
    negative = _matches(cells, f"^[^0-9]*[{numerals.MINUSES}(]|-$")
    percent = _mask(pc.match_substring(cells, "%"))
    digits = pc.utf8_trim(cells, f"{numerals.MINUSES}{numerals.UNITS}{numerals.SPACES}+()")
    digits = pc.replace_substring_regex(digits, f"[{numerals.OTHER_MARK[decimal]}{numerals.SPACES}'’]", "")
    digits = pc.replace_substring(pc.replace_substring(digits, ",", "."), "−", "-")
    values = digits.cast(pa.float64()).to_numpy()
    return np.where(negative, -values, values) / np.where(percent, 100, 1)


def _record_units(cells: pa.Array, rows: np.ndarray, is_number: np.ndarray, seen: CellCounts) -> None:
    with_unit = is_number & _matches(cells, f"[{numerals.UNITS}]")
    _keep_first(seen.units, "", cells, rows, is_number & ~with_unit)
    for unit in numerals.UNITS if with_unit.any() else "":
        _keep_first(seen.units, unit, cells, rows, with_unit & _mask(pc.match_substring(cells, unit)))


def _first_code(cells: pa.Array, rows: np.ndarray) -> Cell | None:
    data, starts = text_bytes(cells)
    if not data.size:
        return None
    lengths = np.diff(starts)
    suspects = (lengths > 10) | ((lengths > 1) & (data.take(starts[:-1], mode="clip") == ord("0")))
    if not suspects.any():
        return None
    cells = cells.filter(suspects)
    return _first(cells, rows[suspects], _matches(cells, numerals.CODE))


def blank_markers(values: np.ndarray, missing: Sequence[str]) -> np.ndarray:
    """NaN in place of markers such as -9999, which also stand for -9999.0."""
    for text in (marker.replace(",", ".") for marker in missing):
        if text.removeprefix("-").replace(".", "", 1).isdecimal() and (hit := values == float(text)).any():
            values = np.where(hit, np.nan, values)
    return values


def _all_whole(values: np.ndarray) -> bool:
    return bool(((values == np.rint(values)) & (np.abs(values) < 2**53)).all())


def _mask(flags: pa.Array) -> np.ndarray:
    return (flags.fill_null(False) if flags.null_count else flags).to_numpy(zero_copy_only=False)


def _matches(cells: pa.Array, pattern: str) -> np.ndarray:
    return _mask(pc.match_substring_regex(cells, pattern))


def _first(cells: pa.Array, rows: np.ndarray, where: np.ndarray) -> Cell | None:
    if not where.any():
        return None
    at = int(where.argmax())
    return Cell(int(rows[at]), str(cells[at].as_py()))


def _keep_first(
    found: dict[str, Cell], key: str, cells: pa.Array, rows: np.ndarray, where: np.ndarray
) -> None:
    if cell := _first(cells, rows, where):
        found[key] = cell
