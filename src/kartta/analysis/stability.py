"""How far the clusters of a cut come back on maps that were trained again."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from kartta.analysis.clusters import Clustering
from kartta.analysis.clusters.matching import crosstab, pair_clusters
from kartta.analysis.summaries import ratio

FEWEST_SAMPLED = 20  # rows of a cluster; with fewer, a map of the sample can hardly find it
Replica = tuple[Clustering, np.ndarray]  # another map's cuts, and its winner for each voter


class Stability(NamedTuple):
    """How a cut holds on maps trained again; 1 is best. A cluster too small to check has NaN."""

    clusters: np.ndarray  # each cluster's mean Jaccard overlap with its counterparts
    units: np.ndarray  # how often the rows of each unit keep their cluster
    rows: float  # the same over all rows
    agreement: float  # the mean adjusted Rand index, which is 0 by chance for any number of clusters


@dataclass(frozen=True)
class Resamples:
    """A map's cuts beside those of its replicas. The voters are the sampled rows, and then the map's units.

    A unit's own weights stand in for its rows where the sample has none.
    """

    clustering: Clustering
    winners: np.ndarray  # of the sampled rows
    mass: np.ndarray
    replicas: Sequence[Replica]

    def found_again(self) -> tuple[int, ...]:
        """The number that each replica finds. Clusters too small to check count whether it does or not."""
        labels = self.clustering.cut()
        small = self._too_small(labels)
        units, votes = self._voters()
        signed = np.where(small[labels[units]], -votes, votes)
        return tuple(
            _n_checked(cuts.cut()[winners], signed) + int(small.sum()) if small.any() else cuts.n_found
            for cuts, winners in self.replicas
        )

    def stability(self, labels: np.ndarray) -> Stability:
        """Pair each replica's clusters one to one with these, and measure how far they hold the same rows."""
        small, (units, votes) = self._too_small(labels), self._voters()
        k, ours = len(small), labels[units]
        signed = np.where(small[ours], -votes, votes)
        votes, n_checked = np.maximum(signed, 0), int(np.sum(~small))
        overlaps, kept, agreement = np.zeros(k), np.zeros(len(units)), 0.0
        for replica in self.replicas:
            theirs = _matching_cut(replica, n_checked, k, signed)
            shared = crosstab(ours, theirs, votes)
            partner, jaccard = pair_clusters(shared)
            overlaps += jaccard
            kept += partner[ours] == theirs
            agreement += _adjusted_rand(shared, votes @ votes) if n_checked > 1 else math.nan
        n = len(self.replicas)
        by_unit = ratio(np.bincount(units, votes * kept), np.bincount(units, votes))
        by_row = float(ratio(votes @ kept, votes.sum()))
        return Stability(np.where(small, np.nan, overlaps / n), by_unit / n, by_row / n, agreement / n)

    def _voters(self) -> tuple[np.ndarray, np.ndarray]:
        n_units = len(self.clustering.leaf_of)
        votes = np.append(self.mass / self.mass.sum(), np.full(n_units, 1e-9 / n_units))
        return np.append(self.winners, np.arange(n_units)), votes

    def _too_small(self, labels: np.ndarray) -> np.ndarray:
        """Where the sample is the whole table, a small cluster that is lost is truly unstable."""
        is_part = self.mass.sum() < (1 - 1e-6) * self.clustering.mass.sum()
        return is_part & (np.bincount(labels[self.winners], minlength=labels.max() + 1) < FEWEST_SAMPLED)


def _n_checked(labels: np.ndarray, signed: np.ndarray) -> int:
    """How many clusters are not mostly of the rows left unchecked, whose votes are negative."""
    return int(np.sum(np.bincount(labels, signed) >= 0))


def _matching_cut(replica: Replica, wanted: int, k: int, signed: np.ndarray) -> np.ndarray:
    """The voters' clusters in the replica's coarsest cut, up to k, that has `wanted` checked ones.

    Cut into k, a replica that lacks a small cluster would split a sound one in its place.
    """
    cuts, winners = replica
    most, n = min(k, cuts.most), max(wanted, 1)
    while True:
        theirs = cuts.cut(min(n, most))[winners]
        if n >= most or (lacking := wanted - _n_checked(theirs, signed)) <= 0:
            return theirs
        n += lacking


def _adjusted_rand(shared: np.ndarray, self_pairs: float) -> float:
    """Hubert and Arabie's index from a table of weights: a pair of rows counts by the product of theirs."""
    tables = shared, shared.sum(axis=1), shared.sum(axis=0), shared.sum()
    both, ours, theirs, every = (np.sum(table**2) - self_pairs for table in tables)
    chance = ours * theirs / every
    room = (ours + theirs) / 2 - chance
    return float((both - chance) / room) if room > 1e-8 else math.nan  # no two rows share a cluster
