"""What a batch epoch needs from the rows. The totals of separate blocks add up."""

from dataclasses import dataclass

import numpy as np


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
