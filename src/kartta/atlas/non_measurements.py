"""Numbers that are not measurements: counters, ids, codes, postcodes, phone numbers, years and dates.

Values decide alone only where a measurement could hardly have them. Elsewhere the name must say so, and the
values must suit it.
"""

import re
from collections.abc import Collection
from datetime import datetime
from functools import cached_property
from typing import Any

import numpy as np

from kartta.atlas import name_words as known
from kartta.atlas.column_stats import ColumnStats
from kartta.atlas.role import Role

# Evidence that numbers were dealt out, as -log of the chance that a measurement repeats so seldom.
_SURE, _LIKELY, _HINT = 9, 4, 3
_LEAST_FILL = 0.1  # of the whole numbers in a counter's range
# The fewest groups that show a counter of them: under a name that hints at one, and under any name.
_NAMED_GROUPS, _EVEN_GROUPS = 8, 12
_YEARS = 1800, 2100
_SPELLINGS = {
    6: ["%Y%m"],
    8: ["%Y%m%d", "%d%m%Y", "%m%d%Y"],
    10: ["%Y%m%d%H"],
    12: ["%Y%m%d%H%M"],
    14: ["%Y%m%d%H%M%S"],
}
_MOST_PARSED = 40
_SERIALS, _RECENT_SERIALS = (10_000, 55_000), (36_526, 50_000)  # Excel's days: 1927-2050, and 2000-2036
_EPOCH, _RECENT_EPOCH = (3e8, 2.2e9), (1.5e9, 2e9)  # seconds: 1979-2039, and 2017-2033


def non_measurements(stats: ColumnStats, columns: Collection[str]) -> dict[str, Role]:
    """Each of these columns whose numbers are no measurements, and what it is."""
    facts = stats.facts[stats.facts.index.isin(columns) & (stats.facts["count"] > 0) & stats.facts["finite"]]
    dated = facts.index.str.lower().isin(known.DATE_ALONE)  # such as 24.06 or 2022.06
    dated |= (facts["least"] >= _YEARS[0]) & (facts["most"] <= _YEARS[1])
    facts = facts[facts["whole"] | (facts["least"] >= _SERIALS[0]) | dated]  # only a date can have fractions
    sample = stats.sample[facts.index].to_numpy(float)
    each = (_Column(own, values) for values, own in zip(sample.T, facts.itertuples(), strict=True))
    found = [(column, role) for column in each if (role := column.role())]
    # One column in another order may number the rows. Several rank them, and a rank is a measurement.
    shuffled = [c for c, role in found if role is Role.COUNTER and not (c.rises or c.named(known.NUMBER))]
    return {c.facts.Index: role for c, role in found if len(shuffled) < 2 or c not in shuffled}


def coordinates(stats: ColumnStats, columns: Collection[str]) -> dict[str, Role]:
    """The columns that say where a row is. Alone, "long" or "longitud" would be a length."""
    words = {name: set(known.words_of(name)) for name in columns}
    words = {name: own for name, own in words.items() if not (known.LINK & own or known.names_amount([*own]))}

    def named(vocabulary: frozenset[str], most: float = np.inf) -> list[str]:
        found = (name for name in words if words[name] & vocabulary)
        return [name for name in found if stats.facts.loc[name, ["least", "most"]].abs().max() <= most]

    (lat, short_lat), (lon, short_lon) = known.LATITUDE, known.LONGITUDE
    north, east = named(lat) + named(short_lat, 90), named(lon) + named(short_lon, 360)
    # With one latitude and several lengths, the longitude is the one that is named most like it.
    rests = [words[name] - lat - short_lat for name in north]
    paired = [name for name in east if words[name] - lon - short_lon in rests]
    found = [*named(lat | lon | known.PROJECTED), *paired, *north * bool(paired)]
    return dict.fromkeys(found, Role.COORDINATE)


