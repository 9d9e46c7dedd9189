"""How the command line spells a value, in both directions: `parse(spell(value))` gives the value back."""

import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from kartta.errors import UsageError


class Syntax(NamedTuple):
    """The `type` that Typer collects, how it becomes a value, and what follows each use of the flag."""

    type: Any
    parse: Callable[[Any], Any] = lambda typed: typed
    spell: Callable[[Any], Iterable[object]] = lambda value: [value]


def _each(value: Any) -> list:
    return list(value) if isinstance(value, Iterable) else [value]


def _parse_shape(text: str) -> tuple[int, ...]:
    sides = re.split("[xх×*]", text.lower())
    if not all(re.fullmatch(r"\s*[0-9]{1,18}\s*", side) for side in sides):
        raise UsageError(f"--shape must be ROWSxCOLUMNS, such as 10x15, not {text!r}.")
    return tuple(map(int, sides if len(sides) > 1 else ["1", *sides]))


def shapes_in(value: Any) -> list:
    """The shapes that an option holds: none, one, or a list of them."""
    several = isinstance(value, list | tuple) and any(isinstance(each, Iterable) for each in value)
    return [] if value is None else list(value) if several else [value]


def _parse_shapes(entries: list[str]) -> Any:
    # Alone, 10,15 would more likely be meant as one shape than as two chains.
    parts = (
        part
        for entry in entries
        for part in (entry.split(",") if re.search("[xх×*]", entry.lower()) else [entry])
    )
    shapes = list(dict.fromkeys(map(_parse_shape, parts)))
    return shapes if len(shapes) > 1 else shapes[0]


def _parse_axes(text: str) -> list[bool]:
    if not re.fullmatch("(yes|no)(,(yes|no))*", text):
        raise UsageError(f"--wrap-axes must be yes or no for each side, such as no,yes, not {text!r}.")
    return [word == "yes" for word in text.split(",")]


def _spell_axes(wrap: Any) -> list[str]:
    words = ["yes" if axis else "no" for axis in _each(wrap)]
    return [",".join(words)] if len(set(words)) > 1 else []


def _pairs(pattern: str, key: type, value: type, refusal: str) -> Syntax:
    """A mapping, typed as one KEY=VALUE to a flag."""

    def parse(entry: str) -> tuple[Any, Any]:
        try:
            ((left, right),) = re.findall(rf"(?s)\A{pattern}\Z", entry)
            return key(left), value(right)
        except ValueError:
            raise UsageError(f"{refusal}, not {entry!r}.") from None

    def spell(mapping: Mapping) -> list[str]:
        return [f"{left}={spelled(right)}" for left, right in mapping.items()]

    return Syntax(list[str], lambda entries: dict(map(parse, entries)), spell)


def spelled(value: object) -> str:
    """A value as text from which it is read back exactly."""
    return value if isinstance(value, str) else f"{value}".removesuffix(".0")


TEXT, COUNT, NUMBER = Syntax(str), Syntax(int), Syntax(float)
TEXTS = Syntax(list[str], spell=list)
SWITCH = Syntax(bool, spell=lambda value: [True] * all(_each(value)))
AXES = Syntax(str, _parse_axes, _spell_axes)
SHAPE = Syntax(
    list[str], _parse_shapes, lambda value: ["x".join(map(str, _each(s))) for s in shapes_in(value)]
)
WEIGHTS = _pairs("(.+)=(.*)", str, float, "--weight must be COLUMN=NUMBER, such as depth=2")
NAMES = _pairs(r"\s*([0-9]{1,9})\s*=(.+)", int, str, "--name must be NUMBER=NAME, such as 0=Upland")
