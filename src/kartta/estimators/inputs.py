"""From what an estimator is given to checked rows in a source."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.utils.validation import validate_data

from kartta.engine import AnySource, Source
from kartta.engine.sparse_source import SparseSource, canonical
from kartta.errors import DataError, UsageError
from kartta.estimators.objects import Matrix, is_a, unpacked
from kartta.options import check_count
from kartta.wording import option


def checked_rows(estimator: Any, X: Any, *, reset: bool) -> Any:
    """X as a 2-D array of numbers or a CSR array, not copied if it is one.

    In dense rows, the kernels look for infinity as they go.
    """
    X = X if type(X) is np.ndarray else unpacked(X, sparse=True)
    values, names = X[:2] if isinstance(X, Matrix) else (X, None)
    if issparse(values):
        return _checked_sparse(estimator, values, names, reset)
    X = in_memory(X)
    plain = isinstance(X, np.ndarray) and X.ndim == 2 and X.dtype.kind == "f" and X.size > 0
    # scikit-learn's checks take longer than the search for a few rows.
    if (
        plain
        and not reset
        and X.shape[1] == estimator.n_features_in_
        and not hasattr(estimator, "feature_names_in_")
    ):
        return np.asarray(X)
    if hasattr(X, "iloc") and X.ndim == 2:
        X = _numeric_frame(X)
    elif isinstance(X, np.ndarray) and X.dtype.kind in "mM":
        raise DataError("The data holds dates or times; turn them into numbers first.")
    try:
        return validate_data(estimator, X, reset=reset, dtype="numeric", ensure_all_finite=False)
    except ValueError as error:
        raise DataError(str(error)) from None


def _checked_sparse(estimator: Any, X: Any, names: Any, reset: bool) -> Any:
    if not estimator.__sklearn_tags__().input_tags.sparse:
        raise DataError(f"{type(estimator).__name__} does not take sparse rows; make them dense first.")
    if X.ndim != 2 or 0 in X.shape or X.dtype.kind not in "biuf":
        raise DataError(f"Sparse data must be rows and columns of real numbers, not {X.shape} of {X.dtype}.")
    _check_columns(estimator, X.shape[1], names, reset)
    return canonical(X)


def _check_columns(estimator: Any, n_columns: int, names: Any, reset: bool) -> None:
    row = np.zeros((1, n_columns))
    checked_rows(estimator, row if names is None else pd.DataFrame(row, columns=names), reset=reset)


def in_memory(X: Any) -> Any:
    """Another library's container as an array or a DataFrame."""
    if type(X) is np.ndarray:
        return X
    X = unpacked(X)
    if isinstance(X, Matrix):
        return X.frame() if X.columns else np.asarray(X.values)
    if _is_lazy(X):
        return unpacked(X.compute())
    return X.to_pandas() if is_a(X, "pyarrow", "Table") else X


def _is_lazy(X: Any) -> bool:
    return hasattr(X, "__dask_graph__")


def _numeric_frame(frame: Any) -> Any:
    for position, dtype in enumerate(frame.dtypes):
        if dtype.kind in "biufc":
            continue
        column = frame.iloc[:, position]
        refusal = DataError(
            f"Column {column.name!r} holds text or dates; leave it out, or turn it into numbers."
        )
        if dtype.kind in "mM":
            raise refusal
        try:
            values = column.astype(object).where(column.notna(), np.nan).astype(float)
        except (TypeError, ValueError):
            raise refusal from None
        frame = frame.copy(deep=False)
        frame.isetitem(position, values)
    return frame


@contextmanager
def undone_on_failure(estimator: Any) -> Iterator[None]:
    """Leave an estimator as it was if the block fails, rather than with old weights for new columns."""
    before = dict(vars(estimator))
    try:
        yield
    except BaseException:
        estimator.__dict__ = before
        raise


def checked_row_weights(sample_weight: Any, n_rows: int) -> np.ndarray | None:
    if sample_weight is None:
        return None
    weights = np.asarray(sample_weight, dtype=float)
    if weights.shape != (n_rows,):
        raise DataError(
            f"sample_weight must hold one number for each of {n_rows} rows, not shape {weights.shape}."
        )
    _check_weight_range(weights.min(), weights.max())
    return weights


