"""What a fit learns from its sample: the best shape, the clusters, the verdict and the novelty limits."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone

from kartta import analysis
from kartta.analysis.profiles import lone_column
from kartta.analysis.resampling import NOVELTY_BUDGET, Train
from kartta.analysis.shapes import ShapeErrors
from kartta.analysis.trust import compare_shapes
from kartta.atlas.column_stats import ColumnStats
from kartta.atlas.columns import Roles
from kartta.atlas.options import FitOptions
from kartta.atlas.preprocessing import Preprocessor
from kartta.atlas.series import Series
from kartta.atlas.subjects import groupings, subjects_of
from kartta.atlas.training import with_radii
from kartta.atlas.unit_stats import UnitStats
from kartta.engine import Metric
from kartta.estimators.refitting import refitter
from kartta.estimators.som import SOM
from kartta.grid import Grid


class Checks(NamedTuple):
    """The sampled rows, extreme cells and all, with their places in the table or in its `series`."""

    rows: np.ndarray
    places: np.ndarray
    dependence: analysis.Dependence
    series: np.ndarray | None
    preprocessor: Preprocessor
    options: FitOptions
    seed: int

    @classmethod
    def of(
        cls,
        stats: ColumnStats,
        roles: Roles,
        preprocessor: Preprocessor,
        series: Series | None,
        options: FitOptions,
        seed: int,
    ) -> "Checks":
        if series:
            places = np.sort(series.places[stats.sample.index])
            rows = np.asarray(series.rows[places])
        else:
            places, rows = (
                stats.sample.index.to_numpy(),
                preprocessor.scale(preprocessor.extract(stats.sample)),
            )
        subjects = None if series else subjects_of(groupings(stats.sample, roles), roles)
        dependence = analysis.find_dependence(rows, in_time=bool(series), subjects=subjects)
        return cls(rows, places, dependence, series and series.rows, preprocessor, options, seed)

    def shapes(self, som: SOM, n_rows: int) -> list[ShapeErrors]:
        """The errors of each shape, if several were asked for."""
        if len(self.options.shapes) < 2:
            return []
        self.options.progress("Comparing the shapes", None)
        maps = [self._resized(som, shape, n_rows) for shape in self.options.shapes]
        return compare_shapes(maps, self._usable, self.dependence, Metric(som.metric), self.seed, som.n_jobs)

    def clusters(self, som: SOM, hits: np.ndarray, rare: list[np.ndarray]) -> analysis.Clustering:
        """Every cut of the map."""
        self.options.progress("Finding clusters", None)
        how: dict[str, Any] = self._running(som) | {"method": self.options.cluster_method}
        return analysis.cluster_units(som.weights_, som.grid_, self._usable, hits=hits, rare=rare, **how)

    def verdict(self, som: SOM, clustering: analysis.Clustering, k: int, stats: UnitStats) -> analysis.Trust:
        """The verdict on the map and its cut into k."""
        self.options.progress("Checking the map", None)
        columns, owners = self.preprocessor.columns, self.preprocessor.owners
        how: dict[str, Any] = self._running(som) | {"method": self.options.cluster_method}
        how |= {"clustering": clustering, "n_clusters": k, "names": owners, "dependence": self.dependence}
        how["resize"] = lambda shape: self._resized(som, shape, stats.hits.sum())
        subject = som.weights_, som.grid_, self._usable
        verdict = analysis.assess_trust(refitter(som, som.grid_.shape), *subject, **how)
        places = pd.Index(columns).get_indexer(owners)
        lone = {n: lone_column(stats.trained, clustering.cut(n), places) for n in verdict.stabilities}
        return replace(verdict, lone_columns={n: columns[j] for n, j in lone.items() if j is not None})

    def novelty(self, som: SOM, hits: np.ndarray) -> analysis.Calibration | analysis.Novelty | None:
        """What judges a row."""
        if self.options.threshold is not None:
            return analysis.Novelty.fixed(som.weights_, self.options.threshold)
        self.options.progress("Learning what is novel", None)
        if hits.sum() < 2:
            return None
        # A map sized for a large table would be too large for the sample of it that calibrates.
        resize = (
            hits.sum() > NOVELTY_BUDGET.most_rows and isinstance(som.init, str) and np.ndim(som.wrap) == 0
        )
        retrain, how = refitter(som, None if resize else som.grid_.shape), self._running(som)
        how |= {"row_numbers": self.places, "dependence": self.dependence, "series": self.series}
        how["restore"] = self.preprocessor.unscale
        return analysis.calibrate_novelty(self.rows, retrain, self.options.false_alarm_rate, **how)

    @property
    def _usable(self) -> np.ndarray:
        return self.preprocessor.mask_extreme(self.rows)[0]

    def _resized(self, som: SOM, shape: Any, n_rows: int) -> tuple[Train, Grid]:
        """The map that a fit with this shape would train."""
        other = clone(som).set_params(shape=shape, init=som.init if isinstance(som.init, str) else SOM().init)
        with_radii(other, n_rows, replace(self.options, start=None, like=None))
        return refitter(other, shape), Grid(shape, som.topology, som.wrap, seed=self.seed)

    def _running(self, som: SOM) -> dict[str, Any]:
        """What every step of the analysis takes from the map."""
        return {"metric": som.weighted_metric, "seed": self.seed, "n_jobs": som.n_jobs}
