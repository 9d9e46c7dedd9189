"""Cover rows with Gaussian pieces, by expectation-maximisation from given clusters.

A piece of n rows in d dimensions, with scatter S, has covariance (S + d·P) / (n + d), where P is the pooled
covariance of all pieces. So a small piece borrows its shape, and none collapses. Pieces that are `alike`
all take P, which costs far fewer parameters.
"""

import math
from typing import NamedTuple

import numpy as np

_MOST_ITERATIONS = 20
_SETTLED = 2e-3  # gain in log-likelihood for each row
_THINNEST = 1e-3  # variance added to each piece, as a share of that of all rows


class Pieces(NamedTuple):
    """A fitted mixture."""

    members: np.ndarray  # (pieces, rows): how much of each row's count belongs to each piece
    means: np.ndarray
    covariances: np.ndarray
    score: float  # the Bayesian information criterion, as a log-likelihood: higher is better


class Mixtures:
    """Fits mixtures to one set of centred rows, each of which counts for `counts` rows."""

    def __init__(self, rows: np.ndarray, counts: np.ndarray) -> None:
        self.rows, self.counts, self.total = rows, counts, float(counts.sum())
        self._d = d = rows.shape[1]
        self._pairs = i, j = np.triu_indices(d)
        # With the products of columns at hand, either half of an iteration is one matrix product.
        self._terms = np.vstack([np.ones(len(rows)), rows.T, rows.T[i] * rows.T[j]])
        self._floor = np.eye(d) * _THINNEST * (np.average(rows**2, 0, counts).mean() or 1)

    def fit(self, labels: np.ndarray, alike: bool, allowed: np.ndarray | None = None) -> Pieces:
        """One piece for each label.

        `allowed` (pieces, rows) makes the pieces segments: each keeps to its rows, and none is favoured for
        its size, or the largest would swallow the rest.
        """
        members = (labels == np.arange(labels.max() + 1)[:, None]) * self.counts
        barrier = None if allowed is None else np.where(allowed, 0, -np.inf)
        likelihood = -math.inf
        for _ in range(_MOST_ITERATIONS):
            sizes, means, covariances = self._moments(members, alike)
            members = self._log_densities(sizes, means, covariances)
            if barrier is not None:
                members += barrier - np.log(sizes)[:, None]
            highest = members.max(axis=0)
            members -= highest
            np.exp(np.maximum(members, -60, out=members), out=members)  # subnormal numbers are slow
            density = members.sum(axis=0)
            members *= self.counts / density
            before, likelihood = likelihood, (highest + np.log(density)) @ self.counts
            if likelihood - before < _SETTLED * self.total:
                break
        n_parameters = len(self._terms) + (len(means) - 1) * (self._d + 1 if alike else len(self._terms))
        return Pieces(members, means, covariances, likelihood - n_parameters * math.log(self.total) / 2)

    def _moments(self, members: np.ndarray, alike: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        d, (i, j), sums = self._d, self._pairs, members @ self._terms.T
        sizes = sums[:, 0] + 1e-9
        means = sums[:, 1 : d + 1] / sizes[:, None]
        scatter = np.empty((len(sizes), d, d))
        scatter[:, i, j] = scatter[:, j, i] = sums[:, d + 1 :]
        scatter -= sums[:, 1 : d + 1, None] * means[:, None]
        pooled = scatter.sum(axis=0) / self.total + self._floor
        if alike:
            return sizes, means, np.broadcast_to(pooled + self._floor, scatter.shape)
        return sizes, means, (scatter + d * pooled) / (sizes + d)[:, None, None] + self._floor

    def _log_densities(self, sizes: np.ndarray, means: np.ndarray, covariances: np.ndarray) -> np.ndarray:
        (i, j), precisions = self._pairs, np.linalg.inv(covariances)
        linear = np.einsum("kij,kj->ki", precisions, means)
        spread = np.linalg.slogdet(covariances)[1] + np.sum(linear * means, axis=1)
        quadratic = precisions[:, i, j] * np.where(i == j, -0.5, -1)
        return np.column_stack([np.log(sizes / self.total) - spread / 2, linear, quadratic]) @ self._terms
