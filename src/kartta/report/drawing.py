"""The grid's cells as data for the page, and the colours that fill them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from kartta.grid import Grid
from kartta.plot.colors import EMPTY, category_colors, ramp

SHADES = 100  # steps of a ramp: neighbouring ones look alike
_LARGEST_DOT = 0.43  # radius, in cell widths
_SMALLEST_DOT = 0.07
_TINT = 0.24


def drawing(grid: Grid) -> dict[str, Any]:
    """Each cell's centre and its corners, which neighbours share, in a box from (0, 0)."""
    points = grid.cell_outlines.reshape(-1, 2)
    origin = points.min(axis=0)
    corners, cells = np.unique((points - origin).round(6) @ (1, 1j), return_inverse=True)
    width, height = np.ptp(points, axis=0).round(3).tolist()
    return {
        "width": width,
        "height": height,
        "columns": grid.shape[-1],
        "centres": (grid.cell_centres - origin).round(3),
        "corners": np.column_stack([corners.real, corners.imag]).round(3),
        "cells": cells.reshape(grid.n_units, -1),
    }


def dots(hits: np.ndarray) -> dict[str, Any]:
    """Radii whose areas follow the hits, and the hits of a `full` dot. A few crowded cells set no scale."""
    full = int(np.quantile(hits[hits > 0], 0.98, method="higher")) if hits.any() else 0
    radii = (_LARGEST_DOT * np.sqrt(hits / max(full, 1))).clip(_SMALLEST_DOT, _LARGEST_DOT)
    return {"radii": np.where(hits > 0, radii, 0).round(2), "full": full}


def palettes(n_clusters: int) -> dict[str, list[str]]:
    """The steps of each ramp, and the clusters' colours in full and as tints."""
    clusters = category_colors(n_clusters)
    return {
        **{kind: _blend(ramp(kind), np.linspace(0, 1, SHADES)) for kind in ("values", "distances", "counts")},
        "clusters": clusters,
        "tints": [_blend((EMPTY, color), [_TINT])[0] for color in clusters],
    }


def _blend(stops: Sequence[str], places: Sequence[float] | np.ndarray) -> list[str]:
    channels = np.array([list(bytes.fromhex(stop[1:])) for stop in stops]).T
    mixed = [np.interp(places, np.linspace(0, 1, len(stops)), channel) for channel in channels]
    return [f"#{color.tobytes().hex()}" for color in np.column_stack(mixed).round().astype(np.uint8)]
