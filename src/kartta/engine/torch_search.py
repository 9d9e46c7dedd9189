"""The winner search on PyTorch tensors, with float64's winners.

Tensor operations rank the units, and the few rows that they leave in doubt go to the CPU's exact kernel.
"""

import numpy as np
import torch
from torch import Tensor

from kartta.engine.codebook import Codebook
from kartta.engine.compiling import kernel_rows
from kartta.engine.metric import CHEBYSHEV, COSINE, EUCLIDEAN, MANHATTAN, Metric
from kartta.engine.packing import Frame

Ranking = tuple[Tensor, Tensor, Tensor]  # the best score, the second best, and the best's unit
_TABLE_CELLS = 2**24
_ROUNDING = 2.0**-50  # of float64, with room to spare


class TorchCodebook:
    """Weights on a device. Where a method takes `gaps`, it tells whether any row may hold NaN."""

    def __init__(self, weights: np.ndarray, metric: Metric, device: torch.device) -> None:
        self._host = Codebook(weights, metric, 0)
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
        self._points = (on_device[-len(weights) :] - centre) * factors

    def winners(self, rows: Tensor, gaps: bool, barred: Tensor | None = None) -> Tensor:
        """The best unit for each row, other than the row's `barred` one; -1 if it has none."""
        winners, sure = self._screen(rows, gaps, barred)
        doubted = torch.nonzero(~sure)[:, 0]
        if len(doubted):
            bars = () if barred is None else (barred[doubted].cpu().numpy(),)
            exact = self._host.winners(kernel_rows(rows[doubted].cpu().numpy()), *bars)
            winners[doubted] = torch.from_numpy(exact).to(rows.device)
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

    def _screen(self, rows: Tensor, gaps: bool, barred: Tensor | None) -> tuple[Tensor, Tensor]:
        """The likely winners, and whether each leads by more than the scores' rounding error."""
        kind, points, width = self._kind, self._points, rows.shape[1]
        values = (rows - self._row_centre) * self._row_factors
        present = ~values.isnan() if gaps else None
        known = values if present is None else torch.where(present, values, 0)
        # A unit's length depends on the row's gaps, so cosine leaves incomplete rows in doubt.
        length = torch.linalg.vector_norm(values if kind == COSINE else known, dim=1)
        biases = torch.zeros_like(points[:, 0])
        if kind not in (MANHATTAN, CHEBYSHEV):
            values, points = known, -2 * points
        if kind == EUCLIDEAN and present is not None:
            values, points = torch.cat([values, present], dim=1), torch.cat([points, self._points**2], dim=1)
        elif kind == EUCLIDEAN:
            biases = (self._points**2).sum(dim=1)
        best, second, winners = _rank(values, points, biases, barred, kind)
        size = length**2 if kind == EUCLIDEAN else length * width**0.5
        sure = best + (size + best.abs()) * (_ROUNDING * (4 + width**0.5 + width / 8)) + 1e-30 < second
        return winners, sure & second.isfinite()


def _rank(values: Tensor, points: Tensor, biases: Tensor, barred: Tensor | None, kind: int) -> Ranking:
    rankings = []
    step = max(1, _TABLE_CELLS // len(points))
    for start in range(0, len(values), step):
        scores = _scores(values[start : start + step], points, biases, kind)
        if barred is not None:
            units = torch.arange(len(points), device=scores.device)
            scores.masked_fill_(barred[start : start + step, None] == units, torch.inf)
        best, winners = scores.min(dim=1)
        rankings.append((best, scores.scatter_(1, winners[:, None], torch.inf).amin(dim=1), winners.int()))
    best, second, winners = (torch.cat(parts) for parts in zip(*rankings, strict=True))
    return best, second, winners


def _scores(values: Tensor, points: Tensor, biases: Tensor, kind: int) -> Tensor:
    if kind not in (MANHATTAN, CHEBYSHEV):
        return torch.addmm(biases, values, points.T)
    scores = values.new_zeros(len(values), len(points))
    for k in range(values.shape[1]):
        gap = (values[:, k, None] - points[:, k]).abs_().nan_to_num_(0, torch.inf)
        scores = scores.add_(gap) if kind == MANHATTAN else torch.maximum(scores, gap)
    return scores
