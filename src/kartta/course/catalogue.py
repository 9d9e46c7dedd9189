"""The labs and their settings, with the texts' values as defaults. Nothing heavy is imported here."""

# ruff: noqa: RUF009  (`setting` makes a dataclass field)

import math
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import ClassVar

from kartta.course.settings import OWN, SYNTHETIC, Settings, setting
from kartta.errors import UsageError
from kartta.limits import MAX_LAB_NEURONS, MAX_LAB_ROWS, MAX_LAB_STEPS
from kartta.wording import option

_NEURONS, _ROWS, _STEPS, _EPOCHS = (1, MAX_LAB_NEURONS), (2, MAX_LAB_ROWS), (1, MAX_LAB_STEPS), (1, 10_000)
_SHARE, _LENGTH, _COUNT = (0, 1), (0, 1000), (1, math.inf)
_MOVING = (0.0001, 1)  # a layer's wins are read from its moves, so its rate cannot be 0
_DRAWS = "Training steps; each shows one randomly drawn sample."
_REDRAW = "Steps between two frames of the replay."
_CONSCIENCE = "Hold back the neurons that win too often."
_SIZE = "Neurons across and up, x first as in MATLAB."
_TOPOLOGIES = ("hextop", "gridtop", "randtop")
_DISTANCES = ("linkdist", "dist", "boxdist", "mandist")
_own, _synthetic = partial(setting, group=OWN), partial(setting, group=SYNTHETIC)


