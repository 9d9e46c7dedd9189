"""From a table to an atlas. Every step goes over chunks or a bounded sample, whatever the size."""

import os
from contextlib import ExitStack
from dataclasses import fields, replace
from typing import Any

import numpy as np

from kartta.analysis.clusters import cluster_units
from kartta.analysis.novelty import Calibration, Novelty, calibrate_novelty
from kartta.analysis.resampling import NOVELTY_BUDGET
from kartta.analysis.trust import assess_trust
from kartta.atlas.features import Encoder
from kartta.atlas.model import Atlas
from kartta.atlas.names import Names
from kartta.atlas.opening import TableLike, file_name, files_of, open_for_map, open_for_training
from kartta.atlas.origin import origin_of
from kartta.atlas.placing import Placing
from kartta.atlas.progress import Progress, silent, tracked
from kartta.atlas.roles import choose_roles
from kartta.atlas.settings import Settings
from kartta.atlas.store import connected, remote_rows, stored_rows
from kartta.atlas.survey import TableSurvey
from kartta.atlas.tallies import Tallies, check_labels
from kartta.errors import DataError, UsageError
from kartta.estimators.refitting import refitter, seed_of
from kartta.estimators.som import SOM
from kartta.grid import Grid
from kartta.output import output_file
from kartta.tables import ReadOptions, Table, check_writable_table
from kartta.training import Snapshot
from kartta.training.defaults import default_radii
from kartta.wording import counted


def fit(
    table: TableLike,
    *,
    rows_to: str | os.PathLike[str] | None = None,
    progress: Progress = silent,
    **options: Any,
) -> Atlas:
    """Train a map on a file, DataFrame or array, and explain it.

    `options` are `id`, `label`, `ignore`, `shape`, `clusters` and the rest of `kartta.atlas.Settings`.
    `rows_to` is a file for every row with its assignment, each judged for novelty by a map that did not
    train on it. `progress(stage, share)` is called as the work goes on.
    """
    if unknown := sorted(set(options) - {field.name for field in fields(Settings)}):
        known = ", ".join(field.name for field in fields(Settings))
        raise UsageError(f"fit has no option {unknown[0]!r}; it has {known}.")
    settings = Settings(**options)
    with ExitStack() as stack:
        if rows_to is not None:
            check_writable_table(rows_to)
            rows_to = stack.enter_context(output_file(rows_to, files_of(table)))
        if settings.scheduler:
            stack.enter_context(connected(settings.scheduler, table))
        progress("Reading the table", None)
        opened = stack.enter_context(open_for_training(table, settings, rows_to))
        if rows_to is not None:
            check_writable_table(rows_to, opened.n_rows, len(opened.columns))
        atlas, calibration = _learn(table, opened, settings, progress)
        theirs = {name: name for name in atlas.roles.trained}
        placing = Placing(atlas, opened, theirs, settings.distances, calibration, progress)
        sample = placing.run(None if rows_to is None else placing.writer(rows_to), file_name(table))
    errors = sample.fit.quantization_error, sample.fit.topographic_error
    return replace(atlas, n_novel=sample.n_novel, errors=errors, placed=sample)


