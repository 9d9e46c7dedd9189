"""Which column does what: trained on, identifies a row, colours the map, or is only carried along."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum, auto
from itertools import product

from kartta.atlas.column_stats import ColumnStats
from kartta.atlas.names import Names
from kartta.atlas.options import FitOptions
from kartta.errors import DataError, UsageError
from kartta.limits import MAX_CATEGORY_LEVELS
from kartta.tables import Table
from kartta.wording import counted, listed, option

RESULT_COLUMNS = ("unit", "unit_row", "unit_col", "cluster", "distance", "novel")


class Role(StrEnum):
    """What a column is to the map. Its value is what a model file holds, and `why` is for people."""

    why: str

    def __new__(cls, value: str, why: str) -> "Role":
        role = str.__new__(cls, value)
        role._value_, role.why = value, why
        return role

    NUMERIC = auto(), "numbers"
    CATEGORICAL = auto(), "categories"
    ID = auto(), "names each row"
    LABEL = auto(), "colours the map"
    TEXT = auto(), "text"
    ROW_NAMES = auto(), "row names"
    COUNTER = auto(), "counts the rows"
    ID_LIKE = auto(), "named as an id"
    CODE_LIKE = auto(), "named as a code"
    YEAR_LIKE = auto(), "named as a year"
    EMPTY = auto(), "empty"
    RESULT = auto(), "an earlier result"
    UNUSED = auto(), "not chosen"


_KINDS = {Role.NUMERIC: "trained", Role.CATEGORICAL: "trained", Role.ID: "id", Role.LABEL: "label"}
_CODE_WORDS = {"id": Role.ID_LIKE, "code": Role.CODE_LIKE, "year": Role.YEAR_LIKE, "yr": Role.YEAR_LIKE}


@dataclass(frozen=True)
class Roles:
    """The columns in each role. `others` are the remaining ones, which are not trained on.

    Of the ignored columns only the number is kept, so that their names reach no model or report.
    """

    numeric: list[str]
    categorical: list[str]
    id: str | None
    labels: list[str]
    others: Mapping[str, Role]
    n_ignored: int = 0

    @property
    def trained(self) -> list[str]:
        return [*self.numeric, *self.categorical]

    @property
    def by_column(self) -> dict[str, Role]:
        """The role of each column that is not ignored."""
        roles = dict.fromkeys(self.numeric, Role.NUMERIC) | dict.fromkeys(self.categorical, Role.CATEGORICAL)
        roles |= {self.id: Role.ID} if self.id else {}
        return roles | {name: Role.LABEL for name in self.labels if name != self.id} | dict(self.others)

    def describe(self) -> list[tuple[str, str, str]]:
        """Each column's name, role and reason, in words."""
        return [(name, _KINDS.get(role, "not trained"), role.why) for name, role in self.by_column.items()]


def choose_roles(table: Table, stats: ColumnStats, options: FitOptions) -> Roles:
    """Give the roles that the user asked for, and infer the rest."""
    names, numbers = Names(table.columns), set(table.numeric)
    id_column = None if options.id is None else names.one(option("id"), options.id)
    labels = list(names.select(option("label"), options.label))
    ignored, used = names.select(option("ignore"), options.ignore), used_columns(names, options)
    categorical = [names.one(option("categorical"), name) for name in options.text_columns]
    named = [name for name, outright in used.items() if outright]
    asked = {"preprocessor" if options.preprocessor else "use": named, "categorical": categorical}
    _refuse_clashes({"ignore": list(ignored), "id": [id_column], "label": labels}, asked)
    labels += [name for name in table.labels if name not in {*labels, *ignored, *named, *categorical}]

    trained, others = [], {}
    taken, wanted = {id_column, *labels, *ignored}, {*named, *categorical}
    inferred = _untrained_by_default(table, stats)
    for name in (name for name in table.columns if name not in taken):
        if name in wanted and inferred.get(name) is Role.EMPTY:
            raise DataError(f"Column {name!r} has no values, so it cannot be trained on.")
        if name not in wanted and (name in inferred or (used and name not in used)):
            others[name] = inferred.get(name, Role.UNUSED)
        else:
            trained.append(name)
    if not trained:
        raise DataError(_nothing_to_train_on(others))
    numeric = [name for name in trained if name in numbers]
    categories = [name for name in trained if name not in numbers]
    _check_labels(labels, stats)
    if id_column is None and (id_column := _likely_id(others, stats)):
        del others[id_column]
    return Roles(numeric, categories, id_column, labels, others, len(ignored))


def used_columns(names: Names, options: FitOptions) -> dict[str, bool]:
    """The only columns to train on, if the options give any, and for each whether it was named outright."""
    if options.preprocessor:
        return {names.one("preprocessor=", name): True for name in options.preprocessor.columns}
    return names.select(option("use"), options.use)


def _refuse_clashes(apart: Mapping[str, Sequence], trained: Mapping[str, Sequence]) -> None:
    """A column that is set apart cannot be trained on, and an ignored one can have no role at all."""
    given = {**apart, **trained}
    for first, second in [("ignore", "id"), ("ignore", "label"), *product(apart, trained)]:
        if both := [column for column in given[second] if column in given[first]]:
            options = f"{option(first)} and {option(second)}"
            raise UsageError(f"Column {both[0]!r} is named by both {options}; choose one.")


def _check_labels(labels: list[str], stats: ColumnStats) -> None:
    stats.check_finite(labels)
    for name in labels:
        if name not in stats.levels and name not in stats.facts.index:
            many, advice = f"more than {MAX_CATEGORY_LEVELS:,} different values", option("id")
            raise DataError(f"The label {name!r} has {many}; if it names the rows, give it as {advice}.")


def _untrained_by_default(table: Table, stats: ColumnStats) -> dict[str, Role]:
    roles = dict.fromkeys(set(table.columns) - set(table.numeric), Role.TEXT)
    for name, count, whole, counter in stats.facts[["count", "whole", "counter"]].itertuples():
        words = re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())
        # Only a first or last word counts, and "visits per year" is a measurement.
        ends = [] if "per" in words or "/" in name else words[-1:] + words[:1]
        if not count:
            roles[name] = Role.EMPTY
        elif whole and (codes := [word for word in ends if word in _CODE_WORDS]):
            roles[name] = _CODE_WORDS[codes[0]]
        elif counter:
            roles[name] = Role.COUNTER
    if table.row_names:
        roles[table.row_names] = Role.ROW_NAMES
    if set(RESULT_COLUMNS) <= set(table.columns):
        roles |= dict.fromkeys(table.columns[table.columns.index("unit") :], Role.RESULT)
    return roles


def _likely_id(others: dict[str, Role], stats: ColumnStats) -> str | None:
    for role in (Role.ROW_NAMES, Role.ID_LIKE, Role.TEXT, Role.CODE_LIKE, Role.COUNTER):
        for name in (name for name in others if others[name] is role):
            if role is Role.ROW_NAMES or stats.sample[name].nunique() == len(stats.sample) > 2:
                return name
    return None


def _nothing_to_train_on(others: dict[str, Role]) -> str:
    if not others:
        return "No column is left to train on."
    reasons = listed([f"{name} ({role.why})" for name, role in others.items()], 4)
    only = f"only {counted(len(others), 'other')}: {reasons}"
    return f"The table has no numeric column to train on, {only}; name some with {option('use')}."
