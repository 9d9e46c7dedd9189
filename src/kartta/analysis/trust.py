"""Checks on a map and its clusters: train again without some of the rows, and see what holds."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np

from kartta.analysis.clusters import Clustering, cluster_units
from kartta.analysis.dependence import Dependence, find_dependence
from kartta.analysis.gradients import principal_axes
from kartta.analysis.quality import MapErrors, match_rows
from kartta.analysis.resampling import (
    GRADIENT_BUDGET,
    SILHOUETTE_BUDGET,
    TRUST_BUDGET,
    Splitter,
    Subsample,
    Train,
    refit_by_fold,
)
from kartta.analysis.shapes import ShapeErrors, shape_errors, smaller_shapes
from kartta.analysis.silhouettes import mean_silhouettes
from kartta.analysis.stability import Resamples
from kartta.analysis.verdict import MOST_CLUSTERS_CHECKED, Trust
from kartta.engine import Metric
from kartta.engine.threads import Workers, serial_blas
from kartta.errors import DataError
from kartta.grid import Grid
from kartta.limits import MOST_CUTS

_FOLDS, _FOLDS_RUN_ON_LARGE = 5, 3
_LARGE = 2_000_000  # rows × units, or the table's cells
_FEWEST_ROWS = 10


class _Replica(NamedTuple):
    """A map trained without one fold of the sample."""

    seen: MapErrors
    unseen: MapErrors
    clustering: Clustering
    winners: np.ndarray  # of the sample's rows, then of the original map's units


def assess_trust(
    train: Train,
    weights: np.ndarray,
    grid: Grid,
    rows: np.ndarray,
    row_weights: np.ndarray | None = None,
    *,
    clustering: Clustering,
    n_clusters: int | None = None,
    metric: Metric | None = None,
    method: str = "density",
    splitter: Splitter | None = None,
    dependence: Dependence | None = None,
    names: Sequence[str] | None = None,
    resize: Callable[[tuple[int, ...]], tuple[Train, Grid]] | None = None,
    seed: int = 0,
    n_jobs: int | None = -1,
) -> Trust:
    """Judge a map and one cut of it, by training again without each fold of a bounded sample.

    Parameters
    ----------
    train : callable
        ``train(rows, row_weights)`` returns the weights of a map like this one, on the same grid, that
        has seen no other rows.
    weights : ndarray of shape (n_units, n_features)
        The map's weights.
    grid : Grid
        The map's grid.
    rows : ndarray of shape (n_rows, n_features)
        The training rows.
    row_weights : ndarray of shape (n_rows,), optional
        How much each row counts.
    clustering : Clustering
        The map's clusters.
    n_clusters : int, optional
        The cut to judge; by default the number found.
    metric : Metric, optional
        As `clustering` was made with.
    method : str, default="density"
        As `clustering` was made with.
    splitter : callable, optional
        Makes the folds, as `group_folds` does. By default they follow from `dependence`.
    dependence : Dependence, optional
        How the rows depend on each other. By default it is found.
    names : sequence of str, optional
        The features' names, for those that drift.
    resize : callable, optional
        ``resize(shape)`` returns the `train` and the grid of another shape. If the held-out error is in
        doubt, smaller maps are tried with it.
    seed : int, default=0
        Chooses the sample and the folds.
    n_jobs : int, default=-1
        Threads for the winner search; -1 is every core.

    Returns
    -------
    Trust
        The figures, and the verdict in words.
    """
    metric = metric or Metric()
    k = int(clustering.cut(n_clusters).max()) + 1
    dependence = dependence or find_dependence(rows, row_weights)
    drawn = Subsample.draw(rows, dependence.weighted(row_weights), TRUST_BUDGET, seed)
    match = match_rows(drawn.rows, weights, metric, n_jobs, second=True)
    fit, assigned = MapErrors.of(match, grid, drawn.mass), match.unit >= 0
    sample, winners = drawn.where(assigned), match.unit[assigned]
    mass, n_checked = sample.mass, len(winners)
    cluster = partial(cluster_units, metric=metric, method=method, seed=seed, n_jobs=n_jobs)

    def replicate(held: np.ndarray, trained: np.ndarray) -> _Replica:
        seen, seen_mass, _ = sample.where(~held)
        match = match_rows(np.vstack([sample.rows, weights]), trained, metric, n_jobs)
        fits = [MapErrors.of(match, grid, np.pad(mass * part, (0, len(weights)))) for part in (~held, held)]
        clusters = cluster(trained, grid, seen, seen_mass, hits=fits[0].hits)
        return _Replica(fits[0], fits[1], clusters, match.unit)

    maps, replicas, cuts, silhouettes, axes = [], [], {}, {}, None
    if n_checked >= _FEWEST_ROWS:
        is_large = max(n_checked * grid.n_units, rows.size) >= _LARGE
        refits = refit_by_fold(train, sample, sample.split(splitter or dependence.split, _FOLDS))
        maps = list(islice(refits, _FOLDS_RUN_ON_LARGE if is_large else _FOLDS))
        # A small search spends its time in Python, where threads only wait for each other.
        with closing(Workers(n_jobs if is_large else 1)) as workers:
            replicas = list(workers.map(lambda refit: replicate(*refit), maps))
        counts = {k, clustering.n_found, *range(2, min(clustering.most, MOST_CUTS) + 1)}
        cuts = {n: clustering.cut(n) for n in sorted(counts) if 1 < n <= MOST_CLUSTERS_CHECKED}
        few, more = sample.within(SILHOUETTE_BUDGET), sample.within(GRADIENT_BUDGET)
        labels = {n: cut[winners[: len(few.rows)]] for n, cut in cuts.items()}
        with serial_blas():
            silhouettes = mean_silhouettes(few.rows, few.mass, labels, metric)
            axes = principal_axes(more.rows, more.mass, metric)
    resamples = Resamples(clustering, winners, mass, [(each.clustering, each.winners) for each in replicas])
    nothing = MapErrors(np.zeros(grid.n_units), 0, 0)
    n_counted = len(rows) if row_weights is None else np.count_nonzero(row_weights)
    trust = Trust(
        n_rows=round(n_counted * assigned.mean()),
        n_checked=n_checked,
        training_error=sum((replica.seen for replica in replicas), nothing).quantization_error,
        held_out_error=sum((replica.unseen for replica in replicas), nothing).quantization_error,
        topographic_error=fit.topographic_error,
        n_units=grid.n_units,
        n_found=clustering.n_found,
        n_separate=clustering.n_separate,
        n_clusters=k,
        found_again=resamples.found_again() if replicas else (),
        stabilities={n: resamples.stability(cut) for n, cut in cuts.items()},
        silhouettes=silhouettes,
        axes=axes,
        dependence=dependence.kind,
        drifting=tuple(dict.fromkeys(f"x{j}" if names is None else names[j] for j in dependence.drifting)),
    )
    doubted = any(topic == "held-out error" and level != "good" for topic, level, _ in trust.findings)
    if not (resize and maps and doubted and (shapes := smaller_shapes(grid.shape))):
        return trust
    folds = [held for held, _ in maps]
    tried = [shape_errors(*resize(shape), sample, folds, metric, n_jobs) for shape in shapes]
    best = min(tried, key=lambda errors: errors.held_out_error)
    return replace(trust, smaller_shape=best.shape, smaller_error=best.held_out_error)


def compare_shapes(
    maps: Sequence[tuple[Train, Grid]],
    rows: np.ndarray,
    dependence: Dependence,
    metric: Metric,
    seed: int,
    n_jobs: int | None,
) -> list[ShapeErrors]:
    """The errors of several maps on the same folds of one sample."""
    drawn = Subsample.draw(rows, dependence.weighted(None), TRUST_BUDGET, seed)
    sample = drawn.where(~np.isnan(drawn.rows).all(axis=1))
    if len(sample.rows) < _FEWEST_ROWS:
        raise DataError(f"Comparing shapes takes at least {_FEWEST_ROWS} rows.")
    folds = sample.split(dependence.split, _FOLDS)
    is_large = len(folds) * max(grid.n_units for _, grid in maps) >= _LARGE
    held_out = [folds == fold for fold in np.unique(folds)[: _FOLDS_RUN_ON_LARGE if is_large else _FOLDS]]
    return [shape_errors(train, grid, sample, held_out, metric, n_jobs) for train, grid in maps]
