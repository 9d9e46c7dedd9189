"""Find the clusters that valleys in the density of rows set apart.

Ward's tree over the map's leaves proposes pieces, and a Gaussian mixture fits them to the rows. Pieces with
no significant valley between them belong together, so a chain of them can follow any shape. Each cluster
is then searched again, on its own axes.
"""

import itertools
from operator import attrgetter
from typing import NamedTuple

import numpy as np
from scipy.sparse import csgraph
from scipy.special import ndtri

from kartta.analysis.clusters.mixture import Mixtures, Pieces
from kartta.analysis.clusters.sample import Sample
from kartta.analysis.clusters.valleys import valley_between
from kartta.analysis.clusters.ward import cut_tree, links_within, means_by, sums_by, ward_merges

_PIECE_COUNTS = (1, 2, 3, 4, 5, 6, 8, 10, 13, 16, 20, 25, 32)
_MOST_ALIKE = 4  # more pieces of one shape only chop up clusters of unlike shapes
_PATIENCE = 6  # rings fit worse in a few pieces than in one, and far better in many
_HOPELESS = 0.4  # loss of score for each row that more pieces will not make up
_FEWEST_ROWS = 3.5  # a piece with fewer is a few stray rows
# The nominal chance of a false valley. A cluster that came through one test needs more evidence to split.
_FIRST_LEVEL, _LATER_LEVEL = 0.02, 1e-4
_FEW_COLUMNS_CAUTION = 10  # for one column, and less by the square of their number
_DEEPEST = 6
_HAZE = 10  # ratio of peak densities from which a piece is only a haze around another


class Found(NamedTuple):
    """Each leaf's cluster, -1 if undecided, and a tree of (valley score, leaf, leaf) across the clusters."""

    labels: np.ndarray
    bridges: list[tuple[float, int, int]]


class _Grouping(NamedTuple):
    """Pieces that are large enough to test, joined into groups."""

    shares: np.ndarray  # (leaves, pieces): the rows that they have in common
    scores: np.ndarray  # (pieces, pieces): of the valleys
    of_piece: np.ndarray
    of_leaf: np.ndarray  # -1 for a leaf of stray rows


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
    links_here = np.searchsorted(leaves, links[(labels[links] == 0).all(axis=1)])
    groupings = [_group(mixtures, pieces, leaf, level) for pieces in _candidates(mixtures, leaf, links_here)]
    grouping = max(groupings, key=lambda grouping: len(set(grouping.of_leaf) - {-1}))
    if np.ptp(grouping.of_leaf) == 0:
        return Found(labels, [])
    groups = np.unique(grouping.of_leaf[grouping.of_leaf >= 0])
    level = level if len(groups) == 1 else _LATER_LEVEL
    labels[:], bridges = -1, []
    for group in groups:
        inner = find_clusters(sample.where(grouping.of_leaf[leaf] == group), points, links, level, depth + 1)
        labels = np.where(inner.labels < 0, labels, inner.labels + labels.max() + 1)
        bridges += inner.bridges
    return Found(labels, bridges + _bridges(grouping, leaves, labels[leaves] >= 0))


def refined_cut(mixtures: Mixtures, leaf: np.ndarray, labels: np.ndarray, clusters: np.ndarray) -> np.ndarray:
    """Let the rows move the borders between segments (`labels`) within each of the `clusters`."""
    seen, segment = np.unique(labels[leaf], return_inverse=True)
    home = clusters[np.unique(labels, return_index=True)[1]]
    pieces = mixtures.fit(segment, alike=True, allowed=home[seen, None] == clusters[leaf])
    leaves, position = np.unique(leaf, return_inverse=True)
    moved = np.full(len(labels), -1)
    moved[leaves] = seen[sums_by(position, pieces.members.T, np.ones(len(leaf))).argmax(axis=1)]
    return moved


