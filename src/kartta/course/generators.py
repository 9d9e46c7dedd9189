"""Synthetic data with known classes.

Each function returns a DataFrame with one sample to a row. Its last column, `class`, is the true
class, counted from 1; data that is a single cloud has class 1 throughout.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from kartta.errors import UsageError
from kartta.limits import MAX_GENERATED_CELLS
from kartta.options import check_count, check_number
from kartta.wording import option

CLASS = "class"
BANDS = ((0.0, 0.1), (0.5, 0.6), (0.8, 1.0))
UNIT_SQUARE = ((0, 1), (0, 1))
Seed = int | np.random.Generator


def gaussian_clusters(
    clusters: int = 5,
    points: int = 10,
    std_dev: float = 0.5,
    bounds: ArrayLike = ((0.5, 1.5), (-1, 5)),
    *,
    seed: Seed = 0,
) -> pd.DataFrame:
    """Gaussian clusters around random centres.

    Parameters
    ----------
    clusters : int, default=5
        How many clusters.
    points : int, default=10
        The points in each cluster.
    std_dev : float, default=0.5
        The standard deviation of each cluster.
    bounds : array-like of shape (n_features, 2), default=((0.5, 1.5), (-1, 5))
        A (min, max) for each column, within which the centres are drawn.
    seed : int or numpy.random.Generator, default=0
        The source of random numbers.

    Returns
    -------
    pandas.DataFrame
        A row for each sample, with its true ``class`` last.

    Examples
    --------
    >>> from kartta.course.generators import gaussian_clusters
    >>> table = gaussian_clusters(clusters=3, points=10)
    >>> table.shape, list(table)
    ((30, 3), ['x', 'y', 'class'])
    """
    check_count(option("clusters"), clusters)
    rng = np.random.default_rng(seed)
    centres = rectangle(clusters, bounds, seed=rng).drop(columns=CLASS)
    return clusters_around(centres, points, std_dev, seed=rng)


def clusters_around(centres: ArrayLike, points: int, std_dev: float, *, seed: Seed = 0) -> pd.DataFrame:
    """Gaussian clusters around given centres. Of C clusters, row j belongs to number j mod C + 1.

    Parameters
    ----------
    centres : array-like of shape (n_clusters, n_features)
        The centre of each cluster.
    points : int
        The points in each cluster.
    std_dev : float
        The standard deviation of each cluster.
    seed : int or numpy.random.Generator, default=0
        The source of random numbers.

    Returns
    -------
    pandas.DataFrame
        A row for each sample, with its true ``class`` last.
    """
    centres = np.atleast_2d(np.asarray(centres, float))
    check_count(option("points"), points)
    check_number(option("std_dev"), std_dev)
    _check_size(points * len(centres), centres.shape[1])
    classes = np.tile(np.arange(len(centres)), points)
    return _frame(np.random.default_rng(seed).normal(centres[classes], std_dev), classes)


def skewed_line(points: int = 1000, *, seed: Seed = 0) -> pd.DataFrame:
    """Numbers on [0, 1] that are densest at 0: the squares of uniform ones.

    Parameters
    ----------
    points : int, default=1000
        How many points.
    seed : int or numpy.random.Generator, default=0
        The source of random numbers.

    Returns
    -------
    pandas.DataFrame
        A row for each sample, with its true ``class`` last.
    """
    return _frame(_uniform(points, 1, seed) ** 2)


def rectangle(points: int = 1000, bounds: ArrayLike = UNIT_SQUARE, *, seed: Seed = 0) -> pd.DataFrame:
    """Points spread uniformly over a rectangle or box.

    Parameters
    ----------
    points : int, default=1000
        How many points.
    bounds : array-like of shape (n_features, 2), default=((0, 1), (0, 1))
        A (min, max) for each column.
    seed : int or numpy.random.Generator, default=0
        The source of random numbers.

    Returns
    -------
    pandas.DataFrame
        A row for each sample, with its true ``class`` last.
    """
    low, high = _checked_ranges(bounds).T
    return _frame(low + (high - low) * _uniform(points, len(low), seed))


def arc(points: int = 200, *, seed: Seed = 0) -> pd.DataFrame:
    """Points spread uniformly along the first quarter of the unit circle.

    Parameters
    ----------
    points : int, default=200
        How many points.
    seed : int or numpy.random.Generator, default=0
        The source of random numbers.

    Returns
    -------
    pandas.DataFrame
        A row for each sample, with its true ``class`` last.
    """
    angles = _uniform(points, 1, seed) * np.pi / 2
    return _frame(np.hstack([np.cos(angles), np.sin(angles)]))


def banded_situations(ranges: ArrayLike = UNIT_SQUARE, points: int = 10, *, seed: Seed = 0) -> pd.DataFrame:
    """Rows in each combination of the low, middle and high bands of m ranges: 3^m classes.

    Parameters
    ----------
    ranges : array-like of shape (m, 2), default=((0, 1), (0, 1))
        A (min, max) for each variable.
    points : int, default=10
        The rows in each combination.
    seed : int or numpy.random.Generator, default=0
        The source of random numbers.

    Returns
    -------
    pandas.DataFrame
        A row for each sample, with its true ``class`` last.
    """
    low, high = _checked_ranges(ranges).T
    check_count(option("points"), points)
    n_classes = len(BANDS) ** len(low)
    draws = _uniform(points * n_classes, len(low), seed)
    classes = np.repeat(np.arange(n_classes), points)
    start, end = np.array(BANDS)[np.array(np.unravel_index(classes, (len(BANDS),) * len(low)))].T
    values = low + (high - low) * (start + (end - start) * draws)
    return _frame(values, classes, [f"x{i + 1}" for i in range(len(low))])


def curve_families(
    curves: int = 10, values: int = 12, noise: float = 0.03, *, seed: Seed = 0
) -> pd.DataFrame:
    """Rising, peaking and decaying curves on [0, 1], each with its own height and pace.

    Parameters
    ----------
    curves : int, default=10
        The curves in each of the three families.
    values : int, default=12
        The numbers in each row.
    noise : float, default=0.03
        The standard deviation of the Gaussian noise on every value.
    seed : int or numpy.random.Generator, default=0
        The source of random numbers.

    Returns
    -------
    pandas.DataFrame
        A row for each sample, with its true ``class`` last.
    """
    check_count(option("curves"), curves)
    check_count(option("values"), values, least=2)
    check_number(option("noise"), noise)
    _check_size(3 * curves, values)
    rng = np.random.default_rng(seed)
    height, pace = rng.uniform(0.85, 1.15, (2, 3, curves, 1))
    rising, peaking, decaying = pace * np.linspace(0, 1, values)
    shapes = [1 - np.exp(-3 * rising), np.exp(-(((peaking - 0.45) / 0.22) ** 2)), np.exp(-3 * decaying)]
    rows = rng.normal(height * shapes, noise).reshape(-1, values)
    return _frame(rows, np.repeat(np.arange(3), curves), [f"f{i + 1}" for i in range(values)])


# A typical level of each variable in clean water, and how its logarithm answers to sewage, to
# salty discharge, to the way downstream and to summer. The figures are invented.
_RIVER = {
    "temperature °C": (12.0, 0.02, 0.03, 0.25, 0.25),
    "pH": (7.7, -0.05, 0.06, 0.01, 0.01),
    "oxygen mg/L": (10.0, -0.6, -0.05, -0.1, -0.08),
    "BOD mg/L": (2.0, 1.3, 0.1, 0.2, 0.05),
    "ammonium mg/L": (0.2, 1.5, 0.2, 0.1, 0.0),
    "nitrate mg/L": (3.0, 0.3, 0.1, 1.0, -0.08),
    "phosphate mg/L": (0.1, 1.1, 0.0, 0.6, 0.03),
    "chloride mg/L": (25.0, 0.2, 1.3, 0.3, 0.0),
    "conductivity µS/cm": (380.0, 0.15, 0.9, 0.25, 0.02),
}
_REACHES = ((0, 0, 0), (0.1, 0.1, 0.7), (1, 0.1, 0.4), (0.3, 1, 0.6), (0.55, 0.5, 1.3))


def river_survey(samples: int = 88, *, seed: Seed = 0) -> pd.DataFrame:
    """Nine variables of an invented river, in mixed units.

    Parameters
    ----------
    samples : int, default=88
        How many samples.
    seed : int or numpy.random.Generator, default=0
        The source of random numbers.

    Returns
    -------
    pandas.DataFrame
        A row for each sample, with its ``station``, 1 to 15, last.
    """
    check_count(option("samples"), samples)
    _check_size(samples, len(_RIVER))
    rng = np.random.default_rng(seed)
    stations = np.arange(samples) * 15 // samples
    causes = np.column_stack(
        [rng.normal(np.array(_REACHES)[stations // 3], 0.07), rng.uniform(-1, 1, samples)]
    )
    profile = np.array(list(_RIVER.values()))
    levels, effects = profile[:, 0], profile[:, 1:]
    values = levels * np.exp(rng.normal(causes @ effects.T, 0.05 * np.abs(effects).sum(axis=1)))
    return _frame(values.round(3), stations, list(_RIVER)).rename(columns={CLASS: "station"})


def _checked_ranges(ranges: ArrayLike) -> np.ndarray:
    """Ranges as an array with one (min, max) row for each input."""
    try:
        pairs = np.atleast_2d(np.asarray(ranges, float))
    except (TypeError, ValueError):
        pairs = np.empty(0)
    if pairs.shape[1:] != (2,) or not np.isfinite(pairs).all() or (pairs[:, 0] > pairs[:, 1]).any():
        raise UsageError(f"Ranges must be one (min, max) pair for each input, not {ranges!r}.")
    return pairs


def _uniform(points: int, n_columns: int, seed: Seed) -> np.ndarray:
    check_count(option("points"), points)
    _check_size(points, n_columns)
    return np.random.default_rng(seed).random((points, n_columns))


def _check_size(n_rows: int, n_columns: int) -> None:
    if n_rows * n_columns > MAX_GENERATED_CELLS:
        raise UsageError(
            f"{n_rows:,} rows of {n_columns:,} columns pass the limit of {MAX_GENERATED_CELLS:,} values."
        )


def _frame(values: np.ndarray, classes: np.ndarray | int = 0, names: Sequence[str] = ()) -> pd.DataFrame:
    n_columns = values.shape[1]
    names = names or (list("xyz"[:n_columns]) if n_columns <= 3 else [f"x{i + 1}" for i in range(n_columns)])
    return pd.DataFrame(values, columns=names).assign(**{CLASS: classes + 1})
