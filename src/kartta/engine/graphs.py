"""Kernels for the graph of a sample's nearest rows."""

import numpy as np

from kartta.engine.compiling import inlined, kernel


@kernel
def keep_least(scores: np.ndarray, least: np.ndarray, places: np.ndarray) -> None:
    """Fill each row of `least` with the smallest of a row of scores, and `places` with where they stood."""
    for row in range(len(scores)):
        for slot in range(least.shape[1]):
            least[row, slot] = np.inf
        bound = np.inf
        for column in range(scores.shape[1]):
            if scores[row, column] < bound:
                _replace_largest(least, places, row, scores[row, column], column)
                bound = least[row, 0]


@inlined
def _replace_largest(heaps: np.ndarray, places: np.ndarray, row: int, score: float, place: int) -> None:
    slot, child, size = 0, 1, heaps.shape[1]
    while child < size:
        child += heaps[row, min(child + 1, size - 1)] > heaps[row, child]
        if heaps[row, child] <= score:
            break
        heaps[row, slot], places[row, slot] = heaps[row, child], places[row, child]
        slot, child = child, 2 * child + 1
    heaps[row, slot], places[row, slot] = score, place


@inlined
def _root(parents: np.ndarray, point: int) -> int:
    while parents[point] != point:
        parents[point] = parents[parents[point]]
        point = parents[point]
    return point


@kernel
def link_up(links: np.ndarray, parents: np.ndarray, joins: np.ndarray) -> None:
    """Union-find. Marks the links that join two components; `parents` ends as each one's first point."""
    for link in range(len(links)):
        a, b = _root(parents, links[link, 0]), _root(parents, links[link, 1])
        parents[max(a, b)], joins[link] = min(a, b), a != b
    for point in range(len(parents)):
        parents[point] = parents[parents[point]]
