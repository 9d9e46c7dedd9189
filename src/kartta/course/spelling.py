"""Tables, measures and settings as text, the same in the terminal and on the page."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from kartta.course import parsing
from kartta.course.result import Share, Table
from kartta.course.settings import OWN, SYNTHETIC, Settings
from kartta.wording import flag, shell_word

_DIGITS, _MOST_DECIMALS, _MOST_LISTED = 4, 8, 6


@dataclass(frozen=True)
class Spelled:
    """A table as rows of text, the first of them its headings."""

    rows: list[list[str]]
    numeric: list[bool]  # for each column
    omitted: str

    @classmethod
    def of(cls, table: Table, most_rows: int, most_columns: int) -> "Spelled":
        limits = (most_columns, most_rows) if table.sideways else (most_rows, most_columns)
        frame = table.frame.iloc[: limits[0], : limits[1]]
        columns = [[str(name), *_column(str(name), values)] for name, values in frame.items()]
        omitted = f"Shown in part; all of it is in {table.name}.csv." if frame.size < table.frame.size else ""
        if table.sideways:
            return cls(columns, [False] + [True] * len(frame), omitted)
        numeric = [pd.api.types.is_numeric_dtype(kind) for kind in frame.dtypes]
        return cls([list(row) for row in zip(*columns, strict=True)], numeric, omitted)

    @property
    def columns(self) -> list[tuple[str, ...]]:
        return list(zip(*self.rows, strict=True))


def blocks(widths: Sequence[float], room: float) -> list[list[int]]:
    """The columns of a table in as many blocks as the room needs, each led by the first column."""
    found = [[0]]
    for column in range(1, len(widths)):
        if len(found[-1]) > 1 and sum(widths[each] for each in (*found[-1], column)) > room:
            found.append([0])
        found[-1].append(column)
    return found


def measure(value: float | str) -> str:
    if isinstance(value, Share):
        return f"{value:.1%}"
    return str(value) if isinstance(value, str | Integral) else f"{value:#.{_DIGITS}g}".rstrip(".")


def parameters(settings: Settings, origins: Mapping[str, str]) -> list[dict[str, Any]]:
    """Each setting's option, value and meaning, and whether it was changed, and in which file."""
    rows, own_data = [], getattr(settings, "data", None) is not None
    for field, about in settings.options():
        value = getattr(settings, field.name)
        if (about.group == OWN and value == field.default) or (about.group == SYNTHETIC and own_data):
            continue
        words = _words(value)
        shown = [*words[:_MOST_LISTED], "…"] if len(words) > _MOST_LISTED else words
        rows.append(
            {
                "option": flag(field.name),
                "alias": about.alias if settings.files and about.alias != field.name else "",
                "value": "; ".join(shown) or about.unset,
                "meaning": about.help.split(" Repeat it")[0],
                "changed": value != field.default,
                "file": origins.get(field.name, ""),
            }
        )
    return rows


def command(settings: Settings) -> str:
    """The command that repeats a run."""
    words = ["kartta", "lab", settings.name]
    for field, _ in settings.options():
        value = getattr(settings, field.name)
        if value != field.default and isinstance(value, bool):
            words.append(flag(field.name if value else f"no_{field.name}"))
        elif value != field.default:
            words += [part for word in _words(value) for part in (flag(field.name), word)]
    return " ".join(map(shell_word, words))


def file_name(path: Path) -> str:
    """A path within the working folder as it was typed. Any other loses its folders, which may be private."""
    return path.name if path.anchor or ".." in path.parts else path.as_posix()


def _words(value: Any) -> list[str]:
    if isinstance(value, tuple):
        return [str(each) for each in value]
    if isinstance(value, bool):
        return ["on" if value else "off"]
    if isinstance(value, float):
        return [parsing.spelled(value)]
    return [] if value is None else [file_name(value) if isinstance(value, Path) else str(value)]


def _column(name: str, values: pd.Series) -> list[str]:
    """Numbers of a column share their decimals: as many as show four digits of a typical one."""
    if values.dtype.kind != "f":
        return ["" if pd.isna(value) else str(value) for value in values]
    sizes = np.abs(values[np.isfinite(values) & (values != 0)])
    typical = sizes.quantile(0.75) if len(sizes) else 1
    decimals = 1 if name.endswith("%") else max(0, _DIGITS - 1 - math.floor(math.log10(typical)))
    form = f".{_DIGITS - 1}e" if decimals > _MOST_DECIMALS or typical >= 1e12 else f"z.{decimals}f"
    return ["" if math.isnan(value) else format(value, form) for value in values]
