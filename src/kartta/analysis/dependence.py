"""Whether rows repeat, or resemble their neighbours or their subject's, so that random folds would flatter.

A table that is only sorted, by class or by a column, also has similar neighbours. It is told from a
series by what is left once the sorting is taken out: nothing but noise.
"""

import math
from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np

from kartta.analysis.autocorrelation import intraclass_correlation
from kartta.analysis.changepoints import cosines, level_changes, operating_modes, without_levels
from kartta.analysis.resampling import NOVELTY_BUDGET, fingerprints, shuffled_folds
from kartta.analysis.robust import two_valued
from kartta.analysis.summaries import column_means, passed_by, ratio

KINDS = INDEPENDENT, REPEATED, SERIAL, GROUPED = "independent", "repeated", "serial", "grouped"
_FEWEST_ROWS = 20
_LEAST_COPIES = 0.05  # of the rows
_LEAST_CORRELATION, _FALSE_FINDS = 0.2, 0.001
_MOST_WITHIN_CLASS = 0.35  # rows that were gathered one after another are seldom quite independent
_LEAST_GAIN = 12  # of smooth waves over steps, in one column's variances of the noise
_MOST_COLUMNS = 30  # in which changes of level are sought
_CLIPPED_SHARE = 0.01
_SORTED_SHARE = 0.9  # of a column's steps, in one direction
_MOST_GAIN, _MARGIN = 100, 2.5
_DRIFTING = 2  # times the width
_SLOW_WAVES = 4  # cosines: two cycles in the whole period


@dataclass(frozen=True, eq=False)
class Dependence:
    """How some rows depend on each other, and the folds that respect it. `find_dependence` makes one.

    Attributes
    ----------
    kind : {"independent", "repeated", "serial", "grouped"}
        Serial rows resemble their neighbours, and grouped ones those of their subject. Both may repeat too.
    copies : ndarray of shape (n_rows,) or None
        If rows repeat, how many copies each first one stands for, and 0 for the later ones.
    modes : ndarray of shape (n_rows,) or None
        If they are serial, each row's operating mode: the stretches between sudden jumps, alike ones joined.
    widening : ndarray of shape (n_features,)
        How many times as far as in these rows each column may stray later. It is over 1 where a series was
        too short to show the column's range.
    subjects : ndarray of shape (n_rows,), optional
        If they are grouped, each row's subject.
    """

    kind: str
    copies: np.ndarray | None
    modes: np.ndarray | None
    widening: np.ndarray
    subjects: np.ndarray | None = None

    @property
    def drifting(self) -> np.ndarray:
        """The columns that may stray over twice as far, the worst first."""
        return np.argsort(-self.widening, kind="stable")[: np.count_nonzero(self.widening > _DRIFTING)]

    def among(self, positions: np.ndarray) -> "Dependence":
        """Keep some of the rows.

        Parameters
        ----------
        positions : ndarray of int
            Their rising positions.

        Returns
        -------
        Dependence
        """
        by_row = self.copies, self.modes, self.subjects
        copies, modes, subjects = (None if each is None else each[positions] for each in by_row)
        return Dependence(self.kind, copies, modes, self.widening, subjects)

    def weighted(self, row_weights: np.ndarray | None) -> np.ndarray | None:
        """Fold each row's copies into its weight, so that no fold can part them.

        Parameters
        ----------
        row_weights : ndarray of shape (n_rows,) or None
            As `find_dependence` was given.

        Returns
        -------
        ndarray of shape (n_rows,) or None
        """
        return row_weights if self.copies is None else self.copies

    def split(self, positions: np.ndarray, n_folds: int) -> np.ndarray:
        """Deal rows into folds: at random, as whole subjects, or as unbroken stretches of each mode.

        Parameters
        ----------
        positions : ndarray of shape (n_sampled,)
            Where each sampled row stands among the rows given.
        n_folds : int
            The most folds to make.

        Returns
        -------
        ndarray of shape (n_sampled,)
            Each row's fold, from 0.
        """
        if self.subjects is not None:
            # Subjects take turns as they come up in the sample, so the table's order does not matter.
            _, first, subjects = np.unique(self.subjects[positions], return_index=True, return_inverse=True)
            if len(first) >= n_folds:
                return np.argsort(np.argsort(first))[subjects] % n_folds
        if self.modes is None:
            return shuffled_folds(positions, n_folds)
        modes = self.modes[positions]
        sizes = np.bincount(modes)
        ranks = np.argsort(np.lexsort([positions, modes])) - (sizes.cumsum() - sizes)[modes]
        return ranks * n_folds // sizes[modes]


