"""Checks on a map and its clusters: train again without some of the rows, and see what holds."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from kartta.analysis.clusters import Clustering, cluster_units
from kartta.analysis.quality import MapErrors, Train
from kartta.analysis.verdict import MOST_CLUSTERS_CHECKED, Stability, Trust
from kartta.engine import Match, Metric, Source
from kartta.grid import Grid

_FOLDS, _FOLDS_RUN_ON_LARGE = 5, 3
_LARGE = 2_000_000  # rows × units
_FEWEST_ROWS = 10
_MOST_ROWS, _MOST_CELLS = 20_000, 2_000_000
_CUTS_CHECKED = 12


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
) -> Trust:
    """Judge a map and its cut into `n_clusters`, by default the number found, on a bounded sample.

    `train(rows, row_weights)` must return the weights of a map like this one, on the same grid.
    `metric` and `method` are those that `clustering` was made with.
    """
    metric = metric or Metric()
    k = int(clustering.cut(n_clusters).max()) + 1
    with Source(rows, row_weights) as source:
        size = min(_MOST_ROWS, _MOST_CELLS // source.n_features)
        sample, mass = source.sample(size / source.n_counted, 0)
    match = _match(sample, weights, metric, second=True)
    fit, assigned = MapErrors.of(match, grid, mass), match.unit >= 0
    sample, mass, winners = sample[assigned], mass[assigned], match.unit[assigned]

    def replicate(held: np.ndarray) -> _Replica:
        seen, seen_mass = sample[~held], None if row_weights is None else mass[~held]
        trained = train(_with_every_column(seen, weights), seen_mass)
        match = _match(np.vstack([sample, weights]), trained, metric)
        fits = [MapErrors.of(match, grid, np.pad(mass * part, (0, len(weights)))) for part in (~held, held)]
        clusters = cluster_units(
            trained, grid, seen, seen_mass, hits=fits[0].hits, metric=metric, method=method
        )
        return _Replica(fits[0], fits[1], clusters, match.unit)

    folds = np.random.default_rng(0).permutation(len(sample)) % _FOLDS
    n_replicas = _FOLDS if len(sample) * grid.n_units < _LARGE else _FOLDS_RUN_ON_LARGE
    replicas = [replicate(folds == fold) for fold in range(n_replicas) if len(sample) >= _FEWEST_ROWS]
    # A unit's own weights stand in for its rows where the sample has none.
    units = np.concatenate([winners, np.arange(grid.n_units)])
    votes = np.concatenate([mass, np.full(grid.n_units, 1e-9 * mass.sum() / grid.n_units)])
    counts = {k, clustering.n_found, *range(2, min(clustering.most, _CUTS_CHECKED) + 1)}
    checked = [n for n in sorted(counts) if replicas and 1 < n <= MOST_CLUSTERS_CHECKED]
    nothing = MapErrors(np.zeros(grid.n_units), 0, 0)
    return Trust(
        n_rows=round(source.n_counted * assigned.mean()),
        n_checked=len(sample),
        training_error=sum((replica.seen for replica in replicas), nothing).quantization_error,
        held_out_error=sum((replica.unseen for replica in replicas), nothing).quantization_error,
        topographic_error=fit.topographic_error,
        n_units=grid.n_units,
        n_found=clustering.n_found,
        n_clusters=k,
        found_again=tuple(replica.clustering.n_found for replica in replicas),
        stabilities={n: _stability(clustering.cut(n), units, votes, replicas) for n in checked},
    )


def _match(rows: np.ndarray, weights: np.ndarray, metric: Metric, second: bool = False) -> Match:
    with Source(rows) as source:
        return source.match(weights, metric, second)


def _with_every_column(rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """A fold can take away all the values of a sparse column, which training would refuse."""
    return np.where(np.isnan(rows).all(axis=0), weights.mean(axis=0), rows)


def _stability(
    labels: np.ndarray, units: np.ndarray, votes: np.ndarray, replicas: list[_Replica]
) -> Stability:
    """Pair each replica's clusters one to one with these, and measure how far they hold the same rows."""
    k, ours = labels.max() + 1, labels[units]
    overlaps, kept = np.zeros(k), np.zeros(len(units))
    for replica in replicas:
        theirs = replica.clustering.cut(min(k, replica.clustering.most))[replica.winners]
        shared = np.bincount(ours * k + theirs, votes, k * k).reshape(k, k)
        jaccard = shared / (shared.sum(axis=0) + shared.sum(axis=1, keepdims=True) - shared)
        partner = linear_sum_assignment(jaccard, maximize=True)[1]
        overlaps += jaccard[np.arange(k), partner]
        kept += partner[ours] == theirs
    by_unit = np.bincount(units, votes * kept) / np.bincount(units, votes)
    return Stability(
        overlaps / len(replicas), by_unit / len(replicas), np.average(kept, weights=votes) / len(replicas)
    )
