"""What the estimators that are built on a map share."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone
from sklearn.utils.validation import check_is_fitted

from kartta.errors import UsageError
from kartta.estimators.inputs import checked_row_weights, checked_rows
from kartta.estimators.som import SOM


class MapEstimator(BaseEstimator):
    """An estimator that trains a copy of `som`, or a default map, and keeps it as `som_`."""

    som_: SOM

    def __init__(self, som: SOM | None = None) -> None:
        self.som = som

    def set_params(self, **params: Any) -> Self:
        """Set parameters. Those of the map, such as `som__shape`, work with `som=None` too."""
        if params.get("som", self.som) is None and any(name.startswith("som__") for name in params):
            params["som"] = SOM()
        return super().set_params(**params)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _new_map(self) -> SOM:
        if self.som is not None and not isinstance(self.som, SOM):
            raise UsageError(f"som must be a SOM or None, not {self.som!r}.")
        return SOM() if self.som is None else clone(self.som)

    def _fit_map(self, X: ArrayLike, sample_weight: ArrayLike | None) -> tuple[np.ndarray, np.ndarray | None]:
        """Train `som_`, and return the checked rows and their weights."""
        rows = checked_rows(self, X, reset=True)
        row_weights = checked_row_weights(sample_weight, len(rows))
        self.som_ = self._new_map().fit(rows, sample_weight=row_weights)
        return rows, row_weights

    def _rows(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self, "som_")
        return checked_rows(self, X, reset=False)
