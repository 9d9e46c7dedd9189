"""Setting novelty limits from rows that the map did not train on."""

from dataclasses import dataclass

import numpy as np

from kartta.analysis.novelty.scales import TAIL_ROWS, column_spreads, residual_scales
from kartta.analysis.novelty.score import Findings, Novelty, Restore, Space, peak_and_total
from kartta.analysis.novelty.screening import PowerLawTail, faulty_rows, isolated_rows
from kartta.analysis.quality import match_rows
from kartta.analysis.resampling import (
    NOVELTY_BUDGET,
    Splitter,
    Subsample,
    Train,
    fingerprints,
    refit,
    refit_by_fold,
    shuffled_folds,
)
from kartta.analysis.robust import wild_rows
from kartta.analysis.summaries import upper_quantile
from kartta.engine import Metric
from kartta.engine.threads import serial_blas
from kartta.errors import DataError
from kartta.options import check_positive

_FEW_FOLDS_FROM = 5000
_HEAVY = 10  # times the mean weight; such a row stands for many, and is no stray fault
_LEAST_LIMIT = 1e-6  # above rounding, for a table that the map fits exactly


@dataclass(frozen=True, eq=False)
class Calibration:
    """The `novelty` for fresh rows, and the folds that score the rows it was calibrated on.

    Attributes
    ----------
    novelty : Novelty
        For fresh rows.
    folds : tuple of Novelty
        For the rows of each fold, from a map that did not train on them.
    row_numbers : ndarray
        The rising positions of the sampled rows, and of any copies of them.
    row_folds : ndarray
        The fold that scores each of those.
    space : Space
        The `metric`, `restore` and `n_jobs` that it was made with.
    """

    novelty: Novelty
    folds: tuple[Novelty, ...]
    row_numbers: np.ndarray
    row_folds: np.ndarray
    space: Space

    def check(self, rows: np.ndarray, start: int = 0) -> Findings:
        """Score training rows, each by a map that did not train on it.

        Parameters
        ----------
        rows : ndarray of shape (n_rows, n_features)
            The training table in the map's space, or a chunk of it.
        start : int, default=0
            The position of the chunk's first row.

        Returns
        -------
        Findings
            The scores, and the columns responsible.
        """
        within = slice(*np.searchsorted(self.row_numbers, [start, start + len(rows)]))
        judges = np.full(len(rows), -1)
        judges[self.row_numbers[within] - start] = self.row_folds[within]
        return self.check_by(rows, judges)

    def check_by(self, rows: np.ndarray, judges: np.ndarray) -> Findings:
        """Score each row by the map of a given fold.

        Parameters
        ----------
        rows : ndarray of shape (n_rows, n_features)
            In the map's space.
        judges : ndarray of shape (n_rows,)
            Each row's fold, or -1 for a fresh row.

        Returns
        -------
        Findings
            The scores, and the columns responsible.
        """
        metric, restore, n_jobs = self.space
        if judges.max(initial=-1) < 0:
            return self.novelty.check(rows, metric, restore, n_jobs=n_jobs)
        places = [np.flatnonzero(judges == judge) for judge in range(-1, len(self.folds))]
        parts = [
            novelty.check(rows[place], metric, restore, n_jobs=n_jobs)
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
    train_reference: Train | None = None,
    splitter: Splitter = shuffled_folds,
    seed: int = 0,
    n_jobs: int | None = -1,
) -> Calibration:
    """Find the limits that fresh rows like these pass with chance `false_alarm_rate`.

    Parameters
    ----------
    rows : ndarray of shape (n_rows, n_features)
        Training rows in the map's space. At most 20,000 are used, and their order does not matter.
    train : callable
        ``train(rows, row_weights)`` returns the weights of a map that has seen no other rows.
    false_alarm_rate : float, default=0.01
        More than 0, and at most 0.5.
    row_weights : ndarray of shape (n_rows,), optional
        How much each row counts.
    row_numbers : ndarray of shape (n_rows,), optional
        The rising positions of `rows`, if they are themselves a sample of a table.
    metric : Metric, optional
        The map's `weighted_metric`; Euclidean by default.
    restore : callable, optional
        Takes an array from the map's space to uncompressed units, column by column.
    train_reference : callable, optional
        Takes the place of `train` for the map of all rows, which scores fresh ones.
    splitter : callable, default=shuffled_folds
        Makes the folds; see also `contiguous_folds` and `group_folds`.
    seed : int, default=0
        Chooses the sample and the folds.
    n_jobs : int, default=-1
        Threads for the winner search; -1 is every core.

    Returns
    -------
    Calibration
        The limits with their reference map, and the maps that score the training rows.

    Examples
    --------
    >>> import numpy as np
    >>> from kartta import SOM
    >>> rows = np.random.default_rng(0).normal(size=(300, 2))
    >>> calibration = calibrate_novelty(rows, lambda some, _: SOM((5, 5)).fit(some).weights_)
    >>> calibration.novelty.check(np.array([[0.0, 0.5], [0.0, 9.0]])).novel
    array([False,  True])
    """
    check_positive("false_alarm_rate", false_alarm_rate, 0.5)
    space = Space(metric or Metric(), restore, n_jobs)
    sample = Subsample.draw(rows, row_weights, NOVELTY_BUDGET, seed)
    assigned = match_rows(sample.rows, np.ones((1, rows.shape[1])), space.metric, n_jobs).unit >= 0
    sample = sample.where(assigned)
    if len(sample.rows) < 2:
        raise DataError(
            "Novelty needs at least 2 rows with values, and cannot be calibrated on 1 sample or none."
        )
    folds = sample.split(splitter, 5 if len(sample.rows) < _FEW_FOLDS_FROM else 3)
    with serial_blas():
        novelties = _cross_fit(sample, folds, space, train, train_reference or train, false_alarm_rate, seed)
    # Copies of a row are dealt apart, as fresh rows would repeat it, but they must get one score.
    keys, first = np.unique(fingerprints(sample.rows), return_index=True)
    judges = look_up(rows, keys, folds[first])
    known = np.flatnonzero(judges >= 0)
    numbers = known if row_numbers is None else row_numbers[known]
    return Calibration(novelties[-1], tuple(novelties[:-1]), numbers, judges[known], space)


