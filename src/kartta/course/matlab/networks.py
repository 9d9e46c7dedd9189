"""Networks with MATLAB's fields. Each only describes its rule; an ordinary estimator does the training."""

import copy
import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from kartta.analysis.quality import match_rows
from kartta.course import rules
from kartta.course.matlab.arrays import STREAM, as_rows, matrix, minmax, parsed
from kartta.course.matlab.grids import Function, Sizes, check_table_size, make_grid
from kartta.engine import Metric
from kartta.errors import DataError, UsageError
from kartta.estimators.competitive import CompetitiveLayer
from kartta.estimators.layer import KohonenLayer
from kartta.estimators.som import SOM
from kartta.grid import Grid
from kartta.options import check_count, check_number
from kartta.training import Phase


@dataclass(slots=True)
class TrainParam:
    """`show` is the epochs between lines of progress, or NaN for none. The others after it have no effect."""

    epochs: int
    show: float = 25
    goal: float = 0
    lr: float | None = None
    showWindow: bool = True


@dataclass(frozen=True)
class TrainingRecord:
    """`perf` is the mean distance from the samples to their winners after each `epoch`, from 0."""

    num_epochs: int
    epoch: np.ndarray
    perf: np.ndarray


@dataclass(frozen=True)
class Layer:
    grid: Grid

    @property
    def dimensions(self) -> tuple[int, ...]:
        return self.grid.shape[::-1]

    @property
    def size(self) -> int:
        return self.grid.n_units

    @property
    def positions(self) -> np.ndarray:
        return self.grid.positions.T

    @property
    def distances(self) -> np.ndarray:
        check_table_size(self.size)
        return self.grid.distances()


class Cell(list[Any]):
    """A cell array of one element, so that both `[0]` and `[0, 0]` reach it."""

    def __getitem__(self, index: Any) -> Any:
        return super().__getitem__(self._position(index))

    def __setitem__(self, index: Any, value: Any) -> None:
        super().__setitem__(self._position(index), np.array(parsed(value, "The value"), float))

    @staticmethod
    def _position(index: Any) -> Any:
        if index in (1, (1, 1)):
            raise IndexError("Python counts from 0: write [0] for MATLAB's {1}, and [0, 0] for {1,1}.")
        return 0 if index == (0, 0) else index


@dataclass(slots=True)
class Network(ABC):
    """One layer of neurons. ``net(P)`` is ``sim(net, P)``.

    Attributes
    ----------
    layers : list
        ``layers[0]`` has ``dimensions``, ``size``, ``positions`` and ``distances``.
    IW : list
        ``IW[0]`` has a row of weights for each neuron.
    trainParam : TrainParam
        ``epochs``, and ``show``, the epochs between lines of progress.
    record : TrainingRecord or None
        The ``num_epochs``, ``epoch`` and ``perf`` of the latest training.
    """

    layers: Cell
    IW: Cell
    trainParam: TrainParam
    record: TrainingRecord | None = field(default=None, kw_only=True, repr=False)

    def __iter__(self) -> Iterator[Any]:
        """So that both `net = train(net, P)` and `[net, tr] = train(net, P)` work."""
        return iter((self, self.record))

    def __call__(self, P: ArrayLike) -> sparse.csc_array:
        return sim(self, P)

    @property
    def som(self) -> SOM:
        """The present weights as a fitted `kartta.SOM`."""
        if not self.IW[0].size:
            raise UsageError("This network has no weights yet; first call net = train(net, P).")
        grid = self.layers[0].grid
        return SOM.from_weights(self.IW[0], grid.shape, **_options_of(grid))

    def rows_of(self, P: ArrayLike) -> np.ndarray:
        return as_rows(P, self.IW[0].shape[-1] or None)

    def winners(self, rows: np.ndarray) -> np.ndarray:
        return self.som.predict(rows)

    @abstractmethod
    def learn(self, rows: np.ndarray, epochs: int) -> KohonenLayer:
        """Train from the present weights, with a snapshot after every epoch."""

    def _map(self, phases: list[Phase], snapshot_every: int) -> SOM:
        grid = self.layers[0].grid
        start = self.IW[0] if self.IW[0].size else "pca"
        options: dict[str, Any] = {"phases": phases, "snapshot_every": snapshot_every, "subsample": False}
        return SOM(grid.shape, init=start, **options, **_options_of(grid))


