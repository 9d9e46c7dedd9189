"""Sizes and kinds of data that nothing was tuned on. All are float32."""

from functools import partial

import numpy as np
from workloads import make_rows


def cloud(n_rows, n_columns, rng):
    """No clusters: one Gaussian whose variances fall as a power, as those of embeddings do."""
    turn = np.linalg.qr(rng.normal(size=(n_columns, n_columns)))[0]
    return rng.normal(size=(n_rows, n_columns)) * np.arange(1, n_columns + 1) ** -0.4 @ turn


def cube(n_rows, n_columns, rng):
    """No clusters and no correlations, so that nothing can be skipped or projected away."""
    return rng.random((n_rows, n_columns))


def curved(n_rows, n_columns, rng):
    """No clusters: three hidden causes, seen through sines."""
    angles = rng.random((n_rows, 3)) @ rng.normal(0, 2.5, (3, n_columns)) + rng.uniform(0, 6, n_columns)
    return np.sin(angles) + 0.1 * rng.normal(size=angles.shape)


def spectra(n_rows, n_columns, rng):
    """Mixtures of eight substances, each with a few peaks, on a sloping baseline."""
    places = np.linspace(0, 1, n_columns)
    peaks = np.exp(-(((places - rng.random((8, 5, 1))) / rng.uniform(0.004, 0.03, (8, 5, 1))) ** 2))
    mixed = rng.dirichlet(np.full(8, 0.7), n_rows) @ peaks.sum(axis=1)
    return mixed + rng.normal(0, 0.05, (n_rows, 1)) * places + 0.01 * rng.normal(size=mixed.shape)


def counts(n_rows, n_columns, rng):
    """Logarithms of counts, mostly zeros, from twenty types of cell at unequal depths."""
    rates = np.exp(rng.normal(-1.5, 1, n_columns) + rng.normal(0, 0.8, (20, n_columns)))
    return np.log1p(rng.poisson(rates[rng.integers(20, size=n_rows)] * rng.lognormal(0, 0.4, (n_rows, 1))))


def markers(n_rows, n_columns, rng):
    """Cytometry: fifteen populations, in which each marker is off or on."""
    levels = np.where(rng.random((15, n_columns)) < 0.3, 5, 1)[
        rng.choice(15, n_rows, p=rng.dirichlet([1] * 15))
    ]
    return np.arcsinh((rng.lognormal(levels, 0.5) + rng.normal(0, 3, levels.shape)) / 5)


def clusters(n_rows, n_columns, rng):
    return make_rows(n_rows, n_columns, 7, rng)


def _rows(kind, n_rows, n_columns):
    return kind(n_rows, n_columns, np.random.default_rng(n_rows + n_columns)).astype(np.float32)


# A name, a function that makes the rows, and the side of a square map.
FRESH = [
    (
        f"{kind.__name__}, {n_rows:,} × {n_columns:,}, {side} × {side}",
        partial(_rows, kind, n_rows, n_columns),
        side,
    )
    for kind, n_rows, n_columns, side in [
        (cube, 400_000, 8, 18),
        (markers, 500_000, 24, 16),
        (curved, 150_000, 90, 32),
        (cube, 60_000, 200, 24),
        (clusters, 50_000, 500, 25),
        (cloud, 40_000, 500, 22),
        (counts, 25_000, 1_200, 28),
        (spectra, 15_000, 2_000, 16),
    ]
]