def find_dependence(
    rows: np.ndarray,
    row_weights: np.ndarray | None = None,
    *,
    in_time: bool = False,
    subjects: np.ndarray | None = None,
) -> Dependence:
    """Look for copies of rows, and for correlation between neighbours or within subjects.

    Parameters
    ----------
    rows : ndarray of shape (n_rows, n_features)
        In the table's order.
    row_weights : ndarray of shape (n_rows,), optional
        How much each row counts.
    in_time : bool, default=False
        Whether the rows are known to be a series.
    subjects : ndarray of int, optional
        Each row's subject, from 0, such as the patient whose visit it is.

    Returns
    -------
    Dependence

    Examples
    --------
    >>> import numpy as np
    >>> steps = np.random.default_rng(0).normal(size=(500, 3))
    >>> [find_dependence(rows).kind for rows in (steps, steps.repeat(5, axis=0), steps.cumsum(axis=0))]
    ['independent', 'repeated', 'serial']
    """
    copies, n_features = _copies(rows, row_weights), rows.shape[1]
    weights = row_weights if copies is None else copies
    kept = np.arange(len(rows)) if weights is None else np.flatnonzero(weights)
    kept = kept[:: max(1, math.ceil(len(kept) / NOVELTY_BUDGET.most_rows))]
    unordered = Dependence(INDEPENDENT if copies is None else REPEATED, copies, None, np.ones(n_features))
    if len(kept) < _FEWEST_ROWS:
        return unordered
    series = _standardized(np.asarray(rows[kept], dtype=float))
    if subjects is not None and intraclass_correlation(series, subjects[kept]) > _LEAST_CORRELATION:
        unordered = replace(unordered, kind=GROUPED, subjects=subjects)
    if not (in_time or _correlated(series).any()):
        return unordered
    telling = series[:, np.argsort(-_correlations(series), kind="stable")[:_MOST_COLUMNS]]
    if not (in_time or _is_serial(telling, n_features)):
        return unordered
    modes = operating_modes(telling)
    nearest = np.searchsorted(kept[1:], np.arange(len(rows)), "right")
    # A yes or no has shown all of its range.
    widening = np.where(two_valued(rows[kept]), 1, _widening(without_levels(series, modes)))
    return Dependence(SERIAL, copies, modes[nearest], widening)


def _widening(series: np.ndarray) -> np.ndarray:
    """How many times as far as in this period each centred column may stray in the next.

    In n more steps, a random walk gains n (1 - ρ²) times its variance. A column is taken for one as far as
    it is smooth, with ρ near 1, and slow, with its variance in the few longest waves.
    """
    n_rows, correlations = len(series), np.fmax(_correlations(series), 0)
    slow = ratio(((cosines(n_rows, _SLOW_WAVES).T @ series) ** 2).sum(axis=0), (series**2).sum(axis=0))
    slow = np.fmax((n_rows * slow - _SLOW_WAVES) / (n_rows - _SLOW_WAVES), 0)  # beyond chance
    gain = np.fmin(n_rows * (1 - correlations**2), _MOST_GAIN)
    # The folds already allow for as much again as the column's own variance.
    own = np.sqrt(np.fmax(_MARGIN**2 * gain * (slow * correlations**2) ** 3, 1))
    # Where most columns drift, an equally smooth one that stayed put was only lucky.
    return np.fmax(own, np.median(own) * correlations**6)


def _copies(rows: np.ndarray, row_weights: np.ndarray | None) -> np.ndarray | None:
    """Each first row's weight with its copies', unless columns so coarse make fresh rows repeat too."""
    _, first, groups = np.unique(fingerprints(rows), return_index=True, return_inverse=True)
    if len(first) > (1 - _LEAST_COPIES) * len(rows):
        return None
    n, by_chance = len(first), len(first) / 2  # the pairs for each row that independent columns would make
    for column in rows[first].T:
        by_chance *= np.square(np.unique(column, return_counts=True)[1] / n).sum()
    if by_chance > _LEAST_COPIES:
        return None
    copies = np.zeros(len(rows))
    copies[first] = np.bincount(groups, row_weights)
    return copies


def _standardized(rows: np.ndarray) -> np.ndarray:
    """Z-scores without the farthest values, and 0 for a missing one."""
    rows = np.where(np.isinf(rows), np.nan, rows)  # the training refuses it
    rows = rows.clip(-passed_by(-rows, _CLIPPED_SHARE), passed_by(rows, _CLIPPED_SHARE))
    rows = ratio(rows, np.fmax.reduce(np.abs(rows)))  # keeps the squares finite
    rows = np.nan_to_num(rows - column_means(rows, np.ones(len(rows))))
    return np.nan_to_num(ratio(rows, rows.std(axis=0)))


def _correlations(series: np.ndarray) -> np.ndarray:
    """Each centred column's correlation with the row before."""
    return np.nan_to_num(ratio(np.einsum("ij,ij->j", series[1:], series[:-1]), (series**2).sum(axis=0)))


def _correlated(series: np.ndarray, n_tested: int | None = None) -> np.ndarray:
    """Which columns follow the row before. The test is self-normalized, so two rare values fail it."""
    products = series[1:] * series[:-1]
    scores = ratio(products.sum(axis=0), np.sqrt(np.einsum("ij,ij->j", products, products)))
    bound = NormalDist().inv_cdf(1 - _FALSE_FINDS / (n_tested or series.shape[1]))
    return (scores > bound) & (_correlations(series) > _LEAST_CORRELATION)


def _is_serial(series: np.ndarray, n_tested: int) -> bool:
    """Whether more is going on than sorting by a column, or sudden changes from one class to the next."""
    steps = np.sign(np.diff(series, axis=0))
    moves = np.abs(steps).sum(axis=0)
    keys = (np.abs(steps.sum(axis=0)) > (2 * _SORTED_SHARE - 1) * moves) & (moves >= _FEWEST_ROWS)
    if keys.any():
        series = series[:, ~keys] - series[:, keys] @ np.linalg.lstsq(series[:, keys], series[:, ~keys])[0]
        if keys.all() or not _correlated(series, n_tested).any():
            return False
    pieces = np.searchsorted(level_changes(series), np.arange(len(series)), "right")
    rest = without_levels(series, pieces)
    if (_correlated(rest, n_tested) & (_correlations(rest) > _MOST_WITHIN_CLASS)).any():
        return True
    if keys.any():
        return False  # the other columns may follow the key along any curve
    # Steps can follow a slow drift too, but as many smooth waves follow it better.
    by_waves = ((cosines(len(series), pieces[-1]).T @ series) ** 2).sum(axis=0)
    gains = np.nan_to_num(ratio(by_waves - ((series - rest) ** 2).sum(axis=0), rest.var(axis=0)))
    return bool(gains.max() > _LEAST_GAIN or gains.sum() > 0)
