"""Trees of clusters. A tree is its merges in order, each of which names a point of either side."""

from collections.abc import Callable

import numpy as np
import scipy

from kartta.engine import Metric, Source
from kartta.engine.graphs import link_up

# The pairs of clusters that are linked, and the number of links between each, to the cost of joining it.
Cost = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]
_MOST_ITERATIONS = 100


def ward_merges(points: np.ndarray, mass: np.ndarray, links: np.ndarray) -> np.ndarray:
    """Ward's tree along links. Joining masses a and b, centred on p and q, costs ab / (a + b) · |p - q|²."""
    centres, mass = points.astype(float), mass.astype(float)

    def cost(a: np.ndarray, b: np.ndarray, _: np.ndarray) -> np.ndarray:
        gaps = centres[a] - centres[b]
        return np.einsum("ij,ij->i", gaps, gaps) / (1 / mass[a] + 1 / mass[b])

    def join(a: np.ndarray, b: np.ndarray) -> None:
        mass[a] += mass[b]
        centres[a] += (centres[b] - centres[a]) * (mass[b] / mass[a])[:, None]

    return _agglomerate(len(points), links, cost, join)


def graph_merges(n_points: int, links: np.ndarray) -> np.ndarray:
    """Average linkage on a graph: the clusters with the most links for each pair of points join first."""
    sizes = np.ones(n_points)

    def join(a: np.ndarray, b: np.ndarray) -> None:
        sizes[a] += sizes[b]

    return _agglomerate(n_points, links, lambda a, b, count: sizes[a] * sizes[b] / count, join)


def _agglomerate(
    n: int, links: np.ndarray, cost_of: Cost, join: Callable[[np.ndarray, np.ndarray], None]
) -> np.ndarray:
    """Join linked clusters until no link is left.

    All pairs that are each other's cheapest partner join at once, which takes a few dozen rounds.
    """
    (first, second), counts = links.T.astype(np.int64), np.ones(len(links))
    heights, merges, costs = np.zeros(n), [np.empty((0, 2), int)], [np.empty(0)]
    rng = np.random.default_rng(0)  # ties broken in order would join just one pair in each round
    while (apart := first != second).any():
        keys = (np.minimum(first, second) * n + np.maximum(first, second))[apart]
        keys, pair = np.unique(keys, return_inverse=True)
        (first, second), counts = np.divmod(keys, n), np.bincount(pair, counts[apart]).astype(float)
        cost = (cost_of(first, second, counts) + 1e-200) * (1 + 1e-9 * rng.permutation(len(keys)) / len(keys))
        order = np.argsort(cost)
        ranks, cheapest = np.empty(len(keys), int), np.full(n, len(keys))
        ranks[order] = np.arange(len(keys))
        np.minimum.at(cheapest, first, ranks)
        np.minimum.at(cheapest, second, ranks)
        mutual = (cheapest[first] == ranks) & (cheapest[second] == ranks)
        a, b = first[mutual], second[mutual]
        heights[a] = np.maximum(cost[mutual], np.maximum(heights[a], heights[b]))
        merges.append(np.column_stack([a, b]))
        costs.append(heights[a])
        join(a, b)
        renamed = np.arange(n)
        renamed[b] = a
        first, second = renamed[first], renamed[second]
    return np.concatenate(merges)[np.argsort(np.concatenate(costs), kind="stable")]


def components(n_points: int, links: np.ndarray) -> np.ndarray:
    """Each point's connected component."""
    roots = _linked(n_points, links)[0]
    return np.cumsum(roots == np.arange(n_points))[roots] - 1


def spanning(n_points: int, links: np.ndarray) -> np.ndarray:
    """Which links join two components when they are made in order, as in Kruskal's algorithm."""
    return _linked(n_points, links)[1]


def _linked(n_points: int, links: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """SciPy's graphs take longer to set up than a small one takes to search."""
    roots, joins = np.arange(n_points), np.empty(len(links), bool)
    link_up(np.array(links, int, order="C"), roots, joins)
    return roots, joins


def cut_tree(merges: np.ndarray, k: int) -> np.ndarray:
    """The points' clusters once a whole tree's last k - 1 joins are undone."""
    return components(len(merges) + 1, merges[: len(merges) + 1 - k])


def whole_tree(n_points: int, merges: np.ndarray) -> np.ndarray:
    """These merges, and then those that join what they leave apart, from the smallest part up."""
    _, anchors, sizes = np.unique(components(n_points, merges), return_index=True, return_counts=True)
    anchors = anchors[np.argsort(sizes, kind="stable")]
    return np.vstack([merges, np.column_stack([anchors[:-1], anchors[1:]])])


def links_within(labels: np.ndarray, links: np.ndarray) -> np.ndarray:
    """The links inside clusters, and a chain through each in case it lies in several pieces."""
    order = np.argsort(labels, kind="stable")
    links = np.vstack([links, np.column_stack([order[:-1], order[1:]])])
    return links[labels[links[:, 0]] == labels[links[:, 1]]]


def means_by(labels: np.ndarray, values: np.ndarray, mass: np.ndarray | None = None) -> np.ndarray:
    """For each label, the weighted mean of its rows of `values`."""
    shares = (1 if mass is None else mass) / np.bincount(labels, mass)[labels]
    return scipy.sparse.coo_array((shares, (labels, np.arange(len(labels))))) @ values


def lloyd(points: np.ndarray, mass: np.ndarray | None, labels: np.ndarray) -> np.ndarray:
    """Improve clusters by k-means, stopping short of a step that would empty one."""
    with Source(points, n_jobs=1) as source:
        for _ in range(_MOST_ITERATIONS):
            moved = source.winners(means_by(labels, points, mass), Metric())
            if np.array_equal(moved, labels) or len(np.unique(moved)) <= labels.max():
                break
            labels = moved
    return labels
