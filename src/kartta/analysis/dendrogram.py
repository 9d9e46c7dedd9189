"""Ward's tree over points that have been clustered already."""

import numpy as np
import scipy


def ward_tree(points: np.ndarray, mass: np.ndarray, clusters: np.ndarray) -> list[tuple[int, int, float]]:
    """The two nodes and the height of each merge, numbered as by SciPy. Each cluster is completed first.

    No merge is lower than those that it joins, which that order could otherwise bring about.
    """
    n, mass = len(mass), mass.astype(float)
    squares = scipy.spatial.distance.squareform(scipy.spatial.distance.pdist(points, "sqeuclidean"))
    squares *= 2 * np.outer(mass, mass) / np.add.outer(mass, mass)
    np.fill_diagonal(squares, np.inf)
    nodes, heights, tree = list(range(n)), [0.0] * n, []
    for _ in range(n - 1):
        within = np.where(clusters[:, None] == clusters, squares, np.inf)
        a, b = divmod(int((within if np.isfinite(within).any() else squares).argmin()), n)
        heights.append(max(max(float(squares[a, b]), 0) ** 0.5, heights[nodes[a]], heights[nodes[b]]))
        tree.append((nodes[a], nodes[b], heights[-1]))
        # Lance and Williams's update.
        joined = (mass + mass[a]) * squares[a] + (mass + mass[b]) * squares[b] - mass * squares[a, b]
        squares[a] = squares[:, a] = joined / (mass + mass[a] + mass[b])
        squares[b] = squares[:, b] = np.inf
        nodes[a], mass[a] = len(heights) - 1, mass[a] + mass[b]
    return tree
