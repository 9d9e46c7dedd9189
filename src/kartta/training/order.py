"""The order in which online training is shown the rows."""

import numpy as np

from kartta.engine import Source


class RowOrder:
    """An endless sequence of row numbers, in which a pass may run on from one phase into the next.

    A pass is as long as there are rows with any weight, and shows each in proportion to its weight.
    """

    def __init__(self, source: Source, rng: np.random.Generator) -> None:
        self._length, self._rng = source.n_counted, rng
        self._ends = None if source.row_weights is None else np.cumsum(source.row_weights)
        self._order, self._rest = "", np.empty(0, np.intp)

    def __len__(self) -> int:
        return self._length

    def take(self, count: int, order: str) -> np.ndarray:
        if order == "random":
            return self._rows_at(self._rng.random(count) * len(self))
        if order != self._order:
            self._order, self._rest = order, self._rest[:0]
        if count > len(self._rest):
            n_passes = -((len(self._rest) - count) // len(self))
            shifts = np.zeros((n_passes, 1)) if self._ends is None else self._rng.random((n_passes, 1))
            passes = self._rows_at(np.arange(len(self)) + shifts)
            passes = self._rng.permuted(passes, axis=1) if order == "shuffle" else passes
            self._rest = np.concatenate([self._rest, passes.ravel()])
        taken, self._rest = self._rest[:count], self._rest[count:]
        return taken

    def _rows_at(self, places: np.ndarray) -> np.ndarray:
        """The rows at these places along a pass, where each takes up a stretch as long as its weight."""
        if self._ends is None:
            return places.astype(np.intp)
        return np.searchsorted(
            self._ends, np.minimum(places / len(self), 1 - 1e-15) * self._ends[-1], "right"
        )
