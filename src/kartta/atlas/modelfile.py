"""An atlas as a document of plain values and arrays, and back. docs/model-file.md is its specification."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from kartta.analysis.classes import ClassTable, UnitMeans
from kartta.analysis.clusters import Clustering
from kartta.analysis.novelty import Novelty
from kartta.analysis.profiles import UnitSummary
from kartta.analysis.robust import AsinhTransform
from kartta.analysis.verdict import Trust
from kartta.atlas.archive import read_archive, write_archive
from kartta.atlas.features import Encoder
from kartta.atlas.names import checked_cluster_names
from kartta.atlas.pooling import pooled
from kartta.atlas.roles import Roles
from kartta.atlas.scaling import Scaling
from kartta.atlas.settings import SCALES, TRANSFORMS
from kartta.atlas.tallies import Coloring, Tallies
from kartta.errors import DataError
from kartta.estimators.som import SOM

if TYPE_CHECKING:
    from kartta.atlas.model import Atlas

_MAP_PARAMETERS = ("topology", "grid_distance", "metric", "neighborhood")


def write(atlas: "Atlas", path: Path) -> None:
    som, scaling, tallies = atlas.som, atlas.encoder.scaling, pooled(atlas)
    document = {
        "map": {
            **{name: getattr(som, name) for name in _MAP_PARAMETERS},
            **{name: getattr(atlas.grid, name) for name in ("shape", "wrap", "seed")},
            "weights": som.weights_,
        },
        "roles": asdict(atlas.roles),
        "levels": atlas.encoder.levels,
        "missing": atlas.encoder.missing,
        "factors": atlas.encoder.factors,
        "scaling": {**vars(scaling), "squeezes": [[j, *squeeze] for j, squeeze in scaling.squeezes.items()]},
        "hits": tallies.hits,
        **{name: vars(getattr(tallies, name)) for name in ("means", "trained", "untrained")},
        "colorings": [
            {"name": name, "levels": coloring.levels, "whole": coloring.whole, **vars(coloring.tally)}
            for name, coloring in tallies.colorings.items()
        ],
        "clustering": atlas.clustering.arrays(),
        "cluster_names": list(atlas.names.items()),
        "trust": atlas.trust and atlas.trust.to_dict(),
        "novelty": atlas.novelty and vars(atlas.novelty),
        "errors": np.array(atlas.errors),
        **{name: getattr(atlas, name) for name in ("n_clusters", "n_rows", "n_novel")},
        "origin": atlas.made_by,
    }
    write_archive(document, path)


def read(path: Path) -> dict[str, Any]:
    """The fields of the atlas. Checksums catch damage; the checks here catch a file that is wrongly made."""
    document = read_archive(path)
    try:
        return _fields(document)
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError):
        raise DataError(f"{path.name} is not a valid model: its parts do not fit together.") from None


def _fields(document: dict[str, Any]) -> dict[str, Any]:
    saved, roles = document["map"], _roles(document["roles"])
    parameters = {name: saved[name] for name in _MAP_PARAMETERS}
    som = SOM.from_weights(
        saved["weights"],
        tuple(saved["shape"]),
        wrap=tuple(saved["wrap"]),
        random_state=saved["seed"],
        **parameters,
    )
    n_units, n_features = som.weights_.shape
    encoder, tallies = _encoder(document, roles), _tallies(document, n_units, n_features)
    clustering, k = Clustering.from_arrays(document["clustering"]), document["n_clusters"]
    trust = None if document["trust"] is None else Trust.from_dict(document["trust"])
    origin, counts = document["origin"], {name: int(document[name]) for name in ("n_rows", "n_novel")}
    _require(len(encoder.names) == n_features and len(clustering.cut(k)) == n_units and k is not None)
    _require(set(roles.labels) <= set(tallies.colorings) and (trust is None or trust.n_units == n_units))
    _texts([origin["table"], origin["command"], *origin["versions"].values()])
    return {
        "som": som,
        "roles": roles,
        "encoder": encoder,
        "tallies": tallies,
        "clustering": clustering,
        "n_clusters": k,
        "names": checked_cluster_names({}, dict(document["cluster_names"]), k),
        "trust": trust,
        "novelty": None if document["novelty"] is None else _novelty(document["novelty"], n_features),
        "errors": tuple(_array(document["errors"], 2, finite=False).tolist()),
        "made_by": origin,
        **counts,
    }


def _roles(saved: dict[str, Any]) -> Roles:
    lists = {name: _texts(saved[name]) for name in ("numeric", "categorical", "labels")}
    _texts([*saved["others"].values(), "" if saved["id"] is None else saved["id"]])
    roles = Roles(**lists, id=saved["id"], others=saved["others"], n_ignored=int(saved["n_ignored"]))
    _require(len(set(roles.trained)) == len(roles.trained))
    return roles


def _encoder(document: dict[str, Any], roles: Roles) -> Encoder:
    saved, n = document["scaling"], len(roles.numeric)
    squeezes = {j: AsinhTransform(*map(float, _array(np.array(ends), 3))) for j, *ends in saved["squeezes"]}
    centre, spread = _array(saved["centre"], n), _array(saved["spread"], n)
    scaling = Scaling(saved["scale"], saved["transform"], centre, spread, squeezes, list(saved["shrunk"]))
    levels = {name: _texts(document["levels"][name]) for name in roles.categorical}
    factors = _array(document["factors"], n + sum(map(len, levels.values())))
    _require(all(type(j) is int and 0 <= j < n for j in [*squeezes, *scaling.shrunk]))
    _require(all(size > 0 for size in [*spread, *factors, *(squeeze.width for squeeze in squeezes.values())]))
    _require(all(len(set(found)) == len(found) for found in levels.values()))
    _require(scaling.scale in SCALES and scaling.transform in TRANSFORMS)
    return Encoder(roles.numeric, levels, scaling, factors, _texts(document["missing"]))


def _tallies(document: dict[str, Any], n_units: int, n_features: int) -> Tallies:
    def means(saved: dict[str, Any], *shape: int) -> UnitMeans:
        return UnitMeans(*(_array(saved[name], *shape, finite=False) for name in ("sums", "mass")))

    def summary(saved: dict[str, Any], width: int) -> UnitSummary:
        shapes = {"hits": (n_units,), "rank_moments": (2, width)}
        return UnitSummary(
            **{name: _array(saved[name], *shapes.get(name, (n_units, width)), finite=False) for name in saved}
        )

    colorings = {}
    for saved in document["colorings"]:
        (name,), levels = _texts([saved["name"]]), saved["levels"]
        if levels is None:
            colorings[name] = Coloring(means(saved, n_units))
        else:
            table = ClassTable(_array(saved["counts"], len(_texts(levels)), n_units))
            whole = bool(saved["whole"]) and all(abs(int(level)) < 2**63 for level in levels)
            colorings[name] = Coloring(table, levels, whole)
    n_untrained = sum(coloring.levels is None for coloring in colorings.values())
    summaries = summary(document["trained"], n_features), summary(document["untrained"], n_untrained)
    hits = _array(document["hits"], n_units)
    return Tallies(hits, means(document["means"], n_units, n_features), colorings, *summaries)


def _novelty(saved: dict[str, Any], n_features: int) -> Novelty:
    weights = _array(saved["weights"], max(1, len(saved["weights"])), n_features)
    scales, limits = (
        _array(saved["scales"], n_features, finite=False),
        _array(saved["limits"], 3, finite=False),
    )
    return Novelty(weights, scales, limits)


def _array(value: Any, *shape: int, finite: bool = True) -> np.ndarray:
    _require(
        isinstance(value, np.ndarray) and value.shape == shape and (not finite or np.isfinite(value).all())
    )
    return value


def _texts(values: Any) -> list[str]:
    _require(isinstance(values, list) and all(isinstance(value, str) for value in values))
    return values


def _require(condition: object) -> None:
    if not condition:
        raise ValueError
