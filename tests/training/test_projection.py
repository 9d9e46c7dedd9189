"""Wide rows are ordered in a projection, and end as good a map as without one."""

import numpy as np
import pytest
import reference
from numpy.testing import assert_allclose, assert_array_equal

from kartta import SOM, DataError
from kartta.engine import Metric, Source
from kartta.training.projection import Projection
from kartta.training.stats import DataStats

ROWS = reference.blobs(2500, 300, dtype=np.float32)


@pytest.fixture
def projections(monkeypatch):
    made, make = [], Projection.of
    monkeypatch.setattr(Projection, "of", lambda *arguments: made.append(make(*arguments)) or made[-1])
    return made


def fit(rows=ROWS, **options):
    return SOM((10, 10), **options).fit(rows)


@pytest.mark.parametrize(("offset", "scale"), [(0, 1), (1e6, 1), (0, 1e-150), (0, 1e150)])
def test_distances_within_the_axes_are_kept(offset, scale):
    rng = np.random.default_rng(0)
    plain, feature_weights = rng.normal(size=(90, 7)) @ rng.normal(size=(7, 150)), np.arange(150) % 3
    rows, metric = plain * scale + offset, Metric("euclidean", feature_weights)
    projection = Projection.of(Source(rows), metric, DataStats(Source(rows), metric, 0), 1, 0)
    points = projection.points.rows
    assert points.shape == (90, 7)
    expected = reference.distances(plain, plain, "euclidean", feature_weights)
    assert_allclose(reference.distances(points / scale, points / scale), expected, atol=1e-6)
    assert_allclose((projection.lift(projection.lower(rows)) - offset) / scale, plain, atol=1e-6)
    assert projection.lost < 1e-4 * scale


@pytest.mark.parametrize("kind", ["clusters", "noise", "gaps"])
def test_the_map_is_as_good_and_the_history_as_true(kind, projections):
    rows = (
        np.random.default_rng(0).normal(size=ROWS.shape).astype(np.float32)
        if kind == "noise"
        else ROWS.copy()
    )
    if kind == "gaps":
        rows[:, :40] = rows[::7, ::5] = np.nan
    projected, plain = fit(rows), fit(rows, subsample=False)
    assert [made is not None for made in projections] == [True]
    assert projected.quantization_error(rows) == pytest.approx(plain.quantization_error(rows), rel=0.01)
    assert_allclose(
        [line.error for line in projected.history_], [line.error for line in plain.history_], rtol=0.1
    )
    assert_array_equal(np.isnan(projected.weights_), np.isnan(plain.weights_))


def test_the_last_epoch_is_the_plain_update():
    som = fit(snapshot_every=1)
    before, last = som.snapshots_[-2:]
    expected = reference.batch(ROWS, before.weights, som.grid_.distances(), [last.radius])
    assert_allclose(som.weights_, expected, atol=1e-9)


def test_neither_threads_nor_watching_change_the_map():
    assert_array_equal(
        fit(n_jobs=1).weights_, fit(n_jobs=3, snapshot_every=1, callback=lambda _: False).weights_
    )


def test_a_map_that_is_stopped_early_can_carry_on():
    som = fit(callback=lambda state: state.step == 3)
    stopped = som.quantization_error(ROWS)
    assert som.set_params(callback=None).partial_fit(ROWS).quantization_error(ROWS) < stopped


def test_dask_and_torch_agree_with_arrays(projections):
    lazy = pytest.importorskip("dask.array").from_array(ROWS, chunks=(700, -1))
    expected = fit()
    assert fit(lazy).quantization_error(ROWS) == pytest.approx(expected.quantization_error(ROWS), rel=0.01)
    assert_allclose(
        fit(device=pytest.importorskip("torch").device("cpu")).weights_, expected.weights_, atol=1e-8
    )
    assert [made is not None for made in projections] == [True] * 3


@pytest.mark.parametrize(("value", "message"), [(np.inf, "infinity in column 250"), (3e38, "fill value")])
def test_bad_values_are_still_named(value, message):
    rows = ROWS.copy()
    rows[1234, 250] = value
    with pytest.raises(DataError, match=message):
        fit(rows)
