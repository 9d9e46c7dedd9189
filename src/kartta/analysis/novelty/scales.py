"""How large a residual is normal in each column."""

from statistics import NormalDist

import numpy as np

from kartta.analysis.novelty.score import Space
from kartta.analysis.robust import centres_and_spreads
from kartta.analysis.summaries import column_means, passed_by

TAIL_ROWS = 3  # a tail is measured no farther out than this many rows
_LEAST_RESIDUAL = 0.3  # of a column's spread; or the columns that a map fits well would take all the blame


def column_spreads(rows: np.ndarray, space: Space) -> np.ndarray:
    """A positive deviation for each column, in restored units, which a few wild values cannot inflate.

    A column that mostly holds one value has no spread to speak of. It gets at least the usual one on the map.
    """
    points, restore = space.compared(rows), space.restore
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
    by_tail = passed_by(sizes, tail) / NormalDist().inv_cdf(1 - tail / 2)
    by_squares = np.sqrt(column_means(np.minimum(sizes, 1e150) ** 2, np.ones(len(sizes))))
    relative = np.fmax(np.fmax(by_tail, by_squares), _LEAST_RESIDUAL)
    # A map of fewer rows fits them closer in every column, which must not count.
    return spreads * np.fmax(relative / np.median(relative), 1)
