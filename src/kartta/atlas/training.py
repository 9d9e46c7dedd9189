"""The map that the options ask for, and its training on a table of any size."""

import numpy as np
from sklearn.base import clone

from kartta.atlas.opening import TableLike, files_of, tracked
from kartta.atlas.options import FitOptions
from kartta.atlas.preprocessing import Preprocessor
from kartta.atlas.store import remote_rows, stored
from kartta.engine import METRICS
from kartta.errors import UsageError
from kartta.estimators.inputs import array_source
from kartta.estimators.som import SOM
from kartta.grid import TOPOLOGIES, Grid
from kartta.options import check_choice
from kartta.tables import Table
from kartta.training import Snapshot
from kartta.training.defaults import default_radii
from kartta.wording import counted, option


def make_som(options: FitOptions) -> SOM:
    """The unfitted map, checked before any work starts. An option that `SOM` has too is passed on."""
    som, start = SOM() if options.som is None else options.som, options.start
    if not isinstance(som, SOM) or som.feature_weights is not None:
        raise UsageError("som= must be a kartta.SOM without feature_weights; weigh columns with weight=.")
    som = clone(som)
    if start is not None:
        if not isinstance(start, SOM) or not hasattr(start, "weights_"):
            raise UsageError("start= must be a fitted kartta.SOM, such as another atlas's som.")
        space = {name: getattr(start, name) for name in ("topology", "wrap", "grid_distance", "metric")}
        som.set_params(init=start.weights_.copy(), shape=start.grid_.shape, **space)
    asked = {**vars(options), "random_state": options.seed, "shape": next(iter(options.shapes), None)}
    som.set_params(**{name: asked[name] for name in som.get_params() if asked.get(name) is not None})
    check_choice(option("metric"), som.metric, METRICS)
    check_choice(option("topology"), som.topology, TOPOLOGIES)
    if options.scheduler and som.device != "cpu":
        raise UsageError(f"{option('scheduler')} trains on the workers' CPUs; leave out {option('device')}.")
    with array_source(som, np.zeros((1, 1)), None):  # refuses a device that is not there
        shapes = options.shapes or [(2, 2) if som.shape is None else som.shape]
        n_units = min(Grid(shape, som.topology, som.wrap).n_units for shape in shapes)
    if som.shape is not None and (options.clusters or 1) > n_units:
        raise UsageError(f"{option('clusters', options.clusters)} is more than the map's {n_units} units.")
    return som


def train(
    som: SOM, source: TableLike, table: Table, preprocessor: Preprocessor, options: FitOptions
) -> np.ndarray | None:
    """Fit the map to the scaled rows, and return these unless they stay on a cluster."""
    progress, callback = options.progress, som.callback
    if options.start is not None and (n := options.start.weights_.shape[1]) != preprocessor.n_features:
        raise UsageError(
            f"start= has {counted(n, 'feature')}, and this table gives {preprocessor.n_features}; "
            "pass its atlas's preprocessor= too, to train on the same columns."
        )
    with_radii(som, table.n_rows, options)
    if options.scheduler:
        rows = remote_rows(files_of(source)[0], preprocessor, options.read)
    else:
        chunks = tracked(table, "Scaling", progress)
        rows = stored(map(preprocessor.transform, chunks), (table.n_rows, preprocessor.n_features))

    def report(snapshot: Snapshot) -> object:
        progress("Training", snapshot.step / snapshot.n_steps)
        return callback and callback(snapshot)

    progress("Training", 0)
    som.set_params(callback=report).fit(rows)
    som.weights_ = som.finite_weights  # a transform can take away a column's last value
    som.set_params(callback=callback, device="cpu")  # so that the atlas works wherever it is taken
    if options.scheduler:
        del som.labels_  # the workers' order of rows need not be the table's
        return None
    return rows


def with_radii(som: SOM, n_rows: int, options: FitOptions) -> None:
    """Suit the radii to a shape that was asked for, unless the caller controls the training."""
    if options.som is None and som.shape is not None:
        som.radius = _radii(Grid(som.shape, topology="rect"), n_rows, ordered=options.start is not None)


def _radii(grid: Grid, n_rows: int, ordered: bool) -> tuple[float, float] | None:
    """Radii that keep the order of a start, and end no narrower than half the rows' spacing on the map.

    A unit that no other row reaches becomes a copy of its own row, and the model a copy of the table.
    """
    start, end = default_radii(grid, n_rows)
    spacing = (grid.n_units / n_rows) ** (1 / max(1, sum(side > 1 for side in grid.shape)))
    least = max(end, spacing / 2)
    if ordered:
        return least, least
    return (max(start, 2 * least), least) if least > end and spacing > 1 else None
