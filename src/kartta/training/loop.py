"""The one training loop: phases in turn, with history, snapshots, callback and early stopping."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from kartta.engine import AnySource, Metric, Source
from kartta.engine.threads import serial_blas
from kartta.errors import UsageError
from kartta.grid import Grid
from kartta.training.batch import BatchLearner
from kartta.training.empty_columns import empty_columns, searchable
from kartta.training.online import Fairness, OnlineLearner
from kartta.training.order import RowOrder
from kartta.training.phase import Phase
from kartta.training.stats import DataStats

Learner = BatchLearner | OnlineLearner


class Record(NamedTuple):
    """One line of the history: an epoch, or a stretch of a phase that is counted in single steps."""

    step: int  # updates so far: epochs in batch, rows online
    phase: int
    radius: float
    learning_rate: float
    error: float  # mean distance of the rows shown to their winners, before the update
    shift: float  # the farthest that a weight moved, as a share of the map's widest extent


class Snapshot(NamedTuple):
    """The state of training, as callbacks get it and snapshots keep it."""

    step: int
    n_steps: int  # planned in all
    radius: float
    learning_rate: float
    error: float  # of the latest record; NaN before the first
    weights: np.ndarray


@dataclass
class Training:
    """A run of training. Set it up, call `run`, and read `weights`, `history` and `snapshots`."""

    source: AnySource
    grid: Grid
    metric: Metric
    weights: np.ndarray
    rng: np.random.Generator
    fairness: Fairness = field(default_factory=Fairness)
    subsample: bool = True
    tol: float | None = None
    callback: Callable[[Snapshot], object] | None = None
    snapshot_every: int | None = None
    stats: DataStats | None = None  # of the source, if the start has worked them out already
    history: list[Record] = field(default_factory=list, init=False)
    snapshots: list[Snapshot] = field(default_factory=list, init=False)
    stopped: bool = field(default=False, init=False)  # by the callback
    memory: tuple[np.ndarray, np.ndarray] | None = field(default=None, init=False)  # see BatchLearner
    _step: int = field(default=0, init=False)
    _n_steps: int = field(default=0, init=False)

    def run(self, phases: Sequence[Phase]) -> None:
        """Train through phases that leave nothing open, as `complete_phases` gives them."""
        lengths = [self._length(phase) for phase in phases]
        self._n_steps, self._empty = sum(lengths), empty_columns(self.weights)
        self.weights, self.metric = searchable(self.weights, self.metric)
        if self.snapshot_every:
            start = np.zeros(1)
            self._keep_snapshot(self.weights, phases[0].radius_at(start)[0], phases[0].rate_at(start)[0])
        with serial_blas():
            for number, (phase, length) in enumerate(zip(phases, lengths, strict=True)):
                if length and not self.stopped:
                    learner = self._learner(phase)
                    self._run_phase(learner, number, phase, length, last=not any(lengths[number + 1 :]))
                    self.weights = learner.weights
                    self.memory = learner.memory() if isinstance(learner, BatchLearner) else None
        if self.snapshot_every and self.snapshots[-1].step < self._step:
            self._keep_snapshot(self.weights, self.history[-1].radius, self.history[-1].learning_rate)
        self.weights = self._published(self.weights)

    def _run_phase(self, learner: Learner, number: int, phase: Phase, length: int, last: bool) -> None:
        end_radius, hurried = phase.radius_at(np.ones(1))[0], False
        for start in range(0, length, learner.steps_per_record):
            stop, error, weight = min(start + learner.steps_per_record, length), 0.0, 0.0
            while start < stop:
                count = min(stop - start, learner.steps_per_call, self._steps_to_snapshot(length))
                progress = np.arange(start, start + count) / (length - 1) if length > 1 else np.ones(1)
                radii = np.full(count, end_radius) if hurried else phase.radius_at(progress)
                rates, start = phase.rate_at(progress), start + count
                final = (last and start == length) or (self.tol is not None and radii[-1] == end_radius)
                errors, weights = learner.advance(radii, rates, final)
                error, weight, self._step = error + errors, weight + weights, self._step + count
                if self.snapshot_every and self._step % self.snapshot_every == 0:
                    self._keep_snapshot(learner.weights, radii[-1], rates[-1])
            shift = learner.shift()
            mean_error = float(error / weight) if weight else np.nan
            self.history.append(
                Record(self._step, number, float(radii[-1]), float(rates[-1]), mean_error, shift)
            )
            if self.callback is not None:
                self.stopped = bool(self.callback(self._snapshot(learner.weights, radii[-1], rates[-1])))
            # Weights that settle under a wide radius are not done: go to the end radius and settle there.
            settled = self.tol is not None and shift <= self.tol
            if self.stopped or (settled and radii[0] == end_radius):
                return
            hurried = hurried or settled

    def _length(self, phase: Phase) -> int:
        if phase.steps is not None:
            return phase.steps
        return (phase.epochs or 0) * (1 if phase.method == "batch" else len(self._order))

    @property
    def _local_source(self) -> Source:
        if type(self.source) is not Source:
            raise UsageError(
                "Online training takes one row after another and moves every weight, so it does not run on "
                "Dask workers, a GPU or sparse rows; use method='batch'."
            )
        return self.source

    @cached_property
    def _order(self) -> RowOrder:
        return RowOrder(self._local_source, self.rng)

    def _learner(self, phase: Phase) -> Learner:
        shared = self.grid, self.metric, self.weights, phase
        if phase.method == "batch":
            return BatchLearner(self.source, *shared, self.rng, self.subsample, self.stats)
        return OnlineLearner(self._local_source, *shared, self._order, self.fairness)

    def _steps_to_snapshot(self, otherwise: int) -> int:
        return self.snapshot_every - self._step % self.snapshot_every if self.snapshot_every else otherwise

    def _snapshot(self, weights: np.ndarray, radius: float, rate: float) -> Snapshot:
        error = self.history[-1].error if self.history else np.nan
        return Snapshot(
            self._step, self._n_steps, float(radius), float(rate), error, self._published(weights)
        )

    def _published(self, weights: np.ndarray) -> np.ndarray:
        return np.where(self._empty, np.nan, weights) if self._empty.any() else weights.copy()

    def _keep_snapshot(self, weights: np.ndarray, radius: float, rate: float) -> None:
        self.snapshots.append(self._snapshot(weights, radius, rate))
