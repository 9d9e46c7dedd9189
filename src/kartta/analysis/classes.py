"""Colouring a map: which classes, or what mean of a column, each unit holds."""

from dataclasses import dataclass

import numpy as np

from kartta.analysis.summaries import binned_sums, column_blocks, ratio
from kartta.engine import Metric, Source
from kartta.grid import Grid


@dataclass(frozen=True, eq=False)
class ClassTable:
    """How many rows of each class each unit wins. Those of separate blocks add up with ``+``.

    Attributes
    ----------
    counts : ndarray of shape (n_classes, n_units)
        Rows, or their weight.

    Examples
    --------
    >>> table = ClassTable.of(np.array([0, 0, 1, 1]), np.array([0, 0, 0, 1]), n_units=3, n_classes=2)
    >>> table.counts
    array([[2, 1, 0],
           [0, 1, 0]])
    >>> table.mixed
    array([False,  True, False])
    """

    counts: np.ndarray

    @classmethod
    def of(
        cls,
        units: np.ndarray,
        codes: np.ndarray,
        n_units: int,
        n_classes: int,
        row_weights: np.ndarray | None = None,
    ) -> "ClassTable":
        """Count rows by winner and class number. A row with -1 for either is left out.

        Parameters
        ----------
        units : ndarray of shape (n_rows,)
            Each row's winner.
        codes : ndarray of shape (n_rows,)
            Each row's class, numbered from 0.
        n_units : int
            The number of units on the map.
        n_classes : int
            The number of classes.
        row_weights : ndarray of shape (n_rows,), optional
            How much each row counts.

        Returns
        -------
        ClassTable
            The counts.
        """
        known = (units >= 0) & (codes >= 0)
        cells = codes[known].astype(np.intp) * n_units + units[known]
        counts = np.bincount(cells, None if row_weights is None else row_weights[known], n_classes * n_units)
        return cls(counts.reshape(n_classes, n_units))

    def __add__(self, other: "ClassTable") -> "ClassTable":
        return ClassTable(self.counts + other.counts)

    @property
    def dead(self) -> np.ndarray:
        """For each unit, whether it wins no class."""
        return self.counts.sum(axis=0) == 0

    @property
    def mixed(self) -> np.ndarray:
        """For each unit, whether it wins several classes."""
        return np.count_nonzero(self.counts, axis=0) > 1

    @property
    def good(self) -> np.ndarray:
        """For each unit, whether it wins exactly one class."""
        return ~(self.dead | self.mixed)

    @property
    def separation_error(self) -> float:
        """The share of units that are mixed."""
        return float(self.mixed.mean())

    @property
    def bad_share(self) -> float:
        """The share of units that are mixed or dead."""
        return float((~self.good).mean())

    @property
    def majority(self) -> np.ndarray:
        """Each unit's commonest class, the lowest in a tie; -1 for a dead unit."""
        if not self.counts.any():
            return np.full(self.counts.shape[1], -1)
        return np.where(self.dead, -1, self.counts.argmax(axis=0))

    @property
    def purity(self) -> np.ndarray:
        """The share of each unit's rows that are of its commonest class; NaN for a dead unit."""
        return ratio(self.counts.max(axis=0, initial=0), self.counts.sum(axis=0))

    def shares(self, weights: np.ndarray, metric: Metric | None = None) -> np.ndarray:
        """The classes' shares in each unit. A dead unit has its nearest live one's.

        Parameters
        ----------
        weights : ndarray of shape (n_units, n_features)
            The map's weights.
        metric : Metric, optional
            The map's `weighted_metric`; Euclidean by default.

        Returns
        -------
        ndarray of shape (n_units, n_classes)
            Each row sums to 1.
        """
        return ratio(self.counts, self.counts.sum(axis=0)).T[nearest_live(weights, ~self.dead, metric)]

    def predicted(self, weights: np.ndarray, metric: Metric | None = None) -> np.ndarray:
        """The class that each unit predicts. A dead unit follows its nearest live one.

        Parameters
        ----------
        weights : ndarray of shape (n_units, n_features)
            The map's weights.
        metric : Metric, optional
            The map's `weighted_metric`; Euclidean by default.

        Returns
        -------
        ndarray of shape (n_units,)
            Class numbers; -1 if every unit is dead.
        """
        return self.majority[nearest_live(weights, ~self.dead, metric)]


@dataclass(frozen=True, eq=False)
class UnitMeans:
    """Each unit's sums of some columns, and the weight behind them. Those of separate blocks add up.

    Attributes
    ----------
    sums : ndarray of shape (n_units,) or (n_units, n_columns)
        The weighted sums of the values.
    mass : ndarray of the same shape
        The rows that have a value, or their weight.
    """

    sums: np.ndarray
    mass: np.ndarray

    @classmethod
    def of(
        cls, units: np.ndarray, values: np.ndarray, n_units: int, row_weights: np.ndarray | None = None
    ) -> "UnitMeans":
        """Sum values by winner. NaN and unit -1 are left out.

        Parameters
        ----------
        units : ndarray of shape (n_rows,)
            Each row's winner.
        values : ndarray of shape (n_rows,) or (n_rows, n_columns)
            The columns to average.
        n_units : int
            The number of units on the map.
        row_weights : ndarray of shape (n_rows,), optional
            How much each row counts.

        Returns
        -------
        UnitMeans
            The sums.
        """
        bins, counts = units.astype(np.intp) + 1, 1.0 if row_weights is None else row_weights
        table = values if values.ndim == 2 else values[:, None]
        sums, mass = np.zeros((2, n_units, table.shape[1]))
        for at, columns in column_blocks(table):
            known = ~np.isnan(columns)
            sums[:, at] = binned_sums(bins, np.where(known, columns, 0) * counts, n_units + 1)[1:]
            mass[:, at] = binned_sums(bins, known * counts, n_units + 1)[1:]
        shape = n_units, *values.shape[1:]
        return cls(sums.reshape(shape), mass.reshape(shape))

    def __add__(self, other: "UnitMeans") -> "UnitMeans":
        return UnitMeans(self.sums + other.sums, self.mass + other.mass)

    @property
    def means(self) -> np.ndarray:
        """Each unit's mean; NaN where it has no value."""
        return ratio(self.sums, self.mass)

    def predicted(self, weights: np.ndarray, metric: Metric | None = None) -> np.ndarray:
        """Each unit's mean or, where it has none, that of the nearest unit that has.

        Parameters
        ----------
        weights : ndarray of shape (n_units, n_features)
            The map's weights.
        metric : Metric, optional
            The map's `weighted_metric`; Euclidean by default.

        Returns
        -------
        ndarray
            In the shape of `sums`.
        """
        means = self.means
        for column in np.atleast_2d(means.T):
            column[:] = column[nearest_live(weights, ~np.isnan(column), metric)]
        return means


def neighbour_sums(per_unit: np.ndarray, grid: Grid) -> np.ndarray:
    """For each unit, the sum over the units one step away."""
    sums = np.zeros(per_unit.shape)
    np.add.at(sums, grid.edges.ravel(), per_unit[grid.edges[:, ::-1].ravel()])
    return sums


def nearest_live(weights: np.ndarray, live: np.ndarray, metric: Metric | None = None) -> np.ndarray:
    """For each unit, itself if it is live or none is, or else the live unit with the nearest weights."""
    units = np.arange(len(weights))
    if live.any() and not live.all():
        with Source(weights[~live], n_jobs=1) as source:
            units[~live] = units[live][source.winners(weights[live], metric or Metric())]
    return units
