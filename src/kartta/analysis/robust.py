"""Centres, spreads and wild values, measured so that a few far values cannot sway them.

Two questions are asked of a wild value, and each has its test:

- `wild_rows`: is it a fault? Only if the gap before it is too wide for its column's tail.
- `fit_asinh`: would it distort a map? So does any value past a fence, unless it lies in a far group.

A far group has an empty stretch before it and is worth finding, a long tail thins out steadily, and
wild values are few and lie beyond an otherwise ordinary column.
"""

import math
from typing import NamedTuple

import numpy as np

from kartta.analysis.summaries import column_means, passed_by, ratio

LEAST_POWER = 0.1  # of a power-law tail
_CLIPPED_SHARE = 0.1
_LEAST_WILD = 5  # spreads from the median
_FEWEST_BELOW = 20  # values from which the tail below a gap is measured
_FALSE_GAPS = 2  # expected by chance; generous, since few of those lie so far out
_MAD_TO_DEVIATION = 1.4826
_FAR = 4  # robust deviations from the median, past which a value may belong to a far group
_LEAST_GROUP, _LEAST_GROUP_SHARE = 4, 0.01
_LEAST_RARE_GROUP, _RARE_REACH = 10, 12  # different values; robust deviations
_FENCE = 1.5  # times the span of the middle 90%, beyond its ends: 6.6 deviations of a normal column
_LONG_REACH, _LONG_SKEW = 3, 2  # an exponential column has 3.2 and 2, a normal one 1.6 and 0
_WILD_WIDTH = 0.1  # in deviations: each tenfold of a wild value then adds a quarter of one
_EXTREME = 10  # times the range of all other values past it: a mixed-up unit, or a code for "missing"


