"""The untrained columns by cluster. A figure is exact and rests on enough rows, or else it is NaN."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from kartta.analysis import ClassTable, Comparison, UnitMeans, compare_columns, compare_pairs
from kartta.analysis.summaries import group_sums, ratio
from kartta.atlas.columns import Roles
from kartta.atlas.persistence import disclosure
from kartta.atlas.unit_stats import Coloring, UnitStats
from kartta.days import date_column, written_dates
from kartta.wording import written_among, written_share

UNDECIDED = "the rows come in runs or groups, so the test cannot tell this from chance"
_LEVEL = 0.05
_MOST_LEVELS = 30  # of a column whose shares stand beside the means
_MOST_PAIRED = 30  # clusters
_TEST_COLUMNS = ["column", "test", "cluster", "other_cluster", "rows", "statistic", "effect"]
_TEST_COLUMNS += ["p_value", "adjusted_p", "independent_p", "highest", "lowest"]


def telling(tests: Sequence[Comparison], roles: Roles) -> tuple[list[Comparison], list[Comparison]]:
    """The columns that clearly differ by cluster, and those that would if the rows were independent.

    The labels come first, and then the largest effects. That the time differs is no news.
    """
    ordered = sorted(tests, key=lambda test: (test.name not in roles.labels, -test.effect))
    ordered = [test for test in ordered if test.name != roles.time]
    clear = [test for test in ordered if test.adjusted_p < _LEVEL]
    return clear, [test for test in ordered if is_undecided(test, len(tests))]


def is_undecided(test: Comparison, n_tests: int) -> bool:
    """Whether a difference would be clear if only the rows were independent."""
    return test.inflation > 1 and test.independent_p * n_tests < _LEVEL <= test.adjusted_p


@dataclass(frozen=True, eq=False)
class Untrained:
    """The untrained columns under one cut. If `serial`, the rows are a series."""

    stats: UnitStats
    unit_clusters: np.ndarray
    labels: Sequence[str]
    serial: bool

    @cached_property
    def class_tables(self) -> dict[str, ClassTable]:
        return {name: c.tally for name, c in self.stats.colorings.items() if isinstance(c.tally, ClassTable)}

    @cached_property
    def inflations(self) -> dict[str, float]:
        """By column, how far its test overstates. In a cut that was not saved, the most in any that was."""
        if self.stats.rows:
            return self.stats.rows.inflations(self.unit_clusters, self.serial)
        saved = self.stats.inflations
        worst = pd.DataFrame(list(map(dict, saved.values()))).max().to_dict() if saved else {}
        return dict(saved.get(int(self.unit_clusters.max()) + 1, worst))

    @cached_property
    def comparisons(self) -> list[Comparison]:
        return compare_columns(*self._subjects, inflations=self.inflations)

    def figures(self, name: str) -> pd.DataFrame:
        """For each cluster, a column's count, mean and median, or the share of each of its classes."""
        coloring = self.stats.colorings[name]
        if isinstance(coloring.tally, UnitMeans):
            rows = group_sums(coloring.tally.mass, self.unit_clusters).astype(np.int64)
            medians = np.where(rows >= disclosure.SMALLEST_SHOWN, self._medians.get(name, np.nan), np.nan)
            figures = pd.DataFrame({"rows": rows, "mean": self._means(coloring.tally), "median": medians})
        else:
            counts = self.counts(name)
            figures = counts / counts.sum(axis=1).to_numpy()[:, None]
        return figures.rename_axis(index="cluster")

    def counts(self, name: str) -> pd.DataFrame:
        """The rows of each cluster in each class."""
        coloring, is_label = self.stats.colorings[name], name in self.labels
        coloring = coloring if is_label else disclosure.with_rare_classes_unnamed(coloring)
        by_unit = np.asarray(coloring.counts).T
        counts = group_sums(by_unit, self.unit_clusters)
        if not is_label:
            dealt = self.stats.rows is None and disclosure.is_lone(by_unit.sum(axis=1)).any()
            counts[dealt | (counts.sum(axis=1) < disclosure.SMALLEST_SHOWN)] = np.nan
        return pd.DataFrame(counts, columns=list(coloring.levels or []))

    def table(self) -> pd.DataFrame:
        """The means, medians and shares of all columns side by side, but for those that are all NaN."""
        columns: dict[str, object] = {}
        for name, coloring in self.stats.colorings.items():
            if coloring.levels is None:
                figures = self.figures(name)[["mean", "median"]].dropna(axis=1, how="all")
                written = date_column if coloring.dates else np.asarray
                columns |= {f"{kind}_{name}": written(values) for kind, values in figures.items()}
            elif len(coloring.levels) <= _MOST_LEVELS:
                figures = self.figures(name).dropna(axis=1, how="all")
                columns |= {f"{name}={level}": values.to_numpy() for level, values in figures.items()}
        return pd.DataFrame(columns, range(self.unit_clusters.max() + 1))

    def comparison_table(self) -> pd.DataFrame:
        """Each column's test, and after it those of each pair of clusters. Pooled ranks would not do."""
        rows: list[tuple] = []
        if self.stats.rows and self.comparisons:
            few = self.unit_clusters.max() < _MOST_PAIRED
            pairs = compare_pairs(*self._subjects, inflations=self.inflations) if few else {}
            for test in self.comparisons:
                names = ("Kruskal-Wallis", "Dunn") if test.kind == "numeric" else ("chi-squared",) * 2
                figures = test.n_rows, test.statistic, test.effect, test.p_value, test.adjusted_p
                ends = (test.highest, test.lowest) if test.kind == "numeric" else (None, None)
                rows.append((test.name, names[0], None, None, *figures, test.independent_p, *ends))
                rows += [
                    (test.name, names[1], *pair[:-1], None, None)
                    for pair in pairs.get(test.name, ())
                    if pair.fewest >= disclosure.SMALLEST_SHOWN
                ]
        numbers = dict.fromkeys(["cluster", "other_cluster", "highest", "lowest"], "Int64")
        return pd.DataFrame(rows, columns=_TEST_COLUMNS).astype(numbers)

    def differences(self, names: Sequence[str]) -> Iterator[tuple[str, str]]:
        """For each tested column, words on the cluster, one of these `names`, in which it stands out."""
        for test in self.comparisons:
            coloring = self.stats.colorings[test.name]
            if isinstance(coloring.tally, UnitMeans):
                text = self._highest(coloring, self._means(coloring.tally), test.highest, names)
            else:
                shares, level = self.figures(test.name), (coloring.levels or [])[test.level or 0]
                share = shares.at[test.highest, level] if level in shares else np.nan
                text = f"the share of {level} is highest in {names[test.highest]} ({written_share(share)})"
                text = "differs by cluster" if np.isnan(share) else text
            yield test.name, text

    def _highest(self, coloring: Coloring, means: np.ndarray, cluster: int, names: Sequence[str]) -> str:
        text = f"{'latest' if coloring.dates else 'highest'} in {names[cluster]}"
        if np.isnan(mean := means[cluster]):
            return text
        if mean < np.nanmax(means):  # a few large values lift another cluster's mean
            return f"{text} by rank, though not by mean"
        return f"{text} (mean {written_dates([mean])[0] if coloring.dates else written_among(mean, means)})"

    @property
    def _subjects(self) -> tuple:
        numeric = [name for name in self.stats.colorings if name not in self.class_tables]
        return self.unit_clusters, self.stats.untrained, numeric, self.class_tables

    @cached_property
    def _medians(self) -> dict[str, np.ndarray]:
        rows = self.stats.rows
        if rows is None or not rows.measured:
            return {}
        medians = rows.quantiles(self.unit_clusters, rows.measured, [0.5])[..., 0]
        return dict(zip(rows.measured, medians, strict=True))

    def _means(self, tally: UnitMeans) -> np.ndarray:
        sums, mass = (group_sums(part, self.unit_clusters) for part in (tally.sums, tally.mass))
        shown = mass >= disclosure.SMALLEST_SHOWN
        if self.stats.rows is None:
            shown[disclosure.mixed_clusters(tally, self.unit_clusters)] = False
        return np.where(shown, ratio(sums, mass), np.nan)
