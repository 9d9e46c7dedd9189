"""Options that several commands share, and the parsing of option values."""

import re
from pathlib import Path
from typing import Annotated, Any

import typer

from kartta.errors import UsageError

COLUMNS, MAP, FINDINGS, READING, OUTPUT = "Columns", "Map", "Clusters and novelty", "Reading", "Output"


def option(panel: str, metavar: str | None, text: str, default: str | bool, *names: str) -> Any:
    """An option whose help ends with its default: in words, or True for the value in the signature."""
    shown = default is True
    text = text if shown else f"{text} Default: {default}."
    return typer.Option(*names, metavar=metavar or " ", help=text, show_default=shown, rich_help_panel=panel)


def output(metavar: str, text: str, default: str | bool) -> Any:
    return option(OUTPUT, metavar, text, default, "--output", "-o")


def argument(metavar: str, text: str) -> Any:
    return typer.Argument(metavar=metavar, help=text, show_default=False)


Text = str | None
Texts = list[str] | None
Table = Annotated[Path, argument("TABLE", "A CSV or other text table, workbook, Parquet, .npy or .dat file.")]
Model = Annotated[Path, argument("MODEL", "A model.kartta file, or a SOM_PAK .cod codebook.")]

Sheet = Annotated[
    Text, option(READING, "NAME", "The workbook's sheet, by name or number from 1.", "the first")
]
Sep = Annotated[Text, option(READING, "CHAR", "The separator: one character, tab or space.", "detected")]
Decimal = Annotated[Text, option(READING, "MARK", "The decimal mark, point (.) or comma (,).", "detected")]
HeaderRow = Annotated[
    int | None, option(READING, "N", "The row of the column names; 0 for none.", "detected")
]
Missing = Annotated[
    Texts,
    option(READING, "TEXT", "A cell that means missing; repeatable.", "NA, ?, - and the like in numbers"),
]
Encoding = Annotated[str, option(READING, "NAME", "The text encoding, such as cp1251.", True)]

Clusters = Annotated[int | None, option(FINDINGS, "K", "How many clusters to cut the map into.", "detected")]
Name = Annotated[Texts, option(FINDINGS, "N=NAME", "A name for cluster N; repeatable.", "none")]
Threshold = Annotated[
    float | None, option(FINDINGS, "D", "Flag a row as novel if its distance passes D.", "calibrated")
]

Format = Annotated[str, option(OUTPUT, "csv|xlsx|parquet", "The format of the tables.", True, "--format")]
Distances = Annotated[
    Text, option(OUTPUT, "clusters|units", "Add each row's distance to every one of these.", "none")
]
Figures = Annotated[Text, option(OUTPUT, "png|svg|pdf", "Also write figures for a paper.", "none")]
Grey = Annotated[bool, option(OUTPUT, None, "Draw the figures in greyscale.", "colour", "--grey")]
NoRows = Annotated[bool, option(OUTPUT, None, "Leave all rows out of the report.", "included", "--no-rows")]


def parse_shape(text: str | None) -> tuple[int, ...] | None:
    if text is None:
        return None
    sides = re.split("[xх×*]", text.lower())
    if not all(re.fullmatch(r"\s*[0-9]{1,18}\s*", side) for side in sides):
        raise UsageError(f"--shape must be ROWSxCOLUMNS, such as 10x15, not {text!r}.")
    return tuple(map(int, sides if len(sides) > 1 else ["1", *sides]))


def parse_weights(entries: list[str] | None) -> dict[str, float]:
    weights = {}
    for entry in entries or ():
        column, _, weight = entry.rpartition("=")
        try:
            weights[column] = float(weight if column else "")
        except ValueError:
            raise UsageError(f"--weight must be COLUMN=NUMBER, such as depth=2, not {entry!r}.") from None
    return weights


def parse_names(entries: list[str] | None) -> dict[int, str]:
    names = {}
    for entry in entries or ():
        parts = re.fullmatch(r"\s*([0-9]{1,9})\s*=(.+)", entry)
        if parts is None:
            raise UsageError(f"--name must be NUMBER=NAME, such as 0=Upland, not {entry!r}.")
        names[int(parts[1])] = parts[2]
    return names
