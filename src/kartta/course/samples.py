"""A lab's data: generated or read from the user's table, and the new samples to classify."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from kartta.atlas.column_stats import ColumnStats
from kartta.atlas.columns import choose_roles
from kartta.atlas.names import Names
from kartta.atlas.opening import open_for_training
from kartta.atlas.options import FitOptions
from kartta.course import parsing
from kartta.course.catalogue import OwnData
from kartta.course.generators import CLASS
from kartta.course.result import Groups
from kartta.errors import DataError, UsageError
from kartta.limits import MAX_CATEGORY_LEVELS, MAX_LAB_ROWS
from kartta.plot.canvas import MARKERS
from kartta.plot.models import coded, row_classes
from kartta.tables import ReadOptions, Table, open_table
from kartta.wording import listed, option


@dataclass(frozen=True)
class Samples:
    """The inputs, one sample to a row, and their true classes where these are known."""

    rows: pd.DataFrame
    labels: pd.Series | None
    source: str
    notes: tuple[str, ...] = ()

    @classmethod
    def generated(cls, frame: pd.DataFrame, what: str, label: str | None = None) -> "Samples":
        """From a generator's table, whose last column is the label. `label` renames that."""
        if len(frame) > MAX_LAB_ROWS:
            raise UsageError(f"These settings make {len(frame):,} samples, and a lab takes {MAX_LAB_ROWS:,}.")
        labels = frame.iloc[:, -1].rename(label or frame.columns[-1])
        return cls(frame.iloc[:, :-1], labels, f"Synthetic: {what}")

    @classmethod
    def read(cls, path: Path, settings: OwnData, usual_label: str = CLASS) -> "Samples":
        """From a table. The inputs are the columns that `kartta fit` would train on."""
        label, options = settings.label or usual_label, _read_options(settings, settings.sheet)
        with open_table(path, options, numeric=()) as table:
            columns = Names(table.columns)
        found = columns.one(option("label"), label) if settings.label else columns.find(label)
        asked = FitOptions(
            label=[found] if found else (), use=settings.use, ignore=settings.ignore, read=options
        )
        with open_for_training(path, asked) as table:
            frame = _whole(table, path)
            roles = choose_roles(table, ColumnStats.of(table, [frame], (), seed=0), asked)
        if roles.categorical:
            raise UsageError(f"A lab trains on numbers alone, and {roles.categorical[0]!r} holds text.")
        if found and not 1 <= frame[found].nunique() <= MAX_CATEGORY_LEVELS:
            raise DataError(f"Column {found!r} must hold 1 to {MAX_CATEGORY_LEVELS:,} different classes.")
        unused = [f"{name} ({why})" for name, role, why in roles.describe() if role in ("id", "not trained")]
        notes = [*table.notes, *([f"Not trained on: {listed(unused)}."] if unused else [])]
        return cls(
            frame[roles.numeric].astype(float), frame[found] if found else None, path.name, tuple(notes)
        )

    @property
    def values(self) -> np.ndarray:
        return self.rows.to_numpy()

    @property
    def names(self) -> list[str]:
        return list(self.rows.columns)

    @property
    def classes(self) -> np.ndarray | None:
        """Each row's class as a place in `class_names`; -1 if it has none."""
        return None if self.labels is None else coded(self.labels)[0]

    @property
    def class_names(self) -> list[str]:
        return [] if self.labels is None else coded(self.labels)[1]

    @property
    def groups(self) -> Groups:
        """The classes as `plot.mesh` colours them; none if all samples are of one class."""
        if self.labels is None or len(self.class_names) < 2:
            return Groups(np.full(len(self.rows), -1), [])
        codes, names = row_classes(self.labels, len(self.rows), len(MARKERS))
        return Groups(codes, [self.titled(name) for name in names])

    def titled(self, class_name: str) -> str:
        """A class for a legend: one that is only a number gets its column's name."""
        if self.labels is None or not parsing.is_number(class_name):
            return class_name
        return f"{self.labels.name} {class_name}"

    def complete(self) -> "Samples":
        """These samples without those that miss a value, and with a note of that."""
        gaps = self.rows.isna().any(axis=1)
        if gaps.all():
            remedy = f"leave columns out with {option('ignore')}"
            raise DataError(f"Every sample of {self.source} misses a value; {remedy}.")
        numbers = listed([str(number + 1) for number in np.flatnonzero(gaps)])
        notes = (*self.notes, f"Left out for missing values: sample {numbers}.") if gaps.any() else self.notes
        labels = None if self.labels is None else self.labels[~gaps]
        return Samples(self.rows[~gaps], labels, self.source, notes)

    def describe(self) -> dict[str, str]:
        shown = self.names if len(self.names) <= 9 else [*self.names[:3], "…", self.names[-1]]
        facts = {"Source": self.source, "Samples": f"{len(self.rows):,}", "Inputs": ", ".join(shown)}
        if len(self.class_names) > 1 and self.labels is not None:
            facts["Labels"] = f"{self.labels.name}, with {len(self.class_names)} values; never trained on"
        return facts


def new_samples(settings: OwnData, names: list[str], *, gaps: bool = False) -> pd.DataFrame:
    """The rows of `--new` and then those of `--query`. Values may be missing only with `gaps`."""
    rows = np.reshape([parsing.point(text, names) for text in settings.query], (-1, len(names)))
    if settings.new is not None:
        with open_table(settings.new, _read_options(settings), numeric=names) as table:
            frame = _whole(table, settings.new)
        theirs = [Names(table.columns).find(name) for name in names]
        if None in theirs:
            raise DataError(
                f"{settings.new} lacks the column {names[theirs.index(None)]!r}, which is an input."
            )
        frame = frame[theirs].astype(float)
        if not gaps and frame.isna().any(axis=None):
            row, column = np.argwhere(frame.isna())[0]
            raise DataError(f"Sample {row + 1} of {settings.new} has no value for {names[column]!r}.")
        rows = np.vstack([frame.to_numpy(), rows])
    return pd.DataFrame(rows, columns=names)


def some_rows(count: int, most: int) -> np.ndarray:
    """Which rows to draw. They are chosen at random, since a stride could miss classes that take turns."""
    return np.sort(np.random.default_rng(0).permutation(count)[:most])


def _read_options(settings: OwnData, sheet: str | None = None) -> ReadOptions:
    layout = settings.sep, settings.decimal, settings.header_row
    return ReadOptions(sheet, *layout, settings.missing, settings.encoding)


def _whole(table: Table, path: Path) -> pd.DataFrame:
    if table.n_rows > MAX_LAB_ROWS:
        raise DataError(
            f"{path} has {table.n_rows:,} rows, and a lab takes {MAX_LAB_ROWS:,}; use kartta fit."
        )
    return table.frame()
