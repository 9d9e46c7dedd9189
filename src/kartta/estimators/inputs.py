"""Checks on the arrays that estimators are given."""

from typing import Any

import numpy as np
from sklearn.utils.validation import validate_data

from kartta.engine import Source
from kartta.errors import DataError
from kartta.options import check_count


def checked_rows(estimator: Any, X: Any, *, reset: bool) -> np.ndarray:
    """X as a 2-D array of numbers, not copied if it is one. The kernels look for infinity as they go."""
    plain = isinstance(X, np.ndarray) and X.ndim == 2 and X.dtype.kind == "f" and X.size > 0
    if isinstance(X, np.ma.MaskedArray):
        X = X.astype(float).filled(np.nan)
    # scikit-learn's checks take longer than the search for a few rows.
    if (
        plain
        and not reset
        and X.shape[1] == estimator.n_features_in_
        and not hasattr(estimator, "feature_names_in_")
    ):
        return np.asarray(X)
    try:
        return validate_data(estimator, X, reset=reset, dtype="numeric", ensure_all_finite=False)
    except ValueError as error:
        raise DataError(str(error)) from None


def checked_row_weights(sample_weight: Any, n_rows: int) -> np.ndarray | None:
    if sample_weight is None:
        return None
    weights = np.asarray(sample_weight, dtype=float)
    if weights.shape != (n_rows,):
        raise DataError(
            f"sample_weight must hold one number for each of {n_rows} rows, not shape {weights.shape}."
        )
    if not np.isfinite(weights).all() or weights.min() < 0:
        raise DataError("sample_weight must be finite and not negative.")
    if not weights.any():
        raise DataError("Every sample weight is zero, which leaves no row to learn from.")
    return weights


def open_source(estimator: Any, X: Any, sample_weight: Any = None, *, reset: bool = False) -> Source:
    """Check X and its weights, and return the source that suits them and the estimator's device."""
    rows = checked_rows(estimator, X, reset=reset)
    return Source(rows, checked_row_weights(sample_weight, len(rows)), estimator.n_jobs)


def generator(random_state: Any) -> np.random.Generator:
    """A NumPy generator from a seed, None, a Generator or a RandomState."""
    if isinstance(random_state, np.random.RandomState):
        random_state = random_state.randint(2**31 - 1)
    if random_state is not None and not isinstance(random_state, np.random.Generator):
        check_count("random_state", random_state, least=0)
    return np.random.default_rng(random_state)
