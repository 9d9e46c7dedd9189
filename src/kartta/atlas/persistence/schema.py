"""Every key of a model file, and what it holds. docs/model-file.md says the same in words.

To save a new field, add its key to its record here, and give it a value for older files in `migrations`.
"""

from pathlib import Path
from typing import Any

import numpy as np

from kartta.analysis import ClassTable, Clustering, Novelty, Trust, UnitMeans, UnitSummary
from kartta.analysis.dependence import KINDS
from kartta.analysis.gradients import Axes
from kartta.analysis.novelty.recent import Recent
from kartta.analysis.novelty.relations import Relations
from kartta.analysis.robust import AsinhTransform
from kartta.analysis.stability import Stability
from kartta.atlas.columns import Roles
from kartta.atlas.names import checked_cluster_names
from kartta.atlas.options import SCALES
from kartta.atlas.persistence import codecs as c
from kartta.atlas.persistence.archive import read_archive, write_archive
from kartta.atlas.persistence.codecs import COUNT, FLAG, NUMBER, TEXT, array, optional, record, sequence
from kartta.atlas.persistence.migrations import VERSION, migrated
from kartta.atlas.preprocessing import CategoricalBlock, NumericBlock, Preprocessor
from kartta.atlas.role import Role
from kartta.atlas.trained_map import TrainedMap
from kartta.atlas.transforms import is_transform
from kartta.atlas.unit_stats import Coloring, UnitStats
from kartta.engine import Metric
from kartta.errors import DataError
from kartta.grid import Grid


def _positive(axis: str) -> c.Codec:
    return array(axis).where(lambda values: (values > 0).all())


def _means(*axes: str) -> c.Codec:
    return record(UnitMeans, sums=array(*axes, finite=False), mass=array(*axes))


def _summary(columns: str) -> c.Codec:
    sums = dict.fromkeys(("mass", "sums", "present", "ranks"), array("units", columns, finite=False))
    return record(UnitSummary, hits=array("units"), **sums, rank_moments=array(2, columns))


def _map_keys(trained: TrainedMap) -> dict[str, Any]:
    grid = trained.grid
    return vars(grid) | vars(trained) | {"grid_distance": grid.distance, "metric": trained.metric.name}


def _map(
    *, shape: tuple, topology: str, wrap: tuple, grid_distance: str, metric: str, seed: int, **others: Any
) -> TrainedMap:
    grid = Grid(shape, topology, wrap, grid_distance, seed if topology == "random" else 0)
    return TrainedMap(grid=grid, metric=Metric(metric), seed=seed, **others)


