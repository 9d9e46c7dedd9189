"""An atlas as tables and as plain values, and the files that hold them."""

import json
import math
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from kartta.analysis.classes import ClassTable
from kartta.atlas.placing import unit_columns
from kartta.errors import UsageError
from kartta.tables import Dialect, join_columns, write_table

if TYPE_CHECKING:
    from kartta.atlas.model import Atlas


def write_results(atlas: "Atlas", folder: Path, suffix: str) -> None:
    """Write the model, the summary and every table but the rows into a staging folder."""
    atlas.save(folder / "model.kartta")
    text = json.dumps(summary(atlas), indent=2, ensure_ascii=False, allow_nan=False)
    (folder / "summary.json").write_text(text + "\n", encoding="utf-8", errors="backslashreplace")
    tables = {"units": unit_table(atlas), "clusters": cluster_table(atlas), "classes": _classes(atlas)}
    for name, table in tables.items():
        if len(table):
            write_table(
                table, folder / f"{name}.{suffix}", atlas.placed.dialect if atlas.placed else Dialect()
            )


def unit_table(atlas: "Atlas") -> pd.DataFrame:
    return _ours_first(
        unit_columns(atlas).iloc[:-1].assign(hits=atlas.hits, u_matrix=atlas.u_matrix), atlas.weights
    )


def cluster_table(atlas: "Atlas") -> pd.DataFrame:
    profiles = atlas.profiles
    ours = {
        "cluster": range(atlas.n_clusters),
        "cluster_name": atlas.cluster_names,
        "rows": atlas.cluster_sizes,
        "share": atlas.cluster_sizes / max(1, atlas.hits.sum()),
        "units": np.bincount(atlas.unit_clusters),
        "stability": atlas.verdict.cluster_stability.round(2) if atlas.verdict else np.nan,
        "description": [profile.sentence for profile in profiles],
        "typical_rows": [", ".join(ids) for ids in atlas.typical_rows],
    }
    return _ours_first(pd.DataFrame(ours), pd.DataFrame([p.means for p in profiles], columns=atlas.features))


def class_table(atlas: "Atlas", column: str) -> pd.DataFrame:
    coloring = atlas.coloring(column)
    if coloring.counts is None:
        raise UsageError(
            f"Column {column!r} holds measurements, not classes; see coloring({column!r}).values."
        )
    return pd.DataFrame(coloring.counts, coloring.levels).rename_axis(index=column, columns="unit")


def summary(atlas: "Atlas") -> dict[str, Any]:
    verdict, colorings = atlas.verdict, atlas.colorings
    facts = {
        "rows": atlas.n_rows,
        "unassigned_rows": atlas.n_unassigned,
        "novel_rows": atlas.n_novel,
        "features": list(atlas.features),
        "shape": atlas.grid.shape,
        "topology": atlas.grid.topology,
        "quantization_error": atlas.quantization_error,
        "topographic_error": atlas.topographic_error,
        "n_clusters": atlas.n_clusters,
        "clusters": _clusters(atlas),
        "verdict": verdict
        and {
            "headline": verdict.headline,
            "level": verdict.level,
            "n_clusters_found": verdict.n_found,
            "held_out_error": verdict.held_out_error,
            "findings": [finding._asdict() for finding in verdict.findings],
        },
        "comparisons": [asdict(comparison) for comparison in atlas.comparisons],
        "classes": {
            name: _separation(c.tally) for name, c in colorings.items() if isinstance(c.tally, ClassTable)
        },
        "columns": [{"name": name, "role": role, "why": why} for name, role, why in atlas.roles.describe()],
        "scale": atlas.encoder.scaling.scale,
        "transform": atlas.encoder.scaling.transform,
        "notes": atlas.notes,
        **atlas.origin,
    }
    return _plain(facts)


def _clusters(atlas: "Atlas") -> list[dict[str, Any]]:
    return [
        {
            "cluster": profile.cluster,
            "name": name,
            "rows": size,
            "description": profile.sentence,
            "traits": [
                {"name": t.name, "effect": t.effect, "mean": t.mean, "other_mean": t.other_mean}
                for t in profile.traits
            ],
        }
        for profile, name, size in zip(atlas.profiles, atlas.cluster_names, atlas.cluster_sizes, strict=True)
    ]


def _separation(table: ClassTable) -> dict[str, Any]:
    units = {"mixed_units": table.mixed.sum(), "dead_units": table.dead.sum(), "good_units": table.good.sum()}
    return {**units, "separation_error": table.separation_error, "bad_share": table.bad_share}


def _classes(atlas: "Atlas") -> pd.DataFrame:
    """The labels' class × unit tables in one, with a row for each count that is not zero."""
    rows = []
    for name in atlas.roles.labels:
        levels, counts = atlas.colorings[name].levels, atlas.colorings[name].counts
        if levels and counts is not None:
            cells = np.argwhere(counts)
            rows += [(name, levels[i], unit, atlas.unit_clusters[unit], counts[i, unit]) for i, unit in cells]
    return pd.DataFrame(rows, columns=["label", "class", "unit", "cluster", "rows"])


def _ours_first(ours: pd.DataFrame, theirs: pd.DataFrame) -> pd.DataFrame:
    joined = join_columns(theirs, ours)
    return joined.iloc[:, np.roll(np.arange(joined.shape[1]), ours.shape[1])]


def _plain(value: Any) -> Any:
    """Lists, dicts and Python's own numbers, with None for NaN."""
    if isinstance(value, dict):
        return {key: _plain(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(entry) for entry in value]
    value = value.item() if isinstance(value, np.generic) else value
    return None if isinstance(value, float) and not math.isfinite(value) else value
