"""The files that the command writes for an atlas."""

import json
from pathlib import Path

import numpy as np
import pandas as pd

from kartta.atlas.atlas import Atlas
from kartta.tables import Dialect, write_table


def write_results(atlas: Atlas, folder: Path, suffix: str) -> None:
    """Write the model, the summary and every table but the rows into a staging folder."""
    atlas.save(folder / "model.kartta")
    text = json.dumps(atlas.summary(), indent=2, ensure_ascii=False, allow_nan=False)
    (folder / "summary.json").write_text(text + "\n", encoding="utf-8", errors="backslashreplace")
    tables = {"units": atlas.unit_table(), "clusters": atlas.cluster_table(), "classes": _classes(atlas)}
    dialect = atlas.sample.dialect if atlas.sample else Dialect()
    for name, table in tables.items():
        if len(table):
            write_table(table, folder / f"{name}.{suffix}", dialect)
    if atlas.sample and (timeline := atlas.sample.timeline):
        write_table(timeline.episodes, folder / f"episodes.{suffix}", dialect)
        write_table(timeline.state_table(atlas.unit_clusters), folder / f"states.{suffix}", dialect)


def _classes(atlas: Atlas) -> pd.DataFrame:
    """The labels' class × unit tables in one, with a row for each count that is not zero."""
    rows = []
    for name in atlas.roles.labels:
        levels, counts = atlas.colorings[name].levels, atlas.colorings[name].counts
        if levels and counts is not None:
            cells = np.argwhere(counts)
            rows += [(name, levels[i], unit, atlas.unit_clusters[unit], counts[i, unit]) for i, unit in cells]
    return pd.DataFrame(rows, columns=["label", "class", "unit", "cluster", "rows"])
