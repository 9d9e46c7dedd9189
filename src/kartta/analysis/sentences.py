"""A sentence for each cluster, with numbers, and unlike that of any other."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from kartta.days import written_dates
from kartta.wording import joined, quoted_if_ambiguous, written_among, written_share

_MOST_NAMED = 3  # in each direction
_NONE = "no", "never"
Phrases = dict[int, str]  # the word before each column that a sentence names


@dataclass(frozen=True, eq=False)
class Describer:
    """Words the clusters. `trait` gives the `Trait` of any cluster in any column.

    `ranks`, `means` and `backed` are by cluster and column: the mean rank, the figure to write, and whether
    enough rows stand behind it. The levels of a category share a number in `families`.
    """

    trait: Callable[[int, int], Any]
    sizes: np.ndarray
    ranks: np.ndarray
    means: np.ndarray
    backed: np.ndarray
    families: np.ndarray

    def sentences(self, traits: Sequence[Sequence[Any]]) -> list[str]:
        """From each cluster's clear traits, the strongest first."""
        held = np.flatnonzero(self.sizes).tolist()
        if len(held) < 2:
            return ["Holds every row." if size else "Holds no rows." for size in self.sizes]
        phrases = {cluster: _strongest(traits[cluster]) for cluster in held}
        for cluster, named in phrases.items():
            if set(named.values()) <= set(_NONE):  # a middle group, or one known only by what it lacks
                gaps = self.sizes @ np.nan_to_num(np.abs(self.ranks - self.ranks[cluster]))
                self._add(cluster, named, gaps, 1 if named else _MOST_NAMED)
        # Clusters with the same words also name the column that parts them best; then, if they must, more.
        for attempt in range(_MOST_NAMED):
            keys = {
                c: self._written(c, each) if attempt else frozenset(each.items())
                for c, each in phrases.items()
            }
            for twins in _alike(keys):
                ranks = self.ranks[twins]
                gaps = np.nan_to_num(np.fmax.reduce(ranks) - np.fmin.reduce(ranks))
                if attempt or not np.isclose(gaps[list(phrases[twins[0]])].max(initial=0), gaps.max()):
                    for cluster in twins:
                        self._add(cluster, phrases[cluster], gaps, 1)
        written = {cluster: self._written(cluster, named) for cluster, named in phrases.items()}
        for twins in _alike(written):  # only more digits can part these
            written |= {cluster: self._written(cluster, phrases[cluster], twins) for cluster in twins}
        return [written.get(cluster, "Holds no rows.") for cluster in range(len(self.sizes))]

    def _add(self, cluster: int, named: Phrases, gaps: np.ndarray, count: int) -> None:
        """Name the columns with the widest gaps, of those that are at least half as wide as the widest."""
        gaps = np.where(np.isin(self.families, self.families[list(named)]), 0, gaps).round(9)
        gaps[np.isnan(self.ranks[cluster] + self.means[cluster])] = 0
        least = gaps.max() / 2
        for _ in range(count):
            if gaps[column := int(gaps.argmax())] <= least:
                break
            family = self.families == self.families[column]
            if family.sum() > 1:
                column = int(np.where(family, self.means[cluster], -1).argmax())
            named[column], gaps[family] = self._place(cluster, column), 0

    def _place(self, cluster: int, column: int) -> str:
        """The word for a column that need not be a clear trait."""
        trait, means = self.trait(cluster, column), self.means[:, column]
        if trait.mean == trait.present == 0 and not trait.dates:
            return "never" if trait.yes_or_no else "no"
        if trait.yes_or_no:
            return "mostly" if trait.mean > 0.5 else "sometimes"
        if (means < trait.mean).any() and (means > trait.mean).any():
            return "middling"
        if trait.effect * (trait.mean - trait.other_mean) <= 0:  # the mean goes against most rows
            return "mean"
        more, less = ("later", "earlier") if trait.dates else ("higher", "lower")
        return more if trait.mean > trait.other_mean else less

    def _written(self, cluster: int, named: Phrases, among: Any = slice(None)) -> str:
        if not named:
            return "No column is higher or lower than in the other rows."
        phrases, unit, scale = defaultdict(list), " of the total", "standard score "
        for column, word in named.items():
            trait = self.trait(cluster, column)
            text = quoted_if_ambiguous(trait.name)
            if word not in _NONE and self.backed[cluster, column]:
                text += f" ({scale * trait.score}{self._number(trait, among)}{unit * trait.share})"
                unit, scale = unit * (not trait.share), scale * (not trait.score)
            phrases[word].append(text)
        text = "; ".join(
            f"{word} {joined(names, 'or' if word in _NONE else 'and')}" for word, names in phrases.items()
        )
        return f"{text[0].upper()}{text[1:]}."

    def _number(self, trait: Any, among: Any) -> str:
        if trait.dates:
            return written_dates([trait.mean, trait.other_mean])[0]
        if trait.share or trait.yes_or_no:
            return written_share(trait.mean)
        return written_among(trait.mean, self.means[among, trait.column].tolist())


def _alike(keys: Mapping[int, Hashable]) -> list[list[int]]:
    """The sets of two or more clusters that have the same key."""
    found = defaultdict(list)
    for cluster, key in keys.items():
        found[key].append(cluster)
    return [twins for twins in found.values() if len(twins) > 1]


def _strongest(traits: Sequence[Any]) -> Phrases:
    named: Phrases = {}
    for sign in (1, -1):
        # Beside a strong trait, a weak one would give a false picture.
        strong = [trait for trait in traits if sign * trait.effect >= abs(traits[0].effect) / 2]
        named |= {trait.column: trait.word for trait in strong[:_MOST_NAMED]}
    return named
