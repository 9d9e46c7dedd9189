"""Groups of options that a command takes as one value."""

import re
from collections.abc import Callable
from functools import wraps
from inspect import Parameter, Signature, getdoc, signature
from typing import Annotated, Any

from kartta.atlas.options import OPTIONS, FitOptions
from kartta.cli import options as o
from kartta.cli.options import option
from kartta.tables import ReadOptions
from kartta.wording import flag

_KEYWORD = Parameter.KEYWORD_ONLY
_ENTRY = re.compile(r"^(\w+) : .*, default (.*)\n((?:    .+\n)+)", re.MULTILINE)


def with_groups(**groups: Callable[..., Any]) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Show Typer a group's parameters in place of the command's one that takes the group's result."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        members = {name: signature(group).parameters for name, group in groups.items()}

        @wraps(command)
        def run(**given: Any) -> None:
            made = {name: groups[name](**{key: given.pop(key) for key in members[name]}) for name in groups}
            command(**given, **made)

        own = signature(command).parameters.items()
        return _taking(run, [each for name, p in own for each in members.get(name, {name: p}).values()])

    return decorate


def fit_options(*names: str) -> Callable[..., dict[str, Any]]:
    """Some options of `kartta.fit`, by default all. The result holds the keywords that were given."""
    entries = {name: rest for name, *rest in _ENTRY.findall(getdoc(FitOptions) or "")}
    declared = [(name, each) for name in names or OPTIONS for each in OPTIONS[name].metadata.get("flags", ())]
    flags, parameters = {each.name or name: (name, each) for name, each in declared}, []
    for key, (name, each) in flags.items():
        default, text = entries.get(name, ("", ""))  # python -OO drops docstrings
        text = (each.help or " ".join(text.split())) + " Repeatable." * (each.syntax.type == list[str])
        kind, shown = each.syntax.type | None, option(each.panel, each.metavar, text, default, flag(key))
        parameters.append(Parameter(key, _KEYWORD, default=None, annotation=Annotated[kind, shown]))

    def parse(**given: Any) -> dict[str, Any]:
        typed = [(*flags[key], value) for key, value in given.items() if value is not None]
        return {name: each.syntax.parse(value) for name, each, value in typed}

    return _taking(parse, parameters)


def read_options(
    sheet: o.Sheet = None,
    sep: o.Sep = None,
    decimal: o.Decimal = None,
    header_row: o.HeaderRow = None,
    missing: o.Missing = None,
    encoding: o.Encoding = "utf-8",
) -> ReadOptions:
    return ReadOptions(sheet, sep, decimal, header_row, missing or (), encoding)


def result_options(
    table_format: o.Format = "csv", figures: o.Figures = None, grey: o.Grey = False, no_rows: o.NoRows = False
) -> dict[str, Any]:
    """The keywords of a `ResultFolder`."""
    return {"format": table_format, "figures": figures, "grey": grey, "report_rows": not no_rows}


def _taking(function: Any, parameters: list[Parameter]) -> Any:
    function.__signature__ = Signature([each.replace(kind=_KEYWORD) for each in parameters])
    function.__annotations__ = {each.name: each.annotation for each in parameters}
    return function
