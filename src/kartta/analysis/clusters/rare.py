"""Groups of a large table that are too rare for the sample, and often for the map.

Training gives units to rows in proportion, so such a group shares its units with the fringe of the rest.
It is sought among the rows that lie farthest out, tested on all rows, and given a unit.
"""

import math
from typing import NamedTuple

import numpy as np

from kartta.analysis.clusters.neighbours import nearest
from kartta.analysis.clusters.region import Region
from kartta.analysis.clusters.sample import draw, independent_rows, jitter, rounding_steps, searchable
from kartta.analysis.clusters.trees import lloyd, means_by
from kartta.analysis.clusters.valleys import Valley, valley_along
from kartta.analysis.points import Space
from kartta.analysis.quality import match_rows
from kartta.analysis.resampling import CLUSTER_BUDGET, OUTER_BUDGET
from kartta.engine import Metric
from kartta.engine.metric import DOT
from kartta.engine.threads import serial_blas

_RARE = 0.01  # the share of the rows from which the sample shows a group well enough
_LANDMARKS = 32
_CLUMP = 10  # rows; each so many of the outermost are one chance of a false group
_SPILL = 1.2  # rows within the rim, for each within the radius
_BLOCK_CELLS = 2**16


class Seating(NamedTuple):
    """A map's weights with a unit on each rare group, and the units of each."""

    weights: np.ndarray
    groups: list[np.ndarray]


class _Tube(NamedTuple):
    """A tube from `origin` through a group. A missing cell counts as the origin's."""

    origin: np.ndarray
    direction: np.ndarray
    length: float  # to the group's centre
    radius: float = np.inf  # which holds nearly all the group
    rim: float = np.inf  # a wider radius

    @classmethod
    def through(cls, origin: np.ndarray, centre: np.ndarray, group: np.ndarray) -> "_Tube":
        length = float(np.linalg.norm(centre - origin))
        tube = cls(origin, (centre - origin) / length, length)
        middle, radius = np.quantile(tube.along_and_across(group)[1], [0.5, 0.95])
        radius = max(radius, length / 4)  # or a thin curve would bend out of it
        return tube._replace(radius=radius, rim=2 * radius - middle)

    def along_and_across(self, points: np.ndarray) -> np.ndarray:
        offsets = np.nan_to_num(points - self.origin, copy=False)
        along = offsets @ self.direction
        return np.array([along, np.sqrt(np.maximum(np.einsum("ij,ij->i", offsets, offsets) - along**2, 0))])

    def past(self, valley: float, along: np.ndarray, across: np.ndarray) -> np.ndarray:
        """Which points are nearer the group's centre along the tube than a valley is, and within the rim."""
        return (np.abs(along - self.length) < self.length - valley) & (across <= self.rim)


class _Group(NamedTuple):
    tube: _Tube
    valley: float  # where along the tube
    centre: np.ndarray


def seat_rare_groups(
    weights: np.ndarray,
    rows: np.ndarray,
    row_weights: np.ndarray | None = None,
    *,
    metric: Metric | None = None,
    seed: int = 0,
    n_jobs: int | None = -1,
) -> Seating:
    """Find distinct groups of under 1% of a large table, and move a unit onto each that has none.

    Parameters
    ----------
    weights : ndarray of shape (n_units, n_features)
        The map's weights, which are not changed.
    rows : ndarray of shape (n_rows, n_features)
        All the training rows. Up to 5,000 need no such search.
    row_weights : ndarray of shape (n_rows,), optional
        Rows without weight are left out, and the others count once.
    metric : Metric, optional
        The map's `weighted_metric`; Euclidean by default.
    seed : int, default=0
        Chooses the samples.
    n_jobs : int, default=-1
        Threads for the winner search; -1 is every core.

    Returns
    -------
    weights : ndarray of shape (n_units, n_features)
        The array that was given, unless a unit had to move.
    groups : list of ndarray
        The units of each group, for `cluster_units`.
    """
    metric, groups = metric or Metric(), []
    if row_weights is not None and not row_weights.all():
        rows = rows[row_weights > 0]
    # Under the dot product, a unit need not win the rows around it.
    if len(rows) <= CLUSTER_BUDGET.most_rows or metric.kind == DOT:
        return Seating(weights, [])
    space, free = Space.of(weights, metric), np.ones(len(weights), bool)
    with serial_blas():
        for tube, valley, centre in _rare_groups(rows, weights.mean(axis=0), space, metric, seed, n_jobs):
            points = space(weights)
            inside = tube.past(valley, *tube.along_and_across(points))
            if (inside & ~free).any() or 2 * (free & ~inside).sum() <= len(weights):
                continue  # it was found before, or the map has no units to spare
            unit = np.where(free, np.square(points - space(centre[None])).sum(axis=1), np.inf).argmin()
            if not inside[unit]:
                weights = weights.copy()
                weights[unit], inside[unit] = centre, True
            free &= ~inside
            groups.append(np.flatnonzero(inside))
    return Seating(weights, groups)


