"""The files that the command writes for an atlas."""

import json
from pathlib import Path

import numpy as np
import pandas as pd

from kartta.atlas.atlas import Atlas
from kartta.atlas.export import ours_first
from kartta.days import date_column
from kartta.tables import Dialect, write_table


def write_results(atlas: Atlas, folder: Path, suffix: str) -> None:
    """Write the model, the summary and every table but the rows into a staging folder."""
    atlas.save(folder / "model.kartta")
    text = json.dumps(atlas.summary(), indent=2, ensure_ascii=False, allow_nan=False)
    (folder / "summary.json").write_text(text + "\n", encoding="utf-8", errors="backslashreplace")
    tables = {"units": atlas.unit_table(), "clusters": atlas.cluster_table(), "classes": _classes(atlas)}
    labels = [name for name in atlas.roles.labels if atlas.colorings[name].levels]
    tables |= {"comparisons": atlas.comparison_table(), "indicators": _indicators(atlas, labels)}
    tables |= {"shares": _shares(atlas, labels), "class_profiles": _class_profiles(atlas, labels)}
    tables |= {"moves": atlas.move_table(), "shapes": atlas.shape_table()}
    dialect = atlas.sample.dialect if atlas.sample else Dialect()
    for name, table in tables.items():
        if len(table):
            write_table(table, folder / f"{name}.{suffix}", dialect)
    if atlas.sample and (timeline := atlas.sample.timeline):
        write_table(timeline.episodes, folder / f"episodes.{suffix}", dialect)
        write_table(timeline.state_table(atlas.unit_clusters), folder / f"states.{suffix}", dialect)


def _indicators(atlas: Atlas, labels: list[str]) -> pd.DataFrame:
    """Those of the clusters, and then of each label's classes."""
    found = [atlas.indicator_table(by).assign(by=by or "cluster") for by in [None, *labels]]
    table = _stacked(found)
    return table[["by", *found[0].columns[:-1]]].astype({"group": str}) if len(table) else table


def _shares(atlas: Atlas, labels: list[str]) -> pd.DataFrame:
    """Each class's rows on the map, and the share of them in each cluster."""
    parts = []
    for name in labels if atlas.n_rows and atlas.n_clusters > 1 else ():
        shares, rows = atlas.share_table(name), atlas.class_table(name).sum(axis=1).to_numpy()
        ours = pd.DataFrame({"label": name, "class": shares.index, "rows": rows})
        parts.append(ours_first(ours, shares.reset_index(drop=True)))
    return _stacked(parts)


def _class_profiles(atlas: Atlas, labels: list[str]) -> pd.DataFrame:
    """Each class's size, description and means in original units."""
    found = [(name, *each) for name in labels for each in atlas.class_profiles(name).items()]
    ours = [(name, level, profile.size, profile.sentence) for name, level, profile in found]
    means = pd.DataFrame([profile.means for *_, profile in found], columns=atlas.features, dtype=float)
    for name in atlas.preprocessor.dates:
        means[name] = date_column(means[name])
    return ours_first(pd.DataFrame(ours, columns=["label", "class", "rows", "description"]), means)


def _stacked(tables: list[pd.DataFrame]) -> pd.DataFrame:
    filled = [table for table in tables if len(table)]
    return pd.concat(filled, ignore_index=True) if filled else pd.DataFrame()


def _classes(atlas: Atlas) -> pd.DataFrame:
    """The labels' class × unit tables in one, with a row for each count that is not zero."""
    rows = []
    for name in atlas.roles.labels:
        levels, counts = atlas.colorings[name].levels, atlas.colorings[name].counts
        if levels and counts is not None:
            cells = np.argwhere(counts)
            rows += [(name, levels[i], unit, atlas.unit_clusters[unit], counts[i, unit]) for i, unit in cells]
    return pd.DataFrame(rows, columns=["label", "class", "unit", "cluster", "rows"])
