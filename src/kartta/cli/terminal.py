"""Printing and progress. Text goes out as it is: never as markup, never as a control sequence."""

import re
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.text import Text

console = Console(markup=False, highlight=False, emoji=False)
errors = Console(markup=False, highlight=False, emoji=False, stderr=True)
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_QUIET_SECONDS = 3


def plain(text: str, style: str | None = None) -> Text:
    """Text in which line breaks and escape codes are spaces."""
    return Text(_CONTROLS.sub(" ", text), style or "")


def say(text: str = "", style: str | None = None) -> None:
    """Print one line."""
    console.print(plain(text, style), soft_wrap=True)


def say_beside(heading: Text, text: str) -> None:
    """Print text that wraps in a column to the right of a heading."""
    for line in plain(text).wrap(console, max(console.width - heading.cell_len, 20)):
        line.rstrip()
        console.print(Text.assemble(heading, line), soft_wrap=True)
        heading = Text(" " * heading.cell_len)


def tell(text: str, style: str | None = None) -> None:
    """Print one line that is no part of the result, on standard error."""
    errors.print(plain(text, style), soft_wrap=True)


@contextmanager
def working() -> Iterator[Callable[..., None]]:
    """Give `progress(stage, share=None)`, and say so if the kernels have to be compiled.

    A terminal gets a line that updates. A log gets a line for each stage, once the work proves long.
    """
    started = time.monotonic()
    logged: set[str] = set()

    def progress(stage: str, share: float | None = None) -> None:
        if errors.is_terminal:
            status.update(plain(stage if share is None else f"{stage} {share:.0%}"))
        elif stage not in logged and time.monotonic() - started > _QUIET_SECONDS:
            logged.add(stage)
            tell(f"{stage}...")

    def notify() -> None:
        tell("Compiling for this processor. This takes some seconds, and only the first time.", "dim")

    with errors.status("Starting", spinner="line") as status:
        from kartta.engine import on_compile

        with on_compile(notify):
            yield progress


def survive_any_locale() -> None:
    """Let a character that the terminal's encoding lacks print as an escape, not end the command."""
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
