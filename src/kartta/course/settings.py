"""What the labs' settings share. One declaration gives an option, its help, its check and its table row."""

import math
import re
from dataclasses import Field, dataclass, field, fields
from numbers import Integral, Real
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from kartta.errors import UsageError
from kartta.limits import MAX_LAB_NEURONS
from kartta.options import check_choice
from kartta.wording import option

EXPERIMENT, SYNTHETIC, OWN = "Experiment", "Synthetic data", "Your own data"


class Option(NamedTuple):
    help: str
    span: tuple[float, float] | None = None  # of a number, both ends included
    choices: tuple[str, ...] = ()
    unset: str = ""  # what happens without a value
    alias: str = ""  # the name in the text's parameter files
    group: str = EXPERIMENT


def setting(default: Any, *args: Any, **kwargs: Any) -> Any:
    """A field of a lab's settings. The other arguments are those of `Option`."""
    return field(default=default, metadata={Option: Option(*args, **kwargs)})


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The base of each lab's settings, whose docstring says what the lab shows."""

    name: ClassVar[str]
    title: ClassVar[str]
    files: ClassVar[tuple[str, ...]] = ()  # the parameter files that it reads

    seed: int = setting(0, "Chooses the random data and the order of training.", (0, 2**32 - 1))

    def __post_init__(self) -> None:
        for each, about in self.options():
            value = vars(self)[each.name] = _as_declared(getattr(self, each.name), each)
            if about.choices:
                check_choice(option(each.name), value, about.choices)
            elif about.span and not (value is None and about.unset):
                check_span(option(each.name), value, each)

    @classmethod
    def options(cls) -> list[tuple[Field[Any], Option]]:
        """Each field with its description, the seed last."""
        ordered = sorted(fields(cls), key=lambda each: each.name == "seed")
        return [(each, each.metadata[Option]) for each in ordered]

    @property
    def inputs(self) -> list[Path]:
        """The user's files among the settings."""
        return [value for value in vars(self).values() if isinstance(value, Path)]


def _as_declared(value: Any, of: Field[Any]) -> Any:
    """From Python, a path may be text, and a repeatable option one value or any list of them."""
    if of.type == tuple[str, ...]:
        return tuple(map(str, [value] if isinstance(value, str) else value))
    return Path(value) if of.type == Path | None and value is not None else value


def check_span(name: str, value: Any, of: Field[Any]) -> None:
    """Refuse a number that the field does not allow."""
    (least, most), whole = of.metadata[Option].span, of.type in (int, int | None)
    if not isinstance(value, Integral if whole else Real) or not least <= value <= most or value == math.inf:
        bounds = f"of at least {least:,}" if most == math.inf else f"from {least:,} to {most:,}"
        raise UsageError(f"{name} must be a {'whole ' if whole else ''}number {bounds}, not {value!r}.")


def map_size(text: str, name: str = "size") -> tuple[int, int]:
    """Across and up, from "6x5"."""
    found = re.fullmatch(r"\s*(\d{1,9})\s*[x×х*]\s*(\d{1,9})\s*", text.lower())
    if not found or not 2 <= int(found[1]) * int(found[2]) <= MAX_LAB_NEURONS:
        form = f"like 6x5, with 2 to {MAX_LAB_NEURONS} neurons in all"
        raise UsageError(f"{option(name)} must be written {form}, not {text!r}.")
    return int(found[1]), int(found[2])
