"""The lab `map-size`: grids, a map coloured by class, and the share of bad neurons by the map's size."""

from functools import partial

import numpy as np
import pandas as pd

from kartta.analysis.classes import ClassTable
from kartta.course import drawing, generators
from kartta.course import settings as options
from kartta.course.catalogue import MapSize
from kartta.course.labs import parts
from kartta.course.labs.newsom import MOST_SNAPSHOTS, describe_newsom, slow_start_replay, train_newsom
from kartta.course.result import Figure, Result, Section, Share, Table, numbered
from kartta.course.rules import TOPOLOGIES, grid_shape
from kartta.course.samples import Samples
from kartta.estimators.som import SOM
from kartta.grid import Grid

_CLASS_CENTRES = (0.5, 0.5, 0.5), (0.9, 1.5, 1.5)
_SMALL = 3.2, 1.9  # inches
_DECLARED_RANGES = np.array([(0, 2), (0, 2), (0, 1)])


def map_size(settings: MapSize) -> Result:
    sizes = [options.map_size(text, "sizes") for text in settings.sizes.replace(",", " ").split() or [""]]
    frame = generators.gaussian_clusters(
        settings.clusters, settings.points, settings.std_dev, generators.UNIT_SQUARE, seed=settings.seed
    )
    what = "Gaussian clusters in the unit square, and two classes in three dimensions"
    samples = Samples.generated(frame, what, "cluster")
    two_classes = generators.clusters_around(_CLASS_CENTRES, 100, 0.25, seed=settings.seed)
    pair = Samples.generated(two_classes, "classes")
    in_space = _train(settings, pair, options.map_size(settings.size), _DECLARED_RANGES, replayed=True)
    square = np.array(generators.UNIT_SQUARE)
    maps = {size: _train(settings, samples, size, square, replayed=False) for size in sizes}
    table = pd.DataFrame(_line(size, som, samples) for size, som in maps.items())
    colouring, lowest = parts.class_table(in_space, pair), table["bad share %"].min()
    best = list(maps)[table["bad share %"].argmin()]
    replayed = _train(settings, samples, best, square, replayed=True)  # the same run, with its snapshots
    return Result(
        settings,
        samples.describe(),
        describe_newsom(settings, maps[best])
        | {"Describes": f"The best of the compared maps, {_named(best)}"},
        {
            "Lowest bad share": Share(lowest / 100),
            "Sizes that reach it": ", ".join(table["size"][table["bad share %"] == lowest]),
            "Separation error, two classes in 3D": Share(colouring.separation_error),
            "Bad share, two classes in 3D": Share(colouring.bad_share),
        },
        [
            _grids(settings.seed),
            _sizes(table, maps[best], samples, _named(best)),
            _each_size(maps, samples),
            _colouring(in_space, pair, colouring),
        ],
        [
            slow_start_replay(replayed, samples, f"Clusters, the best map: {_named(best)}"),
            slow_start_replay(in_space, pair, "Two classes in three dimensions"),
        ],
        [
            "Where in the data do mixed neurons tend to lie, and where dead ones?",
            "How does the bad share depend on the size of the map, and which size would you choose?",
            "What do `--start zeros`, `--winner dot` and `--hold-back bar-last` change?",
        ],
    )


def response_table(table: ClassTable, noun: str = "class") -> pd.DataFrame:
    """For each neuron, 1 under each class that it responds to, and whether it is good, mixed or dead."""
    responses = {f"{noun} {number}": (row > 0).astype(int) for number, row in enumerate(table.counts, 1)}
    kinds = np.select([table.mixed, table.dead], ["mixed", "dead"], "good")
    return numbered("neuron", len(kinds), **responses, kind=kinds)


def _train(
    settings: MapSize, samples: Samples, size: tuple[int, int], ranges: np.ndarray, replayed: bool
) -> SOM:
    every = max(10, settings.epochs * len(samples.rows) // MOST_SNAPSHOTS)
    return train_newsom(
        settings,
        samples,
        size,
        settings.epochs,
        ranges,
        metric="dot" if settings.winner == "dot" else "euclidean",
        fairness=None if settings.hold_back == "none" else settings.hold_back,
        tol=settings.settle,
        snapshot_every=every if replayed else None,
        **({} if settings.start == "midpoint" else {"init": settings.start}),
    )


def _named(size: tuple[int, ...]) -> str:
    return "{} × {}".format(*size)


def _line(size: tuple[int, int], som: SOM, samples: Samples) -> dict[str, object]:
    table = parts.class_table(som, samples)
    return {
        "size": _named(size),
        "steps": som.history_[-1].step,
        "good": table.good.sum(),
        "mixed": table.mixed.sum(),
        "dead": table.dead.sum(),
        "separation error %": 100 * table.separation_error,
        "bad share %": 100 * table.bad_share,
    }


def _grids(seed: int) -> Section:
    figures = []
    for name, sizes in {"gridtop": (5, 4, 3, 2), "hextop": (5, 4, 3), "randtop": (5, 4, 3)}.items():
        grid = Grid(grid_shape(sizes), TOPOLOGIES[name], seed=seed)
        figures.append(Figure(name, f"{name}{sizes}", partial(drawing.grid, grid.positions)))
    text = "Three ways to lay out neurons. Only the first three axes of a grid are drawn."
    return Section("Grids", text, figures)


def _colouring(som: SOM, samples: Samples, table: ClassTable) -> Section:
    mesh = partial(drawing.network, som, samples, numbers=False)
    return Section(
        "Another map: two classes in three dimensions",
        f"This {_named(som.grid_.shape[::-1])} map learns other data, and is none of those compared above. "
        "Its two classes have 100 points each, with σ 0.25 around (0.5, 0.5, 0.5) and (0.9, 1.5, 1.5). The "
        "declared ranges are [0 2; 0 2; 0 1], and much of the data lies outside them.",
        [
            Figure("two-classes", "The map among the two classes", mesh),
            Figure("two-classes-map", "The map coloured by class", partial(drawing.class_map, som, samples)),
            Table("responses", "Which neurons respond to each class", response_table(table), sideways=True),
        ],
    )


def _sizes(table: pd.DataFrame, best: SOM, samples: Samples, size: str) -> Section:
    mesh, which = partial(drawing.network, best, samples), "It is the first size with the lowest bad share."
    return Section(
        "Bad share by map size",
        "A neuron is good if it responds to one cluster, mixed if to several, and dead if to none. "
        "Separation error is mixed / all neurons, and the bad share is (mixed + dead) / all.",
        [
            Figure("bad-share", "Mixed and dead neurons", partial(drawing.bad_shares, table)),
            Figure("clusters", f"The best map, {size}, over the clusters", mesh, which),
            Table("bad-share", "Bad share by map size", table),
        ],
    )


def _each_size(maps: dict[tuple[int, int], SOM], samples: Samples) -> Section:
    figures, tables = [], []
    for (across, up), som in maps.items():
        name, size, table = f"{across}x{up}", _named((across, up)), parts.class_table(som, samples)
        cells = partial(drawing.class_map, som, samples, _SMALL)
        figures.append(Figure(f"map-{name}", f"The {size} map", cells))
        share = f"Bad share: ({table.mixed.sum()} mixed + {table.dead.sum()} dead) / {across * up}."
        responses = response_table(table, "cluster")
        tables.append(Table(f"responses-{name}", f"The {size} map", responses, share, sideways=True))
    text = (
        "Each compared map, coloured by cluster. In its table, 1 marks a cluster that a neuron responds to."
    )
    return Section("Colouring the maps", text, [*figures, *tables])
