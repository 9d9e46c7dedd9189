"""A plain float64 SOM, written from the textbook formulas, that the fast code is held against."""

import numpy as np


def distances(rows, weights, metric="euclidean", feature_weights=None):
    """From each row to each unit; NaN for a row that can have no winner."""
    f = np.ones(weights.shape[1]) if feature_weights is None else np.asarray(feature_weights, float)
    table = np.full((len(rows), len(weights)), np.nan)
    for n, row in enumerate(np.asarray(rows, float)):
        has = ~np.isnan(row)
        x, w, g = row[has], weights[:, has], f[has]
        if g.sum() == 0:
            continue
        if metric in ("euclidean", "dot"):
            table[n] = np.sqrt((x - w) ** 2 @ g * f.sum() / g.sum())
        elif metric == "manhattan":
            table[n] = np.abs(x - w) @ g * f.sum() / g.sum()
        elif metric == "chebyshev":
            table[n] = (np.abs(x - w) * g).max(axis=1)
        elif x**2 @ g > 0:
            table[n] = 1 - w @ (g * x) / np.sqrt(x**2 @ g) / np.sqrt(w**2 @ g)
    return table


def scores(rows, weights, metric="euclidean", feature_weights=None):
    """What the winner minimises."""
    table = distances(rows, weights, metric, feature_weights)
    if metric != "dot":
        return table
    f = 1 if feature_weights is None else np.asarray(feature_weights)
    return -(np.nan_to_num(np.asarray(rows, float)) * f) @ weights.T + 0 * table


def winners(rows, weights, metric="euclidean", feature_weights=None):
    table = scores(rows, weights, metric, feature_weights)
    return np.where(np.isnan(table[:, 0]), -1, np.nan_to_num(table).argmin(axis=1))


def influence(grid_distances, radius, neighborhood):
    inside = grid_distances <= radius + 1e-9
    bell = np.exp(-(grid_distances**2) / (2 * radius**2))
    others = {
        "gaussian": bell,
        "cut-gaussian": bell * inside,
        "bubble": 1.0 * inside,
        "winner-and-half": inside / 2,
    }
    return np.where(grid_distances == 0, 1.0, others.get(neighborhood, 0.0))


def batch(rows, weights, grid_distances, radii, neighborhood="gaussian", row_weights=None, **metric):
    rows = np.asarray(rows, float)
    row_weights = np.ones(len(rows)) if row_weights is None else row_weights
    for radius in radii:
        won = winners(rows, weights, **metric)
        pull = influence(grid_distances, radius, neighborhood)[:, won] * row_weights * (won >= 0)
        sums, mass = pull @ np.nan_to_num(rows), pull @ ~np.isnan(rows)
        weights = np.where(mass > 0, sums / np.where(mass > 0, mass, 1), weights)
    return weights


def online(rows, weights, grid_distances, radii, rates, neighborhood="gaussian", **metric):
    """One step for each radius and rate, taking the rows in turn."""
    for step, (radius, rate) in enumerate(zip(radii, rates, strict=True)):
        row = np.asarray(rows[step % len(rows)], float)
        (winner,) = winners(row[None], weights, **metric)
        if winner >= 0:
            pull = rate * influence(grid_distances[winner], radius, neighborhood)
            weights = weights + pull[:, None] * np.nan_to_num(row - weights)
    return weights


def blobs(n_rows, n_columns, seed=0, missing=0.0, dtype=float):
    """Five Gaussian clusters, with a share of the cells missing."""
    rng = np.random.default_rng(seed)
    rows = (
        rng.normal(size=(n_rows, n_columns))
        + 4 * rng.normal(size=(5, n_columns))[rng.integers(5, size=n_rows)]
    )
    rows[rng.random(rows.shape) < missing] = np.nan
    return rows.astype(dtype)
