"""Cover rows with pieces: a mixture of Student's t distributions (Peel and McLachlan, 2000).

Their long tails let a piece ignore stray rows and skew, on which a Gaussian would be spent. A piece of n rows
in d dimensions, with scatter S, has the shape (S + d·P) / (n + d), where P pools all pieces and is in turn
drawn towards a sphere by d rows. So a small piece borrows its shape, and none collapses.
"""

import math
from typing import NamedTuple

import numpy as np

_FREEDOM, GAUSSIAN = 5, 1e4  # degrees of freedom
_MOST_ITERATIONS = 30
_SETTLED = 2e-3  # gain in log-likelihood for each row
_THINNEST = 1e-3  # variance added to each piece, as a share of that of all rows


class Mixture(NamedTuple):
    """A fitted mixture. Its criteria are log-likelihoods, so higher is better."""

    members: np.ndarray  # (pieces, rows): how much of each row belongs to each piece
    means: np.ndarray
    shapes: np.ndarray
    tied: bool
    likelihood: float
    n_parameters: int

    @property
    def labels(self) -> np.ndarray:
        return self.members.argmax(axis=0)

    @property
    def bic(self) -> float:
        """The Bayesian information criterion."""
        return self.likelihood - self.n_parameters * math.log(self.members.shape[1]) / 2

    @property
    def icl(self) -> float:
        """The integrated completed likelihood, which charges for rows whose piece is in doubt."""
        return self.bic + np.log(self.members.max(axis=0)).sum()


class Mixtures:
    """Fits mixtures to one set of centred rows, by expectation-maximisation."""

    def __init__(self, rows: np.ndarray, freedom: float = _FREEDOM, settled: float = _SETTLED) -> None:
        self.rows, self._freedom, self._settled = np.asfortranarray(rows), freedom, settled
        self._pairs = i, j = np.triu_indices(rows.shape[1])
        # With the products of columns at hand, either half of an iteration is a matrix product.
        self._products, self._sphere = rows.T[i] * rows.T[j], np.eye(rows.shape[1])
        self._product_of = np.empty(self._sphere.shape, int)
        self._product_of[i, j] = self._product_of[j, i] = np.arange(len(i))
        self._floor = _THINNEST * (np.mean(rows**2) or 1) * self._sphere

    def fit(
        self, labels: np.ndarray, tied: bool = False, allowed: np.ndarray | None = None, even: bool = False
    ) -> Mixture:
        """Start with a piece for each label.

        `tied` pieces share one shape. `allowed` (pieces, rows) keeps each piece to some rows.
        Among `even` pieces, none is favoured for its size.
        """
        (n, d), freedom, k = self.rows.shape, self._freedom, labels.max() + 1
        members = pulls = 1.0 * (labels == np.arange(k)[:, None])
        likelihood = -math.inf
        for _ in range(_MOST_ITERATIONS):
            means, shapes = self._moments(pulls, tied)
            shares = 1 / k if even else members.sum(axis=1) / n + 1e-12
            heights = np.log(shares) - np.linalg.slogdet(shapes)[1] / 2
            reach = 1 + self._squared_distances(means, shapes) / freedom
            members = heights[:, None] - (freedom + d) / 2 * np.log(reach)
            if allowed is not None:
                np.copyto(members, -np.inf, where=~allowed)
            highest = members.max(axis=0)
            members -= highest
            np.exp(np.maximum(members, -60, out=members), out=members)  # subnormal numbers are slow
            density = members.sum(axis=0)
            members /= density
            pulls = members / reach * (1 + d / freedom)
            before, likelihood = likelihood, (highest + np.log(density)).sum()
            if abs(likelihood - before) < self._settled * n:
                break
        likelihood += n * (math.lgamma((freedom + d) / 2) - math.lgamma(freedom / 2))
        likelihood -= n * d / 2 * math.log(freedom * math.pi)
        n_parameters = k * (d + 1) - 1 + len(shapes) * len(self._products)
        return Mixture(members, means, shapes, tied, likelihood, n_parameters)

    def _moments(self, pulls: np.ndarray, tied: bool) -> tuple[np.ndarray, np.ndarray]:
        """The pieces' means and shapes, of which tied pieces have one."""
        (n, d), sizes = self.rows.shape, pulls.sum(axis=1) + 1e-9
        sums = pulls @ self.rows
        means = sums / sizes[:, None]
        centring = sums[:, :, None] * means[:, None]
        if tied:
            pulls, centring = pulls.sum(axis=0, keepdims=True), centring.sum(axis=0)
        scatter = (pulls @ self._products.T)[:, self._product_of] - centring
        pooled = scatter.sum(axis=0) / sizes.sum()
        pooled = (n * pooled + pooled.trace() * self._sphere) / (n + d)
        shapes = pooled[None] if tied else (scatter + d * pooled) / (sizes + d)[:, None, None]
        return means, shapes + self._floor

    def _squared_distances(self, means: np.ndarray, shapes: np.ndarray) -> np.ndarray:
        (i, j), precisions = self._pairs, np.linalg.inv(shapes)
        linear = (precisions @ means[:, :, None])[:, :, 0]
        squares = (-2 * linear) @ self.rows.T
        squares += (precisions[:, i, j] * (1 + (i != j))) @ self._products
        squares += (linear * means).sum(axis=1, keepdims=True)
        return np.maximum(squares, 0, out=squares)
