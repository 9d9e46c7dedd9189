"""Least-squares clusters of weighted points: Ward's tree along given links, and k-means.

Joining clusters of masses a and b, with centres p and q, adds ab / (a + b) · |p - q|² to the sum of squares.
"""

import heapq

import numpy as np
from scipy.sparse import coo_array, csgraph

from kartta.engine import Metric, Source

_MOST_ITERATIONS = 100


def ward_merges(points: np.ndarray, mass: np.ndarray, links: np.ndarray) -> np.ndarray:
    """Join the cheapest two linked clusters until no link is left; each join names a point of either."""
    centres, mass = points.astype(float), mass.astype(float)
    neighbours: list[set[int]] = [set() for _ in points]
    for a, b in links[links[:, 0] != links[:, 1]].tolist():
        neighbours[a].add(b)
        neighbours[b].add(a)
    changed = [0] * len(points)  # how many joins had been made when each cluster last changed
    merges: list[tuple[int, int]] = []
    offers: list[tuple[float, int, int, int]] = []

    def offer(a: int) -> None:
        if neighbours[a]:
            others = np.fromiter(neighbours[a], int)
            gaps = centres[others] - centres[a]
            costs = np.einsum("ij,ij->i", gaps, gaps) / (1 / mass[others] + 1 / mass[a])
            best = costs.argmin()
            heapq.heappush(offers, (float(costs[best]), a, int(others[best]), len(merges)))

    for a in range(len(points)):
        offer(a)
    while offers:
        _, a, b, made = heapq.heappop(offers)
        if changed[a] > made:
            continue
        if changed[b] > made:
            offer(a)
            continue
        merges.append((a, b))
        changed[a] = changed[b] = len(merges)
        mass[a] += mass[b]
        centres[a] += (centres[b] - centres[a]) * (mass[b] / mass[a])
        for other in neighbours[b]:
            neighbours[other].remove(b)
            neighbours[other].add(a)
        neighbours[a] = (neighbours[a] | neighbours[b]) - {a}
        offer(a)
    return np.array(merges, int).reshape(-1, 2)


def cut_tree(merges: np.ndarray, k: int) -> np.ndarray:
    """The points' clusters once a whole tree's last k - 1 joins are undone."""
    n = len(merges) + 1
    graph = coo_array((np.ones(n - k), tuple(merges[: n - k].T)), shape=(n, n))
    return csgraph.connected_components(graph, directed=False)[1]


def lloyd(points: np.ndarray, mass: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Improve clusters by k-means, stopping short of a step that would empty one."""
    with Source(points, n_jobs=1) as source:
        for _ in range(_MOST_ITERATIONS):
            members = coo_array((mass / np.bincount(labels, mass)[labels], (labels, np.arange(len(mass)))))
            moved = source.winners(members @ points, Metric())
            if np.array_equal(moved, labels) or len(np.unique(moved)) <= labels.max():
                break
            labels = moved
    return labels