def _candidates(mixtures: Mixtures, leaf: np.ndarray, links: np.ndarray) -> list[Pieces]:
    """The best mixture of pieces with their own shapes and, if it is better still, of pieces alike."""
    centres, mass = means_by(leaf, mixtures.rows, mixtures.counts), np.bincount(leaf, mixtures.counts)
    merges = ward_merges(centres, mass, links_within(np.zeros(len(mass)), links))
    best, misses = mixtures.fit(np.zeros_like(leaf), alike=False), 0
    for k in (k for k in _PIECE_COUNTS[1:] if k <= len(mass)):
        pieces = mixtures.fit(cut_tree(merges, k)[leaf], alike=False)
        best, misses = (pieces, 0) if pieces.score > best.score else (best, misses + 1)
        if misses > _PATIENCE or pieces.score < best.score - _HOPELESS * mixtures.total:
            break
    counts = range(2, min(_MOST_ALIKE, len(mass)) + 1)
    alike = max(
        (mixtures.fit(cut_tree(merges, k)[leaf], alike=True) for k in counts), key=attrgetter("score")
    )
    return [alike, best] if alike.score > best.score else [best]


def _group(mixtures: Mixtures, pieces: Pieces, leaf: np.ndarray, level: float) -> _Grouping:
    shares = sums_by(leaf, pieces.members.T, np.ones(len(leaf)))
    large = np.flatnonzero(shares.sum(axis=0) >= _FEWEST_ROWS)
    scores = np.zeros((len(large),) * 2)
    for a, b in itertools.combinations(range(len(large)), 2):
        scores[a, b] = scores[b, a] = valley_between(mixtures, pieces, [large[a], large[b]])
    # A chain of k pieces has k - 1 chances to break. In few columns, pieces settle on chance gaps.
    chances = max(len(large) - 1, 1) * max(_FEW_COLUMNS_CAUTION / mixtures.rows.shape[1] ** 2, 1)
    scores = _without_haze(scores, pieces, large)
    n_groups, groups = _joined(scores, level / chances)
    strays = np.delete(shares, large, axis=1).sum(axis=1)
    votes = np.column_stack([strays, shares[:, large] @ np.eye(n_groups)[groups]])
    return _Grouping(shares[:, large], scores, groups, votes.argmax(axis=1) - 1)


def _joined(scores: np.ndarray, level: float) -> tuple[int, np.ndarray]:
    """The number of groups and each piece's, once pieces join across all but significant valleys.

    Pieces that only tile a shape settle on its chance gaps. So where there is a clear valley, the others
    need more evidence the more pieces have joined.
    """
    found = csgraph.connected_components(scores < -ndtri(level))
    clear = csgraph.connected_components(scores < -ndtri(level / max(len(scores) - found[0], 1)))
    return clear if clear[0] > 1 else found


def _without_haze(scores: np.ndarray, pieces: Pieces, large: np.ndarray) -> np.ndarray:
    """Valley scores by which a thin piece, such as the long tails of several clusters, joins only one.

    To any other much denser piece, it has at least the valley that its first choice has.
    """
    heights = np.log(pieces.members[large].sum(axis=1)) - np.linalg.slogdet(pieces.covariances[large])[1] / 2
    raised = scores.copy()
    for thin, height in enumerate(heights):
        denser = np.flatnonzero(heights > height + np.log(_HAZE))
        if len(denser):
            home = denser[scores[thin, denser].argmin()]
            raised[thin, denser] = raised[denser, thin] = np.maximum(scores[thin], scores[home])[denser]
    return raised


def _bridges(grouping: _Grouping, leaves: np.ndarray, decided: np.ndarray) -> list[tuple[float, int, int]]:
    """The shallowest valleys that connect all groups, each between the fullest leaves of two pieces."""
    inside = (grouping.of_leaf[:, None] == grouping.of_piece) & decided[:, None]
    held = inside.any(axis=0)  # a group may have won no leaf
    anchors = leaves[np.where(inside, grouping.shares, -1).argmax(axis=0)][held]
    groups, scores = grouping.of_piece[held], grouping.scores[np.ix_(held, held)]
    apart = groups[:, None] != groups
    tree = csgraph.minimum_spanning_tree(np.where(apart, scores, 1e-3)).tocoo()
    return [(scores[a, b], anchors[a], anchors[b]) for a, b in zip(*tree.coords, strict=True) if apart[a, b]]
