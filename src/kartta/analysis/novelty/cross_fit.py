"""Each novelty test fitted without one fold after another, and the limits that the held-out rows set."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from kartta.analysis.dependence import Dependence
from kartta.analysis.novelty import relations
from kartta.analysis.novelty.recent import WINDOW, Recent, bounded, moving_means, runs_and_steps
from kartta.analysis.novelty.relations import (
    Relations,
    as_loads,
    covariance,
    mode_centres,
    nearest_centres,
    precision_of,
)
from kartta.analysis.novelty.scales import TAIL_ROWS, column_spreads, residual_scales
from kartta.analysis.novelty.score import Novelty, Space, peak_and_total
from kartta.analysis.novelty.screening import PowerLawTail, faulty_rows, isolated_rows
from kartta.analysis.resampling import Subsample, Train, refit, refit_by_fold
from kartta.analysis.robust import centres_and_spreads, most_faults, two_valued, wild_rows
from kartta.analysis.summaries import column_means, upper_quantile

_HEAVY = 10  # times the mean weight; such a row stands for many, and is no stray fault
_LEAST_LIMIT = 1e-6  # above rounding, for a table that the map fits exactly
_MOST_SHARED = 2.5  # of the widening, on top of what the folds themselves show
_REACH = 4  # deviations, past which a row is scaled down in the moving mean
# Overlapping windows give few independent means, and a healthy process wanders by more than their noise.
_WINDOW_MARGIN = 1.6


class Series(NamedTuple):
    """All rows in time order, and the place of each sampled row among them."""

    rows: np.ndarray
    places: np.ndarray


class _Lesson(NamedTuple):
    """The rows that one fit learns from, their weights, and how far it lets each column stray."""

    among: np.ndarray
    weights: np.ndarray
    widening: np.ndarray


def cross_fit(
    sample: Subsample,
    folds: np.ndarray,
    dependence: Dependence,
    series: Series | None,
    space: Space,
    trainers: tuple[Train, Train],
    rate: float,
    seed: int,
) -> list[Novelty]:
    """The novelty of all but each fold, and lastly of all rows, for which the second trainer is."""
    rows, weights, points, widening = (
        sample.rows,
        sample.mass,
        space.restored(sample.rows),
        dependence.widening,
    )
    light = weights <= _HEAVY * weights.mean()
    spreads = column_spreads(rows, space)
    wild = light & wild_rows(points)
    suspects = wild | (light & isolated_rows(rows, points, spreads, space, np.random.default_rng(seed)))

    space = space._replace(focus=None if dependence.modes is None else widening.min() / widening)
    maps, held_out = [], np.empty(rows.shape)
    for held, units in refit_by_fold(trainers[0], sample, folds, suspects):
        held_out[held] = space.residuals(rows[held], points[held], units)
        maps.append(units)
    maps.append(refit(trainers[1], sample, np.ones(len(rows), bool), suspects))
    # A yes or no cannot be far off, so its rarer value is novel only as far as the rate has room for it.
    most = np.fmin(most_faults(len(rows)), np.where(two_valued(points), rate * len(rows), np.inf))
    sound = ~(wild | faulty_rows(held_out / spreads, suspects, most))

    # The widening that most columns share is kept from the folds, whose limits would shrink to undo it.
    widenings = [np.fmax(widening / min(np.median(widening), _MOST_SHARED), 1)] * (len(maps) - 1) + [widening]
    taught = [sound & (folds != fold) for fold in range(len(maps))]
    lessons = [_Lesson(among, weights[among], own) for among, own in zip(taught, widenings, strict=True)]

    # Scales too come from taught rows alone, or a row would hide itself in a rarely non-zero column.
    scales = np.empty((len(maps), rows.shape[1]))
    for fold, (units, lesson) in enumerate(zip(maps, lessons, strict=True)):
        residuals = space.residuals(rows[lesson.among], points[lesson.among], units)
        scales[fold] = residual_scales(residuals, column_spreads(rows[folds != fold], space), rate)
    scales *= widenings
    measures = np.full((3, 2, len(rows)), np.nan)  # of each test, the peak and the total
    held_out /= scales[folds]
    loads = as_loads(column_means(np.minimum(held_out[sound], 1e100) ** 2, weights[sound]))
    measures[0] = peak_and_total(held_out, loads)

    by_columns: Sequence[Relations | None] = [None] * len(maps)
    by_time: Sequence[Recent | None] = [None] * len(maps)
    n_taught, n_features, biases = np.sum(taught, axis=1), rows.shape[1], np.ones(len(maps))
    if relations.can_learn(n_taught[-1], n_features) and n_taught.min() > n_features + 2:
        modes = np.zeros(len(rows), int) if dependence.modes is None else dependence.modes[sample.positions]
        floors = centres_and_spreads(points)[2] * 1.0  # a mostly constant column would raise every alarm
        learnt = [_learn(points, modes, spreads, lesson, floors, 0) for lesson in lessons]
        by_columns = fits = [fit for fit, _ in learnt]
        if n_features > 1:
            # The inverse of a covariance from n rows is too large by n / (n - d - 2), and a fold has fewer.
            biases = np.sqrt(n_taught / (n_taught - n_features - 2))
            biases /= biases[-1]
            measures[1] = _held_out(fits, points, folds) / biases[folds]
        if n_features > 1 and dependence.modes is not None:
            measures[0, 1] = np.nan  # a few slow waves rule it, and with the modes known it adds nothing
        if series is not None:
            by_time, measures[2] = _learn_recent(series, space, *learnt[-1], lessons, floors, folds)

    limits = _limits(measures.reshape(6, -1)[:, sound], weights[sound], rate).reshape(3, 2)
    # Where rows repeat exactly, many share one score, and the last map may put them just past the limits.
    own_scores = (peak_and_total(residuals / scales[-1], loads) / limits[0][:, None]).max(axis=0)
    limits *= [
        [max(1, upper_quantile(own_scores, rate, weights[sound])) + _LEAST_LIMIT],
        [1 + _LEAST_LIMIT],
        [_WINDOW_MARGIN],
    ]
    return [
        Novelty(
            units,
            own,
            np.append(limits[0], np.inf),
            loads,
            space.focus,
            fit and replace(fit, limits=limits[1] * bias),
            lately and replace(lately, relations=replace(lately.relations, limits=limits[2])),
            rate,
        )
        for units, own, fit, bias, lately in zip(maps, scales, by_columns, biases, by_time, strict=True)
    ]


def _learn(
    points: np.ndarray,
    modes: np.ndarray,
    spreads: np.ndarray,
    lesson: _Lesson,
    floors: np.ndarray,
    prior: np.ndarray | float,
) -> tuple[Relations, np.ndarray]:
    """The relations among a lesson's points, without limits yet, and the moments that they rest on."""
    points = points[lesson.among]
    centres = mode_centres(points, lesson.weights, modes[lesson.among])
    moments = prior + covariance(
        (points - nearest_centres(points, centres, spreads)) / spreads, lesson.weights
    )
    precision = precision_of(moments, lesson.widening, floors)
    loads = as_loads(np.einsum("ij,ji->i", precision, moments))
    return Relations(centres, spreads, precision, loads, np.ones(2)), moments


