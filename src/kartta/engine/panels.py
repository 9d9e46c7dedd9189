"""Units laid out for the byte screen: in panels of 32 near ones, as offsets from each panel's centre."""

from typing import Any, NamedTuple

import numpy as np

from kartta.engine.compiling import inlined, kernel, kernel_rows, outlined
from kartta.engine.metric import EUCLIDEAN
from kartta.engine.packing import Frame
from kartta.engine.products import RUN, rounded, store_bytes
from kartta.engine.simd import (
    absolute,
    aligned_zeros,
    fill,
    greater,
    if_equal,
    load,
    load_wide,
    most,
    store,
    total,
)

PANEL = 32
BIAS, STEP, LENGTH, LOSS = range(0, 4 * PANEL, PANEL)  # offsets into a panel's terms
ZERO, TINY = np.float32(0), np.float32(1e-15)  # the squares of smaller values may vanish
ULP, MARGIN = np.float32(2.0**-24), np.float32(1.002)
WIDEST = 2**19  # columns; up to here the rounding of a length is within the margin


class Panels(NamedTuple):
    """A score is a bias plus the product of a row with -2 times a point, both in a `Frame`."""

    row_centre: np.ndarray
    row_factors: np.ndarray
    points: np.ndarray  # (units, padded columns), float32
    lengths: np.ndarray  # of the points
    biases: np.ndarray  # of the points
    units: np.ndarray  # in the order of the panels
    centres: np.ndarray  # (panels / 16, columns, 16)
    centre_biases: np.ndarray
    radii: np.ndarray  # infinite where the triangle inequality does not hold
    offsets: np.ndarray  # (panels, columns / 4, PANEL): four bytes each, with 128 for 0
    terms: np.ndarray  # (panels, 4 × PANEL): what turns a product of bytes into a lower bound on a score


