"""The directions along which rows vary most: their principal components, told in the columns' names."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy

from kartta.analysis.points import as_points
from kartta.analysis.summaries import column_means, ratio
from kartta.engine import Metric
from kartta.wording import joined, quoted_if_ambiguous

NO_GRADIENT = "No direction stands out: none holds clearly more of the variance than it would in noise."
_MOST_AXES, _MOST_NAMED = 3, 4
_TRACY_WIDOM_99 = 2.02
_LEAST_EXCESS = 1.25  # in a large table, a trifle beats chance


class Axes(NamedTuple):
    """The first principal components of some rows, in units that make their total variance 1."""

    variances: np.ndarray  # of each feature
    loadings: np.ndarray  # axes × features; a row's squares add up to the variance along its axis
    n_rows: float  # Kish's effective number


class Gradient(NamedTuple):
    """A direction along which the rows vary more than independent columns would.

    Attributes
    ----------
    share : float
        Its share of the variance of the scaled rows.
    correlations : dict of str to float
        The columns that follow it, strongest first: those with at least half the strongest's correlation.
    """

    share: float
    correlations: dict[str, float]

    @property
    def sentence(self) -> str:
        """Such as "depth and flow rise as pH falls"."""
        rising = [name for name, r in self.correlations.items() if r > 0]
        falling = [name for name, r in self.correlations.items() if r < 0]
        if falling:
            return f"{_phrase(rising, 'rise')} as {_phrase(falling, 'fall')}"
        return f"{_phrase(rising, 'rise')} {'together' if len(rising) > 1 else 'by itself'}"


def principal_axes(rows: np.ndarray, mass: np.ndarray, metric: Metric) -> Axes:
    """The axes of the rows themselves. A map's weights would not do: even in noise, they lie in a sheet."""
    points, mass = as_points(rows, metric), mass / mass.sum()
    # Gaps count as the mean and each column keeps its variance, so they weaken gradients and make none.
    present = mass @ ~np.isnan(points)
    spread = np.nan_to_num((points - column_means(points, mass)) * np.sqrt(ratio(mass[:, None], present)))
    spread /= np.linalg.norm(spread) or 1
    is_wide, side = spread.shape[1] > len(spread), min(spread.shape)
    products = spread @ spread.T if is_wide else spread.T @ spread
    values, vectors = scipy.linalg.eigh(products, subset_by_index=(max(side - _MOST_AXES, 0), side - 1))
    loadings = vectors.T @ spread if is_wide else (vectors * np.sqrt(np.maximum(values, 0))).T
    return Axes((spread**2).sum(axis=0), loadings[::-1], float(1 / (mass @ mass)))


def describe_gradients(axes: Axes, names: Sequence[str], n_extra: int = 0) -> list[Gradient]:
    """The axes that stand out from noise. `n_extra` features are further levels of categorical columns."""
    n_columns = max(int(np.count_nonzero(axes.variances)) - n_extra, 2)
    least = max(_noise_edge(axes.n_rows, n_columns), _LEAST_EXCESS) / n_columns
    gradients = []
    for loadings in axes.loadings:
        if (share := float(loadings @ loadings)) > least:
            r = np.nan_to_num(ratio(loadings, np.sqrt(axes.variances)))
            order = np.argsort(-np.abs(r).round(9), kind="stable")  # ties keep the table's order
            r *= np.sign(r[order[0]])
            following = order[np.abs(r[order]) >= r[order[0]] / 2]
            gradients.append(Gradient(share, {names[j]: float(r[j]) for j in following}))
    return gradients


def _noise_edge(n_rows: float, n_columns: int) -> float:
    """The variance that the first axis of unit noise passes once in 100 tables (Johnstone 2001)."""
    n, p = math.sqrt(max(n_rows - 1, 1)), math.sqrt(n_columns)
    return (n + p) * (n + p + _TRACY_WIDOM_99 * (1 / n + 1 / p) ** (1 / 3)) / n**2


def _phrase(names: list[str], verb: str) -> str:
    shown = list(map(quoted_if_ambiguous, names))
    if len(shown) > _MOST_NAMED + 1:
        shown[_MOST_NAMED:] = [f"{len(shown) - _MOST_NAMED:,} more"]
    return f"{joined(shown)} {verb}{'s' * (len(names) == 1)}"
