"""The self-organizing map."""

from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from kartta.analysis.quality import u_matrix
from kartta.estimators.inputs import generator
from kartta.estimators.layer import KohonenLayer
from kartta.grid import Grid
from kartta.options import check_choice
from kartta.training import Phase, Snapshot
from kartta.training.neighborhood import NEIGHBORHOODS
from kartta.training.phase import METHODS, Span
from kartta.training.starts import checked_weights


class SOM(KohonenLayer):
    """A self-organizing map: units on a grid, whose neighbours learn similar weights.

    A size or schedule that is not given is chosen from the data. The data is never rescaled, and NaN is
    a missing value.

    Parameters
    ----------
    shape : int or sequence of int, optional
        (rows, columns), or one to four sides. By default about 5√n units and at most 2,500.
    topology : {"hex", "rect", "random"}, default="hex"
        On a hex grid, odd rows shift right by half a cell. A random grid is a jittered hex one.
    wrap : bool or sequence of bool, default=False
        True for a torus, or one flag for each side of `shape`, as for a cylinder.
    grid_distance : {"euclidean", "link", "box", "manhattan"}, default="euclidean"
        The distance across the grid. "link" counts steps along edges, and "box" is Chebyshev's.
    method : {"batch", "online"}, default="batch"
        Update once an epoch, or after each row.
    metric : {"euclidean", "manhattan", "chebyshev", "cosine", "dot"}, default="euclidean"
        How a row's winner is chosen.
    feature_weights : array-like of shape (n_features,), optional
        How much each column counts in the metric.
    neighborhood : {"gaussian", "cut-gaussian", "bubble", "winner-and-half", "winner"}, default="gaussian"
        How a winner's pull falls off across the grid.
    init : {"pca", "rows", "random", "mean", "midpoint", "zeros"} or array-like, default="pca"
        The starting weights, by name or as (n_units, n_features). "random" is small, around the mean.
    epochs : int, optional
        Passes over the rows.
    radius : float or (float, float), optional
        Of the neighbourhood, in grid units: one value, or the first and the last.
    learning_rate : float or (float, float), optional
        One value, or the first and the last.
    phases : sequence of Phase, optional
        A schedule in full. The estimator's own settings fill its gaps.
    tol : float, optional
        End a phase once no weight moves by more than this share of the map's extent in an epoch.
    subsample : "auto" or bool, default="auto"
        Let batch epochs before the last use a sample; False uses every row in each.
    fairness : {"conscience", "bar-last"}, optional
        For online training; see `CompetitiveLayer`.
    n_init : int, default=1
        Train this many times, and keep the result with the least quantization error.
    warm_start : bool, default=False
        Let `fit` continue from the present weights, with the schedule begun anew.
    callback : callable, optional
        Called with a `Snapshot` after each line of the history; a true result stops training.
    snapshot_every : int, optional
        Keep a `Snapshot` at the start, after every so many updates, and at the end.
    n_jobs : int, default=-1
        Threads; -1 is every core. The result does not depend on it.
    device : str, default="cpu"
        Or "cuda" or "cuda:N", for a GPU through PyTorch.
    random_state : int, Generator, RandomState or None, default=0
        The seed; None takes a fresh one.

    Attributes
    ----------
    weights_ : ndarray of shape (n_units, n_features)
        The units' weights, in float64; NaN in a column that had no values.
    grid_ : Grid
        How the units lie.
    labels_ : ndarray of shape (n_rows,)
        The winning unit of each training row.
    history_ : list of Record
        One for each epoch; ``pandas.DataFrame(history_)`` makes a table of them.
    snapshots_ : list of Snapshot
        Those that `snapshot_every` asked for.
    n_features_in_ : int
        The number of columns.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X = load_iris().data
    >>> som = SOM((4, 6)).fit(X)
    >>> som.weights_.shape
    (24, 4)
    >>> som.predict(X).shape
    (150,)
    >>> som.quantization_error(X) < 0.5
    True
    """

    def __init__(
        self,
        shape: int | Sequence[int] | None = None,
        *,
        topology: str = "hex",
        wrap: bool | Sequence[bool] = False,
        grid_distance: str = "euclidean",
        method: str = "batch",
        metric: str = "euclidean",
        feature_weights: ArrayLike | None = None,
        neighborhood: str = "gaussian",
        init: str | ArrayLike = "pca",
        epochs: int | None = None,
        radius: Span | None = None,
        learning_rate: Span | None = None,
        phases: Sequence[Phase] | None = None,
        tol: float | None = None,
        subsample: str | bool = "auto",
        fairness: str | None = None,
        n_init: int = 1,
        warm_start: bool = False,
        callback: Callable[[Snapshot], object] | None = None,
        snapshot_every: int | None = None,
        n_jobs: int | None = -1,
        device: str = "cpu",
        random_state: Any = 0,
    ) -> None:
        self.shape = shape
        self.topology = topology
        self.wrap = wrap
        self.grid_distance = grid_distance
        self.method = method
        self.metric = metric
        self.feature_weights = feature_weights
        self.neighborhood = neighborhood
        self.init = init
        self.epochs = epochs
        self.radius = radius
        self.learning_rate = learning_rate
        self.phases = phases
        self.tol = tol
        self.subsample = subsample
        self.fairness = fairness
        self.n_init = n_init
        self.warm_start = warm_start
        self.callback = callback
        self.snapshot_every = snapshot_every
        self.n_jobs = n_jobs
        self.device = device
        self.random_state = random_state

    @classmethod
    def from_weights(cls, weights: ArrayLike, shape: int | Sequence[int], **params: Any) -> Self:
        """Make a fitted map from given weights.

        Parameters
        ----------
        weights : array-like of shape (n_units, n_features) or (*shape, n_features)
            The units' weights.
        shape : int or sequence of int
            The sides of the grid.
        **params
            The constructor's other parameters.

        Returns
        -------
        SOM
            A map that is ready to predict.
        """
        som = cls(shape, **params)
        som.grid_ = som._grid_of(shape)
        som.weights_ = checked_weights(weights, som.grid_)
        som.n_features_in_ = som.weights_.shape[1]
        som.weighted_metric.weights_for(som.n_features_in_)
        som.history_, som.snapshots_ = [], []
        som.win_frequencies_ = np.full(som.grid_.n_units, 1 / som.grid_.n_units)
        som._rng, som._memory = generator(som.random_state), None
        som._n_rows, som._distance = som.grid_.n_units, 0
        return som

    def topographic_error(self, X: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The share of rows whose two best units do not touch.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            The rows; NaN is a missing value.
        sample_weight : array-like of shape (n_rows,), optional
            How much each row counts.

        Returns
        -------
        float
            From 0 to 1, over the rows that have a winner.
        """
        return self._measure(X, sample_weight, second=True).topographic_error

    def u_matrix(self) -> np.ndarray:
        """For each unit, the mean distance from its weights to those of the units one step away.

        Returns
        -------
        ndarray of shape (n_units,)
            High along the borders between clusters.
        """
        self._check_fitted()
        return u_matrix(self.finite_weights, self.grid_, self.weighted_metric)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _make_grid(self, default_shape: Callable[[bool], tuple[int, ...]]) -> Grid:
        if self.shape is not None:
            return self._grid_of(self.shape)
        if not isinstance(self.init, str) and np.ndim(self.init) > 1:
            return self._grid_of(np.shape(self.init)[:-1])
        even_rows = self.topology != "rect" and bool(np.ravel(self.wrap)[0])
        return self._grid_of(default_shape(even_rows))

    def _grid_of(self, shape: int | Sequence[int]) -> Grid:
        jittered = self.topology == "random" and isinstance(self.random_state, int | np.integer)
        seed = int(self.random_state) if jittered else 0
        return Grid(shape, self.topology, self.wrap, self.grid_distance, seed)

    def _asked_phase(self) -> Phase:
        check_choice("method", self.method, METHODS)
        check_choice("neighborhood", self.neighborhood, NEIGHBORHOODS)
        return Phase(
            epochs=self.epochs,
            radius=self.radius,
            learning_rate=self.learning_rate,
            neighborhood=self.neighborhood,
            method=self.method,
        )
