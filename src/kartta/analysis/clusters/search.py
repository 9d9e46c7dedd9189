"""The search for clusters, from a sample of the rows to labels for the map's leaves."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from kartta.analysis.clusters.cuts import Cluster, finer_cuts, joining_order
from kartta.analysis.clusters.gaps import COARSE
from kartta.analysis.clusters.neighbours import nearest
from kartta.analysis.clusters.overlap import overlapping_groups
from kartta.analysis.clusters.region import Region
from kartta.analysis.clusters.sample import independent_rows, rounding_steps, searchable
from kartta.analysis.clusters.trees import cut_tree
from kartta.analysis.points import Space
from kartta.analysis.resampling import Subsample
from kartta.limits import MOST_CUTS


class Leaves(NamedTuple):
    """The units that hold rows: where they lie, their hits, and the pairs that touch on the map."""

    points: np.ndarray
    mass: np.ndarray
    touching: np.ndarray


@dataclass(frozen=True)
class Found:
    """The separate clusters of the sample's rows, which lie in the leaves `leaf`, and the rare groups."""

    leaves: Leaves
    leaf: np.ndarray
    whole: Region
    clusters: list[Cluster]
    rare: Sequence[np.ndarray]

    @property
    def n_separate(self) -> int:
        return len(self.clusters) + len(self.rare)

    @property
    def n_found(self) -> int:
        return sum(cluster.n_groups for cluster in self.clusters) + len(self.rare)

    def cuts(self) -> np.ndarray:
        """The leaves' labels for 1, 2, … clusters, up to the number found and at least `MOST_CUTS`."""
        points, mass, _ = self.leaves
        # A leaf that has no row in the sample follows the nearest that has.
        sampled, rows = np.unique(self.leaf, return_index=True)
        guides = rows[nearest(points, points[sampled], 1)[1][:, 0]]
        guides[sampled] = rows
        most = max(self.n_found, MOST_CUTS) - len(self.rare)
        finer = len(self.rare) + np.array(finer_cuts(self.whole, self.clusters, most))[:, guides]
        for number, group in enumerate(self.rare):
            finer[:, group] = number
        links = finer[0][self.leaf[self.whole.neighbours.links(COARSE)]]
        merges = joining_order(links, points, finer[0], mass)
        return np.vstack([*(cut_tree(merges, k)[finer[0]] for k in range(1, self.n_separate)), finer])


def find_clusters(
    sample: Subsample, leaf: np.ndarray, leaves: Leaves, rare: Sequence[np.ndarray], space: Space, seed: int
) -> Found:
    """Search a sample, whose rows lie in the leaves `leaf`. The leaves of `rare` groups are left out."""
    rng = np.random.default_rng(seed)
    common = ~np.isin(leaf, np.concatenate([[], *rare]))
    if common.any():
        chosen = np.flatnonzero(common)[independent_rows(sample.rows[common], sample.mass[common])]
        rng.shuffle(chosen)
        rows, leaf = sample.rows[chosen], leaf[chosen]
        points = searchable(rows, rounding_steps(rows), space, rng)
    else:  # no row of the sample has a unit
        points, leaf, rare = leaves.points[:1], np.zeros(1, int), ()
    whole = Region(points, leaf)
    regions = whole.separate_clusters()
    clusters = [Cluster(region, overlapping_groups(region, len(regions) == 1, rng)) for region in regions]
    return Found(leaves, leaf, whole, clusters, rare)
