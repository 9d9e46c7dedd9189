"""`kartta generate`: synthetic tables with their true classes."""

from pathlib import Path
from typing import Annotated, Any

from kartta.cli import options as o
from kartta.cli.app import App
from kartta.cli.terminal import say
from kartta.course import parsing
from kartta.options import check_count
from kartta.output import guarded_file
from kartta.wording import option

_DATA = "Data"
generate = App(help="Write a synthetic table, with each row's true class.")

Points = Annotated[int, o.option(_DATA, "N", "How many points.", True)]
Bounds = Annotated[str, o.option(_DATA, '"MIN MAX; ..."', "The range of each column.", True)]
Seed = Annotated[int, o.option(_DATA, "N", "Chooses the random numbers.", True)]
Output = Annotated[Path | None, o.output("FILE", "A .csv, .xlsx or .parquet file.", "synthetic-NAME.csv")]


@generate.command()
def clusters(
    clusters: Annotated[int, o.option(_DATA, "N", "How many clusters.", True)] = 5,
    points: Annotated[int, o.option(_DATA, "N", "Points in each cluster.", True)] = 10,
    std_dev: Annotated[str, o.option(_DATA, "X", "Standard deviation of each cluster.", True)] = "0.5",
    bounds: Annotated[
        str, o.option(_DATA, '"MIN MAX; ..."', "Where the centres are drawn.", True)
    ] = "0.5 1.5; -1 5",
    seed: Seed = 0,
    output: Output = None,
) -> None:
    """Gaussian clusters around random centres."""
    arguments = clusters, points, parsing.number(std_dev, "std_dev"), parsing.ranges(bounds, "bounds")
    _write("clusters", "gaussian_clusters", arguments, seed, output)


@generate.command()
def line(points: Points = 1000, seed: Seed = 0, output: Output = None) -> None:
    """Numbers from 0 to 1 that are densest at 0."""
    _write("line", "skewed_line", (points,), seed, output)


@generate.command()
def rectangle(
    points: Points = 1000, bounds: Bounds = "0 1; 0 1", seed: Seed = 0, output: Output = None
) -> None:
    """Points spread uniformly over a rectangle."""
    _write("rectangle", "rectangle", (points, parsing.ranges(bounds, "bounds")), seed, output)


@generate.command()
def arc(points: Points = 200, seed: Seed = 0, output: Output = None) -> None:
    """Points along a quarter of the unit circle."""
    _write("arc", "arc", (points,), seed, output)


@generate.command()
def situations(
    ranges: Bounds = "20 120; 1 6",
    points: Annotated[int, o.option(_DATA, "N", "Rows in each combination of bands.", True)] = 10,
    seed: Seed = 0,
    output: Output = None,
) -> None:
    """Rows in each combination of a low, a middle and a high band of every range."""
    _write("situations", "banded_situations", (parsing.ranges(ranges, "ranges"), points), seed, output)


@generate.command()
def curves(
    curves: Annotated[int, o.option(_DATA, "N", "Curves in each of the three families.", True)] = 10,
    values: Annotated[int, o.option(_DATA, "N", "Function values on each curve.", True)] = 12,
    noise: Annotated[str, o.option(_DATA, "X", "Standard deviation of the noise.", True)] = "0.03",
    seed: Seed = 0,
    output: Output = None,
) -> None:
    """Rising, peaking and decaying curves, one to a row."""
    _write("curves", "curve_families", (curves, values, parsing.number(noise, "noise")), seed, output)


@generate.command()
def survey(
    samples: Annotated[int, o.option(_DATA, "N", "How many samples.", True)] = 88,
    seed: Seed = 0,
    output: Output = None,
) -> None:
    """Nine variables of an invented river, with the station of each sample."""
    _write("survey", "river_survey", (samples,), seed, output)


def _write(name: str, generator: str, arguments: tuple[Any, ...], seed: int, output: Path | None) -> None:
    from kartta.course import generators
    from kartta.tables import check_writable_table, write_table

    check_count(option("seed"), seed, least=0)
    path = output or Path(f"synthetic-{name}.csv")
    table = getattr(generators, generator)(*arguments, seed=seed)
    check_writable_table(path, *table.shape)
    with guarded_file(path) as temporary:
        write_table(table, temporary)
    say(f"Wrote {len(table):,} synthetic rows to {path}; the column {table.columns[-1]} has the true labels.")
