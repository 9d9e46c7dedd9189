"""Clustering by way of a map."""

from copy import copy
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import issparse
from sklearn.base import ClusterMixin
from sklearn.utils.validation import check_is_fitted

from kartta.analysis.clusters import cluster_units
from kartta.estimators.base import MapEstimator, all_or_nothing
from kartta.estimators.refitting import seat_on, seed_of
from kartta.estimators.som import SOM
from kartta.estimators.sparse import for_clustering
from kartta.options import CLUSTER_METHODS, check_choice, check_count
from kartta.training.empty_columns import empty_columns


class SOMClusterer(ClusterMixin, MapEstimator):
    """Train a map, and cluster its units. Cluster 0 is the largest, and -1 means unassigned.

    Parameters
    ----------
    n_clusters : int or "auto", default="auto"
        "auto" is as many as the rows show, which is 1 if they show no structure.
    som : SOM, optional
        An unfitted map, of which a copy is trained. Its `random_state` and `n_jobs` hold for every step.
    method : {"density", "ward", "kmeans", "average"}, default="density"
        How the units are clustered. Ward's method joins only units that touch; average linkage is FlowSOM's.

    Attributes
    ----------
    labels_ : ndarray of shape (n_rows,)
        The cluster of each training row.
    unit_labels_ : ndarray of shape (n_units,)
        The cluster of each unit.
    n_clusters_ : int
        How many there are.
    som_ : SOM
        The fitted map.
    clustering_ : Clustering
        The cuts into every other number.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> X, _ = make_blobs(300, centers=[[0, 0], [10, 0], [0, 10]], random_state=0)
    >>> model = SOMClusterer().fit(X)
    >>> model.n_clusters_
    3
    >>> model.recut(2).n_clusters_
    2
    """

    def __init__(self, n_clusters: int | str = "auto", *, som: SOM | None = None, method: str = "density"):
        self.n_clusters = n_clusters
        self.som = som
        self.method = method

    @all_or_nothing
    def fit(self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Train the map, and cluster its units.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            The rows; NaN is a missing value.
        y : None
            Ignored.
        sample_weight : array-like of shape (n_rows,), optional
            How much each row counts.

        Returns
        -------
        self
            The fitted estimator.
        """
        _count(self.n_clusters)
        check_choice("method", self.method, CLUSTER_METHODS)
        rows, row_weights = self._fit_map(X, sample_weight)
        som, rows = _without_empty_columns(self.som_, rows)
        how: dict[str, Any] = {"method": self.method, "seed": seed_of(som), "n_jobs": som.n_jobs}
        rare = [] if issparse(rows) else seat_on(som, rows, row_weights, how["seed"])
        self.som_.weights_[:, ~empty_columns(self.som_.weights_)] = som.weights_
        self.som_.labels_ = som.labels_
        hits = np.bincount(som.labels_ + 1, row_weights, som.grid_.n_units + 1)[1:]
        weights, metric = som.weights_, som.weighted_metric
        if issparse(rows):
            rows, row_weights, weights, metric = for_clustering(
                rows, row_weights, weights, metric, how["seed"]
            )
        self.clustering_ = cluster_units(
            weights, som.grid_, rows, row_weights, hits=hits, metric=metric, rare=rare, **how
        )
        return self.recut(self.n_clusters)

    def recut(self, n_clusters: int | str) -> Self:
        """Change `n_clusters` without training again. The result is that of a new fit with this number.

        Parameters
        ----------
        n_clusters : int or "auto"
            The new number.

        Returns
        -------
        self
            The estimator, with new labels.
        """
        check_is_fitted(self)
        self.unit_labels_ = self.clustering_.cut(_count(n_clusters))
        self.n_clusters, self.n_clusters_ = n_clusters, int(self.unit_labels_.max()) + 1
        self.labels_ = self._clusters_of(self.som_.labels_)
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The cluster of each row's winning unit.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            The rows; NaN is a missing value.

        Returns
        -------
        ndarray of shape (n_rows,)
            The clusters; -1 for a row with no values.
        """
        return self._clusters_of(self._units(X))

    def _clusters_of(self, units: np.ndarray) -> np.ndarray:
        return np.append(self.unit_labels_, -1)[units]


def _without_empty_columns(som: SOM, rows: np.ndarray) -> tuple[SOM, np.ndarray]:
    """Or the search would take them for gaps in every row, and draw values for them."""
    known = ~empty_columns(som.weights_)
    if known.all():
        return som, rows
    narrow = copy(som)
    narrow.weights_, narrow.n_features_in_ = som.weights_[:, known], int(known.sum())
    narrow.feature_weights = som.weighted_metric.weights_for(len(known))[known]
    return narrow, rows[:, known]


def _count(n_clusters: Any) -> int | None:
    if isinstance(n_clusters, str) and n_clusters == "auto":
        return None
    check_count('n_clusters, unless it is "auto",', n_clusters)
    return int(n_clusters)
