"""What `--scale auto` does to one column: it tells wild values and long tails from far groups.

All three make a column skewed. But a group has an empty stretch before it and is worth finding, a
long tail thins out steadily, and wild values are few and lie beyond an otherwise ordinary column.
"""

from typing import NamedTuple

import numpy as np

_MAD_TO_DEVIATION = 1.4826
_FAR = 4  # robust deviations from the median, past which a value may belong to a far group
_LEAST_GROUP, _LEAST_GROUP_SHARE = 4, 0.01
_FENCE = 1.5  # times the span of the middle 90%, beyond its ends: 6.6 deviations of a normal column
_LONG_REACH, _LONG_SKEW = 3, 2  # an exponential column has 3.2 and 2, a normal one 1.6 and 0
_WILD_WIDTH = 0.1  # in deviations: each tenfold of a wild value then adds a quarter of one
_ABSURD = 10  # times the range of all other values past it: a mixed-up unit, or a code for "missing"


class Squeeze(NamedTuple):
    """Leaves values from `low` to `high` alone, and turns an excess e into width · asinh(e / width)."""

    low: float
    high: float
    width: float

    def __call__(self, values: np.ndarray) -> np.ndarray:
        inner = np.clip(values, self.low, self.high)
        return inner + self.width * np.arcsinh((values - inner) / self.width)

    def undo(self, values: np.ndarray) -> np.ndarray:
        inner = np.clip(values, self.low, self.high)
        return inner + self.width * np.sinh(np.clip((values - inner) / self.width, -700, 700))

    @property
    def whole_tail(self) -> bool:
        """Whether this is the remedy for a long tail, not for a few wild values."""
        return self.low == self.high

    @property
    def credible(self) -> tuple[float, float]:
        """The squeezed values beyond which a wild one says nothing of where its row belongs."""
        excess = np.inf if self.whole_tail else _ABSURD * (self.high - self.low)
        reach = self.width * np.arcsinh(excess / self.width)
        return self.low - reach, self.high + reach


def choose_squeeze(values: np.ndarray) -> Squeeze | None:
    """The squeeze that some sorted values need, if any."""
    median = np.median(values)
    gaps = np.abs(values - median)
    if not gaps.any():
        return None
    # Where most values are equal, as in counts of a rare species, the others give the scale.
    spread = _MAD_TO_DEVIATION * (np.median(gaps) or np.median(gaps[gaps > 0]))
    scores = (values - median) / spread
    grouped = _in_far_group(scores) | _in_far_group(-scores[::-1])[::-1]
    low, high = np.quantile(scores[~grouped], [0.05, 0.95])
    margin = max(_FENCE * (high - low), _FAR)
    tame = (low - margin <= scores) & (scores <= high + margin)
    if max(-low, high) > _LONG_REACH and abs(_skew(scores[tame & ~grouped])) > _LONG_SKEW:
        return Squeeze(float(median), float(median), float(spread))
    kept = values[tame | grouped]
    if kept[0] == values[0] and kept[-1] == values[-1]:
        return None
    deviation = spread * (scores[tame | grouped].std() or 1)
    return Squeeze(float(kept[0]), float(kept[-1]), float(_WILD_WIDTH * deviation))


def _in_far_group(scores: np.ndarray) -> np.ndarray:
    """Which sorted scores lie, on the high side, in a crowd that has few values on the way to it."""
    far = scores[scores > _FAR]

    def count(start: float, stop: float) -> np.ndarray:
        return np.searchsorted(scores, far * stop) - np.searchsorted(scores, far * start)

    crowd = count(0.75, 1.3)
    least = max(_LEAST_GROUP, _LEAST_GROUP_SHARE * len(scores))
    centres = far[(crowd >= least) & (crowd > 3 * count(0.35, 0.65))]
    return np.searchsorted(centres, scores / 0.65) > np.searchsorted(centres, scores / 1.4)


def _skew(values: np.ndarray) -> float:
    centred = values - values.mean()
    return float(np.mean(centred**2 * centred) / (centred.std() ** 3 or 1))
