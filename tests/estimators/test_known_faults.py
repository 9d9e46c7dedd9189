"""Kinds of fault that users have reported in other SOM libraries, each with its right value."""

import multiprocessing
import pickle
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import reference
from numpy.testing import assert_allclose, assert_array_equal
from threadpoolctl import threadpool_info

from kartta import SOM, Grid


def chain(*units, **options):
    return SOM.from_weights(np.array(units), (1, len(units)), **options)


def test_hex_spacing():
    grid = Grid((7, 7))
    assert np.isclose(grid.distances()[24], 1).sum() == 6
    for method in ("batch", "online"):
        rule = {"neighborhood": "bubble", "radius": 1.05, "learning_rate": 1, "epochs": 1, "method": method}
        som = SOM((7, 7), init=grid.positions, **rule).fit(grid.positions[[24]] + 0.01)
        assert (som.weights_ != grid.positions).any(axis=1).sum() == 7


@pytest.mark.parametrize(("shape", "topology"), [((4, 4), "hex"), ((4, 5), "hex"), ((5, 5), "rect")])
def test_hex_neighbours_and_border_bias(shape, topology):
    assert_allclose(SOM.from_weights(Grid(shape, topology).positions, shape, topology=topology).u_matrix(), 1)


def test_swapped_axes():
    weights = np.indices((3, 5)).transpose(1, 2, 0)
    som, rows = SOM.from_weights(weights, (3, 5)), [[0, 4]] * 9
    assert som.predict(rows).tolist() == [4] * 9
    assert som.hits(rows).reshape(3, 5)[0, 4] == 9
    assert som.grid_.positions[4].tolist() == [4, 0]


def test_error_formula():
    assert chain([1, 2, 3, 4], [-9, 0, 0, 0]).quantization_error([[5, 6, 7, 8]]) == 8


def test_metric_is_not_ignored():
    som = chain([3, 0], [2, 2], metric="manhattan")
    assert (som.predict([[0, 0]])[0], som.quantization_error([[0, 0]])) == (0, 3)


def test_chebyshev_sign():
    assert chain([1, 1], [9, 9], metric="chebyshev").predict([[0, 0]])[0] == 0


@pytest.mark.parametrize("n_rows", [1, 100])
def test_no_direction(n_rows):
    assert set(chain([1, 0], [0, 1], metric="cosine").predict(np.zeros((n_rows, 2)))) == {-1}


@pytest.mark.parametrize("method", ["batch", "online"])
def test_labels_are_not_stale(method):
    rows = reference.blobs(300, 5)
    som = SOM(method=method, epochs=2).fit(rows)
    assert_array_equal(som.labels_, som.predict(rows))
    assert_array_equal(som.labels_, reference.winners(rows, som.weights_))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("method", ["batch", "online"])
@pytest.mark.parametrize("shape", [(6, 6), (20, 20)])
@pytest.mark.parametrize(
    "options", [{"epochs": 1}, {"radius": 0.001}, {"radius": 1e-200}, {"radius": 0}, {"radius": (3, 0)}]
)
def test_degenerate_schedule(method, shape, options):
    assert np.isfinite(SOM(shape, method=method, **options).fit(reference.blobs(20, 3)).weights_).all()


@pytest.mark.parametrize(("dtype", "offset"), [(np.float64, 1e9), (np.float32, 1e4)])
def test_cancellation(dtype, offset):
    rng = np.random.default_rng(0)
    rows, weights = (rng.normal(size=(500, 8)) + offset).astype(dtype), rng.normal(size=(100, 8)) + offset
    assert_array_equal(SOM.from_weights(weights, (10, 10)).predict(rows), reference.winners(rows, weights))


def test_principal_axes():
    rows = np.random.default_rng(0).normal(500, (1, 100, 10), (2000, 3))
    sheet = SOM((6, 9), epochs=0).fit(rows).weights_
    assert_allclose(sheet.mean(axis=0), rows.mean(axis=0))
    assert_allclose(sheet.std(axis=0), (0, 100, 10), rtol=0.05, atol=0.1)


@pytest.mark.parametrize("method", ["batch", "online"])
def test_constant_column(method):
    rows = reference.blobs(200, 3)
    padded = SOM(method=method).fit(np.column_stack([rows, np.full(200, 7)]))
    assert set(padded.weights_[:, 3]) == {7}
    assert_array_equal(padded.labels_, SOM(method=method).fit(rows).labels_)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("method", ["batch", "online"])
@pytest.mark.parametrize(
    ("size", "shape"), [((1, 2), None), ((50, 1), None), ((10, 3), (6, 6)), ((5, 2), (1, 1))]
)
def test_tiny_input(method, size, shape):
    rows = reference.blobs(*size)
    som = SOM(shape, method=method).fit(rows)
    assert np.isfinite([*som.weights_.ravel(), *som.u_matrix(), som.topographic_error(rows)]).all()


@pytest.mark.parametrize("copies", [1, 50])
def test_missing_cell(copies):
    assert (
        chain([0, 0], [100, 10]).predict([[np.nan, 9], [np.nan, np.nan]] * copies).tolist()
        == [1, -1] * copies
    )


@pytest.mark.slow
def test_threads_and_fresh_processes_change_nothing(tmp_path):
    rows = reference.blobs(60_000, 16, missing=0.001)
    som = SOM((20, 20), n_jobs=1).fit(rows)
    assert_array_equal(SOM((20, 20), n_jobs=3).fit(rows).weights_, som.weights_)
    (tmp_path / "saved").write_bytes(pickle.dumps((som, rows, som.match(rows))))
    script = """
import pickle, pathlib, numpy, kartta
som, rows, match = pickle.loads(pathlib.Path("saved").read_bytes())
numpy.testing.assert_array_equal(som.match(rows)[:2], match[:2])
numpy.testing.assert_array_equal(kartta.SOM((20, 20), n_jobs=2).fit(rows).weights_, som.weights_)
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_concurrent_calls_and_forks():
    rows, blas_before = reference.blobs(40_000, 16), threadpool_info()
    with ThreadPoolExecutor(3) as pool:
        maps = list(pool.map(lambda _: SOM((12, 12)).fit(rows), range(3)))
    assert_array_equal(maps[0].weights_, maps[2].weights_)
    assert threadpool_info() == blas_before
    if "fork" in multiprocessing.get_all_start_methods():
        with multiprocessing.get_context("fork").Pool(1) as children:
            assert_array_equal(children.apply(maps[0].predict, (rows,)), maps[0].labels_)


def test_scoring_memory():
    rows, som = reference.blobs(200_000, 3), SOM.from_weights(reference.blobs(2500, 3), (50, 50), n_jobs=2)
    som.quantization_error(rows[:10_000])
    tracemalloc.start()
    som.quantization_error(rows), som.topographic_error(rows)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6