def make_panels(frame: Frame, kind: int) -> Panels:
    n_units, width = frame.points.shape
    n_panels, padded = -(-n_units // PANEL), -(-width // PANEL) * PANEL
    panels = Panels(
        frame.row_centre,
        frame.row_factors,
        aligned_zeros((n_units, padded), np.float32),
        np.empty(n_units, np.float32),
        np.empty(n_units, np.float32),
        np.arange(n_units, dtype=np.uint32),
        aligned_zeros((-(-n_panels // 16), padded, 16), np.float32),
        np.empty(n_panels, np.float32),
        np.empty(n_panels, np.float32),
        aligned_zeros((n_panels, padded // 4, PANEL), np.int32),
        aligned_zeros((n_panels, 4 * PANEL), np.float32),
    )
    scratch = (
        np.zeros((2, padded), np.float32),
        np.empty(n_units, np.float32),
        np.empty((PANEL, padded // 4), np.int32),
    )
    _fill_panels(kernel_rows(frame.points), frame.centre, frame.factors, kind, panels, *scratch)
    return panels


@inlined
def narrow(
    rows: np.ndarray, row: int, centre: np.ndarray, factors: np.ndarray, out: np.ndarray, place: int
) -> None:
    """Write a row, centred and scaled, as a row of float32. A column with no weight has 0, even for a gap."""
    width = rows.shape[1]
    for k in range(0, width, 16):
        x, factor = load_wide(rows, row * width + k, width - k, 16), load(factors, k, 16)
        store(out, place * out.shape[1] + k, if_equal(factor, 0.0, 0.0, (x - load(centre, k, 16)) * factor))


@inlined
def rounding_of(width: int) -> np.float32:
    """A bound on the error of a norm or a centre's score, as a share of the product of the two lengths."""
    return np.float32(min(width, RUN) + width // 16 + 16) * ULP


@inlined
def dot(a: np.ndarray, a_row: int, b: np.ndarray, b_row: int, width: int) -> Any:
    sums = fill(ZERO, PANEL)
    for k in range(0, width, PANEL):
        sums = load(a, a_row * a.shape[1] + k, PANEL) * load(b, b_row * b.shape[1] + k, PANEL) + sums
    return total(sums)


@inlined
def quantize(values: np.ndarray, row: int, width: int, zero: float, out: np.ndarray, start: int) -> Any:
    """Round a row to bytes. Returns the step, its squared length, the length lost and the bytes' sum."""
    at = row * values.shape[1]
    top = squares = lost = sums = fill(ZERO, 16)
    for k in range(0, width, 16):
        x = load(values, at + k, 16)
        top, squares = greater(absolute(x), top), x * x + squares
    step = (most(top) + TINY) / np.float32(127)
    inverse = np.float32(1) / step
    for k in range(0, width, 16):
        x = load(values, at + k, 16) * inverse
        whole = rounded(x)
        lost, sums = (x - whole) * (x - whole) + lost, whole + sums
        store_bytes(out, start + k // 4, whole + zero)
    # The margin covers float32's rounding of these sums, and of the products of bytes.
    loss = (np.sqrt(total(lost)) + np.sqrt(np.float32(width))) * MARGIN - np.sqrt(np.float32(width))
    return step, total(squares), loss * step, total(sums)


@outlined
def _weighted_sum(points: np.ndarray, units: np.ndarray, shares: np.ndarray, out: np.ndarray) -> None:
    width = points.shape[1]
    for k in range(0, width, PANEL):
        sums = fill(ZERO, PANEL)
        for n in range(len(units)):
            sums = load(points, np.intp(units[n]) * width + k, PANEL) * shares[n] + sums
        store(out, k, sums)


@outlined
def _project_on_axis(points: np.ndarray, units: np.ndarray, axis: np.ndarray, places: np.ndarray) -> None:
    """Write the units' centred places along about their principal axis, by power iteration."""
    for n in range(len(units)):
        places[n] = n - (len(units) - 1) / 2  # the order of the grid, or of the last split, is a fair guess
    for _ in range(3):
        _weighted_sum(points, units, places, axis)
        mean, size = 0.0, 1e-30
        for n in range(len(units)):
            places[n] = dot(points, np.intp(units[n]), axis, 0, points.shape[1])
            mean, size = mean + places[n] / len(units), max(size, abs(places[n]))
        for n in range(len(units)):
            places[n] = (places[n] - mean) / size


@inlined
def _sort_along(places: np.ndarray, units: np.ndarray) -> None:
    """Shell's sort, which compiles in a fraction of the time of Numba's own."""
    gap = len(units)
    while gap > 1:
        gap = gap // 3 + 1 if gap > 2 else 1
        for n in range(gap, len(units)):
            place, unit, at = places[n], units[n], n
            while at >= gap and places[at - gap] > place:
                places[at], units[at] = places[at - gap], units[at - gap]
                at -= gap
            places[at], units[at] = place, unit


@inlined
def _best_cut(places: np.ndarray, count: int) -> int:
    """The whole number of panels that parts sorted, centred places best."""
    cut, most_gain, below = PANEL, 0.0, 0.0
    for n in range(1, count):
        below += places[n - 1]
        gain = below * below / (n * (count - n))
        if n % PANEL == 0 and gain > most_gain:
            cut, most_gain = n, gain
    return cut


@kernel
def _fill_panels(
    weights: np.ndarray,
    centre: np.ndarray,
    factors: np.ndarray,
    kind: int,
    panels: Panels,
    spare: np.ndarray,
    places: np.ndarray,
    cells: np.ndarray,
) -> None:
    points, (n_units, width) = panels.points, panels.points.shape
    square = 1.0 if kind == EUCLIDEAN else 0.0
    for unit in range(n_units):
        narrow(weights, unit, centre, factors, points, unit)
        norm = dot(points, unit, points, unit, width)
        panels.lengths[unit], panels.biases[unit] = np.sqrt(norm) + TINY, square * norm

    ends = np.empty(len(panels.radii), np.intp)  # of the stretch of units that begins at each panel
    ends[0] = n_units
    for panel in range(len(ends)):
        start = panel * PANEL
        while ends[panel] - start > PANEL:
            units = panels.units[start : ends[panel]]
            _project_on_axis(points, units, spare, places)
            _sort_along(places, units)
            cut = start + _best_cut(places, len(units))
            ends[cut // PANEL], ends[panel] = ends[panel], cut
        _fill_panel(panels, panel, square, spare, places, cells)


@outlined
def _fill_panel(
    panels: Panels, panel: int, square: float, spare: np.ndarray, shares: np.ndarray, cells: np.ndarray
) -> None:
    points, width, terms = panels.points, panels.points.shape[1], panels.terms[panel]
    units = panels.units[panel * PANEL : (panel + 1) * PANEL]
    for n in range(len(units)):
        shares[n] = 1 / len(units)
    _weighted_sum(points, units, shares, spare)
    for k in range(width):
        panels.centres[panel // 16, k, panel % 16] = -2 * spare[0, k]
    norm, radius, rounding = dot(spare, 0, spare, 0, width), 0.0, rounding_of(width)
    store(terms, BIAS, fill(np.float32(np.inf), PANEL))
    for n in range(len(units)):
        unit = np.intp(units[n])
        for k in range(0, width, PANEL):
            store(spare, width + k, load(points, unit * width + k, PANEL) - load(spare, k, PANEL))
        step, squares, loss, _ = quantize(spare, 1, width, 128.0, cells, n * cells.shape[1])
        length, size = np.sqrt(squares) * MARGIN + TINY, np.sqrt(norm) + panels.lengths[unit]
        terms[BIAS + n] = panels.biases[unit] - square * (norm + rounding * size * size)
        terms[STEP + n], terms[LENGTH + n] = -2 * step, 2 * length
        terms[LOSS + n] = 2 * (loss + rounding * size)
        radius = max(radius, length + 4 * ULP * size)
    for k in range(cells.shape[1]):
        for n in range(len(units)):
            panels.offsets[panel, k, n] = cells[n, k]
    panels.centre_biases[panel], panels.radii[panel] = square * norm, radius if square else np.inf
