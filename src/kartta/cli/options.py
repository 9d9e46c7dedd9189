"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer

from kartta.atlas.options import OUTPUT

READING = "Reading"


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

Format = Annotated[str, option(OUTPUT, "csv|xlsx|parquet", "The format of the tables.", True, "--format")]
Figures = Annotated[Text, option(OUTPUT, "png|svg|pdf", "Also write figures for a paper.", "none")]
Grey = Annotated[bool, option(OUTPUT, None, "Draw the figures in greyscale.", "colour", "--grey")]
NoRows = Annotated[bool, option(OUTPUT, None, "Leave all rows out of the report.", "included", "--no-rows")]
