"""Which column does what: trained on, identifies a row, colours the map, or is only carried along."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product

import pandas as pd

from kartta.atlas import name_words
from kartta.atlas.column_stats import ColumnStats
from kartta.atlas.names import Names
from kartta.atlas.non_measurements import coordinates, non_measurements
from kartta.atlas.options import FitOptions
from kartta.atlas.per_file import per_file
from kartta.atlas.role import Role
from kartta.errors import DataError, UsageError
from kartta.limits import MAX_CATEGORY_LEVELS
from kartta.tables import Table
from kartta.wording import counted, listed, option

RESULT_COLUMNS = ("unit", "unit_row", "unit_col", "cluster", "distance", "novel")
_KINDS = {Role.NUMERIC: "trained", Role.CATEGORICAL: "trained", Role.ID: "id", Role.LABEL: "label"}
_NAMING = (
    Role.ROW_NAMES,
    Role.KEY,
    Role.ID_LIKE,
    Role.TEXT,
    Role.DATE,
    Role.CODE_LIKE,
    Role.COUNTER,
)  # the likeliest first
_LONGEST_NAME = 60  # characters; longer text is prose
_PERSONAL = re.compile(
    r".+@.+\..+|\d{3}-\d\d-\d{4}|\+[\d ().-]{8,}|\d?[ -]?\(?\d{3}\)?[ .-]\d{3}[ .-]\d\d[ .-]?\d\d"
    r"|0\d{2,4}[ /]\d{6,8}|\d{1,3}\.\d{3}\.\d{3}-[\dK]{1,2}|[A-Z]{2}\d\d(?: ?[A-Z\d]{4}){3,7} ?\d{0,3}"
)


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
    def time(self) -> str | None:
        """The column that orders the rows, if one was given."""
        return next((name for name, role in self.others.items() if role is Role.TIME), None)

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
    names, numbers = Names(table.columns), {*table.numeric, *table.dates}
    id_column = None if options.id is None else names.one(option("id"), options.id)
    time = None if options.time is None else names.one(option("time"), options.time)
    id_column = None if id_column == time else id_column  # the time names rows that have no id
    labels = list(names.select(option("label"), options.label))
    ignored, used = names.select(option("ignore"), options.ignore), used_columns(names, options)
    categorical = [
        name
        for name, outright in categorical_columns(names, options).items()
        if outright or name not in {id_column, time, *labels, *ignored}
    ]
    named = [name for name, outright in used.items() if outright]
    asked = {
        "like" if options.like else "preprocessor" if options.preprocessor else "use": named,
        "categorical": categorical,
    }
    _refuse_clashes({"ignore": list(ignored), "id": [id_column], "label": labels, "time": [time]}, asked)
    labels += [name for name in table.labels if name not in {*labels, *ignored, *named, *categorical, time}]

    trained, others = [], {}
    taken, wanted = {id_column, *labels, *ignored}, {*named, *categorical}
    inferred = _untrained_by_default(table, stats) | ({time: Role.TIME} if time else {})
    for name in (name for name in table.columns if name not in taken):
        if name in wanted and inferred.get(name) is Role.EMPTY:
            raise DataError(f"Column {name!r} has no values, so it cannot be trained on.")
        if name not in wanted and (name in inferred or (used and name not in used)):
            others[name] = inferred.get(name, Role.UNUSED)
        else:
            trained.append(name)
    if not trained:  # then the places are what there is to map
        trained = [
            name for name, role in others.items() if role is Role.COORDINATE and (name in used or not used)
        ]
        others = {name: role for name, role in others.items() if name not in trained}
    if not trained:
        raise DataError(_nothing_to_train_on(others))
    numeric = [name for name in trained if name in numbers]
    categories = [name for name in trained if name not in numbers]
    _check_labels(labels, stats)
    if id_column is None and (id_column := _likely_id(others, stats, trained[0])):
        del others[id_column]
    return Roles(numeric, categories, id_column, labels, others, len(ignored))


def used_columns(names: Names, options: FitOptions) -> dict[str, bool]:
    """The only columns to train on, if the options give any, and for each whether it was named outright."""
    if options.preprocessor:
        return names.each(options.settled_by, options.preprocessor.columns)
    return names.select(option("use"), options.use)


def categorical_columns(names: Names, options: FitOptions) -> dict[str, bool]:
    """The columns to read as categories whatever they hold, and for each whether it was named outright."""
    if options.preprocessor:
        return names.each(options.settled_by, options.preprocessor.levels)
    return names.select(option("categorical"), options.categorical)


def _refuse_clashes(apart: Mapping[str, Sequence], trained: Mapping[str, Sequence]) -> None:
    """A column that is set apart cannot be trained on, and an ignored one can have no role at all."""
    given = {**apart, **trained}
    for first, second in [
        ("ignore", "id"),
        ("ignore", "label"),
        ("ignore", "time"),
        ("label", "time"),
        *product(apart, trained),
    ]:
        if both := [column for column in given[second] if column and column in given[first]]:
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
    roles |= dict.fromkeys(table.dates, Role.DATE)
    roles |= dict.fromkeys(stats.facts.index[stats.facts["count"] == 0], Role.EMPTY)
    roles |= coordinates(stats, table.numeric) | _in_sources(table) | non_measurements(stats, table.numeric)
    roles |= dict.fromkeys(table.keys, Role.KEY)
    roles = dict.fromkeys(table.untrained, Role.DECLARED) | roles
    if table.row_names:
        roles[table.row_names] = Role.ROW_NAMES
    for source in table.sources:
        roles |= dict.fromkeys(_earlier_results(source.columns), Role.RESULT)
    # Trained on, a donor's age would part each kind of cell by donor.
    measured = [name for name in table.numeric if name not in roles]
    if len(of_files := per_file(stats.sample, measured)) < len(measured):
        roles |= dict.fromkeys(of_files, Role.PER_FILE)
    return roles


def _in_sources(table: Table) -> dict[str, Role]:
    """What is no measurement in the whole of each file. Stacked or thinned out, a counter looks like one."""
    if table.sources == [table]:
        return {}
    found = [
        (part, non_measurements(ColumnStats.of(part, part, (), 0), part.numeric)) for part in table.sources
    ]
    measured = {name for part, roles in found for name in part.numeric if name not in roles}
    return {name: role for _, roles in found for name, role in roles.items() if name not in measured}


def _earlier_results(columns: list[str]) -> list[str]:
    """The columns from the first assignment on. Each further fit has added `_input` to their names."""
    plain, n = [re.sub("(_input)+$", "", name) for name in columns], len(RESULT_COLUMNS)
    starts = [
        j for j, name in enumerate(plain) if name == "unit" and tuple(plain[j : j + n]) == RESULT_COLUMNS
    ]
    starts += [columns.index("unit")] if set(RESULT_COLUMNS) <= set(columns) else []
    return columns[min(starts) :] if starts else []


def _likely_id(others: dict[str, Role], stats: ColumnStats, first_trained: str) -> str | None:
    """The column that the table offers as its rows' names. The report shows an id, so no guess is bold."""
    leading = set(stats.sample.columns[: stats.sample.columns.get_loc(first_trained)])
    for role in _NAMING:
        for name in (name for name in others if others[name] is role):
            cells, words = stats.sample[name], name_words.words_of(name)
            offered = name in leading or role is Role.KEY or name_words.ROW_NAME.intersection(words)
            if role is Role.ROW_NAMES or (
                offered and cells.nunique() == len(cells) > 2 and not _is_personal(words, cells)
            ):
                return name
    return None


def _is_personal(words: list[str], cells: pd.Series) -> bool:
    """Whether a column would tell who someone is outside the table, or is prose."""
    texts = [str(cell) for cell in cells.head(100)]
    telling = [len(text) > _LONGEST_NAME or bool(_PERSONAL.fullmatch(text)) for text in texts]
    return bool(name_words.PERSONAL.intersection(words)) or 2 * sum(telling) > len(texts)


def _nothing_to_train_on(others: dict[str, Role]) -> str:
    if not others:
        return "No column is left to train on."
    reasons = listed([f"{name} ({role.why})" for name, role in others.items()], 4)
    only = f"only {counted(len(others), 'other')}: {reasons}"
    return f"The table has no numeric column to train on, {only}; name some with {option('use')}."
