"""The dendrogram of a map's clusters."""

import numpy as np
from matplotlib.axes import Axes

from kartta.analysis.dendrogram import ward_tree
from kartta.analysis.summaries import group_sums
from kartta.atlas import Atlas
from kartta.errors import UsageError
from kartta.plot.canvas import chart_axes, set_title
from kartta.plot.colors import INK, category_colors
from kartta.plot.models import atlas_of

MOST_BRANCHES = 100
_MOST_LEAVES = 60


def dendrogram(atlas: Atlas, *, first: int = 0, ax: Axes | None = None, grey: bool = False) -> Axes:
    """Draw how alike the units and clusters are, by Ward's method within the clusters and then among them.

    Parameters
    ----------
    atlas : Atlas
        A fitted or loaded atlas of at most 100 clusters.
    first : int, default=0
        The number shown for the first cluster.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new pyplot figure.
    grey : bool, default=False
        Whether to draw in greyscale.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.
    """
    clustering, k = atlas_of(atlas, "use scipy's dendrogram").clustering, atlas.n_clusters
    if k > MOST_BRANCHES:
        raise UsageError(f"A dendrogram holds at most {MOST_BRANCHES} clusters, not {k:,}.")
    hits = atlas.hits if atlas.n_rows else np.ones(atlas.grid.n_units)
    live, fine = np.flatnonzero(hits), clustering.cut(min(clustering.most, _MOST_LEAVES))
    pairs, leaves = np.unique([atlas.unit_clusters[live], fine[live]], axis=1, return_inverse=True)
    leaves, homes = leaves.ravel(), pairs[0].tolist()
    mass = group_sums(hits[live], leaves)
    centres = group_sums(atlas.som.weights_[live] * hits[live, None], leaves) / mass[:, None]
    tree, n = ward_tree(centres, mass, pairs[0]), len(mass)
    members = [[leaf] for leaf in range(n)]
    for left, right, _ in tree:
        members.append(members[left] + members[right])
    xs, ys = np.argsort(members[-1]).astype(float).tolist(), [0.0] * n
    ax, colors = chart_axes(ax), [*category_colors(k, grey), INK]
    for left, right, height in tree:
        homes.append(homes[left] if homes[left] == homes[right] else -1)
        corners = [xs[left], xs[left], xs[right], xs[right]], [ys[left], height, height, ys[right]]
        ax.plot(*corners, color=INK if grey else colors[homes[-1]], linewidth=1.1)
        xs.append((xs[left] + xs[right]) / 2)
        ys.append(height)
    places = np.array(xs[:n])
    ax.scatter(places, np.zeros(n), 14, [colors[home] for home in homes[:n]], marker="s", zorder=3)
    ax.set_xticks(np.bincount(pairs[0], places) / np.bincount(pairs[0]), map(str, range(first, first + k)))
    leaf = "a unit with rows" if n == len(live) else "a group of similar units"
    ax.set(xlabel=f"Cluster (each leaf is {leaf})", ylabel="Ward distance, in scaled units")
    set_title(ax, "Dendrogram")
    return ax
