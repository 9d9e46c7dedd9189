"""Valleys between the pieces of a mixture, which part clusters that touch.

Along Fisher's discriminant from one piece to another, a stretch of width w between them holds v rows, and
the core of a piece, of width W, holds p. At one density, r = (v + p) / (w + W), the evidence that the stretch
is the sparser is the log-likelihood ratio of two Poisson counts,

    v ln(v / rw) + p ln(p / rW)

A stretch scores the lesser against the two cores, and the valley is the stretch that scores most.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import xlogy

from kartta.analysis.clusters.mixture import Mixture

_LEAST_EVIDENCE = 5
_FEWEST_ROWS = 3  # a piece with fewer is a stray row or two
_HAZE = 5  # times sparser than two clusters, a piece is scatter and does not link them
_CORE = np.array([0.16, 0.5, 0.84])  # quantiles: one standard deviation either side of the median
_STEPS = 16
_STARTS, _ENDS = np.triu_indices(_STEPS + 1, 1)
_TINY = 1e-12


class Valley(NamedTuple):
    evidence: float
    place: float

    def holds(self, n_chances: int) -> bool:
        """Whether it is deeper than the deepest of so many that chance makes."""
        return self.evidence > _LEAST_EVIDENCE + math.log(n_chances)


def split_at_valleys(rows: np.ndarray, mixture: Mixture) -> np.ndarray:
    """Each row's cluster: a chain of pieces with no valley between them, which can follow any shape."""
    large = np.flatnonzero(mixture.members.sum(axis=1) >= _FEWEST_ROWS)
    if len(large) < 2:
        return np.zeros(len(rows), int)
    members, means = mixture.members[large], mixture.means[large]
    shapes = np.broadcast_to(mixture.shapes, (len(mixture.means), *mixture.shapes.shape[1:]))[large]
    heights = np.log(members.sum(axis=1)) - np.linalg.slogdet(shapes)[1] / 2
    clusters, peaks = np.arange(len(large)), heights.copy()

    def valley(a: int, b: int) -> Valley:
        near = np.flatnonzero(members[a] + members[b] > 0.01)
        places = rows[near] @ np.linalg.solve(shapes[a] + shapes[b], means[b] - means[a])
        return valley_along(places, members[[a, b]][:, near])

    order = np.argsort(-heights)
    for n_denser, a in enumerate(order):
        for found, b in sorted((valley(a, b), b) for b in order[:n_denser]):
            own, other = clusters[a], clusters[b]
            is_scatter = heights[a] + math.log(_HAZE) < min(peaks[own], peaks[other])
            if not (is_scatter or found.holds(len(large) - 1)):
                peaks[other] = max(peaks[own], peaks[other])
                clusters[clusters == own] = other
    return clusters[members.argmax(axis=0)]


def valley_along(places: np.ndarray, members: np.ndarray) -> Valley:
    """The clearest valley among rows on a line. `members` (2, rows) is their share in either piece."""
    order = np.argsort(places)
    places, running = places[order], members[:, order].cumsum(axis=1)
    before, tiny = np.concatenate([[0], running.sum(axis=0)]), _TINY * (places[-1] - places[0] or 1)
    cores = [places[np.searchsorted(own, _CORE * own[-1])] for own in running]
    first, second = sorted(cores, key=lambda core: core[1])
    marks = np.linspace(first[1], second[1], _STEPS + 1)
    starts, ends = marks[_STARTS], marks[_ENDS]
    v = (before[np.searchsorted(places, ends)] - before[np.searchsorted(places, starts, "right")]).clip(0)
    # A core stops at the stretch, or the rows on the way down a slope would pass for a second peak.
    low = np.array([np.full(len(ends), first[0]), np.maximum(second[0], ends)])
    high = np.array([np.minimum(first[2], starts), np.full(len(ends), second[2])])
    p = before[np.searchsorted(places, high, "right")] - before[np.searchsorted(places, low)]
    width, core = ends - starts + tiny * _TINY, high - low + tiny
    rate = (v + p + _TINY) / (width + core)
    ratios = xlogy(v, v / (rate * width)) + xlogy(p, p / (rate * core))
    evidence = (np.sign(rate * width - v) * ratios).min(axis=0)
    best = evidence.argmax()
    return Valley(float(evidence[best]), float(starts[best] + ends[best]) / 2)
