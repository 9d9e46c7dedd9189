"""From the clusters that were found to a cut for every other number."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import scipy

from kartta.analysis.clusters.gaps import FINE
from kartta.analysis.clusters.mixture import GAUSSIAN, Mixture, Mixtures
from kartta.analysis.clusters.region import MOST_TIED, Region
from kartta.analysis.clusters.trees import components, links_within, means_by, ward_merges

_SETTLED = 2e-4  # closer than in the search, since borders that follow no valley move slowly


class Cluster(NamedTuple):
    """A separate cluster, with the overlapping groups that it holds, if any."""

    region: Region
    groups: Mixture | None

    @property
    def n_groups(self) -> int:
        return 1 if self.groups is None else len(self.groups.means)

    def parts(self, k: int) -> np.ndarray:
        """Each row's part among k."""
        return self.region.by_leaf(self._mixture(k).labels) if k > 1 else np.zeros(len(self.region.rows), int)

    def gain(self, k: int) -> float:
        """How much better k + 1 parts fit than k."""
        if not self.region.searchable or k >= self.region.n_leaves or self.parts(k + 1).max() < k:
            return -np.inf
        return self._mixture(k + 1).icl - self._mixture(k).icl

    def _mixture(self, k: int) -> Mixture:
        if self.groups is not None and k == self.n_groups:
            return self.groups
        kinds = (False, True) if 1 < k <= MOST_TIED else (False,)
        return max((self.region.mixture(k, tied) for tied in kinds), key=lambda mixture: mixture.icl)


def finer_cuts(whole: Region, clusters: list[Cluster], most: int) -> list[np.ndarray]:
    """The rows' labels for the separate clusters, and then for one more at a time, up to `most`.

    Each goes to the cluster whose mixture gains most: first for the overlapping groups, and then for as long
    as any gains. The rest are segments.
    """
    counts, most, cuts = [1] * len(clusters), min(most, whole.n_leaves), {}
    while True:
        labels = np.empty(whole.n_leaves, int)
        for cluster, k, first in zip(clusters, counts, np.cumsum([0, *counts]), strict=False):
            labels[whole.leaf[cluster.region.positions]] = first + cluster.parts(k)
        if len(np.unique(labels)) == sum(counts):  # a mixture on the way to the groups can lose a piece
            cuts[sum(counts)] = labels[whole.leaf]
        waiting = [i for i, cluster in enumerate(clusters) if counts[i] < cluster.n_groups]
        if sum(counts) >= most:
            break
        gain, best = max((clusters[i].gain(counts[i]), i) for i in waiting or range(len(clusters)))
        if gain <= 0 and not waiting:
            break
        counts[best] += 1
    if rest := [k for k in range(len(clusters), most + 1) if k not in cuts]:
        # Without groups, the sizes of parts mean nothing, and in skewed rows one would swallow the rest.
        even = sum(cluster.n_groups for cluster in clusters) == 1
        cuts.update(zip(rest, _segments(whole, cuts[len(clusters)], rest, even), strict=True))
    return [cuts[k] for k in sorted(cuts)]


def _segments(whole: Region, homes: np.ndarray, counts: list[int], even: bool) -> Iterator[np.ndarray]:
    """Cuts into compact parts of the `homes`: Ward's, with borders that Gaussians of one shape have moved."""
    leaf_homes = homes[np.unique(whole.leaf, return_index=True)[1]]
    links = links_within(leaf_homes, whole.leaf[whole.neighbours.links(FINE)])
    merges = ward_merges(means_by(whole.leaf, whole.points), np.bincount(whole.leaf), links)
    mixtures = Mixtures(whole.mixtures.rows, GAUSSIAN, _SETTLED)
    for k in counts:
        start = components(whole.n_leaves, merges[: whole.n_leaves - k])[whole.leaf]
        allowed = homes[np.unique(start, return_index=True)[1], None] == homes
        labels = whole.by_leaf(mixtures.fit(start, True, allowed, even).labels)
        yield labels if labels.max() == k - 1 else start


def joining_order(links: np.ndarray, points: np.ndarray, labels: np.ndarray, mass: np.ndarray) -> np.ndarray:
    """The merges of the separate clusters, by average linkage.

    `links` has a pair of clusters for each row and each of its neighbours. Clusters that touch join first,
    in the order of their links for each pair of rows, and the rest by mean squared distance. So a small,
    distinct group outlasts large ones that lie close.
    """
    n = labels.max() + 1
    shared = np.zeros((n, n))
    np.add.at(shared, tuple(np.vstack([links, links[:, ::-1]]).T), 1)
    volumes, sizes = shared.sum(axis=1) + 1, np.bincount(labels, mass)
    centres = means_by(labels, points, mass)
    spreads = np.bincount(labels, mass * np.square(points - centres[labels]).sum(axis=1)) / sizes
    squares = scipy.spatial.distance.cdist(centres, centres, "sqeuclidean") + spreads + spreads[:, None]
    open_pairs, merges = ~np.eye(n, dtype=bool), []
    for _ in range(n - 1):
        costs = np.where(shared > 0, -shared / np.outer(volumes, volumes), squares)
        a, b = divmod(np.where(open_pairs, costs, np.inf).argmin(), n)
        squares[a] = squares[:, a] = np.average(squares[[a, b]], 0, sizes[[a, b]])
        shared[a] = shared[:, a] = shared[a] + shared[b]
        volumes[a], sizes[a] = volumes[a] + volumes[b], sizes[a] + sizes[b]
        open_pairs[b] = open_pairs[:, b] = False
        merges.append((a, b))
    return np.array(merges, int).reshape(-1, 2)
