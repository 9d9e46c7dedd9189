"""The lab `classes`: a map trained in two phases, with borders between the classes on it."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd

from kartta.analysis.classes import ClassTable
from kartta.analysis.quality import edge_lengths
from kartta.course import drawing, generators
from kartta.course.catalogue import Classes
from kartta.course.labs import parts
from kartta.course.labs.newsom import (
    MOST_SNAPSHOTS,
    describe_newsom,
    schedule_of,
    slow_start_replay,
    train_newsom,
)
from kartta.course.result import Figure, Result, Section, Share, Table, how_many_and_which, numbers_of
from kartta.course.samples import Samples, new_samples
from kartta.course.settings import map_size
from kartta.errors import UsageError
from kartta.estimators.som import SOM
from kartta.wording import option

_CENTRES = (-0.55, -0.55), (0.05, 0.0), (0.5, 0.5)
_EXAMPLE = 1, 1


def classes(settings: Classes) -> Result:
    samples = _samples(settings)
    queries = new_samples(settings, samples.names)
    if queries.empty and settings.data is None:
        queries = pd.DataFrame([_EXAMPLE], columns=samples.names, dtype=float)
    rows = samples.values
    between_lines = min(settings.show, settings.epochs) * len(rows)
    # Snapshots must fall on the lines of progress, and be close enough for the replay.
    least = min(between_lines, max(10, settings.epochs * len(rows) // MOST_SNAPSHOTS))
    every = next(steps for steps in range(least, between_lines + 1) if between_lines % steps == 0)
    ranges = np.column_stack([rows.min(axis=0), rows.max(axis=0)])
    som = train_newsom(
        settings, samples, map_size(settings.size), settings.epochs, ranges, snapshot_every=every
    )
    table = parts.class_table(som, samples)
    sections = [_map(som, samples, between_lines // every), _borders(som, samples, table)]
    return Result(
        settings,
        samples.describe(),
        describe_newsom(settings, som),
        {
            "Neurons shared by classes": how_many_and_which(table.mixed),
            "Dead neurons": how_many_and_which(table.dead),
            "Bad share": Share(table.bad_share),
            "Mean weight distance between neighbours": edge_lengths(som.weights_, som.grid_).mean(),
        },
        sections if queries.empty else [*sections, _new_samples(som, samples, queries)],
        [slow_start_replay(som, samples)],
        [
            "Does each class take up one connected region of the map?",
            "Where do any shared and dead neurons lie, and why there?",
        ],
        samples.notes,
    )


def _samples(settings: Classes) -> Samples:
    if settings.data is None:
        frame = generators.clusters_around(_CENTRES, settings.points, 0.18, seed=settings.seed)
        frame[["x", "y"]] = frame[["x", "y"]].clip(-1, 1)
        return Samples.generated(frame, "three overlapping classes along the diagonal of [−1, 1]²")
    samples = Samples.read(settings.data, settings).complete()
    if samples.labels is None:
        raise UsageError(f"{settings.data} has no column named class; name one with {option('label')}.")
    return samples


def _map(som: SOM, samples: Samples, between_lines: int) -> Section:
    progress = parts.progress_table(som, samples, between_lines).rename(columns={"step": "epoch"})
    progress["epoch"] //= len(samples.rows)
    weights = parts.weight_table(som.weights_, samples.names, rows=som.hits(samples.values))
    items = (
        Figure("mesh", "The mesh over the data", partial(drawing.network, som, samples, numbers=False)),
        Figure("weights", "The numbered weights", partial(drawing.network, som, samples, points=False)),
        Table("progress", "Progress", progress),
        Table("weights", "Weights", weights),
    )
    return Section(
        "The map",
        f"Ordering gives a map its shape, and tuning adjusts it. A step is one sample. {schedule_of(som)}",
        items,
    )


def neurons_by_class(table: ClassTable, class_names: Sequence[str]) -> pd.DataFrame:
    """The neurons that win for each class, and those of them that also win for another."""
    neurons = [numbers_of(row) for row in table.counts > 0]
    shared = [numbers_of(row & table.mixed) for row in table.counts > 0]
    return pd.DataFrame({"class": class_names, "neurons": neurons, "shared with another class": shared})


def _borders(som: SOM, samples: Samples, table: ClassTable) -> Section:
    cells = partial(drawing.class_map, som, samples)
    figure = Figure("borders", "The numbered map with class borders", cells)
    neurons = neurons_by_class(table, samples.class_names)
    return Section(
        "Classes",
        "A neuron belongs to every class for whose samples it wins. Lines run between neurons whose "
        "commonest classes differ.",
        [figure, Table("classes", "The neurons of each class, by their numbers", neurons)],
    )


def _new_samples(som: SOM, samples: Samples, queries: pd.DataFrame) -> Section:
    match, holds = som.match(queries.to_numpy()), parts.class_table(som, samples).counts > 0
    names = np.array(samples.class_names)
    found = {
        "neuron": match.unit + 1,
        "distance": match.distance,
        "classes of the neuron": [", ".join(names[holds[:, unit]]) or "none" for unit in match.unit],
    }
    points = partial(drawing.test_points, som, samples, queries.to_numpy(), match.unit, "sample")
    figure = Figure("new-samples", "New samples and their winners", points)
    table = Table("new-samples", "New samples", parts.sample_table(queries, found))
    distances = parts.distance_table(som.transform(queries.to_numpy()))
    tables = [table, Table("distances", "Distance to every neuron", distances)]
    figures = [figure] if len(samples.names) == 2 else []
    return Section("New samples", "Each new sample goes to the neuron nearest to it.", [*figures, *tables])
