"""Gaps between clusters of any shape, in the tree of robust single linkage (Chaudhuri and Dasgupta, 2010).

As a radius r grows, the rows that have k others within r link up, and two components meet at a saddle. Where
the density is even, that happens once a ball of radius r holds about k + 3 rows. If such balls hold p rows
inside a component, its saddle is only x = (k + 3) / p times as dense, and each of its rows within 2r of the
other component adds the Poisson evidence

    1 - x + x ln x

So a narrow gap counts for much if it is long, and a chance gap in a thin curve for little.
"""

import math

import numpy as np

from kartta.analysis.clusters.neighbours import Neighbours, nearest
from kartta.analysis.clusters.trees import components, spanning

FINE, COARSE = 4, 16  # values of k: one sees narrow gaps, and the other sees through scattered rows
_PERCOLATION = 3
_INSIDE = 0.8  # the quantile of a component's balls that stands for its inside
_MOST_BALLS = 100
_STRAY = 3  # times the usual distance to the kth neighbour, from a row to its first
_THINNEST = 1e-6  # share of the variance
_SHALLOWEST = 0.5  # the largest x; the edge of a shape is half as dense as its inside


def split_at_gaps(points: np.ndarray, neighbours: Neighbours, k: int) -> np.ndarray:
    """Each row's cluster, once the tree is cut wherever both sides have more evidence than chance gives."""
    n, even = len(points), k + _PERCOLATION
    needed = math.log(n) - 1  # the widest of n chance gaps grows as ln n
    if n < 2 * (even + needed):
        return np.zeros(n, int)

    def is_apart(own: list[int], other: list[int], radius: float) -> bool:
        counts = np.sort((neighbours.distances[own[:: 1 + len(own) // _MOST_BALLS]] < radius).sum(axis=1))
        x = min(even / (counts[int(_INSIDE * len(counts))] + 1), 1)
        each = 1 - x + x * math.log(x)
        if x > _SHALLOWEST or each * len(own) <= needed:
            return False
        return each * int(np.sum(nearest(points[own], points[other], 1)[0] < 2 * radius)) > needed

    members, kept = [[row] for row in range(n)], []
    for a, b, radius in _spanning_tree(neighbours, k):
        small, large = sorted((members[a], members[b]), key=len)
        if len(small) <= even or not (is_apart(small, large, radius) and is_apart(large, small, radius)):
            kept.append((a, b))
        large += small
        for row in small:
            members[row] = large
    return _with_strays_placed(points, neighbours, k, components(n, np.array(kept)))


def _with_strays_placed(points: np.ndarray, neighbours: Neighbours, k: int, labels: np.ndarray) -> np.ndarray:
    """A row far from all links to whichever side is a little nearer. A Gaussian for each knows better."""
    gaps, sizes = neighbours.distances[:, 0], np.bincount(labels)
    strays = np.flatnonzero(gaps > _STRAY * np.median(neighbours.distances[:, k - 1]))
    strays = strays[sizes[labels[strays]] > 4 * points.shape[1]]
    if len(sizes) == 1 or not len(strays):
        return labels
    costs, others = np.full((len(strays), len(sizes)), np.inf), labels.copy()
    others[strays] = -1
    for label in np.flatnonzero(np.bincount(others + 1)[1:] > 2 * points.shape[1]):
        own = points[others == label]
        variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(own.T)))
        variances = np.fmax(variances, _THINNEST * points.var(axis=0).sum())
        fits = (((points[strays] - own.mean(axis=0)) @ axes) ** 2 / variances + np.log(variances)).sum(axis=1)
        costs[:, label] = np.where(
            nearest(points[strays], own, 1)[0].ravel() < 2 * gaps[strays], fits, np.inf
        )
    others[strays] = np.where(np.isfinite(costs).any(axis=1), costs.argmin(axis=1), labels[strays])
    return others


def _spanning_tree(neighbours: Neighbours, k: int) -> list[tuple[int, int, float]]:
    """Pairs of rows in the order in which they link components, and the radius at which they do."""
    distances, indices = neighbours
    cores = distances[:, k - 1]
    # Of the links that open at one radius, the shortest is taken.
    radii = (np.maximum(distances, np.maximum(cores[:, None], cores[indices])) + 1e-6 * distances).ravel()
    order = np.argsort(radii)
    links = neighbours.links(indices.shape[1]).take(order, axis=0)
    joins = spanning(len(cores), links)
    return list(zip(*links[joins].T.tolist(), radii[order[joins]].tolist(), strict=True))
