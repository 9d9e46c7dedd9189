"""Weighted summaries of columns with gaps."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

_BLOCK_CELLS = 2**15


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
    """Along the last axis, the share of the weight below each value and half of that equal to it, less 1/2.

    A missing value gets 0.
    """
    order = np.argsort(values)
    ordered = np.take_along_axis(values, order, axis=-1)
    weights = np.where(np.isnan(ordered), 0, row_weights[order])
    upto, is_first = weights.cumsum(axis=-1), np.ones(values.shape, bool)
    is_first[..., 1:] = ordered[..., 1:] != ordered[..., :-1]
    below = np.maximum.accumulate(np.where(is_first, upto - weights, 0), axis=-1)
    is_last = np.roll(is_first, -1, axis=-1)
    through = np.minimum.accumulate(np.where(is_last, upto, np.inf)[..., ::-1], axis=-1)[..., ::-1]
    ranks = np.empty(values.shape)
    np.put_along_axis(ranks, order, ratio((below + through) / 2, upto[..., -1:]) - 0.5, axis=-1)
    return np.where(np.isnan(values), 0, ranks)


def column_blocks(values: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
    """A table's columns as rows, as many at once as fit the cache: one if it is long, and many if wide."""
    step = max(1, _BLOCK_CELLS // max(1, len(values)))
    for start in range(0, values.shape[1], step):
        yield slice(start, start + step), np.ascontiguousarray(values[:, start : start + step].T, float)


def binned_sums(bins: np.ndarray, columns: np.ndarray, n_bins: int) -> np.ndarray:
    """The sums by bin of one of `column_blocks`, of shape (n_bins, n_columns)."""
    cells = bins if len(columns) == 1 else (bins + n_bins * np.arange(len(columns))[:, None]).ravel()
    return np.bincount(cells, columns.ravel(), n_bins * len(columns)).reshape(-1, n_bins).T


def group_sums(per_unit: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Add up the first axis by group. Group -1 is left out."""
    sums = np.zeros((groups.max() + 2, *per_unit.shape[1:]))
    np.add.at(sums, groups, per_unit)
    return sums[:-1]


def passed_by(values: np.ndarray, share: float) -> np.ndarray:
    """In each column, the value that this share of those present exceed; NaN if none is."""
    ordered = np.full((values.shape[1], len(values) + 1), np.nan)  # contiguous columns sort much faster
    ordered[:, :-1] = values.T
    ordered.sort()
    counts = len(values) - np.isnan(values).sum(axis=0)
    return ordered[np.arange(len(ordered)), counts - 1 - (share * counts).astype(int)]


def standardized_rows(rows: np.ndarray) -> np.ndarray:
    """Two such rows of n values lie √(2n(1 - r)) apart, where r is their correlation."""
    least, most = (ends.reduce(rows, axis=1, keepdims=True) for ends in (np.fmin, np.fmax))
    shares = (rows - least) / np.where(most > least, most - least, np.nan)
    counts = np.maximum(np.sum(~np.isnan(shares), axis=1, keepdims=True), 1)
    centred = shares - np.nansum(shares, axis=1, keepdims=True) / counts
    return centred / np.sqrt(np.nansum(centred**2, axis=1, keepdims=True) / counts)
