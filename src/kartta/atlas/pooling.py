"""Keeps single rows out of a model file: the sums of a unit that holds one row are that row."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from kartta.analysis.classes import UnitMeans
from kartta.analysis.summaries import ratio
from kartta.atlas.tallies import Tallies

if TYPE_CHECKING:
    from kartta.atlas.model import Atlas

_EXACT_CUTS = 12


def pooled(atlas: "Atlas") -> Tallies:
    """The tallies, with the trained columns of each lone row averaged with those of other rows.

    Only units that share a cluster in every common cut are pooled, so the profiles of these stay exact.
    """
    tallies, clustering = atlas.tallies, atlas.clustering
    if not atlas.n_rows:
        return tallies
    counts = {*range(1, min(_EXACT_CUTS, clustering.most) + 1), atlas.n_clusters, clustering.n_found}
    together = np.unique([clustering.cut(k) for k in counts], axis=1, return_inverse=True)[1].ravel()
    means, summary = tallies.means, tallies.trained
    sums = _shared(means.sums, means.mass, _pools(together, tallies.hits))
    pools = _pools(together, summary.hits)
    parts = {
        name: _shared(getattr(summary, name), summary.mass, pools) for name in ("sums", "present", "ranks")
    }
    return replace(tallies, means=UnitMeans(sums, means.mass), trained=replace(summary, **parts))


def _pools(together: np.ndarray, hits: np.ndarray) -> np.ndarray:
    """A number for each unit. A group's units with one row share one, with its next smallest if need be."""
    pools = np.arange(len(hits))
    for group in np.unique(together[hits == 1]):
        units = np.flatnonzero((together == group) & (hits > 0))
        units = units[np.argsort(hits[units], kind="stable")][: max(2, np.sum(hits[units] == 1))]
        pools[units] = units[0]
    return pools


def _shared(sums: np.ndarray, mass: np.ndarray, pools: np.ndarray) -> np.ndarray:
    """Each pool's total, shared among its units by their mass."""
    totals = np.zeros((len(pools), 2, sums.shape[1]))
    np.add.at(totals, pools, np.stack([sums, mass], axis=1))
    return totals[pools, 0] * np.nan_to_num(ratio(mass, totals[pools, 1]))
