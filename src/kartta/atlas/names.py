"""From what a user typed to columns and clusters."""

import re
from collections.abc import Iterable, Mapping, Sequence
from difflib import get_close_matches
from fnmatch import fnmatchcase
from functools import cached_property

from kartta.errors import UsageError
from kartta.tables import name_key
from kartta.wording import listed


class Names:
    """Finds columns by name, by a pattern with * and ?, by a FIRST:LAST range, or by a comma list.

    If the columns are `partial`, as those of one table among several, a selection may name others too.
    """

    def __init__(self, columns: Sequence[str], partial: bool = False) -> None:
        self._partial = partial
        self._columns, self._exact = list(columns), set(columns)

    @cached_property
    def _keys(self) -> list[str]:
        return list(map(name_key, self._columns))

    @cached_property
    def _loose(self) -> dict[str, list[str]]:
        loose: dict[str, list[str]] = {}
        for key, column in zip(self._keys, self._columns, strict=True):
            loose.setdefault(key, []).append(column)
        return loose

    def find(self, name: str) -> str | None:
        """The column of this name, or the only one that differs from it in case or padding."""
        if name in self._exact:
            return name
        alike = self._loose.get(name_key(name), [])
        return alike[0] if len(alike) == 1 else None

    def alike(self) -> list[str]:
        """Some names that differ only in case or padding, if there are any."""
        return next((names for names in self._loose.values() if len(names) > 1), [])

    def one(self, option: str, name: str) -> str:
        """The column of this name; `option` is who asked, for the refusal."""
        if (column := self.find(name)) is None:
            raise self._unknown(option, name)
        return column

    def each(self, option: str, names: Iterable[str]) -> dict[str, bool]:
        """As `select`, for names that are never patterns."""
        return {self.one(option, name): True for name in names if not self._partial or self.find(name)}

    def select(self, option: str, entries: Iterable[str]) -> dict[str, bool]:
        """The columns that the entries select, and for each whether it was named outright."""
        chosen: dict[str, bool] = {}
        for entry in entries:
            for part in [entry] if self.find(entry) or self._range(entry) else entry.split(","):
                if column := self.find(part):
                    chosen[column] = True
                    continue
                columns = self._range(part) or self._matches(part)
                if not columns and not self._partial:
                    raise self._unknown(option, part)
                chosen |= {column: chosen.get(column, False) for column in columns}
        return chosen

    def _range(self, entry: str) -> list[str]:
        for place in (i for i, character in enumerate(entry) if character == ":"):
            first, last = self.find(entry[:place]), self.find(entry[place + 1 :])
            if first and last:
                start, stop = sorted(map(self._columns.index, (first, last)))
                return self._columns[start : stop + 1]
        return []

    def _matches(self, entry: str) -> list[str]:
        pattern = name_key(entry).replace("[", "[[]")  # brackets hold units, as in "depth [m]"
        return [c for c, key in zip(self._columns, self._keys, strict=True) if fnmatchcase(key, pattern)]

    def _unknown(self, option: str, name: str) -> UsageError:
        close = get_close_matches(name_key(name), self._loose, n=1)
        hint = f"did you mean {self._loose[close[0]][0]!r}?" if close else f"it has {listed(self._columns)}."
        return UsageError(f"{option} names {name!r}, but the table has no such column; {hint}")


def is_unnamed(column: str) -> bool:
    """Whether the reader made this name up."""
    return bool(re.fullmatch("column_[0-9]+", column))


def cluster_names(given: Mapping[int, str], n_clusters: int) -> list[str]:
    """A name for every cluster."""
    return [given.get(cluster, f"Cluster {cluster}") for cluster in range(n_clusters)]


def checked_cluster_names(
    old: Mapping[int, str], new: Mapping[int, str] | Sequence[str], n_clusters: int
) -> dict[int, str]:
    """The old names of the clusters, overridden by the new ones."""
    given = new if isinstance(new, Mapping) else dict(enumerate([new] if isinstance(new, str) else new))
    for cluster, name in given.items():
        if cluster not in range(n_clusters):
            raise UsageError(f"There is no cluster {cluster!r} to name; they run from 0 to {n_clusters - 1}.")
        if not isinstance(name, str) or not name.strip():
            raise UsageError(f"The name of cluster {cluster} must be some text, not {name!r}.")
    names = {**old, **{int(cluster): name.strip() for cluster, name in given.items()}}
    if len(set(names.values())) < len(names):
        raise UsageError("Two clusters cannot have the same name.")
    return dict(sorted(names.items()))