def centres_and_spreads(points: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each column's median, its clipped deviation from that, and whether most values equal it."""
    centres = np.nan_to_num(passed_by(points, 0.5))
    gaps, ones = np.abs(points - centres), np.ones(len(points))
    clip = passed_by(gaps, _CLIPPED_SHARE)
    spreads = np.nan_to_num(clip * np.sqrt(column_means(ratio(np.minimum(gaps, clip), clip) ** 2, ones)))
    return centres, spreads, 2 * (gaps > 0).sum(axis=0) <= (gaps >= 0).sum(axis=0)


def two_valued(rows: np.ndarray) -> np.ndarray:
    """Which columns have no third value, as a yes or no has not."""
    return ~((rows > np.fmin.reduce(rows)) & (rows < np.fmax.reduce(rows))).any(axis=0)


def most_faults(n_rows: int) -> int:
    """How many rows may be far out in one column. More of them are a part of the table."""
    return min(n_rows // 10, max(math.isqrt(n_rows) * 2 // 3, n_rows // 80))


def wild_rows(values: np.ndarray) -> np.ndarray:
    """Which rows are among a few that lie, in some column, beyond a gap too wide for that column's tail.

    In a power-law tail, k · log(kth largest / next largest) is exponential with the same mean for every k.
    """
    n_rows, n_columns = values.shape
    wild = np.zeros(n_rows, bool)
    most = most_faults(n_rows)
    n_below, k = max(_FEWEST_BELOW, n_rows // 20), np.arange(1, most + 1)
    centres, spreads, tied = centres_and_spreads(values)
    gaps = np.nan_to_num(ratio(np.abs(values - centres), spreads))
    for column in gaps.T[~tied & (gaps.max(axis=0) > _LEAST_WILD)]:
        top = np.sort(column[column > 0])[::-1][: most + n_below + 1]
        if len(top) > most + n_below:
            steps = -np.diff(np.log(top)) * np.arange(1, len(top))
            usual = np.fmax((steps.cumsum()[n_below:] - steps.cumsum()[:most]) / n_below, LEAST_POWER)
            chances = (1 + steps[:most] / (n_below * usual)) ** -n_below
            cuts = top[:most][(chances * k**2 * n_columns < _FALSE_GAPS) & (top[:most] > _LEAST_WILD)]
            wild |= column >= cuts.min(initial=np.inf)
    return wild


class AsinhTransform(NamedTuple):
    """Leaves values from `low` to `high` alone, and turns an excess e into width · asinh(e / width)."""

    low: float
    high: float
    width: float

    def __call__(self, values: np.ndarray) -> np.ndarray:
        inner = np.clip(values, self.low, self.high)
        return inner + self.width * np.arcsinh((values - inner) / self.width)

    def inverse(self, values: np.ndarray) -> np.ndarray:
        inner = np.clip(values, self.low, self.high)
        return inner + self.width * np.sinh(np.clip((values - inner) / self.width, -700, 700))

    @property
    def whole_tail(self) -> bool:
        """Whether this is the remedy for a long tail, not for a few wild values."""
        return self.low == self.high

    @property
    def extreme_bounds(self) -> tuple[float, float]:
        """The transformed values beyond which a wild one says nothing of where its row belongs."""
        excess = np.inf if self.whole_tail else _EXTREME * (self.high - self.low)
        reach = self.width * np.arcsinh(excess / self.width)
        return self.low - reach, self.high + reach


def may_need_asinh(values: np.ndarray, least: np.ndarray, most: np.ndarray) -> np.ndarray:
    """One look at a sample's columns, given the table's extremes. `fit_asinh` leaves the others alone."""
    # The extremes may join the sample as two more values, so each order statistic is taken at its worst.
    ordered, counts = np.sort(values.T), np.count_nonzero(~np.isnan(values), axis=0)

    def at(table: np.ndarray, share: float, slack: int) -> np.ndarray:
        return table[np.arange(len(table)), np.clip((share * counts).astype(int) + slack, 0, len(values) - 1)]

    below, above = at(ordered, 0.5, -2), at(ordered, 0.5, 2)
    gaps = np.sort(np.fmax(below[:, None] - ordered, ordered - above[:, None]))
    spreads = _MAD_TO_DEVIATION * at(gaps, 0.5, -2)
    is_near = np.fmax(most - below, above - least) <= _FAR * spreads
    is_short = np.fmax(at(ordered, 0.95, 3) - below, above - at(ordered, 0.05, -3)) <= _LONG_REACH * spreads
    return ~(is_near & is_short)


def fit_asinh(values: np.ndarray) -> AsinhTransform | None:
    """The transform that some sorted values need, if any."""
    median = np.median(values)
    gaps = np.abs(values - median)
    if not gaps.any():
        return None
    # Where most values are equal, as in counts of a rare species, the others give the scale.
    spread = _MAD_TO_DEVIATION * (np.median(gaps) or np.median(gaps[gaps > 0]))
    scores = (values - median) / spread
    grouped = _in_far_groups(scores, max(_LEAST_GROUP, _LEAST_GROUP_SHARE * len(scores)))
    low, high = np.quantile(scores[~grouped], [0.05, 0.95])
    margin = max(_FENCE * (high - low), _FAR)
    tame = (low - margin <= scores) & (scores <= high + margin)
    if max(-low, high) > _LONG_REACH and abs(_skew(scores[tame & ~grouped])) > _LONG_SKEW:
        return AsinhTransform(float(median), float(median), float(spread))
    # A rarer group is pulled in, but stays clear of the rest. A code for "missing" is only one value.
    distinct = scores[np.diff(scores, prepend=-np.inf) > 0]
    rare = distinct[_in_far_groups(distinct, _LEAST_RARE_GROUP)].clip(-_RARE_REACH, _RARE_REACH)
    kept = np.append(values[tame | grouped], median + spread * rare)
    least, most = kept.min(), kept.max()
    if least <= values[0] and most >= values[-1]:
        return None
    deviation = spread * (scores[tame | grouped].std() or 1)
    return AsinhTransform(float(least), float(most), float(_WILD_WIDTH * deviation))


def _in_far_groups(scores: np.ndarray, least: float) -> np.ndarray:
    return _in_high_group(scores, least) | _in_high_group(-scores[::-1], least)[::-1]


def _in_high_group(scores: np.ndarray, least: float) -> np.ndarray:
    """Which sorted scores lie, on the high side, in a crowd that has few values on the way to it."""
    far = scores[scores > _FAR]

    def count(start: float, stop: float) -> np.ndarray:
        return np.searchsorted(scores, far * stop) - np.searchsorted(scores, far * start)

    crowd = count(0.75, 1.3)
    centres = far[(crowd >= least) & (crowd > 3 * count(0.35, 0.65))]
    return np.searchsorted(centres, scores / 0.65) > np.searchsorted(centres, scores / 1.4)


def _skew(values: np.ndarray) -> float:
    centred = values - values.mean()
    return float(np.mean(centred**2 * centred) / (centred.std() ** 3 or 1))
