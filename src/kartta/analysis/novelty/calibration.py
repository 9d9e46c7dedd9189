"""Setting novelty limits from rows that the map did not train on."""

from dataclasses import dataclass

import numpy as np

from kartta.analysis.dependence import Dependence, find_dependence
from kartta.analysis.novelty.cross_fit import Series, cross_fit
from kartta.analysis.novelty.findings import Findings
from kartta.analysis.novelty.score import Novelty, Past, Restore, Space
from kartta.analysis.quality import match_rows
from kartta.analysis.resampling import NOVELTY_BUDGET, Splitter, Subsample, Train, fingerprints
from kartta.engine import Metric
from kartta.engine.threads import serial_blas
from kartta.errors import DataError
from kartta.options import check_positive

_MANY_ROWS, _MANY_CELLS = 5000, 2_000_000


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

    def check(self, rows: np.ndarray, start: int = 0, past: Past | None = None) -> Findings:
        """Score training rows, each by a map that did not train on it.

        Parameters
        ----------
        rows : ndarray of shape (n_rows, n_features)
            The training table in the map's space, or a chunk of it.
        start : int, default=0
            The position of the chunk's first row.
        past : Past, optional
            The rows before these, if they are a series. Its tests have seen all the rows.

        Returns
        -------
        Findings
            The scores, and the columns responsible.
        """
        within = slice(*np.searchsorted(self.row_numbers, [start, start + len(rows)]))
        judges = np.full(len(rows), -1)
        judges[self.row_numbers[within] - start] = self.row_folds[within]
        if past is None:
            return self.check_by(rows, judges)
        metric, restore, n_jobs, _ = self.space
        whole, held = (
            self.novelty.check(rows, metric, restore, past=past, n_jobs=n_jobs),
            np.flatnonzero(judges >= 0),
        )
        by_folds = self.check_by(rows[held], judges[held])
        worse = np.flatnonzero(by_folds.score > whole.score[held])
        return whole.overruled(held[worse], by_folds.take(worse))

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
        metric, restore, n_jobs, _ = self.space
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
    splitter: Splitter | None = None,
    dependence: Dependence | None = None,
    series: np.ndarray | None = None,
    seed: int = 0,
    n_jobs: int | None = -1,
) -> Calibration:
    """Find the limits that fresh rows like these pass with chance `false_alarm_rate`.

    Parameters
    ----------
    rows : ndarray of shape (n_rows, n_features)
        Training rows in the map's space. At most 20,000 are used.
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
    splitter : callable, optional
        Makes the folds, as `group_folds` does. By default they follow from `dependence`.
    dependence : Dependence, optional
        How the rows depend on each other. By default it is found.
    series : ndarray of shape (n_all_rows, n_features), optional
        All rows in time order, of which `rows` are those at `row_numbers`. It adds the recent past.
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
    dependence = dependence or find_dependence(rows, row_weights, in_time=series is not None)
    sample = Subsample.draw(rows, dependence.weighted(row_weights), NOVELTY_BUDGET, seed)
    assigned = match_rows(sample.rows, np.ones((1, rows.shape[1])), space.metric, n_jobs).unit >= 0
    sample = sample.where(assigned)
    if len(sample.rows) < 2:
        raise DataError(
            "Novelty needs at least 2 rows with values, and cannot be calibrated on 1 sample or none."
        )
    is_large = len(sample.rows) >= _MANY_ROWS or rows.size >= _MANY_CELLS
    folds = sample.split(splitter or dependence.split, 3 if is_large else 5)
    places = sample.positions if row_numbers is None else row_numbers[sample.positions]
    in_time, trainers = None if series is None else Series(series, places), (train, train_reference or train)
    with serial_blas():
        novelties = cross_fit(sample, folds, dependence, in_time, space, trainers, false_alarm_rate, seed)
    # Copies that fresh rows would repeat too are dealt apart. Every map has seen one, so they count as fresh.
    keys, first, copied = np.unique(fingerprints(sample.rows), return_index=True, return_inverse=True)
    is_parted = np.bincount(copied, folds != folds[first][copied]) > 0
    judges = look_up(rows, keys, np.where(is_parted, -1, folds[first]))
    known = np.flatnonzero(judges >= 0)
    numbers = known if row_numbers is None else row_numbers[known]
    return Calibration(novelties[-1], tuple(novelties[:-1]), numbers, judges[known], space)


def look_up(rows: np.ndarray, keys: np.ndarray, folds: np.ndarray) -> np.ndarray:
    """For each row, the fold that goes with its fingerprint among the sorted `keys`, or -1."""
    own = fingerprints(rows)
    nearest = np.searchsorted(keys, own) % len(keys)
    return np.where(keys[nearest] == own, folds[nearest], -1)