_MAP = record(
    _map,
    **dict.fromkeys(("topology", "grid_distance", "metric", "neighborhood"), TEXT),
    shape=sequence(COUNT, kind=tuple),
    wrap=sequence(FLAG, kind=tuple),
    seed=COUNT,
    weights=array("units", "features"),
).where(lambda trained: len(trained.weights) == trained.grid.n_units and trained.weights.size)
_ROLES = record(
    Roles,
    **dict.fromkeys(("numeric", "categorical", "labels"), sequence(TEXT)),
    id=optional(TEXT),
    others=c.mapping(TEXT, c.choice(Role)),
    n_ignored=COUNT,
)
_TAIL = record(AsinhTransform, low=NUMBER, high=NUMBER, width=NUMBER)
_NUMERIC = record(
    NumericBlock,
    columns=sequence(TEXT, "columns"),
    transform=optional(TEXT.where(is_transform)),
    scaling=c.choice(SCALES),
    centre=array("columns"),
    spread=_positive("columns"),
    factors=_positive("columns"),
    code_bounds=array(2, "columns", finite=False).where(lambda ends: (ends * [[-1], [1]] > 0).all()),
    tails=c.mapping(COUNT, _TAIL.where(lambda tail: np.isfinite(tail).all() and tail.width > 0)),
    shrunk=sequence(COUNT),
    dates=sequence(TEXT),
).where(lambda block: max([-1, *block.tails, *block.shrunk]) < len(block.columns))
_LEVELS = sequence(TEXT, "levels").where(lambda levels: len(set(levels)) == len(levels))
_CATEGORICAL = record(CategoricalBlock, column=TEXT, levels=_LEVELS, factors=_positive("levels"))
_BLOCK = c.one_of(numeric=(NumericBlock, _NUMERIC), categorical=(CategoricalBlock, _CATEGORICAL))
_CLASSES = record(ClassTable, counts=array("levels", "units"))
_TALLY = c.one_of(classes=(ClassTable, _CLASSES), means=(UnitMeans, _means("units")))
_COLORING = record(Coloring, levels=optional(_LEVELS), whole=FLAG, dates=FLAG, tally=_TALLY)
_UNIT_STATS = record(
    UnitStats,
    hits=array("units"),
    means=_means("units", "features"),
    colorings=c.mapping(TEXT, _COLORING),
    trained=_summary("features"),
    untrained=_summary("measurements"),
    ranks_shares=FLAG,
    inflations=c.mapping(COUNT, c.mapping(TEXT, NUMBER.where(lambda factor: factor >= 1))),
)
_CLUSTERING = record(
    Clustering,
    n_found=COUNT,
    n_separate=COUNT,
    leaf_of=array("units"),
    mass=_positive("leaves"),
    cuts=array("cuts", "leaves"),
    merges=array("merges", 2),
    points=array("leaves", "coordinates"),
    kept=array("kept_leaves"),
).where(Clustering.is_whole)
_STABILITY = record(
    Stability,
    clusters=array("clusters", finite=False),
    units=array("units", finite=False),
    rows=NUMBER,
    agreement=NUMBER,
)
_AXES = record(Axes, variances=array("features"), loadings=array("axes", "features"), n_rows=NUMBER)
_VERDICT = record(
    Trust,
    **dict.fromkeys(("n_rows", "n_checked", "n_units", "n_found", "n_separate", "n_clusters"), COUNT),
    **dict.fromkeys(("training_error", "held_out_error", "topographic_error"), NUMBER),
    found_again=sequence(COUNT, kind=tuple),
    stabilities=c.mapping(COUNT, _STABILITY),
    silhouettes=c.mapping(COUNT, NUMBER),
    axes=optional(_AXES.where(lambda axes: (axes.variances >= 0).all())),
    overlap_sought=FLAG,
    lone_columns=c.mapping(COUNT, TEXT),
    dependence=c.choice(KINDS),
    drifting=sequence(TEXT, kind=tuple),
    smaller_shape=sequence(COUNT, kind=tuple),
    smaller_error=NUMBER,
).where(
    lambda trust: (
        1 <= trust.n_separate <= trust.n_found
        and all(len(each.clusters) == k for k, each in trust.stabilities.items())
    )
)
_RELATIONS = record(
    Relations,
    centres=array("modes", "features").where(len),
    scales=_positive("features"),
    precision=array("features", "features"),
    loads=_positive("features"),
    limits=array(2, finite=False),
)
_RECENT = record(
    Recent,
    relations=_RELATIONS,
    **dict.fromkeys(("reach", "longest_runs", "largest_steps"), array("features", finite=False)),
)
_NOVELTY = record(
    Novelty,
    weights=array("references", "features").where(len),
    scales=array("features", finite=False),
    limits=array(3, finite=False),
    loads=optional(_positive("features")),
    focus=optional(_positive("features")),
    relations=optional(_RELATIONS),
    recent=optional(_RECENT),
    false_alarm_rate=NUMBER,
)
_MODEL = record(
    dict,
    map=_MAP._replace(write=lambda trained: _MAP.write(_map_keys(trained))),
    roles=_ROLES,
    preprocessor=record(
        Preprocessor, blocks=sequence(_BLOCK), missing=sequence(TEXT), below_limit=c.mapping(TEXT, NUMBER)
    ),
    unit_stats=_UNIT_STATS,
    clustering=_CLUSTERING,
    cluster_names=c.mapping(COUNT, TEXT).at("names"),
    verdict=optional(_VERDICT),
    novelty=optional(_NOVELTY),
    **dict.fromkeys(("n_clusters", "n_rows", "n_novel"), COUNT),
    **dict.fromkeys(("quantization_error", "topographic_error"), NUMBER),
    codes=c.mapping(TEXT, c.mapping(NUMBER, COUNT)),
    origin=record(dict, table=TEXT, command=TEXT, where=sequence(TEXT), versions=c.mapping(TEXT, TEXT)),
)


def write_model(parts: dict[str, Any], path: Path) -> None:
    """Write the parts of an atlas, given by the names of its fields."""
    write_archive(VERSION, _MODEL.write(parts), path)


def read_model(path: Path) -> dict[str, Any]:
    """The parts of an atlas. Checksums catch damage; the checks here catch a file that is wrongly made."""
    version, document = read_archive(path, VERSION)
    try:
        document = migrated(document, version)
        n_units, n_features = document["map"]["weights"].shape
        return _MODEL.where(_fit_together).read(document, {"units": n_units, "features": n_features})
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError):
        raise DataError(f"{path.name} is not a valid model: its parts do not fit together.") from None


def _fit_together(parts: dict[str, Any]) -> bool:
    roles, preprocessor, stats = parts["roles"], parts["preprocessor"], parts["unit_stats"]
    verdict, k, (n_units, n_features) = parts["verdict"], parts["n_clusters"], parts["map"].weights.shape
    colorings = stats.colorings.values()
    checked_cluster_names({}, parts["names"], k)
    return (
        preprocessor.n_features == n_features
        and sorted(preprocessor.columns) == sorted(roles.trained)
        and set(roles.labels) <= set(stats.colorings)
        and all((each.levels is None) == (each.counts is None) for each in colorings)
        and all(abs(int(level)) < 2**63 for each in colorings if each.whole for level in each.levels)
        and sum(each.levels is None for each in colorings) == stats.untrained.mass.shape[1]
        and 1 <= k <= parts["clustering"].most
        and (verdict is None or (verdict.n_units, verdict.n_clusters) == (n_units, k))
    )
