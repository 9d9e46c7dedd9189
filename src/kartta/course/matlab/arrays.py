"""Samples in columns, and the one stream of random numbers that MATLAB scripts expect."""

import re
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from kartta.course import generators
from kartta.errors import DataError
from kartta.options import check_count

STREAM = np.random.default_rng(0)


def rng(seed: int) -> None:
    """Restart the random numbers of `nngenc`, `randtop` and `train`. They begin at seed 0.

    Parameters
    ----------
    seed : int
        The new seed.
    """
    check_count("The seed", seed, least=0)
    STREAM.bit_generator.state = np.random.default_rng(seed).bit_generator.state


def nngenc(bounds: ArrayLike, clusters: int, points: int, std_dev: float = 1) -> np.ndarray:
    """Gaussian clusters around random centres.

    Parameters
    ----------
    bounds : array-like of shape (n_inputs, 2)
        A [min, max] for each input, within which the centres are drawn.
    clusters : int
        How many clusters.
    points : int
        The points in each cluster.
    std_dev : float, default=1
        The standard deviation of each cluster.

    Returns
    -------
    ndarray of shape (n_inputs, clusters * points)
        The samples. The clusters take turns by column.
    """
    frame = generators.gaussian_clusters(clusters, points, std_dev, parsed(bounds, "bounds"), seed=STREAM)
    return frame.drop(columns=generators.CLASS).to_numpy().T.copy()


def minmax(P: ArrayLike) -> np.ndarray:
    """The range of each input.

    Parameters
    ----------
    P : array-like of shape (n_inputs, n_samples)
        Samples, one to a column.

    Returns
    -------
    ndarray of shape (n_inputs, 2)
        A [min, max] row for each input.
    """
    values = matrix(P, "P")
    return np.column_stack([np.nanmin(values, axis=1), np.nanmax(values, axis=1)])


def full(Y: Any) -> np.ndarray:
    """A sparse matrix as an ordinary array.

    Parameters
    ----------
    Y : array-like or sparse array
        A matrix, such as the result of `sim`.

    Returns
    -------
    ndarray
        The same values.
    """
    return Y.toarray() if sparse.issparse(Y) else np.asarray(parsed(Y, "Y"))


def vec2ind(Y: Any) -> np.ndarray:
    """The winners in the result of `sim`.

    Parameters
    ----------
    Y : array-like or sparse array
        A matrix, such as the result of `sim`.

    Returns
    -------
    ndarray of shape (n_samples,)
        For each column, the row of its largest value, counted from 1.
    """
    return np.ravel((Y if sparse.issparse(Y) else matrix(Y, "Y")).argmax(axis=0)) + 1


def parsed(values: Any, name: str) -> Any:
    """MATLAB's text for a matrix as an array, which is flat if it has one row. Anything else is unchanged."""
    if not isinstance(values, str):
        return values
    found = re.fullmatch(r"\[(.*)\]\s*('?)", text := values.strip().removesuffix(";"), re.DOTALL)
    body, turned = found.groups() if found else (text, "")
    lines = re.split(r"[;\n]", re.sub(r"\.\.\..*\n", " ", body).replace("−", "-").replace(",", " "))
    try:
        array = np.array([line.split() for line in lines if line.strip()], float)
    except ValueError:
        form = 'plain numbers in rows of one length, such as "[0 1; 0 1]"'
        raise DataError(f"{name} must hold {form}, not {values[:60]!r}.") from None
    return array.T if turned else array[0] if len(array) == 1 else array


def matrix(values: ArrayLike, name: str) -> np.ndarray:
    """Numbers in two dimensions. A flat list is one row."""
    if isinstance(values, tuple) and values and hasattr(values[-1], "ymax"):
        raise DataError(f"{name} holds both results of mapminmax; write [Y, PS] = mapminmax(X).")
    values = parsed(values, name)
    try:
        array = np.atleast_2d(np.asarray(values, float))
    except (TypeError, ValueError):
        array = np.empty(0)
    if array.ndim != 2 or not array.size:
        raise DataError(f"{name} must be a matrix of numbers, such as [[0, 1], [0, 1]] for [0 1; 0 1].")
    return array


def as_rows(P: ArrayLike, n_inputs: int | None) -> np.ndarray:
    """Samples in columns as kartta's rows. A flat list is one sample, unless there is only one input."""
    P = parsed(P, "P")
    rows = matrix(P, "P").T
    if np.ndim(P) == 1 and n_inputs == len(rows):
        return rows.T
    if n_inputs not in (None, rows.shape[1]):
        hint = "; samples go in columns, so pass P.T" if len(rows) == n_inputs else ""
        raise DataError(f"P must have {n_inputs} rows, one for each input, not {rows.shape[1]}{hint}.")
    return rows
