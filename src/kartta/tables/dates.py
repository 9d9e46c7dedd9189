"""Dates that are written as text, and whether a column of them puts the day or the month first.

Arrow reads ISO 8601. In any other spelling a column has few different days, so each is put in that order
once, for `datetime` to read, and Arrow reads the time of day.
"""

import re
from datetime import datetime
from itertools import combinations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kartta.tables.arrow_types import INSTANT
from kartta.tables.cells import Cell, text_bytes
from kartta.tables.options import DATE_ORDERS

NO_DATE = ("NaT", "0000-00-00", "0000-00-00 00:00:00")
_MONTHS = (
    "january enero janeiro januar janvier gennaio январь января січень січня",
    "february febrero fevereiro februar février febbraio февраль февраля лютий лютого",
    "march marzo março märz mrz mars марта березень березня",
    "april abril avril aprile апрель апреля квітень квітня",
    "mayo maio maggio май мая травень травня",
    "june junio junho juin giugno июнь июня червень червня",
    "july julio julho juillet luglio июль июля липень липня",
    "august agosto août августа серпень серпня",
    "september septiembre setembro septembre settembre сентябрь сентября вересень вересня",
    "october octubre outubro oktober octobre ottobre октябрь октября жовтень жовтня",
    "november noviembre novembro novembre ноябрь ноября листопада",
    "december diciembre dezembro dezember décembre dicembre декабрь декабря грудень грудня",
)
_MONTH_BY_PREFIX = {
    name[:length]: str(month)
    for month, names in enumerate(_MONTHS, 1)
    for name in names.split()
    for length in range(3, len(name) + 1)
}
_WEEKDAY = "^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? "
_FILLER = re.compile(rf"{_WEEKDAY}|(?<=\d)(?:st|nd|rd|th)\b| (?:de|of)(?= )| ?(?:г|года|р|року)\.?$")
_IN_DIGITS = re.compile(r"(\d{1,4})([-/]|\. ?)(\d\d?)\2(\d{1,4})\.?")
_WITH_NAME = re.compile(r"(?:(\d{1,4})[-/. ]*)?([^\W\d_]{3,})[-/., ]*(?:(\d\d?)[-/., ]+)?(\d{1,4})")
_YEAR_AND_MONTH = re.compile(r"(?P<y>(?:19|20)\d\d)[-/](?P<m>\d\d)|(?P<M>\d\d)[-/.](?P<Y>(?:19|20)\d\d)")
_CLOCK = (
    r"(?i)^[ T]?(?P<hour>\d\d?)(?P<minutes>:\d\d(?::\d\d)?)(?:[.,](?P<fraction>\d{1,6})\d*)?"
    r"(?:\pZ?(?P<half>[ap])\.? ?m\.?)? ?(?:z|utc|gmt)?(?P<zone>[-+]\d\d(?::?\d\d)?)?$"
)
_ZONED = r"(?i):\d\d.*(?:z|utc|gmt|[-+]\d\d(?::?\d\d)?)$"
_EPOCH, _DAY, _NAT = datetime(1970, 1, 1), 86_400_000_000, np.iinfo(np.int64).min
_LAST_SHORT_YEAR = 2049  # as in Windows: 50 is 1950
_PROBE = 64


class TextDates:
    """What the blocks of one column have shown: the `orders` that fit all its dates, or a `stray` cell."""

    def __init__(self, orders: list[str], zoned: bool = False) -> None:
        self.orders, self.zoned = orders, zoned
        self.stray: Cell | None = None
        self._differences: dict[tuple[str, str], Cell] = {}
        self._days, self._starts = pa.array([], pa.binary()), np.empty((len(DATE_ORDERS), 0), np.int64)

    @classmethod
    def of(cls, text: pa.Array, told: str | None) -> "TextDates | None":
        """A start for a column whose first cells are mostly dates; otherwise None."""
        probe = text.drop_null()[:_PROBE]
        if not len(probe) or (cls([])._readings(probe) != _NAT).any(axis=0).mean() <= 0.5:
            return None
        # A short year comes first only in the likeness of ISO's, 24-01-31.
        usual = [order for order in DATE_ORDERS if order != "ymd" or "-" in probe[0].as_py()[:5]]
        return cls([told] if told else usual, pc.any(pc.match_substring_regex(probe, _ZONED)).as_py())

    @property
    def two_way(self) -> tuple[tuple[str, str], Cell] | None:
        """Two orders that still fit, and a cell that they read differently."""
        return next((each for each in self._differences.items() if set(each[0]) <= set(self.orders)), None)

    def read(self, text: pa.Array, rows: np.ndarray) -> pa.Array | None:
        """The moments in a block; None if it has a stray cell, or its order is still open."""
        if (moments := _iso(text)) is not None:
            return moments
        filled = np.asarray(text.is_valid())
        readings = dict(zip(DATE_ORDERS, self._readings(text), strict=True))
        misfits = {order: filled & (readings[order] == _NAT) for order in self.orders}
        if all(misfit.any() for misfit in misfits.values()):
            at = min(misfits.values(), key=np.count_nonzero).argmax()
            self.stray = Cell(int(rows[at]), text[at].as_py())
            return None
        self.orders = [order for order in self.orders if not misfits[order].any()]
        settled = True
        for one, other in combinations(self.orders, 2):
            if (differ := readings[one] != readings[other]).any():
                at, settled = differ.argmax(), False
                self._differences.setdefault((one, other), Cell(int(rows[at]), text[at].as_py()))
        return _moments(readings[self.orders[0]]) if settled else None

    def moments(self, text: pa.Array) -> pa.Array:
        """The moments in a block that `read` left open, now that the order is known."""
        return _moments(self._readings(text)[DATE_ORDERS.index(self.orders[0])])

    def _readings(self, text: pa.Array) -> np.ndarray:
        """Each cell's microseconds under each of `DATE_ORDERS`, or `_NAT`. No day is parsed twice."""
        days, clocks = _days_and_clocks(text.fill_null(""))
        at = pc.index_in(days := days.view(pa.binary()), self._days)
        if at.null_count:
            new = days.filter(unknown := at.is_null()).dictionary_encode()
            at = pc.replace_with_mask(at, unknown, pc.add(new.indices, pa.scalar(len(self._days), at.type)))
            self._days = pa.concat_arrays([self._days, new.dictionary])
            numbers = [_day_numbers(day) for day in new.dictionary.to_pylist()]
            self._starts = np.hstack([self._starts, np.array(numbers, np.int64).T])
        starts = self._starts.take(at.to_numpy(), axis=1)
        if clocks is None:
            return starts
        times = _times_of_day(clocks)
        return np.where((starts == _NAT) | (times == _NAT), _NAT, starts + times)