@dataclass(slots=True)
class CompetitiveNetwork(Network):
    """`b[0]` holds the conscience's biases, e / frequency."""

    rate: float
    conscience_rate: float
    b: Cell = field(default_factory=Cell)

    def winners(self, rows: np.ndarray) -> np.ndarray:
        return (self.b[0].T - self.som.transform(rows)).argmax(axis=1)

    def learn(self, rows: np.ndarray, epochs: int) -> KohonenLayer:
        layer = CompetitiveLayer(
            self.layers[0].size,
            conscience_strength=rules.CONSCIENCE_STRENGTH,
            conscience_rate=self.conscience_rate,
            init=self.IW[0] if self.IW[0].size else _midpoints(rows.T, self.layers[0].grid)[0],
            epochs=0,
            learning_rate=self.rate,
            n_init=1,
            warm_start=True,
            random_state=STREAM,
        ).fit(rows)
        layer.win_frequencies_ = rules.CONSCIENCE_STRENGTH / self.b[0].ravel()
        layer.set_params(epochs=epochs, snapshot_every=len(rows)).fit(rows)
        self.b[0] = rules.CONSCIENCE_STRENGTH / layer.win_frequencies_[:, None]
        return layer


@dataclass(slots=True)
class OnlineMap(Network):
    order_lr: float
    order_steps: int
    tune_lr: float
    tune_nd: float

    def learn(self, rows: np.ndarray, epochs: int) -> KohonenLayer:
        diameter = self.layers[0].distances.max()
        rule = self.order_lr, self.order_steps, self.tune_lr, self.tune_nd
        som = self._map(rules.newsom_phases(epochs * len(rows), diameter, *rule), len(rows))
        return som.fit(STREAM.permutation(rows))  # the map's own seed belongs to its grid


@dataclass(slots=True)
class BatchMap(Network):
    cover_steps: int
    init_neighbor: float

    def learn(self, rows: np.ndarray, epochs: int) -> KohonenLayer:
        phases = rules.selforgmap_phases(epochs, self.cover_steps, self.init_neighbor)
        return self._map(phases, 1).fit(rows)


def newc(
    ranges: ArrayLike, neurons: int, rate: float = 0.01, conscience_rate: float = rules.CONSCIENCE_RATE
) -> CompetitiveNetwork:
    """A competitive layer with conscience.

    Parameters
    ----------
    ranges : array-like of shape (n_inputs, 2)
        A [min, max] row for each input, or the samples. Weights start at the midpoints.
    neurons : int
        How many neurons.
    rate : float, default=0.01
        The learning rate.
    conscience_rate : float, default=0.001
        How fast the conscience follows each neuron's share of wins.

    Returns
    -------
    Network
        An untrained network.

    Examples
    --------
    >>> from kartta.course.matlab import newc
    >>> newc([[0, 1], [0, 4]], 2).IW[0].tolist()
    [[0.5, 2.0], [0.5, 2.0]]
    """
    net = competlayer(neurons, rate, conscience_rate)
    net.IW, net.trainParam = _midpoints(ranges, net.layers[0].grid), TrainParam(100)
    return net


def competlayer(
    numClasses: int = 5, kohonenLR: float = 0.01, conscienceLR: float = rules.CONSCIENCE_RATE
) -> CompetitiveNetwork:
    """`newc` without ranges. Its first training starts it at the midpoints of the samples' ranges.

    Parameters
    ----------
    numClasses : int, default=5
        How many neurons.
    kohonenLR : float, default=0.01
        The learning rate.
    conscienceLR : float, default=0.001
        How fast the conscience follows each neuron's share of wins.

    Returns
    -------
    Network
        An untrained network.
    """
    check_count("The number of neurons", numClasses)
    check_number("The learning rate", kohonenLR, 1)
    check_number("The conscience rate", conscienceLR, 1)
    layers, weights = Cell([Layer(Grid(numClasses, "rect"))]), Cell([np.empty((numClasses, 0))])
    biases = Cell([np.full((numClasses, 1), rules.CONSCIENCE_STRENGTH * numClasses)])
    return CompetitiveNetwork(layers, weights, TrainParam(500), kohonenLR, conscienceLR, biases)


def newsom(
    ranges: ArrayLike,
    sizes: Sizes = (5, 8),
    topology: Function = "hextop",
    distance: Function = "linkdist",
    order_lr: float = 0.9,
    order_steps: int = 1000,
    tune_lr: float = 0.02,
    tune_nd: float = 1,
) -> OnlineMap:
    """A map that learns one sample at a time: first ordering, and then tuning.

    Parameters
    ----------
    ranges : array-like of shape (n_inputs, 2)
        A [min, max] row for each input, or the samples. Weights start at the midpoints.
    sizes : int or sequence of int, default=(5, 8)
        The neurons along each axis, x first.
    topology : str or callable, default="hextop"
        `hextop`, `gridtop` or `randtop`, or its name.
    distance : str or callable, default="linkdist"
        `linkdist`, `dist`, `boxdist` or `mandist`, or its name.
    order_lr : float, default=0.9
        The learning rate at the start of ordering.
    order_steps : int, default=1000
        The samples shown in ordering.
    tune_lr : float, default=0.02
        The learning rate at the start of tuning.
    tune_nd : float, default=1
        The radius in tuning.

    Returns
    -------
    Network
        An untrained network.
    """
    check_count("order_steps", order_steps)
    check_number("order_lr", order_lr, 1)
    check_number("tune_lr", tune_lr, 1)
    check_number("tune_nd", tune_nd)
    grid, rule = make_grid(sizes, topology, distance), (order_lr, order_steps, tune_lr, tune_nd)
    return OnlineMap(Cell([Layer(grid)]), _midpoints(ranges, grid), TrainParam(100), *rule)