def open_source(
    estimator: Any, X: Any, sample_weight: Any = None, *, reset: bool = False, keep: bool = False
) -> AnySource:
    """Check X and its weights, and return the source that suits them. `keep` announces several passes."""
    X = X if type(X) is np.ndarray else unpacked(X, sparse=True)
    values, names = X[:2] if isinstance(X, Matrix) else (X, None)
    if _is_lazy(values):
        return _dask_source(estimator, values, names, sample_weight, reset, keep)
    rows = checked_rows(estimator, X, reset=reset)
    return array_source(estimator, rows, checked_row_weights(sample_weight, rows.shape[0]))


def cpu_source(rows: Any, row_weights: np.ndarray | None, n_jobs: int | None) -> Source:
    """Checked rows, dense or sparse, as a source on the CPU."""
    return (SparseSource if issparse(rows) else Source)(rows, row_weights, n_jobs)


def array_source(estimator: Any, rows: Any, row_weights: np.ndarray | None) -> Source:
    """Checked rows as a source on the estimator's device."""
    device = estimator.device
    if isinstance(device, str) and device == "cpu":
        return cpu_source(rows, row_weights, estimator.n_jobs)
    if not re.fullmatch(r"cpu|cuda(:\d+)?", str(device)):
        raise UsageError(f"{option('device')} must be 'cpu', 'cuda' or 'cuda:N', not {device!r}.")
    if issparse(rows):
        raise UsageError("Sparse rows are searched on the CPU; leave device as 'cpu'.")
    if not find_spec("torch"):
        raise UsageError(f"{option('device', device)} needs PyTorch; install kartta with its 'gpu' extra.")
    from kartta.engine.torch_source import TorchSource

    return TorchSource(rows, row_weights, estimator.n_jobs, device)


def _dask_source(
    estimator: Any, X: Any, names: Any, sample_weight: Any, reset: bool, keep: bool
) -> AnySource:
    import dask.array as da

    from kartta.engine.dask_source import DaskSource

    if estimator.device != "cpu":
        raise UsageError("A Dask collection is searched on its workers' CPUs; leave device as 'cpu'.")
    if X.ndim != 2 or not X.shape[1] >= 1:
        raise DataError("The data must have two dimensions and a known number of columns, at least one.")
    is_frame = hasattr(X, "columns")
    if any(dtype.kind not in "biuf" for dtype in (X.dtypes if is_frame else [X.dtype])):
        raise DataError("Every column of the data must hold real numbers.")
    if issparse(X._meta):
        raise DataError("Sparse rows cannot be spread over Dask workers; compute() them first.")
    _check_columns(estimator, X.shape[1], X.columns if is_frame else names, reset)
    if is_frame:
        X = X.astype(np.float32 if all(X.dtypes == np.float32) else float).to_dask_array()
    elif isinstance(X._meta, np.ma.MaskedArray):
        X = da.map_blocks(unpacked, X, meta=unpacked(X._meta))
    if is_a(sample_weight, "xarray", "DataArray"):
        sample_weight = sample_weight.data
    if _is_lazy(sample_weight):
        sample_weight = sample_weight.to_dask_array() if hasattr(sample_weight, "index") else sample_weight
        _check_weight_range(float(sample_weight.min()), float(sample_weight.max()))
    elif sample_weight is not None:
        sample_weight = checked_row_weights(sample_weight, np.size(sample_weight))
    return DaskSource(X, sample_weight, keep)


def _check_weight_range(low: float, high: float) -> None:
    if not 0 <= low <= high < np.inf:
        raise DataError("sample_weight must be finite and not negative.")
    if high == 0:
        raise DataError("Every sample weight is zero, which leaves no row to learn from.")


def generator(random_state: Any) -> np.random.Generator:
    """A NumPy generator from a seed, None, a Generator or a RandomState."""
    if isinstance(random_state, np.random.RandomState):
        random_state = random_state.randint(2**31 - 1)
    if random_state is not None and not isinstance(random_state, np.random.Generator):
        check_count("random_state", random_state, least=0)
    return np.random.default_rng(random_state)
