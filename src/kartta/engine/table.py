"""Rows against all units at once, by float64 matrix products: for `transform`, and for the searches that no
screen suits. What cancellation leaves in doubt is measured again by the definition."""

from functools import cached_property

import numpy as np

from kartta.engine.compiling import kernel
from kartta.engine.exact import coverage_of, distance, exact_winner
from kartta.engine.metric import COSINE, DOT, Ruler
from kartta.engine.packing import typical
from kartta.engine.simd import WIDE_LANES, fill, least, lesser, load
from kartta.engine.threads import serial_blas

_CELLS = 2**16  # of a piece of the table, which stays in the cache
_CANCELLED = 1e-4  # a square under this share of its terms has lost four digits
_UNDERFLOW = 1e-280


class Table:
    """Weights under the Euclidean, cosine or dot metric."""

    def __init__(self, weights: np.ndarray, ruler: Ruler) -> None:
        self._weights, self._ruler, self._factors = weights, ruler, ruler.factors[: weights.shape[1]]
        self._centre = 0 if ruler.kind == COSINE else typical(weights)
        self._points = (weights - self._centre) * self._factors
        self._norms = np.einsum("uk,uk->u", self._points, self._points)[None]

    @serial_blas()
    def measure(self, rows: np.ndarray, out: np.ndarray) -> None:
        for part in self._pieces(len(rows)):
            _write_distances(rows[part], self._weights, self._ruler, *self._multiply(rows[part], out[part]))

    @serial_blas()
    def search(self, rows: np.ndarray, barred: np.ndarray, winners: np.ndarray) -> None:
        for part in self._pieces(len(rows)):
            terms = self._multiply(rows[part], None, self._ruler.kind != DOT)
            _write_winners(rows[part], self._weights, self._ruler, *terms, barred[part], winners[part])

    @cached_property
    def _squares(self) -> np.ndarray:
        return np.square(self._points)

    def _pieces(self, n_rows: int) -> list[slice]:
        step = max(256, _CELLS // max(self._weights.shape))
        return [slice(start, start + step) for start in range(0, n_rows, step)]

    def _multiply(
        self, rows: np.ndarray, out: np.ndarray | None, centred: bool = True
    ) -> tuple[np.ndarray, ...]:
        """The products, the rows' squared norms, and the units' over the columns of each row or of all."""
        with np.errstate(all="ignore"):  # what overflows is measured again
            points = np.subtract(rows, self._centre if centred else 0, dtype=float)
            points *= self._factors
            gaps, norms = np.isnan(points), self._norms
            if gaps.any():
                np.copyto(points, 0, where=gaps)
                norms = (~gaps).astype(float) @ self._squares.T
            return np.matmul(points, self._points.T, out), np.einsum("rk,rk->r", points, points), norms


@kernel
def _write_distances(
    rows: np.ndarray,
    weights: np.ndarray,
    ruler: Ruler,
    table: np.ndarray,
    row_norms: np.ndarray,
    unit_norms: np.ndarray,
) -> None:
    """Turn a table of products into one of distances."""
    for row in range(len(rows)):
        line, norm, norms = table[row], row_norms[row], unit_norms[min(row, len(unit_norms) - 1)]
        coverage, n_doubts = coverage_of(rows, row, ruler), 0
        stretch = 1 / np.sqrt(coverage) / ruler.scale
        for unit in range(len(line)):
            if ruler.kind == COSINE:
                size = norm * norms[unit]
                value = 1 - line[unit] / np.sqrt(size)
                sure = (value > _CANCELLED) & (size > _UNDERFLOW) & (size < np.inf)
            else:
                size = norm + norms[unit]
                square = size - 2 * line[unit]
                value, sure = np.sqrt(square) * stretch, square > _CANCELLED * size + _UNDERFLOW
            line[unit], n_doubts = value if sure else np.nan, n_doubts + (not sure)
        for unit in range(len(line) if n_doubts and coverage > 0 else 0):
            if np.isnan(line[unit]):
                line[unit] = distance(rows, row, weights, unit, ruler, coverage)


@kernel
def _write_winners(
    rows: np.ndarray,
    weights: np.ndarray,
    ruler: Ruler,
    table: np.ndarray,
    row_norms: np.ndarray,
    unit_norms: np.ndarray,
    barred: np.ndarray,
    winners: np.ndarray,
) -> None:
    """Let the definition choose among the units whose scores are within rounding of the best."""
    rounding, contenders = 2.0**-49 * (rows.shape[1] + 16), np.empty(len(weights), np.int32)
    for row in range(len(rows)):
        line, norm, norms = table[row], row_norms[row], unit_norms[min(row, len(unit_norms) - 1)]
        if ruler.kind == COSINE:
            for unit in range(len(line)):  # the signed square of the cosine ranks alike, and needs no root
                size = norm * norms[unit]
                in_range = (size > _UNDERFLOW) & (size < np.inf)
                line[unit] = -line[unit] * abs(line[unit]) / (size if in_range else np.nan)
        else:
            for unit in range(len(line)):
                line[unit] = -line[unit] if ruler.kind == DOT else norms[unit] - 2 * line[unit]
        bar, lows, count = barred[row] if len(barred) else -1, fill(np.inf, WIDE_LANES), 0
        if bar >= 0:
            line[bar] = np.inf
        for at in range(0, len(line) - WIDE_LANES + 1, WIDE_LANES):  # any units left out only add contenders
            lows = lesser(load(line, at, WIDE_LANES), lows)
        best = least(lows)
        # In the ruler's scale, no weight is above 1.
        limit = best + rounding * (
            1 if ruler.kind == COSINE else norm + abs(best) + rows.shape[1] * (ruler.kind == DOT)
        )
        for unit in range(len(line)):
            if not line[unit] > limit + _UNDERFLOW:
                contenders[count], count = unit, count + 1
        winners[row] = exact_winner(rows, row, weights, ruler, contenders[:count], bar)
