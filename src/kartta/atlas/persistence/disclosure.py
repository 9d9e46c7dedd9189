"""Keeps single rows out of what is shared, by one rule: no figure rests on fewer than two unknown rows.

A model file pools the sums that break the rule. A report counts one row more, since its reader may well be
one of them: for every column if it has no rows, and else for those that are neither trained on nor labels.
"""

from dataclasses import replace

import numpy as np
import scipy

from kartta.analysis import ClassTable, Clustering, UnitMeans, UnitSummary
from kartta.analysis.summaries import group_sums, ratio
from kartta.atlas.preprocessing import CategoricalBlock, Preprocessor
from kartta.atlas.unit_stats import Coloring, UnitStats
from kartta.engine import Metric, Source
from kartta.limits import MOST_CUTS

SMALLEST_COUNT = 2
SMALLEST_SHOWN = SMALLEST_COUNT + 1
_RARE = "(rare value {})"


def is_lone(counts: np.ndarray) -> np.ndarray:
    return (counts > 0) & (counts < SMALLEST_COUNT)


def pooled(
    stats: UnitStats, groupings: list, weights: np.ndarray, preprocessor: Preprocessor, labels: list[str]
) -> UnitStats:
    """The sums, with each lone value mixed with others. Only a label's classes stay: they are its use."""
    # The file holds the weights anyway, so they stand in for a row that is a cluster by itself.
    stand_ins = preprocessor.inverse_transform(weights)
    for span in (preprocessor.spans[b] for b in preprocessor.numeric if b.transform == "hellinger"):
        stand_ins[:, span] *= stats.means.sums[:, span].sum() / stats.hits.sum()
    colorings = dict(stats.colorings)
    for name, coloring in colorings.items():
        if isinstance(coloring.tally, UnitMeans):
            colorings[name] = replace(coloring, tally=without_lone_values(coloring.tally, weights))
        elif name not in labels:
            dealt = replace(coloring, tally=_dealt_again(coloring.tally, groupings))
            colorings[name] = with_rare_classes_unnamed(dealt)
    means = replace(stats.means, sums=_Pools(stats.means.mass, groupings).sums(stats.means.sums, stand_ins))
    # The tests need only ranks, and sums pooled in two ways could be solved for single rows.
    untrained = replace(_pooled(stats.untrained, groupings, 0), sums=np.zeros_like(stats.untrained.sums))
    trained = _pooled(stats.trained, groupings, stand_ins)
    return replace(stats, means=means, colorings=colorings, trained=trained, untrained=untrained, rows=None)


def groupings(clustering: Clustering, n_clusters: int) -> list[np.ndarray]:
    """Ever coarser groups of units: those that share a cluster in all common cuts, down to the saved cut."""
    counts = dict.fromkeys([n_clusters, clustering.n_found, *range(2, MOST_CUTS + 1)])
    cuts = [clustering.cut(k) for k in counts if k <= clustering.most]
    return [np.unique(cuts[:n], axis=1, return_inverse=True)[1].ravel() for n in range(len(cuts), 0, -1)]


def without_lone_values(column: UnitMeans, weights: np.ndarray, fewest: int = SMALLEST_COUNT) -> UnitMeans:
    """One column's sums, in which a unit with too few values shares a mean with the nearest that have any."""
    if column.mass.sum() < fewest:
        return UnitMeans(*np.zeros((2, len(weights))))
    sums = _shared_with_nearest(column.sums, column.mass, weights, fewest)
    # Sums that were pooled before stay to the bit, so that a saved map predicts as it did.
    return column if np.allclose(sums, column.sums, rtol=1e-13, atol=0) else UnitMeans(sums, column.mass)


def mixed_clusters(column: UnitMeans, unit_clusters: np.ndarray) -> np.ndarray:
    """The clusters whose saved sums may hold values of another. The units of a pool have the same mean."""
    live = np.flatnonzero(column.mass)
    live = live[np.argsort(column.means[live])]
    means, clusters = column.means[live], unit_clusters[live]
    pools = np.cumsum(~np.isclose(means, np.roll(means, 1), rtol=1e-12, atol=0))
    crossing = pools[1:][(pools[1:] == pools[:-1]) & (clusters[1:] != clusters[:-1])]
    return np.unique(clusters[np.isin(pools, np.intersect1d(crossing, pools[is_lone(column.mass[live])]))])


