"""Least-squares clusters of weighted points: Ward's tree along given links, and k-means.

Joining clusters of masses a and b, with centres p and q, adds ab / (a + b) · |p - q|² to the sum of squares.
"""

import numpy as np
from scipy.sparse import coo_array, csgraph

from kartta.engine import Metric, Source

_MOST_ITERATIONS = 100


def ward_merges(points: np.ndarray, mass: np.ndarray, links: np.ndarray) -> np.ndarray:
    """Join linked clusters until no link is left. Each join names a point of either; the cheapest is first.

    All pairs that are each other's cheapest partner join at once, which takes a few dozen rounds.
    """
    n, centres, mass = len(points), points.astype(float), mass.astype(float)
    heights = np.zeros(n)
    merges, costs = [np.empty((0, 2), int)], [np.empty(0)]
    rng = np.random.default_rng(0)  # ties broken in order would join just one pair in each round
    while (links := links[links[:, 0] != links[:, 1]]).size:
        first, second = np.divmod(rng.permutation(_distinct(np.sort(links) @ (n, 1))), n)
        gaps = centres[first] - centres[second]
        cost = np.einsum("ij,ij->i", gaps, gaps) / (1 / mass[first] + 1 / mass[second])
        order = np.argsort(cost, kind="stable")
        links, ranks = np.column_stack([first, second])[order], np.arange(len(order))
        cheapest = np.full(n, len(links))
        np.minimum.at(cheapest, links.ravel(), ranks.repeat(2))
        mutual = (cheapest[links] == ranks[:, None]).all(axis=1)
        a, b = links[mutual].T
        heights[a] = np.maximum(cost[order][mutual], np.maximum(heights[a], heights[b]))
        merges.append(links[mutual])
        costs.append(heights[a])
        mass[a] += mass[b]
        centres[a] += (centres[b] - centres[a]) * (mass[b] / mass[a])[:, None]
        renamed = np.arange(n)
        renamed[b] = a
        links = renamed[links]
    return np.concatenate(merges)[np.argsort(np.concatenate(costs), kind="stable")]


def links_within(labels: np.ndarray, links: np.ndarray) -> np.ndarray:
    """The links inside clusters, and a chain through each in case it lies in several pieces."""
    order = np.argsort(labels, kind="stable")
    links = np.vstack([links, np.column_stack([order[:-1], order[1:]])])
    return links[labels[links[:, 0]] == labels[links[:, 1]]]


def sums_by(labels: np.ndarray, values: np.ndarray, mass: np.ndarray) -> np.ndarray:
    """For each label, the weighted sum of its rows of `values`."""
    return coo_array((mass, (labels, np.arange(len(mass))))) @ values


def means_by(labels: np.ndarray, values: np.ndarray, mass: np.ndarray) -> np.ndarray:
    """For each label, the weighted mean of its rows of `values`."""
    return sums_by(labels, values, mass / np.bincount(labels, mass)[labels])


def cut_tree(merges: np.ndarray, k: int) -> np.ndarray:
    """The points' clusters once a whole tree's last k - 1 joins are undone."""
    n = len(merges) + 1
    graph = coo_array((np.ones(n - k), tuple(merges[: n - k].T)), shape=(n, n))
    return csgraph.connected_components(graph, directed=False)[1]


def lloyd(points: np.ndarray, mass: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Improve clusters by k-means, stopping short of a step that would empty one."""
    with Source(points, n_jobs=1) as source:
        for _ in range(_MOST_ITERATIONS):
            moved = source.winners(means_by(labels, points, mass), Metric())
            if np.array_equal(moved, labels) or len(np.unique(moved)) <= labels.max():
                break
            labels = moved
    return labels


def _distinct(keys: np.ndarray) -> np.ndarray:
    """Several times faster than `np.unique`, which hashes."""
    keys = np.sort(keys)
    return keys[np.diff(keys, prepend=-1) > 0]
