"""Where a series changes its level, and the operating modes between its sudden jumps."""

import heapq
import math

import numpy as np
import scipy

from kartta.analysis.summaries import group_sums, ratio

_SHORTEST = 5  # rows between changes
_WINDOWS = (2, 8, 32)  # rows on either side of a jump
_LEAST_JUMP = 6  # deviations of the same contrast along the series
_MODES_APART = 3  # deviations within a stretch, in some column
_LEAST_MODE = 0.03  # of the rows


def level_changes(series: np.ndarray) -> np.ndarray:
    """Where each new mean starts, by binary segmentation, stopped by BIC or at √n pieces."""
    n_rows, n_columns = series.shape
    sums = np.vstack([np.zeros(n_columns), ratio(series, _noise(series)).cumsum(axis=0)])
    penalty = (n_columns + 2) * math.log(n_rows)
    changes: list[int] = []
    queue: list[tuple[float, int, int, int]] = []

    def consider(start: int, stop: int) -> None:
        before = np.arange(_SHORTEST, stop - start - _SHORTEST + 1)
        if len(before):
            shares = before / (stop - start)
            excess = sums[start + before] - sums[start] - shares[:, None] * (sums[stop] - sums[start])
            gains = np.einsum("ij,ij->i", excess, excess) / (before * (1 - shares))
            if gains.max() > penalty:
                heapq.heappush(queue, (-gains.max(), start, start + int(before[gains.argmax()]), stop))

    consider(0, n_rows)
    while queue and len(changes) + 1 < math.isqrt(n_rows):
        _, start, change, stop = heapq.heappop(queue)
        changes.append(change)
        consider(start, change)
        consider(change, stop)
    return np.array(sorted(changes), int)


def operating_modes(series: np.ndarray) -> np.ndarray:
    """Each row's mode, from 0. A drift has no sudden jump, so it stays within one mode."""
    changes = level_changes(series)
    pieces = np.searchsorted(changes[_are_jumps(series, changes)], np.arange(len(series)), "right")
    sizes, spreads = np.bincount(pieces), without_levels(series, pieces).std(axis=0)
    series = series / np.fmax(spreads, 1e-3)
    means, ends = group_sums(series, pieces) / sizes[:, None], sizes.cumsum()
    # The rows of a slow change-over would chain two modes together, so short pieces only follow.
    long = np.flatnonzero(sizes >= np.median(sizes[pieces]) / 3)
    gaps = scipy.spatial.distance.cdist(means, means[long], "chebyshev")
    alike, edge = gaps[long] < _MODES_APART, max(1, sizes[long].min() // 4)
    for n, (stop, start) in enumerate(zip(ends[long[:-1]], (ends - sizes)[long[1:]], strict=True)):
        # A drift that goes on where it left off was only disturbed.
        step = series[start : start + edge].mean(axis=0) - series[stop - edge : stop].mean(axis=0)
        alike[n, n + 1] |= np.abs(step).max() < _MODES_APART
    modes = scipy.sparse.csgraph.connected_components(alike, directed=False)[1]
    mass = np.bincount(modes, sizes[long])
    kept = mass[modes] >= min(max(_LEAST_MODE * len(series), 4 * _SHORTEST), mass.max())
    return np.unique(modes[kept][gaps[:, kept].argmin(axis=1)], return_inverse=True)[1][pieces]


def without_levels(series: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """The rows less the mean of their group. What is left of an exact step is rounding, and becomes 0."""
    rest = series - (group_sums(series, groups) / np.bincount(groups)[:, None])[groups]
    return np.where(np.abs(rest) > 1e-9, rest, 0)


def cosines(n_rows: int, n_waves: int) -> np.ndarray:
    """The slowest waves of the discrete cosine transform after the constant, as orthonormal columns."""
    angles = np.outer(np.arange(n_rows) + 0.5, np.arange(1, n_waves + 1)) * (np.pi / n_rows)
    return np.cos(angles) * math.sqrt(2 / n_rows)


def _noise(series: np.ndarray) -> np.ndarray:
    """Each column's deviation as the steps between neighbours show it."""
    return np.fmax(np.sqrt(np.mean(np.diff(series, axis=0) ** 2, axis=0) / 2), 1e-3)


def _are_jumps(series: np.ndarray, changes: np.ndarray) -> np.ndarray:
    """At which changes the rows just after differ from those just before far more than they usually do."""
    sums, sudden = np.vstack([np.zeros(series.shape[1]), series.cumsum(axis=0)]), np.zeros(len(changes), bool)
    for window in (window for window in _WINDOWS if 10 * window <= len(series)):
        contrasts = np.abs(sums[2 * window :] - 2 * sums[window:-window] + sums[: -2 * window]) / window
        usual = np.fmax(1.4826 * np.median(contrasts, axis=0), _noise(series) * math.sqrt(2 / window))
        inside = (window <= changes) & (changes <= len(series) - window)
        sudden[inside] |= (contrasts[changes[inside] - window] > _LEAST_JUMP * usual).any(axis=1)
    return sudden
