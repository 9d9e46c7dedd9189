"""An atlas from a SOM_PAK codebook, and a codebook from an atlas."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from kartta.analysis.classes import ClassTable, UnitMeans
from kartta.analysis.clusters import cluster_units
from kartta.analysis.profiles import UnitSummary
from kartta.atlas.features import Encoder
from kartta.atlas.origin import versions
from kartta.atlas.roles import Roles
from kartta.atlas.scaling import Scaling
from kartta.atlas.tallies import Coloring, Tallies
from kartta.errors import DataError
from kartta.estimators.som import SOM
from kartta.limits import MAX_CATEGORY_LEVELS
from kartta.tables import Codebook, read_codebook, write_codebook

if TYPE_CHECKING:
    from kartta.atlas.model import Atlas


def read(path: Path, encoding: str) -> dict[str, Any]:
    """The fields of an atlas with no scaling, rows or threshold. Its units stand in for rows."""
    book = read_codebook(path, encoding)
    weights, (n_units, n_features) = book.weights, book.weights.shape
    som = SOM.from_weights(weights, book.shape, topology=book.topology, neighborhood=book.neighborhood)
    named = len(set(book.names)) == n_features
    names = list(book.names) if named else [f"column_{j + 1}" for j in range(n_features)]
    colorings = {"label": _coloring(book)} if any(book.labels) else {}
    units = np.arange(n_units)
    summaries = (UnitSummary.of(units, values, n_units) for values in (weights, weights[:, :0]))
    return {
        "som": som,
        "roles": Roles(names, [], None, list(colorings), {}),
        "encoder": Encoder(names, {}, Scaling.none(n_features), np.ones(n_features)),
        "tallies": Tallies(
            np.zeros_like(units), UnitMeans.of(units, weights, n_units), colorings, *summaries
        ),
        "clustering": cluster_units(weights, som.grid_, weights, hits=np.ones(n_units), method="ward"),
        "n_clusters": 1,
        "made_by": {"table": path.name, "command": "", "versions": versions()},
        "n_rows": 0,
    }


def write(atlas: "Atlas", path: Path) -> None:
    """Write the weights in original units, and each unit's classes of the first label, commonest first."""
    grid = atlas.grid
    labels: list[list[str]] = [[] for _ in range(grid.n_units)]
    for coloring in (atlas.colorings[name] for name in atlas.roles.labels[:1]):
        if coloring.levels and coloring.counts is not None:
            for found, counts in zip(labels, coloring.counts.T, strict=True):
                order = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
                found.extend(coloring.levels[level] for level in order)
    neighborhood = "bubble" if atlas.som.neighborhood == "bubble" else "gaussian"
    shape: Any = (1, *grid.shape) if grid.n_axes == 1 else grid.shape
    unnamed = atlas.features == [f"column_{j + 1}" for j in range(len(atlas.features))]
    names = [] if unnamed else atlas.features
    write_codebook(
        Codebook(atlas.weights.to_numpy(), shape, grid.topology, neighborhood, names, labels), path
    )


def is_lossless(atlas: "Atlas") -> bool:
    """Whether the atlas's codebook measures distances as the atlas does."""
    encoder = atlas.encoder
    plain = encoder.scaling.scale == "none" and not encoder.scaling.transform and not encoder.levels
    return bool(
        plain
        and (encoder.factors == 1).all()
        and atlas.som.metric == "euclidean"
        and not any(atlas.grid.wrap)
    )


def _coloring(book: Codebook) -> Coloring:
    pairs = [(unit, label) for unit, labels in enumerate(book.labels) for label in labels]
    levels = {label: code for code, label in enumerate(dict.fromkeys(label for _, label in pairs))}
    if len(levels) > MAX_CATEGORY_LEVELS:
        raise DataError(
            f"The codebook has {len(levels):,} different labels; the limit is {MAX_CATEGORY_LEVELS:,}."
        )
    units, codes = np.array([(unit, levels[label]) for unit, label in pairs]).T
    return Coloring(ClassTable.of(units, codes, len(book.weights), len(levels)), list(levels))
