"""The labs `situations` and `curves`: a chain learns one neuron for each class, by Statistica's rule."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from kartta.course import drawing, generators, measures, parsing
from kartta.course.catalogue import Curves, Recognition, Situations
from kartta.course.labs import parts
from kartta.course.result import Figure, Groups, Replay, Result, Section, Share, Table, how_many_and_which
from kartta.course.rules import statistica_phase
from kartta.course.samples import Samples, new_samples
from kartta.errors import UsageError
from kartta.estimators.som import SOM
from kartta.limits import MAX_LAB_NEURONS
from kartta.training import Snapshot
from kartta.wording import option

_FRAMES = 100
_MOST_VARIABLES = 5  # 3^5 classes


def situations(settings: Situations) -> Result:
    if settings.data is not None:
        samples, example = Samples.read(settings.data, settings).complete(), None
    else:
        ranges = np.array(parsing.ranges(settings.ranges, "ranges"))
        if len(ranges) > _MOST_VARIABLES:
            raise UsageError(
                f"{option('ranges')} takes up to {_MOST_VARIABLES} variables, not {len(ranges)}."
            )
        frame = generators.banded_situations(ranges, settings.points, seed=settings.seed)
        what = "each combination of the bands 0–10%, 50–60% and 80–100% of the ranges"
        samples = Samples.generated(frame, what)
        example = ranges[:, 0] + np.ptp(ranges, axis=1) * np.resize((0.4, 0.75), len(ranges))
    usual = len(generators.BANDS) ** len(samples.names)
    return _recognise(settings, samples, usual, example, drawing.situations)


def curves(settings: Curves) -> Result:
    if settings.data is not None:
        samples, example = Samples.read(settings.data, settings).complete(), None
    else:
        frame = generators.curve_families(
            settings.curves, settings.values, settings.noise, seed=settings.seed
        )
        samples = Samples.generated(frame, "rising, peaking and decaying curves with noise")
        example = np.round(0.8 * np.sin(np.linspace(0, np.pi, settings.values)) ** 2, 3)
    result = _recognise(settings, samples, 3, example, drawing.curves)
    return replace(result, replays=[replace(result.replays[0], as_curves=True)])


def _recognise(
    settings: Recognition,
    samples: Samples,
    usual_classes: int,
    example: np.ndarray | None,
    draw: Callable[..., Any],
) -> Result:
    queries = new_samples(settings, samples.names)
    if queries.empty and example is not None:
        queries = pd.DataFrame([example], columns=samples.names)
    neurons = settings.neurons or len(samples.class_names) or usual_classes
    if neurons > MAX_LAB_NEURONS:
        raise UsageError(f"One neuron for each class would pass {MAX_LAB_NEURONS}; give {option('neurons')}.")
    low, extent = samples.values.min(axis=0), np.ptp(samples.values, axis=0)
    low, width = (low, np.where(extent > 0, extent, 1)) if settings.scale else (0, 1)
    rows = (samples.values - low) / width
    som, snapshots = _train(settings, rows, neurons)
    centres, distance = som.weights_ * width + low, "scaled distance" if settings.scale else "distance"
    classes = _classes(som, samples)
    names = [f"neuron {number}" for number in range(1, neurons + 1)]
    if samples.labels is not None:
        names = [f"{name}: {samples.titled(each)}" for name, each in zip(names, classes, strict=True)]
    winners = Groups(som.labels_, names)
    figure = partial(draw, samples, winners, centres, queries.to_numpy())
    sections = [_centres(som, samples, centres, figure)]
    if not queries.empty:
        distances = som.transform((queries.to_numpy() - low) / width)
        sections.append(_new_samples(queries, distances, classes, distance, settings.accept))
    found: dict[str, float | str] = {}
    if samples.labels is not None:
        table = parts.class_table(som, samples)
        each = measures.classes_found(table)
        found["Rows of their neuron's class"] = Share(table.counts.max(axis=0).sum() / table.counts.sum())
        found["True classes with a neuron of their own"] = f"{each.sum()} of {len(each)}"
    found["Neurons that hold no rows"] = how_many_and_which(som.hits(rows) == 0)
    found[f"Mean {distance} to the winner"] = som.quantization_error(rows)
    snapshots = [snapshot._replace(weights=snapshot.weights * width + low) for snapshot in snapshots]
    again = f", and then {settings.more_epochs:,} more" if settings.more_epochs else ""
    return Result(
        settings,
        samples.describe() | {"Scaling": "each input to [0, 1]" if settings.scale else "none"},
        parts.architecture(
            som,
            f"{neurons} in a chain, starting at random samples",
            f"Two phases of full passes{again}. "
            "The winner and all neurons within the radius move at the same rate",
        ),
        found,
        sections,
        [Replay("Training", samples.rows, snapshots, winners, som.grid_.edges, to_scale=False)],
        [
            "What does each class stand for, in the original units?",
            "How sure is the class of a new sample, going by its two smallest distances?",
            "How many classes are found with `--radius 0 --end-radius 0 --restarts 1`?",
        ],
        samples.notes,
    )


def _train(settings: Recognition, rows: np.ndarray, neurons: int) -> tuple[SOM, list[Snapshot]]:
    epochs, end_rate = settings.epochs, settings.end_rate
    som = SOM(
        neurons,
        topology="rect",
        grid_distance="box",
        init="rows",
        phases=[
            statistica_phase(epochs, (settings.rate, end_rate), (settings.radius, settings.end_radius)),
            statistica_phase(epochs, end_rate, 0),
        ],
        n_init=settings.restarts,
        snapshot_every=len(rows) * max(1, 2 * epochs // _FRAMES),
        random_state=settings.seed,
    ).fit(rows)
    snapshots = som.snapshots_
    if settings.more_epochs:
        further = statistica_phase(settings.more_epochs, end_rate, 0)
        som.set_params(warm_start=True, phases=[further]).fit(rows)
        done = snapshots[-1].step
        snapshots += [snapshot._replace(step=done + snapshot.step) for snapshot in som.snapshots_[1:]]
    return som, snapshots


def _classes(som: SOM, samples: Samples) -> np.ndarray:
    """Each neuron's class: the commonest label among its rows or, without labels, its own number."""
    if samples.labels is None:
        return np.arange(1, len(som.weights_) + 1).astype(str)
    return np.array([*samples.class_names, "none"])[parts.class_table(som, samples).majority]


