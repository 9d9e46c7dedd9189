"""The winner search on PyTorch tensors, with float64's winners.

The units are ranked in float32. Rows whose two best are within rounding are ranked again in float64, and
those that still tie go to the CPU's exact kernel.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import linear

from kartta.engine.codebook import Codebook
from kartta.engine.compiling import kernel_rows
from kartta.engine.metric import CHEBYSHEV, COSINE, DOT, EUCLIDEAN, MANHATTAN, Metric
from kartta.engine.packing import Frame
from kartta.engine.threads import Workers

Ranking = tuple[Tensor, Tensor, Tensor]  # the best score, the second best, and the best's unit
_ROUNDING = {torch.float32: 2.0**-22, torch.float64: 2.0**-50}  # with room to spare
_HOST_WORK = 2**24  # rows × weights in one call of the exact kernel


class TorchCodebook:
    """Weights on a device. Where a method takes `gaps`, it tells whether any row may hold NaN."""

    def __init__(
        self, weights: np.ndarray, metric: Metric, device: torch.device, table_cells: int, workers: Workers
    ) -> None:
        self._host, self._workers = Codebook(weights, metric, 0), workers
        self._table_rows = max(1, table_cells // len(weights))
        self._kind, ruler, n_features = metric.kind, self._host.ruler, weights.shape[1]
        frame = Frame.around(self._host.weights, ruler)
        vectors = [
            frame.centre,
            frame.factors,
            frame.row_centre,
            frame.row_factors,
            ruler.factors,
            ruler.shares,
        ]
        same = frame.points is self._host.weights
        stacked = np.vstack(
            [*(vector[:n_features] for vector in vectors), weights, *([] if same else [frame.points])]
        )
        on_device = torch.from_numpy(stacked).to(device)  # one transfer, since each costs a wait
        centre, factors, self._row_centre, self._row_factors, self._factors, self._shares = on_device[:6]
        self._weights = on_device[6 : 6 + len(weights)]
        self._directions = on_device[-len(weights) :]  # of length 1 under cosine
        self._points = (self._directions - centre) * factors

    def winners(self, rows: Tensor, gaps: bool, barred: Tensor | None = None) -> Tensor:
        """The best unit for each row, other than the row's `barred` one; -1 if it has none."""
        winners = rows.new_empty(len(rows), dtype=torch.int32)
        doubted = torch.arange(len(rows), device=rows.device)
        for dtype in _precisions(rows.device):
            winners[doubted], sure = self._screen(rows, gaps, barred, dtype)
            unsure = torch.nonzero(~sure)[:, 0]
            if not len(unsure):
                return winners
            doubted, rows, barred = doubted[unsure], rows[unsure], None if barred is None else barred[unsure]
        winners[doubted] = torch.from_numpy(self._exact_winners(rows, barred)).to(rows.device)
        return winners

    def distances(self, rows: Tensor, gaps: bool, units: Tensor) -> Tensor:
        """Each row's distance to its unit; NaN where that is -1."""
        weights = self._weights[units]
        if gaps:
            present = ~rows.isnan()
            rows, weights = torch.where(present, rows, 0), weights * present
        if self._kind == COSINE:
            similarity = torch.cosine_similarity(rows * self._factors, weights * self._factors, eps=1e-150)
            return torch.where(units < 0, torch.nan, (1 - similarity).clamp(min=0))
        order = {MANHATTAN: 1, CHEBYSHEV: torch.inf}.get(self._kind, 2)
        distances = torch.linalg.vector_norm(weights.sub_(rows).mul_(self._factors), order, dim=1)
        if gaps:
            distances /= (present.double() @ self._shares) ** (1 / order)
        return torch.where(units < 0, torch.nan, distances / self._host.ruler.scale)

    def _exact_winners(self, rows: Tensor, barred: Tensor | None) -> np.ndarray:
        host = kernel_rows(rows.cpu().numpy())
        bars = np.full(len(host), -1, np.int32) if barred is None else barred.cpu().numpy()
        step = max(1, _HOST_WORK // self._host.weights.size)
        parts = [slice(start, start + step) for start in range(0, len(host), step)]
        return np.concatenate(
            [*self._workers.map(lambda part: self._host.winners(host[part], bars[part]), parts)]
        )

    def _screen(
        self, rows: Tensor, gaps: bool, barred: Tensor | None, dtype: torch.dtype
    ) -> tuple[Tensor, Tensor]:
        """The likely winners, and whether each leads by more than the scores' rounding error."""
        values = ((rows - self._row_centre) * self._row_factors).to(dtype)
        present = ~values.isnan() if gaps else None
        known = values if present is None else torch.where(present, values, 0)
        length, width = torch.linalg.vector_norm(known, dim=1), rows.shape[1]
        if self._kind in (MANHATTAN, CHEBYSHEV):
            score = partial(_gaps, points=self._points.to(dtype), kind=self._kind)
        elif present is None or self._kind == DOT:
            biases = (self._points**2).sum(dim=1) * (self._kind == EUCLIDEAN)
            values, score = known, partial(linear, weight=-2 * self._points.to(dtype), bias=biases.to(dtype))
        elif self._kind == EUCLIDEAN:
            terms = torch.cat([-2 * self._points, self._points**2], dim=1).to(dtype)
            values, score = torch.cat([known, present], dim=1), partial(linear, weight=terms)
        else:
            directions = self._directions * self._factors
            squares = (directions**2).to(dtype).clamp(min=torch.finfo(dtype).tiny) * (directions != 0)
            values = torch.cat([known, present], dim=1)
            score = partial(_cosines, directions=directions.to(dtype), squares=squares)
        with torch.autocast(rows.device.type, enabled=False):
            best, second, winners = _rank(values, score, barred, self._table_rows)
        size = length**2 if self._kind == EUCLIDEAN else length * width**0.5
        sure = best + (size + best.abs()) * (_ROUNDING[dtype] * (4 + width**0.5 + width / 8)) + 1e-30 < second
        return winners, sure & second.isfinite()


def _precisions(device: torch.device) -> tuple[torch.dtype, ...]:
    """Float32 and then float64, unless the user lets float32 products round to TF32 or bfloat16.

    That setting holds for the whole process, so it is only read.
    """
    backend = torch.backends.cuda if device.type == "cuda" else torch.backends.mkldnn
    exact = backend.matmul.fp32_precision in ("none", "ieee")
    return (torch.float32, torch.float64) if exact else (torch.float64,)


def _rank(values: Tensor, score: Callable[[Tensor], Tensor], barred: Tensor | None, step: int) -> Ranking:
    rankings = []
    for start in range(0, len(values), step):
        scores = score(values[start : start + step])
        if barred is not None:
            units = torch.arange(scores.shape[1], device=scores.device)
            scores.masked_fill_(barred[start : start + step, None] == units, torch.inf)
        best, winners = scores.min(dim=1)
        rankings.append((best, scores.scatter_(1, winners[:, None], torch.inf).amin(dim=1), winners.int()))
    best, second, winners = (torch.cat(parts) for parts in zip(*rankings, strict=True))
    return best, second, winners


def _cosines(values: Tensor, directions: Tensor, squares: Tensor) -> Tensor:
    """Minus x·w over the unit's length in the row's own columns; NaN if that length may have underflowed."""
    known, present = values.chunk(2, dim=1)
    lengths, limits = linear(present, squares), torch.finfo(values.dtype)
    lengths.masked_fill_(lengths == 0, 1)
    lengths.masked_fill_(lengths < limits.tiny / limits.eps * known.shape[1], torch.nan)
    return linear(known, directions).div_(lengths.sqrt_()).neg_()


def _gaps(values: Tensor, points: Tensor, kind: int) -> Tensor:
    scores = values.new_zeros(len(values), len(points))
    for k in range(values.shape[1]):
        gap = (values[:, k, None] - points[:, k]).abs_().nan_to_num_(0, torch.inf)
        scores = scores.add_(gap) if kind == MANHATTAN else torch.maximum(scores, gap)
    return scores
