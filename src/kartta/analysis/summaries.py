"""Weighted summaries of columns with gaps."""

import numpy as np
from numpy.typing import ArrayLike


def ratio(top: ArrayLike, bottom: ArrayLike) -> np.ndarray:
    """top / bottom, and NaN where there is nothing to divide by."""
    return np.divide(top, np.where(np.greater(bottom, 0), bottom, np.nan))


def column_means(values: np.ndarray, row_weights: np.ndarray) -> np.ndarray:
    """The weighted mean of the values that each column has."""
    known = ~np.isnan(values)
    return ratio(row_weights @ np.where(known, values, 0), row_weights @ known)


def upper_quantile(values: np.ndarray, tail: float, row_weights: np.ndarray) -> float:
    """The level that a fresh value passes with chance `tail`; NaN if there are no values.

    The k-th largest of n values is passed with chance k / (n + 1). Between them it is linear.
    """
    known = ~np.isnan(values)
    if not known.any():
        return np.nan
    order = np.argsort(-values[known])
    counts = row_weights[known][order] / row_weights[known].mean()
    chances = (counts.cumsum() - counts / 2 + 0.5) / (len(order) + 1)
    return float(np.interp(tail, chances, values[known][order]))


def tied_ranks(values: np.ndarray, row_weights: np.ndarray) -> np.ndarray:
    """For each value, the share of the weight below it and half of that equal to it, less 1/2."""
    levels = np.unique(values, return_inverse=True)[1]
    mass = np.bincount(levels, row_weights)
    return ((mass.cumsum() - mass / 2) / mass.sum() - 0.5)[levels]


def group_sums(per_unit: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Add up the first axis by group. Group -1 is left out."""
    sums = np.zeros((groups.max() + 2, *per_unit.shape[1:]))
    np.add.at(sums, groups, per_unit)
    return sums[:-1]


def passed_by(values: np.ndarray, share: float) -> np.ndarray:
    """In each column, the value that this share of those present exceed; NaN if none is."""
    ordered = np.sort(np.vstack([values, np.full(values.shape[1], np.nan)]).T)
    counts = len(values) - np.isnan(values).sum(axis=0)
    return ordered[np.arange(len(ordered)), counts - 1 - (share * counts).astype(int)]
