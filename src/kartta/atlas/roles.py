"""Which column does what: trained on, identifies a row, colours the map, or is only carried along."""

import re
from dataclasses import dataclass

from kartta.atlas.names import Names
from kartta.atlas.settings import Settings
from kartta.atlas.survey import TableSurvey
from kartta.errors import DataError, UsageError
from kartta.tables import Table
from kartta.wording import counted, listed

RESULT_COLUMNS = ("unit", "unit_row", "unit_col", "cluster", "distance", "novel")
_CODE_WORDS = {"id": "an id", "code": "a code", "year": "a year", "yr": "a year"}
_ROW_NAMES, _COUNTER, _TEXT, _UNUSED = "row names", "counts the rows", "text", "not in --use"
_EMPTY, _RESULT = "empty", "an earlier result"
NO_COLORING = (_ROW_NAMES, _COUNTER, _EMPTY, _RESULT, "named as an id", "named as a code")


@dataclass(frozen=True)
class Roles:
    """The role of each column. `others` maps the remaining columns to why they are not trained on.

    Of the ignored columns only the number is kept, so that their names reach no model or report.
    """

    numeric: list[str]
    categorical: list[str]
    id: str | None
    labels: list[str]
    others: dict[str, str]
    n_ignored: int = 0

    @property
    def trained(self) -> list[str]:
        return [*self.numeric, *self.categorical]

    def describe(self) -> list[tuple[str, str, str]]:
        """The name, role and reason of each column that is not ignored."""
        return [
            *((name, "trained", "numbers") for name in self.numeric),
            *((name, "trained", "categories") for name in self.categorical),
            *([(self.id, "id", "names each row")] if self.id else []),
            *((name, "label", "colours the map") for name in self.labels if name != self.id),
            *((name, "not trained", why) for name, why in self.others.items()),
        ]


def choose_roles(table: Table, survey: TableSurvey, settings: Settings) -> Roles:
    """Give the roles that the user asked for, and infer the rest."""
    names, numbers = Names(table.columns), set(table.numeric)
    id_column = None if settings.id is None else names.one("--id", settings.id)
    labels = list(names.select("--label", settings.label))
    ignored = names.select("--ignore", settings.ignore)
    used = names.select("--use", settings.use)
    categorical = [names.one("--categorical", name) for name in settings.categorical]
    named = [name for name, outright in used.items() if outright]
    _refuse_clashes({"--ignore": list(ignored), "--id": [id_column], "--label": labels}, named, categorical)
    labels += [name for name in table.labels if name not in {*labels, *ignored, *named, *categorical}]

    trained, others = [], {}
    taken, wanted = {id_column, *labels, *ignored}, {*named, *categorical}
    reasons = _reasons_against(table, survey)
    for name in (name for name in table.columns if name not in taken):
        if name in wanted and reasons.get(name) == _EMPTY:
            raise DataError(f"Column {name!r} has no values, so it cannot be trained on.")
        if name not in wanted and (name in reasons or (used and name not in used)):
            others[name] = reasons.get(name, _UNUSED)
        else:
            trained.append(name)
    if not trained:
        raise DataError(_nothing_to_train_on(others))
    numeric = [name for name in trained if name in numbers]
    categories = [name for name in trained if name not in numbers]
    for name in survey.facts.index[~survey.facts["finite"]].intersection([*numeric, *labels]):
        raise DataError(infinity_in(name))
    if id_column is None and (id_column := _likely_id(others, survey)):
        del others[id_column]
    return Roles(numeric, categories, id_column, labels, others, len(ignored))


def infinity_in(column: str) -> str:
    return f"Column {column!r} holds infinity; correct it, or make those cells missing."


def _refuse_clashes(apart: dict[str, list], used: list[str], categorical: list[str]) -> None:
    for option, columns in (apart | {"--use": used, "--categorical": categorical}).items():
        rivals = list(apart) if option not in apart else [] if option == "--ignore" else ["--ignore"]
        for rival in rivals:
            if both := [name for name in columns if name in apart[rival]]:
                raise UsageError(f"Column {both[0]!r} is named by both {rival} and {option}; choose one.")


def _reasons_against(table: Table, survey: TableSurvey) -> dict[str, str]:
    """Why each column that is not trained on by default is not."""
    reasons = dict.fromkeys(set(table.columns) - set(table.numeric), _TEXT)
    for name, count, whole, counter in survey.facts[["count", "whole", "counter"]].itertuples():
        words = re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())
        # Only a first or last word counts, and "visits per year" is a measurement.
        codes = (
            [] if "per" in words or "/" in name else [w for w in words[-1:] + words[:1] if w in _CODE_WORDS]
        )
        if not count:
            reasons[name] = _EMPTY
        elif whole and codes:
            reasons[name] = f"named as {_CODE_WORDS[codes[0]]}"
        elif counter:
            reasons[name] = _COUNTER
    if table.row_names:
        reasons[table.row_names] = _ROW_NAMES
    if set(RESULT_COLUMNS) <= set(table.columns):
        reasons |= dict.fromkeys(table.columns[table.columns.index("unit") :], _RESULT)
    return reasons


def _likely_id(others: dict[str, str], survey: TableSurvey) -> str | None:
    for why in (_ROW_NAMES, "named as an id", _TEXT, "named as a code", _COUNTER):
        for name in (name for name, reason in others.items() if reason == why):
            if why == _ROW_NAMES or survey.sample[name].nunique() == len(survey.sample) > 2:
                return name
    return None


def _nothing_to_train_on(others: dict[str, str]) -> str:
    if not others:
        return "No column is left to train on."
    reasons = listed([f"{name} ({why})" for name, why in others.items()], 4)
    return (
        f"The table has no numeric column to train on, only {counted(len(others), 'other')}: {reasons}; "
        "name some with --use to train on them anyway."
    )