def _rare_groups(
    rows: np.ndarray, usual: np.ndarray, space: Space, metric: Metric, seed: int, n_jobs: int | None
) -> list[_Group]:
    """The clusters of the outermost rows that a valley parts from all rows."""
    rng, sample = np.random.default_rng(seed), draw(rows, None, seed).rows
    landmarks, steps = _landmarks(np.where(np.isnan(sample), usual, sample), space), rounding_steps(sample)
    homes, distances, _ = match_rows(rows, landmarks, metric, n_jobs)
    np.nan_to_num(distances, copy=False)
    size = int(OUTER_BUDGET.share(*rows.shape) * len(rows))
    outer = np.sort(np.argpartition(-distances, size)[:size])
    if not len(outer := outer[distances[outer] > 0]):
        return []
    distinct = outer[independent_rows(np.asarray(rows[outer], float), np.ones(len(outer)))]
    rows_of = [np.flatnonzero(homes == landmark) for landmark in range(len(landmarks))]
    step, n_chances = max(1, _BLOCK_CELLS // rows.shape[1]), 1 + len(distinct) // _CLUMP

    def stands_apart(tube: _Tube, own: np.ndarray, among: np.ndarray) -> Valley | None:
        """The valley that parts a rare group from these rows, if there is one."""
        blocks = (space(rows[among[start : start + step]]) for start in range(0, len(among), step))
        along, across = np.hstack([tube.along_and_across(block) for block in blocks])
        along = jitter(along, math.hypot(*(steps * space.factors * tube.direction)), rng)
        inside = (across <= tube.radius) & (np.abs(along - tube.length / 2) < 1.5 * tube.length)
        if (is_own := np.isin(among[inside], own)).all() or not is_own.any():
            return None
        valley = valley_along(along[inside], np.array([~is_own, is_own]) * len(distinct) / len(outer))
        past = tube.past(valley.place, along, across)
        # The tip of a larger cluster goes on past the sides of the tube.
        is_rare = 0 < past.sum() < min(_RARE * len(rows), _SPILL * np.sum(past & inside))
        return valley if is_rare and valley.holds(n_chances) else None

    def test(own: np.ndarray) -> list[_Group]:
        centre = np.nanmedian(np.vstack([rows[own], usual]), axis=0)
        (home,), (distance,), _ = match_rows(centre[None], landmarks, metric, 1)
        if not distance > distances[own].min() / 2:
            return []  # they lie around a landmark, as a fringe does
        origin, target = space(np.array([landmarks[home], centre]))
        tube = _Tube.through(origin, target, space(rows[own]))
        # Most candidates are tails, which the rows of their own landmarks show at a fraction of the cost.
        near = np.concatenate([rows_of[landmark] for landmark in {home, *homes[own]}])
        valley = stands_apart(tube, own, near) and stands_apart(tube, own, np.flatnonzero(homes >= 0))
        return [_Group(tube, valley.place, centre)] if valley else []

    def search(region: Region) -> list[_Group]:
        """The finest parts that pass. Two groups side by side may pass only as one."""
        found = [group for part in region.split() for group in search(part)]
        return found or test(distinct[region.positions])

    whole = Region(searchable(rows[distinct], steps, space, rng), np.arange(len(distinct)))
    return [group for part in whole.split() for group in search(part)]


def _landmarks(sample: np.ndarray, space: Space) -> np.ndarray:
    """The k-means centres of a sample that stand for many rows."""
    points = space(sample)
    starts = nearest(points, points[:_LANDMARKS], 1)[1].ravel()
    labels = lloyd(points, None, np.unique(starts, return_inverse=True)[1])
    return means_by(labels, sample)[np.bincount(labels) >= _RARE * len(sample)]
