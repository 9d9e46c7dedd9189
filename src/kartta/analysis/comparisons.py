"""Whether columns that the map was not trained on differ between clusters.

Numbers get the Kruskal-Wallis test and text gets Pearson's χ². Both statistics are n times a sum of
squared correlations, and are referred to the gamma distribution with the exact mean and variance
that they have when the rows are shuffled. The usual χ² distribution would be far too eager with
small clusters and rare values.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import NamedTuple

import numpy as np
import scipy

from kartta.analysis.classes import ClassTable
from kartta.analysis.profiles import UnitSummary
from kartta.analysis.summaries import group_sums, ratio

_MINOR_SHARE = 0.05  # of the rows, below which a class says less about a cluster


@dataclass(frozen=True)
class Comparison:
    """One column across the clusters.

    Attributes
    ----------
    name : str
        The column's name.
    kind : {"numeric", "text"}
        Which test it got.
    n_rows : int
        The rows that have a value.
    statistic : float
        Kruskal and Wallis's H, or Pearson's χ².
    effect : float
        From 0 to 1: η on ranks, or Cramér's V.
    p_value : float
        The chance of so large a statistic among shuffled rows, once it is divided by `inflation`.
    adjusted_p : float
        The same by Holm's method, for the number of columns tested.
    independent_p : float
        The `p_value` if the rows were independent.
    inflation : float
        How many rows count as one, since each resembles those near it.
    highest, lowest : int
        The clusters with the highest and the lowest mean rank, or share of `level`.
    level : int or None
        Of a text column, the position of the class that most exceeds its expected count in a cluster.
    """

    name: str
    kind: str
    n_rows: int
    statistic: float
    effect: float
    p_value: float
    adjusted_p: float
    independent_p: float
    inflation: float
    highest: int
    lowest: int
    level: int | None = None


class PairTest(NamedTuple):
    """One column in two clusters.

    Attributes
    ----------
    cluster, other : int
        The two clusters.
    n_rows : int
        Their rows that have a value.
    statistic : float
        Dunn's z, which is positive if `cluster` is the higher, or Pearson's χ².
    effect : float
        The difference of the mean ranks, which run from 0 to 1, or Cramér's V.
    p_value, adjusted_p, independent_p : float
        As in `Comparison`. The adjustment is for the column's pairs.
    fewest : int
        The rows with a value in the smaller of the two.
    """

    cluster: int
    other: int
    n_rows: int
    statistic: float
    effect: float
    p_value: float
    adjusted_p: float
    independent_p: float
    fewest: int


class _Design(NamedTuple):
    """One side of a test: its dimension, counting the constant, and the sum of its squared leverages."""

    rank: int
    leverage: float

    @classmethod
    def of_groups(cls, sizes: np.ndarray) -> "_Design":
        return cls(len(sizes), float(np.sum(1 / sizes)))


def compare_columns(
    unit_clusters: np.ndarray,
    summary: UnitSummary | None = None,
    names: Sequence[str] = (),
    tables: Mapping[str, ClassTable] | None = None,
    *,
    inflations: Mapping[str, float] | None = None,
) -> list[Comparison]:
    """Test whether columns differ between the clusters.

    Columns that were trained on differ by construction, so a p-value for them would mean nothing.

    Parameters
    ----------
    unit_clusters : ndarray of shape (n_units,)
        Each unit's cluster.
    summary : UnitSummary, optional
        The numeric columns. It must count rows, not weights.
    names : sequence of str, optional
        Their names.
    tables : mapping of str to ClassTable, optional
        The text columns by name, which must count rows too.
    inflations : mapping of str to float, optional
        By column, how many rows count as one. By default the rows are independent.

    Returns
    -------
    list of Comparison
        The strongest evidence first, without the columns that have one value or lie in one cluster.

    Examples
    --------
    >>> site = ClassTable(np.array([[18, 2], [2, 18]]))
    >>> (found,) = compare_columns(np.array([0, 1]), tables={"site": site})
    >>> round(found.effect, 2), found.p_value < 0.001
    (0.8, True)
    """
    inflations = inflations or {}
    found = [
        _text_test(name, group_sums(table.counts.T, unit_clusters), inflations.get(name, 1))
        for name, table in (tables or {}).items()
    ]
    if summary is not None:
        found += _numeric_tests(summary, names, unit_clusters, inflations)
    tests = sorted(filter(None, found), key=lambda test: (test.p_value, -test.effect))
    adjusted = _holm([test.p_value for test in tests])
    return [replace(test, adjusted_p=p) for test, p in zip(tests, adjusted, strict=True)]


def compare_pairs(
    unit_clusters: np.ndarray,
    summary: UnitSummary | None = None,
    names: Sequence[str] = (),
    tables: Mapping[str, ClassTable] | None = None,
    *,
    inflations: Mapping[str, float] | None = None,
) -> dict[str, list[PairTest]]:
    """Test between which clusters columns differ: by Dunn's test for numbers, and χ² for text.

    Parameters
    ----------
    unit_clusters : ndarray of shape (n_units,)
        Each unit's cluster.
    summary : UnitSummary, optional
        The numeric columns. These and the rest are as for `compare_columns`.
    names : sequence of str, optional
        Their names.
    tables : mapping of str to ClassTable, optional
        The text columns by name.
    inflations : mapping of str to float, optional
        By column, how many rows count as one.

    Returns
    -------
    dict of str to list of PairTest
        By column, the pairs in which there is something to compare.
    """
    inflations, found = inflations or {}, {}
    for name, table in (tables or {}).items():
        found[name] = [*_text_pairs(group_sums(table.counts.T, unit_clusters), inflations.get(name, 1))]
    if summary is not None:
        sums = (group_sums(part, unit_clusters).T for part in (summary.mass, summary.ranks))
        for name, sizes, ranks, second in zip(names, *sums, summary.rank_moments[0], strict=True):
            found[name] = [*_dunn(sizes, ranks, second, inflations.get(name, 1))]
    for pairs in found.values():
        adjusted = _holm([pair.p_value for pair in pairs])
        pairs[:] = [pair._replace(adjusted_p=p) for pair, p in zip(pairs, adjusted, strict=True)]
    return found


def _holm(p_values: Sequence[float]) -> list[float]:
    order = np.argsort(p_values, kind="stable")
    adjusted = np.maximum.accumulate(np.take(p_values, order) * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1.0)[np.argsort(order)].tolist()


def _numeric_tests(
    summary: UnitSummary, names: Sequence[str], clusters: np.ndarray, inflations: Mapping[str, float]
) -> Iterator[Comparison]:
    sums = (group_sums(part, clusters).T for part in (summary.mass, summary.ranks, summary.present))
    for name, sizes, ranks, present, second, fourth in zip(names, *sums, *summary.rank_moments, strict=True):
        held, n, inflation = sizes > 0, sizes.sum(), inflations.get(name, 1.0)
        if held.sum() < 2 or second == 0:
            continue
        explained = min(float(np.sum(ranks[held] ** 2 / sizes[held]) / (n * second)), 1)
        designs = _Design.of_groups(sizes[held]), _Design(2, (3 + fourth / second**2) / n)
        # No p-value is below the chance of these very rows, with the zeros in any order.
        least = np.exp(_log_orders(sizes - present) - _log_orders(sizes))
        p, plain = (
            float(max(_shuffled_chance(n * explained / by, n, *designs), least)) for by in (inflation, 1)
        )
        figures = int(n), float((n - 1) * explained), explained**0.5, p, p, plain, float(inflation)
        yield Comparison(name, "numeric", *figures, *_ends(ratio(ranks, sizes)))


def _text_test(name: str, table: np.ndarray, inflation: float) -> Comparison | None:
    """The test of a cluster × class table, if it has two of each."""
    held = table.any(axis=0)
    counts = table[np.ix_(table.any(axis=1), held)]
    if min(counts.shape) < 2:
        return None
    sizes, levels, n = counts.sum(axis=1), counts.sum(axis=0), counts.sum()
    expected = np.outer(sizes, levels) / n
    residuals = (counts - expected) / np.sqrt(expected)
    statistic, designs = float(np.sum(residuals**2)), (_Design.of_groups(sizes), _Design.of_groups(levels))
    least = np.exp(sum(map(_log_orders, counts)) - _log_orders(levels))  # the chance of this very table
    p, plain = (float(max(_shuffled_chance(statistic / by, n, *designs), least)) for by in (inflation, 1))
    effect = min(float(statistic / n / (min(counts.shape) - 1)), 1) ** 0.5
    telling = residuals * np.sqrt(np.minimum(levels / n, _MINOR_SHARE))
    level = int(np.flatnonzero(held)[telling.max(axis=0).argmax()])
    ends = _ends(ratio(table[:, level], table.sum(axis=1)))
    return Comparison(name, "text", int(n), statistic, effect, p, p, plain, float(inflation), *ends, level)


def _ends(values: np.ndarray) -> tuple[int, int]:
    values = values.round(12)  # so that rounding does not break a tie
    return int(np.nanargmax(values)), int(np.nanargmin(values))


def _dunn(sizes: np.ndarray, ranks: np.ndarray, second: float, inflation: float) -> Iterator[PairTest]:
    n, means = sizes.sum(), ratio(ranks, sizes)
    for a, b in combinations(np.flatnonzero(sizes * second).tolist(), 2):
        gap = float(means[a] - means[b])
        z = gap / float(second * n / (n - 1) * (1 / sizes[a] + 1 / sizes[b])) ** 0.5
        p, plain = (float(2 * scipy.special.ndtr(-abs(z) / by**0.5)) for by in (inflation, 1))
        yield PairTest(a, b, int(sizes[a] + sizes[b]), z, gap, p, p, plain, int(min(sizes[a], sizes[b])))


def _text_pairs(table: np.ndarray, inflation: float) -> Iterator[PairTest]:
    for a, b in combinations(range(len(table)), 2):
        if test := _text_test("", table[[a, b]], inflation):
            figures = test.statistic, test.effect, test.p_value, test.p_value, test.independent_p
            yield PairTest(a, b, test.n_rows, *figures, int(table[[a, b]].sum(axis=1).min()))


def _shuffled_chance(statistic: float, n: float, first: _Design, second: _Design) -> float:
    """The chance of so large a statistic among n shuffled rows."""
    if n < 4 or n in (first.rank, second.rank):
        return 1
    freedom = np.array([(side.rank - 1) * (n - side.rank) / (n - 1) for side in (first, second)])
    unevenness = np.array([(n * side.leverage - side.rank**2) / (n - 2) for side in (first, second)])
    mean = (first.rank - 1) * (second.rank - 1) * n / (n - 1)
    variance = 2 * n / (n - 3) * np.prod(freedom - unevenness) + n**2 / (n - 1) * np.prod(unevenness)
    if not variance > 1e-9:
        return 1
    return float(scipy.special.gammaincc(mean**2 / variance, statistic * mean / variance))


def _log_orders(counts: np.ndarray) -> float:
    """The logarithm of the number of ways to deal rows into groups of these sizes."""
    return float(scipy.special.gammaln(counts.sum() + 1) - scipy.special.gammaln(counts + 1).sum())
