"""Whose rows these are, in a table with several rows for each patient, firm or country."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from kartta.analysis.autocorrelation import centred_levels, centred_ranks, intraclass_correlation
from kartta.atlas import name_words
from kartta.atlas.columns import Roles
from kartta.atlas.role import Role

_NAMING = Role.ID, Role.ID_LIKE, Role.CODE_LIKE, Role.TEXT
_FEWEST = 10  # values
_MOST_CLASSES = 30  # so few values are classes, unless the column is an id
_LEAST_ROWS = 1.5  # to a value, on average
_LARGEST_SHARE = 0.2  # of the rows: one fold's
_GLANCE = 200  # rows, which rule out most columns
Columns = Mapping[str, np.ndarray]


def groupings(rows: pd.DataFrame, roles: Roles) -> dict[str, np.ndarray]:
    """Each row's group, from 0, for the ids, codes and texts whose values repeat. The finest comes first."""
    found = {}
    for name, role in roles.by_column.items():
        if name in rows and (role in _NAMING or (role is Role.LABEL and _is_id(name, roles))):
            groups, values = pd.factorize(rows[name])
            nameless = groups < 0
            groups[nameless] = len(values) + np.arange(nameless.sum())  # each stands alone
            sizes = np.bincount(groups)
            repeats = sizes.mean() >= _LEAST_ROWS and sizes.max() <= _LARGEST_SHARE * len(rows)
            if repeats and len(values) >= _FEWEST:
                found[name] = groups
    return dict(sorted(found.items(), key=lambda item: -item[1].max()))


def subjects_of(groups: Columns, roles: Roles) -> np.ndarray | None:
    """The finest of the `groupings` that is an id, or else the finest of all, unless that is of classes."""
    ids = [each for name, each in groups.items() if _is_id(name, roles)]
    return next(iter(ids or [each for each in groups.values() if each.max() >= _MOST_CLASSES]), None)


def nesting(groups: Columns, numbers: Columns, classes: Columns) -> dict[str, np.ndarray]:
    """For the columns that have one value in each group, as a school's type has, the coarsest such groups."""
    found: dict[str, np.ndarray] = {}
    names = [*numbers, *classes]
    if not (groups and names):
        return {}
    values = np.array(
        [*numbers.values(), *(np.where(codes < 0, np.nan, codes) for codes in classes.values())]
    )
    for each in groups.values():
        order, same = np.argsort(each, kind="stable"), np.flatnonzero(np.diff(np.sort(each)) == 0)
        pairs, left = np.array([order[same], order[same + 1]]), np.arange(len(names))
        for some in pairs[:, :_GLANCE], pairs:
            first, second = (values[np.ix_(left, side)] for side in some)
            left = left[~((first < second) | (first > second)).any(axis=1)]
        nested = (names[n] for n in left)
        found |= {name: each for name in nested if name in numbers or not _names_groups(classes[name], each)}
    return found


def likeness(subjects: np.ndarray | None, numbers: Columns, classes: Columns) -> dict[str, float]:
    """By column, the correlation of two rows of one subject."""
    if subjects is None:
        return {}
    others = {name: codes for name, codes in classes.items() if not _names_groups(codes, subjects)}
    return {
        name: intraclass_correlation(centre(column), subjects)
        for columns, centre in ((numbers, centred_ranks), (others, centred_levels))
        for name, column in columns.items()
    }


def _names_groups(codes: np.ndarray, groups: np.ndarray) -> bool:
    """Whether there is a class for each group. That these differ is then the question, and no nuisance."""
    return len(np.unique(codes[codes >= 0])) >= len(np.unique(groups[codes >= 0]))


def _is_id(name: str, roles: Roles) -> bool:
    return name == roles.id or not (name_words.ID | name_words.ACTOR).isdisjoint(
        name_words.words_of(name)[-1:]
    )
