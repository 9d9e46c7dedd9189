"""The geometry of a map: positions, neighbours, distances and cell outlines.

Units are numbered in C order over `shape`, so unit = row × columns + column. Coordinates run the
other way round, x first. On a hex grid, the unit with indices iₖ along coordinates k = 1, 2, … lies at

    pₖ = √((k + 1) / 2k) · (iₖ + Σ_{m>k} (iₘ mod 2) / (k + 1))
"""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from kartta.errors import UsageError
from kartta.limits import MAX_IRREGULAR_UNITS, MAX_UNITS
from kartta.options import check_choice, check_count

TOPOLOGIES = ("hex", "rect", "random")
DISTANCES = ("euclidean", "link", "box", "manhattan")
ONE_STEP = 1.00001
_NORM_ORDERS = {"euclidean": 2, "box": np.inf, "manhattan": 1}


class DistanceTable(NamedTuple):
    """Grid distances, each offset stored once: from unit a to b it is `values[origin[a] + place[b]]`.

    `place` rises by one along a row of the grid, so the distances to a row are a slice of `values`.
    """

    values: np.ndarray
    origin: np.ndarray
    place: np.ndarray


class Sublattice(NamedTuple):
    """A rectangular part of a grid: its slices of `shape`, and its coordinates along each of them."""

    slices: tuple[slice, ...]
    ticks: tuple[np.ndarray, ...]