@dataclass(frozen=True, kw_only=True)
class ClusterData(Settings):
    files: ClassVar[tuple[str, ...]] = ("par.dat", "tp.dat")

    clusters: int = setting(5, "Gaussian clusters in the data.", (1, 100), alias="clusters")
    points: int = setting(10, "Points in each cluster.", (1, MAX_LAB_ROWS // 100), alias="points")
    std_dev: float = setting(0.5, "Standard deviation of each cluster.", _LENGTH, alias="std_dev")
    neurons: int = setting(8, "Neurons in the layer.", _NEURONS, alias="nneur")
    redraw: int = setting(20, _REDRAW, _COUNT, alias="df")
    steps: int = setting(500, _DRAWS, _STEPS, alias="me")
    rate: float = setting(0.1, "Learning rate at the first step.", _MOVING, alias="lr")
    end_rate: float | None = setting(None, "Learning rate at the last step.", _SHARE, unset="unchanged")


@dataclass(frozen=True, kw_only=True)
class Clusters(ClusterData):
    """A competitive layer finds the centres of Gaussian clusters."""

    name, title = "clusters", "Finding clusters"

    conscience: bool = setting(True, _CONSCIENCE)


@dataclass(frozen=True, kw_only=True)
class Effects(ClusterData):
    """Merged clusters, split clusters, dead neurons and oscillation, each beside a control."""

    name, title = "effects", "Four faults of competitive learning"

    high_rate: float = setting(0.8, "Learning rate that provokes oscillation.", _SHARE)


@dataclass(frozen=True, kw_only=True)
class Classify(Clusters):
    """A trained competitive layer assigns test points to classes."""

    name, title = "classify", "Classifying test points"
    files = ("par.dat", "tp.dat", "test.dat")

    query: tuple[str, ...] = setting(
        ("0.5 3.2", "0.1 -0.5", "1.5 4.2", "0.75 2", "1.1 3.8"), 'A test point, as "x y". Repeat it for more.'
    )


@dataclass(frozen=True, kw_only=True)
class Density(Settings):
    """Neurons crowd where the data is dense, and share it about equally."""

    name, title = "density", "Following the density"

    points: int = setting(1000, "Points on the line.", _ROWS)
    neurons: int = setting(6, "Neurons in the layer.", _NEURONS)
    redraw: int = setting(50, _REDRAW, _COUNT)
    steps: int = setting(3000, _DRAWS, _STEPS)
    rate: float = setting(0.02, "Learning rate.", _MOVING)
    conscience: bool = setting(True, _CONSCIENCE)


@dataclass(frozen=True, kw_only=True)
class Unfolding(Settings):
    rate: float = setting(1, "Learning rate at the first step.", _SHARE, alias="lr")
    end_rate: float | None = setting(
        None, "Learning rate at the last step.", _SHARE, unset="1/50 of the first"
    )
    radius: float | None = setting(
        None, "Radius at the first step; it falls to 0.", _LENGTH, unset="half the longest side"
    )


@dataclass(frozen=True, kw_only=True)
class Sheet(Unfolding):
    """A two-dimensional map unfolds from a point to cover a rectangle."""

    name, title = "sheet", "Unfolding a sheet"

    points: int = setting(1000, "Points in the rectangle.", _ROWS)
    size: str = setting("10x8", _SIZE)
    redraw: int = setting(50, _REDRAW, _COUNT, alias="df")
    steps: int = setting(4000, _DRAWS, _STEPS, alias="me")


@dataclass(frozen=True, kw_only=True)
class Chain(Unfolding):
    """A one-dimensional map lays its neurons in order along an arc."""

    name, title = "chain", "Ordering a chain"
    files = ("p_task4.dat",)

    points: int = setting(200, "Points on the arc.", _ROWS)
    neurons: int = setting(10, "Neurons in the chain.", (2, MAX_LAB_NEURONS), alias="nneur")
    redraw: int = setting(50, _REDRAW, _COUNT, alias="df")
    steps: int = setting(500, _DRAWS, _STEPS, alias="me")


@dataclass(frozen=True, kw_only=True)
class OwnData(Settings):
    data: Path | None = _own(None, "A CSV, Excel or other table, a sample to a row.", unset="synthetic data")
    label: str | None = _own(None, "The column of true classes; never trained on.", unset="class, if any")
    use: tuple[str, ...] = _own((), "A column to train on. Repeat it for more.", unset="all measurements")
    ignore: tuple[str, ...] = _own((), "A column to leave out. Repeat it for more.", unset="none")
    new: Path | None = _own(None, "A table of new samples, with the same columns.", unset="none")
    query: tuple[str, ...] = _own((), 'A new sample, as "0.5 3.2". Repeat it for more.', unset="none")
    sheet: str | None = _own(None, "The sheet of the --data workbook.", unset="the first")
    sep: str | None = _own(None, "The separator: one character, tab or space.", unset="found")
    decimal: str | None = _own(None, "The decimal mark, point or comma.", unset="found")
    header_row: int | None = _own(None, "The row of column names; 0 for none.", (0, math.inf), unset="found")
    missing: tuple[str, ...] = _own(
        (), "A cell that means missing. Repeat it for more.", unset="NA and the like"
    )
    encoding: str = _own("utf-8", "The encoding of text tables, such as cp1251.")

    def __post_init__(self) -> None:
        super().__post_init__()
        for field, about in self.options():
            if getattr(self, field.name) == field.default:
                continue
            given, data = option(field.name), option("data")
            if self.data is not None and about.group == SYNTHETIC:
                raise UsageError(f"{given} shapes the synthetic data, so it cannot go with {data}.")
            if self.data is None and field.name in ("label", "use", "ignore", "sheet"):
                raise UsageError(f"{given} is about your own table; name that with {data}.")


@dataclass(frozen=True, kw_only=True)
class Survey(OwnData):
    """River samples on a map: clusters, hits, stations, variables, and a sample unlike any seen."""

    name, title = "survey", "A river survey in six maps"

    label: str | None = _own(None, "A column to show but not train on.", unset="station, if any")
    size: str = setting("10x10", _SIZE)
    topology: str = setting("hextop", "Hexagonal or rectangular cells.", choices=_TOPOLOGIES[:2])
    clusters: int = setting(5, "Cluster regions on the map.", (1, 30))
    plane: tuple[str, ...] = setting((), "A variable to draw. Repeat it for up to three.", unset="chosen")
    epochs: int = setting(100, "The most passes in which the ordered map may settle.", _EPOCHS)


@dataclass(frozen=True, kw_only=True)
class Newsom(Settings):
    topology: str = setting("hextop", "How the neurons are laid out.", choices=_TOPOLOGIES)
    distance: str = setting("linkdist", "The distance between neurons on the grid.", choices=_DISTANCES)


@dataclass(frozen=True, kw_only=True)
class MapSize(Newsom):
    """Colouring a map by class, and the share of mixed and dead neurons by map size."""

    name, title = "map-size", "Choosing the size of a map"

    sizes: str = setting("1x3 2x2 2x3 3x3 3x4 4x4 4x5 5x5", "The map sizes to compare, x first.")
    clusters: int = setting(3, "Clusters in the unit square.", (1, 20))
    points: int = setting(50, "Points in each cluster.", (1, MAX_LAB_ROWS // 20))
    std_dev: float = setting(0.05, "Standard deviation of each cluster.", _LENGTH)
    size: str = setting("4x5", "The size of the map on two classes in three dimensions.")
    epochs: int = setting(100, "Passes over the data.", _EPOCHS)
    start: str = setting("midpoint", "The starting weights.", choices=("midpoint", "zeros", "random"))
    winner: str = setting(
        "nearest", "The nearest neuron or the largest dot product.", choices=("nearest", "dot")
    )
    hold_back: str = setting(
        "none", "How a frequent winner is held back.", choices=("none", "bar-last", "conscience")
    )
    settle: float | None = setting(
        None, "Stop once no weight moves by more than this share of the map.", _SHARE, unset="never"
    )


@dataclass(frozen=True, kw_only=True)
class Recognition(OwnData):
    neurons: int | None = setting(None, "Neurons in the chain.", _NEURONS, unset="one for each class")
    scale: bool = setting(True, "Scale each input to [0, 1].")
    epochs: int = setting(50, "Passes in each of the two phases.", _EPOCHS)
    rate: float = setting(0.5, "Learning rate at the start of the first phase.", _SHARE)
    end_rate: float = setting(0.1, "Learning rate at its end, and in the second phase.", _SHARE)
    radius: float = setting(3, "Radius at the start of the first phase.", _LENGTH)
    end_radius: float = setting(1, "Radius at its end; in the second phase it is 0.", _LENGTH)
    restarts: int = setting(20, "Runs from fresh weights; the best fit is kept.", (1, 100))
    more_epochs: int = setting(0, "Train again: further passes from the trained weights.", (0, _EPOCHS[1]))
    accept: float | None = setting(
        None, 'A sample farther than this from its winner is "unknown".', (0, math.inf), unset="no limit"
    )


@dataclass(frozen=True, kw_only=True)
class Situations(Recognition):
    """A chain learns the typical situations of a process, and recognises a new one."""

    name, title = "situations", "Recognising process situations"

    ranges: str = _synthetic("20 120; 1 6", "The minimum and maximum of each variable.")
    points: int = _synthetic(10, "Rows in each combination of the three bands.", (10, MAX_LAB_ROWS))


@dataclass(frozen=True, kw_only=True)
class Curves(Recognition):
    """A chain learns families of curves, and recognises a new curve."""

    name, title = "curves", "Recognising curves"

    curves: int = _synthetic(10, "Curves in each of the three families.", (1, 1000))
    values: int = _synthetic(12, "Function values on each curve.", (10, 1000))
    noise: float = _synthetic(0.03, "Standard deviation of the noise on each value.", _LENGTH)


@dataclass(frozen=True, kw_only=True)
class Classes(Newsom, OwnData):
    """A map trained in two phases, with the borders between overlapping classes."""

    name, title = "classes", "Class borders on a map"

    points: int = _synthetic(50, "Points in each of the three classes.", (1, MAX_LAB_ROWS // 3))
    size: str = setting("6x5", _SIZE)
    epochs: int = setting(500, "Passes over the data.", _EPOCHS)
    show: int = setting(100, "Epochs between two lines of progress.", _COUNT)


_PRACTICUM = Clusters, Effects, Classify, Density, Sheet, Chain
LABS: dict[str, type[Settings]] = {
    lab.name: lab for lab in (*_PRACTICUM, Survey, MapSize, Situations, Curves, Classes)
}
