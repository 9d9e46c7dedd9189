"""Rows in a SciPy sparse array, searched and summed by their stored values alone."""

from collections.abc import Callable, Iterator
from functools import cached_property, partial
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np
from scipy.sparse import csr_array

from kartta.engine.codebook import Match
from kartta.engine.compiling import kernel_rows
from kartta.engine.metric import Metric
from kartta.engine.source import Source, slices, stratified_indices
from kartta.engine.sparse_codebook import SparseCodebook
from kartta.engine.sparse_kernels import Rows, tally
from kartta.engine.threads import Workers
from kartta.engine.totals import Totals
from kartta.errors import DataError

T = TypeVar("T")
_PARTS = 16  # of the units, whose sums threads share out
_BLOCK_WORK = 2**27  # stored values × units
_ROW_COST = 64  # in stored values; it also bounds a block's table of scores, to 8 MB


class SparseSource(Source):
    """A `Source` of rows as `canonical` gives them. Only `take`, `sample` and `blocks` write any out."""

    dense = False
    rows: Any

    def __init__(self, rows: Any, row_weights: np.ndarray | None = None, n_jobs: int | None = -1) -> None:
        self.rows, self.row_weights = rows, row_weights
        self.n_rows, self.n_features = rows.shape
        self._workers = Workers(n_jobs)

    def totals(
        self, weights: np.ndarray, metric: Metric, origin: np.ndarray, share: float = 1, seed: int = 0
    ) -> Totals:
        chosen = stratified_indices(self.n_rows, share, seed)
        rows, n_units = _compressed(self.rows[chosen]) if share < 1 else self._compressed, len(weights)
        found = [match[:2] for _, match in self._map(self._codebook(weights, metric).match, rows, n_units)]
        units, distances = map(np.concatenate, zip(*found, strict=True))
        counts = (units >= 0) * (1.0 if self.row_weights is None else self.row_weights[chosen])
        members, sums = np.argsort(units, kind="stable"), np.empty(weights.shape)
        ends = np.searchsorted(units[members], np.arange(n_units + 1))
        add = partial(tally, rows, counts, members, np.array(origin, float))
        parts = slices(n_units, 1 + n_units // _PARTS)
        list(self._workers.map(lambda part: add(ends[part.start :], sums[part]), parts))
        mass = np.bincount(np.maximum(units, 0), counts, n_units)[:, None]
        return Totals(sums, mass, float(np.nansum(distances * counts)), float(counts.sum()))

    def winners(self, weights: np.ndarray, metric: Metric) -> np.ndarray:
        found = self._map(self._codebook(weights, metric).winners, self._compressed, len(weights))
        return np.concatenate([units for _, units in found])

    def matches(self, weights: np.ndarray, metric: Metric, second: bool) -> Iterator[tuple[slice, Match]]:
        job = partial(self._codebook(weights, metric).match, second=second)
        return self._map(job, self._compressed, len(weights))

    def distances(self, weights: np.ndarray, metric: Metric) -> np.ndarray:
        codebook, distances = self._codebook(weights, metric), np.empty((self.n_rows, len(weights)))
        job = partial(codebook.distances, columns=codebook.by_column())
        for block, part in self._map(job, self._compressed, len(weights)):
            distances[block] = part
        return distances

    @cached_property
    def _compressed(self) -> Rows:
        return _compressed(self.rows)

    def _codebook(self, weights: np.ndarray, metric: Metric) -> SparseCodebook:
        return SparseCodebook(weights, metric, self._workers, self.n_features)

    def _map(self, job: Callable[[Rows], T], rows: Rows, n_units: int) -> Iterator[tuple[slice, T]]:
        blocks = _split(rows, n_units)
        return zip(blocks, self._workers.map(lambda block: job(rows.block(block)), blocks), strict=True)

    def _select(self, which: slice | np.ndarray) -> np.ndarray:
        return self.rows[which].toarray()


def canonical(matrix: Any) -> csr_array:
    """Any sparse format as CSR with sorted columns and finite values, sharing the memory of one that is."""
    rows = csr_array(matrix)
    try:
        rows.check_format()  # kernels check no bounds
    except ValueError as error:
        raise DataError(f"The sparse matrix is damaged: {error}.") from None
    if not rows.has_canonical_format:
        rows = rows.copy()
        rows.sum_duplicates()
    if len(faults := np.flatnonzero(~np.isfinite(rows.data))):
        raise DataError(
            f"The sparse data holds NaN or infinity in column {rows.indices[faults[0]]}. "
            "Sparse rows cannot have missing values; fill them, or make the rows dense."
        )
    return rows


def _compressed(rows: Any) -> Rows:
    """A CSR array in one of the two forms that the kernels are compiled for."""
    columns = np.require(rows.indices, np.int32, ["C", "A", "E"]).view()
    columns.flags.writeable = False
    return Rows(rows.indptr.astype(np.intp), columns, kernel_rows(rows.data))


def _split(rows: Rows, n_units: int) -> list[slice]:
    """Blocks of about equal work."""
    work = rows.starts + _ROW_COST * np.arange(len(rows.starts))
    count = int(work[-1]) * max(n_units, _ROW_COST) // _BLOCK_WORK + 1
    count += count % 2 if count > 1 else 0
    cuts = np.unique(np.searchsorted(work, np.linspace(0, work[-1], count + 1)))
    return [slice(start, stop) for start, stop in pairwise(cuts.tolist())]
