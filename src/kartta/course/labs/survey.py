"""The lab `survey`: a table of river samples through `kartta.fit`, in the six maps of the study."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from kartta.analysis.classes import ClassTable, UnitMeans
from kartta.atlas import Atlas, fit
from kartta.atlas.names import Names
from kartta.atlas.unit_stats import Coloring
from kartta.course import drawing, generators, rules
from kartta.course.catalogue import Survey
from kartta.course.labs import parts
from kartta.course.result import Figure, Groups, Replay, Result, Section, Share, Table, numbered
from kartta.course.samples import Samples, new_samples
from kartta.course.settings import map_size
from kartta.errors import UsageError
from kartta.estimators.som import SOM
from kartta.training import Phase
from kartta.wording import option

_ORDERING_EPOCHS, _END_RADIUS, _SETTLED = 30, 0.7, 0.001
_SPILL = "ammonium mg/L", "chloride mg/L"


def survey(settings: Survey) -> Result:
    samples, (across, up) = _samples(settings), map_size(settings.size)
    planes = [Names(samples.names).one(option("plane"), name) for name in settings.plane]
    if len(planes) > 3:
        raise UsageError(f"The figure has room for three planes, and {option('plane')} names {len(planes)}.")
    new = new_samples(settings, samples.names, gaps=True)
    if new.empty and settings.data is None:
        new = _examples(settings.seed)
    label = None if samples.labels is None else str(samples.labels.name)
    phases = [
        Phase(epochs=_ORDERING_EPOCHS, radius=(max(across, up) / 2, _END_RADIUS)),
        Phase(epochs=settings.epochs, radius=_END_RADIUS),
    ]
    atlas = fit(
        pd.concat([samples.rows, samples.labels], axis=1),
        use=samples.names,
        label=label or (),
        shape=rules.grid_shape((across, up)),
        topology=rules.TOPOLOGIES[settings.topology],
        clusters=settings.clusters,
        seed=settings.seed,
        som=SOM(init="random", phases=phases, tol=_SETTLED, snapshot_every=1),
    )
    sections, last = [_maps(_shaded(atlas, label), planes, label)], atlas.som.history_[-1]
    found: dict[str, float | str] = {
        "Empty cells": f"{np.sum(atlas.hits == 0)} of {len(atlas.hits)}",
        "Topographic error": Share(atlas.topographic_error),
        f"The weights {'settled' if last.shift <= _SETTLED else 'still moved'} after": f"{last.step} epochs",
    }
    if not new.empty:
        assigned = atlas.assign(new)
        sections.append(_new_samples(atlas, new, assigned))
        found["New samples unlike any seen"] = f"{assigned['novel'].sum()} of {len(new)}"
    places = Table("samples", "The place of each sample", _places(atlas.assign(samples.rows), samples.labels))
    numbers = Figure("neurons", "The number of each neuron", partial(drawing.numbered_clusters, atlas))
    scaled = pd.DataFrame(atlas.scaled(samples.rows), columns=atlas.features)
    clusters = np.where(atlas.som.labels_ < 0, -1, atlas.unit_clusters[atlas.som.labels_])
    groups = Groups(clusters, [f"cluster {number + 1}" for number in range(atlas.n_clusters)])
    where = f"Where each sample of the survey lies. {parts.topographic_error_is(atlas.grid)}"
    return Result(
        settings,
        samples.describe()
        | {"Scaling": "each input to mean 0 and deviation 1, with any long tails compressed"},
        parts.architecture(
            atlas.som,
            f"{across} × {up}, {settings.topology}, with small random starting weights",
            f"Batch, with a Gaussian neighbourhood that shrinks for {_ORDERING_EPOCHS} epochs and then stays "
            f"until the weights settle, for at most {settings.epochs:,} more",
        ),
        found,
        [*sections, Section("All samples", where, [numbers, places])],
        [Replay("Training", scaled, atlas.som.snapshots_, groups, atlas.grid.edges, counting="epoch")],
        [
            "What kind of samples does each cluster hold, and what sets it apart from its neighbours?",
            "Which variables rise and fall together across the map?",
            *([f"The map never saw the column {label}. Does it form regions, and why?"] if label else []),
        ],
        [*samples.notes, *atlas.notes],
    )


def _samples(settings: Survey) -> Samples:
    if settings.data is not None:
        return Samples.read(settings.data, settings, usual_label="station")
    return Samples.generated(
        generators.river_survey(seed=settings.seed), "an invented river with 15 stations"
    )


def _examples(seed: int) -> pd.DataFrame:
    """Three more samples of the invented river, and one taken after a spill."""
    new = generators.river_survey(4, seed=seed + 1).iloc[:, :-1]
    new.loc[3, list(_SPILL)] *= 8
    return new


def _shaded(atlas: Atlas, label: str | None) -> Atlas:
    """Stations are numbered down the river, so the study shades them by their mean and not as classes."""
    coloring = atlas.colorings.get(label or "")
    if not (coloring and coloring.whole and isinstance(coloring.tally, ClassTable)):
        return atlas
    counts = coloring.tally.counts
    means = Coloring(UnitMeans(np.array(coloring.levels, float) @ counts, counts.sum(axis=0)))
    return replace(atlas, unit_stats=replace(atlas.unit_stats, colorings={str(label): means}))


def _maps(atlas: Atlas, planes: list[str], label: str | None) -> Section:
    descriptions = [profile.sentence for profile in atlas.profiles]
    clusters = numbered("cluster", atlas.n_clusters, samples=atlas.cluster_sizes, description=descriptions)
    means = pd.DataFrame([profile.means for profile in atlas.profiles], columns=atlas.features)
    means = pd.concat([clusters["cluster"], means], axis=1)
    maps = partial(drawing.six_maps, atlas, planes, label if label in atlas.colorings else None)
    return Section(
        "The maps",
        "All show the same cells, and for numbers darker means larger. The U-matrix is dark where "
        "neighbouring cells differ, which marks the borders of clusters.",
        [
            Figure("maps", "The survey, map by map", maps, wide=True),
            Table("clusters", "Clusters", clusters),
            Table("means", "Means of the clusters, in original units", means, sideways=True),
        ],
    )


def _places(assigned: pd.DataFrame, labels: pd.Series | None) -> pd.DataFrame:
    numbers = assigned[["unit", "cluster"]].set_axis(["neuron", "cluster"], axis=1) + 1
    numbers = numbers.astype("Int64").replace(0, pd.NA)
    return pd.concat([numbered("sample", len(assigned)), labels, numbers, assigned["distance"]], axis=1)


def _new_samples(atlas: Atlas, new: pd.DataFrame, assigned: pd.DataFrame) -> Section:
    novel = assigned["novel"].to_numpy(bool)
    table = _places(assigned, None).assign(
        flagged=np.where(novel, "yes", "no"), because=assigned["novel_because"]
    )
    marks = partial(drawing.placed, atlas, assigned["unit"].to_numpy(), novel)
    return Section(
        "New samples",
        "A new sample goes to its nearest cell. It is flagged if it lies farther from the map than samples "
        "of this survey do when they are left out of training.",
        [
            Figure("new-samples", "New samples on the U-matrix", marks),
            Table(
                "new-samples",
                "New samples",
                table,
                "Distances are in the scaled space. The next section shows the neurons' numbers.",
            ),
            Table("new-values", "Values of the new samples", parts.sample_table(new, {})),
        ],
    )
