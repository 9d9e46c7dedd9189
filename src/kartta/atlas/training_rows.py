"""What sums by unit cannot tell of the training rows. It stays in memory, and is never saved."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from kartta.analysis import UnitMeans
from kartta.analysis.autocorrelation import (
    centred_levels,
    centred_ranks,
    design_effect,
    drifts,
    inflations,
)
from kartta.analysis.summaries import ratio, standardized_rows
from kartta.atlas.preprocessing import Preprocessor

_FEWEST_SPECIES = 5
_LEAST_ZEROS = {None: 0.5, "log1p": 0.25}  # by transform, the share of cells that marks a table of species
_BLOCK_CELLS = 2**23


@dataclass(frozen=True, eq=False)
class GroupSums:
    """By unit or by class, over all rows: the rows, the features' sums, and the rows with each species."""

    hits: np.ndarray
    means: UnitMeans
    present: np.ndarray

    @classmethod
    def of(cls, groups: np.ndarray, values: np.ndarray, n_groups: int, species: np.ndarray) -> "GroupSums":
        present = UnitMeans.of(groups, values[:, species] > 0, n_groups).sums
        hits = np.bincount(groups[groups >= 0], minlength=n_groups)
        return cls(hits, UnitMeans.of(groups, values, n_groups), present)

    def __add__(self, other: "GroupSums") -> "GroupSums":
        return GroupSums(self.hits + other.hits, self.means + other.means, self.present + other.present)


@dataclass(frozen=True, eq=False)
class TrainingRows:
    """Every row's unit and untrained numbers, exact sums by unit and by class, and a sample in its order.

    `measured` names the columns of `measurements`, and `species` lists the features that are abundances.
    The sample has each row's `sampled_units`, `sampled_features` and, by column, `sampled_classes`.
    `following` has, for its rows with a unit, the untrained columns in which near rows are alike.
    `samples` has each of its rows' file or group, for the columns that have one value in each.
    `subjects` has each of its rows' subject, if they have any, and `likeness` how alike a subject's rows are.
    """

    units: np.ndarray
    measured: list[str]
    measurements: np.ndarray
    species: np.ndarray
    by_unit: GroupSums
    by_class: Mapping[str, GroupSums]
    sampled_units: np.ndarray
    sampled_features: np.ndarray
    sampled_classes: Mapping[str, np.ndarray]
    following: Mapping[str, np.ndarray]
    samples: Mapping[str, np.ndarray]
    subjects: np.ndarray | None
    likeness: Mapping[str, float]

    def quantiles(self, unit_clusters: np.ndarray, names: list[str], shares: list[float]) -> np.ndarray:
        """Of untrained numbers over all rows, by column, cluster and share."""
        clusters = np.append(unit_clusters, -1).astype(np.min_scalar_type(-len(unit_clusters)))[self.units]
        order = np.argsort(clusters, kind="stable")
        starts = np.searchsorted(clusters[order], np.arange(unit_clusters.max() + 1))
        places, step = pd.Index(self.measured).get_indexer(names), max(1, _BLOCK_CELLS // len(order))
        found = np.full((len(names), len(starts), len(shares)), np.nan)
        for first in range(0, len(names), step):
            block = self.measurements[:, places[first : first + step]]
            for cluster, members in enumerate(np.split(order, starts)[1:]):
                if len(members):
                    found[first : first + step, cluster] = _quantiles(block[members], shares)
        return found

    def inflations(self, unit_clusters: np.ndarray, serial: bool) -> dict[str, float]:
        """By column, how far its test overstates. Rows that are no series may be sorted by classes."""
        columns = {
            name: each for name, each in self.following.items() if serial or name not in self.sampled_classes
        }
        placed = self.sampled_units >= 0
        found = inflations(clusters := unit_clusters[self.sampled_units[placed]], columns)
        groupings = {id(samples): samples for samples in self.samples.values()}  # many columns share one
        effects = {key: design_effect(clusters, samples[placed]) for key, samples in groupings.items()}
        for name, samples in self.samples.items():
            found[name] = max(effects[id(samples)], found.get(name, 1))
        # Classes are tested on all rows, which tell no more than the sample does of so slow a column.
        thinning = len(self.units) / len(self.sampled_units)
        found = {name: by * thinning if name in self.sampled_classes else by for name, by in found.items()}
        if self.subjects is not None and self.likeness:
            excess = design_effect(clusters, self.subjects[placed]) - 1
            for name, likeness in self.likeness.items():  # Moulton's factor
                by = 1 + excess * likeness * (thinning if name in self.sampled_classes else 1)
                found[name] = max(by, found.get(name, 1))
        return found


def following_columns(
    numbers: Mapping[str, np.ndarray], classes: Mapping[str, np.ndarray], kept: np.ndarray, timed: bool
) -> dict[str, np.ndarray]:
    """Centred, those columns in which the kept rows resemble those near them.

    Unless the order is that of a time, a column by which the table is sorted explains the order itself.
    """
    found = {}
    for columns, centre, is_key in (
        (numbers, centred_ranks, _is_sorted),
        (classes, centred_levels, _is_grouped),
    ):
        for name, column in columns.items():
            if drifts(series := centre(column[kept])) and (timed or not is_key(column[kept])):
                found[name] = series
    return found


def species_of(preprocessor: Preprocessor, features: np.ndarray) -> np.ndarray:
    """The features that are abundances: under Hellinger, or in a block of amounts that are often zero."""
    found = np.zeros(features.shape[1], bool)
    for block in preprocessor.numeric:
        span = preprocessor.spans[block]
        cells = features[:, span]
        amounts = len(block.columns) >= _FEWEST_SPECIES and not block.dates and not (cells < 0).any()
        patchy = amounts and np.mean(cells == 0) >= _LEAST_ZEROS.get(block.transform, np.inf)
        found[span] = block.transform == "hellinger" or patchy
    return np.flatnonzero(found)


def spans_under(transform: str, preprocessor: Preprocessor) -> list[slice]:
    """Where the blocks lie that have this transform."""
    return [preprocessor.spans[block] for block in preprocessor.numeric if block.transform == transform]


def within_rows(features: np.ndarray, preprocessor: Preprocessor) -> np.ndarray:
    """The features as the map compares them: as shares or standard scores of their row, or else the same."""
    shares, curves = spans_under("hellinger", preprocessor), spans_under("correlation", preprocessor)
    features = features.copy() if shares or curves else features
    for span in shares:
        features[:, span] = ratio(features[:, span], np.nansum(features[:, span], axis=1, keepdims=True))
    for span in curves:
        features[:, span] = standardized_rows(features[:, span])
    return features


def _quantiles(rows: np.ndarray, shares: list[float]) -> np.ndarray:
    """Of each column, without its gaps. np.nanquantile would take the columns one by one."""
    ordered, last = np.sort(rows.T), (~np.isnan(rows)).sum(axis=0)[:, None] - 1
    places = last.clip(0) * np.array(shares)
    low, high = (np.take_along_axis(ordered, end(places).astype(int), 1) for end in (np.floor, np.ceil))
    return low + (high - low) * (places % 1)


def _is_grouped(codes: np.ndarray) -> bool:
    """Whether each class is one unbroken run."""
    codes = codes[codes >= 0]
    return bool(np.count_nonzero(np.diff(codes)) < len(np.unique(codes)))


def _is_sorted(values: np.ndarray) -> bool:
    steps = np.diff(values[~np.isnan(values)])
    return bool((steps >= 0).all() or (steps <= 0).all())
