"""What changed: for new rows, the columns blamed and the clusters' shares; for a refit, who moved."""

import re
from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd

from kartta.analysis.summaries import column_means, ratio
from kartta.atlas import Atlas, RowSample
from kartta.report.page import numbers_apart, percent
from kartta.report.rows import trained_columns

_MOST_BLAMED = 8
_ONE_SIDED = 0.9  # the share of values on one side of the training mean that makes a direction


def expected_share(atlas: Atlas) -> float | None:
    """The share of rows that would be novel if nothing had changed; None if it is not known."""
    if atlas.novelty is None or np.isfinite(atlas.novelty.limits[2]):
        return None
    rate = atlas.novelty.false_alarm_rate  # which a model of format version 1 lacks
    return atlas.n_novel / max(atlas.n_rows, 1) if np.isnan(rate) else rate


def blamed_columns(atlas: Atlas, rows: RowSample) -> list[dict[str, Any]]:
    """The columns that the reasons of novel rows name most, and how they have shifted in those rows."""
    stand_for = _novel_rows(rows)
    named = _rows_naming(atlas.preprocessor.columns, rows.assigned["novel_because"][stand_for.index])
    counts = pd.Series({name: stand_for[found].sum() for name, found in named.items()}, dtype=float)
    table, blamed = trained_columns(atlas, rows), []
    for name in counts.nlargest(_MOST_BLAMED).index:
        shift = _level_shift if name in atlas.preprocessor.levels else _mean_shift
        facts = shift(atlas, name, table.loc[named[name]], stand_for[named[name]].to_numpy())
        blamed.append({"name": name, "share": counts[name] / stand_for.sum(), **facts})
    return blamed


def cluster_shares(atlas: Atlas, rows: RowSample) -> list[dict[str, Any]]:
    """Each cluster's share of the new rows and of the training rows; none unless both can be compared."""
    if atlas.n_clusters == 1 or not (atlas.hits.any() and rows.hits.any()):
        return []
    new, old = (np.bincount(atlas.unit_clusters, hits) / hits.sum() for hits in (rows.hits, atlas.hits))
    points = ((100 * new).round() - (100 * old).round()).astype(int).tolist()
    return [
        {"number": n, "new": new[n], "training": old[n], "points": points[n], "size": abs(new[n] - old[n])}
        for n in range(atlas.n_clusters)
    ]


def who_moved(atlas: Atlas) -> dict[str, Any] | None:
    """After a fit like an earlier map: each of its clusters with where the rows went, the most first."""
    if atlas.moves is None:
        return None
    earlier = [
        {
            "name": moves["previous_name"].iloc[0],
            "rows": moves["rows"].sum(),
            "parts": moves[moves["rows"] > 0].sort_values("rows", ascending=False).to_dict("records"),
        }
        for _, moves in atlas.move_table().groupby("previous_cluster")
    ]
    return {"sentences": atlas.moves.sentences(atlas.cluster_names), "earlier": earlier}


def _novel_rows(rows: RowSample) -> pd.Series:
    """For each sampled novel row, how many it stands for. The worst were not drawn, and stand for one."""
    positions = rows.assigned.index[rows.assigned["novel"]]
    drawn = ~positions.isin(rows.most_novel)
    return pd.Series(
        np.where(drawn, (rows.n_novel - len(rows.most_novel)) / max(drawn.sum(), 1), 1), positions
    )


def _rows_naming(columns: list[str], reasons: pd.Series) -> dict[str, list[int]]:
    """For each column, the rows with a reason that starts with its name."""
    names = "|".join(map(re.escape, sorted(columns, key=len, reverse=True)))
    start, named = re.compile(f"(?:^|; )(?:share of )??({names})[ =]"), defaultdict(list)
    for position, reason in reasons.items():
        for name in dict.fromkeys(start.findall(reason)):
            named[name].append(position)
    return named


def _mean_shift(atlas: Atlas, name: str, table: pd.DataFrame, weights: np.ndarray) -> dict[str, str]:
    feature, stats = atlas.features.index(name), atlas.unit_stats.means
    values = atlas.preprocessor.extract(table)[:, feature]
    usual = float(ratio(stats.sums[:, feature].sum(), stats.mass[:, feature].sum()))
    mean, above, below = column_means(np.column_stack([values, values > usual, values < usual]), weights)
    dates = name in atlas.preprocessor.dates
    up, down = ("later", "earlier") if dates else ("higher", "lower")
    shift = up if above >= _ONE_SIDED else down if below >= _ONE_SIDED else "both ways"
    new, training = numbers_apart(mean, usual, dates)
    return {"shift": shift if above + below else "", "new": new, "training": training}


def _level_shift(atlas: Atlas, name: str, table: pd.DataFrame, weights: np.ndarray) -> dict[str, str]:
    """The commonest category in these rows, with its share of them and of the training rows."""
    shares = pd.Series(weights / weights.sum(), table.index).groupby(table[name].astype("string")).sum()
    if shares.empty:
        return {"shift": "", "new": "–", "training": "–"}
    level, coloring = shares.idxmax(), atlas.coloring(name)
    usual = pd.Series(np.asarray(coloring.counts).sum(axis=1), coloring.levels)
    training = percent(usual.get(level, 0) / usual.sum())
    return {"shift": level, "new": percent(shares[level]), "training": training}
