"""The clusters of an earlier map, carried over to one that was trained on from it."""

from dataclasses import replace

import numpy as np
from scipy.spatial.distance import cdist

from kartta.analysis.clusters.clustering import Clustering
from kartta.analysis.clusters.matching import pair_clusters


def carried_over(
    fresh: Clustering,
    counts: np.ndarray,
    novel: np.ndarray,
    weights: np.ndarray,
    centres: np.ndarray,
    separate: bool,
) -> np.ndarray:
    """Each unit's earlier cluster or, in a new group, a number past those.

    `counts` is the earlier clusters × units table of the rows, and `novel` how many of each unit's rows the
    earlier map finds novel. `centres` are the earlier clusters', and `separate` says that gaps parted them.
    Segments have no borders of their own to find again, so a unit joins the cluster of most of its rows.
    """
    labels, hits, n_old = counts.argmax(axis=0), counts.sum(axis=0), len(counts)
    groups, gaps = fresh.cut(), cdist(centres, centres) + np.diag(np.full(n_old, np.inf))
    parts, is_new = fresh.cut(fresh.n_separate), np.zeros(len(labels), bool)
    for inside in (groups == group for group in range(fresh.n_found)):
        shares = counts[:, inside].sum(axis=1)
        main, centre = shares.argmax(), np.average(weights[inside], 0, hits[inside] + 1e-9)
        has_most = 2 * shares[main] > counts[main].sum()
        has_drifted = has_most and 2 * np.linalg.norm(centre - centres[main]) < gaps[main].min() < np.inf
        if 2 * novel[inside].sum() > hits[inside].sum() and not has_drifted:
            labels[inside], is_new[inside] = n_old + parts[inside], True
    for part in range(fresh.n_separate) if separate else ():
        # A cluster that has drifted must not be cut by the border that it once had.
        inside = (parts == part) & ~is_new
        shares = counts[:, inside].sum(axis=1)
        is_visitor = 2 * shares < counts[:, ~is_new].sum(axis=1)
        has_strayed = 2 * novel > hits  # into the gap; other rows are where they always were
        labels[inside & has_strayed & np.isin(labels, np.flatnonzero(is_visitor))] = shares.argmax()
    return labels


def matched(labels: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """A cut in which a cluster has the number of the earlier one that is more than half of their union."""
    n_old, shared = len(counts), counts @ np.eye(labels.max() + 1)[labels]
    partners, overlaps = pair_clusters(shared.T)
    return np.where(overlaps > 0.5, partners, n_old + np.arange(len(partners)))[labels]


def with_kept_cut(
    fresh: Clustering, labels: np.ndarray, hits: np.ndarray, n_old: int
) -> tuple[Clustering, np.ndarray]:
    """The clustering with this cut, and each earlier cluster's number in it, or -1 if it is gone.

    Numbers run without gaps, so the highest fill those of clusters that are gone.
    """
    by_leaf = np.zeros(fresh.most, int)
    by_leaf[fresh.leaf_of[hits > 0]] = labels[hits > 0]
    present = np.unique(by_leaf)
    numbers = np.full(max(n_old, present[-1] + 1), -1)
    stays = present < min(n_old, len(present))
    numbers[present[stays]] = present[stays]
    numbers[present[~stays]] = np.setdiff1d(np.arange(len(present)), present[stays])
    return replace(fresh, kept=numbers[by_leaf]), numbers[:n_old]
