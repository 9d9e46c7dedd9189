"""The parts of an atlas from a SOM_PAK codebook, and a codebook from them."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import kartta
from kartta import analysis
from kartta.analysis import ClassTable, UnitMeans, UnitSummary
from kartta.atlas.columns import Roles
from kartta.atlas.origin import origin_of
from kartta.atlas.preprocessing import NumericBlock, Preprocessor
from kartta.atlas.trained_map import TrainedMap
from kartta.atlas.unit_stats import Coloring, UnitStats
from kartta.errors import DataError
from kartta.limits import MAX_CATEGORY_LEVELS
from kartta.tables import SompakCodebook, read_codebook, write_codebook


def read_sompak(path: Path, encoding: str) -> dict[str, Any]:
    """The parts of an atlas with no scaling, rows or threshold. Its units stand in for rows."""
    book = read_codebook(path, encoding)
    weights, (n_units, n_features) = book.weights, book.weights.shape
    som = kartta.SOM.from_weights(weights, book.shape, topology=book.topology, neighborhood=book.neighborhood)
    names = list(book.names) if len(set(book.names)) == n_features else _numbered(n_features)
    colorings = {"label": _coloring(book)} if any(book.labels) else {}
    units, hits = np.arange(n_units), np.zeros(n_units, int)
    trained, untrained = (UnitSummary.of(units, values, n_units) for values in (weights, weights[:, :0]))
    clustering = analysis.cluster_units(weights, som.grid_, weights, hits=np.ones(n_units), method="ward")
    return {
        "map": TrainedMap.of(som),
        "roles": Roles(names, [], None, list(colorings), {}),
        "preprocessor": Preprocessor([NumericBlock.unscaled(names)]),
        "unit_stats": UnitStats(hits, UnitMeans.of(units, weights, n_units), colorings, trained, untrained),
        "clustering": clustering,
        "origin": origin_of(path.name),
    }


def write_sompak(trained: TrainedMap, weights: pd.DataFrame, label: Coloring | None, path: Path) -> None:
    """Write the weights in original units, and each unit's classes of a label, commonest first."""
    grid = trained.grid
    labels: list[list[str]] = [[] for _ in range(grid.n_units)]
    if label and label.levels and label.counts is not None:
        for found, counts in zip(labels, label.counts.T, strict=True):
            order = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
            found.extend(label.levels[level] for level in order)
    neighborhood = "bubble" if trained.neighborhood == "bubble" else "gaussian"
    shape: Any = (1, *grid.shape) if grid.n_axes == 1 else grid.shape
    names = [] if list(weights) == _numbered(weights.shape[1]) else list(weights)
    book = SompakCodebook(weights.to_numpy(), shape, grid.topology, neighborhood, names, labels)
    write_codebook(book, path)


def is_lossless(trained: TrainedMap, preprocessor: Preprocessor) -> bool:
    """Whether a codebook measures distances as this map does."""
    blocks = preprocessor.numeric
    plain = all(b.scaling == "none" and not b.transform and all(b.factors == 1) for b in blocks)
    flat = trained.metric.name == "euclidean" and not any(trained.grid.wrap)
    return plain and flat and not preprocessor.levels


def _numbered(n_features: int) -> list[str]:
    return [f"column_{j + 1}" for j in range(n_features)]


def _coloring(book: SompakCodebook) -> Coloring:
    units = np.repeat(np.arange(len(book.labels)), [len(labels) for labels in book.labels])
    codes, levels = pd.Index([label for labels in book.labels for label in labels]).factorize()
    if len(levels) > MAX_CATEGORY_LEVELS:
        raise DataError(f"The codebook has {len(levels):,} labels; the limit is {MAX_CATEGORY_LEVELS:,}.")
    return Coloring(ClassTable.of(units, codes, len(book.weights), len(levels)), list(levels))
