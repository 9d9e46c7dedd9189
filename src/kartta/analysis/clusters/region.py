"""Some rows of the sample on their own axes, and the search for separate clusters among them."""

import math
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from kartta.analysis.clusters.gaps import COARSE, FINE, split_at_gaps
from kartta.analysis.clusters.matching import crosstab
from kartta.analysis.clusters.mixture import Mixture, Mixtures
from kartta.analysis.clusters.neighbours import Neighbours, principal_scores
from kartta.analysis.clusters.trees import cut_tree, graph_merges, whole_tree
from kartta.analysis.clusters.valleys import split_at_valleys

_MOST_AXES, _MOST_MIXTURE_AXES = 20, 15
_LINKS = 10  # from each row, in the graph that proposes pieces
_PIECE_COUNTS = (2, 3, 4, 5, 6, 8, 10, 13, 16, 20, 25, 32)
MOST_TIED = 4  # more pieces of one shape only chop up clusters of unlike shapes
_PATIENCE = 2
_STRONG = 3  # a gain in BIC that is strong evidence for more than one piece (Kass and Raftery, 1995)
_CURVE = 1.5  # dimensions
_FEWEST_ROWS = 8


class Region:
    """Rows, the leaf of each, and where they stand in the sample. No split of it divides a leaf."""

    def __init__(self, rows: np.ndarray, leaf: np.ndarray, positions: np.ndarray | None = None) -> None:
        self.rows, self.leaf = rows, np.unique(leaf, return_inverse=True)[1]
        self.positions = np.arange(len(rows)) if positions is None else positions
        self.n_leaves = int(self.leaf.max()) + 1
        self.fitted: dict[tuple[int, bool], Mixture] = {}

    def where(self, chosen: np.ndarray) -> "Region":
        return Region(self.rows[chosen], self.leaf[chosen], self.positions[chosen])

    @property
    def searchable(self) -> bool:
        return len(self.rows) >= _FEWEST_ROWS and self.n_leaves > 1

    @cached_property
    def points(self) -> np.ndarray:
        return principal_scores(self.rows, _MOST_AXES)

    @cached_property
    def neighbours(self) -> Neighbours:
        return Neighbours.of(self.points)

    @cached_property
    def mixtures(self) -> Mixtures:
        """On as many axes as the rows can support."""
        return Mixtures(self.points[:, : int(np.clip(math.sqrt(len(self.rows)) / 2, 2, _MOST_MIXTURE_AXES))])

    @cached_property
    def _tree(self) -> np.ndarray:
        return whole_tree(len(self.rows), graph_merges(len(self.rows), self.neighbours.links(_LINKS)))

    def mixture(self, k: int, tied: bool = False) -> Mixture:
        """k pieces, started from the graph of neighbours so that none lies across a gap."""
        if (k, tied) not in self.fitted:
            self.fitted[k, tied] = self.mixtures.fit(cut_tree(self._tree, k), tied)
        return self.fitted[k, tied]

    def by_leaf(self, labels: np.ndarray) -> np.ndarray:
        """For each row, the commonest label in its leaf, numbered from 0 without gaps."""
        return np.unique(self._commonest(labels), return_inverse=True)[1][self.leaf]

    def _commonest(self, labels: np.ndarray) -> np.ndarray:
        return crosstab(self.leaf, labels).argmax(axis=1)

    def separate_clusters(self) -> list["Region"]:
        """Split, and search each part again on its own axes."""
        return [cluster for part in self.split() for cluster in part.separate_clusters()] or [self]

    def split(self) -> list["Region"]:
        """The parts between gaps or, failing that, between valleys; none if there are neither."""
        for labels in self._proposals() if self.searchable else ():
            # A row that its leaf outvotes would show as a cluster of its own among the others.
            kept = labels == self._commonest(labels)[self.leaf]
            if len(parts := np.unique(labels[kept])) > 1:
                return [self.where(kept & (labels == part)) for part in parts]
        return []

    def is_chain(self, k: int) -> bool:
        """Whether k parts of the rows follow one curve, open or closed: none touches three others."""
        links = cut_tree(self._tree, k)[self.neighbours.links(FINE)]
        touching = crosstab(*np.vstack([links, links[:, ::-1]]).T) + np.eye(k) > 0
        return bool(touching.sum(axis=1).max() <= 3)  # with itself

    def _cuts_a_curve(self, labels: np.ndarray) -> bool:
        """Pieces that span several turns of a thin curve have valleys between them, and it has none."""
        first, second = labels[self.neighbours.links(FINE)].T
        return self.neighbours.dimension(_LINKS) < _CURVE < self.points.shape[1] and (first != second).any()

    def _proposals(self) -> Iterator[np.ndarray]:
        """Splits at the evidence that each search finds, the plainest first."""
        for k in (FINE, COARSE):
            yield split_at_gaps(self.points, self.neighbours, k)
        tied, free = self._best_mixture(True), self._best_mixture(False)
        for mixture in [tied, free] if tied.bic > free.bic else [free]:
            if not self._cuts_a_curve(labels := split_at_valleys(self.mixtures.rows, mixture)):
                yield labels

    def _best_mixture(self, tied: bool) -> Mixture:
        best, misses = self.mixture(1), 0
        for k in _PIECE_COUNTS:
            if misses > _PATIENCE or k > min(self.n_leaves, MOST_TIED if tied else k):
                break
            mixture = self.mixture(k, tied)
            best, misses = (mixture, 0) if mixture.bic > best.bic else (best, misses + 1)
        return best if best.bic > self.mixture(1).bic + _STRONG else self.mixture(1)