def as_drawn(coloring: Coloring, weights: np.ndarray) -> Coloring:
    """An untrained column that is no label, for a map beside which the rows of each cell may be named."""
    if isinstance(coloring.tally, UnitMeans):
        return replace(coloring, tally=without_lone_values(coloring.tally, weights, SMALLEST_SHOWN))
    coloring = with_rare_classes_unnamed(coloring)
    table = ClassTable(np.asarray(coloring.counts))
    return replace(coloring, tally=without_lone_classes(table, weights, SMALLEST_SHOWN))


def without_lone_classes(table: ClassTable, weights: np.ndarray, fewest: int) -> ClassTable:
    """The counts, in which a unit with too few rows has the same mix of classes as the nearest with any."""
    mass = table.counts.sum(axis=0)
    if mass.sum() < fewest:
        return ClassTable(np.zeros_like(table.counts))
    return ClassTable(_shared_with_nearest(table.counts.T, mass, weights, fewest).T)


def _shared_with_nearest(sums: np.ndarray, mass: np.ndarray, weights: np.ndarray, fewest: int) -> np.ndarray:
    """The units' sums, evened out in pools of at least `fewest` values.

    Pools never overlap, and a report's are unions of a model's, so no difference of two is a single row.
    """
    live = np.flatnonzero(mass)
    pools = np.arange(len(live))
    for size in range(SMALLEST_COUNT, fewest + 1):
        if (small := np.flatnonzero(np.bincount(pools, mass[live]) < size)).size:
            centres = group_sums(weights[live], pools) / np.bincount(pools)[:, None]
            with Source(centres[small], n_jobs=1) as source:
                match = source.match(centres, Metric(), second=True)
            nearest = np.where(match.unit == small, match.second, match.unit)  # type: ignore[arg-type]
            links = scipy.sparse.coo_array(
                (np.ones(len(small)), (small, nearest)), shape=(len(centres), len(centres))
            )
            pools = scipy.sparse.csgraph.connected_components(links, directed=False)[1][pools]
    shared = sums.astype(float)
    means = group_sums(sums[live], pools).T / np.bincount(pools, mass[live])
    shared[live] = (mass[live] * means[..., pools]).T
    return shared


def with_rare_levels_unnamed(preprocessor: Preprocessor, stats: UnitStats) -> Preprocessor:
    """The same preprocessor, but a category that too few rows have goes by a number."""
    blocks, rare = [], stats.means.sums.sum(axis=0) < SMALLEST_SHOWN
    for block, span in preprocessor.spans.items():
        if isinstance(block, CategoricalBlock):
            names = [_RARE.format(n + 1) if rare[span][n] else old for n, old in enumerate(block.levels)]
            block = replace(block, levels=names)
        blocks.append(block)
    return replace(preprocessor, blocks=blocks)


def with_rare_classes_unnamed(coloring: Coloring) -> Coloring:
    """Rare classes go by a number, and come last, since their place among sorted ones would tell of them."""
    counts, levels = np.asarray(coloring.counts), coloring.levels or []
    rare = counts.sum(axis=1) < SMALLEST_SHOWN
    if not rare.any():
        return coloring
    names = [levels[level] for level in np.flatnonzero(~rare)]
    numbered = (_RARE.format(n + 1) for n in range(len(levels)))
    names += [name for name in numbered if name not in names][: rare.sum()]
    tally = ClassTable(np.vstack([counts[~rare], *sorted(counts[rare].tolist())]))
    return replace(coloring, tally=tally, levels=names, whole=False)


class _Pools:
    """For each unit and column, a pool with at least two values, from the finest group that has them."""

    def __init__(self, mass: np.ndarray, groupings: list[np.ndarray]) -> None:
        self._mass, self.numbers = mass.ravel(), np.arange(mass.size)
        for groups in groupings:
            if self.lone.any():
                self._join((groups[:, None] * mass.shape[1] + np.arange(mass.shape[1])).ravel())

    @property
    def lone(self) -> np.ndarray:
        return is_lone(self._totals(self._mass))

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
        cells = np.flatnonzero((sizes > 0) & np.isin(groups, groups[is_lone(sizes)]))
        cells = cells[np.lexsort((sizes[cells], groups[cells]))]
        _, starts, counts = np.unique(groups[cells], return_index=True, return_counts=True)
        second, lone = np.repeat(cells[starts + (counts > 1)], counts), is_lone(sizes[cells])
        self.numbers[cells[lone]] = self.numbers[second[lone]]


def _pooled(summary: UnitSummary, groupings: list[np.ndarray], stand_ins: np.ndarray | float) -> UnitSummary:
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
