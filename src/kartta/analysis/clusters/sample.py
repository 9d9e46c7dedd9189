"""The rows that the search for clusters looks at: few enough, of equal weight, and complete."""

import numpy as np
from sklearn.utils.extmath import randomized_svd

from kartta.analysis.points import Space
from kartta.analysis.resampling import CLUSTER_BUDGET, TABLE_BUDGET, Subsample, fingerprints
from kartta.analysis.summaries import column_means, ratio

_MOST_COLUMNS = 50
_TOLERATED_GAPS = 0.25
_CHANCE_REPEATS = 100  # among fewer distinct rows than this, repeats are observations rather than copies
_POINT_MASS = 0.1  # the share from which the copies of one row are a group, whatever made them
_WIDEST_STEP = 4  # in standard deviations; a wider one is a real gap, not the precision of a measurement
_FACTORS, _IMPUTATIONS = 10, 4


def draw(rows: np.ndarray, row_weights: np.ndarray | None, seed: int) -> Subsample:
    """A bounded sample that does not depend on the order of the rows, unless they are very many."""
    if row_weights is not None:
        rows, row_weights = rows[row_weights > 0], row_weights[row_weights > 0]
    if len(rows) > TABLE_BUDGET.most_rows:
        chosen = TABLE_BUDGET.positions(len(rows), rows.shape[1], seed)
        rows, row_weights = rows[chosen], None if row_weights is None else row_weights[chosen]
    return Subsample.draw(rows, row_weights, CLUSTER_BUDGET, seed)


def independent_rows(rows: np.ndarray, mass: np.ndarray) -> np.ndarray:
    """Positions of rows in proportion to their mass, and no more of them than they are worth as evidence.

    Copies are no further evidence, and whole weights are copies. Others are worth Kish's effective number.
    """
    gaps = np.isnan(rows).mean(axis=1)
    usable = np.flatnonzero(gaps <= max(_TOLERATED_GAPS, np.median(gaps)))
    _, first, kinds = np.unique(fingerprints(rows[usable]), return_index=True, return_inverse=True)
    mass, first = mass[usable], usable[first]
    worth = 1 / np.square(mass / mass.sum()).sum() if (mass % 1).any() else mass.sum()
    size = round(min(worth, max(len(first), _CHANCE_REPEATS)))
    # In an order that the values set, since the last bits of scaled rows change every hash.
    order = np.argsort(np.nan_to_num(np.arcsinh(rows[first])) @ np.sqrt(np.arange(2, rows.shape[1] + 2)))
    shares = np.bincount(kinds, mass / mass.sum())[order]
    counts = np.diff(np.round(size * shares.cumsum()), prepend=0).astype(int)
    # Measurements do not repeat by chance, so their copies would pass for a dense group.
    if 2 * (np.diff(np.sort(rows[first], axis=0), axis=0) > 0).sum(axis=0).max() > len(first):
        counts = np.where(shares >= _POINT_MASS, counts, counts > 0)
    return first[order].repeat(counts)


def rounding_steps(rows: np.ndarray) -> np.ndarray:
    """Each column's usual step from one value to the next."""
    size = np.fmax.reduce(np.abs(rows), axis=None) or 1
    steps = np.zeros(rows.shape[1])
    if len(np.unique(fingerprints(rows))) <= rows.shape[1] + 1:
        return steps  # so few kinds of row are no rounded cloud, but levels of a category or a wide table
    for i, column in enumerate(np.sort(rows.T / size)):
        gaps = np.diff(column)
        if (gaps > 0).any():
            steps[i] = min(np.median(gaps[gaps > 0]), _WIDEST_STEP * np.nanstd(column))
    return size * steps


def jitter(rows: np.ndarray, steps: np.ndarray | float, rng: np.random.Generator) -> np.ndarray:
    """Spread each value over its column's step, so that counts and ratings show no false valleys."""
    return rows + steps * rng.uniform(-0.5, 0.5, rows.shape)


def searchable(rows: np.ndarray, steps: np.ndarray, space: Space, rng: np.random.Generator) -> np.ndarray:
    """The rows as points without rounding, gaps or constant columns and, if wide, on their main axes."""
    rows = jitter(rows, steps, rng)
    points = space(_imputed(rows, rng) if np.isnan(rows).any() else rows)
    points = points[:, np.ptp(points, axis=0) > 0]
    if points.shape[1] > _MOST_COLUMNS:
        scores, sizes, _ = randomized_svd(
            points - points.mean(axis=0), _MOST_COLUMNS, n_iter=3, random_state=0
        )
        return scores * sizes
    return points if points.size else np.zeros((len(rows), 1))


def _imputed(rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Draw missing cells from one Gaussian, given the rest of the row: probabilistic PCA by stochastic EM.

    That cannot make groups. Values from the winner or the mean would pile up, and pass for them.
    """
    (n, d), known, size = rows.shape, ~np.isnan(rows), np.fmax.reduce(np.abs(rows), axis=None) or 1
    centres = np.nan_to_num(column_means(rows / size, np.ones(n)))
    spreads = np.sqrt(np.nan_to_num(column_means((rows / size - centres) ** 2, np.ones(n))))
    seen, noise = np.nan_to_num(ratio(rows / size - centres, spreads)), rng.normal(size=(n, d))
    filled, q = np.where(known, seen, noise), min(_FACTORS, d - 1, n - 1)
    for _ in range(_IMPUTATIONS if q else 0):
        _, sizes, axes = randomized_svd(filled, q, n_iter=2, random_state=0)
        rest = max((np.square(filled).sum() - sizes @ sizes) / n / (d - q), 1e-6)
        loadings = axes.T * np.sqrt(np.maximum(sizes**2 / n / rest - 1, 0))
        products = (loadings[:, :, None] * loadings[:, None]).reshape(d, -1)
        precisions = (known @ products).reshape(n, q, q) + np.eye(q)
        pulls = (seen / np.sqrt(rest) + known * noise) @ loadings + rng.normal(size=(n, q))
        factors = np.linalg.solve(precisions, pulls[:, :, None])[:, :, 0]
        filled = np.where(known, seen, np.sqrt(rest) * (factors @ loadings.T + noise))
    return np.where(known, rows, size * (centres + spreads * filled))
