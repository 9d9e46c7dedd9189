"""The results of the checks on a map, and what they mean in plain words."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

LEVELS = ("good", "caution", "poor")
MOST_CLUSTERS_CHECKED = 500  # pairing clusters takes a clusters × clusters table
# Where each measure turns from good to caution, and from caution to poor.
_ERROR_RATIO = (1.5, 2.5)
_TORN_SHARE = (0.2, 0.4)
_CLUSTER_LOSS = (0.25, 0.5)
_MOVED_SHARE = (0.1, 0.25)


class Finding(NamedTuple):
    """One check: its topic, its level among `LEVELS`, and what it showed."""

    topic: str
    level: str
    text: str


class Stability(NamedTuple):
    """How a cut holds on maps trained again, from 0 to 1."""

    clusters: np.ndarray  # each cluster's mean Jaccard overlap with its counterparts
    units: np.ndarray  # how often the rows of each unit keep their cluster
    rows: float  # the same over all rows


@dataclass(frozen=True, eq=False)
class Trust:
    """The verdict on a map and one cut of it. A figure that could not be measured is NaN.

    Attributes
    ----------
    n_rows, n_checked : the rows with a unit (estimated from the sample), and those that the checks used.
    training_error, held_out_error : mean distance to the winner on maps trained again, for the rows
        that these trained on and for the rows left out.
    topographic_error : the share of the sample whose two best units do not touch.
    n_found, n_clusters : the number of clusters that the rows show, and the number in the cut.
    found_again : the number that each map trained again shows.
    stabilities : by number of clusters, for the cuts that were checked.
    """

    n_rows: int
    n_checked: int
    training_error: float
    held_out_error: float
    topographic_error: float
    n_units: int
    n_found: int
    n_clusters: int
    found_again: tuple[int, ...]
    stabilities: Mapping[int, Stability]

    def __repr__(self) -> str:
        return "\n".join([self.headline, *(f"  {level}: {text}" for _, level, text in self.findings)])

    @property
    def cluster_stability(self) -> np.ndarray:
        """For each cluster, its mean Jaccard overlap with its counterpart on the maps trained again."""
        return self._stability.clusters

    @property
    def unit_stability(self) -> np.ndarray:
        """For each unit, how often its rows keep their cluster. A row's stability is its unit's."""
        return self._stability.units

    @property
    def findings(self) -> list[Finding]:
        """Every check that applies, with its numbers."""
        if not self.found_again:
            text = f"Too few rows ({self.n_checked}) to check the map on rows that it did not train on."
            return [self._structure(), Finding("held-out error", "poor", text), self._folding()]
        cut = self._stability_findings() if self.n_clusters > 1 else []
        return [self._structure(), *cut, self._held_out(), self._folding()]

    @property
    def level(self) -> str:
        """The worst level among the findings."""
        return max((finding.level for finding in self.findings), key=LEVELS.index)

    @property
    def headline(self) -> str:
        """The verdict in one sentence."""
        found = "no separate clusters" if self.n_found == 1 else f"{self.n_found} clusters"
        if self.n_clusters != self.n_found:
            found += f" (cut into {self.n_clusters} as asked)"
        if self.level == "good":
            return f"The rows show {found}, and the map passes its checks."
        topics = ", ".join(finding.topic for finding in self.findings if finding.level == self.level)
        return f"The rows show {found}; {'in doubt' if self.level == 'caution' else 'poor'}: {topics}."

    def for_cut(self, labels: np.ndarray) -> "Trust":
        """The verdict on another cut of the same clustering."""
        return replace(self, n_clusters=int(labels.max()) + 1)

    @property
    def _stability(self) -> Stability:
        fill = 1.0 if self.n_clusters == 1 else math.nan
        unchecked = Stability(np.full(self.n_clusters, fill), np.full(self.n_units, fill), fill)
        return self.stabilities.get(self.n_clusters, unchecked)

    def _structure(self) -> Finding:
        agreeing, repeats = self.found_again.count(self.n_found), len(self.found_again)
        if self.n_found == 1:
            text = (
                "The rows form one cluster: no valley in their density is deeper than chance could make it."
            )
        else:
            text = f"The rows form {self.n_found} clusters, parted by valleys in their density."
        if repeats:
            text += f" Of {repeats} maps trained again on resampled rows, {agreeing} found the same number."
        if self.n_clusters > self.n_found:
            text += f" The {self.n_clusters} asked for are segments: some of their borders follow no valley."
        elif self.n_clusters < self.n_found:
            text += f" The cut into {self.n_clusters} joins some of them."
        elif self.n_found == 1:
            text += " --clusters K still cuts the map into K segments."
        sure = 2 * agreeing > repeats and self.n_clusters <= self.n_found
        return Finding("number of clusters", "good" if sure else "caution", text)

    def _stability_findings(self) -> list[Finding]:
        overlaps, _, kept = self._stability
        if math.isnan(kept):
            text = f"This cut was not checked; fit again with --clusters {self.n_clusters} to check it."
            if self.n_clusters > MOST_CLUSTERS_CHECKED:
                text = f"The stability of more than {MOST_CLUSTERS_CHECKED} clusters is not checked."
            return [Finding("cluster stability", "caution", text)]
        weak = np.flatnonzero(1 - overlaps > _CLUSTER_LOSS[0])
        text = (
            f"On resampled rows, the clusters come back with an overlap of {_rounded_down(overlaps.mean())} "
            f"on average and {_rounded_down(overlaps.min())} at the least."
        )
        if len(weak):
            named = ", ".join(
                f"cluster {cluster} ({_rounded_down(overlaps[cluster])})" for cluster in weak[:5]
            )
            text += f" Unstable: {named}{f' and {len(weak) - 5} more' if len(weak) > 5 else ''}."
        rows = f"A row keeps its cluster in {_rounded_down(kept)} of the resamples, on average."
        return [
            Finding("cluster stability", _level(1 - overlaps.min(), _CLUSTER_LOSS), text),
            Finding("row stability", _level(1 - kept, _MOVED_SHARE), rows),
        ]

    def _held_out(self) -> Finding:
        seen, unseen = self.training_error, self.held_out_error
        level = _level(unseen / seen if seen else math.inf if unseen else 1, _ERROR_RATIO)
        text = f"Held-out rows lie {unseen:.3g} from their unit, against {seen:.3g} for training rows"
        if self.n_checked < self.n_rows:
            text += f" (on a sample of {self.n_checked:,})"
        if level == "good":
            return Finding("held-out error", level, f"{text}, so the map carries over to new rows.")
        advice = "single units reflect single rows, and a smaller --shape would carry over better"
        return Finding("held-out error", level, f"{text}: {advice}.")

    def _folding(self) -> Finding:
        level = _level(self.topographic_error, _TORN_SHARE)
        text = f"For {self.topographic_error:.0%} of the rows the two best units do not touch"
        if level == "good":
            return Finding("folding", level, f"{text}, so similar rows mostly lie together on the map.")
        return Finding(
            "folding", level, f"{text}: the map is folded, and similar rows can lie far apart on it."
        )


def _rounded_down(share: float) -> str:
    """A percentage that never reaches a bound which the share misses."""
    return f"{math.floor(round(100 * share, 9))}%"


def _level(value: float, bounds: tuple[float, float]) -> str:
    return LEVELS[sum(bool(value > bound) for bound in bounds)]
