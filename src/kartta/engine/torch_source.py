"""Rows on a GPU, through PyTorch. They stay there if they fit, and else pass through in blocks."""

import warnings
from collections.abc import Iterator
from functools import reduce
from operator import add
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from kartta.engine.codebook import Match, refuse_infinity
from kartta.engine.metric import Metric
from kartta.engine.source import Source, stratified_indices
from kartta.engine.torch_search import TorchCodebook
from kartta.engine.totals import Totals
from kartta.errors import UsageError

_WORKSPACE = 64  # bytes for each cell of a block, at most, while it is searched and summed
_SCORE_BYTES, _MOST_SCORES = 32, 2**24  # for each cell of a rows × units table, and its most cells
_PIECE = 128  # rows that one GPU thread adds up


class _Block(NamedTuple):
    rows: Tensor
    weights: Tensor | None
    gaps: bool


class TorchSource(Source):
    """A `Source` whose searches and sums run on a PyTorch device, in a fixed order."""

    def __init__(
        self, rows: np.ndarray, row_weights: np.ndarray | None, n_jobs: int | None, device: Any
    ) -> None:
        super().__init__(rows, row_weights, n_jobs)
        self._device = torch.device(device)
        if self._device.type == "cuda" and (self._device.index or 0) >= torch.cuda.device_count():
            remedy = "" if torch.backends.cuda.is_built() else "install a build of PyTorch that has CUDA, or "
            raise UsageError(f"PyTorch finds no GPU for device={str(device)!r}; {remedy}use device='cpu'.")
        total, free = _memory(self._device)
        # The blocks decide how sums round, so their size changes only when the device is short of memory.
        room = min(total // 4, 2 ** (max(free, 2).bit_length() - 2))
        step = max(1, min(room // _WORKSPACE, 2**28) // (self.n_features + 2))
        self._table_cells = min(room // 2 // _SCORE_BYTES, _MOST_SCORES)
        self._slices = [slice(start, min(start + step, self.n_rows)) for start in range(0, self.n_rows, step)]
        row_bytes = self._select(slice(1)).nbytes + 8
        busy = min(step, self.n_rows) * (self.n_features + 2) * _WORKSPACE + self._table_cells * _SCORE_BYTES
        self._rows_to_keep = (free - busy) // row_bytes
        self._kept: dict[int, _Block] = {}

    def close(self) -> None:
        super().close()
        self._kept.clear()

    def totals(
        self, weights: np.ndarray, metric: Metric, origin: np.ndarray, share: float = 1, seed: int = 0
    ) -> Totals:
        codebook, centre = self._codebook(weights, metric), self._upload(origin)
        blocks = (
            self._sampled(stratified_indices(self.n_rows, share, seed))
            if share < 1
            else map(self._block, self._slices)
        )
        return reduce(add, (_totals(block, codebook, centre, len(weights)) for block in blocks))

    def winners(self, weights: np.ndarray, metric: Metric) -> np.ndarray:
        codebook = self._codebook(weights, metric)
        winners = torch.empty(self.n_rows, dtype=torch.int32)
        for part in self._slices:
            rows, _, gaps = self._block(part)
            winners[part] = codebook.winners(rows, gaps)
        return winners.numpy()

    def matches(self, weights: np.ndarray, metric: Metric, second: bool) -> Iterator[tuple[slice, Match]]:
        codebook = self._codebook(weights, metric)
        for part in self._slices:
            rows, _, gaps = self._block(part)
            units = codebook.winners(rows, gaps)
            columns = [units, codebook.distances(rows, gaps, units)]
            columns += [codebook.winners(rows, gaps, units)] if second else []
            yield part, Match(*(column.cpu().numpy() for column in columns))

    def _codebook(self, weights: np.ndarray, metric: Metric) -> TorchCodebook:
        return TorchCodebook(weights, metric, self._device, self._table_cells, self._workers)

    def _block(self, part: slice) -> _Block:
        block = self._kept.get(part.start) or self._fetch(part)
        if part.stop <= self._rows_to_keep:
            self._kept[part.start] = block
        return block

    def _sampled(self, chosen: np.ndarray) -> Iterator[_Block]:
        for part in self._slices:
            inside = chosen[slice(*np.searchsorted(chosen, (part.start, part.stop)))]
            if len(inside) and part.stop > self._rows_to_keep:
                yield self._fetch(inside)
            elif len(inside):
                (rows, weights, gaps), indices = self._block(part), self._upload(inside - part.start)
                yield _Block(rows[indices], None if weights is None else weights[indices], gaps)

    def _fetch(self, which: slice | np.ndarray) -> _Block:
        host = self._select(which)
        rows = self._upload(host)
        gaps = not rows.isfinite().all()
        if gaps and rows.isinf().any():
            refuse_infinity(host)
        return _Block(rows, None if self.row_weights is None else self._upload(self.row_weights[which]), gaps)

    def _upload(self, array: np.ndarray) -> Tensor:
        with warnings.catch_warnings(action="ignore"):  # about read-only arrays, which are never written
            return torch.from_numpy(np.ascontiguousarray(array)).to(self._device)


def _memory(device: torch.device) -> tuple[int, int]:
    """Bytes in all, and bytes that may be used now."""
    if device.type != "cuda":
        return 2**30, 2**30
    free, total = torch.cuda.mem_get_info(device)
    return total, int(0.9 * (free + torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)))


def _totals(block: _Block, codebook: TorchCodebook, origin: Tensor, n_units: int) -> Totals:
    units, order = torch.sort(codebook.winners(block.rows, block.gaps), stable=True)
    rows, width = block.rows[order], block.rows.shape[1]
    # For each row: its distance, 1, its values and, if there are gaps, which values it has.
    terms = rows.new_empty((len(rows), 2 + width * (1 + block.gaps)), dtype=torch.float64)
    terms[:, 0], terms[:, 1] = codebook.distances(rows, block.gaps, units), 1
    torch.sub(rows, origin, out=terms[:, 2 : 2 + width])
    if block.gaps:
        terms[:, 2 + width :] = ~rows.isnan()
        terms[:, 2 : 2 + width].nan_to_num_(0)
    if block.weights is not None:
        terms *= block.weights[order, None]
    sums = _sum_by_unit(terms, units, n_units).cpu().numpy()
    error, weight = sums[:, :2].sum(axis=0)
    return Totals(sums[:, 2 : 2 + width], sums[:, 2 + width :] if block.gaps else sums[:, 1:2], error, weight)


def _sum_by_unit(terms: Tensor, units: Tensor, n_units: int) -> Tensor:
    """Add up rows sorted by unit, in pieces. Atomic additions would vary in order from run to run."""
    starts = torch.searchsorted(units, torch.arange(-1, n_units + 1, dtype=units.dtype, device=units.device))
    cuts = torch.sort(torch.cat([starts, torch.arange(0, len(terms), _PIECE, device=units.device)]))[0]
    pieces = torch.segment_reduce(terms, "sum", offsets=cuts, unsafe=True)
    return torch.segment_reduce(pieces, "sum", offsets=torch.searchsorted(cuts, starts), unsafe=True)[1:]
