"""How large a residual is normal in each column."""

from statistics import NormalDist

import numpy as np

from kartta.analysis.novelty import Restore, restored
from kartta.analysis.summaries import column_means, ratio
from kartta.engine import Metric

TAIL_ROWS = 3  # a tail is measured no farther out than this many rows
_CLIPPED_SHARE = 0.1
_LEAST_RESIDUAL = 0.3  # of a column's spread; or the columns that a map fits well would take all the blame


def column_spreads(rows: np.ndarray, metric: Metric, restore: Restore | None) -> np.ndarray:
    """A positive deviation for each column, in restored units, which a few wild values cannot inflate.

    A column that mostly holds one value has no spread to speak of. It gets at least the usual one on the map.
    """
    points = restored(rows, metric, None)
    centres, spreads, tied = centres_and_spreads(points)
    usual = (
        np.median(spreads[spreads > 0]) if spreads.any() else np.ptp(np.nan_to_num(points), axis=0).max() or 1
    )
    if restore is not None:
        spreads = centres_and_spreads(restore(points))[1]
        usual = np.abs(np.subtract(*restore(np.array([centres + usual, centres]))))
    spreads = np.where(tied, np.fmax(spreads, usual), spreads)
    return np.where(spreads > 0, spreads, 1)


def residual_scales(sizes: np.ndarray, spreads: np.ndarray, rate: float) -> np.ndarray:
    """The spreads, widened where residuals are larger, or have a longer tail, than in the median column.

    Each column then raises about as many alarms, and a long tail in one hides no fault in another.
    """
    sizes = sizes / spreads
    tail = min(max(rate / sizes.shape[1], TAIL_ROWS / max(len(sizes), 1)), 0.3)
    by_tail = _passed_by(sizes, tail) / NormalDist().inv_cdf(1 - tail / 2)
    by_squares = np.sqrt(column_means(np.minimum(sizes, 1e150) ** 2, np.ones(len(sizes))))
    relative = np.fmax(np.fmax(by_tail, by_squares), _LEAST_RESIDUAL)
    # A map of fewer rows fits them closer in every column, which must not count.
    return spreads * np.fmax(relative / np.median(relative), 1)


def centres_and_spreads(points: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each column's median, its clipped deviation from that, and whether most values equal it."""
    centres = np.nan_to_num(_passed_by(points, 0.5))
    gaps, ones = np.abs(points - centres), np.ones(len(points))
    clip = _passed_by(gaps, _CLIPPED_SHARE)
    spreads = np.nan_to_num(clip * np.sqrt(column_means(ratio(np.minimum(gaps, clip), clip) ** 2, ones)))
    return centres, spreads, 2 * (gaps > 0).sum(axis=0) <= (gaps >= 0).sum(axis=0)


def _passed_by(values: np.ndarray, share: float) -> np.ndarray:
    """In each column, the value that this share of those present exceed; NaN if none is."""
    ordered = np.sort(np.vstack([values, np.full(values.shape[1], np.nan)]).T)
    counts = len(values) - np.isnan(values).sum(axis=0)
    return ordered[np.arange(len(ordered)), counts - 1 - (share * counts).astype(int)]
