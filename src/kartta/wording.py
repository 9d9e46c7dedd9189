"""How lists, numbers and options are written in a sentence."""

import math
import os
import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar

_in_command = ContextVar("in_command", default=False)


def listed(names: Sequence[str], most: int = 8) -> str:
    """Names joined by commas, with the count of those past the first few."""
    if len(names) <= most + 1:
        return ", ".join(names)
    return f"{', '.join(names[:most])} and {len(names) - most:,} more"


def counted(count: int, noun: str) -> str:
    """Such as "1 row" or "1,200 rows"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def flag(name: str) -> str:
    """The command's option for a keyword."""
    return f"--{name.replace('_', '-')}"


def shell_word(word: str) -> str:
    """One word of a command, in double quotes if it needs any: cmd knows no others, and sh takes them too."""
    if shlex.quote(word) == word or (os.name != "nt" and re.search(r'["$`!]|\\\\', word)):
        return shlex.quote(word)  # sh would act on these inside double quotes
    return '"' + re.sub(r'(\\+)(?="|\Z)', r"\1\1", word).replace('"', '""') + '"'


def option(name: str, value: object = None) -> str:
    """An option as its user types it: `clusters=4` in Python, and `--clusters 4` in the command."""
    if not _in_command.get():
        return f"{name}=" if value is None else f"{name}={value!r}"
    if value is None or value is True:
        return flag(name)
    return f"{flag(name)}{'=' if str(value).startswith('-') else ' '}{shell_word(str(value))}"


@contextmanager
def command_spelling() -> Iterator[None]:
    """Inside the block, `option` spells for the command line."""
    token = _in_command.set(True)
    try:
        yield
    finally:
        _in_command.reset(token)


def joined(names: Sequence[str], link: str = "and") -> str:
    """Such as "a, b and c"."""
    return f"{', '.join(names[:-1])} {link} {names[-1]}" if len(names) > 1 else names[0]


def quoted_if_ambiguous(name: str) -> str:
    """A name that could be read as two, or as the end of a phrase, goes in quotation marks."""
    return f"“{name}”" if re.search(r"[,;]| (and|or) ", name) else name


def written_apart(first: float, second: float) -> tuple[str, str]:
    """Two numbers with three digits, or as many more as show how they differ."""
    size, gap = max(abs(first), abs(second)), abs(first - second)
    digits = int(min(max(math.log10(size / gap) + 2, 3), 12)) if 0 < gap < math.inf else 3
    return _written(first, size, digits), _written(second, size, digits)


def written_among(value: float, others: Iterable[float]) -> str:
    """A number with three digits, or as many more as show where it lies among the others."""
    gap = max((abs(other - value) for other in others if not math.isnan(other)), default=0)
    return written_apart(value, value + gap / 2)[0]


def written_share(share: float) -> str:
    """A percentage, with a decimal if it is small."""
    return f"{share:.1%}" if 0 < share < 0.095 else f"{share:.0%}"


def _written(value: float, size: float, digits: int) -> str:
    if abs(value) <= 1e-9 * size:  # what rounding leaves of a zero
        return "0"
    return f"{value:.0f}" if 10 ** (digits - 1) <= abs(value) < 1e15 else f"{value:.{digits}g}"
