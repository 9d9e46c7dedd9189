"""What a row's recent past adds in a series: small lasting shifts, stuck sensors and jumps.

The tests look back a fixed number of rows, so a series gets the same scores however it is cut.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from kartta.analysis.novelty.relations import Deviations, Relations
from kartta.analysis.summaries import ratio

WINDOW = 10  # rows in the moving mean
_STUCK = 3  # times the longest run of equal values in training
_JUMP = 2  # times the largest step in training
_BLOCK_ROWS = 2**14
_LONGEST_RUN = 1000  # a column that stands still for longer is not watched


@dataclass(frozen=True, eq=False)
class Recent:
    """The tests of the recent past.

    Attributes
    ----------
    relations : Relations
        Of the moving mean of the rows' residuals from their modes.
    reach : ndarray of shape (n_features,)
        The residual past which a row is scaled down in that mean, so that a spike leaves no trail.
    longest_runs : ndarray of shape (n_features,)
        A column that repeats one value for more rows than this is stuck. Infinite if it is not watched.
    largest_steps : ndarray of shape (n_features,)
        A column that moves farther than this from one row to the next has jumped. Infinite likewise.
    """

    relations: Relations
    reach: np.ndarray
    longest_runs: np.ndarray
    largest_steps: np.ndarray

    def deviations(self, residuals: np.ndarray, baselines: np.ndarray) -> Deviations:
        """Test the moving mean that ends at each row.

        Parameters
        ----------
        residuals : ndarray of shape (9 + n_rows, n_features)
            Of the rows and those before them, as `bounded` gives them; NaN before the series starts.
        baselines : ndarray of shape (n_rows, n_features)
            The means of the rows' modes.

        Returns
        -------
        Deviations
        """
        means = moving_means(residuals[lag : lag + len(residuals) + 1 - WINDOW] for lag in range(WINDOW))
        return self.relations.deviations(baselines + means, baselines + self.relations.centres)


def bounded(residuals: np.ndarray, reach: np.ndarray) -> np.ndarray:
    """Each row scaled down until no cell is past `reach`. Clipping single cells would break relations."""
    return residuals / np.fmax(np.fmax.reduce(np.abs(residuals) / reach, axis=1, keepdims=True), 1)


def moving_means(lagged: Iterable[np.ndarray]) -> np.ndarray:
    """The mean of a window's residuals, from the oldest to the row's own, in the columns that the row has.

    A window with gaps is noisier, so its mean is shrunk to the deviation of a full one.
    """
    sums = counts = np.zeros(1)
    for residuals in lagged:
        known = ~np.isnan(residuals)
        sums, counts = sums + np.where(known, residuals, 0), counts + known
    return ratio(sums, np.sqrt(counts * WINDOW) * known)


def run_lengths(points: np.ndarray, last: np.ndarray, runs: np.ndarray) -> np.ndarray:
    """For how many rows each cell has held its value, given the row before them and its own run lengths."""
    steps = np.arange(1, len(points) + 1)[:, None]
    starts = np.where(points == np.vstack([last, points[:-1]]), -runs, steps - 1)
    return steps - np.maximum.accumulate(starts, axis=0)


def runs_and_steps(rows: np.ndarray, restored: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """The longest run and the largest step that each column of a training series is later allowed."""
    last, runs = np.full(rows.shape[1], np.nan), np.zeros((1, rows.shape[1]), int)
    longest, largest = np.zeros((2, rows.shape[1]))
    for start in range(0, len(rows), _BLOCK_ROWS):
        points = restored(rows[start : start + _BLOCK_ROWS])
        runs, steps = run_lengths(points, last, runs[-1]), np.abs(np.diff(points, axis=0, prepend=[last]))
        longest, largest, last = (
            np.fmax(longest, runs.max(axis=0)),
            np.fmax(largest, np.fmax.reduce(steps)),
            points[-1],
        )
    watched = longest <= min(_LONGEST_RUN, len(rows) / 20)
    return np.where([watched, watched & (largest > 0)], [_STUCK * longest + 1, _JUMP * largest], np.inf)
