"""The results of the checks on a map, and what they mean in plain words."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from kartta.analysis.dependence import GROUPED, INDEPENDENT, REPEATED, SERIAL
from kartta.analysis.gradients import Axes
from kartta.analysis.stability import FEWEST_SAMPLED, Stability
from kartta.analysis.structure import Structure
from kartta.limits import MOST_CUTS
from kartta.wording import listed

LEVELS = ("good", "caution", "poor")
MOST_CLUSTERS_CHECKED = 500  # pairing clusters takes a clusters × clusters table
DEPENDENCE_TOPICS = {REPEATED: "repeated rows", SERIAL: "order of the rows", GROUPED: "grouped rows"}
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


@dataclass(frozen=True, eq=False)
class Trust:
    """The verdict on a map and one cut of it. A figure that could not be measured is NaN.

    `assess_trust` makes one. Printed, it is its `headline` and its `findings`.

    Attributes
    ----------
    n_rows, n_checked : int
        The rows with a unit (estimated from the sample), and those that the checks used.
    training_error, held_out_error : float
        The mean distance to the winner on maps trained again, for the rows that these trained on and for
        the rows left out.
    topographic_error : float
        The share of the sample whose two best units do not touch.
    n_units : int
        The size of the map.
    n_found, n_separate : int
        The number of groups that were found, and of the separate clusters that they lie in.
    n_clusters : int
        The number in the cut. Any other than `n_found` was asked for.
    found_again : tuple of int
        The number that each map trained again finds, with the clusters too small to check added.
    stabilities : dict of int to Stability
        By number of clusters, for the cuts that were checked.
    silhouettes : dict of int to float
        The rows' mean silhouette in the same cuts. A model of format version 1 has none.
    axes : Axes or None
        The rows' first principal components, from which `Atlas.gradients` follow.
    overlap_sought : bool, default True
        Whether overlapping groups were looked for. In a model of format version 1, they were not.
    lone_columns : dict of int to str, optional
        For each checked cut whose clusters differ in one column alone, its name. `kartta.fit` fills it in.
    dependence : {"independent", "repeated", "serial", "grouped"}, default "independent"
        How the rows depend on each other, which the folds of these checks and of novelty respect.
    drifting : tuple of str, optional
        The columns whose range a series was too short to show, the worst first.
    smaller_shape : tuple of int, optional
        The best of the smaller maps that were tried, as they are if the held-out error is in doubt.
    smaller_error : float, optional
        Its held-out error, on the same folds.
    """

    n_rows: int
    n_checked: int
    training_error: float
    held_out_error: float
    topographic_error: float
    n_units: int
    n_found: int
    n_separate: int
    n_clusters: int
    found_again: tuple[int, ...]
    stabilities: Mapping[int, Stability]
    silhouettes: Mapping[int, float]
    axes: Axes | None
    overlap_sought: bool = True
    lone_columns: Mapping[int, str] = field(default_factory=dict)
    dependence: str = INDEPENDENT
    drifting: tuple[str, ...] = ()
    smaller_shape: tuple[int, ...] = ()
    smaller_error: float = math.nan

    def __repr__(self) -> str:
        return "\n".join([self.headline, *(f"  {level}: {text}" for _, level, text in self.findings)])

    @property
    def case(self) -> str:
        """One of "separate clusters", "overlapping groups", "mixed" and "no groups", whatever the cut.

        Where overlapping groups were not sought, the last is "no separate clusters".
        """
        return self.structure.case

    @property
    def structure(self) -> Structure:
        """What was found, with its `phrase` and its `meaning` in words."""
        return Structure(self.n_found, self.n_separate, self.overlap_sought)

    @property
    def cluster_stability(self) -> np.ndarray:
        """For each cluster, its mean Jaccard overlap with its counterparts; NaN if it was not checked."""
        return self._stability.clusters

    @property
    def unit_stability(self) -> np.ndarray:
        """For each unit, how often its rows keep their cluster. A row's stability is its unit's."""
        return self._stability.units

    @property
    def is_unstable(self) -> bool:
        """Whether the cut was checked, and its clusters or its rows did not hold."""
        return any(finding.level != "good" for finding in self._stability_findings())

    @property
    def steadiest(self) -> int | None:
        """The cut into 2 to 12 that comes back best, by the adjusted Rand index; None if none has one."""
        scores = {k: each.agreement for k, each in sorted(self.stabilities.items()) if k <= MOST_CUTS}
        known = [k for k, score in scores.items() if not math.isnan(score)]
        return max(known, key=lambda k: round(scores[k], 6), default=None)

    @property
    def suggestion(self) -> str:
        """A sentence on how to cut rows in which no groups were found; empty if some were."""
        if self.n_found > 1:
            return ""
        if (k := self.steadiest) is None:
            return (
                "The map can still be cut into segments." if self.n_units > 1 else "One unit cannot show any."
            )
        text = f"If you need segments, {k} are the steadiest"
        return f"{text}{', though even these are unstable' * replace(self, n_clusters=k).is_unstable}."

    @property
    def findings(self) -> list[Finding]:
        """Every check that applies, with its numbers."""
        if not self.found_again:
            text = f"Too few rows ({self.n_checked}) to check the map on rows that it did not train on."
            return [self._number(), Finding("held-out error", "poor", text), self._layout()]
        cut = [*self._stability_findings(), *self._unchecked()]
        return [self._number(), *cut, self._held_out(), *self._dependence(), self._layout()]

    @property
    def level(self) -> str:
        """The worst level among the findings."""
        return max((finding.level for finding in self.findings), key=LEVELS.index)

    @property
    def lone_column(self) -> str | None:
        """The column in which alone the clusters differ, if there is one. It may well be a code."""
        return self.lone_columns.get(self.n_clusters)

    @property
    def headline(self) -> str:
        """The verdict in one sentence, and a second if it rests on a single column."""
        lone = f" The clusters differ in one column alone: {self.lone_column}." if self.lone_column else ""
        found = self.structure.phrase
        if self.n_clusters != self.n_found:
            found = f"The rows are cut into {self.n_clusters} as asked (kartta finds {found})"
        else:
            found = f"The rows show {found}" if self.n_found > 1 else f"{found.capitalize()} were found"
        if self.level == "good":
            return f"{found}, and the map passes its checks.{lone}"
        topics = ", ".join(finding.topic for finding in self.findings if finding.level == self.level)
        return f"{found}; {'in doubt' if self.level == 'caution' else 'poor'}: {topics}.{lone}"

    def for_cut(self, labels: np.ndarray) -> "Trust":
        """Judge another cut of the same clustering. This needs no rows.

        Parameters
        ----------
        labels : ndarray of shape (n_units,)
            Each unit's cluster, from `Clustering.cut`.

        Returns
        -------
        Trust
        """
        return replace(self, n_clusters=int(labels.max()) + 1)

    @property
    def _stability(self) -> Stability:
        fill = 1.0 if self.n_clusters == 1 else math.nan
        unchecked = Stability(np.full(self.n_clusters, fill), np.full(self.n_units, fill), fill, math.nan)
        return self.stabilities.get(self.n_clusters, unchecked)

    def _number(self) -> Finding:
        structure, k = self.structure, self.n_clusters
        agreeing, repeats = self.found_again.count(self.n_found), len(self.found_again)
        again = f" Of {repeats} maps trained again on resampled rows, " if repeats else ""
        if repeats and self.n_found == 1:
            again += f"{repeats - agreeing} found some." if agreeing < repeats else "none found any."
        elif repeats:
            found = self.stabilities.get(self.n_found)
            aside = ", small clusters aside" * bool(found and np.isnan(found.clusters).any())
            again += f"{agreeing or 'none'} found the same number{aside}."
        if k != self.n_found:
            text = f"The number was asked for; by itself, kartta finds {structure.phrase}.{again}"
            return Finding("number of clusters", "good", f"{text} {structure.cut_meaning(k)}")
        # Finding nothing is weak evidence, so one resample that finds something is enough for doubt.
        sure = agreeing == repeats > 0 if k == 1 else 2 * agreeing > repeats
        text = f"kartta finds {structure.phrase}. {structure.meaning}{again}"
        return Finding("number of clusters", "good" if sure else "caution", text)

    def _stability_findings(self) -> list[Finding]:
        overlaps, kept = self._stability.clusters, self._stability.rows
        checked = overlaps[~np.isnan(overlaps)]
        if len(checked) < 2:
            return []
        text = (
            f"On resampled rows, the clusters{' that were checked' * (len(checked) < len(overlaps))} come "
            f"back with an overlap of {rounded_down(checked.mean())} on average "
            f"and {rounded_down(checked.min())} at the least."
        )
        if len(weak := np.flatnonzero(1 - overlaps > _CLUSTER_LOSS[0])):
            worst = [f"cluster {n} ({rounded_down(overlaps[n])})" for n in sorted(weak, key=overlaps.item)]
            text += f" Unstable{', the worst first' * (len(worst) > 1)}: {listed(worst, 5)}."
        rows = f"A row keeps its cluster in {rounded_down(kept)} of the resamples, on average."
        return [
            Finding("cluster stability", _level(1 - checked.min(), _CLUSTER_LOSS), text),
            Finding("row stability", _level(1 - kept, _MOVED_SHARE), rows),
        ]

    def _unchecked(self) -> list[Finding]:
        k, unchecked = self.n_clusters, np.flatnonzero(np.isnan(self.cluster_stability))
        if not len(unchecked):
            return []
        if k in self.stabilities:
            text = (
                f"Too small to check, with under {FEWEST_SAMPLED} of the {self.n_checked:,} rows that the "
                f"checks sampled: {listed([f'cluster {n}' for n in unchecked], 5)}."
            )
            return [Finding("small clusters", "caution", text)]
        text = f"This cut was not checked; to check it, fit again and ask for {k} clusters."
        if k > MOST_CLUSTERS_CHECKED:
            text = f"The stability of more than {MOST_CLUSTERS_CHECKED} clusters is not checked."
        return [Finding("cluster stability", "caution", text)]

    def _held_out(self) -> Finding:
        seen, unseen = self.training_error, self.held_out_error
        level = _level(unseen / seen if seen else math.inf if unseen else 1, _ERROR_RATIO)
        text = f"Held-out rows lie {unseen:.3g} from their unit, against {seen:.3g} for training rows"
        if self.n_checked < self.n_rows:
            text += f" (on a sample of {self.n_checked:,})"
        if level == "good":
            where = "within this period" if self.drifting else "to new rows"
            return Finding("held-out error", level, f"{text}, so the map carries over {where}.")
        advice = "single units reflect single rows"
        if self.dependence == SERIAL:
            advice = "the map follows the path of this period, and other periods take other paths"
        if self.smaller_error < unseen:
            shape = "x".join(map(str, self.smaller_shape))
            advice += f". A smaller map of {shape} carries over better, at {self.smaller_error:.3g}"
        elif self.smaller_shape:
            advice += ". Maps of a half and a quarter of the size do no better"
        return Finding("held-out error", level, f"{text}: {advice}.")

    def _dependence(self) -> list[Finding]:
        if self.dependence == REPEATED:
            text = "Many rows are copies of others, so checks and novelty limits hold copies out together."
            return [Finding(DEPENDENCE_TOPICS[REPEATED], "good", text)]
        if self.dependence == GROUPED:
            text = "Rows that share an id or a name are alike, so checks and novelty limits hold them out"
            return [Finding(DEPENDENCE_TOPICS[GROUPED], "good", f"{text} together.")]
        if self.dependence != SERIAL:
            return []
        text = "Each row resembles the one before, so checks and novelty limits hold out whole stretches."
        findings = [Finding(DEPENDENCE_TOPICS[SERIAL], "good", text)]
        if self.drifting:
            text = (
                "This period is too short, or drifts too much, to show the range of "
                f"{listed(self.drifting, 5)}. The novelty limits are wider there, so small faults pass, and "
                "the false-alarm rate cannot be promised. Train on a longer period if you can."
            )
            findings.append(Finding("drift", "caution", text))
        return findings

    def _layout(self) -> Finding:
        level = _level(self.topographic_error, _TORN_SHARE)
        text = f"For {self.topographic_error:.0%} of the rows the two best units do not touch"
        if level == "good":
            text += ", so similar rows mostly lie together on the map."
        else:
            text += ": the map is folded, and similar rows can lie far apart on it."
        return Finding("layout of the map", level, text)


def rounded_down(share: float) -> str:
    """A percentage that never reaches a bound which the share misses."""
    return f"{math.floor(round(100 * share, 9))}%"


def _level(value: float, bounds: tuple[float, float]) -> str:
    return LEVELS[sum(bool(value > bound) for bound in bounds)]
