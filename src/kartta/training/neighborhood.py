"""How strongly a unit follows the winner, by grid distance d and radius r. The winner itself has 1."""

from typing import NamedTuple

import numpy as np

_TOLERANCE = 1 + 1e-6  # hex distances that should equal the radius differ from it by rounding


class Neighborhood(NamedTuple):
    bell: bool  # whether it falls as exp(-d² / 2r²),
    level: float  # or stays at this value
    extent: float  # in radii; 0 beyond

    def reach(self, radius: np.ndarray | float, most_radii: float = 17) -> np.ndarray | float:
        """The largest distance with any influence. At 17 radii a Gaussian is 1e-63, short of denormals."""
        return radius * (min(self.extent, most_radii) * _TOLERANCE)

    def influence(self, distances: np.ndarray, radius: float) -> np.ndarray:
        if not (self.bell and radius > 0):
            return np.where(distances == 0, 1.0, self.level * (distances <= self.reach(radius)))
        values = np.exp(-0.5 * (np.minimum(distances, 18 * radius) / radius) ** 2)
        return np.where(distances <= self.reach(radius), values, 0.0)


GAUSSIAN = Neighborhood(True, 1.0, np.inf)
NEIGHBORHOODS = {
    "gaussian": GAUSSIAN,
    "cut-gaussian": Neighborhood(True, 1.0, 1.0),
    "bubble": Neighborhood(False, 1.0, 1.0),
    "winner-and-half": Neighborhood(False, 0.5, 1.0),
    "winner": Neighborhood(False, 0.0, 0.0),
}
