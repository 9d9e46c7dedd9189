"""What a map and a competitive layer share: units that learn from rows and then compete for them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from kartta.analysis.quality import MapErrors, measure_fit
from kartta.engine import AnySource, Match, Metric, Source
from kartta.engine.threads import serial_blas
from kartta.errors import UsageError
from kartta.estimators.inputs import array_source, generator, open_source, undone_on_failure
from kartta.grid import Grid
from kartta.limits import MAX_WEIGHTS
from kartta.options import check_choice, check_count, check_number
from kartta.training import Fairness, Phase, Record, Training, complete_phases, default_shape
from kartta.training.defaults import default_fairness, follow_up, typical_distance
from kartta.training.empty_columns import empty_columns, searchable, without
from kartta.training.fill_values import refuse_fill_values
from kartta.training.online import FAIRNESS
from kartta.training.sparse_stats import stats_of
from kartta.training.starts import starting_weights
from kartta.training.stats import DataStats


class KohonenLayer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator, ABC):
    """The base of `SOM` and `CompetitiveLayer`, which supply the grid and the default phase."""

    init: Any
    phases: Sequence[Phase] | None
    metric: str
    feature_weights: ArrayLike | None
    fairness: str | None
    n_init: int
    tol: float | None
    callback: Any
    snapshot_every: int | None
    warm_start: bool
    n_jobs: int | None
    random_state: Any
    device: str = "cpu"
    subsample: str | bool = False
    conscience_strength: float | None = None
    conscience_rate: float | None = None

    grid_: Grid
    weights_: np.ndarray
    history_: list[Record]
    win_frequencies_: np.ndarray
    _rng: np.random.Generator
    _n_rows: int  # of the latest `fit`
    _distance: float  # typical of the first rows that a conscience saw, else 0
    _memory: tuple[np.ndarray, np.ndarray] | None

    @abstractmethod
    def _make_grid(self, default_shape: Callable[[bool], tuple[int, ...]]) -> Grid:
        """The grid that the parameters ask for. `default_shape(even_rows)` serves if they give no shape."""

    @abstractmethod
    def _asked_phase(self) -> Phase: ...

    def fit(self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Train on the rows of X.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            The rows; NaN is a missing value. Batch training also takes sparse rows or a Dask collection.
        y : None
            Ignored.
        sample_weight : array-like of shape (n_rows,), optional
            How much each row counts.

        Returns
        -------
        self
            The fitted estimator.
        """
        self._check_options()
        resuming = self.warm_start and self.__sklearn_is_fitted__()
        with (
            undone_on_failure(self),
            open_source(self, X, sample_weight, reset=not resuming, keep=True) as source,
            serial_blas(),
        ):
            rng = self._rng if resuming else generator(self.random_state)
            stats = stats_of(source, self._asked_metric, int(rng.integers(2**31)))
            shape_for = partial(_shape_for, source, stats)
            grid = self._same_grid() if resuming else self._make_grid(shape_for)
            if grid.n_units * source.n_features > MAX_WEIGHTS:
                raise UsageError(
                    f"{grid.n_units:,} units of {source.n_features:,} columns "
                    f"pass the limit of {MAX_WEIGHTS:,} weights."
                )
            phases = self._phases(grid, source.n_counted, None if resuming else self.init)
            runs: list[Training] = []
            for _ in range(1 if resuming else self.n_init):
                start = starting_weights(self.weights_ if resuming else self.init, grid, stats, rng)
                if phases[0].method == "batch" and phases[0].epochs and not (np.ptp(start, axis=0) > 0).any():
                    start = starting_weights("pca", grid, stats, rng)  # batch epochs cannot part equal units
                fairness = self._fairness(grid, stats, resuming)
                runs.append(self._train(source, grid, start, phases, rng, fairness, stats))
                stopped = runs[-1].stopped
                if len(runs) > 1:
                    runs = [min(runs, key=lambda run: self._error_of(run, source))]
                if stopped:
                    break
            self._adopt(runs[0], source)
            self._n_rows = source.n_counted
        return self

    def partial_fit(self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Learn from one more batch of rows. The first call is a full `fit`.

        Later calls carry on at the last radius and rate. Online, that is one pass. In batch it is a few
        epochs over the new rows together with the mean and count of each unit's earlier ones.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            The rows; NaN is a missing value.
        y : None
            Ignored.
        sample_weight : array-like of shape (n_rows,), optional
            How much each row counts.

        Returns
        -------
        self
            The fitted estimator.
        """
        if not self.__sklearn_is_fitted__():
            return self.fit(X, sample_weight=sample_weight)
        self._check_options()
        with open_source(self, X, sample_weight) as source, serial_blas():
            phase = follow_up(self._phases(self._same_grid(), self._n_rows, None)[-1])
            stats = stats_of(source, self._asked_metric, 0)
            fairness = self._fairness(self.grid_, stats, resuming=True)
            start = starting_weights(self.weights_, self.grid_, stats, self._rng)
            with self._with_memory(source) if phase.method == "batch" else source as taught:
                run = self._train(taught, self.grid_, start, [phase], self._rng, fairness)
                self._adopt(run, source, self.history_)
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Find each row's winning unit.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            The rows; NaN is a missing value.

        Returns
        -------
        ndarray of shape (n_rows,)
            The units; -1 for a row with no values or, under cosine, no direction.
        """
        with self._open(X) as source:
            return source.winners(*self._searchable)

    def fit_predict(
        self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None
    ) -> np.ndarray:
        """Train, and return each row's winning unit.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            The rows; NaN is a missing value.
        y : None
            Ignored.
        sample_weight : array-like of shape (n_rows,), optional
            How much each row counts.

        Returns
        -------
        ndarray of shape (n_rows,)
            `labels_`.
        """
        return self.fit(X, sample_weight=sample_weight).labels_

    def match(self, X: ArrayLike, *, second: bool = False) -> Match:
        """Find each row's winning unit and its distance from it.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            The rows; NaN is a missing value.
        second : bool, default=False
            Whether to find the runner-up too.

        Returns
        -------
        Match
            The arrays `unit`, `distance` and `second`, which is None unless asked for.
        """
        with self._open(X) as source:
            return source.match(*self._searchable, second)

    def transform(self, X: ArrayLike) -> np.ndarray:
        """Measure each row's distance to every unit.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            The rows; NaN is a missing value.

        Returns
        -------
        ndarray of shape (n_rows, n_units)
            The distances, under `metric`.
        """
        with self._open(X) as source:
            return source.distances(*self._searchable)

    def quantization_error(self, X: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The mean distance of the rows to their winners.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            The rows; NaN is a missing value.
        sample_weight : array-like of shape (n_rows,), optional
            How much each row counts.

        Returns
        -------
        float
            The mean over the rows that have a winner.
        """
        return self._measure(X, sample_weight).quantization_error

    def score(self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None) -> float:
        """Minus the quantization error. More units nearly always score higher.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            The rows; NaN is a missing value.
        y : None
            Ignored.
        sample_weight : array-like of shape (n_rows,), optional
            How much each row counts.

        Returns
        -------
        float
            At most 0; higher is better.
        """
        return -self.quantization_error(X, sample_weight)

    def hits(self, X: ArrayLike, sample_weight: ArrayLike | None = None) -> np.ndarray:
        """How many rows, or how much weight, each unit wins.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            The rows; NaN is a missing value.
        sample_weight : array-like of shape (n_rows,), optional
            How much each row counts.

        Returns
        -------
        ndarray of shape (n_units,)
            Counts, or sums of `sample_weight`.
        """
        return self._measure(X, sample_weight).hits

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "weights_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = ["float64"]
        return tags

    @property
    def weighted_metric(self) -> Metric:
        """`metric` with `feature_weights`, as `kartta.analysis` takes it. An empty column weighs 0."""
        if self.__sklearn_is_fitted__() and (empty := empty_columns(self.weights_)).any():
            return without(empty, self._asked_metric)
        return self._asked_metric

    @property
    def finite_weights(self) -> np.ndarray:
        """`weights_` with 0 in an empty column, as `kartta.analysis` takes them with `weighted_metric`."""
        return self._searchable[0]

    @property
    def _asked_metric(self) -> Metric:
        return Metric(self.metric, self.feature_weights)

    @property
    def _searchable(self) -> tuple[np.ndarray, Metric]:
        return searchable(self.weights_, self._asked_metric)

    @property
    def _n_features_out(self) -> int:
        return len(self.weights_)

    def _check_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():  # scikit-learn's check is slow beside one row's search
            check_is_fitted(self)

    def _open(self, X: ArrayLike, sample_weight: ArrayLike | None = None) -> AnySource:
        self._check_fitted()
        return open_source(self, X, sample_weight)

    def _measure(self, X: ArrayLike, sample_weight: ArrayLike | None, second: bool = False) -> MapErrors:
        with self._open(X, sample_weight) as source:
            return source.add_up(measure_fit, *self._searchable, self.grid_, second)

    def _check_options(self) -> None:
        check_choice("fairness", self.fairness, FAIRNESS)
        check_choice("subsample", self.subsample, ("auto", True, False))
        check_count("n_init", self.n_init)
        for name, most in (("tol", np.inf), ("conscience_strength", np.inf), ("conscience_rate", 1)):
            if getattr(self, name) is not None:
                check_number(name, getattr(self, name), most)
        if self.snapshot_every is not None:
            check_count("snapshot_every", self.snapshot_every)
        if self.callback is not None and not callable(self.callback):
            raise UsageError(f"callback must be a function, not {self.callback!r}.")
        listed = isinstance(self.phases, Sequence) and all(isinstance(phase, Phase) for phase in self.phases)
        if self.phases is not None and not (listed and self.phases):
            raise UsageError(f"phases must be a list of one or more Phase objects, not {self.phases!r}.")

    def _same_grid(self) -> Grid:
        if self._make_grid(lambda _: self.grid_.shape) != self.grid_:
            raise UsageError("Training cannot continue on another grid; fit anew, without warm_start.")
        return self.grid_

    def _phases(self, grid: Grid, n_rows: int, init: object) -> list[Phase]:
        phases = complete_phases(self.phases, self._asked_phase(), grid, n_rows, init)
        if self.fairness and all(phase.method == "batch" for phase in phases):
            raise UsageError(f"fairness={self.fairness!r} needs online training; add method='online'.")
        return phases

    def _fairness(self, grid: Grid, stats: DataStats, resuming: bool) -> Fairness:
        if not (resuming and self._distance):
            needed = self.fairness == "conscience" and self.conscience_strength is None
            self._distance = typical_distance(stats, self._asked_metric) if needed else 0
        fairness = default_fairness(self.fairness, grid.n_units, self._distance)
        if self.conscience_strength is not None:
            fairness.strength = self.conscience_strength
        if self.conscience_rate is not None:
            fairness.rate = self.conscience_rate
        if resuming:
            fairness.frequencies = self.win_frequencies_
        return fairness

    def _train(
        self,
        source: AnySource,
        grid: Grid,
        start: np.ndarray,
        phases: list[Phase],
        rng: np.random.Generator,
        fairness: Fairness,
        stats: DataStats | None = None,
    ) -> Training:
        run = Training(source, grid, self._asked_metric, start, rng, fairness, subsample=bool(self.subsample))
        run.tol, run.callback, run.snapshot_every = self.tol, self.callback, self.snapshot_every
        run.stats = stats
        run.run(phases)
        refuse_fill_values(source, run.weights)
        return run

    def _error_of(self, run: Training, source: AnySource) -> float:
        trained = searchable(run.weights, self._asked_metric)
        return source.add_up(measure_fit, *trained, run.grid, False).quantization_error

    def _adopt(self, run: Training, source: AnySource, earlier: Sequence[Record] = ()) -> None:
        done = earlier[-1].step if earlier else 0
        self.labels_ = source.winners(*searchable(run.weights, self._asked_metric))
        self.history_ = [*earlier, *(record._replace(step=done + record.step) for record in run.history)]
        self.snapshots_, self.win_frequencies_ = run.snapshots, run.fairness.frequencies
        self.grid_, self.weights_ = run.grid, run.weights
        self._rng, self._memory = run.rng, run.memory

    def _with_memory(self, source: AnySource) -> Source:
        if not isinstance(source, Source):
            raise UsageError("partial_fit takes rows in memory; give a Dask collection to fit instead.")
        earlier, mass = self._memory or (self.weights_, np.ones(len(self.weights_)))
        if sparse.issparse(source.rows):
            earlier = np.where(np.isnan(earlier), self.finite_weights.mean(axis=0), earlier)
            rows = sparse.vstack([sparse.csr_array(earlier), source.rows])
        else:
            rows = np.vstack([earlier, source.take(slice(None))[0]])
        row_weights = np.ones(source.n_rows) if source.row_weights is None else source.row_weights
        return array_source(self, rows, np.concatenate([mass, row_weights]))


def _shape_for(source: AnySource, stats: DataStats, even_rows: bool) -> tuple[int, int]:
    return default_shape(source.n_counted, stats.principal_axes[0], even_rows)
