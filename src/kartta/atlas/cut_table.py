"""The cuts of a map side by side: as figures, and as the command and the report write them."""

import math
from typing import Any

import numpy as np
import pandas as pd

from kartta.analysis import Trust
from kartta.analysis.verdict import rounded_down
from kartta.limits import MOST_CUTS

_COLUMNS = {"n_clusters": int, "kind": str, "stability": float, "least_overlap": float, "silhouette": float}


def cut_table(verdict: Trust | None) -> pd.DataFrame:
    """A row for each checked cut into 2 to 12."""
    rows = []
    for k, each in sorted(verdict.stabilities.items()) if verdict else ():
        if verdict and k <= MOST_CUTS:
            figures = each.agreement, np.fmin.reduce(each.clusters), verdict.silhouettes.get(k, math.nan)
            rows.append((k, verdict.structure.cut_kind(k), *figures))
    return pd.DataFrame(rows, columns=list(_COLUMNS)).astype(_COLUMNS)


def written_cuts(verdict: Trust | None) -> list[dict[str, Any]]:
    """The same rows, each with a `name`, a `remark`, and its figures as `written`."""
    if verdict is None:
        return []
    rows, writers = [], {"stability": _score, "least_overlap": rounded_down, "silhouette": _score}
    for row in cut_table(verdict).to_dict("records"):
        k = row["n_clusters"]
        remarks = ["found"] * (k == verdict.n_found) + ["steadiest"] * (k == verdict.steadiest)
        written = {key: "–" if math.isnan(row[key]) else write(row[key]) for key, write in writers.items()}
        rows.append({**row, "name": f"{k} {row['kind']}", "remark": ", ".join(remarks), "written": written})
    return rows


def _score(value: float) -> str:
    return f"{value:z.2f}"
