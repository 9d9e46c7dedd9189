"""The competitive layer: only the winner learns."""

from collections.abc import Callable, Sequence
from typing import Any

from numpy.typing import ArrayLike
from sklearn.base import ClusterMixin

from kartta.estimators.layer import KohonenLayer
from kartta.grid import Grid
from kartta.options import check_count
from kartta.training import Phase, Snapshot
from kartta.training.phase import Span


class CompetitiveLayer(ClusterMixin, KohonenLayer):
    """Units without neighbours, trained online. Prediction goes by distance alone.

    Parameters
    ----------
    n_units : int, default=8
        The number of units.
    fairness : {"conscience", "bar-last"} or None, default="conscience"
        How a unit that wins too often is held back. With a conscience, the winner has the least distance -
        strength / frequency. Under "bar-last", the last winner sits out the next step.
    conscience_strength : float, optional
        By default it follows the data's spread, so that scale does not matter. MATLAB's is e.
    conscience_rate : float, optional
        How fast the frequencies follow the wins. MATLAB's is 0.001.
    metric : {"euclidean", "manhattan", "chebyshev", "cosine", "dot"}, default="euclidean"
        How a row's winner is chosen.
    feature_weights : array-like of shape (n_features,), optional
        How much each column counts in the metric.
    init : {"pca", "rows", "random", "mean", "midpoint", "zeros"} or array-like, default="rows"
        The starting weights, by name or as (n_units, n_features). "random" is small, around the mean.
    epochs : int, optional
        Passes over the rows.
    learning_rate : float or (float, float), optional
        One value, or the first and the last.
    phases : sequence of Phase, optional
        A schedule in full. The estimator's own settings fill its gaps.
    tol : float, optional
        End a phase once no weight moves by more than this share of the map's extent in an epoch.
    n_init : int, default=5
        Train this many times, and keep the result with the least quantization error.
    warm_start : bool, default=False
        Let `fit` continue from the present weights, with the schedule begun anew.
    callback : callable, optional
        Called with a `Snapshot` after each line of the history; a true result stops training.
    snapshot_every : int, optional
        Keep a `Snapshot` at the start, after every so many updates, and at the end.
    n_jobs : int, default=-1
        Threads; -1 is every core. The result does not depend on it.
    random_state : int, Generator, RandomState or None, default=0
        The seed; None takes a fresh one.

    Attributes
    ----------
    weights_ : ndarray of shape (n_units, n_features)
        The units' weights, in float64.
    grid_ : Grid
        How the units lie.
    labels_ : ndarray of shape (n_rows,)
        The winning unit of each training row.
    history_ : list of Record
        One for each epoch; ``pandas.DataFrame(history_)`` makes a table of them.
    snapshots_ : list of Snapshot
        Those that `snapshot_every` asked for.
    win_frequencies_ : ndarray of shape (n_units,)
        The conscience's frequencies.
    n_features_in_ : int
        The number of columns.

    Examples
    --------
    >>> layer = CompetitiveLayer(2).fit([[0.0], [0.1], [5.0], [5.1]])
    >>> sorted(layer.weights_.ravel().round().tolist())
    [0.0, 5.0]
    """

    def __init__(
        self,
        n_units: int = 8,
        *,
        fairness: str | None = "conscience",
        conscience_strength: float | None = None,
        conscience_rate: float | None = None,
        metric: str = "euclidean",
        feature_weights: ArrayLike | None = None,
        init: str | ArrayLike = "rows",
        epochs: int | None = None,
        learning_rate: Span | None = None,
        phases: Sequence[Phase] | None = None,
        tol: float | None = None,
        n_init: int = 5,
        warm_start: bool = False,
        callback: Callable[[Snapshot], object] | None = None,
        snapshot_every: int | None = None,
        n_jobs: int | None = -1,
        random_state: Any = 0,
    ) -> None:
        self.n_units = n_units
        self.fairness = fairness
        self.conscience_strength = conscience_strength
        self.conscience_rate = conscience_rate
        self.metric = metric
        self.feature_weights = feature_weights
        self.init = init
        self.epochs = epochs
        self.learning_rate = learning_rate
        self.phases = phases
        self.tol = tol
        self.n_init = n_init
        self.warm_start = warm_start
        self.callback = callback
        self.snapshot_every = snapshot_every
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _make_grid(self, default_shape: Callable[[bool], tuple[int, ...]]) -> Grid:
        check_count("n_units", self.n_units)
        return Grid(self.n_units, "rect")

    def _asked_phase(self) -> Phase:
        return Phase(
            epochs=self.epochs,
            radius=0,
            learning_rate=self.learning_rate,
            neighborhood="winner",
            method="online",
        )
