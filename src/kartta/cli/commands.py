"""The commands, and their errors. They import their work when they run, so that --help is instant."""

import atexit
import gc
import os
import signal
import sys
from typing import Annotated, NoReturn

import typer

from kartta import __version__
from kartta.cli.app import NO_VALUE, App
from kartta.cli.fit import demo, fit
from kartta.cli.saved import apply, export, import_, recut
from kartta.cli.terminal import say, survive_any_locale, tell
from kartta.errors import KarttaError, UsageError
from kartta.wording import command_spelling

_COMMANDS = {each.__name__.rstrip("_"): each for each in (demo, fit, apply, recut, export, import_)}


def application(first_word: str = "") -> App:
    """All commands, or only the one that a line starts with, since building the others takes time."""
    app = App(
        callback=_options,
        add_completion=False,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for name in [first_word] if first_word in _COMMANDS else _COMMANDS:
        app.command(name)(_COMMANDS[name])
    if first_word not in _COMMANDS:
        from kartta.cli.generate import generate
        from kartta.cli.lab import lab

        app.add_typer(lab, name="lab")
        app.add_typer(generate, name="generate")
    return app


def _print_version(asked: bool) -> None:
    if asked:
        say(f"kartta {__version__}")
        raise typer.Exit


def _options(
    version: Annotated[
        bool,
        typer.Option(
            "--version", metavar=NO_VALUE, help="Print the version.", callback=_print_version, is_eager=True
        ),
    ] = False,
) -> None:
    """Self-organizing maps, from a table to an explained map. Start with: kartta demo"""


def run(arguments: list[str] | None) -> None:
    """Run a command, and turn any error into one sentence and an exit status."""
    words = sys.argv[1:] if arguments is None else arguments
    survive_any_locale()
    atexit.register(gc.freeze)  # spares the exit a sweep through all that Numba and pandas hold
    earlier = signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that it cleans up too
    try:
        with command_spelling():
            # Typer would turn a pattern of columns, such as Spec*, into the names of files.
            application(*words[:1])(words, prog_name="kartta", windows_expand_args=False)
    except KarttaError as error:
        _fail(str(error), 2 if isinstance(error, UsageError) else 1)
    except MemoryError:
        _fail("There is not enough memory; try a smaller --shape, or fewer columns with --use.", 1)
    except Exception as error:
        if isinstance(error.__cause__ or error.__context__, KeyboardInterrupt):
            sys.exit(130)  # an interrupted import can wrap it
        if os.environ.get("KARTTA_TRACEBACK"):
            raise
        _fail(f"Unexpected {type(error).__name__}: {error}. Set KARTTA_TRACEBACK=1 to see where.", 1)
    finally:
        signal.signal(signal.SIGTERM, earlier)


def _fail(message: str, status: int) -> NoReturn:
    tell(f"Error: {message}", "red")
    sys.exit(status)
