"""Keeps single rows out of a model file: the sums of a unit with one value in a column are that value."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from kartta.analysis.classes import ClassTable, UnitMeans
from kartta.analysis.summaries import ratio
from kartta.atlas.tallies import Tallies, without_lone_values
from kartta.limits import MOST_CUTS

if TYPE_CHECKING:
    from kartta.analysis.profiles import UnitSummary
    from kartta.atlas.model import Atlas


def pooled(atlas: "Atlas") -> Tallies:
    """The tallies, with each lone value mixed with others. Only a label's classes stay: they are its use."""
    tallies = atlas.tallies
    if not atlas.n_rows:
        return tallies
    groupings, stand_ins = _groupings(atlas), _stand_ins(atlas)
    colorings = dict(tallies.colorings)
    for name, coloring in colorings.items():
        if isinstance(coloring.tally, UnitMeans):
            colorings[name] = replace(coloring, tally=without_lone_values(coloring.tally, atlas.som.weights_))
        elif name not in atlas.roles.labels:
            colorings[name] = replace(coloring, tally=_dealt_again(coloring.tally, groupings))
    means, trained, untrained = tallies.means, tallies.trained, tallies.untrained
    return replace(
        tallies,
        means=UnitMeans(_Pools(means.mass, groupings).sums(means.sums, stand_ins), means.mass),
        colorings=colorings,
        trained=_pooled_summary(trained, groupings, stand_ins),
        # The tests need only ranks, and sums pooled in two ways could be solved for single rows.
        untrained=replace(_pooled_summary(untrained, groupings, 0), sums=np.zeros_like(untrained.sums)),
    )


def _groupings(atlas: "Atlas") -> list[np.ndarray]:
    """Ever coarser groups of units: those that share a cluster in all common cuts, down to the saved cut."""
    clustering = atlas.clustering
    counts = dict.fromkeys([atlas.n_clusters, clustering.n_found, *range(2, MOST_CUTS + 1)])
    cuts = [clustering.cut(k) for k in counts if k <= clustering.most]
    return [np.unique(cuts[:n], axis=1, return_inverse=True)[1].ravel() for n in range(len(cuts), 0, -1)]


def _stand_ins(atlas: "Atlas") -> np.ndarray:
    """The weights in original units, which the file holds anyway, for a row that is a cluster by itself."""
    values, n = atlas.encoder.decode(atlas.som.weights_), len(atlas.encoder.numeric)
    if atlas.encoder.scaling.transform == "hellinger":
        values[:, :n] *= atlas.tallies.means.sums[:, :n].sum() / atlas.hits.sum()
    return values


class _Pools:
    """For each unit and column, a pool with at least two values, from the finest group that has them."""

    def __init__(self, mass: np.ndarray, groupings: list[np.ndarray]) -> None:
        self._mass, self.numbers = mass.ravel(), np.arange(mass.size)
        for groups in groupings:
            if self.lone.any():
                self._join((groups[:, None] * mass.shape[1] + np.arange(mass.shape[1])).ravel())

    @property
    def lone(self) -> np.ndarray:
        return self._totals(self._mass) == 1

    def sums(self, sums: np.ndarray, stand_ins: np.ndarray | float | None = None) -> np.ndarray:
        """Each pool's total, shared among its units by their mass. A value still alone takes its stand-in."""
        shares = np.nan_to_num(ratio(self._mass, self._totals(self._mass)))
        shared = (self._totals(sums.ravel()) * shares).reshape(sums.shape)
        return shared if stand_ins is None else np.where(self.lone.reshape(sums.shape), stand_ins, shared)

    def _totals(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.numbers, values)[self.numbers]

    def _join(self, groups: np.ndarray) -> None:
        """Put a group's lone values in one pool, which is its next smallest if there is only one."""
        sizes = self._totals(self._mass)
        cells = np.flatnonzero((sizes > 0) & np.isin(groups, groups[sizes == 1]))
        cells = cells[np.lexsort((sizes[cells], groups[cells]))]
        _, starts, counts = np.unique(groups[cells], return_index=True, return_counts=True)
        second = np.repeat(cells[starts + (counts > 1)], counts)
        lone = sizes[cells] == 1
        self.numbers[cells[lone]] = self.numbers[second[lone]]


def _pooled_summary(
    summary: "UnitSummary", groupings: list[np.ndarray], stand_ins: np.ndarray | float
) -> "UnitSummary":
    pools = _Pools(summary.mass, groupings)
    sums, present = pools.sums(summary.sums, stand_ins), pools.sums(summary.present)
    return replace(summary, sums=sums, present=present, ranks=pools.sums(summary.ranks))


def _dealt_again(table: ClassTable, groupings: list[np.ndarray]) -> ClassTable:
    """Each pool's classes, dealt to its units in an order that says nothing of where they were."""
    mass = table.counts.sum(axis=0)
    pools = _Pools(mass[:, None], groupings)
    counts, rng = np.where(pools.lone, 0, table.counts), np.random.default_rng(0)
    for pool in np.flatnonzero(np.bincount(pools.numbers) > 1):
        units = np.flatnonzero(pools.numbers == pool)
        left = counts[:, units].sum(axis=1)
        for unit in units:
            counts[:, unit] = rng.multivariate_hypergeometric(left, mass[unit])
            left -= counts[:, unit]
    return ClassTable(counts)