def _moments(micros: np.ndarray) -> pa.Array:
    return pa.array(micros, INSTANT, mask=micros == _NAT)


def _iso(text: pa.Array) -> pa.Array | None:
    """The moments, if all are ISO 8601, and all or none have a zone."""
    for kind in INSTANT, pa.timestamp("us", "UTC"):
        try:
            text[:_PROBE].cast(kind)  # a failing cast is slow, so a few cells go first
            return text.cast(kind).view(INSTANT)
        except pa.ArrowInvalid:
            continue
    return None


def _days_and_clocks(text: pa.Array) -> tuple[pa.Array, pa.Array | None]:
    """Each cell, cut two bytes before its first colon, if any cell has one."""
    data, starts = text_bytes(text)
    colons = np.append(np.flatnonzero(data == ord(":")), len(data) + 2)
    if len(colons) == 1:
        return text, None
    cuts = np.repeat(starts, 2)[:-1]
    first = colons[np.searchsorted(colons, starts[:-1])]
    cuts[1::2] = np.where(first < starts[1:], np.maximum(first - 2, starts[:-1]), starts[1:])
    halves = pa.Array.from_buffers(pa.string(), 2 * len(text), [None, pa.py_buffer(cuts), pa.py_buffer(data)])
    return halves.take(np.arange(0, len(halves), 2)), halves.take(np.arange(1, len(halves), 2))


def _times_of_day(clocks: pa.Array) -> np.ndarray:
    """Microseconds since midnight, in UTC where there is a zone. An empty cell is midnight."""
    if (moments := _iso(pc.binary_join_element_wise("1970-01-01 ", clocks, ""))) is not None:
        return moments.view(pa.int64()).to_numpy()
    different = clocks.dictionary_encode()
    written = pc.if_else(pc.equal(different.dictionary, ""), "0:00", different.dictionary)
    hour, minutes, fraction, half, zone = pc.extract_regex(written, _CLOCK).flatten()
    hours, half = hour.cast(pa.int64()).fill_null(0).to_numpy(), pc.utf8_lower(half).fill_null("")
    hours = np.where(pc.equal(half, ""), hours, hours % 12 + 12 * np.asarray(pc.equal(half, "p")))
    fits = np.asarray(pc.match_substring_regex(minutes, "^(?::[0-5].)+$").fill_null(False)) & (hours <= 24)
    zone = pc.if_else(pc.match_substring_regex(zone, "^.[01].(?::?[0-5].)?$"), zone, "Z")
    iso = pc.if_else(fits, pc.binary_join_element_wise("1970-01-01 00", minutes, zone, ""), None)
    micros = iso.cast(pa.timestamp("us", "UTC")).view(pa.int64()).fill_null(0).to_numpy()
    micros = micros + hours * (_DAY // 24) + pc.utf8_rpad(fraction.fill_null(""), 6, "0").cast(pa.int64())
    return np.where(fits, micros, _NAT)[different.indices.to_numpy()]


def _day_numbers(written: bytes) -> tuple[int, ...]:
    """The microseconds at the start of a day, under each of `DATE_ORDERS`."""
    text = " ".join(written.decode(errors="replace").split()).removesuffix("T").rstrip(" ,").lower()
    text = _FILLER.sub("", text) if text.islower() else text
    if found := _IN_DIGITS.fullmatch(text):
        first, mark, second, third = found.groups()
        if len(first) == 4:
            return (_start_of(first, second, third),) * 3
        if mark == "." and len(third) == 2 and len(first + second) < 4:  # a version, such as 1.2.10
            return (_NAT,) * 3
        return (
            _start_of(third, second, first),
            _start_of(third, first, second),
            _start_of(first, second, third),
        )
    if (found := _WITH_NAME.fullmatch(text)) and (month := _MONTH_BY_PREFIX.get(found[2])):
        before, _, after, last = found.groups()
        if before and not after and len(before) == 4:
            return (_start_of(before, month, last),) * 3
        if bool(before) != bool(after) or (not before and len(last) == 4):
            return (_start_of(last, month, before or after or "1"),) * 3
    if found := _YEAR_AND_MONTH.fullmatch(text):
        return (_start_of(found["y"] or found["Y"], found["m"] or found["M"], "1"),) * 3
    return (_NAT,) * 3


def _start_of(year: str, month: str, day: str) -> int:
    if len(year) == 2:
        year = str(_LAST_SHORT_YEAR - (_LAST_SHORT_YEAR - int(year)) % 100)
    try:
        return (datetime.fromisoformat(f"{year}-{month:0>2}-{day:0>2}") - _EPOCH).days * _DAY
    except ValueError:
        return _NAT
