"""Everything that can colour the map: each cell's shade and reading, and the legend."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment

from kartta.analysis.classes import ClassTable, UnitMeans, neighbour_sums
from kartta.atlas import Atlas, Coloring, RowSample
from kartta.atlas.persistence.disclosure import SMALLEST_SHOWN, without_lone_classes, without_lone_values
from kartta.days import written_dates
from kartta.limits import MAX_PLANES
from kartta.plot.arrangement import similar_order
from kartta.plot.colors import DateScale, Scale, category_colors, ramp
from kartta.report.drawing import SHADES

_MOST_LEVELS = 12
_MOST_VALUES = 400_000  # cells × planes, of the trained columns; half as many for the others
_MOST_TELLING = 6
_LEGEND_LETTERS = 22  # across the narrowest legend


@dataclass(frozen=True, eq=False)
class Layer:
    """One colouring of the map. A shade of -1 is a white cell.

    Numbers and dates have `ticks`, and their shades are steps of the ramp named by `palette`, whose stops are
    `colors`. Classes have `levels`; their shades index `colors`, and their `values`, if any, are percentages.
    Those that may be told in full have each class's rows in `sizes`, and the cells that it `marks`.
    """

    name: str
    meaning: str
    colors: Sequence[str]
    shades: np.ndarray
    values: np.ndarray
    palette: str | None = None
    ticks: Sequence[tuple[float, str]] = ()
    levels: list[str] | None = None
    sizes: np.ndarray | None = None
    marks: list[np.ndarray] | None = None

    def for_script(self) -> dict[str, Any]:
        own = ("palette",) if self.palette else ("levels", "colors", "sizes", "marks")
        return {name: getattr(self, name) for name in ("name", "shades", "values", *own)}


def overview_layers(atlas: Atlas, rows: RowSample | None, applied: bool) -> list[Layer]:
    """The hits, the novel rows and the U-matrix."""
    layers = [_counts("New rows", rows.hits)] if rows and applied else []
    if atlas.n_rows:
        layers.append(_counts("Training rows" if applied else "Rows per cell", atlas.hits))
    if rows and rows.n_novel:
        hits = novel_hits(rows)
        sampled = (
            f" This counts a sample: {hits.sum():,} of the {rows.n_novel:,} novel rows, the worst included."
        )
        layers.append(_counts("Novel rows", hits, sampled * bool(hits.sum() < rows.n_novel)))
    meaning = "How unlike its neighbours a cell is (the U-matrix). Dark ridges part groups of similar rows."
    return [*layers, _shaded("Distance to neighbours", meaning, atlas.u_matrix, "distances")]


def novel_hits(rows: RowSample) -> np.ndarray:
    """The sampled novel rows in each cell."""
    units = rows.assigned["unit"][rows.assigned["novel"]]
    return np.bincount(units[units >= 0], minlength=len(rows.hits))


def shown_features(atlas: Atlas) -> np.ndarray:
    """The features that get a plane, similar ones together. Of too many, those that vary most on the map."""
    weights = atlas.som.weights_
    room = int(np.clip(_MOST_VALUES // len(weights), 1, MAX_PLANES))
    shown = np.sort(np.argsort(-weights.var(axis=0), kind="stable")[:room])
    return shown[similar_order(weights[:, shown])]


def trained_layers(atlas: Atlas, features: np.ndarray, fewest: int) -> list[Layer]:
    """The component planes, white where fewer than `fewest` rows lie in and around a cell."""
    layers, weights = [], atlas.weights.to_numpy()
    for feature in features:
        name, mass = atlas.features[feature], atlas.unit_stats.means.mass[:, feature]
        backed = mass + neighbour_sums(mass, atlas.grid) >= fewest  # or the weights can be one row's values
        meaning = "The value typical of each cell." + " White cells have too few rows." * (not backed.all())
        values = np.where(backed, weights[:, feature], np.nan)
        layers.append(_shaded(name, meaning, values, dates=name in atlas.preprocessor.dates))
    return layers


def untrained_layers(atlas: Atlas, fewest: int) -> list[Layer]:
    """Labels and other columns, white where a cell has fewer than `fewest` values, or none."""
    room = int(np.clip(_MOST_VALUES // 2 // atlas.grid.n_units, 1, MAX_PLANES))
    return [_untrained(atlas, name, fewest) for name in list(atlas.colorings)[:room]]


def _untrained(atlas: Atlas, name: str, fewest: int) -> Layer:
    """The page tells which rows lie in a cell, so a column that is no label is pooled over several."""
    coloring, weights, is_private = atlas.colorings[name], atlas.som.weights_, name not in atlas.roles.labels
    remarks = f"each cell's training rows; white cells have {'too few' if fewest else 'none'}."
    if is_private and not fewest:
        remarks += f" A cell with under {SMALLEST_SHOWN} is pooled with the cells most like it."
    if isinstance(tally := coloring.tally, UnitMeans):
        tally = without_lone_values(tally, weights, SMALLEST_SHOWN) if is_private else tally
        means = np.where(tally.mass >= fewest, tally.means, np.nan)
        return _shaded(name, f"The mean of {remarks}", means, dates=coloring.dates)
    counts, levels = pooled_levels(coloring, SMALLEST_SHOWN if is_private else fewest)
    shown = without_lone_classes(ClassTable(counts), weights, SMALLEST_SHOWN).counts if is_private else counts
    table = ClassTable(np.where(counts.sum(axis=0) >= fewest, shown, 0))
    # A share of 100% would tell the value of every row in the cell.
    shares = np.empty(0) if is_private else (100 * table.purity).round()
    colors = _level_colors(counts, atlas.unit_clusters)
    layer = Layer(name, f"The commonest value among {remarks}", colors, table.majority, shares, levels=levels)
    return layer if is_private or fewest else replace(layer, sizes=counts.sum(axis=1), marks=_homes(table))


def _homes(table: ClassTable) -> list[np.ndarray]:
    """For each class, the cells where it is the commonest, or commoner than on the whole map."""
    counts = table.counts.astype(float)
    commoner = counts * counts.sum() > np.outer(counts.sum(axis=1), counts.sum(axis=0))
    return list(map(np.flatnonzero, commoner | (table.majority == np.arange(len(counts))[:, None])))


def pooled_levels(coloring: Coloring, fewest: int, most: int = _MOST_LEVELS) -> tuple[np.ndarray, list[str]]:
    """The level × unit counts and the levels, of which the last stands for all that are too rare."""
    counts, levels = np.asarray(coloring.counts), coloring.levels or []
    totals = counts.sum(axis=1)
    kept = np.argsort(-totals, kind="stable")[: most - (len(levels) > most)]
    kept = np.sort(kept[totals[kept] >= fewest])
    if len(kept) == len(levels):
        return counts, levels
    rest = counts.sum(axis=0) - counts[kept].sum(axis=0)
    return np.vstack([counts[kept], rest]), [*(levels[level] for level in kept), "(other values)"]


def telling_planes(weights: np.ndarray) -> np.ndarray:
    """For each cell, the planes in which it lies farthest from the map's mean, in the planes' order."""
    departure = np.abs(weights - weights.mean(axis=0))
    return np.sort(np.argsort(-departure, axis=1, kind="stable")[:, :_MOST_TELLING], axis=1)


def _level_colors(counts: np.ndarray, clusters: np.ndarray) -> list[str]:
    """A colour for each level: where it can be, that of the cluster which holds most of its rows."""
    colors = category_colors(max(len(counts), min(clusters.max() + 1, _MOST_LEVELS)))
    shared = counts @ (clusters[:, None] == np.arange(len(colors)))
    return [colors[n] for n in linear_sum_assignment(shared, maximize=True)[1]]


def _counts(name: str, hits: np.ndarray, remark: str = "") -> Layer:
    meaning = f"How many lie in each cell; white cells have none.{remark}"
    return _shaded(name, meaning, np.where(hits > 0, hits, np.nan), "counts")


def _shaded(
    name: str, meaning: str, values: np.ndarray, palette: str = "values", dates: bool = False
) -> Layer:
    scale, counts = (DateScale if dates else Scale).of(values), palette == "counts"
    shades = np.nan_to_num(scale(values) * (SHADES - 1), nan=-1).round().astype(int)
    ticks = [(round(100 * float(scale(value)), 1), text) for value, text in scale.ticks(whole=counts)]
    if dates:
        readings = np.array([text or None for text in written_dates(values)], object)
    else:
        readings = np.nan_to_num(values) if counts else _rounded(values, scale.high - scale.low)
    while any(_collide(*pair) for pair in pairwise(ticks)):
        ticks = ticks[::2]
    if dates and len(ticks) == 1 and scale.low < scale.high:  # two dates with their times do not fit
        first, last = written_dates([scale.low, scale.high])
        ticks = [(0, first.split()[0]), (100, last.split()[0])]
    return Layer(name, meaning, ramp(palette), shades, readings, palette, ticks if shades.max() >= 0 else ())


def _collide(left: tuple[float, str], right: tuple[float, str]) -> bool:
    """Whether two labels touch on the narrowest legend. Each hangs left by its tick's share of the way."""
    (start, first), (end, second) = left, right
    letters = len(first) * (1 - start / 100) + 1 + len(second) * end / 100
    return letters > _LEGEND_LETTERS * (end - start) / 100


def _rounded(values: np.ndarray, span: float) -> np.ndarray:
    """Three digits of each value, or as many as tell the cells apart, and none below 1/10,000 of the span."""
    size = np.nan_to_num(np.abs(values))
    size = np.clip(size, span / 100, span) if span else np.where(size > 0, size / 1000, 1)
    decimals = 2 - np.floor(np.log10(size)).astype(int)
    # Python's round gives the double nearest the decimal, which is short in JSON; NumPy's may not.
    places = np.where(decimals > -6, decimals.clip(0), decimals)
    return np.array(list(map(round, values.tolist(), places.tolist()))) + 0.0