def look_up(rows: np.ndarray, keys: np.ndarray, folds: np.ndarray) -> np.ndarray:
    """For each row, the fold that goes with its fingerprint among the sorted `keys`, or -1."""
    own = fingerprints(rows)
    nearest = np.searchsorted(keys, own) % len(keys)
    return np.where(keys[nearest] == own, folds[nearest], -1)


def _cross_fit(
    sample: Subsample,
    folds: np.ndarray,
    space: Space,
    train: Train,
    train_reference: Train,
    rate: float,
    seed: int,
) -> list[Novelty]:
    """The novelty of all but each fold and lastly of all rows, with the limits that the held-out rows set."""
    rows, weights = sample.rows, sample.mass
    light = weights <= _HEAVY * weights.mean()
    spreads = column_spreads(rows, space)
    wild = light & wild_rows(space.restored(rows))
    suspects = wild | (light & isolated_rows(rows, spreads, space, np.random.default_rng(seed)))

    maps, held_out = [], np.empty(rows.shape)
    for held, units in refit_by_fold(train, sample, folds, suspects):
        held_out[held] = space.residuals(rows[held], units)
        maps.append(units)
    maps.append(refit(train_reference, sample, np.ones(len(rows), bool), suspects))
    sound = ~(wild | faulty_rows(held_out / spreads, suspects))

    # Scales too come from taught rows alone, or a row would hide itself in a rarely non-zero column.
    scales = np.empty((len(maps), rows.shape[1]))
    for fold, units in enumerate(maps):
        residuals = space.residuals(rows[sound & (folds != fold)], units)
        scales[fold] = residual_scales(residuals, column_spreads(rows[folds != fold], space), rate)
    limits = _limits((held_out / scales[folds])[sound], weights[sound], rate)
    # Where rows repeat exactly, many share one score, and the last map may put them just past the limits.
    own_scores = np.max(np.divide(peak_and_total(residuals / scales[-1]), limits[:2, None]), axis=0)
    limits *= max(1, upper_quantile(own_scores, rate, weights[sound])) + _LEAST_LIMIT
    return [Novelty(units, own, limits) for units, own in zip(maps, scales, strict=True)]


def _limits(sizes: np.ndarray, weights: np.ndarray, rate: float) -> np.ndarray:
    """Peak and total limits that are passed equally often, and one or the other with chance `rate`."""
    measures = np.array(peak_and_total(sizes))
    tail = max(rate / 2, TAIL_ROWS / len(sizes))
    limits = np.fmax([upper_quantile(measure, tail, weights) for measure in measures], _LEAST_LIMIT)
    scores = (measures / limits[:, None]).max(axis=0)
    threshold = upper_quantile(scores, rate, weights)
    reach = 1 / (len(scores) + 1)  # the chance of passing the largest score
    if rate < reach:
        threshold *= (reach / rate) ** (PowerLawTail.of(scores).power / 2)
    return np.append(np.fmax(limits * threshold, _LEAST_LIMIT), np.inf)
