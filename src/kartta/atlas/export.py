"""The parts of an atlas as tables and as plain values."""

import math
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from kartta.analysis import ClassTable, Comparison, Gradient, Profile, Trust
from kartta.tables import join_columns

_TRAIT_KEYS = "name", "effect", "mean", "other_mean"


def ours_first(ours: pd.DataFrame, theirs: pd.DataFrame) -> pd.DataFrame:
    """Our columns and then the user's, which give way where the names clash."""
    joined = join_columns(theirs, ours)
    return joined.iloc[:, np.roll(np.arange(joined.shape[1]), ours.shape[1])]


def cluster_facts(profile: Profile, name: str, size: int) -> dict[str, Any]:
    traits = [{key: getattr(trait, key) for key in _TRAIT_KEYS} for trait in profile.traits]
    facts = {"cluster": profile.cluster, "name": name, "rows": size}
    return facts | {"description": profile.sentence, "traits": traits}


def comparison_facts(comparison: Comparison, finding: str) -> dict[str, Any]:
    facts = asdict(comparison) | {"description": finding}
    del facts["level"]  # its place among the sorted classes would tell of a rare one
    return facts


def verdict_facts(verdict: Trust) -> dict[str, Any]:
    return {
        "headline": verdict.headline,
        "level": verdict.level,
        "case": verdict.case,
        "n_clusters_found": verdict.n_found,
        "n_separate": verdict.n_separate,
        "steadiest_cut": verdict.steadiest,
        "held_out_error": verdict.held_out_error,
        "findings": [finding._asdict() for finding in verdict.findings],
    }


def gradient_facts(gradient: Gradient) -> dict[str, Any]:
    return {"description": gradient.sentence, **gradient._asdict()}


def class_facts(table: ClassTable) -> dict[str, Any]:
    units = {"mixed_units": table.mixed.sum(), "dead_units": table.dead.sum(), "good_units": table.good.sum()}
    return {**units, "separation_error": table.separation_error, "bad_share": table.bad_share}


def plain(data: Any) -> Any:
    """Data as JSON's own types, with None for NaN and the infinities."""
    if isinstance(data, dict):
        return {key: plain(value) for key, value in data.items()}
    if isinstance(data, np.ndarray) and data.dtype.kind == "f":
        return np.where(np.isfinite(data), data.astype(object), np.array(None)).tolist()
    if isinstance(data, np.ndarray | np.generic):
        return plain(data.tolist()) if data.dtype.kind in "fO" else data.tolist()
    if isinstance(data, list | tuple):
        return [plain(value) for value in data]
    return None if isinstance(data, float) and not math.isfinite(data) else data