def _learn(
    source: TableLike, table: Table, settings: Settings, progress: Progress
) -> tuple[Atlas, Calibration | None]:
    if (settings.clusters or 1) > table.n_rows:
        raise UsageError(f"--clusters is more than the table's {counted(table.n_rows, 'row')}.")
    som = settings.make_som()
    seed = seed_of(som)
    if settings.som is None and som.shape is not None:
        som.set_params(radius=_sparse_radius(Grid(som.shape, topology="rect"), table.n_rows))
    labels = Names(table.columns).select("--label", settings.label)
    survey = TableSurvey.of(table, tracked(table, "Looking at the columns", progress), labels, seed)
    roles = choose_roles(table, survey, settings)
    check_labels(roles, survey)
    encoder = Encoder.learn(roles, survey, settings, som.metric)
    sample = encoder.encode(survey.sample)
    if np.isnan(sample).all():
        raise DataError("Every row is empty or all zeros in the columns to train on.")

    if settings.scheduler:
        _train(som, remote_rows(files_of(source)[0], encoder, settings.read), progress)
        del som.labels_  # the workers' order of rows need not be the table's
        placed = (
            (chunk, som.predict(encoder.encode(chunk))) for chunk in tracked(table, "Counting", progress)
        )
    else:
        _train(som, stored_rows(tracked(table, "Scaling", progress), table.n_rows, encoder), progress)
        placed = ((chunk, som.labels_[chunk.index]) for chunk in tracked(table, "Counting", progress))
    tallies = Tallies.of(placed, survey, roles, encoder, som)

    progress("Finding clusters", None)
    weights, grid = som.weights_, som.grid_
    how: dict[str, Any] = {"metric": som.weighted_metric, "method": settings.cluster_method}
    how |= {"seed": seed, "n_jobs": som.n_jobs}
    clustering = cluster_units(weights, grid, sample, hits=tallies.hits, **how)
    k = settings.clusters or clustering.n_found
    atlas = Atlas(som, roles, encoder, tallies, clustering, k, origin_of(source, settings), table.n_rows)
    atlas = atlas.rename(settings.names)
    progress("Checking the map", None)
    trust = assess_trust(
        refitter(som, grid.shape), weights, grid, sample, clustering=clustering, n_clusters=k, **how
    )
    if settings.threshold is not None:
        return replace(atlas, trust=trust, novelty=Novelty.fixed(weights, settings.threshold)), None
    progress("Learning what is novel", None)
    uncut = encoder.scale(encoder.values(survey.sample))
    calibration = _calibrate(atlas, uncut, survey.sample.index.to_numpy(), settings)
    return replace(atlas, trust=trust, novelty=calibration.novelty if calibration else None), calibration


def with_exact_tallies(atlas: Atlas, source: TableLike, read: ReadOptions) -> Atlas:
    """A loaded atlas with the sums of its training table, in place of the pooled ones that were saved."""
    table, _ = open_for_map(source, atlas.encoder, read)
    with table:
        roles, encoder, som = atlas.roles, atlas.encoder, atlas.som
        if not {*roles.trained, *roles.labels, *roles.others} <= set(table.columns):
            return atlas
        survey = TableSurvey.of(table, table, roles.labels, seed=0)
        placed = ((chunk, som.predict(encoder.encode(chunk))) for chunk in table)
        return replace(atlas, tallies=Tallies.of(placed, survey, roles, encoder, som))


def _sparse_radius(grid: Grid, n_rows: int) -> tuple[float, float] | None:
    """Radii that end at half the rows' spacing on the map, if the default would end narrower.

    A unit that no other row reaches becomes a copy of its own row, and the model a copy of the table.
    """
    if grid.n_units <= n_rows:
        return None
    least = (grid.n_units / n_rows) ** (1 / sum(side > 1 for side in grid.shape)) / 2
    start, end = default_radii(grid, n_rows)
    return (max(start, 2 * least), least) if least > end else None


def _train(som: SOM, rows: Any, progress: Progress) -> None:
    theirs = som.callback

    def report(snapshot: Snapshot) -> object:
        progress("Training", snapshot.step / snapshot.n_steps)
        return theirs and theirs(snapshot)

    progress("Training", 0)
    som.set_params(callback=report).fit(rows)
    som.set_params(callback=theirs, device="cpu")  # so that the atlas works wherever it is taken


def _calibrate(
    atlas: Atlas, sample: np.ndarray, positions: np.ndarray, settings: Settings
) -> Calibration | None:
    if atlas.hits.sum() < 2:
        return None
    som = atlas.som
    # A map sized for a large table would be too large for the sample of it that calibrates.
    resize = atlas.n_rows > NOVELTY_BUDGET.most_rows and isinstance(som.init, str) and np.ndim(som.wrap) == 0
    return calibrate_novelty(
        sample,
        refitter(som, None if resize else atlas.grid.shape),
        settings.false_alarm_rate,
        row_numbers=positions,
        metric=atlas.metric,
        restore=atlas.encoder.unscale,
        seed=seed_of(som),
        n_jobs=som.n_jobs,
    )
