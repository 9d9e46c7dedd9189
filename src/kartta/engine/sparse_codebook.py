"""A map's weights, prepared once and then asked about block after block of sparse rows."""

from functools import partial

import numpy as np
from scipy.sparse import csr_array

from kartta.engine import sparse_kernels as kernels
from kartta.engine.codebook import Codebook, Match
from kartta.engine.compiling import kernel_rows
from kartta.engine.metric import COSINE, EUCLIDEAN, Metric
from kartta.engine.simd import TILE
from kartta.engine.sparse_kernels import Rows
from kartta.engine.threads import Workers
from kartta.errors import DataError, UsageError

_CANCELLED = 1e-5  # of ‖x‖² + ‖w‖²; a squared distance below this has lost too many digits
_DENSE_CELLS = 2**18


class SparseCodebook:
    """Weights under a metric, with the answers that `Codebook` gives for the same rows written out."""

    def __init__(self, weights: np.ndarray, metric: Metric, workers: Workers, width: int) -> None:
        if metric.kind not in (EUCLIDEAN, COSINE):
            raise UsageError(
                f"For sparse rows the metric must be 'euclidean' or 'cosine', not {metric.name!r}; "
                "or make them dense."
            )
        if width != weights.shape[1]:  # kernels check no bounds
            raise DataError(f"The rows have {width} columns, but the weights {weights.shape[1]}.")
        self._dense, self._width = Codebook(weights, metric, 0), width
        self._ruler, n_panels = self._dense.ruler, -(-len(weights) // TILE)
        table = np.zeros(n_panels * width * TILE + 16, np.float32)
        table = table[-(table.ctypes.data // 4) % 16 :][: len(table) - 16]  # on a cache line
        biases, (gains, squares) = np.full(n_panels * TILE, np.inf), np.empty((2, len(weights)))
        self._units = kernels.Panels(
            self._dense.weights, table.reshape(n_panels, width, TILE), biases, gains, squares
        )
        list(workers.map(partial(kernels.write_panel, self._units, self._ruler), range(n_panels)))

    def winners(self, rows: Rows) -> np.ndarray:
        return self._search(rows, 1)[0][0]

    def match(self, rows: Rows, second: bool = False) -> Match:
        (unit, *seconds), squares = self._search(rows, 1 + second)
        products = kernels.products(rows, self._units.weights, self._ruler, unit)
        return Match(unit, self._measured(rows, squares, unit[:, None], products[:, None])[:, 0], *seconds)

    def distances(self, rows: Rows, columns: np.ndarray) -> np.ndarray:
        """From each row to every unit. `columns` is what `by_column` gives."""
        squares, block = kernels.row_squares(rows, self._ruler), self._array(rows)
        block.data = block.data * self._ruler.factors[block.indices]
        return self._measured(rows, squares, np.arange(columns.shape[1])[None], block @ columns)

    def by_column(self) -> np.ndarray:
        """The weights in the ruler's scale, as (features, units)."""
        weights = self._units.weights
        return np.multiply(weights.T, self._ruler.factors[: weights.shape[1], None], order="C")

    def _search(self, rows: Rows, n_ranks: int) -> tuple[np.ndarray, np.ndarray]:
        squares = kernels.row_squares(rows, self._ruler)
        ranks = np.empty((n_ranks, len(squares)), np.int32)
        kernels.search(rows, squares, self._units, self._ruler, ranks)
        return ranks, squares

    def _measured(
        self, rows: Rows, squares: np.ndarray, units: np.ndarray, products: np.ndarray
    ) -> np.ndarray:
        """Distances from x·w, for the units in each row's row of `units`, or in the only one."""
        of_rows, of_units = squares[:, None], self._units.squares[units]
        if self._ruler.kind == COSINE:
            lengths = np.sqrt(np.where(of_rows > 0, of_rows, np.nan))
            return np.maximum(1 - products / lengths / np.sqrt(np.where(of_units > 0, of_units, 1)), 0)
        distances = of_rows + of_units - 2 * products
        close = np.nonzero(distances < _CANCELLED * (of_rows + of_units))
        distances = np.sqrt(np.maximum(distances, 0)) / self._ruler.scale
        units, step = np.broadcast_to(units, distances.shape), max(1, _DENSE_CELLS // self._width)
        for start in range(0, len(close[0]), step):
            pairs = close[0][start : start + step], close[1][start : start + step]
            dense = kernel_rows(self._array(rows)[pairs[0]].toarray())
            distances[pairs] = self._dense.distances(dense, units[pairs][:, None])[:, 0]
        return distances

    def _array(self, rows: Rows) -> csr_array:
        stored = slice(rows.starts[0], rows.starts[-1])
        parts = rows.values[stored], rows.columns[stored], rows.starts - rows.starts[0]
        return csr_array(parts, (len(rows.starts) - 1, self._width))
