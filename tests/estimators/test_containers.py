"""Other libraries' containers give the map that their numbers give."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn.datasets import make_blobs

from kartta import SOM, DataError, SOMClassifier, SOMClusterer, SOMImputer, SOMNoveltyDetector, SOMRegressor

xr = pytest.importorskip("xarray")
pl = pytest.importorskip("polars")
anndata = pytest.importorskip("anndata")

ROWS, GROUPS = make_blobs(60, 6, centers=3, random_state=1)
FRAME = pd.DataFrame(ROWS, columns=list("abcdef"))
PLACES = {"time": pd.date_range("2020", periods=60), "lat": [60, 50], "lon": [0, 5, 10]}
FIELD = xr.DataArray(ROWS.reshape(60, 2, 3), PLACES)
CONTAINERS = {
    "array": xr.DataArray(ROWS),
    "field": FIELD,
    "time last": FIELD.transpose("lat", "lon", "time"),
    "dask field": FIELD.chunk(time=25, lat=1),
    "dataset": FRAME.to_xarray(),
    "dataset of a field": FIELD.to_dataset(name="sst").chunk(time=25),
    "anndata": anndata.AnnData(ROWS),
    "sparse anndata": anndata.AnnData(sparse.csr_matrix(ROWS)),
    "polars": pl.from_pandas(FRAME),
    "lazy polars": pl.from_pandas(FRAME).lazy(),
    "arrow": pa.table(FRAME),
    "sparse frame": FRAME.astype(pd.SparseDtype(float, 0)),
}


@pytest.mark.parametrize("name", CONTAINERS)
def test_som(name):
    som, expected = SOM((3, 4)).fit(CONTAINERS[name]), SOM((3, 4)).fit(ROWS)
    np.testing.assert_allclose(som.weights_, expected.weights_)
    np.testing.assert_array_equal(som.predict(CONTAINERS[name]), expected.labels_)


@pytest.mark.parametrize("kind", [SOMClusterer, SOMClassifier, SOMRegressor, SOMImputer, SOMNoveltyDetector])
def test_the_other_estimators(kind):
    answer = "transform" if kind is SOMImputer else "predict"
    expected = getattr(kind(som=SOM((3, 4))).fit(ROWS, GROUPS), answer)(ROWS)
    for name in ("dask field", "sparse anndata", "lazy polars"):
        if name == "sparse anndata" and kind is SOMImputer:
            continue
        model = kind(som=SOM((3, 4))).fit(CONTAINERS[name], xr.DataArray(GROUPS))
        np.testing.assert_allclose(getattr(model, answer)(CONTAINERS[name]), expected)


@pytest.mark.parametrize("field", [FIELD, FIELD.chunk(time=25)])
def test_a_field_on_a_flipped_grid_is_refused(field):
    with pytest.raises(DataError, match="same order"):
        SOM((3, 4)).fit(field).predict(field.sortby("lat"))


def test_masked_cells_are_missing_in_memory_and_in_dask():
    import dask.array as da

    mask = np.random.default_rng(0).random(ROWS.shape) < 0.1
    mask[:, 2] = True
    masked, expected = np.ma.array(np.where(mask, 1e20, ROWS), mask=mask), np.where(mask, np.nan, ROWS)
    for rows in (masked, da.from_array(masked, (25, 6), asarray=False)):
        np.testing.assert_allclose(SOM((3, 4)).fit(rows).weights_, SOM((3, 4)).fit(expected).weights_)


def test_text_in_polars_is_named():
    with pytest.raises(DataError, match="'site' holds text"):
        SOM().fit(pl.DataFrame({"depth": [1, None, 3], "site": ["a", "b", "c"]}))


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
def test_anndata_that_stays_in_its_file(form, tmp_path):
    cells = anndata.AnnData(form(ROWS))
    for part in (cells.obs, cells.var):
        part.index = part.index.astype(object)  # anndata cannot write Arrow strings
    cells.write_h5ad(tmp_path / "cells.h5ad")
    backed = anndata.read_h5ad(tmp_path / "cells.h5ad", backed="r")
    np.testing.assert_allclose(SOM((3, 4)).fit(backed).weights_, SOM((3, 4)).fit(ROWS).weights_)
    backed.file.close()
