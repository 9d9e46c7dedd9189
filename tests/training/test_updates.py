"""Batch and online training against the reference SOM."""

import numpy as np
import pytest
import reference
from numpy.testing import assert_allclose, assert_array_equal

from kartta import SOM, CompetitiveLayer, Grid, Phase
from kartta.engine import METRICS
from kartta.grid import DISTANCES, TOPOLOGIES
from kartta.training.neighborhood import NEIGHBORHOODS
from kartta.training.smoothing import smoother

SHAPES = [(1,), (9,), (2, 3), (6, 13), (14, 17), (2, 4, 3)]


def random_case(seed):
    rng = np.random.default_rng(seed)
    shape, n_columns = SHAPES[rng.integers(len(SHAPES))], rng.choice([5, 9, 17])
    options = {
        "topology": str(rng.choice(TOPOLOGIES)),
        "wrap": bool(rng.integers(2)),
        "grid_distance": str(rng.choice(DISTANCES)),
        "neighborhood": str(rng.choice(list(NEIGHBORHOODS))),
        "metric": METRICS[seed % len(METRICS)],
        "feature_weights": rng.uniform(0.1, 2, n_columns) if rng.integers(2) else None,
        "init": reference.blobs(np.prod(shape), n_columns, seed + 1000),
    }
    rows = reference.blobs(rng.choice([9, 67, 131]), n_columns, seed, missing=rng.choice([0, 0.1]))
    rows[-1] = np.nan
    return (
        shape,
        options,
        rows,
        {name: options[name] for name in ("neighborhood", "metric", "feature_weights")},
    )


@pytest.mark.parametrize("seed", range(40))
def test_batch_epoch(seed):
    shape, options, rows, rule = random_case(seed)
    row_weights = np.random.default_rng(seed).uniform(0, 2, len(rows)) if seed % 2 else None
    som = SOM(shape, epochs=1, radius=1.9, **options).fit(rows, sample_weight=row_weights)
    expected = reference.batch(
        rows, options["init"], som.grid_.distances(), [1.9], row_weights=row_weights, **rule
    )
    assert_allclose(som.weights_, expected, atol=1e-9)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("radius", "radii"), [((4, 1), [4, 2, 1]), ((2, 0), [2, 1, 1e-9])])
def test_batch_radius_falls_geometrically_or_linearly_to_zero(radius, radii, dtype):
    rows, start = reference.blobs(500, 4, dtype=dtype), reference.blobs(20, 4)
    som = SOM((4, 5), init=start, epochs=3, radius=radius).fit(rows)
    assert_allclose(som.weights_, reference.batch(rows, start, som.grid_.distances(), radii), atol=1e-9)


@pytest.mark.parametrize("seed", range(40))
def test_online_steps(seed):
    shape, options, rows, rule = random_case(seed)
    phase = Phase(steps=150, radius=(2.9, 0.4), learning_rate=(0.3, 0.05), order="sequential")
    som = SOM(shape, phases=[phase], **options).fit(rows)
    radii, rates = np.linspace(2.9, 0.4, 150), np.linspace(0.3, 0.05, 150)
    assert_allclose(
        som.weights_,
        reference.online(rows, options["init"], som.grid_.distances(), radii, rates, **rule),
        atol=1e-5,
    )


def test_online_float32_keeps_its_precision_far_from_zero():
    rows, start = reference.blobs(90, 3, dtype=np.float32) + 10_000, reference.blobs(12, 3) + 10_000
    som = SOM(
        (3, 4), init=start, phases=[Phase(steps=90, radius=1, learning_rate=0.01, order="sequential")]
    ).fit(rows)
    expected = reference.online(rows, start, som.grid_.distances(), [1] * 90, [0.01] * 90)
    assert_allclose(som.weights_, expected, rtol=0, atol=1e-4)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("method", ["batch", "online"])
def test_history_gives_the_error_before_the_update(method, metric):
    rows, start = reference.blobs(200, 6, missing=0.1) * 50, reference.blobs(12, 6) * 50
    som = SOM((3, 4), init=start, method=method, metric=metric, epochs=1, learning_rate=0).fit(rows)
    assert_allclose(som.weights_, start)
    assert som.history_[0].error == pytest.approx(som.quantization_error(rows), rel=1e-5)


