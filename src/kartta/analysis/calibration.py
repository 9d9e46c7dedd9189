"""Setting novelty limits from rows that the map did not train on."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from kartta.analysis.faults import Tail, faulty_rows, isolated_rows, wild_rows
from kartta.analysis.novelty import Findings, Novelty, Restore, paired, peak_and_total, restored
from kartta.analysis.scales import TAIL_ROWS, column_spreads, residual_scales
from kartta.analysis.summaries import column_means, upper_quantile
from kartta.engine import Metric, Source, spread_sample
from kartta.errors import DataError, UsageError
from kartta.options import check_number

Train = Callable[[np.ndarray, np.ndarray | None], np.ndarray]
SAMPLE_ROWS = 20_000
_FEW_FOLDS_FROM = 5000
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
    rows = np.asarray(rows[chosen], dtype=float)
    weights = np.ones(len(rows)) if row_weights is None else row_weights[chosen]
    spreads = column_spreads(rows, metric, restore)
    wild = wild_rows(restored(rows, metric, restore))
    suspects = wild | isolated_rows(rows, spreads, metric, restore, rng)

    def trained(among: np.ndarray) -> np.ndarray:
        among = among & ~suspects if (among & ~suspects).any() else among
        return train(_trainable(rows, among), None if row_weights is None else weights[among])

    n_folds = min(len(rows), 5 if len(rows) < _FEW_FOLDS_FROM else 3)
    row_folds = rng.permutation(len(rows)) % n_folds
    held_out = [row_folds == fold for fold in range(n_folds)]
    maps, residuals = [trained(~held) for held in held_out], np.empty(rows.shape)
    for held, units in zip(held_out, maps, strict=True):
        residuals[held] = np.vstack(
            [np.abs(seen - near) for seen, near, _ in paired(rows[held], units, metric, restore)]
        )

    def scales_of(among: np.ndarray) -> np.ndarray:
        return residual_scales(residuals[among], spreads, false_alarm_rate)

    sound = ~(wild | faulty_rows(residuals / spreads, suspects))
    # A row must not set its own scale: in a rarely non-zero column it would hide itself, as no fresh row can.
    scales = np.array([scales_of(sound & ~held) for held in held_out])
    limits = _limits((residuals / scales[row_folds])[sound], weights[sound], false_alarm_rate)
    novelty = Novelty(trained(np.ones(len(rows), bool)), scales_of(sound), limits)
    folds = tuple(
        replace(novelty, weights=units, scales=own) for units, own in zip(maps, scales, strict=True)
    )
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
        chosen = chosen[spread_sample(len(chosen), SAMPLE_ROWS / len(chosen), seed)]
        with Source(rows[chosen]) as source:
            chosen = chosen[source.winners(np.ones((1, rows.shape[1])), metric) >= 0]
    if len(chosen) < 2:
        raise DataError(
            "Novelty needs at least 2 rows with values, and cannot be calibrated on 1 sample or none."
        )
    return chosen


def _trainable(rows: np.ndarray, among: np.ndarray) -> np.ndarray:
    """Some rows, in which a column that is left with no value holds the table's mean."""
    some = rows[among]
    empty = np.isnan(some).all(axis=0)
    some[:, empty] = np.nan_to_num(column_means(rows[:, empty], np.ones(len(rows))))
    return some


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
