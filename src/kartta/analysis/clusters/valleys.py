"""Is there a valley in the density of rows between two pieces?

Along a line from one piece to the other, a stretch of width w between them holds v rows, and the core of a
piece, of width W, holds p. Were the stretch ρ times as dense as the core, e = (v + p) · ρw / (ρw + W) of
these rows would fall in it. The evidence that it is sparser still is the likelihood-ratio score

    z = sign(e - v) · √(2 · (v ln(v / e) + p ln(p / (v + p - e))))

A stretch scores the lesser z against the two cores, and the valley is the stretch that scores most.
"""

from collections.abc import Iterator

import numpy as np
from scipy.special import xlogy

from kartta.analysis.clusters.mixture import Mixtures, Pieces

_SHALLOWEST = 0.8  # ρ; the bend of a ring, or rounding, makes dips shallower than this
_CORE = np.array([0.16, 0.5, 0.84])  # quantiles: one standard deviation either side of the median
_STEPS = 16
_STARTS, _ENDS = np.triu_indices(_STEPS + 1, 1)
_LEANINGS = (0.15, 0.85)
_NESTED = 4  # ratio of variances from which one piece may lie inside the other
_TINY = 1e-12


def valley_between(mixtures: Mixtures, pieces: Pieces, pair: list[int]) -> float:
    """The score z of the clearest valley between a pair of pieces."""
    near = np.flatnonzero(pieces.members[pair[0]] + pieces.members[pair[1]] > 0.01 * mixtures.counts)
    members = pieces.members[pair][:, near]
    lines = _lines(mixtures.rows[near], pieces.means[pair], pieces.covariances[pair])
    return max(valley_along(places, members) for places in lines)


def valley_along(places: np.ndarray, members: np.ndarray) -> float:
    """The score z for rows at these places on a line. `members` (2, rows) is their count in either piece."""
    order = np.argsort(places)
    places, running = places[order], members[:, order].cumsum(axis=1)
    places = (places - places[0]) / (places[-1] - places[0] or 1)
    before = np.concatenate([[0], running.sum(axis=0)])
    low, middle, high = np.transpose([places[np.searchsorted(own, _CORE * own[-1])] for own in running])
    marks = np.linspace(middle.min(), middle.max(), _STEPS + 1)
    passed = before[np.searchsorted(places, marks)]
    v, width = passed[_ENDS] - passed[_STARTS], _SHALLOWEST * (marks[_ENDS] - marks[_STARTS]) + _TINY**2
    p = (before[np.searchsorted(places, high, "right")] - before[np.searchsorted(places, low)])[:, None]
    core = (high - low)[:, None] + _TINY
    share = (v + p) / (width + core)
    deviance = 2 * (xlogy(v, v / (share * width)) + xlogy(p, p / (share * core)))
    return float((np.sign(share * width - v) * np.sqrt(np.abs(deviance))).min(axis=0).max())


def _lines(rows: np.ndarray, means: np.ndarray, covariances: np.ndarray) -> Iterator[np.ndarray]:
    """The rows' places on each line that might part two pieces."""
    # Fisher's discriminant, leaning to either piece's shape: a gap often runs along the side of one.
    for leaning in _LEANINGS:
        blend = leaning * covariances[0] + (1 - leaning) * covariances[1]
        yield rows @ np.linalg.solve(blend, means[1] - means[0])
    # No straight line parts a core from a shell around it, but the volume enclosed around the core does.
    d = rows.shape[1]
    sizes = np.linalg.slogdet(covariances)[1] / d
    if np.ptp(sizes) > np.log(_NESTED):
        offsets = rows - means[sizes.argmin()]
        yield np.sum(offsets @ np.linalg.inv(covariances[sizes.argmin()]) * offsets, axis=1) ** (d / 2)
