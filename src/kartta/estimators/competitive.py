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
    n_units : the number of units.
    fairness : how a unit that wins too often is held back: "conscience", "bar-last" (the last winner
        sits out the next step) or None.
    conscience_strength, conscience_rate : with conscience, the winner has the least
        distance - strength / frequency, and frequencies follow the wins at this rate. By default the
        strength follows the data's spread, so that scale does not matter. MATLAB's are e and 0.001.
    n_init : train this many times, and keep the layer with the least quantization error.

    The other parameters and the attributes are those of `SOM`. `win_frequencies_` holds the
    conscience's frequencies.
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
