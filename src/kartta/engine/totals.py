"""What a batch epoch needs from the rows. The totals of separate blocks add up."""

from dataclasses import dataclass

import numpy as np

from kartta.engine.exact import tally
from kartta.engine.metric import padded
from kartta.engine.simd import WIDE_LANES


@dataclass(frozen=True)
class Totals:
    sums: np.ndarray  # (units, features): the weighted sum of each unit's rows, less an origin
    mass: np.ndarray  # the weight behind each sum; one column serves for all if no row has gaps
    error: float  # the weighted sum of distances to the winners
    weight: float  # the weight of the assigned rows

    def __add__(self, other: "Totals") -> "Totals":
        return Totals(
            self.sums + other.sums,
            self.mass + other.mass,
            self.error + other.error,
            self.weight + other.weight,
        )

    def means(self) -> np.ndarray:
        """Sums over mass; NaN where there is no mass."""
        return self.sums / np.where(self.mass > 0, self.mass, np.nan)


class Sums:
    """Totals in the making. Threads may add at once, for different units, after `expect_gaps`."""

    def __init__(self, n_units: int, origin: np.ndarray) -> None:
        self._width, self._origin = len(origin), padded(origin)
        self._sums = np.zeros((n_units, -(-len(origin) // WIDE_LANES) * WIDE_LANES))
        self._mass = np.zeros((n_units, 1))

    def expect_gaps(self, gaps: bool) -> None:
        if gaps and self._mass.shape[1] == 1:
            self._mass = self._mass.repeat(self._sums.shape[1], axis=1)

    def add(self, rows: np.ndarray, row_weights: np.ndarray | None, units: np.ndarray) -> None:
        """Add each row to its unit, unless that is negative."""
        counts = np.empty(0) if row_weights is None else np.array(row_weights, dtype=float)
        tally(rows, counts, units, self._origin, self._sums, self._mass)

    def totals(self, error: float, weight: float) -> Totals:
        return Totals(self._sums[:, : self._width], self._mass[:, : self._width], error, weight)
