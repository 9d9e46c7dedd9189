"""Where rows come from. Training asks a source for totals and never sees how they are made."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial, reduce
from operator import add
from typing import Any, Self, TypeVar

import numpy as np

from kartta.engine.codebook import Codebook, Match
from kartta.engine.compiling import kernel_rows
from kartta.engine.metric import Metric
from kartta.engine.threads import Workers
from kartta.engine.totals import Sums, Totals

T = TypeVar("T")
_LARGEST_COPY = 2**27  # bytes; a larger array in another layout is converted block by block
_BLOCK_CELLS = 2**21
_WIDE, _WIDE_CELLS = (
    128,
    2**25,
)  # from so many columns, threads share one set of sums, for so many cells at a time
_DISTANCE_COST = 16  # of an exact distance that is stored, in screened ones


class AnySource(ABC):
    """Rows, with optional weights, wherever they are held. Use as a context manager."""

    n_features: int
    dense = True  # whether `Source.project` suits its parts

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def n_counted(self) -> int:
        """The number of rows that have any weight."""
        return int(self._weight_sums[0])

    @property
    def effective_rows(self) -> float:
        """How many equally weighted rows would tell as much as these (Kish's effective sample size)."""
        return float(self._weight_sums[1] ** 2 / self._weight_sums[2])

    @cached_property
    def _weight_sums(self) -> np.ndarray:
        return self.add_up(_sum_weights)

    def share_out(self, job: Callable[[Any], T], items: Sequence[Any]) -> Iterator[T]:
        """Run a job on each item, on the source's threads if it has any."""
        return map(job, items)

    def beside(self, rows: np.ndarray, row_weights: np.ndarray | None) -> "Source":
        """Other rows, in memory, that borrow this source's threads and so need no closing."""
        return Source(rows, row_weights, n_jobs=1)

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def add_up(self, job: Callable[..., T], *arguments: Any) -> T:
        """The sum of `job(part, *arguments)` over the parts that hold the rows, each a `Source`."""

    @abstractmethod
    def sample(self, share: float, seed: int) -> tuple[np.ndarray, np.ndarray]:
        """A random share of the rows that have any weight, as a float64 copy, and their weights."""

    @abstractmethod
    def totals(
        self, weights: np.ndarray, metric: Metric, origin: np.ndarray, share: float = 1, seed: int = 0
    ) -> Totals:
        """Per-unit sums of a random share of the rows, less `origin`."""

    @abstractmethod
    def winners(self, weights: np.ndarray, metric: Metric) -> np.ndarray: ...

    @abstractmethod
    def match(self, weights: np.ndarray, metric: Metric, second: bool = False) -> Match: ...

    @abstractmethod
    def distances(self, weights: np.ndarray, metric: Metric) -> np.ndarray:
        """From each row to every unit."""


class Source(AnySource):
    """Rows in an array or memory map, searched in blocks on threads.

    Block boundaries depend only on the sizes, and totals add up in order, so the result is the same
    for any number of threads.
    """

    def __init__(
        self, rows: np.ndarray, row_weights: np.ndarray | None = None, n_jobs: int | None = -1
    ) -> None:
        self.rows = kernel_rows(rows) if rows.size * 8 <= _LARGEST_COPY else rows
        self.row_weights = row_weights
        self.n_rows, self.n_features = rows.shape
        self._workers = Workers(n_jobs)

    def close(self) -> None:
        self._workers.close()

    def add_up(self, job: Callable[..., T], *arguments: Any) -> T:
        return job(self, *arguments)

    def share_out(self, job: Callable[[Any], T], items: Sequence[Any]) -> Iterator[T]:
        return self._workers.map(job, items)

    def beside(self, rows: np.ndarray, row_weights: np.ndarray | None) -> "Source":
        other = super().beside(rows, row_weights)
        other._workers = self._workers
        return other

    def project(
        self, centre: np.ndarray, basis: np.ndarray, share: float, seed: int
    ) -> list[tuple[np.ndarray, np.ndarray]]:
        """Blocks of (rows - centre) @ basis for a random share of the rows, and their weights. A gap is 0."""
        chosen, dtype = stratified_indices(self.n_rows, share, seed), self._select(slice(0)).dtype
        centre, basis = centre.astype(dtype), basis.astype(dtype)

        def job(block: slice) -> tuple[np.ndarray, np.ndarray]:
            which = chosen[block]
            with np.errstate(all="ignore"):  # the caller looks for what is not finite
                offsets = self._select(block if len(chosen) == self.n_rows else which) - centre
                np.copyto(offsets, 0, where=np.isnan(offsets))
                return offsets @ basis, np.ones(len(which)) if self.row_weights is None else self.row_weights[
                    which
                ]

        return list(self._workers.map(job, slices(len(chosen), max(64, 2**18 // self.n_features))))

    def blocks(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The rows and their weights, a bounded number at a time."""
        step = max(1, _BLOCK_CELLS // self.n_features)
        for start in range(0, self.n_rows, step):
            yield self.take(slice(start, start + step))

    def take(self, which: slice | np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Some rows as float64, and their weights."""
        rows = np.asarray(self._select(which), dtype=float)
        return rows, np.ones(len(rows)) if self.row_weights is None else self.row_weights[which]

    def sample(self, share: float, seed: int) -> tuple[np.ndarray, np.ndarray]:
        counted = None if self.row_weights is None else np.flatnonzero(self.row_weights)
        chosen = stratified_indices(self.n_rows if counted is None else len(counted), share, seed)
        rows, weights = self.take(chosen if counted is None else counted[chosen])
        rows.flags.writeable = True
        return rows, weights

    def totals(
        self, weights: np.ndarray, metric: Metric, origin: np.ndarray, share: float = 1, seed: int = 0
    ) -> Totals:
        chosen = stratified_indices(self.n_rows, share, seed) if share < 1 else None
        n_rows = self.n_rows if chosen is None else len(chosen)
        codebook = Codebook(weights, metric, n_rows)

        def select(block: slice) -> tuple[np.ndarray, np.ndarray | None]:
            which = block if chosen is None else chosen[block]
            return self._select(which), None if self.row_weights is None else self.row_weights[which]

        if self.n_features < _WIDE:
            blocks = _split(n_rows, *weights.shape)
            return reduce(
                add, self._workers.map(lambda block: codebook.totals(*select(block), origin), blocks)
            )
        sums, blocks = Sums(len(weights), origin), slices(n_rows, max(256, _WIDE_CELLS // self.n_features))
        return sums.totals(*np.sum([self._add_wide(codebook, *select(block), sums) for block in blocks], 0))

    def _add_wide(
        self, codebook: Codebook, rows: np.ndarray, row_weights: np.ndarray | None, sums: Sums
    ) -> np.ndarray:
        """Search by blocks of rows, and add by sets of units. Returns the error and the weight.

        Sums for each block would outweigh its rows. A unit takes its rows in order, whatever the sets.
        """

        def search(block: slice) -> tuple[np.ndarray, bool, tuple[float, float]]:
            found, counts = codebook.search(rows[block]), None if row_weights is None else row_weights[block]
            return found.winners, found.gaps, codebook.error(rows[block], counts, found)

        parts, gaps, errors = zip(
            *self._workers.map(search, _split(len(rows), *codebook.weights.shape)), strict=True
        )
        winners, n_sets = np.concatenate(parts), self._workers.n_threads
        sums.expect_gaps(any(gaps))
        sets = [np.where(winners % n_sets == n, winners, -1) for n in range(n_sets)]
        list(self._workers.map(partial(sums.add, rows, row_weights), sets))
        return np.sum(errors, axis=0)

    def winners(self, weights: np.ndarray, metric: Metric) -> np.ndarray:
        winners = np.empty(self.n_rows, np.int32)
        for block, part in self._each(Codebook(weights, metric, self.n_rows).winners, len(weights)):
            winners[block] = part
        return winners

    def matches(self, weights: np.ndarray, metric: Metric, second: bool) -> Iterator[tuple[slice, Match]]:
        """The match of one block after another."""
        return self._each(partial(Codebook(weights, metric, self.n_rows).match, second=second), len(weights))

    def match(self, weights: np.ndarray, metric: Metric, second: bool = False) -> Match:
        blocks = (match[: 2 + second] for _, match in self.matches(weights, metric, second))
        return Match(*map(np.concatenate, zip(*blocks, strict=True)))

    def distances(self, weights: np.ndarray, metric: Metric) -> np.ndarray:
        distances = np.empty((self.n_rows, len(weights)))
        codebook = Codebook(weights, metric, self.n_rows)

        def job(block: slice) -> None:
            codebook.measure_all(self._select(block), distances[block])

        list(self._workers.map(job, _split(self.n_rows, _DISTANCE_COST * len(weights), self.n_features)))
        return distances

    def _each(self, job: Callable[[np.ndarray], T], cost: int) -> Iterator[tuple[slice, T]]:
        """Run a job, which costs as much as searching that many units, on each block in order."""
        blocks = _split(self.n_rows, cost, self.n_features)
        return zip(blocks, self._workers.map(lambda block: job(self._select(block)), blocks), strict=True)

    def _select(self, which: slice | np.ndarray) -> np.ndarray:
        # `take` is several times faster, but first copies an array that is not contiguous.
        gather = isinstance(which, np.ndarray) and self.rows.flags.c_contiguous
        return kernel_rows(self.rows.take(which, axis=0) if gather else self.rows[which])  # type: ignore[arg-type]


def stratified_indices(n_rows: int, share: float, seed: int) -> np.ndarray:
    """One random row from each of equal stretches, so that a sorted table is sampled evenly."""
    size = math.ceil(n_rows * share)
    if size >= n_rows:
        return np.arange(n_rows)
    starts = np.arange(size + 1) * n_rows // size
    return starts[:-1] + (np.random.default_rng(seed).random(size) * np.diff(starts)).astype(np.intp)


def slices(length: int, step: int) -> list[slice]:
    """Stretches of about equal length, none longer than `step`."""
    count = -(-length // max(1, step))
    return [slice(length * n // count, length * (n + 1) // count) for n in range(count)]


def _sum_weights(part: Source) -> np.ndarray:
    weights = part.row_weights
    if weights is None:
        return np.full(3, float(part.n_rows))
    return np.array([np.count_nonzero(weights), weights.sum(), weights @ weights])


def _split(n_rows: int, n_units: int, n_features: int) -> list[slice]:
    """Equal blocks: enough to share out, long enough to repay their overhead, short enough for Ctrl-C."""
    row_cost = (n_units + 64) * (n_features + 4)  # multiply-adds; a core does 2**26 in a millisecond
    shortest = max(2**27 // row_cost, 256 * math.isqrt(n_units))
    longest = min(2**33 // row_cost, 2 * _BLOCK_CELLS // n_features, 2**16)
    if n_features >= _WIDE:  # blocks have no sums of their own, but should fill a tile
        shortest, longest = max(2**28 // row_cost, 256), max(longest, 64)
    size = max(1, min(max(n_rows // 32, shortest), longest))
    count = max(1, -(-n_rows // size))
    count += count % 2 if n_rows * row_cost > 2**26 else 0
    return [slice(n_rows * n // count, n_rows * (n + 1) // count) for n in range(count)]