@pytest.mark.parametrize("shape", [(300,), (3, 301), (15, 17), (16, 15), (6, 6, 7), (4, 4, 4, 5)])
@pytest.mark.parametrize("topology", ["hex", "rect"])
@pytest.mark.parametrize("neighborhood", ["gaussian", "bubble"])
def test_smoothing_equals_the_dense_product(shape, topology, neighborhood):
    grid = Grid(shape, topology, wrap=shape[0] % 2 == 0)
    values = np.random.default_rng(0).normal(size=(grid.n_units, 3))
    expected = reference.influence(grid.distances(), 2, neighborhood) @ values
    assert_allclose(smoother(grid, NEIGHBORHOODS[neighborhood], 2, 3).spread(values), expected, atol=1e-10)


@pytest.mark.parametrize("fairness", ["conscience", "bar-last", None])
def test_competitive_rules(fairness):
    rows, weights = reference.blobs(70, 2) * 10, reference.blobs(5, 2, seed=1)
    phases = [Phase(steps=150, learning_rate=0.1, order="sequential")] * 2
    rule = {"fairness": fairness, "conscience_strength": np.e, "conscience_rate": 0.01}
    layer = CompetitiveLayer(5, init=weights, phases=phases, n_init=1, **rule).fit(rows)
    frequencies, last = np.full(5, 0.2), -1
    for row in np.resize(rows, (300, 2)):
        merit = -np.linalg.norm(row - weights, axis=1) + (
            np.e / frequencies if fairness == "conscience" else 0
        )
        last = np.argmax(np.where((np.arange(5) == last) & (fairness == "bar-last"), -np.inf, merit))
        frequencies = 0.99 * frequencies + 0.01 * (np.arange(5) == last)
        weights[last] += 0.1 * (row - weights[last])
    assert_allclose(layer.weights_, weights)
    assert fairness != "conscience" or np.allclose(layer.win_frequencies_, frequencies)


def test_batch_weights_equal_repeats():
    rows, counts = reference.blobs(80, 3), np.random.default_rng(0).integers(4, size=80)
    weighted = SOM((4, 5), radius=(2, 0.7)).fit(rows, sample_weight=counts)
    assert_allclose(weighted.weights_, SOM((4, 5), radius=(2, 0.7)).fit(rows.repeat(counts, axis=0)).weights_)


def test_online_weights_pull_in_proportion():
    rows, row_weights = np.array([[0.0], [1.0], [50.0]]), [1, 3, 0]
    layer = CompetitiveLayer(1, epochs=2000, learning_rate=(0.05, 0.001)).fit(rows, sample_weight=row_weights)
    assert layer.weights_[0, 0] == pytest.approx(0.75, abs=0.01)


def rows_shown(phases):
    """With one unit and a rate of 1, each snapshot is the row just shown."""
    layer = CompetitiveLayer(1, learning_rate=1, phases=phases, snapshot_every=1).fit(
        np.arange(10.0)[:, None]
    )
    return np.rint([snapshot.weights[0, 0] for snapshot in layer.snapshots_[1:]])


def test_sample_orders():
    assert_array_equal(rows_shown([Phase(epochs=2, order="sequential")]), np.arange(20) % 10)
    first, second = rows_shown([Phase(steps=13), Phase(steps=7)]).reshape(2, 10)
    assert sorted(first) == sorted(second) == list(range(10))
    assert not np.array_equal(first, second)
    assert len(set(rows_shown([Phase(steps=10, order="random")]))) < 10


@pytest.mark.parametrize(("decay", "middle"), [("linear", 0.25), ("geometric", 0.2), ("inverse", 0.16)])
def test_decay_laws_include_both_ends(decay, middle):
    phase = Phase(learning_rate=(0.4, 0.1), decay=decay)
    assert_allclose(phase.rate_at(np.array([0, 0.5, 1])), [0.4, middle, 0.1])
