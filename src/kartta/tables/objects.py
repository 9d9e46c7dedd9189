"""xarray, AnnData, Polars and Arrow objects as DataFrames."""

from typing import Any

import pandas as pd
import pyarrow as pa

from kartta.estimators.objects import Matrix, unpacked


def as_table(source: Any) -> Any:
    """Another library's table as a DataFrame, with its names, row names and types.

    Paths, DataFrames and arrays pass, but sparse columns are written out and masked cells become missing.
    """
    source = unpacked(source)
    if isinstance(source, pa.Table):
        return source.to_pandas(types_mapper=_kept_type)
    if not isinstance(source, Matrix):
        return source
    frame = source.frame() if source.columns else source.frame().rename(columns=lambda _: "")
    # Numbers that describe a row, such as a cell's total count or a station's height, would be trained on.
    words = source.annotations.select_dtypes(exclude="number")
    return pd.concat([frame, words], axis=1) if words.shape[1] else frame


def _kept_type(kind: pa.DataType) -> pd.ArrowDtype | None:
    """NumPy's types would turn whole numbers with gaps into floats, and dates or decimals into objects."""
    plain = (pa.types.is_floating, pa.types.is_dictionary, pa.types.is_string, pa.types.is_large_string)
    return None if any(test(kind) for test in (*plain, pa.types.is_timestamp)) else pd.ArrowDtype(kind)
