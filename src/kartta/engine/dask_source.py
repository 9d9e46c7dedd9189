"""Rows in a Dask array. Each partition is a `Source` inside a pure task, and only totals travel."""

from collections.abc import Callable
from functools import cached_property, reduce
from operator import add
from typing import Any, TypeVar

import dask.array as da
import numpy as np
from dask import delayed
from dask.base import get_scheduler
from distributed import Client

from kartta.engine.codebook import Match
from kartta.engine.metric import Metric
from kartta.engine.source import AnySource, Source
from kartta.engine.threads import serial_blas
from kartta.engine.totals import Totals
from kartta.errors import DataError

T = TypeVar("T")
_FAN_IN = 8


class DaskSource(AnySource):
    """Sums are computed at once, in a fixed tree. Results with a value for each row stay lazy.

    With `keep`, a running cluster holds the rows between sums, so that they are read only once.
    """

    def __init__(self, rows: da.Array, row_weights: Any = None, keep: bool = False) -> None:
        self._rows = rows if rows.numblocks[1] == 1 else rows.rechunk({1: -1})
        self._row_weights, self._keep = row_weights, keep
        self._held: list[da.Array] = []  # the cluster keeps persisted arrays while they are referred to
        self.n_features = rows.shape[1]

    def close(self) -> None:
        self._held.clear()

    def add_up(self, job: Callable[..., T], *arguments: Any) -> T:
        order = _one_node(job, arguments)
        level = [delayed(_run, pure=True)(order, *part) for part in self._parts]
        while len(level) > 1:
            level = [delayed(_add, pure=True)(*level[n : n + _FAN_IN]) for n in range(0, len(level), _FAN_IN)]
        return level[0].compute()

    def sample(self, share: float, seed: int) -> tuple[np.ndarray, np.ndarray]:
        rows, weights = zip(*self.add_up(_listed_sample, share, seed), strict=True)
        return np.concatenate(rows), np.concatenate(weights)

    def totals(
        self, weights: np.ndarray, metric: Metric, origin: np.ndarray, share: float = 1, seed: int = 0
    ) -> Totals:
        return self.add_up(Source.totals, weights, metric, origin, share, seed)

    def winners(self, weights: np.ndarray, metric: Metric) -> Any:
        return self._lazily(_one_node(Source.winners, (weights, metric)), np.int32)

    def match(self, weights: np.ndarray, metric: Metric, second: bool = False) -> Match:
        columns = self._lazily(_one_node(_stacked_match, (weights, metric, second)), float, 2 + second)
        return Match(
            columns[:, 0].astype(np.int32), columns[:, 1], columns[:, 2].astype(np.int32) if second else None
        )

    def distances(self, weights: np.ndarray, metric: Metric) -> Any:
        return self._lazily(_one_node(Source.distances, (weights, metric)), float, len(weights))

    def _lazily(self, order: Any, dtype: Any, width: int | None = None) -> Any:
        indices, new_axes = ("i", None) if width is None else ("iu", {"u": width})
        meta = np.empty((0,) * len(indices), dtype)
        return da.blockwise(
            _run, indices, order, None, self._rows, "ik", new_axes=new_axes, concatenate=True, meta=meta
        )

    @cached_property
    def _parts(self) -> list[tuple[Any, ...]]:
        """The rows, and any weights, of each partition that has rows."""
        held = self._keep and isinstance(getattr(get_scheduler(), "__self__", None), Client)
        arrays = [self._rows.persist() if held else self._rows.copy()]
        lengths = _with_lengths(arrays[0]).chunks[0]
        if not sum(lengths):
            raise DataError("The data has no rows.")
        if self._row_weights is not None:
            weights = _with_lengths(da.asarray(self._row_weights))
            if weights.shape != (sum(lengths),):
                raise DataError(f"sample_weight must hold one number for each of {sum(lengths)} rows.")
            weights = weights.rechunk((lengths,)).astype(float)
            arrays.append(weights.persist() if held else weights)
        self._held = arrays
        parts = zip(*(array.to_delayed().ravel() for array in arrays), strict=True)
        return [part for part, length in zip(parts, lengths, strict=True) if length]


def _with_lengths(array: da.Array) -> da.Array:
    return array.compute_chunk_sizes() if np.isnan(array.shape[0]) else array


def _one_node(job: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    # The job goes last: Dask would run a tuple that begins with a function.
    return delayed((arguments, job), pure=True, traverse=False)


def _run(order: tuple[Any, ...], rows: np.ndarray, row_weights: np.ndarray | None = None) -> Any:
    arguments, job = order
    with Source(rows, row_weights, n_jobs=1) as part, serial_blas():
        return job(part, *arguments)


def _add(*terms: T) -> T:
    return reduce(add, terms)


def _listed_sample(part: Source, share: float, seed: int) -> list[tuple[np.ndarray, np.ndarray]]:
    return [part.sample(share, seed)]


def _stacked_match(part: Source, weights: np.ndarray, metric: Metric, second: bool) -> np.ndarray:
    return np.column_stack([column for column in part.match(weights, metric, second) if column is not None])
