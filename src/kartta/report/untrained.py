"""The columns that the map did not train on, in words: their figures by cluster, and how far they differ."""

from typing import Any

import numpy as np
import pandas as pd

from kartta.analysis.classes import UnitMeans
from kartta.analysis.comparisons import Comparison
from kartta.analysis.summaries import group_sums, ratio
from kartta.atlas import Atlas
from kartta.atlas.persistence.disclosure import SMALLEST_SHOWN
from kartta.atlas.untrained import UNDECIDED, is_undecided, telling
from kartta.days import written_dates
from kartta.report.layers import pooled_levels
from kartta.report.page import number, percent

_MOST_LABELS, _MOST_COLUMNS, _MOST_CLASSES = 4, 6, 3
_LEAST_CLASS_SHARE, _LEVEL = 0.1, 0.05


def facts_by_cluster(atlas: Atlas, fewest: int, with_medians: bool) -> list[list[dict[str, Any]]]:
    """For each cluster's card, the first labels and the columns that differ most."""
    (clear, undecided), labels = telling(atlas.comparisons, atlas.roles), atlas.roles.labels
    tests = {test.name: test for test in clear}
    names = [*labels[:_MOST_LABELS], *tests, *(test.name for test in undecided)]
    names = list(dict.fromkeys(names))[:_MOST_COLUMNS]
    facts: list[list[dict[str, Any]]] = [[] for _ in range(atlas.n_clusters)]
    for name in names if atlas.n_clusters > 1 else ():
        ends = {}
        if atlas.colorings[name].levels is None:
            dates, figures = atlas.colorings[name].dates, _figures(atlas, name, with_medians)
            texts = _averages(figures, dates)
            if test := tests.get(name):
                ends = _ends(test, figures["mean"], dates)
        else:
            texts = _commonest(atlas, name, fewest if name in labels else SMALLEST_SHOWN)
        for n, text in enumerate(texts):
            facts[n] += [{"name": name, "text": text, "end": ends.get(n)}] if text else []
    return facts


def differences(atlas: Atlas, fewest: int) -> dict[str, str]:
    """How far each column differs by cluster, in the words of Cohen's bounds for a correlation, and where."""
    texts = {}
    for test in atlas.comparisons:
        p, effect = test.adjusted_p, test.effect
        degree = "strongly" if effect >= 0.5 else "moderately" if effect >= 0.3 else "slightly"
        undecided = is_undecided(test, len(atlas.comparisons))
        is_seen = p < _LEVEL or undecided
        words = f"Differs {degree} by cluster" if is_seen else "No clear difference by cluster"
        chance = ("p < 0.001" if p < 0.001 else f"p = {p:.3f}").replace(" ", "\N{NO-BREAK SPACE}")
        where = standing_out(atlas, test, fewest) if is_seen else ""
        where = f": {where}" * bool(where)
        if undecided:
            texts[test.name] = f"{words} in these rows ({effect:.2f}){where}. But {UNDECIDED} ({chance})"
        else:
            texts[test.name] = f"{words} ({effect:.2f}, {chance}){where}"
    return texts


def standing_out(atlas: Atlas, test: Comparison, fewest: int) -> str:
    """Where a column is highest; nothing if that names a class which too few rows there have."""
    if test.level is not None:
        counts = np.asarray(atlas.colorings[test.name].counts)[test.level]
        least = fewest if test.name in atlas.roles.labels else SMALLEST_SHOWN
        if counts[atlas.unit_clusters == test.highest].sum() < least:
            return ""
    return atlas.differences[test.name]


def _figures(atlas: Atlas, name: str, with_medians: bool) -> pd.DataFrame:
    """A median takes a pass over all rows, which the sums by cell spare where only the mean is wanted."""
    tally = atlas.colorings[name].tally
    if with_medians or atlas.unit_stats.rows is None or not isinstance(tally, UnitMeans):
        return atlas.by_cluster(name)[["mean", "median"][: 1 + with_medians]]
    sums, mass = (group_sums(part, atlas.unit_clusters) for part in (tally.sums, tally.mass))
    return pd.DataFrame({"mean": np.where(mass >= SMALLEST_SHOWN, ratio(sums, mass), np.nan)})


def _ends(test: Comparison, means: pd.Series, dates: bool) -> dict[int, str]:
    """Words for the clusters that are highest and lowest, both in the test's ranks and in the means shown."""
    words = ("latest", "earliest") if dates else ("highest", "lowest")
    ends = zip((test.highest, test.lowest), (means.max(), means.min()), words, strict=True)
    return {cluster: word for cluster, mean, word in ends if means[cluster] == mean}


def _averages(figures: pd.DataFrame, dates: bool) -> list[str]:
    """As in "mean 41, median 38"."""
    kinds = list(figures)
    written = {kind: (written_dates if dates else _apart)(figures[kind].to_numpy()) for kind in kinds}
    return [
        ", ".join(f"{kind} {written[kind][n]}" for kind in kinds if not np.isnan(figures[kind].iloc[n]))
        for n in range(len(figures))
    ]


def _apart(values: np.ndarray) -> list[str]:
    """Rounded to three digits, or more if the values lie close together."""
    known = values[np.isfinite(values)]
    spread = np.ptp(known) if len(known) else 0
    digits = int(np.clip(np.log10(np.abs(known).max() / spread) + 2, 3, 10)) if spread else 3
    return [number(float(f"{value:.{digits}g}"), digits) for value in values]


def _commonest(atlas: Atlas, name: str, fewest: int) -> list[str]:
    """For each cluster, its commonest classes, as in "riffle (70%), pool (25%)"."""
    coloring = atlas.colorings[name]
    counts, levels = pooled_levels(coloring, fewest, len(coloring.levels or []))
    are_exact, texts = atlas.by_cluster(name).notna().any(axis=1), []
    for inside, is_exact in zip(group_sums(counts.T, atlas.unit_clusters), are_exact, strict=True):
        shares, top = ratio(inside, inside.sum()), np.argsort(-inside, kind="stable")[:_MOST_CLASSES]
        common = (shares[top] >= _LEAST_CLASS_SHARE) | (len(levels) == 2)  # a response rate can be low
        shown = top[common & (inside[top] >= max(fewest, 1)) & is_exact]
        texts.append(", ".join(f"{levels[level]} ({percent(shares[level])})" for level in shown))
    return texts
