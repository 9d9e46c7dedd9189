"""What the estimators that are built on a map share."""

from collections.abc import Callable
from functools import wraps
from typing import Any, Self, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, clone
from sklearn.utils.validation import check_array, check_is_fitted

from kartta.analysis.resampling import fingerprints
from kartta.errors import DataError, UsageError
from kartta.estimators.inputs import checked_row_weights, checked_rows, cpu_source, undone_on_failure
from kartta.estimators.refitting import seed_of
from kartta.estimators.som import SOM
from kartta.training import default_shape
from kartta.training.sparse_stats import stats_of

_MOST_CELLS_TO_MERGE = 2**20
Fit = TypeVar("Fit", bound=Callable[..., Any])


def all_or_nothing(fit: Fit) -> Fit:
    """Make a `fit` that fails leave its estimator as it was."""

    @wraps(fit)
    def guarded(self: Any, *args: Any, **kwargs: Any) -> Any:
        with undone_on_failure(self):
            return fit(self, *args, **kwargs)

    return cast(Fit, guarded)


class MapEstimator(BaseEstimator):
    """An estimator that trains a copy of `som`, or a default map, and keeps it as `som_`."""

    som_: SOM

    def __init__(self, som: SOM | None = None) -> None:
        self.som = som

    def set_params(self, **params: Any) -> Self:
        """Set parameters. Those of the map, such as `som__shape`, work with `som=None` too.

        Parameters
        ----------
        **params
            The new values, by name.

        Returns
        -------
        self
            The estimator.
        """
        if params.get("som", self.som) is None and any(name.startswith("som__") for name in params):
            params["som"] = SOM()
        return super().set_params(**params)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    def _new_map(self) -> SOM:
        if self.som is not None and not isinstance(self.som, SOM):
            raise UsageError(f"som must be a SOM or None, not {self.som!r}.")
        return SOM() if self.som is None else clone(self.som)

    def _fit_map(self, X: ArrayLike, sample_weight: ArrayLike | None) -> tuple[np.ndarray, np.ndarray | None]:
        """Train `som_`, and return the checked rows and their weights."""
        rows = checked_rows(self, X, reset=True)
        row_weights = checked_row_weights(sample_weight, rows.shape[0])
        self.som_ = self._trained(rows, row_weights)
        return rows, row_weights

    def _trained(self, rows: np.ndarray, row_weights: np.ndarray | None, large: bool = False) -> SOM:
        """A map of checked rows, with `labels_` in their order. `large` doubles the default size."""
        som = self._new_map()
        ordered = som.method == "online" or som.phases is not None  # then the order may be meant
        which, weights = (slice(None), row_weights) if ordered else distinct_rows(rows, row_weights)
        taught = rows if isinstance(which, slice) else rows[which]
        if large and som.shape is None and isinstance(som.init, str):
            with cpu_source(taught, weights, som.n_jobs) as source:
                spreads = stats_of(source, som.weighted_metric, seed_of(som)).principal_axes[0]
                som.shape = default_shape(source.n_counted, spreads, bool(np.any(som.wrap)), per_root=10)
        som.fit(taught, sample_weight=weights)
        if isinstance(which, np.ndarray):
            som.labels_ = som.predict(rows)
        return som

    def _units(self, X: ArrayLike) -> np.ndarray:
        rows = self._rows(X)
        return self.som_.predict(rows)

    def _rows(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self, "som_")
        return checked_rows(self, X, reset=False)


def distinct_rows(
    rows: Any, row_weights: np.ndarray | None, codes: np.ndarray | None = None
) -> tuple[np.ndarray | slice, np.ndarray | None]:
    """One of each distinct row, in a fixed order, with the summed weights. A large table stays as it is.

    What is then learned is the same for rows in any order, and for repeated as for weighted ones.
    """
    if rows.shape[0] * rows.shape[1] > _MOST_CELLS_TO_MERGE:
        return slice(None), row_weights
    rows = rows.toarray() if issparse(rows) else rows
    keys = fingerprints(rows if codes is None else np.column_stack([rows, codes]))
    _, first, kinds = np.unique(keys, return_index=True, return_inverse=True)
    weights = np.bincount(kinds, row_weights).astype(float)
    first, weights = first[weights > 0], weights[weights > 0]
    return first, None if (weights == 1).all() else weights


def one_row(row_weights: np.ndarray | None) -> float:
    """The weight that stands for one observation: 1, unless some rows weigh less."""
    return 1 if row_weights is None else float(row_weights[row_weights > 0].min(initial=1))


def checked_targets(y: Any, n_rows: int, **options: Any) -> np.ndarray:
    """y as an array with one entry for each row. `options` are those of scikit-learn's `check_array`."""
    if y is None:
        raise DataError("This estimator requires y to be passed, but the target y is None.")
    try:
        targets = check_array(y, input_name="y", ensure_2d=False, **options)
    except ValueError as error:
        raise DataError(str(error)) from None
    if len(targets) != n_rows:
        raise DataError(f"y must hold one entry for each of {n_rows} rows, not {len(targets)}.")
    return targets
