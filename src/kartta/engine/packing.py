"""Float64 weights laid out for the float32 search."""

from typing import NamedTuple

import numpy as np

from kartta.engine.compiling import kernel_rows
from kartta.engine.metric import COSINE, DOT, Ruler, inverse_power_of_two, padded
from kartta.engine.screen import QUAD, Screen, write_slots

_PLAIN_GROUP = 256  # units; a near tie is decided again only within the groups that it involves


class Balls(NamedTuple):
    """Groups of units, each within a radius of its centre."""

    of_units: np.ndarray
    centres: np.ndarray
    radii: np.ndarray


class Frame(NamedTuple):
    """Coordinates that lose little in float32: (point - centre) × factors is of about size 1."""

    points: np.ndarray
    centre: np.ndarray
    factors: np.ndarray
    row_centre: np.ndarray
    row_factors: np.ndarray
    zoom: float  # the frame's length for a distance of 1

    @classmethod
    def around(cls, points: np.ndarray, ruler: Ruler) -> "Frame":
        factors = ruler.factors[: points.shape[1]]
        if ruler.kind == COSINE:
            lengths = np.linalg.norm(points * factors, axis=1, keepdims=True)
            points = points / np.where(lengths > 0, lengths, 1)
        centre = padded(typical(points))
        zoom = inverse_power_of_two((np.ptp(points, axis=0) * factors).max())
        zoomed = ruler.factors * zoom
        if ruler.kind in (COSINE, DOT):  # moving all units alike keeps their order, but rows must stay put
            return cls(points, centre, zoomed, np.zeros_like(centre), ruler.factors, 1.0)
        return cls(points, centre, zoomed, centre, zoomed, ruler.scale * zoom)


def pack(frame: Frame, kind: int, balls: Balls | None) -> Screen:
    """Give slots to any balls' centres, and then to the units, group by group."""
    n_units, n_features = frame.points.shape
    groups = np.arange(n_units) // _PLAIN_GROUP if balls is None else balls.of_units
    centres = frame.points[:0] if balls is None else balls.centres
    sizes = np.bincount(groups)
    starts = np.cumsum(-(-np.append(len(centres), sizes) // QUAD) * QUAD)
    gaps_before = starts[:-1] - (sizes.cumsum() - sizes)
    slots = np.empty(n_units, np.intp)
    slots[np.argsort(groups, kind="stable")] = np.arange(n_units) + np.repeat(gaps_before, sizes)
    units = np.full(starts[-1], -1, np.float32)
    units[slots] = np.arange(n_units)

    coefficients = np.zeros((starts[-1] // QUAD, 2 * n_features, QUAD), np.float32)
    biases = np.full((2, starts[-1]), np.inf, np.float32)
    for points, places in (centres, np.arange(len(centres))), (frame.points, slots):
        write_slots(kernel_rows(points), frame.centre, frame.factors, kind, places, coefficients, biases)
    radii = np.zeros(len(sizes)) if balls is None else balls.radii * frame.zoom * (1 + 1e-5)
    layout = coefficients, biases, units, starts, radii.astype(np.float32)
    return Screen(frame.row_centre, frame.row_factors, *layout, frame.zoom)


def typical(points: np.ndarray) -> np.ndarray:
    """A point amid the others, which a few wild ones cannot move."""
    few = points[:: 1 + len(points) // 16]
    return np.sort(few, axis=0)[len(few) // 2]
