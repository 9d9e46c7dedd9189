"""Every cut of a map into clusters, as plain arrays."""

from dataclasses import dataclass, field

import numpy as np

from kartta.analysis.clusters.trees import cut_tree, lloyd
from kartta.errors import UsageError
from kartta.options import check_count


@dataclass(frozen=True, eq=False)
class Clustering:
    """The clusters of a map's units for any number of clusters. Cutting needs no rows.

    The arrays speak of *leaves*: the units that hold rows, in order.

    Attributes
    ----------
    n_found : int
        The number of clusters that the rows show; 1 if they show no groups.
    n_separate : int
        How many gaps or valleys in the density part. Where `n_found` is larger, some of these hold
        overlapping groups.
    leaf_of : ndarray of shape (n_units,)
        Each unit's leaf or, if it is empty, the nearest one across the map.
    mass : ndarray of shape (n_leaves,)
        The rows, or their weight, in each leaf.
    cuts : ndarray of shape (n_cuts, n_leaves)
        The leaves' clusters for 1, 2, … clusters, as far as these were made from the rows.
    merges : ndarray of shape (n_leaves - 1, 2)
        Pairs of leaves in the order in which their clusters join, which gives all further cuts.
    points : ndarray of shape (n_leaves, n_features)
        Where k-means places the leaves; without columns under the other methods.
    kept : ndarray of shape (n_leaves,) or (0,), optional
        A cut that was carried over from an earlier map, with its numbers. It replaces the cut into as many.
    """

    n_found: int
    n_separate: int
    leaf_of: np.ndarray
    mass: np.ndarray
    cuts: np.ndarray
    merges: np.ndarray
    points: np.ndarray
    kept: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))

    @property
    def n_kept(self) -> int:
        """The number of clusters that were carried over; 0 if none were."""
        return int(self.kept.max(initial=-1)) + 1

    @property
    def most(self) -> int:
        """The largest number of clusters: one for each unit that holds rows."""
        return len(self.mass)

    def cut(self, k: int | None = None) -> np.ndarray:
        """Cut the map into clusters.

        Parameters
        ----------
        k : int, optional
            How many, from 1 to `most`; by default the number found.

        Returns
        -------
        ndarray of shape (n_units,)
            Each unit's cluster. Cluster 0 is the largest, unless the cut was carried over.
        """
        k = self.n_found if k is None else k
        check_count("The number of clusters", k)
        if k > self.most:
            raise UsageError(
                f"The rows fall in only {self.most:,} of the map's units, too few for {k:,} clusters; "
                "ask for fewer clusters or a larger map."
            )
        if k == self.n_kept:
            return self.kept[self.leaf_of]
        labels = self.cuts[k - 1] if k <= len(self.cuts) else cut_tree(self.merges, k)
        if self.points.size:
            labels = lloyd(self.points, self.mass, labels)
        by_size = np.argsort(-np.bincount(labels, self.mass), kind="stable")
        return np.argsort(by_size)[labels][self.leaf_of]

    def is_whole(self) -> bool:
        """Whether the arrays fit together, which those of a file need not."""
        n = self.most
        indices = (np.asarray(self.n_found - 1), self.leaf_of, self.cuts, self.merges, self.kept)
        return bool(
            all(part.dtype.kind == "i" and ((part >= 0) & (part < n)).all() for part in indices)
            and 1 <= self.n_separate <= self.n_found
            and (self.leaf_of.ndim, self.mass.ndim, self.cuts.ndim, self.points.ndim) == (1, 1, 2, 2)
            and (self.cuts.shape[1], len(self.points), self.merges.shape) == (n, n, (n - 1, 2))
            and self.kept.shape in ((0,), (n,))
            and len(np.unique(self.kept)) == self.n_kept
            and (self.mass > 0).all()
            and np.isfinite(self.points).all()
            and all(np.array_equal(np.unique(cut), np.arange(k + 1)) for k, cut in enumerate(self.cuts))
            and not cut_tree(self.merges, 1).any()
        )
