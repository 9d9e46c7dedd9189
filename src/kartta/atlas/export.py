"""The parts of an atlas as tables and as entries of its summary."""

from typing import Any

import numpy as np
import pandas as pd

from kartta.analysis import ClassTable, Profile, Trust
from kartta.tables import join_columns


def ours_first(ours: pd.DataFrame, theirs: pd.DataFrame) -> pd.DataFrame:
    """Our columns and then the user's, which give way where the names clash."""
    joined = join_columns(theirs, ours)
    return joined.iloc[:, np.roll(np.arange(joined.shape[1]), ours.shape[1])]


def cluster_facts(profile: Profile, name: str, size: int) -> dict[str, Any]:
    keys = "name", "effect", "mean", "other_mean"
    traits = [{key: getattr(trait, key) for key in keys} for trait in profile.traits]
    return {
        "cluster": profile.cluster,
        "name": name,
        "rows": size,
        "description": profile.sentence,
        "traits": traits,
    }


def verdict_facts(verdict: Trust) -> dict[str, Any]:
    return {
        "headline": verdict.headline,
        "level": verdict.level,
        "n_clusters_found": verdict.n_found,
        "held_out_error": verdict.held_out_error,
        "findings": [finding._asdict() for finding in verdict.findings],
    }


def class_facts(table: ClassTable) -> dict[str, Any]:
    units = {"mixed_units": table.mixed.sum(), "dead_units": table.dead.sum(), "good_units": table.good.sum()}
    return {**units, "separation_error": table.separation_error, "bad_share": table.bad_share}
