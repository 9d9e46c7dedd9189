"""What a lab computes: plain tables and measures, and figures that are drawn only when written."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from kartta.course.settings import Settings
from kartta.training import Snapshot


class Share(float):
    """A fraction that is shown as a percentage."""


class Groups(NamedTuple):
    """What colours the samples: each one's place in `names`, or -1 for none."""

    codes: np.ndarray
    names: list[str]


@dataclass(frozen=True)
class Table:
    """A table, and the CSV file of this name. `sideways` shows its columns as rows."""

    name: str
    title: str
    frame: pd.DataFrame
    caption: str = ""
    sideways: bool = False


@dataclass(frozen=True)
class Figure:
    """A picture, and the PNG file of this name. `draw` returns its matplotlib axes or figure."""

    name: str
    title: str
    draw: Callable[[], Any]
    caption: str = ""
    wide: bool = False


@dataclass(frozen=True)
class Section:
    title: str
    text: str
    items: Sequence[Table | Figure]


@dataclass(frozen=True)
class Replay:
    """A run of training over its rows, which have a column for each weight."""

    title: str
    rows: pd.DataFrame
    snapshots: Sequence[Snapshot]
    groups: Groups
    edges: np.ndarray | None = None  # None for a layer, which has no neighbours
    to_scale: bool = True  # whether both axes are in the units that the network sees
    as_curves: bool = False
    counting: str = "step"


@dataclass(frozen=True)
class Result:
    """One run of a lab. A notebook shows it as its page.

    Attributes
    ----------
    settings : Settings
        The options of the run.
    data, architecture : dict of str to str
        Facts about the samples, and about the network.
    measures : dict of str to float or str
        What was measured, by name.
    sections : sequence of Section
        The figures and tables, in the order of the page.
    replays : sequence of Replay
        The runs of training that the page plays.
    questions, notes : sequence of str
        What the student is asked, and what was skipped or assumed.
    """

    settings: Settings
    data: dict[str, str]
    architecture: dict[str, str]
    measures: dict[str, float | str]
    sections: Sequence[Section]
    replays: Sequence[Replay]
    questions: Sequence[str]
    notes: Sequence[str] = field(default=())

    def __repr__(self) -> str:
        return f"<Lab {self.settings.name}: measures {self.measures}; tables {list(self.tables)}>"

    def _repr_html_(self) -> str:
        from kartta.course.writeup import notebook_page

        return notebook_page(self)

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """The lab's tables by the names of their files."""
        items = (item for section in self.sections for item in section.items)
        return {item.name: item.frame for item in items if isinstance(item, Table)}


def numbered(name: str, count: int, **columns: Any) -> pd.DataFrame:
    """A table whose first column counts from 1."""
    return pd.DataFrame({name: np.arange(1, count + 1), **columns})


def numbers_of(chosen: np.ndarray) -> str:
    """The numbers, from 1, of the places where `chosen` is true, with runs shortened: "1, 2, 7–9"."""
    numbers = np.flatnonzero(chosen) + 1
    runs = np.split(numbers, np.flatnonzero(np.diff(numbers) > 1) + 1)
    parts = [f"{run[0]}–{run[-1]}" if len(run) > 2 else ", ".join(map(str, run)) for run in runs]
    return ", ".join(parts) or "none"


def how_many_and_which(chosen: np.ndarray, noun: str = "neuron") -> str:
    """Such as "2 of 8 (neurons 3, 7)". A number alone could be either a count or a neuron."""
    if not (count := int(chosen.sum())):
        return "none"
    return f"{count} of {len(chosen)} ({noun}{'s' * (count > 1)} {numbers_of(chosen)})"
