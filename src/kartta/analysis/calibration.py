"""Setting novelty limits from rows that the map did not train on."""

from dataclasses import dataclass

import numpy as np

from kartta.analysis.faults import Tail, faulty_rows, isolated_rows, wild_rows
from kartta.analysis.novelty import Findings, Novelty, Restore, paired, peak_and_total, restored
from kartta.analysis.quality import Train
from kartta.analysis.scales import TAIL_ROWS, column_spreads, residual_scales
from kartta.analysis.summaries import column_means, upper_quantile
from kartta.engine import Metric, Source, stratified_indices
from kartta.errors import DataError, UsageError
from kartta.options import check_number

SAMPLE_ROWS = 20_000
_FEW_FOLDS_FROM = 5000
_HEAVY = 10  # times the mean weight; such a row stands for many, and is no stray fault
_LEAST_LIMIT = 1e-6  # above rounding, for a table that the map fits exactly


@dataclass(frozen=True, eq=False)
class Calibration:
    """The `novelty` for fresh rows, and the folds that score the rows it was calibrated on."""

    novelty: Novelty
    folds: tuple[Novelty, ...]
    row_numbers: np.ndarray  # of the sampled rows, ascending
    row_folds: np.ndarray
    metric: Metric
    restore: Restore | None

    def check(self, rows: np.ndarray, start: int = 0) -> Findings:
        """Score the training rows from number `start` on, each by a map that did not train on it."""
        within = slice(*np.searchsorted(self.row_numbers, [start, start + len(rows)]))
        judges = np.full(len(rows), -1)
        judges[self.row_numbers[within] - start] = self.row_folds[within]
        return self.check_by(rows, judges)

    def check_by(self, rows: np.ndarray, judges: np.ndarray) -> Findings:
        """Score each row by the fold that `judges` names for it, or as a fresh row where that is -1."""
        if judges.max(initial=-1) < 0:
            return self.novelty.check(rows, self.metric, self.restore)
        places = [np.flatnonzero(judges == judge) for judge in range(-1, len(self.folds))]
        parts = [
            novelty.check(rows[place], self.metric, self.restore)
            for novelty, place in zip((self.novelty, *self.folds), places, strict=True)
        ]
        return Findings.joined(parts, np.concatenate(places))


def calibrate_novelty(
    rows: np.ndarray,
    train: Train,
    false_alarm_rate: float = 0.01,
    *,
    row_weights: np.ndarray | None = None,
    row_numbers: np.ndarray | None = None,
    metric: Metric | None = None,
    restore: Restore | None = None,
    seed: int = 0,
) -> Calibration:
    """Find the limits that fresh rows like these pass with chance `false_alarm_rate`.

    Parameters
    ----------
    rows : in the map's space. At most `SAMPLE_ROWS` of them are used.
    train : given rows and their weights, returns the weights of a map trained on them.
    row_numbers : ascending, if `rows` are themselves a sample of a table.
    restore : takes an array from the map's space to uncompressed units, column by column.
    """
    check_false_alarm_rate(false_alarm_rate)
    metric, rng = metric or Metric(), np.random.default_rng(seed)
    chosen = _usable_sample(rows, row_weights, metric, seed)
    weights = None if row_weights is None else row_weights[chosen]
    sample = _Sample(np.asarray(rows[chosen], dtype=float), weights, metric, restore)
    n_folds = min(len(chosen), 5 if len(chosen) < _FEW_FOLDS_FROM else 3)
    row_folds = rng.permutation(len(chosen)) % n_folds
    novelty, folds = _cross_fit(sample, train, row_folds, false_alarm_rate, rng)
    return Calibration(
        novelty, folds, chosen if row_numbers is None else row_numbers[chosen], row_folds, metric, restore
    )


def check_false_alarm_rate(rate: float) -> None:
    """Refuse a rate that no limit can give."""
    check_number("false_alarm_rate", rate, 0.5)
    if rate == 0:
        raise UsageError("false_alarm_rate must be more than 0.")


