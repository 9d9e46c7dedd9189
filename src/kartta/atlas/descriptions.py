"""Clusters and classes by their trained columns: profiles and indicator species."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from kartta.analysis import Profile, UnitMeans, UnitSummary, indicator_species, profile_clusters
from kartta.analysis.resampling import INDICATOR_BUDGET
from kartta.analysis.summaries import group_sums
from kartta.atlas.persistence.disclosure import SMALLEST_SHOWN
from kartta.atlas.preprocessing import Preprocessor
from kartta.atlas.training_rows import spans_under, within_rows
from kartta.atlas.unit_stats import UnitStats

_INDICATOR_COLUMNS = ["species", "group", "indval", "specificity", "fidelity", "p_value", "adjusted_p"]


def cluster_profiles(
    stats: UnitStats, unit_clusters: np.ndarray, preprocessor: Preprocessor, features: list[str]
) -> list[Profile]:
    """Without training rows, as in a codebook, the units stand in for them."""
    how = _wording(stats, preprocessor)
    how.update({"hits": stats.hits} if stats.hits.any() else {"fewest": 1})
    return profile_clusters(stats.trained, unit_clusters, features, means=stats.means, **how)


def class_profiles(
    stats: UnitStats, label: str, preprocessor: Preprocessor, features: list[str]
) -> dict[str, Profile]:
    """By class, for those that have enough rows to be told of."""
    rows, levels = stats.rows, stats.colorings[label].levels
    if rows is None or not levels or label not in rows.by_class:
        return {}
    sums, values = rows.by_class[label], within_rows(rows.sampled_features, preprocessor)
    summary = UnitSummary.of(rows.sampled_classes[label], values, len(levels))
    how: dict[str, Any] = _wording(stats, preprocessor) | {"hits": sums.hits, "means": sums.means}
    profiles = profile_clusters(summary, np.arange(len(levels)), features, **how)
    backed = sums.means.mass >= SMALLEST_SHOWN
    return {
        level: replace(
            profile,
            means=tuple(np.where(known, profile.means, np.nan).tolist()),
            traits=tuple(trait for trait in profile.traits if known[trait.column]),
        )
        for level, profile, known in zip(levels, profiles, backed, strict=True)
        if profile.size >= SMALLEST_SHOWN
    }


def indicator_table(
    stats: UnitStats, unit_clusters: np.ndarray, label: str | None, features: list[str], seed: int
) -> pd.DataFrame:
    """Each species with the cluster, or the class of a label, that it indicates best."""
    rows, empty = stats.rows, pd.DataFrame(columns=_INDICATOR_COLUMNS)
    if rows is None or not len(rows.species) or (label is not None and label not in rows.by_class):
        return empty
    if label is None:
        sums, homes, groups = rows.by_unit, unit_clusters, np.append(unit_clusters, -1)[rows.sampled_units]
        names: Sequence = range(unit_clusters.max() + 1)
    else:
        sums, groups = rows.by_class[label], rows.sampled_classes[label]
        homes, names = np.arange(len(sums.hits)), stats.colorings[label].levels or []
    sizes = group_sums(sums.hits, homes)
    if np.count_nonzero(sizes) < 2:
        return empty
    means = UnitMeans(sums.means.sums[:, rows.species], sums.means.mass[:, rows.species])
    totals = np.array([group_sums(part, homes) for part in (means.sums, sums.present, means.mass)])
    tested = INDICATOR_BUDGET.positions(len(groups), len(rows.species), seed)
    abundances = rows.sampled_features[np.ix_(tested, rows.species)]
    found = indicator_species(abundances, groups[tested], seed=seed, totals=totals)
    table = pd.DataFrame(found._asdict()).assign(species=[features[n] for n in rows.species]).dropna()
    table["adjusted_p"] = _false_discovery_rates(table["p_value"].to_numpy())
    table = table[sizes[table["group"]] >= SMALLEST_SHOWN]
    table = table.sort_values(["group", "indval"], ascending=[True, False], ignore_index=True)
    return table.assign(group=[names[n] for n in table["group"]])[_INDICATOR_COLUMNS]


def _false_discovery_rates(p_values: np.ndarray) -> np.ndarray:
    """Benjamini and Hochberg's. Under Holm's method, 999 shuffles could not single out one of 50 species."""
    order = np.argsort(-p_values)
    rates = np.minimum.accumulate(p_values[order] * len(order) / np.arange(len(order), 0, -1))
    return rates[np.argsort(order)]


def _wording(stats: UnitStats, preprocessor: Preprocessor) -> dict[str, Any]:
    spans = spans_under("hellinger", preprocessor) if stats.ranks_shares else []
    how = {"dates": preprocessor.dates, "owners": preprocessor.owners}
    return how | {
        "shares": spans,
        "curves": spans_under("correlation", preprocessor),
        "fewest": SMALLEST_SHOWN,
    }
