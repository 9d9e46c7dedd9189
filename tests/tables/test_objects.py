import datetime
import decimal
import subprocess
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import sparse

from kartta.errors import DataError
from kartta.tables.objects import as_table

xr = pytest.importorskip("xarray")
pl = pytest.importorskip("polars")
anndata = pytest.importorskip("anndata")

DAYS = pd.date_range("2020-01-01", periods=4, name="day")
VALUES = np.arange(24.0).reshape(4, 2, 3)
FIELD = xr.DataArray(VALUES, {"day": DAYS, "lat": [60, 50], "lon": [0, 5, 10]}, name="sst")


def test_paths_frames_and_arrays_pass():
    for source in ("a.csv", pd.DataFrame({"a": [1]}), np.zeros((2, 2))):
        assert as_table(source) is source


def test_no_library_is_imported():
    code = "import sys, kartta.tables.objects as o; o.as_table([1]); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"xarray", "anndata", "polars", "dask", "sklearn", "numba"} & set(loaded.split())


@pytest.mark.parametrize("field", [FIELD, FIELD.transpose("lat", "lon", "day"), FIELD.chunk(day=2)])
def test_a_field_has_a_row_for_each_time(field):
    table = as_table(field)
    assert table.index.equals(DAYS)
    assert table["lat=50 lon=5"].tolist() == VALUES[:, 1, 1].tolist()
    assert as_table(FIELD.stack(point=("lat", "lon"))).equals(table)


def test_a_field_without_time_says_how_to_stack():
    with pytest.raises(DataError, match=r"stack\(row="):
        as_table(xr.DataArray(VALUES, dims=("band", "y", "x")))


def test_a_dataset_of_fields_leaves_out_what_describes_the_grid():
    edges = (("day", "edge"), np.ones((4, 2)))
    dataset = xr.Dataset(
        {"sst": FIELD, "wind": -FIELD, "land": FIELD[0].drop_vars("day"), "b": edges, "crs": 0}
    )
    dataset["day"].attrs["bounds"] = "b"
    table = as_table(dataset)
    assert table.shape == (4, 12)
    assert table["wind lat=60 lon=10"].tolist() == (-VALUES[:, 0, 2]).tolist()


def test_a_datasets_variables_are_columns():
    table = as_table(xr.Dataset({"sst": FIELD[0], "wind": -FIELD[0]}))
    assert table.loc["lat=50 lon=0"].to_dict() == {"sst": 3, "wind": -3}


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
def test_anndata_keeps_names_and_annotations_that_are_no_numbers(form):
    cells = pd.DataFrame({"kind": pd.Categorical(["T", "B"]), "total": [1, 5]}, ["c1", "c2"])
    data = anndata.AnnData(form(np.array([[1.0, 0], [2, 3]])), cells, pd.DataFrame(index=["CD3", "CD19"]))
    assert as_table(data).loc["c1"].to_dict() == {"CD3": 1, "CD19": 0, "kind": "T"}


def test_a_huge_sparse_matrix_is_refused_before_it_is_written_out():
    with pytest.raises(DataError, match="X_pca"):
        as_table(anndata.AnnData(sparse.csr_matrix((30_000, 30_000))))


@pytest.mark.parametrize("make", [pl.DataFrame, pl.LazyFrame, pa.table, pa.record_batch])
def test_polars_and_arrow_keep_their_types(make):
    columns = {
        "big": [2**62 + 1, None],
        "code": ["007", None],
        "day": [datetime.date(2020, 1, 2), None],
        "price": [decimal.Decimal("1.10"), None],
        "paid": [True, None],
    }
    assert pa.Table.from_pandas(as_table(make(columns))).to_pydict() == columns


def test_sparse_and_masked_cells_are_written_out():
    frame = pd.DataFrame({"a": pd.arrays.SparseArray([0, 2]), "b": ["x", "y"]})
    assert as_table(frame).equals(pd.DataFrame({"a": [0, 2], "b": ["x", "y"]}))
    np.testing.assert_array_equal(as_table(np.ma.masked_equal([[1, 9]], 9)), [[1, np.nan]])
