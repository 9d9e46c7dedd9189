"""How well a map fits: errors, hits and the U-matrix."""

from dataclasses import dataclass

import numpy as np

from kartta.engine import Match, Metric, Source
from kartta.engine.codebook import Codebook
from kartta.grid import Grid


@dataclass(frozen=True)
class MapErrors:
    """Sums over assigned rows, from which the errors follow. Those of separate blocks add up."""

    hits: np.ndarray
    distance: float
    torn: float  # rows whose two best units do not touch

    @classmethod
    def of(cls, match: Match, grid: Grid, row_weights: np.ndarray | None = None) -> "MapErrors":
        """Sum up a match; without runners-up in it, no row counts as torn."""
        assigned = match.unit >= 0
        units, weights = match.unit[assigned], None if row_weights is None else row_weights[assigned]
        counts = 1 if weights is None else weights
        torn = np.zeros(len(units))
        if match.second is not None:
            seconds = match.second[assigned]
            torn = (seconds >= 0) & ~grid.touching(units, seconds)
        hits = np.bincount(units, weights, minlength=grid.n_units)
        return cls(hits, float(np.sum(match.distance[assigned] * counts)), float(np.sum(torn * counts)))

    def __add__(self, other: "MapErrors") -> "MapErrors":
        return MapErrors(self.hits + other.hits, self.distance + other.distance, self.torn + other.torn)

    @property
    def quantization_error(self) -> float:
        """The mean distance to the winner; NaN if no row has one."""
        return float(self.distance / self.hits.sum()) if self.hits.any() else np.nan

    @property
    def topographic_error(self) -> float:
        """The share of rows whose two best units do not touch; NaN if no row has a winner."""
        return float(self.torn / self.hits.sum()) if self.hits.any() else np.nan


def match_rows(
    rows: np.ndarray, weights: np.ndarray, metric: Metric, n_jobs: int | None, second: bool = False
) -> Match:
    """The winners of an array's rows, of which there may be none."""
    if not len(rows):
        return Match(np.empty(0, int), np.empty(0))
    with Source(rows, n_jobs=n_jobs) as source:
        return source.match(weights, metric, second)


def measure_fit(source: Source, weights: np.ndarray, metric: Metric, grid: Grid, second: bool) -> MapErrors:
    """The fit of a source's rows, in memory that does not grow with them."""
    total = MapErrors(np.zeros(grid.n_units, int), 0, 0)
    for block, match in source.matches(weights, metric, second):
        total += MapErrors.of(match, grid, None if source.row_weights is None else source.row_weights[block])
    return total


def edge_lengths(weights: np.ndarray, grid: Grid, metric: Metric | None = None) -> np.ndarray:
    """The distance between the weights at the two ends of each of the grid's edges.

    Parameters
    ----------
    weights : ndarray of shape (n_units, n_features)
        The map's weights.
    grid : Grid
        The map's grid.
    metric : Metric, optional
        The map's `weighted_metric`; Euclidean by default.

    Returns
    -------
    ndarray of shape (n_edges,)
        In the order of `grid.edges`.
    """
    codebook, (first, second) = Codebook(weights, metric or Metric(), 0), grid.edges.T
    rank = np.arange(len(first)) - np.searchsorted(first, first)  # among the edges of the same first unit
    others = np.full((grid.n_units, rank.max(initial=0) + 1), -1)
    others[first, rank] = second
    lengths = codebook.distances(codebook.weights, others)[first, rank]
    return np.where(np.isnan(lengths), 1, lengths)  # under cosine, a unit of zeros has no direction


def u_matrix(weights: np.ndarray, grid: Grid, metric: Metric | None = None) -> np.ndarray:
    """For each unit, the mean length of its edges.

    Parameters
    ----------
    weights : ndarray of shape (n_units, n_features)
        The map's weights.
    grid : Grid
        The map's grid.
    metric : Metric, optional
        The map's `weighted_metric`; Euclidean by default.

    Returns
    -------
    ndarray of shape (n_units,)
        High along the borders between clusters.

    Examples
    --------
    >>> u_matrix(np.array([[0.0], [1.0], [5.0]]), Grid(3))
    array([1. , 2.5, 4. ])
    """
    ends, lengths = grid.edges.ravel(), np.repeat(edge_lengths(weights, grid, metric), 2)
    return np.bincount(ends, lengths, grid.n_units) / np.maximum(np.bincount(ends, minlength=grid.n_units), 1)