@dataclass(frozen=True, init=False)
class Grid:
    """The units of a map and how they lie.

    Parameters
    ----------
    shape : int or sequence of int
        (rows, columns), or one to four sides with x last.
    topology : {"hex", "rect", "random"}, default="hex"
        On a hex grid, odd rows shift right by half a cell. A random grid is a jittered hex one.
    wrap : bool or sequence of bool, default=False
        True for a torus, or one flag for each side of `shape`, as for a cylinder.
    distance : {"euclidean", "link", "box", "manhattan"}, default="euclidean"
        The distance across the grid. "link" counts steps along edges, and "box" is Chebyshev's.
    seed : int, default=0
        Chooses the jitter of a random grid.

    Examples
    --------
    >>> grid = Grid((2, 3), "rect")
    >>> grid.n_units, len(grid.edges)
    (6, 7)
    >>> grid.distances(0).round(1)
    array([0. , 1. , 2. , 1. , 1.4, 2.2])
    """

    shape: tuple[int, ...]
    topology: str
    wrap: tuple[bool, ...]
    distance: str
    seed: int

    def __init__(
        self,
        shape: int | Sequence[int],
        topology: str = "hex",
        wrap: bool | Sequence[bool] = False,
        distance: str = "euclidean",
        seed: int = 0,
    ) -> None:
        check_choice("topology", topology, TOPOLOGIES)
        check_choice("The grid distance", distance, DISTANCES)
        sides = _checked_sides(shape)
        wraps = _checked_wraps(wrap, sides, topology)
        vars(self).update(shape=sides, topology=topology, wrap=wraps, distance=distance, seed=seed)
        if not self._is_regular and self.n_units > MAX_IRREGULAR_UNITS:
            raise UsageError(
                f"A {topology} grid of {len(sides)} axes with {distance} distance can have at most "
                f"{MAX_IRREGULAR_UNITS:,} units, not {self.n_units:,}."
            )

    def __reduce__(self) -> tuple[Any, ...]:
        return Grid, (self.shape, self.topology, self.wrap, self.distance, self.seed)

    @property
    def n_units(self) -> int:
        """The number of units."""
        return math.prod(self.shape)

    @property
    def n_axes(self) -> int:
        """The number of sides in `shape`."""
        return len(self.shape)

    @cached_property
    def positions(self) -> np.ndarray:
        """Where each unit lies, (n_units, n_axes), x first."""
        if self.topology != "random":
            return self._lattice
        moves = np.random.default_rng(self.seed).uniform(-1, 1, self._lattice.shape)
        moves /= np.maximum(np.linalg.norm(moves, axis=1, keepdims=True), 1)
        return _frozen((self._lattice + self._jitter * moves) / (1 + 2 * self._jitter))

    @cached_property
    def edges(self) -> np.ndarray:
        """The pairs of units one step apart, (n_edges, 2), the lower unit first."""
        units, pairs = np.arange(self.n_units), []
        for offset in itertools.product((-1, 0, 1), repeat=self.n_axes):
            others = np.ravel_multi_index(tuple((self._indices + offset).T), self.shape, mode="wrap")
            linked = (units < others) & (self._lattice_distance(units, others, 2) <= ONE_STEP)
            pairs.append(units[linked] * self.n_units + others[linked])
        return _frozen(np.column_stack(np.divmod(np.unique(np.concatenate(pairs)), self.n_units)))

    @cached_property
    def seam(self) -> np.ndarray:
        """For each edge, whether it joins opposite borders of a wrapped grid."""
        first, second = self._lattice[self.edges.T]
        return _frozen(np.linalg.norm(first - second, axis=1) > ONE_STEP)

    def touching(self, first: ArrayLike, second: ArrayLike) -> np.ndarray:
        """Whether the cells of two units share a side or, on a rect grid, a corner.

        Parameters
        ----------
        first, second : array-like of int
            Units, which are paired by broadcasting.

        Returns
        -------
        ndarray of bool
            One for each pair. A unit touches itself.
        """
        return self._lattice_distance(first, second, np.inf if self.topology == "rect" else 2) <= ONE_STEP

    def row_and_column(self, units: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """The row and column of units; -1 stays -1. Rows run on through any further axes.

        Parameters
        ----------
        units : array-like of int
            Unit numbers.

        Returns
        -------
        rows, columns : ndarray of int
            Both in the shape of `units`.
        """
        units = np.asarray(units)
        rows, columns = np.divmod(units, self.shape[-1])
        return rows, np.where(units < 0, -1, columns)

    def distances(self, units: ArrayLike | None = None) -> np.ndarray:
        """Grid distances from some units to every unit.

        Parameters
        ----------
        units : array-like of int, optional
            Where to measure from; by default every unit.

        Returns
        -------
        ndarray of shape (..., n_units)
            With one more axis than `units`.
        """
        values, origin, place = self.distance_table
        return values[(origin if units is None else origin[np.asarray(units)])[..., None] + place]

    @cached_property
    def distance_table(self) -> DistanceTable:
        """All grid distances, without a units × units table where the grid is regular."""
        units = np.arange(self.n_units)
        if not self._is_regular:
            table = self._irregular_distances().ravel(), units * self.n_units, units
            return DistanceTable(*map(_frozen, table))
        sides = np.array(self.shape)
        span = tuple(2 * sides - 1)
        offsets = np.indices(span).reshape(self.n_axes, -1).T - (sides - 1)
        corners = np.indices(self._repeat).reshape(self.n_axes, -1).T
        values = [self._length(self._locate(corner + offsets) - self._locate(corner)) for corner in corners]
        corner = np.ravel_multi_index(tuple((self._indices % self._repeat).T), self._repeat)
        place = np.ravel_multi_index(tuple(self._indices.T), span)
        table = np.concatenate(values), corner * len(offsets) + place[-1] - place, place
        return DistanceTable(*map(_frozen, table))

    @cached_property
    def sublattices(self) -> tuple[Sublattice, ...]:
        """Rectangular grids that interleave to form this one; none for a random grid."""
        if self.topology == "random":
            return ()
        parts = []
        for corner in np.ndindex(self._repeat):
            slices = tuple(slice(start, None, step) for start, step in zip(corner, self._repeat, strict=True))
            points = self._lattice[:, ::-1].reshape(*self.shape, -1)[slices]
            ticks = tuple(_frozen(np.unique(points[..., axis])) for axis in range(self.n_axes))
            parts.append(Sublattice(slices, ticks))
        return tuple(parts)

    def gaps(self, axis: int, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """The distance between each two coordinates along one axis of `shape`.

        Parameters
        ----------
        axis : int
            The side of `shape`.
        first, second : ndarray
            Coordinates along it.

        Returns
        -------
        ndarray of shape (len(first), len(second))
            The shorter way round, where the axis wraps.
        """
        return _shorter_way(first[:, None] - second, self._periods[-1 - axis])

    @cached_property
    def cell_centres(self) -> np.ndarray:
        """Where each cell is drawn, (n_units, 2). Sheets of a third and fourth axis lie side by side."""
        rows, columns = (1, *self.shape)[-2:]
        sheet = Grid((rows, columns), "rect" if self.topology == "rect" else "hex").positions
        down, across = (1, 1, 1, *self.shape)[-4:-2]
        corners = Grid((down, across), "rect").positions * (sheet.max(axis=0) + 2)
        return _frozen((corners[:, None] + sheet).reshape(-1, 2))

    @cached_property
    def cell_outlines(self) -> np.ndarray:
        """The corners of each cell, (n_units, 4 or 6, 2)."""
        n_sides = 4 if self.topology == "rect" else 6
        angles = (2 * np.arange(n_sides) + 1) * np.pi / n_sides
        corners = np.column_stack([np.cos(angles), np.sin(angles)]) / (2 * np.cos(np.pi / n_sides))
        return _frozen(self.cell_centres[:, None] + corners)

    @cached_property
    def cell_sides(self) -> tuple[np.ndarray, np.ndarray]:
        """The edges whose cells are drawn side by side, and the shared side of each, (n, 2, 2)."""
        first, second = self.cell_centres[self.edges.T]
        drawn = np.flatnonzero(np.linalg.norm(first - second, axis=1) <= ONE_STEP)
        middle, step = (first + second)[drawn] / 2, (second - first)[drawn]
        half = step[:, ::-1] * (1, -1) * np.tan(np.pi / self.cell_outlines.shape[1]) / 2
        return _frozen(drawn), _frozen(np.stack([middle - half, middle + half], axis=1))

    def borders(self, labels: ArrayLike) -> np.ndarray:
        """The cell sides between units with different labels.

        Parameters
        ----------
        labels : array-like of shape (n_units,)
            Such as each unit's cluster.

        Returns
        -------
        ndarray of shape (n_sides, 2, 2)
            The two ends of each side, in the coordinates of `cell_centres`.
        """
        drawn, sides = self.cell_sides
        first, second = np.asarray(labels)[self.edges[drawn].T]
        return sides[first != second]

    @property
    def _is_regular(self) -> bool:
        """Whether a distance follows from the offset between two units by a formula."""
        if self.distance == "link":
            return self.topology == "rect" or self.n_axes <= 2
        return self.topology != "random"

    @property
    def _jitter(self) -> float:
        """As much as lets a shrunken random grid keep its neighbours, and only them, within one step."""
        return 0.18 if self.n_axes <= 2 else 0.1

    @property
    def _repeat(self) -> tuple[int, ...]:
        """After how many units the pattern repeats along each axis of `shape`."""
        return (*(min(side, 1 if self.topology == "rect" else 2) for side in self.shape[:-1]), 1)

    @cached_property
    def _indices(self) -> np.ndarray:
        return np.indices(self.shape).reshape(self.n_axes, -1).T

    @cached_property
    def _lattice(self) -> np.ndarray:
        return _frozen(self._locate(self._indices))

    @cached_property
    def _spacing(self) -> np.ndarray:
        k = np.arange(1, self.n_axes + 1)
        return np.ones(self.n_axes) if self.topology == "rect" else np.sqrt((k + 1) / (2 * k))

    @cached_property
    def _periods(self) -> np.ndarray:
        return np.where(self.wrap, self.shape, np.inf)[::-1] * self._spacing

    def _locate(self, indices: np.ndarray) -> np.ndarray:
        indices = indices[..., ::-1]
        if self.topology == "rect":
            return indices.astype(float)
        odd = indices % 2
        odd_above = odd.sum(axis=-1, keepdims=True) - odd.cumsum(axis=-1)
        return self._spacing * (indices + odd_above / np.arange(2, self.n_axes + 2))

    def _lattice_distance(self, first: ArrayLike, second: ArrayLike, order: float) -> np.ndarray:
        offsets = self._lattice[np.asarray(first)] - self._lattice[np.asarray(second)]
        return np.linalg.norm(_shorter_way(offsets, self._periods), order, axis=-1)

    def _length(self, offsets: np.ndarray) -> np.ndarray:
        gaps = _shorter_way(offsets, self._periods)
        if self.distance != "link":
            return np.linalg.norm(gaps, _NORM_ORDERS[self.distance], axis=-1)
        if self.topology == "rect" or self.n_axes == 1:
            return gaps.sum(axis=-1)
        across, rows = (gaps / self._spacing).T
        return np.rint(np.maximum(rows, across + rows / 2))  # each step to a new row also goes half across

    def _irregular_distances(self) -> np.ndarray:
        if self.distance == "link":
            return _hops(self.edges, self.n_units)
        stretch = 1 + 2 * self._jitter  # back to the lattice's scale, in which the grid wraps
        points = self.positions * stretch
        return np.array([self._length(points - point) for point in points]) / stretch


def point_distances(points: ArrayLike, distance: str = "euclidean") -> np.ndarray:
    """Grid distances between any points, one to a row. Links join points at most one step apart."""
    check_choice("The grid distance", distance, DISTANCES)
    points = np.asarray(points, dtype=float)
    if distance == "link":
        return _hops(np.argwhere(point_distances(points) <= ONE_STEP), len(points))
    return np.array([np.linalg.norm(points - point, _NORM_ORDERS[distance], axis=1) for point in points])


def _hops(edges: np.ndarray, n_units: int) -> np.ndarray:
    from scipy.sparse import csgraph, csr_matrix

    links = csr_matrix((np.ones(len(edges)), tuple(edges.T)), shape=(n_units, n_units))
    return csgraph.shortest_path(links, directed=False, unweighted=True)


def _shorter_way(offsets: np.ndarray, periods: np.ndarray) -> np.ndarray:
    if np.isinf(periods).all():
        return np.abs(offsets)
    gaps = np.abs(offsets) % periods
    return np.minimum(gaps, periods - gaps)


def _frozen(array: np.ndarray) -> np.ndarray:
    array.flags.writeable = False
    return array


def _checked_sides(shape: Any) -> tuple[int, ...]:
    sides = (
        tuple(shape) if isinstance(shape, Sequence | np.ndarray) and not isinstance(shape, str) else (shape,)
    )
    if not 1 <= len(sides) <= 4:
        raise UsageError(f"The shape must have 1 to 4 sides, not {len(sides)}.")
    for side in sides:
        check_count("Each side of the shape", side)
    sides = tuple(map(int, sides))
    if math.prod(sides) > MAX_UNITS:
        raise UsageError(f"The shape has {math.prod(sides):,} units, and the limit is {MAX_UNITS:,}.")
    return sides


def _checked_wraps(wrap: Any, sides: tuple[int, ...], topology: str) -> tuple[bool, ...]:
    flags = np.asarray(wrap)
    if flags.dtype.kind not in "bi" or flags.shape not in ((), (len(sides),)):
        raise UsageError(f"wrap must be True, False or one flag for each of {len(sides)} axes, not {wrap!r}.")
    wraps = tuple(map(bool, np.broadcast_to(flags, len(sides))))
    for side, wraps_round in zip(sides[:-1], wraps, strict=False):
        if topology != "rect" and wraps_round and side > 1 and side % 2:
            raise UsageError(
                f"A {topology} grid that wraps its rows needs an even number of them, not {side}."
            )
    return wraps
