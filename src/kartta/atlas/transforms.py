"""The transforms of a block of columns, by name. Each but the last two works cell by cell."""

import re
from collections.abc import Mapping, Sequence

from kartta.errors import UsageError
from kartta.wording import option

TRANSFORMS = ("none", "log1p", "asinh", "hellinger", "correlation")
OF_AMOUNTS, OF_ROWS = ("log1p", "hellinger"), ("hellinger", "correlation")
_COFACTOR = 5.0  # usual in mass cytometry
_ASINH = re.compile(r"asinh(?::([0-9]{0,15}\.?[0-9]{1,15}))?")


def cofactor(transform: str | None) -> float:
    """What asinh divides by; 0 for any other transform."""
    return float(found[1] or _COFACTOR) if (found := _ASINH.fullmatch(transform or "")) else 0


def is_transform(name: object) -> bool:
    """Whether this names a transform."""
    return name in TRANSFORMS or (isinstance(name, str) and cofactor(name) > 0)


def entries_of(given: object) -> tuple[str, ...]:
    """The option as checked entries `NAME` or `COLS=NAME`."""
    if isinstance(given, Mapping):
        given = [f"{columns}={name}" for columns, name in given.items()]
    entries = tuple(
        map(str, given if isinstance(given, Sequence) and not isinstance(given, str) else [given])
    )
    for name in (entry.rpartition("=")[2] for entry in entries):
        if not is_transform(name):
            kinds = "log1p, hellinger, asinh, asinh:COFACTOR, correlation or none"
            raise UsageError(f"{option('transform')} must be {kinds}, not {name!r}.")
    if sum("=" not in entry for entry in entries) > 1:
        raise UsageError(f"Only one {option('transform')} can be for all columns; write COLS=NAME.")
    return entries
