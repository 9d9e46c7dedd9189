"""Sparse rows give what the same rows give when written out."""

import tracemalloc

import numpy as np
import pytest
import reference
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from kartta import SOM, CompetitiveLayer, DataError, UsageError
from kartta.engine import Metric, Source
from kartta.engine.sparse_source import SparseSource, canonical
from kartta.training.sparse_stats import SparseStats

METRICS = ["euclidean", "cosine"]


def scattered(n_rows, n_columns, density=0.05, seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(1, 2, (n_rows, n_columns)) * (rng.random((n_rows, n_columns)) < density)


def source_of(rows, row_weights=None):
    return SparseSource(canonical(sparse.csr_array(rows)), row_weights, 1)


def assert_as_dense(rows, weights, metric):
    found, dense = source_of(rows).match(weights, metric, True), Source(rows).match(weights, metric, True)
    assert_array_equal(found.unit, dense.unit)
    assert_array_equal(found.second, dense.second)
    assert_allclose(found.distance, dense.distance, rtol=1e-9, atol=1e-14 * (metric.name == "cosine"))


@pytest.mark.parametrize("name", METRICS)
def test_search_distances_and_totals(name):
    for seed in range(20):
        rng = np.random.default_rng(seed)
        n_rows, width, n_units = rng.choice([1, 9, 200]), rng.choice([2, 17, 90]), rng.choice([1, 2, 64, 131])
        rows = scattered(n_rows, width, 0.2, seed).astype(rng.choice([np.float32, np.float64, np.int8]))
        weights, counts = rng.normal(size=(n_units, width)), rng.choice([0, 0.5, 2], n_rows)
        factors = rng.choice([0, 0.5, 3], width) + np.eye(width)[0] if seed % 2 else None
        metric, source = Metric(name, factors), source_of(rows, counts)
        table = reference.distances(rows, weights, name, factors)
        assert_as_dense(rows, weights, metric)
        assert_allclose(source.distances(weights, metric), table, atol=1e-12)
        members = (source.winners(weights, metric) == np.arange(n_units)[:, None]) * counts
        totals = source.totals(weights, metric, weights[0])
        assert_allclose(totals.sums, members @ (rows - weights[0]), atol=1e-10)
        assert_allclose(totals.mass[:, 0], members.sum(axis=1))
        assert totals.error == pytest.approx(np.nansum(counts * table.min(axis=1)))


@pytest.mark.parametrize("name", METRICS)
def test_ties_and_near_ties(name):
    rng, rows = np.random.default_rng(0), 1.0 * (scattered(400, 300, 0.01) != 0)
    assert_as_dense(rows, rows[rng.integers(400, size=150)], Metric(name))
    weights = scattered(80, 300, 0.2)
    weights /= np.linalg.norm(weights, axis=1, keepdims=True)
    first, second = weights[rng.integers(80, size=(2, 400))]
    lean = 0.5 + rng.choice([-1, 1], 400) * 10 ** rng.uniform(-17, -1, 400)
    assert_as_dense(first + lean[:, None] * (second - first), weights, Metric(name))


@pytest.mark.parametrize("name", METRICS)
@pytest.mark.parametrize(("offset", "scale"), [(1e9, 1), (1e4, 1), (0, 1e-200), (0, 1e200)])
def test_any_offset_and_scale(name, offset, scale):
    rows, weights = scattered(200, 40, 0.2) * scale, scattered(70, 40, 0.9, 1) * scale
    rows[:, 3] += offset
    weights[:, 3] += offset
    rows[5] *= 1e50
    rows[6] *= 1e-50
    assert_as_dense(rows, weights, Metric(name))


@pytest.mark.parametrize("form", ["csr", "csc", "coo", "lil", "dok", "bsr", "dia"])
@pytest.mark.parametrize("kind", ["array", "matrix"])
def test_every_format(form, kind):
    rows = scattered(40, 12, 0.3)
    given = getattr(sparse, f"{form}_{kind}")(rows)
    assert_allclose(SOM((3, 3)).fit(given).weights_, SOM((3, 3)).fit(rows).weights_, atol=1e-12)


def test_repeated_cells_add_up_and_the_matrix_is_left_alone():
    rows = sparse.csr_array(([1.0, 2, 3, 4], [1, 0, 1, 0], [0, 3, 4]), (2, 2))
    assert_allclose(SOM.from_weights([[0, 0]], 1).transform(rows), [[20**0.5], [4]])
    assert rows.indices.tolist() == [1, 0, 1, 0]


@pytest.mark.parametrize("name", METRICS)
def test_training_and_going_on(name):
    rows, counts = scattered(4500, 600, 0.02), np.random.default_rng(0).choice([0.5, 1], 4500)
    maps = []
    for given, n_jobs in (rows, 1), (sparse.csr_array(rows), 1), (sparse.csr_array(rows), 3):
        som = SOM((4, 5), metric=name, init=scattered(20, 600, 1), epochs=3, subsample=False, n_jobs=n_jobs)
        maps.append(som.fit(given, sample_weight=counts).partial_fit(given[:300]))
    assert_allclose(maps[1].weights_, maps[0].weights_, atol=1e-10)
    assert_array_equal(maps[1].weights_, maps[2].weights_)


def test_statistics_of_wide_rows():
    rng = np.random.default_rng(0)
    rows, counts = scattered(300, 700), rng.choice([0, 1, 3], 300)
    rows[:, :4] += rng.normal(size=(300, 4)) * [40, 30, 20, 10]
    stats, repeated = SparseStats(source_of(rows, counts), Metric(), 0), rows.repeat(counts, axis=0)
    _, sizes, axes = np.linalg.svd((repeated - repeated.mean(axis=0)) / len(repeated) ** 0.5, False)
    assert_allclose(stats.mean, repeated.mean(axis=0), atol=1e-12)
    assert_allclose(stats.deviations, repeated.std(axis=0), atol=1e-12)
    assert_allclose(stats.columns.extremes, [repeated.min(axis=0), repeated.max(axis=0)])
    assert_allclose(np.abs(stats.principal_axes[1]), np.abs(sizes[:4, None] * axes[:4]), atol=1e-3)
    assert {row.tobytes() for row in stats.draw_rows(50, rng) + 0} < {row.tobytes() for row in repeated + 0}


@pytest.mark.parametrize("init", ["pca", "rows", "random", "midpoint"])
@pytest.mark.parametrize("row", [np.zeros(600), np.arange(600) % 7 / 3])
def test_equal_rows(init, row):
    som = SOM(init=init).fit(sparse.csr_array(np.tile(row, (30, 1))))
    assert_allclose(som.weights_ - row, 0, atol=1e-12)


def test_memory_follows_the_stored_values_and_the_map():
    rows = sparse.random_array((50_000, 20_000), density=2e-4, format="csr", rng=0)
    SOM((3, 3), epochs=2).fit(rows[:99])
    tracemalloc.start()
    SOM((3, 3), epochs=2, n_jobs=1).fit(rows).topographic_error(rows)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 30e6  # of 8e9 for the rows written out


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (SOM(metric="manhattan"), "'euclidean' or 'cosine'"),
        (SOM(method="online"), "method='batch'"),
        (SOM(device="cuda"), "on the CPU"),
        (CompetitiveLayer(), "does not take sparse rows"),
    ],
)
def test_what_needs_dense_rows_is_refused(model, message):
    with pytest.raises((UsageError, DataError), match=message):
        model.fit(sparse.csr_array(scattered(20, 9, 0.5)))


def test_bad_matrices_are_refused():
    som = SOM((2, 2)).fit(np.eye(3))
    for rows, message in [
        (sparse.csr_array([[0, np.nan, 1]]), "NaN or infinity in column 1"),
        (sparse.csr_array([[0, 1, np.inf]]), "NaN or infinity in column 2"),
        (sparse.csr_array([[0, 1j, 0]]), "real numbers"),
        (sparse.coo_array([0, 1, 0]), "rows and columns"),
        (sparse.csr_array((0, 3)), "rows and columns"),
        (sparse.csr_array([[0, 1]]), "2 features"),
        (sparse.csr_array(([1.0], [7], [0, 1]), (1, 3)), "damaged"),
    ]:
        with pytest.raises(DataError, match=message):
            som.predict(rows)
