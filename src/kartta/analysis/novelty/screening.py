"""Finding the faulty rows of a training table, before they can pass for normal ones."""

import math
from dataclasses import dataclass

import numpy as np

from kartta.analysis.novelty.score import Space
from kartta.analysis.robust import LEAST_POWER
from kartta.analysis.summaries import column_means, ratio, upper_quantile

_DRAWS, _MOST_ANCHORS = 11, 100
_ROW_LEVELS, _COLUMN_LEVELS = (0.5, 0.15), (0.25, 0.05)  # the shares through which tails are drawn
_SUSPECT_CHANCE = 0.03
_FALSE_DISCOVERIES, _COLUMN_DISCOVERIES = 0.3, 0.5
_FEWEST_ROWS = 20
_LEAST_FAULT = 1.5  # spreads from the winner


@dataclass(frozen=True)
class PowerLawTail:
    """A power law through the body of some scores, which overstates all but the heaviest real tails."""

    level: float
    share: float  # of the scores, above `level`
    power: float

    @classmethod
    def of(cls, scores: np.ndarray, shares: tuple[float, float] = _ROW_LEVELS) -> "PowerLawTail":
        """The law through the levels that these shares pass. Zeros say nothing of a tail."""
        scores = scores[scores > 0]
        if not len(scores):
            return cls(0, shares[1], LEAST_POWER)
        near, far = (upper_quantile(scores, share, np.ones(len(scores))) for share in shares)
        return cls(far, shares[1], max(math.log(far / near) / math.log(shares[0] / shares[1]), LEAST_POWER))

    def chance(self, scores: np.ndarray) -> np.ndarray:
        """The chance of passing each score; at most `share`."""
        return self.share * np.fmin(ratio(self.level, scores), 1) ** (1 / self.power)


def isolated_rows(
    rows: np.ndarray, points: np.ndarray, scales: np.ndarray, space: Space, rng: np.random.Generator
) -> np.ndarray:
    """Which rows are far from the nearest row of most of several small, separate samples.

    Faults that resemble each other vouch for one another on a map, but seldom reach most samples.
    """
    n_anchors = min(len(rows) // _DRAWS, math.isqrt(len(rows)), _MOST_ANCHORS)
    if len(rows) < _FEWEST_ROWS:
        return np.zeros(len(rows), bool)
    anchors = rows[rng.choice(len(rows), _DRAWS * n_anchors, replace=False)]
    anchors = np.where(np.isnan(anchors), np.nan_to_num(column_means(rows, np.ones(len(rows)))), anchors)
    draws = (space.residuals(rows, points, draw) for draw in np.split(anchors, _DRAWS))
    peaks = [np.fmax.reduce(np.divide(gaps, scales, out=gaps), axis=1) for gaps in draws]
    isolation = np.median(peaks, axis=0)
    return PowerLawTail.of(isolation).chance(isolation) < _SUSPECT_CHANCE


def faulty_rows(sizes: np.ndarray, suspects: np.ndarray, most: np.ndarray) -> np.ndarray:
    """Which `suspects` have a residual that neither the other rows' peaks nor its own column's tail explain.

    As in Benjamini and Hochberg's rule, the k least likely of n rows are faulty if the chance of each is
    well below k / n. `sizes` are in spreads. A fine map, or one of few columns, fits the body of the rows so
    closely that their ordinary rim would seem unlikely, so a fault must be large in itself too. More than
    its `most` in one column are a rare state or a long tail.
    """
    if not suspects.any():
        return suspects
    peaks = np.fmax.reduce(sizes, axis=1)
    worst, columns = peaks[suspects], np.nan_to_num(sizes[suspects]).argmax(axis=1)
    chances = np.where(
        worst > _LEAST_FAULT, PowerLawTail.of(peaks).chance(worst) / _FALSE_DISCOVERIES, np.inf
    )
    for column in np.unique(columns):
        own = PowerLawTail.of(sizes[~suspects, column], _COLUMN_LEVELS).chance(worst[columns == column])
        chances[columns == column] = np.maximum(chances[columns == column], own / _COLUMN_DISCOVERIES)
    ranked = np.sort(chances)
    unlikely = ranked[ranked <= np.arange(1, len(ranked) + 1) / len(peaks)]
    faulty = suspects.copy()
    found = chances <= unlikely.max(initial=-1)
    faulty[suspects] = found & (np.bincount(columns, found)[columns] <= most[columns])
    return faulty
