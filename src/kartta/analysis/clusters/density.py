"""Find the clusters that valleys in the density of rows set apart.

Ward's tree over the map's leaves proposes pieces, and a Gaussian mixture fits them to the rows. Pieces with
no significant valley between them belong together, so a chain of them can follow any shape. Each cluster
is then searched again, on its own axes.
"""

import itertools
from typing import NamedTuple

import numpy as np
from scipy.sparse import csgraph
from scipy.special import ndtri

from kartta.analysis.clusters.mixture import Mixtures, Pieces
from kartta.analysis.clusters.sample import Sample
from kartta.analysis.clusters.valleys import valley_between
from kartta.analysis.clusters.ward import cut_tree, links_within, means_by, sums_by, ward_merges

_PIECE_COUNTS = (1, 2, 3, 4, 5, 6, 8, 10, 13, 16, 20, 25, 32)
_PATIENCE = 6  # rings fit worse in a few pieces than in one, and far better in many
_HOPELESS = 0.4  # loss of score for each row that more pieces will not make up
_FEWEST_ROWS = 3.5  # a piece with fewer is a few stray rows
# The chance allowed for a false valley. A cluster that came through one test needs more evidence to split.
_FIRST_LEVEL, _LATER_LEVEL = 0.02, 1e-4
_DEEPEST = 6


class Found(NamedTuple):
    """Each leaf's cluster, -1 if undecided, and a tree of (valley score, leaf, leaf) across the clusters."""

    labels: np.ndarray
    bridges: list[tuple[float, int, int]]


def find_clusters(
    sample: Sample, points: np.ndarray, links: np.ndarray, level: float = _FIRST_LEVEL, depth: int = 0
) -> Found:
    """Cluster the leaves, which lie at `points`, that hold rows of the sample."""
    labels = np.full(len(points), -1)
    leaves, leaf = np.unique(sample.leaf, return_inverse=True)
    labels[leaves] = 0
    if len(leaves) < 2 or sample.counts.sum() < 2 * _FEWEST_ROWS or depth == _DEEPEST:
        return Found(labels, [])
    mixtures = Mixtures(sample.projected(points), sample.counts)
    pieces = _best_pieces(mixtures, leaf, np.searchsorted(leaves, links[(labels[links] == 0).all(axis=1)]))
    shares = sums_by(leaf, pieces.members.T, np.ones(len(leaf)))  # (leaves, pieces)
    large = np.flatnonzero(shares.sum(axis=0) >= _FEWEST_ROWS)
    scores = _valley_scores(mixtures, pieces, large)
    n_groups, groups = csgraph.connected_components(scores < -ndtri(level / max(len(large) - 1, 1)))
    strays = np.delete(shares, large, axis=1).sum(axis=1)
    votes = np.column_stack([strays, shares[:, large] @ np.eye(n_groups)[groups]])
    group_of = votes.argmax(axis=1) - 1
    present = np.unique(group_of[group_of >= 0])
    if len(np.unique(group_of)) == 1:
        return Found(labels, [])
    labels[:], bridges = -1, []
    for group in present:
        rows = sample.where(group_of[leaf] == group)
        inner = find_clusters(rows, points, links, level if len(present) == 1 else _LATER_LEVEL, depth + 1)
        labels = np.where(inner.labels < 0, labels, inner.labels + labels.max() + 1)
        bridges += inner.bridges
    inside = (group_of[:, None] == groups) & (labels[leaves, None] >= 0)
    anchors = leaves[np.where(inside, shares[:, large], -1).argmax(axis=0)]
    held = np.isin(groups, present)
    return Found(labels, bridges + _bridges(scores[np.ix_(held, held)], groups[held], anchors[held]))


def refined_cut(mixtures: Mixtures, leaf: np.ndarray, labels: np.ndarray, clusters: np.ndarray) -> np.ndarray:
    """Let the rows move the borders between segments (`labels`) within each of the `clusters`."""
    seen, segment = np.unique(labels[leaf], return_inverse=True)
    home = clusters[np.unique(labels, return_index=True)[1]]
    pieces = mixtures.fit(segment, home[seen, None] == clusters[leaf])
    leaves, position = np.unique(leaf, return_inverse=True)
    moved = np.full(len(labels), -1)
    moved[leaves] = seen[sums_by(position, pieces.members.T, np.ones(len(leaf))).argmax(axis=1)]
    return moved


def _best_pieces(mixtures: Mixtures, leaf: np.ndarray, links: np.ndarray) -> Pieces:
    centres, mass = means_by(leaf, mixtures.rows, mixtures.counts), np.bincount(leaf, mixtures.counts)
    merges = ward_merges(centres, mass, links_within(np.zeros(len(mass)), links))
    best, misses = mixtures.fit(np.zeros_like(leaf)), 0
    for k in (k for k in _PIECE_COUNTS[1:] if k <= len(mass)):
        pieces = mixtures.fit(cut_tree(merges, k)[leaf])
        best, misses = (pieces, 0) if pieces.score > best.score else (best, misses + 1)
        if misses > _PATIENCE or pieces.score < best.score - _HOPELESS * mixtures.total:
            break
    return best


def _valley_scores(mixtures: Mixtures, pieces: Pieces, chosen: np.ndarray) -> np.ndarray:
    scores = np.zeros((len(chosen),) * 2)
    for a, b in itertools.combinations(range(len(chosen)), 2):
        pair = [chosen[a], chosen[b]]
        scores[a, b] = scores[b, a] = valley_between(mixtures.rows, mixtures.counts, pieces, pair)
    return scores


def _bridges(scores: np.ndarray, groups: np.ndarray, anchors: np.ndarray) -> list[tuple[float, int, int]]:
    """The shallowest valleys that connect all groups of pieces, each between the anchors of two pieces."""
    apart = groups[:, None] != groups
    tree = csgraph.minimum_spanning_tree(np.where(apart, scores, 1e-3)).tocoo()
    return [(scores[a, b], anchors[a], anchors[b]) for a, b in zip(*tree.coords, strict=True) if apart[a, b]]
