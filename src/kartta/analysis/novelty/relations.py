"""How the columns go together, and how far a row breaks that.

With r = row - its mode's mean and P the inverse covariance of r, column j lies (P r)_j / P_jj from what
the other columns predict for it, which is z_j = (P r)_j / √P_jj deviations: a regression-adjusted
variable. The total is the Mahalanobis distance √(r' P r) over the root of the row's columns' loads, so
that a row which lacks the quiet columns seems no farther.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from kartta.analysis.summaries import column_means, ratio

_MOST_COLUMNS = 300
_ROWS_TO_A_COLUMN = 3  # with fewer, a covariance is mostly noise, and gives its rows away
_LEAST_LOAD = 0.05
RIDGE = 1e-5  # of a column's variance: no relation is trusted beyond 0.3% of its spread


class Deviations(NamedTuple):
    """Rows as one test sees them: each cell's `expected` value, its deviations from that, and their total."""

    observed: np.ndarray
    expected: np.ndarray
    sizes: np.ndarray
    total: np.ndarray

    @property
    def measures(self) -> np.ndarray:
        """The peak and the total of each row."""
        return np.array([np.fmax.reduce(np.ascontiguousarray(self.sizes.T)), self.total])


@dataclass(frozen=True, eq=False)
class Relations:
    """The means of the operating modes, and how rows vary about them.

    Attributes
    ----------
    centres : ndarray of shape (n_modes, n_features)
        A row belongs to the nearest, in `scales`.
    scales : ndarray of shape (n_features,)
        The unit of each column's residuals.
    precision : ndarray of shape (n_features, n_features)
        The inverse covariance of the residuals, in those units.
    loads : ndarray of shape (n_features,)
        Each column's usual part in the squared total, with a mean of 1.
    limits : ndarray of shape (2,)
        For the peak and the total.
    """

    centres: np.ndarray
    scales: np.ndarray
    precision: np.ndarray
    loads: np.ndarray
    limits: np.ndarray

    def baselines(self, points: np.ndarray) -> np.ndarray:
        """Find each row's mode.

        Parameters
        ----------
        points : ndarray of shape (n_rows, n_features)
            Rows in uncompressed units.

        Returns
        -------
        ndarray of shape (n_rows, n_features), or (1, n_features) if there is one mode
            The mean of each row's mode.
        """
        return nearest_centres(points, self.centres, self.scales)

    def deviations(self, points: np.ndarray, baselines: np.ndarray | None = None) -> Deviations:
        """Hold each cell against the others that its row has.

        Parameters
        ----------
        points : ndarray of shape (n_rows, n_features)
            Rows in uncompressed units.
        baselines : ndarray of shape (n_rows, n_features), optional
            By default the mean of each row's mode.

        Returns
        -------
        Deviations
        """
        residuals = (points - (self.baselines(points) if baselines is None else baselines)) / self.scales
        missing, precision = np.isnan(residuals), self.precision
        residuals.clip(-1e100, 1e100, out=residuals)
        residuals[missing] = 0
        pulls, weights = residuals @ precision, np.diag(precision)
        n_missing, loads = np.zeros(1, int), self.loads.sum()
        if missing.any():
            n_missing, loads = np.count_nonzero(missing, axis=1), ~missing @ self.loads
            weights = np.where(missing, np.nan, weights)
        # The precision of a row's own columns is the Schur complement of the missing ones.
        for count in np.unique(n_missing[(n_missing > 0) & (n_missing < len(precision))]):
            rows = np.flatnonzero(n_missing == count)
            gaps = missing[rows].nonzero()[1].reshape(-1, count)
            solved = np.linalg.solve(precision[gaps[:, :, None], gaps[:, None]], precision[gaps])
            pulls[rows] -= np.einsum("ik,ikj->ij", pulls[rows[:, None], gaps], solved)
            weights[rows] -= np.einsum("ikj,ikj->ij", precision[gaps], solved)
        total = np.sqrt(ratio(np.abs(np.einsum("ij,ij->i", pulls, residuals)), loads))
        offsets = ratio(pulls, weights)
        return Deviations(points, points - offsets * self.scales, np.abs(offsets) * np.sqrt(weights), total)


def can_learn(n_rows: int, n_columns: int) -> bool:
    """Whether a covariance is worth its cost, and rests on enough rows."""
    return n_columns <= _MOST_COLUMNS and n_rows >= _ROWS_TO_A_COLUMN * n_columns + 10


def as_loads(squares: np.ndarray) -> np.ndarray:
    """The columns' mean squares in proportion, with a mean of 1. None is so small as to leave no total."""
    loads = np.fmax(ratio(squares, np.nan_to_num(squares).mean()), _LEAST_LOAD)
    return loads / loads.mean()


def nearest_centres(points: np.ndarray, centres: np.ndarray, scales: np.ndarray) -> np.ndarray:
    """The centre that is nearest to each row, over the columns that it has."""
    if len(centres) == 1:
        return centres
    ours, theirs = (points - centres[0]) / scales, (centres - centres[0]) / scales
    known = ~np.isnan(ours)
    return centres[(known @ (theirs**2).T - 2 * np.where(known, ours, 0) @ theirs.T).argmin(axis=1)]


def mode_centres(points: np.ndarray, row_weights: np.ndarray, modes: np.ndarray) -> np.ndarray:
    """The mean of each mode that has rows."""
    centres = [column_means(points[modes == mode], row_weights[modes == mode]) for mode in np.unique(modes)]
    return np.where(np.isnan(centres), np.nan_to_num(column_means(points, row_weights)), centres)


def covariance(residuals: np.ndarray, row_weights: np.ndarray) -> np.ndarray:
    """Second moments, of the whole rows if most are whole. Zeros in gaps can only loosen a relation."""
    known = ~np.isnan(residuals)
    if 2 * (whole := known.all(axis=1)).sum() > len(whole):
        row_weights = row_weights * whole
    filled = np.where(known, residuals.clip(-1e100, 1e100), 0) * np.sqrt(row_weights)[:, None]
    filled = np.nan_to_num(ratio(filled, np.sqrt(row_weights @ known)))
    return filled.T @ filled


def precision_of(moments: np.ndarray, widening: np.ndarray, floors: np.ndarray) -> np.ndarray:
    """The inverse, once the columns' variances have grown by `widening`² and by `floors`.

    The growth has the columns' own correlation, so two sensors that drift together stay tied.
    """
    growth = np.sqrt(widening**2 - 1)
    moments = moments * (1 + np.outer(growth, growth)) + np.diag(floors)
    sizes = np.sqrt(np.where(np.diag(moments) > 0, np.diag(moments), 1))
    sizes = np.outer(sizes, sizes)
    return np.linalg.inv(moments / sizes + RIDGE * np.eye(len(moments))) / sizes
