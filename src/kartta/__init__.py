"""Kohonen networks and self-organizing maps, from a table to an explained map."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from kartta.atlas import Atlas as Atlas
    from kartta.atlas import fit as fit
    from kartta.atlas import load as load
    from kartta.errors import DataError as DataError
    from kartta.errors import KarttaError as KarttaError
    from kartta.errors import UsageError as UsageError
    from kartta.estimators.classifier import SOMClassifier as SOMClassifier
    from kartta.estimators.clusterer import SOMClusterer as SOMClusterer
    from kartta.estimators.competitive import CompetitiveLayer as CompetitiveLayer
    from kartta.estimators.detector import SOMNoveltyDetector as SOMNoveltyDetector
    from kartta.estimators.imputer import SOMImputer as SOMImputer
    from kartta.estimators.regressor import SOMRegressor as SOMRegressor
    from kartta.estimators.som import SOM as SOM
    from kartta.grid import Grid as Grid
    from kartta.tables import read_table as read_table
    from kartta.training.phase import Phase as Phase

__version__ = "0.1.0"

# Names load on first use, so that `kartta --help` does not wait for Numba and scikit-learn.
_HOMES = {
    "Atlas": "atlas",
    "fit": "atlas",
    "load": "atlas",
    "CompetitiveLayer": "estimators.competitive",
    "DataError": "errors",
    "Grid": "grid",
    "Phase": "training.phase",
    "SOM": "estimators.som",
    "SOMClusterer": "estimators.clusterer",
    "KarttaError": "errors",
    "SOMClassifier": "estimators.classifier",
    "SOMImputer": "estimators.imputer",
    "SOMNoveltyDetector": "estimators.detector",
    "SOMRegressor": "estimators.regressor",
    "UsageError": "errors",
    "read_table": "tables",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"kartta.{_HOMES[name]}"), name)
    if name in ("analysis", "course", "plot"):
        return import_module(f"kartta.{name}")
    raise AttributeError(f"module 'kartta' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
