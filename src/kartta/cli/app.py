"""Typer, with a help option that shows no type."""

from typing import Any

import typer
from typer.core import TyperCommand, TyperGroup

NO_VALUE = " "  # the metavar of a flag. With none, newer Typers print <bool> beside it.


class _PlainHelp:
    def get_help_option(self, ctx: Any) -> Any:
        option = super().get_help_option(ctx)  # type: ignore[misc]
        option.metavar = NO_VALUE
        return option


class _Command(_PlainHelp, TyperCommand):
    pass


class _Group(_PlainHelp, TyperGroup):
    pass


class App(typer.Typer):
    """Commands under one name. Without a command, it prints its help."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(cls=_Group, no_args_is_help=True, **settings)

    def command(self, name: str | None = None, **settings: Any) -> Any:
        return super().command(name, cls=_Command, **settings)
