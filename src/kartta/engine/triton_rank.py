"""The float32 ranking of units on a GPU, fused so that no rows × units table is stored."""

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

from kartta.engine.metric import CHEBYSHEV, MANHATTAN

# Tensor cores take three TF32 products for one in float32, and truncate their sums.
ROUNDING = 2.0**-20


@triton.jit
def _rank_kernel(
    values: tl.tensor,
    points: tl.tensor,
    biases: tl.tensor,
    barred: tl.tensor,
    scores_out: tl.tensor,
    winners_out: tl.tensor,
    n_rows: int,
    n_units: int,
    WIDTH: tl.constexpr,
    RULE: tl.constexpr,
    BARS: tl.constexpr,
    ROWS: tl.constexpr,
    UNITS: tl.constexpr,
    DEPTH: tl.constexpr,
) -> None:
    rows = tl.program_id(0) * ROWS + tl.arange(0, ROWS)
    starts = tl.minimum(rows, n_rows - 1).to(tl.int64) * WIDTH
    bar = tl.load(barred + rows, rows < n_rows, -1) if BARS else rows
    # Each column of the tile keeps a ranking of its own, and they are merged once, at the end.
    best = tl.full((ROWS, UNITS), float("inf"), tl.float32)
    second = tl.full((ROWS, UNITS), float("inf"), tl.float32)
    found_at = tl.zeros((ROWS, UNITS), tl.int32)
    for first in range(0, n_units, UNITS):
        units = first + tl.arange(0, UNITS)
        unit_starts = tl.minimum(units, n_units - 1) * WIDTH
        score = tl.zeros((ROWS, UNITS), tl.float32)
        if RULE == "product":
            for k in range(0, WIDTH, DEPTH):
                columns = k + tl.arange(0, DEPTH)
                x = tl.load(values + starts[:, None] + columns[None, :], columns[None, :] < WIDTH, 0.0)
                w = tl.load(points + unit_starts[None, :] + columns[:, None], columns[:, None] < WIDTH, 0.0)
                score = tl.dot(x, w, score, input_precision="tf32x3")
        else:
            for k in range(WIDTH):
                gap = tl.abs(
                    tl.load(values + starts + k)[:, None] - tl.load(points + unit_starts + k)[None, :]
                )
                score = score + tl.maximum(gap, 0.0) if RULE == "sum" else tl.maximum(gap, score)  # drops NaN
        score += tl.load(biases + units, units < n_units, float("inf"))[None, :]
        if BARS:
            score = tl.where(units[None, :] == bar[:, None], float("inf"), score)
        second = tl.minimum(second, tl.maximum(best, score))
        found_at = tl.where(score < best, first, found_at)
        best = tl.minimum(best, score)
    lowest, column = tl.min(best, axis=1, return_indices=True)
    is_best = tl.arange(0, UNITS)[None, :] == column[:, None]
    tl.store(scores_out + rows, lowest, rows < n_rows)
    tl.store(scores_out + n_rows + rows, tl.min(tl.where(is_best, second, best), axis=1), rows < n_rows)
    tl.store(winners_out + rows, column + tl.sum(tl.where(is_best, found_at, 0), axis=1), rows < n_rows)


def rank(values: Tensor, points: Tensor, biases: Tensor, barred: Tensor | None, kind: int) -> Any:
    """Each row's best score, its second best, and the best's unit."""
    n_rows, width = values.shape
    scores, winners = values.new_empty((2, n_rows)), values.new_empty(n_rows, dtype=torch.int32)
    rule = {MANHATTAN: "sum", CHEBYSHEV: "largest"}.get(kind, "product")
    tile_rows, tile_units, depth, warps, stages = TUNE(width)
    with torch.cuda.device(values.device):
        _rank_kernel[(triton.cdiv(n_rows, tile_rows),)](
            *(
                values,
                points,
                biases,
                winners if barred is None else barred,
                scores,
                winners,
                n_rows,
                len(points),
            ),
            *(width, rule, barred is not None, tile_rows, tile_units, depth),
            num_warps=warps,
            num_stages=stages,
        )
    return scores[0], scores[1], winners


def TUNE(width):
    return 128, 64, 16 if width <= 16 else 32, 8, 3
