"""What a whole column is, from the counts of all its cells: numbers, dates, text, or a question."""

import re
import reprlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from kartta.errors import DataError
from kartta.tables.cells import Cell, CellCounts
from kartta.tables.numerals import UNITS, WITH_MEASURE, WITH_MONEY
from kartta.tables.options import name_key
from kartta.tables.scanning import ColumnScan
from kartta.wording import counted, listed, option

_RANGE = re.compile(r"[\d.,]+ ?(?:[-–—]|to) ?[\d.,]+|\d+\+")


@dataclass(frozen=True)
class ColumnType:
    """A column's type. With a `problem` it is meant as numbers, but can only be kept as text."""

    numeric: bool
    decimal: str | None = None
    problem: str | None = None
    note: str | None = None


@dataclass(frozen=True)
class TypeOverrides:
    """What the caller of `open_table` asks of some columns, by their `name_key`."""

    text: set[str]
    lenient: set[str]
    verbatim: set[str]
    numeric: set[str] | None
    ignorable: bool
    dates: set[str]
    convert: set[str]
    gaps: set[str]
    below_limit: Mapping[str, float]

    def requires(self, name: str) -> bool:
        return name_key(name) in (self.numeric or ())

    def needs_numbers(self, name: str) -> bool:
        """Whether the caller will use the column's numbers, if it has any."""
        return name_key(name) not in self.lenient and (self.numeric is None or self.requires(name))

    def are_dates(self, name: str, scan: ColumnScan) -> bool:
        """Whether a column is dates. One in doubt is text, unless the caller needs its values."""
        needed, dates, seen = name_key(name) in self.dates, scan.dates, scan.counts
        if dates is None:
            required = needed and self.requires(name)
            if required and not scan.is_empty:
                held = _quote(seen.stray) if seen.stray else "numbers"
                raise DataError(f"Column {name!r} must hold dates, but it has {held}.")
            return required
        if needed and dates.stray:
            raise DataError(
                f"Column {name!r} holds dates, but {_quote(dates.stray)} is not one, or not in their order; "
                f"correct it, or pass {option('missing', dates.stray.text)} if it means no value."
            )
        if needed and dates.two_way:
            _, cell = dates.two_way
            raise DataError(
                f"In column {name!r}, {_quote(cell)} could be two dates; give the order of day, month and "
                f"year with {' or '.join(option('date_order', order) for order in dates.orders)}."
            )
        return not (dates.stray or dates.two_way)

    def undetected_value(self, name: str, seen: CellCounts, least: float) -> float:
        """What BDL counts as: half the column's `least` positive value, unless a map has settled it."""
        known = {name_key(column): value for column, value in self.below_limit.items()}
        if name_key(name) in known:
            return known[name_key(name)]
        if seen.limit and seen.numbers == seen.undetected and self.needs_numbers(name):
            raise DataError(
                f"Column {name!r} has {_quote(seen.limit)}, and no number to show how low that is; "
                f"write the limit, as in <0.01, or pass {option('missing', seen.limit.text)}."
            )
        return least / 2 if least < float("inf") else 0.0

    def notes(self, columns: Mapping[str, ColumnScan]) -> list[str]:
        """What was assumed of the numeric and string columns whose numbers the caller would use."""
        used = {name: scan for name, scan in columns.items() if self.needs_numbers(name)}
        numbers = {name: scan.counts for name, scan in used.items() if not scan.string}
        strings = {name: scan.counts for name, scan in used.items() if scan.string}
        return [*_limit_notes(numbers), *_unit_notes(numbers), *_string_notes(strings, self.ignorable)]

    def decide(self, name: str, seen: CellCounts, sep: str | None, decimal: str | None) -> ColumnType:
        """The column's type. Its problem is raised, unless the caller has no need of its numbers."""
        required = self.requires(name)
        if name_key(name) in self.verbatim and (seen.marks or seen.two_way):
            return ColumnType(False)
        found = _infer(name, seen, sep=sep, decimal=decimal, required=required, ignorable=self.ignorable)
        if not self.needs_numbers(name):
            return ColumnType(found.numeric, found.decimal)
        if found.problem:
            raise DataError(found.problem)
        return found


def _limit_notes(columns: Mapping[str, CellCounts]) -> list[str]:
    """How many cells lay beyond a detection limit, and what they count as."""
    stated = {name: seen.limits for name, seen in columns.items() if seen.limits}
    undetected = {name: seen.undetected for name, seen in columns.items() if seen.undetected}
    rules = {"<x as x/2 and >x as x": stated, "BDL and the like as half the least value": undetected}
    return [
        f"Counted {rule}, in {counted(sum(counts.values()), 'cell')} beyond a detection limit: "
        f"{listed([f'{name!r} ({count:,})' for name, count in counts.items()], 4)}."
        for rule, counts in rules.items()
        if counts
    ]


def _unit_notes(columns: Mapping[str, CellCounts]) -> list[str]:
    found = [
        f"{name!r} ({unit})" for name, seen in columns.items() for unit in seen.units if unit not in UNITS
    ]
    return [f"Read the numbers without their unit in {listed(found, 4)}."] if found else []


