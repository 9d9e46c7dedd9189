"""What "near" means. With feature weights f, over the columns that a row has:

    euclidean  √(c · Σ f (x - w)²)      cosine  1 - Σ f x w / √(Σ f x² · Σ f w²)
    manhattan  c · Σ f |x - w|          dot     the largest Σ f x w wins; distances are Euclidean
    chebyshev  max f |x - w|

where c is the sum of all f over the sum of those present, which lets incomplete rows compare with
complete ones.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from kartta.engine.simd import LANES
from kartta.errors import UsageError
from kartta.options import check_choice

METRICS = ("euclidean", "manhattan", "chebyshev", "cosine", "dot")
EUCLIDEAN, MANHATTAN, CHEBYSHEV, COSINE, DOT = range(len(METRICS))


class Ruler(NamedTuple):
    """A metric as kernels take it, fitted to the size of some data. Arrays are padded with zeros."""

    kind: int
    scale: float  # a power of two that keeps squares within floating-point range
    factors: np.ndarray  # multiplies each column: `scale` times the feature weight or its root
    shares: np.ndarray  # each column's part of the feature weights


@dataclass(frozen=True, eq=False)
class Metric:
    """A metric's name and, optionally, one non-negative weight for each feature."""

    name: str = "euclidean"
    feature_weights: ArrayLike | None = None

    def __post_init__(self) -> None:
        check_choice("metric", self.name, METRICS)

    @property
    def kind(self) -> int:
        return METRICS.index(self.name)

    def weights_for(self, n_features: int) -> np.ndarray:
        """The feature weights, checked against the number of features."""
        if self.feature_weights is None:
            return np.ones(n_features)
        weights = np.asarray(self.feature_weights)
        if weights.shape != (n_features,) or weights.dtype.kind not in "biuf":
            raise UsageError(f"feature_weights must hold one number for each of the {n_features} columns.")
        if not (np.isfinite(weights).all() and weights.min() >= 0 and weights.max() > 0):
            raise UsageError("feature_weights must be finite, not negative and not all zero.")
        return weights.astype(float)

    def factors(self, n_features: int) -> np.ndarray:
        """What to multiply each column by for the unweighted metric to give the weighted one."""
        weights = self.weights_for(n_features)
        return weights if self.kind in (MANHATTAN, CHEBYSHEV) else np.sqrt(weights)

    def ruler(self, n_features: int, size: float) -> Ruler:
        """The metric for values of about this size."""
        weights, factors = self.weights_for(n_features), self.factors(n_features)
        scale = inverse_power_of_two(size * factors.max())
        return Ruler(self.kind, scale, padded(factors * scale), padded(weights / weights.sum()))


def inverse_power_of_two(size: float) -> float:
    """A factor that brings `size` near 1 without rounding anything."""
    return float(2.0 ** -np.clip(np.frexp(size)[1], -1000, 1000))


def padded_width(n_features: int) -> int:
    return -(-n_features // LANES) * LANES


def padded(values: np.ndarray) -> np.ndarray:
    """One value for each column, then zeros up to a whole number of registers."""
    result = np.zeros(padded_width(len(values)))
    result[: len(values)] = values
    return result
