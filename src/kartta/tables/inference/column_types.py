"""What a whole column is, from the counts of all its cells: numbers, text, or a question."""

import re
import reprlib
from collections.abc import Sequence
from dataclasses import dataclass

from kartta.errors import DataError
from kartta.tables.cells import Cell, CellCounts
from kartta.tables.inference.preview import UNIT
from kartta.tables.options import name_key
from kartta.wording import counted, option

_WITH_UNIT = re.compile(rf"[-−+]?\d+(?:[.,]\d+ ?| )(?:{UNIT.pattern})")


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

    def requires(self, name: str) -> bool:
        return name_key(name) in (self.numeric or ())

    def decide(self, name: str, seen: CellCounts, sep: str | None, decimal: str | None) -> ColumnType:
        """The column's type. Its problem is raised, unless the caller has no need of its numbers."""
        required = self.requires(name)
        if name_key(name) in self.verbatim and (seen.marks or seen.two_way):
            return ColumnType(False)
        found = _infer(name, seen, sep=sep, decimal=decimal, required=required, ignorable=self.ignorable)
        if name_key(name) in self.lenient or (self.numeric is not None and not required):
            return ColumnType(found.numeric, found.decimal)
        if found.problem:
            raise DataError(found.problem)
        return found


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
    if not seen.numbers and (seen.words or stray.text[0] in "<>≤≥"):
        return True  # classes such as <18, 18-65 and >65
    # Decimals are measurements even where most cells say "below limit"; whole numbers may be codes.
    measured = seen.marks or seen.two_way or seen.near_numbers
    return seen.words > (4 if measured else 1) * (seen.numbers + seen.near_numbers)


def _text_note(name: str, seen: CellCounts, stray: Cell) -> str | None:
    """Why a column that a user may take for numbers is text."""
    if _WITH_UNIT.fullmatch(stray.text):
        return f"Column {name!r} is text, since {_quote(stray)} has a unit; remove the units to get numbers."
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
