"""Bounded samples of rows, their folds, and maps trained again without each fold.

A sample is drawn and shuffled by what its rows hold, never by where they stand, so all that is
computed from it is the same for the rows in any order.
"""

import sys
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from kartta.analysis.summaries import column_means
from kartta.engine import stratified_indices
from kartta.errors import DataError

Train = Callable[[np.ndarray, np.ndarray | None], np.ndarray]  # rows and their weights, to a map's weights
Splitter = Callable[[np.ndarray, int], np.ndarray]  # positions and a number of folds, to each row's fold
_BLOCK_ROWS, _BLOCK_CELLS = 4096, 2**15


class Budget(NamedTuple):
    """How large a sample may be. A wide table gives fewer rows."""

    most_rows: int
    most_cells: int = sys.maxsize
    least_rows: int = 1

    def share(self, n_rows: int, n_columns: int) -> float:
        """The share of a table's rows that fit; over 1 for a small table."""
        return min(self.most_rows, max(self.least_rows, self.most_cells // n_columns)) / n_rows

    def positions(self, n_rows: int, n_columns: int, seed: int) -> np.ndarray:
        """The rising positions of an even sample."""
        return stratified_indices(n_rows, self.share(n_rows, n_columns), seed)


TABLE_BUDGET = Budget(
    100_000, 2_000_000, 200
)  # for roles and scaling; the table workflow takes the next three from it
FEATURE_BUDGET = Budget(100_000, 4_000_000, 200)  # the same sample, once categories have become features
CLUSTER_BUDGET = Budget(5_000, 5_000_000)
OUTER_BUDGET = Budget(2_000, 2_000_000)  # the farthest rows, among which rare groups are sought
TRUST_BUDGET = Budget(20_000, 2_000_000)
# These two are taken from the sample for trust.
SILHOUETTE_BUDGET = Budget(1_000, 300_000, 200)
GRADIENT_BUDGET = Budget(5_000, 500_000, 200)
NOVELTY_BUDGET = Budget(20_000)
INDICATOR_BUDGET = Budget(2_000, 1_000_000, 200)  # the rows that are shuffled to test indicator species
DISPLAY_BUDGET = Budget(20_000, 2_000_000, 200)  # the assigned rows that are kept to be shown


class Subsample(NamedTuple):
    """Some rows as float64 in random order, their weights if they have any, and where they came from."""

    rows: np.ndarray
    row_weights: np.ndarray | None
    positions: np.ndarray

    @classmethod
    def draw(cls, rows: np.ndarray, row_weights: np.ndarray | None, budget: Budget, seed: int) -> "Subsample":
        """As many of the rows that have any weight as the budget allows."""
        order = _content_order(rows, row_weights)
        if row_weights is not None:
            order = order[row_weights[order] > 0]
        if len(order):
            order = order[budget.positions(len(order), rows.shape[1], seed)]
        chosen = np.random.default_rng(seed).permutation(order)
        weights = None if row_weights is None else row_weights[chosen]
        return cls(np.asarray(rows[chosen], dtype=float), weights, chosen)

    @property
    def mass(self) -> np.ndarray:
        """Each row's weight; 1 where none was given."""
        return np.ones(len(self.rows)) if self.row_weights is None else self.row_weights

    def where(self, kept: np.ndarray) -> "Subsample":
        weights = None if self.row_weights is None else self.row_weights[kept]
        return Subsample(self.rows[kept], weights, self.positions[kept])

    def within(self, budget: Budget) -> "Subsample":
        """The first rows that fit a smaller budget, which are as random as any."""
        n_rows = len(self.rows)
        return self.where(np.arange(n_rows) < round(n_rows * budget.share(*self.rows.shape)))

    def split(self, splitter: Splitter, n_folds: int) -> np.ndarray:
        """Each row's fold, numbered from 0 without gaps."""
        names, folds = np.unique(splitter(self.positions, n_folds), return_inverse=True)
        if len(names) < 2:
            raise DataError("The rows must fall into at least 2 folds, so they need at least 2 groups.")
        return folds


def shuffled_folds(positions: np.ndarray, n_folds: int) -> np.ndarray:
    """Deal rows into folds at random: the splitter for independent rows.

    Parameters
    ----------
    positions : ndarray of shape (n_sampled,)
        Where each sampled row stands among the rows given. The sample is already in random order.
    n_folds : int
        The most folds to make.

    Returns
    -------
    ndarray of shape (n_sampled,)
        Each row's fold, from 0.
    """
    return np.arange(len(positions)) % n_folds


def contiguous_folds(positions: np.ndarray, n_folds: int) -> np.ndarray:
    """Cut rows into unbroken stretches: the splitter for rows in time order.

    Parameters
    ----------
    positions : ndarray of shape (n_sampled,)
        Where each sampled row stands among the rows given.
    n_folds : int
        The most folds to make.

    Returns
    -------
    ndarray of shape (n_sampled,)
        Each row's fold, from 0 for the earliest.
    """
    return np.argsort(np.argsort(positions)) * min(n_folds, len(positions)) // len(positions)


def group_folds(groups: ArrayLike) -> Splitter:
    """Make a splitter that keeps each group, such as a patient or a site, within one fold.

    Parameters
    ----------
    groups : array-like of shape (n_rows,)
        The group of each row.

    Returns
    -------
    callable
        A splitter, which balances the folds as scikit-learn's `GroupKFold` does.
    """
    from sklearn.model_selection import GroupKFold  # slow to import, and seldom needed

    def split(positions: np.ndarray, n_folds: int) -> np.ndarray:
        names, codes = np.unique(np.asarray(groups)[positions], return_inverse=True)
        if len(names) <= n_folds:
            return codes
        folds = np.empty(len(codes), int)
        for fold, (_, held) in enumerate(GroupKFold(n_folds).split(codes, groups=codes)):
            folds[held] = fold
        return folds

    return split


def refit_by_fold(
    train: Train, sample: Subsample, folds: np.ndarray, excluded: np.ndarray | None = None
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For one fold after another, which rows it holds, and the weights of a map trained on the others."""
    for fold in np.unique(folds):
        yield folds == fold, refit(train, sample, folds != fold, excluded)


def refit(train: Train, sample: Subsample, among: np.ndarray, excluded: np.ndarray | None) -> np.ndarray:
    """The weights of a map trained on some of a sample, less the `excluded` rows if that leaves any."""
    if excluded is not None and (among & ~excluded).any():
        among = among & ~excluded
    rows, row_weights, _ = sample.where(among)
    # A fold can take away all the values of a sparse column, which training would refuse.
    empty = np.isnan(rows).all(axis=0)
    rows[:, empty] = np.nan_to_num(column_means(sample.rows[:, empty], np.ones(len(among))))
    return train(rows, row_weights)


def fingerprints(rows: np.ndarray) -> np.ndarray:
    """A 64-bit hash of each row."""
    keys, step = np.empty(len(rows), np.uint64), max(1, _BLOCK_CELLS // rows.shape[1])
    salts = np.random.default_rng(0).integers(2**64, size=rows.shape[1], dtype=np.uint64)
    for start in range(0, len(rows), step):
        cells = np.asarray(rows[start : start + step], float).view(np.uint64) ^ salts
        for _ in range(2):  # once would carry a change of sign to too few bits
            cells ^= cells >> np.uint64(32)
            cells *= np.uint64(0x9E3779B97F4A7C15)
        keys[start : start + step] = np.einsum("ij->i", cells ^ (cells >> np.uint64(32)))
    return keys


def _content_order(rows: np.ndarray, row_weights: np.ndarray | None) -> np.ndarray:
    """The rows' positions, sorted along one fixed direction.

    Scaling a shuffled table changes its last bits, which would change every hash but leaves this order
    alone. The asinh keeps a huge value from drowning the rest of its row, and the hash only breaks ties.
    """
    direction, heights = np.random.default_rng(0).normal(size=rows.shape[1]), np.empty(len(rows))
    for start in range(0, len(rows), _BLOCK_ROWS):
        block = np.arcsinh(rows[start : start + _BLOCK_ROWS], dtype=float, order="C")
        block[~np.isfinite(block)] = np.pi  # any value that data seldom holds
        heights[start : start + _BLOCK_ROWS] = np.einsum("ij,j", block, direction)  # BLAS rounds by position
    # A stable sort by several keys takes four times as long, so only the ties get one.
    order = np.argsort(heights)
    level = np.diff(heights[order], prepend=np.nan, append=np.nan) == 0
    places = np.flatnonzero(level[1:] | level[:-1])
    tied = np.sort(order[places])
    keys = [*([] if row_weights is None else [row_weights[tied]]), fingerprints(rows[tied]), heights[tied]]
    order[places] = tied[np.lexsort(keys)]
    return order
