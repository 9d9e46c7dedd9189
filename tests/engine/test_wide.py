"""The byte screen, the table of products and the shared sums, against plain float64 NumPy."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import reference
from numpy.testing import assert_allclose, assert_array_equal
from threadpoolctl import threadpool_info

from kartta import DataError
from kartta.engine import Metric, Source
from kartta.engine.codebook import Codebook
from kartta.engine.compiling import kernel_rows
from kartta.engine.simd import MULTIPLIES_BYTES
from kartta.engine.threads import serial_blas

BY_PRODUCTS = ["euclidean", "cosine", "dot"]
MANY = 10**7  # rows that a codebook is told to expect, so that every preparation repays


@pytest.fixture(params=["bytes", "floats"])
def prepared(request, monkeypatch):
    """Makes a codebook for many rows, with the byte screen or as on a CPU that has none."""
    if request.param == "bytes" and not MULTIPLIES_BYTES:
        pytest.skip("no AVX-512 VNNI")
    monkeypatch.setattr("kartta.engine.codebook.MULTIPLIES_BYTES", request.param == "bytes")

    def make(weights, metric):
        codebook = Codebook(weights, metric, MANY)
        assert codebook._worth_bytes() == (request.param == "bytes")
        return codebook

    return make


def assert_as_defined(prepared, rows, weights, metric):
    """The same two best units as the definition gives, one row at a time."""
    rows = kernel_rows(rows)
    found, expected = (
        prepared(weights, metric).match(rows, True),
        Codebook(weights, metric, 0).match(rows, True),
    )
    for ours, theirs in zip(found, expected, strict=True):
        assert_array_equal(ours, theirs)


@pytest.mark.parametrize("metric", BY_PRODUCTS)
@pytest.mark.parametrize(("n_units", "width"), [(611, 33), (200, 131), (65, 1100), (50, 4200)])
def test_winners_and_runners_up(prepared, metric, n_units, width):
    rng = np.random.default_rng(width)
    rows = reference.blobs(331, width, dtype=np.float32 if width % 2 else float)
    weights = reference.blobs(n_units, width) * rng.uniform(0.5, 1, (n_units, 1))
    rows[7, 3] = rows[8] = rows[300:, ::2] = np.nan
    feature_weights = rng.choice([0, 0.5, 3], width) if n_units % 2 else None
    found = prepared(weights, Metric(metric, feature_weights)).winners(kernel_rows(rows[10:40]))
    assert_array_equal(found, reference.winners(rows[10:40], weights, metric, feature_weights))
    rows[9], weights[5] = 0, 0
    assert_as_defined(prepared, rows, weights, Metric(metric, feature_weights))


def hard_cases():
    rng = np.random.default_rng(0)
    rows, weights = rng.normal(size=(200, 70)), rng.normal(size=(300, 70))
    lean = 0.5 + rng.choice([-1, 1], (200, 1)) * 10 ** rng.uniform(-12, -1, (200, 1))
    twins = np.vstack([weights, weights + 0.01 * weights[::-1]])
    far = np.arange(300)[:, None] % 3 == 0
    yield "ties", rows.round(), np.tile(weights.round(), (2, 1))
    yield "almost midway", twins[:200] + lean * (twins[300:500] - twins[:200]), twins
    yield "a flat sheet in noise", rows, rng.uniform(size=(300, 2)) @ weights[:2] * 1e-3
    yield "errors in step", np.repeat(rows[:, :2], 35, axis=1), np.repeat(weights[:, :2], 35, axis=1)
    yield "one large column", rows * np.append(1e3, np.ones(69)), weights * np.append(1e3, np.ones(69))
    yield "equal units", rows, np.ones((300, 70))
    yield "rows on units", weights[:200], weights
    yield "rows of any size", rows * 10 ** rng.uniform(-40, 40, (200, 1)), weights
    for size in (1e3, 1e9, 1e14, 1e30):
        yield f"clusters {size:g} apart", rows + size * far[:200], weights + size * far
    for offset, scale in ((1e9, 1), (0, 1e-200), (1e203, 1e200)):
        yield f"{offset:g} ± {scale:g}", rows * scale + offset, weights * scale + offset


@pytest.mark.parametrize(("rows", "weights"), [pytest.param(*case, id=name) for name, *case in hard_cases()])
def test_rounding_changes_no_winner(prepared, rows, weights):
    assert_as_defined(prepared, rows, weights, Metric())
    wide = np.tile(rows[:20], 60), np.tile(weights[::5], 60)
    assert_as_defined(prepared, *wide, Metric())


def test_integer_sums_do_not_overflow(prepared):
    signs = np.random.default_rng(0).choice([-1.0, 1.0], (48, 1)) * np.linspace(1, 2, 48)[:, None]
    weights = np.repeat(signs, 140_000, axis=1)
    found = prepared(weights, Metric()).winners(kernel_rows(weights[::8] * 1.001))
    assert_array_equal(found, np.arange(0, 48, 8))


@pytest.mark.parametrize("column", [0, 1])
def test_infinity_is_refused(prepared, column):
    rows = reference.blobs(100, 70)
    rows[-1, column] = np.inf
    with pytest.raises(DataError, match=f"infinity in column {column}"):
        prepared(reference.blobs(300, 70), Metric("euclidean", np.arange(70))).winners(kernel_rows(rows))


@pytest.mark.parametrize("metric", BY_PRODUCTS)
@pytest.mark.parametrize("missing", [0, 0.2])
def test_many_distances_stay_exact_for_near_points(metric, missing):
    rows, weights = reference.blobs(1500, 20, missing=missing) + 1e3, reference.blobs(150, 20, 1) + 1e3
    rows[:150] = weights + np.logspace(-9, 0, 150)[:, None] * np.random.default_rng(0).normal(size=(150, 20))
    rows[200], rows[201], rows[202], rows[203] = np.nan, 0, weights[3], 1e100
    feature_weights = np.arange(20) % 3
    assert_allclose(
        Source(rows).distances(weights, Metric(metric, feature_weights)),
        reference.distances(rows, weights, metric, feature_weights),
        rtol=1e-10,
        atol=1e-15,
    )


@pytest.mark.parametrize("missing", [0, 0.1])
def test_wide_totals_are_right_and_alike_on_any_threads(missing, monkeypatch):
    monkeypatch.setattr("kartta.engine.source._WIDE_CELLS", 2**18)
    rows, weights = reference.blobs(3000, 203), reference.blobs(130, 203, 1)
    rows[2000:] = reference.blobs(1000, 203, missing=missing)
    row_weights = np.random.default_rng(0).choice([0, 0.3, 2], len(rows))
    unit, distance, _ = Codebook(weights, Metric(), 0).match(kernel_rows(rows))
    members = (unit == np.arange(130)[:, None]) * row_weights
    results = []
    for n_jobs in (1, 3):
        with Source(rows, row_weights, n_jobs) as source:
            results.append(source.totals(weights, Metric(), weights[0]))
    one, three = results
    assert_allclose(one.sums, members @ np.nan_to_num(rows - weights[0]), atol=1e-9)
    assert_allclose(np.broadcast_to(one.mass, weights.shape), members @ ~np.isnan(rows))
    assert (one.error, one.weight) == pytest.approx((row_weights @ distance, row_weights.sum()), rel=1e-4)
    assert_array_equal(one.sums, three.sums)
    assert one.error == three.error


def test_any_thread_can_keep_blas_serial_and_restore_it():
    def blas_threads():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    def inside():
        with serial_blas():
            return blas_threads()

    before = blas_threads()
    assert inside() == {1}
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(inside).result() == {1}
    assert blas_threads() == before