def _string_notes(columns: Mapping[str, CellCounts], ignorable: bool) -> list[str]:
    """Which of the columns that are stored as strings look like numbers."""
    names = [repr(name) for name, seen in columns.items() if seen.numbers > seen.words and not seen.code]
    remedy = f"name a column in {option('use')} to train on its numbers" if ignorable else "convert them"
    return [f"Digits that are stored as strings are text, in {listed(names, 4)}; {remedy}."] if names else []


def table_decimal(columns: Sequence[CellCounts]) -> str | None:
    """The decimal mark that the numeric columns prove, if they agree."""
    marks = {mark for seen in columns if not seen.stray for mark in seen.marks}
    return marks.pop() if len(marks) == 1 else None


def usual_decimal(sep: str | None) -> str:
    """The decimal mark that goes with a separator: Excel writes semicolons where it is a comma."""
    return "," if sep == ";" else "."


def _infer(
    name: str, seen: CellCounts, *, sep: str | None, decimal: str | None, required: bool, ignorable: bool
) -> ColumnType:
    """The type of one column. `decimal` is the table's; a `required` column must be numbers."""
    if not required and seen.stray and _is_text(seen, seen.stray):
        return ColumnType(False, note=_text_note(name, seen, seen.stray))
    if not required and seen.limit and seen.numbers == seen.limits + seen.undetected and not seen.marks:
        return ColumnType(False)  # classes such as <50 and >50
    if not required and seen.code and not (seen.marks or seen.two_way):
        return ColumnType(False, note=f"Column {name!r} is text, since {_quote(seen.code)} is a code.")
    if seen.stray:
        return ColumnType(False, problem=_stray_problem(name, seen.stray, required, ignorable))
    for spellings in (seen.marks, seen.units):
        if len(spellings) > 1:
            one, other = sorted(spellings.values())[:2]
            both = f"{_quote(one)} and {_quote(other)}"
            return ColumnType(False, problem=f"Column {name!r} writes numbers in two ways, {both}; use one.")
    if seen.marks or not seen.two_way:
        return ColumnType(True, next(iter(seen.marks), None))
    return _decide_two_way(name, seen, sep, decimal)


def _is_text(seen: CellCounts, stray: Cell) -> bool:
    if not seen.numbers and seen.words:
        return True
    if seen.limit and (seen.numbers == seen.limits + seen.undetected or _RANGE.fullmatch(stray.text)):
        return True  # classes such as <18, 18-65 and >65
    # Decimals are measurements even where most cells say "too low"; whole numbers may be codes.
    measured = seen.marks or seen.two_way or seen.near_numbers or seen.limit
    return seen.words > (4 if measured else 1) * (seen.numbers + seen.near_numbers)


def _text_note(name: str, seen: CellCounts, stray: Cell) -> str | None:
    """Why a column that a user may take for numbers is text."""
    if seen.limit and _RANGE.fullmatch(stray.text):
        return None
    if WITH_MEASURE.fullmatch(stray.text) or WITH_MONEY.fullmatch(stray.text):
        return f"Column {name!r} is text, since {_quote(stray)} has a unit that other cells lack."
    if seen.marks or seen.two_way or 4 * seen.numbers >= seen.words:
        numbers = counted(seen.numbers, "number")
        return f"Column {name!r} is text: it has {numbers}, but more like {_quote(stray)}."
    return None


def _decide_two_way(name: str, seen: CellCounts, sep: str | None, decimal: str | None) -> ColumnType:
    """A column whose every mark has three digits after it, as in 1.234."""
    (mark, cell), *others = seen.two_way.items()
    usual = usual_decimal(sep)
    # Thousands marks leave small numbers bare, whereas fixed decimals mark every cell.
    is_decimal = mark == (decimal or usual) and (decimal or sep in (",", " ") or not seen.unmarked)
    is_thousands = mark != decimal == usual and (sep == "," or seen.unmarked)
    if mark == sep == "," and not decimal and not others:
        doubt = f"Read {_quote(cell)} of {name!r} as thousands; if it is not, pass {option('decimal', ',')}."
        return ColumnType(True, ".", note=None if seen.unmarked else doubt)
    if (is_decimal or is_thousands) and not others:
        return ColumnType(True, decimal or usual)
    return ColumnType(
        False,
        problem=f"In column {name!r}, {_quote(cell)} could have a decimal mark or a thousands mark; "
        f"name the decimal mark with {option('decimal', '.')} or {option('decimal', ',')}",
    )


def _stray_problem(name: str, cell: Cell, required: bool, ignorable: bool) -> str:
    fixes = "correct it"
    if len(cell.text) <= 20:
        fixes += f", or pass {option('missing', cell.text)} if it means no value"
    if not required:
        way, effect = ("ignore", "leave the column out") if ignorable else ("text", "keep the column as text")
        fixes += f", or {option(way, name)} to {effect}"
    return f"Column {name!r} holds numbers, but {_quote(cell)} is not one; {fixes}."


def _quote(cell: Cell) -> str:
    return f"{reprlib.repr(cell.text)} in row {cell.row}"