def _usable_sample(rows: np.ndarray, row_weights: np.ndarray | None, metric: Metric, seed: int) -> np.ndarray:
    """The positions of a bounded sample of the rows that have any weight and can be assigned."""
    chosen = np.arange(len(rows)) if row_weights is None else np.flatnonzero(row_weights)
    if len(chosen) > 1:
        chosen = chosen[stratified_indices(len(chosen), SAMPLE_ROWS / len(chosen), seed)]
        with Source(rows[chosen]) as source:
            chosen = chosen[source.winners(np.ones((1, rows.shape[1])), metric) >= 0]
    if len(chosen) < 2:
        raise DataError(
            "Novelty needs at least 2 rows with values, and cannot be calibrated on 1 sample or none."
        )
    return chosen


@dataclass(frozen=True, eq=False)
class _Sample:
    rows: np.ndarray
    row_weights: np.ndarray | None
    metric: Metric
    restore: Restore | None

    def trained(self, train: Train, among: np.ndarray, suspects: np.ndarray) -> np.ndarray:
        """A map of some rows, less the suspects. A column that is left with no value holds its mean."""
        among = among & ~suspects if (among & ~suspects).any() else among
        rows = self.rows[among]
        empty = np.isnan(rows).all(axis=0)
        rows[:, empty] = np.nan_to_num(column_means(self.rows[:, empty], np.ones(len(self.rows))))
        return train(rows, None if self.row_weights is None else self.row_weights[among])

    def residuals(self, weights: np.ndarray, among: np.ndarray) -> np.ndarray:
        pairs = paired(self.rows[among], weights, self.metric, self.restore)
        return np.vstack([np.abs(observed - expected) for observed, expected, _ in pairs])


def _cross_fit(
    sample: _Sample, train: Train, row_folds: np.ndarray, rate: float, rng: np.random.Generator
) -> tuple[Novelty, tuple[Novelty, ...]]:
    """The novelty of all rows and of all but each fold, with the limits that the held-out rows set."""
    rows, metric, restore = sample.rows, sample.metric, sample.restore
    weights = np.ones(len(rows)) if sample.row_weights is None else sample.row_weights
    light = weights <= _HEAVY * weights.mean()
    spreads = column_spreads(rows, metric, restore)
    wild = light & wild_rows(restored(rows, metric, restore))
    suspects = wild | (light & isolated_rows(rows, spreads, metric, restore, rng))

    taught = [row_folds != fold for fold in range(row_folds.max() + 2)]  # the last holds every row
    maps, held_out = [sample.trained(train, among, suspects) for among in taught], np.empty(rows.shape)
    for units, among in zip(maps[:-1], taught, strict=False):
        held_out[~among] = sample.residuals(units, ~among)
    sound = ~(wild | faulty_rows(held_out / spreads, suspects))

    # Scales too come from taught rows alone, or a row would hide itself in a rarely non-zero column.
    scales = np.empty((len(maps), rows.shape[1]))
    for fold, (units, among) in enumerate(zip(maps, taught, strict=True)):
        residuals = sample.residuals(units, among & sound)
        scales[fold] = residual_scales(residuals, column_spreads(rows[among], metric, restore), rate)
    limits = _limits((held_out / scales[row_folds])[sound], weights[sound], rate)
    # Where rows repeat exactly, many share one score, and the last map may put them just past the limits.
    own_scores = np.max(np.divide(peak_and_total(residuals / scales[-1]), limits[:2, None]), axis=0)
    limits *= max(1, upper_quantile(own_scores, rate, weights[sound])) + _LEAST_LIMIT
    *folds, novelty = (Novelty(units, own, limits) for units, own in zip(maps, scales, strict=True))
    return novelty, tuple(folds)


def _limits(sizes: np.ndarray, weights: np.ndarray, rate: float) -> np.ndarray:
    """Peak and total limits that are passed equally often, and one or the other with chance `rate`."""
    measures = np.array(peak_and_total(sizes))
    tail = max(rate / 2, TAIL_ROWS / len(sizes))
    limits = np.fmax([upper_quantile(measure, tail, weights) for measure in measures], _LEAST_LIMIT)
    scores = (measures / limits[:, None]).max(axis=0)
    threshold = upper_quantile(scores, rate, weights)
    reach = 1 / (len(scores) + 1)  # the chance of passing the largest score
    if rate < reach:
        threshold *= (reach / rate) ** (Tail.of(scores).power / 2)
    return np.append(np.fmax(limits * threshold, _LEAST_LIMIT), np.inf)