def selforgmap(
    dimensions: Sizes = (8, 8),
    coverSteps: int = 100,
    initNeighbor: float = 3,
    topologyFcn: Function = "hextop",
    distanceFcn: Function = "linkdist",
) -> BatchMap:
    """A batch map. Its first training starts it along the principal components of the samples.

    Parameters
    ----------
    dimensions : int or sequence of int, default=(8, 8)
        The neurons along each axis, x first.
    coverSteps : int, default=100
        The epochs over which the radius falls to 1.
    initNeighbor : float, default=3
        The first radius.
    topologyFcn : str or callable, default="hextop"
        `hextop`, `gridtop` or `randtop`, or its name.
    distanceFcn : str or callable, default="linkdist"
        `linkdist`, `dist`, `boxdist` or `mandist`, or its name.

    Returns
    -------
    Network
        An untrained network.
    """
    check_count("coverSteps", coverSteps, least=0)
    check_number("initNeighbor", initNeighbor)
    grid = make_grid(dimensions, topologyFcn, distanceFcn)
    return BatchMap(
        Cell([Layer(grid)]), Cell([np.empty((grid.n_units, 0))]), TrainParam(200), coverSteps, initNeighbor
    )


def train(net: Network, P: ArrayLike) -> Any:
    """Train for ``net.trainParam.epochs``, from the present weights and with the schedule begun anew.

    Parameters
    ----------
    net : Network
        A competitive layer or a map.
    P : array-like of shape (n_inputs, n_samples)
        Samples, one to a column.

    Returns
    -------
    Network
        A trained copy; `net` itself is unchanged. ``[net, tr] = train(net, P)`` also gives its record.

    Examples
    --------
    >>> from kartta.course.matlab import minmax, newc, sim, train, vec2ind
    >>> P = [[0.1, 0.9, 0.2, 0.8], [0.1, 0.9, 0.2, 0.8]]
    >>> net = newc(minmax(P), 2)
    >>> net.trainParam.show = float("nan")
    >>> a, b, c, d = vec2ind(sim(train(net, P), P)).tolist()
    >>> a == c != b == d
    True
    """
    net, rows = copy.deepcopy(net), net.rows_of(P)
    epochs, show = net.trainParam.epochs, net.trainParam.show
    check_count("trainParam.epochs", epochs, least=0)
    if net.trainParam.lr is not None:
        remedy = "the rates are arguments of newc, competlayer and newsom"
        warnings.warn(f"trainParam.lr has no effect on a Kohonen network; {remedy}.", stacklevel=2)
    trained = net.learn(rows, epochs)
    distances = (match_rows(rows, at.weights, Metric(), None).distance for at in trained.snapshots_)
    net.record = TrainingRecord(epochs, np.arange(epochs + 1), np.array([*map(np.nanmean, distances)]))
    for epoch in [*range(0, epochs, int(show)), epochs] if 1 <= show < np.inf else ():
        print(f"Epoch {epoch}/{epochs}, mean distance to the winner {net.record.perf[epoch]:.4g}")
    net.IW[0] = trained.weights_
    return net


def sim(net: Network, P: ArrayLike) -> sparse.csc_array:
    """Find the neuron that wins each sample. `newc`'s biases count.

    Parameters
    ----------
    net : Network
        A competitive layer or a map.
    P : array-like of shape (n_inputs, n_samples)
        Samples, one to a column.

    Returns
    -------
    scipy.sparse.csc_array of shape (n_neurons, n_samples)
        A 1 for each sample's winner.
    """
    rows = net.rows_of(P)
    for sample in np.flatnonzero(np.isnan(rows).all(axis=1))[:1]:
        raise DataError(f"Sample {sample + 1} has no values, so no neuron wins it.")
    ones, samples = np.ones(len(rows), int), np.arange(len(rows))
    return sparse.csc_array((ones, (net.winners(rows), samples)), shape=(net.layers[0].size, len(rows)))


def _midpoints(ranges: ArrayLike, grid: Grid) -> Cell:
    """Samples may stand in for their ranges, as in MATLAB's later releases."""
    ranges = parsed(ranges, "ranges")
    if matrix(ranges, "ranges").size != 2 and np.ndim(ranges) < 2:
        raise DataError('ranges needs a [min, max] row for each input: [[0, 1], [0, 1]] or "[0 1; 0 1]".')
    return Cell([np.tile(minmax(ranges).mean(axis=1), (grid.n_units, 1))])


def _options_of(grid: Grid) -> dict[str, Any]:
    return {"topology": grid.topology, "grid_distance": grid.distance, "random_state": grid.seed}
