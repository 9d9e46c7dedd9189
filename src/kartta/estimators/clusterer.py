"""Clustering by way of a map."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClusterMixin
from sklearn.utils.validation import check_is_fitted

from kartta.analysis.clusters import CLUSTER_METHODS, cluster_units
from kartta.analysis.resampling import CLUSTER_BUDGET
from kartta.engine import stratified_indices
from kartta.estimators.base import MapEstimator, all_or_nothing, distinct_rows
from kartta.estimators.refitting import seed_of
from kartta.estimators.som import SOM
from kartta.options import check_choice, check_count


class SOMClusterer(ClusterMixin, MapEstimator):
    """Train a map, and cluster its units. Cluster 0 is the largest, and -1 means unassigned.

    Parameters
    ----------
    n_clusters : a number, or "auto" for as many as the rows show, which is 1 if they show no structure.
    som : an unfitted `SOM`; by default `SOM()`.
    method : "density", "ward" (over touching units) or "kmeans".

    Attributes
    ----------
    labels_ : the cluster of each training row.
    unit_labels_ : the cluster of each unit.
    n_clusters_ : how many there are.
    som_ : the fitted map.
    clustering_ : a `Clustering`, which holds the cuts into every other number.
    """

    def __init__(self, n_clusters: int | str = "auto", *, som: SOM | None = None, method: str = "density"):
        self.n_clusters = n_clusters
        self.som = som
        self.method = method

    @all_or_nothing
    def fit(self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Train on the rows of X, in which NaN is a missing value. `y` is ignored."""
        _count(self.n_clusters)
        check_choice("method", self.method, CLUSTER_METHODS)
        rows, row_weights = self._fit_map(X, sample_weight)
        som, seed = self.som_, seed_of(self.som_)
        self.clustering_ = cluster_units(
            som.weights_,
            som.grid_,
            *_as_repeats(rows, row_weights, seed),
            hits=np.bincount(som.labels_ + 1, row_weights, som.grid_.n_units + 1)[1:],
            metric=som.weighted_metric,
            method=self.method,
            seed=seed,
            n_jobs=som.n_jobs,
        )
        return self.recut(self.n_clusters)

    def recut(self, n_clusters: int | str) -> Self:
        """Change `n_clusters` without training again. The result is that of a new fit with this number."""
        check_is_fitted(self)
        self.unit_labels_ = self.clustering_.cut(_count(n_clusters))
        self.n_clusters, self.n_clusters_ = n_clusters, int(self.unit_labels_.max()) + 1
        self.labels_ = self._clusters_of(self.som_.labels_)
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The cluster of each row's winning unit."""
        return self._clusters_of(self._units(X))

    def _clusters_of(self, units: np.ndarray) -> np.ndarray:
        return np.append(self.unit_labels_, -1)[units]


def _as_repeats(
    rows: np.ndarray, row_weights: np.ndarray | None, seed: int
) -> tuple[np.ndarray, np.ndarray | None]:
    """To scikit-learn, whole weights and repeated rows are the same, so both give the same sample."""
    which, weights = distinct_rows(rows, row_weights)
    if weights is None or (weights % 1).any():
        return rows[which], weights
    ends = np.cumsum(weights)
    drawn = stratified_indices(int(ends[-1]), CLUSTER_BUDGET.most_rows / ends[-1], seed)
    return rows[which][np.searchsorted(ends, drawn, "right")], None


def _count(n_clusters: Any) -> int | None:
    if isinstance(n_clusters, str) and n_clusters == "auto":
        return None
    check_count('n_clusters, unless it is "auto",', n_clusters)
    return int(n_clusters)
