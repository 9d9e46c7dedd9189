"""What sets each cluster apart, in the columns' own units.

The effect size is Cliff's δ = P(inside > outside) - P(inside < outside), which no long tail or
change of units can sway. With ranks scaled to 0..1, δ = 2 · (mean rank inside - mean rank outside),
so per-unit sums are enough to profile any grouping of the units without the rows.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import scipy

from kartta.analysis.classes import UnitMeans
from kartta.analysis.sentences import Describer
from kartta.analysis.summaries import (
    binned_sums,
    column_blocks,
    column_means,
    group_sums,
    ratio,
    standardized_rows,
    tied_ranks,
)
from kartta.days import written_dates
from kartta.wording import written_apart, written_share

_LEAST_EFFECT = 1 / 3  # two of three pairs lean the same way
_MOST_TRAITS = 10  # in each direction
_OFTEN_ZERO = 0.25
_CHANCE = 0.01  # that any column seems to set any cluster apart when none does
_RUNNER_UP = 0.7  # of the best column's score, past which another is no less real


@dataclass(frozen=True, eq=False)
class UnitSummary:
    """Each unit's rows, column by column. Ranks run from -1/2 to 1/2 over the rows that were given.

    Attributes
    ----------
    hits : ndarray of shape (n_units,)
        The weight of each unit's rows.
    mass : ndarray of shape (n_units, n_columns)
        The weight of the rows that have a value.
    sums : ndarray of shape (n_units, n_columns)
        The sums of the values.
    present : ndarray of shape (n_units, n_columns)
        The weight of the rows whose value is not zero.
    ranks : ndarray of shape (n_units, n_columns)
        The sums of the ranks.
    rank_moments : ndarray of shape (2, n_columns)
        The mean second and fourth powers of the ranks.
    """

    hits: np.ndarray
    mass: np.ndarray
    sums: np.ndarray
    present: np.ndarray
    ranks: np.ndarray
    rank_moments: np.ndarray

    @classmethod
    def of(
        cls, units: np.ndarray, values: np.ndarray, n_units: int, row_weights: np.ndarray | None = None
    ) -> "UnitSummary":
        """Summarise values by winner. NaN and unit -1 are left out.

        Parameters
        ----------
        units : ndarray of shape (n_rows,)
            Each row's winner.
        values : ndarray of shape (n_rows, n_columns)
            The columns, in their own units.
        n_units : int
            The number of units on the map.
        row_weights : ndarray of shape (n_rows,), optional
            How much each row counts.

        Returns
        -------
        UnitSummary
            The sums.
        """
        row_weights = np.ones(len(units)) if row_weights is None else row_weights
        counted = (units >= 0) & (row_weights > 0)
        units, row_weights = units[counted], row_weights[counted]
        sums, moments = np.zeros((4, n_units, values.shape[1])), np.zeros((2, values.shape[1]))
        for at, columns in column_blocks(values if counted.all() else values[counted]):
            weights, ranks = ~np.isnan(columns) * row_weights, tied_ranks(columns, row_weights)
            filled, squares = np.where(np.isnan(columns), 0, columns), ranks**2
            for totals, term in zip(sums, (1, filled, filled != 0, ranks), strict=True):
                totals[:, at] = binned_sums(units, weights * term, n_units)
            powers = (weights * squares).sum(axis=1), (weights * squares**2).sum(axis=1)
            moments[:, at] = np.nan_to_num(ratio(powers, weights.sum(axis=1)))
        mass, totals, present, ranks = sums
        return cls(np.bincount(units, row_weights, n_units), mass, totals, present, ranks, moments)


@dataclass(frozen=True)
class Trait:
    """A column in which a cluster differs from all other rows.

    Attributes
    ----------
    column : int
        The column's position.
    name : str
        Its name.
    effect : float
        Cliff's δ, from -1 to 1.
    mean, other_mean : float
        In the cluster, and in the other rows.
    present, other_present : float
        The share of values that are not zero, likewise.
    dates : bool, default False
        Whether the means are dates, in days since 1970-01-01.
    share : bool, default False
        Whether the means are shares of the total of several columns, as of all species.
    score : bool, default False
        Whether the means are standard scores along a curve.
    """

    column: int
    name: str
    effect: float
    mean: float
    other_mean: float
    present: float
    other_present: float
    dates: bool = False
    share: bool = False
    score: bool = False

    @property
    def written_means(self) -> tuple[str, ...]:
        """The two means as text, with enough digits to tell them apart."""
        means = self.mean, self.other_mean
        if self.share:
            return tuple(map(written_share, means))
        return tuple(written_dates(means)) if self.dates else written_apart(*means)

    @property
    def text(self) -> str:
        """The evidence, as in "mean 120 against 3.5, present in 80% of rows against 5%"."""
        shares = f"{self.present:.0%} of rows against {self.other_present:.0%}"
        if self.yes_or_no:
            return f"in {shares}"
        form = "{} of the total" if self.share else "standard score {}" if self.score else "mean {}"
        means = (form + " against {}").format(*self.written_means)
        return f"{means}, present in {shares}" if self.patchy else means

    @property
    def word(self) -> str:
        """Goes before the name: high, low or no; often, seldom or never for a yes or no; late or early."""
        if self.dates:
            return "late" if self.effect > 0 else "early"
        more, less, none = ("often", "seldom", "never") if self.yes_or_no else ("high", "low", "no")
        return more if self.effect > 0 else less if self.present else none

    @property
    def yes_or_no(self) -> bool:
        """Whether the column holds only 0 and 1, so that its mean is a share of the rows."""
        means, presence = [self.mean, self.other_mean], [self.present, self.other_present]
        return not (self.share or self.score) and bool(np.allclose(means, presence))

    @property
    def patchy(self) -> bool:
        """Whether the column is often zero, as a species is, without being a yes or no."""
        return min(self.present, self.other_present) <= 1 - _OFTEN_ZERO and not self.yes_or_no


@dataclass(frozen=True)
class Profile:
    """What sets one cluster apart.

    Attributes
    ----------
    cluster : int
        Its number.
    size : float
        Its rows, or their weight.
    share : float
        Its share of all rows.
    sentence : str
        The strongest traits in words and numbers; without any, where the cluster lies among the others.
    traits : tuple of Trait
        The strongest first.
    effects, means : tuple of float
        Cliff's δ and the mean, for each column.
    """

    cluster: int
    size: float
    share: float
    sentence: str
    traits: tuple[Trait, ...]
    effects: tuple[float, ...]
    means: tuple[float, ...]


def profile_clusters(
    summary: UnitSummary,
    unit_clusters: np.ndarray,
    names: Sequence[str],
    *,
    hits: np.ndarray | None = None,
    means: UnitMeans | None = None,
    dates: Collection[str] = (),
    owners: Sequence[str] | None = None,
    shares: Sequence[slice] = (),
    curves: Sequence[slice] = (),
    fewest: int = 1,
) -> list[Profile]:
    """Say what sets each cluster apart from all other rows.

    Parameters
    ----------
    summary : UnitSummary
        The columns to describe the clusters by.
    unit_clusters : ndarray of shape (n_units,)
        Each unit's cluster.
    names : sequence of str
        The columns' names.
    hits : ndarray of shape (n_units,), optional
        Of all rows, to make sizes exact if `summary` is of a sample.
    means : UnitMeans, optional
        Of all rows, to make means exact likewise.
    dates : collection of str, optional
        The columns that hold days since 1970-01-01.
    owners : sequence of str, optional
        For each column, the one that it comes from. The levels of a category have the same.
    shares : sequence of slice, optional
        Runs of columns to describe as shares of their total. `summary` should rank them so too.
    curves : sequence of slice, optional
        Runs of columns to describe by their shape, as standard scores along the mean curve. Likewise.
    fewest : int, default=1
        A sentence gives no mean of fewer values.

    Returns
    -------
    list of Profile
        One for each cluster, in order.

    Examples
    --------
    >>> values = np.array([[1.0, 9], [2, 8], [7, 3], [8, 2]])
    >>> summary = UnitSummary.of(np.array([0, 0, 1, 1]), values, n_units=2)
    >>> profile_clusters(summary, np.array([0, 1]), ["depth", "oxygen"])[0].sentence
    'High oxygen (8.5); low depth (1.5).'
    """
    sizes = group_sums(summary.hits if hits is None else hits, unit_clusters)
    means = means or UnitMeans(summary.sums, summary.mass)
    levels = _inside_and_outside(means.sums, means.mass, unit_clusters)
    own_means, is_share = levels[0].copy(), np.zeros(len(names), bool)
    for span in shares:
        is_share[span] = True
        for side in levels:
            side[:, span] = ratio(side[:, span], np.nansum(side[:, span], axis=1, keepdims=True))
    is_score, mass = np.zeros(len(names), bool), group_sums(means.mass, unit_clusters)
    for span in curves:
        is_score[span] = True
        # Each cluster's own shape counts among the others, or the highest curves would stand for all.
        scores = standardized_rows(own_means[:, span])
        weights = np.where(np.isnan(scores), 0, mass[:, span])
        sides = _inside_and_outside(np.nan_to_num(scores) * weights, weights, np.arange(len(sizes)))
        levels[0][:, span], levels[1][:, span] = sides
    presence = _inside_and_outside(summary.present, summary.mass, unit_clusters)
    ranks = _inside_and_outside(summary.ranks, summary.mass, unit_clusters)
    evidence = np.stack([(2 * np.subtract(*ranks)).clip(-1, 1), *levels, *presence], axis=-1)
    families = np.unique(names if owners is None else owners, return_inverse=True)[1]

    def trait(cluster: int, n: int) -> Trait:
        kinds = names[n] in dates, bool(is_share[n]), bool(is_score[n])
        return Trait(n, names[n], *[*evidence[cluster, n].tolist(), *kinds])

    traits = [tuple(trait(c, n) for n in _clear(columns, families)) for c, columns in enumerate(evidence)]
    backed = (mass >= fewest) | (fewest == 1)
    sentences = Describer(trait, sizes, ranks[0], levels[0], backed, families).sentences(traits)
    profiles = []
    for cluster, size in enumerate(sizes.tolist()):
        share, size = float(ratio(size, sizes.sum())), int(size) if size == int(size) else size
        figures = tuple(evidence[cluster, :, 0].tolist()), tuple(own_means[cluster].tolist())
        profiles.append(Profile(cluster, size, share, sentences[cluster], traits[cluster], *figures))
    return profiles


def lone_column(summary: UnitSummary, unit_clusters: np.ndarray, owners: np.ndarray) -> int | None:
    """The only one of several columns that sets any cluster apart, by a clear δ and a Mann-Whitney test.

    `owners` numbers the column of each feature, since a categorical column has several.
    """
    members = scipy.sparse.csr_array(
        (np.ones(len(unit_clusters)), (unit_clusters, np.arange(len(unit_clusters))))
    )
    inside, ranks, total = members @ summary.mass, members @ summary.ranks, summary.mass.sum(axis=0)
    pairs = inside * (total - inside)
    effects = ratio(2 * np.abs(ranks) * total, pairs)
    scores = ratio(np.abs(ranks), np.sqrt(ratio(pairs * summary.rank_moments[0], total - 1)))
    best = np.zeros(owners.max() + 1)
    np.fmax.at(best, owners, np.fmax.reduce(np.where(effects >= _LEAST_EFFECT, scores, 0)))
    if len(best) < 2:
        return None
    (second, first), needed = np.sort(best)[-2:], -scipy.special.ndtri(_CHANCE / 2 / scores.size)
    return int(best.argmax()) if first > needed and second < min(needed, _RUNNER_UP * first) else None


def typical_rows(
    points: np.ndarray, clusters: np.ndarray, n_clusters: int, count: int = 3
) -> list[np.ndarray]:
    """Find the rows nearest each cluster's mean.

    Parameters
    ----------
    points : ndarray of shape (n_rows, n_features)
        The rows in the map's space.
    clusters : ndarray of shape (n_rows,)
        Each row's cluster.
    n_clusters : int
        The number of clusters.
    count : int, default=3
        The most rows to give for each.

    Returns
    -------
    list of ndarray
        For each cluster, the positions of its rows, nearest first.
    """
    typical = []
    for cluster in range(n_clusters):
        members = np.flatnonzero(clusters == cluster)
        rows, ones = points[members], np.ones(len(members))
        squares = (rows - column_means(rows, ones)) ** 2
        # A gap counts as twice the usual departure, so that a row cannot be typical by saying little.
        squares = np.where(np.isnan(squares), 4 * column_means(squares, ones), squares)
        typical.append(members[np.argsort(np.nansum(squares, axis=1), kind="stable")[:count]])
    return typical


def _inside_and_outside(sums: np.ndarray, mass: np.ndarray, clusters: np.ndarray) -> list[np.ndarray]:
    """The means within each cluster, and over all the others."""
    sums, mass = group_sums(sums, clusters), group_sums(mass, clusters)
    return [ratio(sums, mass), ratio(sums.sum(axis=0) - sums, mass.sum(axis=0) - mass)]


def _clear(columns: np.ndarray, families: np.ndarray) -> list[int]:
    """The columns in which a cluster clearly differs, the strongest first."""
    effects, means, other_means = columns.T[:3]
    # Where a few huge values pull the mean against the ranks, neither "high" nor "low" would be true.
    clear = np.flatnonzero(
        (np.abs(effects) >= _LEAST_EFFECT) & (np.sign(effects) == np.sign(means - other_means))
    )
    # That one level of a category is common says already that the others are not.
    clear = clear[(effects[clear] > 0) | ~np.isin(families[clear], families[clear[effects[clear] > 0]])]
    clear = clear[np.argsort(-np.abs(effects[clear]), kind="stable")]
    high = effects[clear] > 0
    return clear[np.where(high, high.cumsum(), (~high).cumsum()) <= _MOST_TRAITS].tolist()
