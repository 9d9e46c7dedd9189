"""The search and the sums against plain float64 NumPy, on the CPU kernels and through PyTorch."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import reference
from numpy.testing import assert_allclose, assert_array_equal

from kartta import DataError
from kartta.engine import METRICS, Metric, Source, stratified_indices
from kartta.engine.codebook import Codebook
from kartta.engine.compiling import kernel_rows
from kartta.engine.simd import LANES


@pytest.fixture(params=["kernels", "torch", "cuda"])
def source(request):
    if request.param == "kernels":
        return Source
    torch = pytest.importorskip("torch")
    if request.param == "cuda" and not torch.cuda.is_available():
        pytest.skip("no GPU")
    from kartta.engine.torch_source import TorchSource

    device = "cuda" if request.param == "cuda" else "cpu"
    return lambda rows, row_weights=None: TorchSource(rows, row_weights, 1, device)


def random_case(seed):
    rng = np.random.default_rng(seed)
    n_rows, n_columns = rng.choice([1, 7, 63, 65, 257]), rng.choice([2, 3, 15, 17, 35])
    rows = reference.blobs(
        n_rows, n_columns, seed, rng.choice([0, 0.2]), rng.choice([np.float32, np.float64])
    )
    weights = reference.blobs(rng.choice([1, 2, 5, 31, 301]), n_columns, seed + 1000)
    feature_weights = (
        rng.choice([0, 0.5, 3], n_columns) + np.eye(n_columns)[0] if rng.random() < 0.5 else None
    )
    return rows, weights, feature_weights, rng.choice([0, 0.3, 2], n_rows) if rng.random() < 0.5 else None


@pytest.mark.parametrize("metric", METRICS)
def test_winners_runners_up_and_distances(source, metric):
    for seed in range(25):
        rows, weights, feature_weights, _ = random_case(seed)
        table = reference.distances(rows, weights, metric, feature_weights)
        scores = reference.scores(rows, weights, metric, feature_weights)
        unit, distance, second = source(rows).match(weights, Metric(metric, feature_weights), second=True)
        assigned = np.flatnonzero(~np.isnan(table[:, 0]))
        assert_array_equal(np.flatnonzero(unit >= 0), assigned)
        assert_allclose(distance, table[np.arange(len(rows)), unit], rtol=1e-10, atol=1e-13)
        ranked = np.sort(scores[assigned], axis=1)
        assert_allclose(scores[assigned, unit[assigned]], ranked[:, 0], rtol=1e-12, atol=1e-13)
        if len(weights) > 1:
            assert_allclose(scores[assigned, second[assigned]], ranked[:, 1], rtol=1e-12, atol=1e-13)
        assert_array_equal(second < 0, (unit < 0) | (len(weights) == 1))
        assert_allclose(source(rows).distances(weights, Metric(metric, feature_weights)), table, atol=1e-12)


@pytest.mark.parametrize("metric", METRICS)
def test_totals(source, metric):
    for seed in range(25):
        rows, weights, feature_weights, row_weights = random_case(seed)
        ruler = Metric(metric, feature_weights)
        unit, distance, _ = Source(rows).match(weights, ruler)
        members = (unit == np.arange(len(weights))[:, None]) * (1.0 if row_weights is None else row_weights)
        totals = source(rows, row_weights).totals(weights, ruler, weights[0])
        assert_allclose(totals.sums, members @ np.nan_to_num(rows - weights[0]), atol=1e-10)
        assert_allclose(np.broadcast_to(totals.mass, weights.shape), members @ ~np.isnan(rows))
        assert totals.weight == pytest.approx(members.sum())
        assert totals.error == pytest.approx(members.sum(axis=0) @ np.nan_to_num(distance), rel=1e-4)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "chebyshev"])
@pytest.mark.parametrize(
    ("dtype", "offset", "scale"),
    [
        (np.float64, 1e9, 1),
        (np.float64, 0, 1e-200),
        (np.float64, 1e203, 1e200),
        (np.float32, 1e4, 1),
        (np.float32, 0, 1e-30),
        (np.float32, 0, 1e30),
    ],
)
def test_any_offset_and_scale(source, metric, dtype, offset, scale):
    rows = (reference.blobs(300, 5) * scale + offset).astype(dtype)
    weights = reference.blobs(70, 5) * scale + offset
    table = reference.distances((rows.astype(float) - offset) / scale, (weights - offset) / scale, metric)
    unit, distance, _ = source(rows).match(weights, Metric(metric))
    assert_array_equal(unit, table.argmin(axis=1))
    assert_allclose(distance / scale, table.min(axis=1), rtol=1e-6)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "chebyshev"])
@pytest.mark.parametrize("far", [1e3, 1e6, 1e12, 1e30])
def test_tight_clusters_far_apart_and_wild_rows(source, metric, far):
    rng = np.random.default_rng(0)
    rows, weights = (rng.normal(size=(n, 4)) + far * (np.arange(n) % 3 == 0)[:, None] for n in (200, 50))
    rows[5] = 1e50
    table = reference.distances(rows, weights, metric)
    found = source(rows).winners(weights, Metric(metric))
    assert_allclose(table[np.arange(200), found], table.min(axis=1), rtol=1e-12)


@pytest.mark.parametrize("width", [3, 40, 1500])
def test_rows_almost_midway_between_two_units(source, width):
    rng = np.random.default_rng(0)
    weights = rng.integers(2, size=(40, width)) * 0.7 + rng.normal(size=(40, 1)) * 0.01  # errors add in step
    weights[20:] = weights[:20] + 1e-2 * rng.normal(size=(20, width))
    first = rng.integers(20, size=400)
    lean = 0.5 + rng.choice([-1, 1], 400) * 10 ** rng.uniform(-7, 0, 400) / 2
    rows = weights[first] + lean[:, None] * (weights[first + 20] - weights[first])
    assert_array_equal(source(rows).winners(weights, Metric()), reference.winners(rows, weights))


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "chebyshev", "dot"])
def test_ties_go_to_the_lowest_unit(source, metric):
    rng = np.random.default_rng(0)
    rows, weights = rng.integers(-2, 3, (300, 3)).astype(float), rng.integers(-2, 3, (600, 3)).astype(float)
    assert_array_equal(
        source(rows).winners(weights, Metric(metric)), reference.winners(rows, weights, metric)
    )


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "chebyshev"])
@pytest.mark.parametrize("missing", [0, 0.3])
@pytest.mark.parametrize("whole_numbers", [False, True])
def test_skipping_groups_changes_no_winner(metric, missing, whole_numbers):
    rows, weights = reference.blobs(4001, 3, missing=missing), reference.blobs(901, 3)
    if whole_numbers:
        rows, weights = rows.round(), weights.round()
    rows, ruler = kernel_rows(rows), Metric(metric, [1, 4, 0.25])
    skipping = Codebook(weights, ruler, len(rows))
    assert skipping._balls is not None
    for found, exact in zip(
        skipping.match(rows, True), Codebook(weights, ruler, 0).match(rows, True), strict=True
    ):
        assert_array_equal(found, exact)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("n_rows", [1, 100])
@pytest.mark.parametrize("feature_weights", [None, [1, 0, 1]])
def test_infinity_is_refused(source, metric, n_rows, feature_weights):
    rows = reference.blobs(n_rows, 3)
    rows[-1, 1] = -np.inf
    with pytest.raises(DataError, match="infinity in column 1"):
        source(rows).winners(reference.blobs(9, 3), Metric(metric, feature_weights))


def test_a_sample_covers_the_table_evenly_without_repeats():
    chosen = stratified_indices(1003, 0.6, seed=1)
    assert (np.diff(chosen) > 0).all()
    assert np.abs(np.bincount(chosen // 100)[:10] - 60).max() <= 1


@pytest.mark.skipif(LANES < 16, reason="only an AVX-512 CPU is sure to run both")
@pytest.mark.parametrize(("cpu", "features"), [("haswell", "+avx,+avx2,+fma"), ("generic", "")])
@pytest.mark.slow
def test_narrower_registers(cpu, features):
    """The 8-lane tile of AVX2, and the 4-lane one that NEON shares with SSE."""
    script = """
import numpy as np, reference
from kartta import SOM, Grid, Phase
rows, start = reference.blobs(5003, 19, missing=0.01), reference.blobs(289, 19)
spans = Grid((17, 17)).distances()
som = SOM((17, 17), init=start, epochs=1, radius=2).fit(rows)
assert np.allclose(som.weights_, reference.batch(rows, start, spans, [2]))
phase = Phase(steps=99, radius=2, learning_rate=0.1, order="sequential")
som = SOM((17, 17), init=start, phases=[phase]).fit(rows)
assert np.allclose(som.weights_, reference.online(rows, start, spans, [2] * 99, [0.1] * 99), atol=1e-6)
"""
    settings = {"NUMBA_CPU_NAME": cpu, "NUMBA_CPU_FEATURES": features}
    folder = Path(reference.__file__).parent
    subprocess.run([sys.executable, "-c", script], env=os.environ | settings, cwd=folder, check=True)
