"""The options of a fit, checked before any work starts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from sklearn.base import clone

from kartta.analysis.clusters import CLUSTER_METHODS
from kartta.engine import METRICS
from kartta.errors import UsageError
from kartta.estimators.inputs import array_source
from kartta.estimators.som import SOM
from kartta.grid import Grid
from kartta.options import check_choice, check_count, check_number
from kartta.tables import ReadOptions

SCALES = ("auto", "zscore", "minmax", "none")
TRANSFORMS = (None, "log1p", "hellinger")
DISTANCES = (None, "clusters", "units")
_MAP_OPTIONS = ("shape", "topology", "wrap", "metric", "epochs", "device")


@dataclass(frozen=True)
class Settings:
    """The keywords of `kartta.fit`. Each is the command's option of the same name.

    Parameters
    ----------
    id : the column that names each row.
    label : columns that colour the map and are predicted for new rows, but not trained on.
    ignore : columns to keep out of the training, the model and the report.
    use : the only columns to train on: names, patterns with * and ?, or FIRST:LAST ranges.
    categorical : columns to train on as categories.
    weight : for a column, pattern or range, how many columns each counts as.
    transform : "log1p" or "hellinger", for abundances. It turns automatic scaling off.
    scale : "auto", "zscore", "minmax" or "none".
    shape, topology, wrap, metric, epochs, device : see `SOM`. None leaves them as `som` has them.
    som : an unfitted `SOM`, for full control of the training.
    clusters : how many; None finds the number.
    cluster_method : "density", "ward" or "kmeans".
    names : names for the clusters, by number.
    false_alarm_rate : the share of ordinary rows that may be flagged as novel.
    threshold : a fixed distance past which a row is novel, in place of a calibrated one.
    distances : "clusters" or "units", to add the distance to each of them to the rows that are written.
    seed : chooses every random sample. None is the `random_state` of `som`, which is 0 by default.
    scheduler : the address of a Dask cluster that trains on a Parquet input.
    read : how to read a file; see `ReadOptions`.
    """

    id: str | None = None
    label: Sequence[str] = ()
    ignore: Sequence[str] = ()
    use: Sequence[str] = ()
    categorical: Sequence[str] = ()
    weight: Mapping[str, float] = field(default_factory=dict)
    transform: str | None = None
    scale: str = "auto"
    shape: int | Sequence[int] | None = None
    topology: str | None = None
    wrap: bool | Sequence[bool] | None = None
    metric: str | None = None
    epochs: int | None = None
    device: str | None = None
    som: SOM | None = None
    clusters: int | None = None
    cluster_method: str = "density"
    names: Mapping[int, str] | Sequence[str] = ()
    false_alarm_rate: float = 0.01
    threshold: float | None = None
    distances: str | None = None
    seed: int | None = None
    scheduler: str | None = None
    read: ReadOptions = field(default_factory=ReadOptions)

    def __post_init__(self) -> None:
        for option in ("label", "ignore", "use", "categorical"):
            given = getattr(self, option)
            entries = () if given is None else [given] if isinstance(given, str | int) else given
            vars(self)[option] = tuple(map(str, entries))
        vars(self)["id"] = None if self.id is None else str(self.id)
        vars(self)["clusters"] = None if self.clusters == "auto" else self.clusters
        self._check_choices()
        self._check_numbers()
        som = self.make_som()
        check_choice("--metric", som.metric, METRICS)
        if self.scheduler and som.device != "cpu":
            raise UsageError("--scheduler trains on the workers' CPUs, so it cannot go with --device.")
        with array_source(som, np.zeros((1, 1)), None):  # refuses a device that is not there
            pass
        grid = Grid(som.shape if som.shape is not None else (2, 2), som.topology, som.wrap)
        if som.shape is not None and (self.clusters or 1) > grid.n_units:
            raise UsageError(f"--clusters {self.clusters} is more than the map's {grid.n_units} units.")

    def make_som(self) -> SOM:
        """The unfitted map that these settings ask for."""
        asked = {name: getattr(self, name) for name in _MAP_OPTIONS} | {"random_state": self.seed}
        som = SOM() if self.som is None else clone(self.som)
        return som.set_params(**{name: value for name, value in asked.items() if value is not None})

    def _check_choices(self) -> None:
        check_choice("--scale", self.scale, SCALES)
        check_choice("--transform", self.transform, TRANSFORMS)
        check_choice("--distances", self.distances, DISTANCES)
        check_choice("--cluster-method", self.cluster_method, CLUSTER_METHODS)
        if self.som is not None and (not isinstance(self.som, SOM) or self.som.feature_weights is not None):
            raise UsageError("som must be a kartta.SOM without feature_weights; weigh columns with weight=.")

    def _check_numbers(self) -> None:
        for name, least in (("clusters", 1), ("epochs", 0), ("seed", 0)):
            if getattr(self, name) is not None:
                check_count(f"--{name}", getattr(self, name), least)
        if self.threshold is not None:
            check_number("--threshold", self.threshold)
        check_number("--false-alarm-rate", self.false_alarm_rate, 0.5)
        if 0 in (self.threshold, self.false_alarm_rate):
            raise UsageError("--threshold and --false-alarm-rate must be more than 0.")
        for name, weight in self.weight.items():
            check_number(f"The weight of {name!r}", weight, 1e12)
            if not weight:
                raise UsageError(f"The weight of {name!r} is 0; leave the column out with --ignore.")
