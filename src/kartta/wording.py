"""How lists, counts and options are written in a sentence."""

import shlex
from collections.abc import Iterator, Sequence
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


def option(name: str, value: object = None) -> str:
    """An option as its user types it: `clusters=4` in Python, and `--clusters 4` in the command."""
    if not _in_command.get():
        return f"{name}=" if value is None else f"{name}={value!r}"
    if value is None or value is True:
        return flag(name)
    return f"{flag(name)}{'=' if str(value).startswith('-') else ' '}{shlex.quote(str(value))}"


@contextmanager
def command_spelling() -> Iterator[None]:
    """Inside the block, `option` spells for the command line."""
    token = _in_command.set(True)
    try:
        yield
    finally:
        _in_command.reset(token)