def _learn_recent(
    series: Series,
    space: Space,
    fit: Relations,
    moments: np.ndarray,
    lessons: list[_Lesson],
    floors: np.ndarray,
    folds: np.ndarray,
) -> tuple[list[Recent], np.ndarray]:
    """The tests of the recent past for each lesson, and the held-out measures of the moving mean."""
    reach = _REACH * fit.scales * np.sqrt(np.diag(moments) + floors + relations.RIDGE) * lessons[-1].widening

    def residuals(lag: int) -> np.ndarray:
        points = space.restored(series.rows[np.maximum(series.places - lag, 0)])
        return np.where(series.places[:, None] < lag, np.nan, bounded(points - fit.baselines(points), reach))

    means, one_mode = moving_means(map(residuals, reversed(range(WINDOW)))), np.zeros(len(folds), int)
    prior = moments / WINDOW / 2  # there may be fewer independent windows than columns
    fits = [_learn(means, one_mode, fit.scales, lesson, floors / WINDOW, prior)[0] for lesson in lessons]
    allowed = runs_and_steps(series.rows, space.restored)
    return [Recent(each, reach, *allowed) for each in fits], _held_out(fits, means, folds)


def _held_out(fits: list[Relations], points: np.ndarray, folds: np.ndarray) -> np.ndarray:
    measures = np.empty((2, len(points)))
    for fold, fit in enumerate(fits[:-1]):
        measures[:, folds == fold] = fit.deviations(points[folds == fold]).measures
    return measures


def _limits(measures: np.ndarray, weights: np.ndarray, rate: float) -> np.ndarray:
    """Limits that are passed equally often, and one or another with chance `rate`; infinite if unused."""
    used, limits = ~np.isnan(measures).all(axis=1), np.full(len(measures), np.inf)
    tail = max(rate / max(1, used.sum()), TAIL_ROWS / max(1, len(weights)))
    limits[used] = np.fmax([upper_quantile(each, tail, weights) for each in measures[used]], _LEAST_LIMIT)
    scores = np.fmax.reduce(measures / limits[:, None])
    threshold = upper_quantile(scores, rate, weights)
    reach = 1 / (len(scores) + 1)  # the chance of passing the largest score
    if rate < reach:
        threshold *= (reach / rate) ** (PowerLawTail.of(scores).power / 2)
    limits[used] = np.fmax(limits[used] * threshold, _LEAST_LIMIT)
    return limits
