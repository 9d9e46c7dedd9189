"""Whether columns that the map was not trained on differ between clusters.

Numbers get the Kruskal-Wallis test and text gets Pearson's χ². Both statistics are n times a sum of
squared correlations, and are referred to the gamma distribution with the exact mean and variance
that they have when the rows are shuffled. The usual χ² distribution would be far too eager with
small clusters and rare values.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import gammaincc, gammaln

from kartta.analysis.classes import ClassTable
from kartta.analysis.profiles import UnitSummary
from kartta.analysis.summaries import group_sums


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
        The chance of so large a statistic among shuffled rows.
    adjusted_p : float
        The same by Holm's method, for the number of columns tested.
    """

    name: str
    kind: str
    n_rows: int
    statistic: float
    effect: float
    p_value: float
    adjusted_p: float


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
    tests = [*_text_tests(tables or {}, unit_clusters)]
    if summary is not None:
        tests += _numeric_tests(summary, names, unit_clusters)
    tests.sort(key=lambda test: (test.p_value, -test.effect))
    adjusted = np.maximum.accumulate([test.p_value * (len(tests) - n) for n, test in enumerate(tests)])
    return [replace(test, adjusted_p=min(float(p), 1.0)) for test, p in zip(tests, adjusted, strict=True)]


def _numeric_tests(summary: UnitSummary, names: Sequence[str], clusters: np.ndarray) -> Iterator[Comparison]:
    sums = (group_sums(part, clusters).T for part in (summary.mass, summary.ranks, summary.present))
    for name, sizes, ranks, present, second, fourth in zip(names, *sums, *summary.rank_moments, strict=True):
        held, n = sizes > 0, sizes.sum()
        if held.sum() < 2 or second == 0:
            continue
        explained = min(float(np.sum(ranks[held] ** 2 / sizes[held]) / (n * second)), 1)
        column = _Design(2, (3 + fourth / second**2) / n)
        chance = _shuffled_chance(n * explained, n, _Design.of_groups(sizes[held]), column)
        # No p-value is below the chance of these very rows, with the zeros in any order.
        least = np.exp(_log_orders(sizes - present) - _log_orders(sizes))
        p = float(max(chance, least))
        yield Comparison(name, "numeric", int(n), float((n - 1) * explained), explained**0.5, p, adjusted_p=p)


def _text_tests(tables: Mapping[str, ClassTable], clusters: np.ndarray) -> Iterator[Comparison]:
    for name, table in tables.items():
        counts = group_sums(table.counts.T, clusters)
        counts = counts[np.ix_(counts.any(axis=1), counts.any(axis=0))]
        if min(counts.shape) < 2:
            continue
        sizes, levels, n = counts.sum(axis=1), counts.sum(axis=0), counts.sum()
        expected = np.outer(sizes, levels) / n
        statistic = float(np.sum((counts - expected) ** 2 / expected))
        chance = _shuffled_chance(statistic, n, _Design.of_groups(sizes), _Design.of_groups(levels))
        least = np.exp(sum(map(_log_orders, counts)) - _log_orders(levels))  # the chance of this very table
        effect = min(float(statistic / n / (min(counts.shape) - 1)), 1) ** 0.5
        p = float(max(chance, least))
        yield Comparison(name, "text", int(n), statistic, effect, p, adjusted_p=p)


def _shuffled_chance(statistic: float, n: float, first: _Design, second: _Design) -> float:
    """The chance of so large a statistic among n shuffled rows."""
    if n < 4 or n in (first.rank, second.rank):
        return 1
    freedom = np.array([(side.rank - 1) * (n - side.rank) / (n - 1) for side in (first, second)])
    unevenness = np.array([(n * side.leverage - side.rank**2) / (n - 2) for side in (first, second)])
    mean = (first.rank - 1) * (second.rank - 1) * n / (n - 1)
    variance = 2 * n / (n - 3) * np.prod(freedom - unevenness) + n**2 / (n - 1) * np.prod(unevenness)
    return float(gammaincc(mean**2 / variance, statistic * mean / variance)) if variance > 1e-9 else 1


def _log_orders(counts: np.ndarray) -> float:
    """The logarithm of the number of ways to deal rows into groups of these sizes."""
    return float(gammaln(counts.sum() + 1) - gammaln(counts + 1).sum())
