"""Other libraries' containers as rows and columns. None of those libraries is imported."""

import sys
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from kartta.errors import DataError
from kartta.limits import MAX_DENSE_CELLS


class Matrix(NamedTuple):
    """Values in NumPy, Dask or SciPy, the columns' names if they have any, and what describes each row."""

    values: Any
    columns: list[str] | None
    annotations: pd.DataFrame

    def frame(self) -> pd.DataFrame:
        """The values in memory, under their row and column names."""
        return pd.DataFrame(np.asarray(self.values), self.annotations.index, self.columns, copy=False)


def unpacked(source: Any, sparse: bool = False) -> Any:
    """xarray and AnnData as a `Matrix` or a DataFrame, Polars as Arrow, and masked data filled.

    Sparse data is written out unless `sparse` is true and all that it leaves out is zero.
    """
    if is_a(source, "xarray", "Dataset"):
        return _from_dataset(source)
    if is_a(source, "xarray", "DataArray"):
        return _from_data_array(source)
    if is_a(source, "anndata", "AnnData"):
        return _from_anndata(source, sparse)
    if is_a(source, "polars", "DataFrame", "LazyFrame", "Series"):
        table = source.to_frame() if is_a(source, "polars", "Series") else source
        return table.lazy().collect().to_arrow()
    if is_a(source, "pyarrow", "RecordBatch", "RecordBatchReader"):
        return sys.modules["pyarrow"].table(source)
    if isinstance(source, pd.DataFrame):
        if sparse and source.size and all(map(_leaves_out_zeros, source.dtypes)):
            names = list(source.columns) if all(isinstance(name, str) for name in source.columns) else None
            return Matrix(source.sparse.to_coo(), names, pd.DataFrame(index=source.index))
        return _dense(source)
    if _is_sparse(source) and not sparse:
        _check_dense(
            source.shape, "Select some rows or columns, or give them to SOM, which keeps them sparse."
        )
        return source.toarray()
    if isinstance(source, np.ma.MaskedArray):
        if source.dtype.kind not in "biuf":
            return pd.DataFrame(source)
        return np.where(np.ma.getmaskarray(source), np.nan, source.data)
    return source


def is_a(source: object, module: str, *classes: str) -> bool:
    """Whether this is one of a library's classes, which it cannot be unless the library is loaded."""
    return isinstance(source, tuple(getattr(sys.modules.get(module), name, ()) for name in classes))


def _is_sparse(source: object) -> bool:
    return is_a(source, "scipy.sparse", "sparray", "spmatrix")


def _from_dataset(dataset: Any) -> Matrix | pd.DataFrame:
    """Variables are columns, or fields side by side. Cell bounds and scalars describe the grid."""
    bounds = {v.attrs.get("bounds", v.encoding.get("bounds")) for v in dataset.variables.values()}
    names = [name for name, v in dataset.data_vars.items() if v.ndim and name not in bounds]
    if not names:
        raise DataError("The Dataset has no variable to train on.")
    dataset = dataset[names]
    times = _time_dims(dataset)
    if len(dataset.sizes) > 2 and len(times) == 1:
        fields = [_from_data_array(v, str(name)) for name, v in dataset.items() if times[0] in v.dims]
        values = np.concatenate([field.values for field in fields], axis=1)
        return Matrix(values, [c for field in fields for c in field.columns or ()], fields[0].annotations)
    if len(names) == 1 and len(dataset.sizes) == 2:
        return _from_data_array(dataset[names[0]])
    frame = dataset.reset_coords(drop=True).to_dataframe()
    return frame.set_axis(_flat(frame.index))


def _from_data_array(array: Any, variable: str | None = None) -> Matrix:
    """The rows lie along the first of two dimensions, and along time if there are more."""
    times = _time_dims(array)
    if not array.ndim or (array.ndim > 2 and len(times) != 1):
        raise DataError(
            f"A DataArray with the dimensions {array.dims} has no one time to give the rows. Stack it into "
            "rows and columns, as in array.stack(row=('y', 'x')).transpose('row', ...)."
        )
    rows = times[0] if array.ndim > 2 or variable else array.dims[0]
    array = array.transpose(rows, ...)
    across = array.dims[1:]
    columns: list[str] | None = None
    if variable or len(across) > 1:
        places = [[f"{dim}={value}" for value in _flat(array.get_index(dim))] for dim in across]
        columns = [" ".join(parts) for parts in product(*([[variable]] if variable else []), *places)]
    elif not across and array.name is not None:
        columns = [str(array.name)]
    elif across and across[0] in array.indexes:
        columns = list(map(str, _flat(array.get_index(across[0]))))
    described = {n: c.values for n, c in array.coords.items() if c.dims == (rows,) and n not in array.indexes}
    index = _flat(array.indexes[rows]) if rows in array.indexes else pd.RangeIndex(len(array))
    values = array.data.reshape(len(array), int(np.prod(array.shape[1:])))
    return Matrix(values, columns, pd.DataFrame(described, index))


def _time_dims(data: Any) -> list[str]:
    def holds_dates(dim: str) -> bool:
        index = data.indexes.get(dim)
        return isinstance(index, pd.DatetimeIndex) or is_a(index, "xarray", "CFTimeIndex")

    return [dim for dim in data.sizes if str(dim).lower() == "time" or holds_dates(dim)]


def _flat(index: pd.Index) -> pd.Index:
    """A stacked index as names such as "lat=60 lon=25"."""
    if index.nlevels == 1:
        return index
    return pd.Index([" ".join(map("{}={}".format, index.names, entry)) for entry in index])


def _from_anndata(data: Any, sparse: bool) -> Matrix:
    values = data.X
    if values is None:
        raise DataError("The AnnData has no X; pass one of its layers or of its obsm instead.")
    sparse = sparse and (_is_sparse(values) or hasattr(values, "to_memory"))
    if not (sparse or isinstance(values, np.ndarray)):
        _check_dense(data.shape, "Select some columns, or pass an embedding such as obsm['X_pca'].")
    values = values.to_memory() if hasattr(values, "to_memory") else values  # a backed sparse matrix
    values = values.compute() if hasattr(values, "compute") else values
    values = values.toarray() if _is_sparse(values) and not sparse else values
    return Matrix(values, list(map(str, data.var_names)), data.obs)


def _leaves_out_zeros(dtype: Any) -> bool:
    return (
        isinstance(dtype, pd.SparseDtype)
        and dtype.kind in "biuf"
        and pd.notna(fill := dtype.fill_value)
        and not fill
    )


def _dense(frame: pd.DataFrame) -> pd.DataFrame:
    if not any(isinstance(dtype, pd.SparseDtype) for dtype in set(frame.dtypes.tolist())):
        return frame
    _check_dense(frame.shape, "Select some rows or columns.")
    columns = [c.sparse.to_dense() if hasattr(c, "sparse") else c for _, c in frame.items()]
    dense = pd.concat(columns, axis=1).set_axis(frame.columns, axis=1)
    dense.attrs = frame.attrs
    return dense


def _check_dense(shape: tuple[int, int], remedy: str) -> None:
    if shape[0] * shape[-1] > MAX_DENSE_CELLS:
        raise DataError(
            f"Written out in memory, {shape[0]:,} rows of {shape[1]:,} columns pass the limit of "
            f"{MAX_DENSE_CELLS:,} cells. {remedy}"
        )
