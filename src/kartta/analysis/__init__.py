"""Arrays in, arrays out: what a trained map says about its data."""

from importlib import import_module
from typing import Any

# Names load on first use, so that training a map does not import all of them.
_HOMES = {
    "Calibration": "calibration",
    "ClassTable": "classes",
    "Clustering": "clusters",
    "Comparison": "comparisons",
    "Findings": "novelty",
    "Novelty": "novelty",
    "Profile": "profiles",
    "Trait": "profiles",
    "Trust": "trust",
    "UnitMeans": "classes",
    "UnitSummary": "profiles",
    "assess_trust": "trust",
    "calibrate_novelty": "calibration",
    "cluster_units": "clusters",
    "compare_columns": "comparisons",
    "edge_lengths": "quality",
    "profile_clusters": "profiles",
    "typical_rows": "profiles",
    "u_matrix": "quality",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
