"""Options that several commands share, singly and as groups that a command takes as one value."""

import re
from collections.abc import Callable
from functools import wraps
from glob import glob
from inspect import Parameter, Signature, getdoc, signature
from pathlib import Path
from typing import Annotated, Any

import typer

from kartta.atlas.options import OPTIONS, OUTPUT, FitOptions
from kartta.cli.app import NO_VALUE
from kartta.tables import ReadOptions
from kartta.wording import flag

READING, _KEYWORD = "Reading", Parameter.KEYWORD_ONLY
_ENTRY = re.compile(r"^(\w+) : .*, default (.*)\n((?:    .+\n)+)", re.MULTILINE)  # of a numpydoc docstring


def option(panel: str, metavar: str | None, text: str, default: str | bool, *names: str) -> Any:
    """An option whose help ends with its default: in words, or True for the value in the signature."""
    shown = default is True
    text = text if shown else f"{text} Default: {default}."
    metavar = metavar or NO_VALUE
    return typer.Option(*names, metavar=metavar, help=text, show_default=shown, rich_help_panel=panel)


def output(metavar: str, text: str, default: str | bool) -> Any:
    return option(OUTPUT, metavar, text, default, "--output", "-o")


def argument(metavar: str, text: str) -> Any:
    return typer.Argument(metavar=metavar, help=text, show_default=False)


def tables(metavar: str, text: str) -> Any:
    """An argument of files, in which a pattern such as *.csv works also in cmd, which expands none."""
    return typer.Argument(metavar=metavar, help=text, show_default=False, callback=_matching_files)


def _matching_files(patterns: list[Path] | None) -> list[Path]:
    def matches(pattern: Path) -> list[str]:
        # Only * and ? are wild: brackets are common in the names of files.
        return [] if pattern.exists() else sorted(glob(str(pattern).replace("[", "[[]")))  # noqa: PTH207

    return [Path(path) for pattern in patterns or () for path in matches(pattern) or [str(pattern)]]


Text = str | None
Texts = list[str] | None
Tables = Annotated[
    list[Path], tables("TABLE", "A CSV, workbook, Parquet or other table. Several are stacked.")
]
Model = Annotated[Path, argument("MODEL", "A model.kartta file, or a SOM_PAK .cod codebook.")]

Sheet = Annotated[Text, option(READING, "NAME", "A workbook's sheet, by name or number.", "the first")]
Sep = Annotated[Text, option(READING, "CHAR", "The separator: one character, tab or space.", "detected")]
Decimal = Annotated[Text, option(READING, "MARK", "The decimal mark, point (.) or comma (,).", "detected")]
HeaderRow = Annotated[int | None, option(READING, "N", "The row of the names; 0 for none.", "detected")]
Missing = Annotated[Texts, option(READING, "TEXT", "A cell that means missing. Repeatable.", "NA, ?, - etc")]
Encoding = Annotated[str, option(READING, "NAME", "The text encoding, such as cp1251.", True)]
DateOrder = Annotated[Text, option(READING, "dmy|mdy|ymd", "The order in dates like 01/02/2024.", "detected")]
AllowEmpty = Annotated[
    bool, option(READING, None, "Place rows though a trained column is empty.", "refused", "--allow-empty")
]

Report = Annotated[bool, option(OUTPUT, None, "Also show the rows in FILE.html.", "no report", "--report")]
Format = Annotated[str, option(OUTPUT, "NAME", "The tables' format, such as xlsx.", True, "--format")]
Figures = Annotated[Text, option(OUTPUT, "png|svg|pdf", "Also write figures for a paper.", "none")]
Grey = Annotated[bool, option(OUTPUT, None, "Draw the figures in greyscale.", "colour", "--grey")]
NoRows = Annotated[bool, option(OUTPUT, None, "Leave all rows out of the report.", "included", "--no-rows")]


def with_groups(**groups: Callable[..., Any]) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Show Typer a group's parameters in place of the command's one that takes the group's result."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        members = {name: signature(group).parameters for name, group in groups.items()}

        @wraps(command)
        def run(**given: Any) -> None:
            made = {name: groups[name](**{key: given.pop(key) for key in members[name]}) for name in groups}
            command(**given, **made)

        own = signature(command).parameters.items()
        return taking(run, [each for name, p in own for each in members.get(name, {name: p}).values()])

    return decorate


def fit_options(*names: str) -> Callable[..., dict[str, Any]]:
    """Some options of `kartta.fit`, by default all. The result holds the keywords that were given."""
    entries = {name: rest for name, *rest in _ENTRY.findall(getdoc(FitOptions) or "")}
    declared = [(name, each) for name in names or OPTIONS for each in OPTIONS[name].metadata.get("flags", ())]
    flags, annotations = {each.name or name: (name, each) for name, each in declared}, {}
    for key, (name, each) in flags.items():
        default, text = entries.get(name, ("", ""))  # python -OO drops docstrings
        text = (each.help or " ".join(text.split())) + " Repeatable." * (each.syntax.type == list[str])
        kind, shown = each.syntax.type | None, option(each.panel, each.metavar, text, default, flag(key))
        annotations[key] = Annotated[kind, shown]

    def parse(**given: Any) -> dict[str, Any]:
        typed = [(*flags[key], value) for key, value in given.items() if value is not None]
        return {name: each.syntax.parse(value) for name, each, value in typed}

    return taking(parse, optional(annotations))


def read_options(
    sheet: Sheet = None,
    sep: Sep = None,
    decimal: Decimal = None,
    header_row: HeaderRow = None,
    missing: Missing = None,
    encoding: Encoding = "utf-8",
    date_order: DateOrder = None,
) -> ReadOptions:
    return ReadOptions(sheet, sep, decimal, header_row, missing or (), encoding, date_order)


def result_options(
    table_format: Format = "csv", figures: Figures = None, grey: Grey = False, no_rows: NoRows = False
) -> dict[str, Any]:
    """The keywords of a `ResultFolder`."""
    return {"format": table_format, "figures": figures, "grey": grey, "report_rows": not no_rows}


def taking(function: Any, parameters: list[Parameter]) -> Any:
    """The function, showing Typer these parameters as its own."""
    function.__signature__ = Signature([each.replace(kind=_KEYWORD) for each in parameters])
    function.__annotations__ = {each.name: each.annotation for each in parameters}
    return function


def optional(annotations: dict[str, Any]) -> list[Parameter]:
    """Parameters that are None unless they are given."""
    return [Parameter(name, _KEYWORD, default=None, annotation=each) for name, each in annotations.items()]