class _Column:
    """A column's name, its exact facts, and a sample of its values in the table's order."""

    def __init__(self, facts: Any, sample: np.ndarray) -> None:
        self.facts, self.least, self.most = facts, facts.least, facts.most
        self.values = sample[~np.isnan(sample)]
        self.words = known.words_of(facts.Index)
        # A wide table has measurements under names such as "site 3" and "day 14".
        self.numbered = any(map(str.isdigit, self.words))
        self.amount = known.names_amount(self.words)

    def role(self) -> Role | None:
        if self.facts.whole and self.named_at_end(known.ID):
            return Role.ID_LIKE
        if self.is_date():
            return Role.DATE_LIKE
        if not self.facts.whole:
            return Role.YEAR_LIKE if self.within(_YEARS) and self.is_year() else None
        if self.is_postcode():
            return Role.POSTCODE_LIKE
        if self.is_phone():
            return Role.PHONE_LIKE
        if self.named_at_end(known.CODE):
            return Role.CODE_LIKE
        if self.is_year():
            return Role.YEAR_LIKE
        if self.is_calendar():
            return Role.CALENDAR
        if self.facts.counter or (not self.amount and self.is_counter()):
            return Role.COUNTER
        if self.is_numbered_thing():
            return Role.CODE_LIKE
        if self.is_group_counter():
            return Role.GROUP_COUNTER
        return Role.LONG_NUMBER if not self.amount and self.is_long_number() else None

    def named(self, words: Collection[str]) -> bool:
        """Whether the name has one of these words, and is not like "phone calls" or "visits per year"."""
        place = next((n for n, word in enumerate(self.words) if word in words), None)
        if place is None or self.amount or known.LINK.intersection(self.words[:place]):
            return False
        return not any(map(known.is_plural, self.words[place + 1 :]))

    def named_at_end(self, words: Collection[str]) -> bool:
        """A last word says what the column is, as in "price code", unless as in "lines of code"."""
        if self.words and self.words[-1] in words:
            return not known.LINK.intersection(self.words)
        return bool(self.words) and self.words[0] in words and self.named(words)

    def within(self, ends: tuple[float, float], unit: float = 1) -> bool:
        return ends[0] * unit <= self.least and self.most <= ends[1] * unit

    @cached_property
    def distinct(self) -> np.ndarray:
        return np.unique(self.values)

    @cached_property
    def rises(self) -> bool:
        return bool((np.diff(self.values) >= 0).all())

    @cached_property
    def width(self) -> int:
        """The number of digits, or 0 if it varies."""
        digits = len(f"{self.most:.0f}")
        return digits if self.least >= 10 ** (digits - 1) else 0

    @cached_property
    def step(self) -> int:
        """The greatest divisor of all differences, which shows a rounded or regular column."""
        return int(np.gcd.reduce(np.diff(self.distinct).astype(np.int64)))

    @cached_property
    def dealt_out(self) -> float:
        """The evidence that no value may come twice. A counter may have a slip or two."""
        n, n_places = len(self.distinct), self.most - self.least + 1
        repeats = len(self.values) - n
        if self.least < 0 or n < 3 or repeats > n // 50:
            return 0
        # Values that are spread evenly repeat least, so any other shape is stronger evidence still.
        chance = -np.log1p(-np.arange(n) / n_places).sum() - 10 * repeats
        return chance + _HINT * (n > 7 and 2 * n > n_places) * (int(self.least <= 1) + int(self.rises))

    def is_counter(self) -> bool:
        fill = self.facts.count / (self.most - self.least + 1)
        return _LEAST_FILL <= fill < 1.03 and self.dealt_out > _SURE and self.step == 1

    def sorts_rows(self, n_groups: int) -> bool:
        """Whether the table is in the order of this column, which has so many values or more from 1 up."""
        return not self.amount and self.least >= 1 and self.rises and len(self.distinct) >= n_groups

    def is_group_counter(self) -> bool:
        """Such as 1, 1, 1, 2, 2, 2 in repeated measures. A sorted measurement has runs of many lengths."""
        if self.least != 1 or not self.sorts_rows(_EVEN_GROUPS):
            return False
        sizes = np.unique(self.values, return_counts=True)[1]
        usual, fill = np.bincount(sizes).argmax(), len(sizes) / self.most
        return bool(usual > 1 and np.mean(sizes == usual) >= 0.75 and fill > 0.4 and self.step == 1)

    def is_long_number(self) -> bool:
        """Such as a phone or card number: too many digits, all of them used, for an amount that varies so."""
        if self.width < 11 or len(self.distinct) < 10 or self.step > 1:
            return False
        return self.width >= 13 or self.most < 1.2 * self.least

    def is_postcode(self) -> bool:
        if len(self.words) == 1 and self.words[0] in known.SHORT_POSTCODE:
            return self.within((1000, 999_999)) and self.most >= 10_000
        return self.named(known.POSTCODE) and self.least >= 0 and self.most >= 1000

    def is_phone(self) -> bool:
        if not self.named(known.PHONE) or not len(self.values):
            return False
        short, long = np.quantile(self.values, [0.2, 0.8])
        return short >= (1e5 if len(self.words) == 1 else 1e7) and long < 1000 * short

    def is_year(self) -> bool:
        if self.within(_YEARS) and not self.numbered:  # then "foundingyear" and "date" are plain too
            glued = [word for word in self.words if re.search("^year(?!s|ly)|year$", word)]
            return self.named({*known.YEAR, *known.DATE, *glued})
        if not self.named(known.YEAR):
            return False
        return len(self.words) == 1 or (
            not self.numbered and (self.within((1500, 2100)) or self.within((50, 99)))
        )

    def is_calendar(self) -> bool:
        """Such as "month" or "day of week"; or such as "MonthSold", if it has every month."""
        if most := known.CALENDAR.get("".join(self.words)):
            return self.within((0, most))
        months = [word for word in self.words if known.CALENDAR.get(word) == 12]
        return self.named(months) and not self.numbered and self.distinct.tolist() == [*range(1, 13)]

    def is_numbered_thing(self) -> bool:
        """Such as "station", "plot no" or "userid"; or such as "No" and "cod", if the values agree."""
        if self.least < 0 or not self.words:
            return False
        last = self.words[-1]
        glued = re.fullmatch("(.+?)(id|code|no|nr|num)", last)
        if glued and (glued[1] in known.NUMBERED or glued[2] == "code") and not self.amount:
            return True
        if len(self.words) == 1 and last in known.THING:
            return self.most > 1 or last not in known.ACTOR
        hinted = (glued and glued[2] != "no") or (len(self.words) == 1 and last in known.NUMBERED)
        if hinted and self.sorts_rows(_NAMED_GROUPS):
            return True
        if not self.named(known.NUMBER) or "of" in self.words:
            return self.words == ["index"] and self.dealt_out > _LIKELY
        others = [word for word in self.words if word not in known.NUMBER]
        things = [word for word in self.words if word in known.NUMBERED]
        return (
            bool(things and len(self.words) > 1 and set(others[-1:]) <= set(things)) or self.looks_assigned()
        )

    def looks_assigned(self) -> bool:
        """Whether the values never repeat, or have one width and lie in a few narrow blocks."""
        n = len(self.distinct)
        if self.dealt_out > _LIKELY or (n > 5 and (np.diff(self.values) > 0).all()):
            return True
        if self.width < 4 or n < 2 or (n > 5 and self.step > 1):
            return False
        gaps = np.sort(np.diff(self.distinct))
        blocks = gaps[-(n // 10 + 1) :].sum() > 0.8 * gaps.sum() and n > 5
        reused = 2 * n <= len(self.values) < gaps.sum() / 20
        return self.width >= 8 or blocks or reused or (self.width >= 5 and self.most < 1.2 * self.least)

    def is_date(self) -> bool:
        if len(self.words) == 1 and self.words[0] in known.DATE_ALONE:
            return True
        if self.least < _SERIALS[0] or not len(self.values):
            return False
        if self.facts.whole and self.spells_dates():
            return True
        if self.within(_SERIALS):
            hinted = (self.named(known.DAY) and not self.numbered) or self.ticks()
            return self.named(known.DATE) or (hinted and self.within(_RECENT_SERIALS))
        unit = next((unit for unit in (1, 1e3, 1e6, 1e9) if self.within(_EPOCH, unit)), None)
        if unit is None or self.amount:
            return False
        minutes = len(self.distinct) >= 10 and not (self.distinct % (60 * unit)).any()
        recent = (
            len(self.distinct) >= 10 and self.within(_RECENT_EPOCH, unit) and self.most < 1.1 * self.least
        )
        return self.named(known.TIME) or minutes or recent

    def ticks(self) -> bool:
        """Whether days rise by a regular step of up to a month, as a clock's do and no meter's."""
        steps = np.diff(self.distinct)
        if self.amount or len(steps) < 10 or not self.rises:
            return False
        usual = np.median(steps)
        return (usual < 1 or usual == 7 or 28 <= usual <= 31) and np.mean(abs(steps / usual - 1) < 0.1) > 0.6

    def spells_dates(self) -> bool:
        """Whether every value reads as a date such as 20210304. About 1 in 30 other numbers does."""
        named, width = self.named(known.TIME), -2 * (-len(f"{self.most:.0f}") // 2)
        # A measurement could stay between 200101 and 200112.
        if not named and (
            len(self.distinct) < (5 if width == 6 else 3) or self.most - self.least < 13 * (width == 6)
        ):
            return False
        some = [self.least, self.most, *self.distinct[:: len(self.distinct) // _MOST_PARSED + 1]]
        texts = [f"{value:0{width}.0f}" for value in some]
        short = ["%y%m%d", "%d%m%y", "%m%d%y"] * (named and width == 6)
        return any(_are_dates(texts, spelling) for spelling in [*_SPELLINGS.get(width, []), *short])


def _are_dates(texts: list[str], spelling: str) -> bool:
    try:
        return all(1800 <= datetime.strptime(text, spelling).year <= 2100 for text in texts)
    except ValueError:
        return False