def _centres(som: SOM, samples: Samples, centres: np.ndarray, figure: Callable[[], Any]) -> Section:
    table = parts.weight_table(centres, samples.names, rows=np.bincount(som.labels_, minlength=len(centres)))
    text = "Each neuron is a class, and its weights are the centre of that class."
    if samples.labels is not None:
        table.insert(1, "class", _classes(som, samples), allow_duplicates=True)
        text = (
            "A neuron's weights are the centre of the rows that it wins. Its class is their commonest label."
        )
        if (held := parts.class_table(som, samples)).mixed.any():
            mixes = [
                ", ".join(
                    f"{row[n]} of {samples.titled(samples.class_names[n])}" for n in np.flatnonzero(row)
                )
                for row in held.counts.T
            ]
            table["rows by label"] = mixes
    caption = "Samples are marked by the neuron that wins them."
    items = (
        Figure("classes", "The classes and their centres", figure, caption, wide=len(samples.names) > 3),
        Table("centres", "Centres, in original units", table),
    )
    return Section("Classes", text, items)


def _new_samples(
    queries: pd.DataFrame, distances: np.ndarray, classes: np.ndarray, distance: str, accept: float | None
) -> Section:
    least, nearest = distances.min(axis=1), distances.argmin(axis=1)
    answers = classes[nearest] if accept is None else np.where(least > accept, "unknown", classes[nearest])
    found = parts.sample_table(queries, {"neuron": nearest + 1, "class": answers, distance: least})
    table = parts.distance_table(distances, "sample", **{"class": classes})
    limit = "" if accept is None else f' Beyond a {distance} of {accept:g}, the class is "unknown".'
    text = f"A new sample takes the class of the neuron nearest to it, by Euclidean distance.{limit}"
    items = (
        Table("distances", f"{distance.capitalize()} to every centre", table),
        Table("new-samples", "The class of each new sample", found),
    )
    return Section("New samples", text, items)
