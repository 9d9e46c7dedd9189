"""Arrays, memory maps, Dask and PyTorch lead to the same map."""

import os
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import reference
from numpy.testing import assert_allclose, assert_array_equal

from kartta import SOM, DataError, UsageError

ROWS = reference.blobs(6001, 7, missing=0.05, dtype=np.float32)
ROW_WEIGHTS = np.random.default_rng(0).choice([0, 0.5, 2], len(ROWS))
START = reference.blobs(42, 7)


def fit(rows, sample_weight=ROW_WEIGHTS, epochs=1, **options):
    return SOM((6, 7), init=START, epochs=epochs, subsample=False, **options).fit(
        rows, sample_weight=sample_weight
    )


def assert_same_training(rows, sample_weight=ROW_WEIGHTS, **options):
    assert_allclose(fit(rows, sample_weight, **options).weights_, fit(ROWS).weights_, atol=1e-10)
    som, local = fit(rows, sample_weight, 10, **options), fit(ROWS, epochs=10)
    assert som.quantization_error(rows) == pytest.approx(local.quantization_error(ROWS))
    assert som.topographic_error(rows) == pytest.approx(local.topographic_error(ROWS))
    assert_array_equal(som.labels_, local.labels_)


@pytest.fixture(scope="module")
def cluster():
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with (
        distributed.LocalCluster(n_workers=2, processes=True, **options) as local,
        distributed.Client(local) as client,
    ):
        yield client


@pytest.fixture
def lazy_rows():
    return pytest.importorskip("dask.array").from_array(ROWS, chunks=((700, 0, 1, *[530] * 10), 4))


def test_a_memory_map_trains_alike(tmp_path):
    np.save(tmp_path / "rows.npy", ROWS)
    assert_same_training(np.load(tmp_path / "rows.npy", mmap_mode="r"))


@pytest.mark.parametrize(("dtype", "order"), [(np.float32, "C"), (np.int16, "F")])
def test_a_memory_map_is_not_copied(tmp_path, dtype, order):
    rows = np.lib.format.open_memmap(tmp_path / "rows.npy", "w+", dtype, (1_000_000, 40), order == "F")
    rows[:, :2] = np.random.default_rng(0).integers(1000, size=(len(rows), 2))
    SOM((3, 3), epochs=2).fit(rows[:99])
    tracemalloc.start()
    SOM((3, 3), epochs=2, n_jobs=1).fit(rows).predict(rows)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < rows.nbytes / 2


def test_sorted_rows_give_as_good_a_map():
    rows = reference.blobs(60_000, 6)
    by_class = rows[np.argsort(rows[:, 0])]
    shuffled, ordered = (SOM((12, 12)).fit(table).quantization_error(rows) for table in (rows, by_class))
    assert ordered == pytest.approx(shuffled, rel=0.02)


@pytest.mark.parametrize("name", ["cpu", "cuda"])
@pytest.mark.parametrize("memory", [2**30, 2**21], ids=["resident", "in blocks"])
@pytest.mark.slow
def test_torch_trains_alike_and_repeatably(name, memory, monkeypatch):
    torch = pytest.importorskip("torch")
    if name == "cuda" and not torch.cuda.is_available():
        pytest.skip("no GPU")
    monkeypatch.setattr("kartta.engine.torch_source._memory", lambda _: (memory, memory // 3))
    assert_same_training(ROWS, device=torch.device(name))
    first, again = (SOM(device=torch.device(name)).fit(ROWS).weights_ for _ in range(2))
    assert_array_equal(first, again)
    assert_allclose(first, SOM().fit(ROWS).weights_, atol=1e-8)


def test_a_missing_gpu_is_a_clear_error():
    with pytest.raises(UsageError, match=r"finds no GPU|needs PyTorch"):
        SOM(device="cuda:99").fit(ROWS)


@pytest.mark.slow
def test_dask_arrays_train_alike(cluster, lazy_rows):
    assert_same_training(lazy_rows)


def test_dask_frames_train_alike(cluster):
    frame = pd.DataFrame(ROWS, columns=list("abcdefg")).assign(weight=ROW_WEIGHTS)
    lazy = pytest.importorskip("dask.dataframe").from_pandas(frame, npartitions=3)
    som = fit(lazy[list("abcdefg")], lazy["weight"])
    assert_allclose(som.weights_, fit(ROWS).weights_, atol=1e-10)
    assert_array_equal(som.predict(lazy[list("abcdefg")]).compute(), fit(ROWS).labels_)
    with pytest.raises(DataError, match="same order"):
        som.predict(lazy[list("bacdefg")])


@pytest.mark.parametrize("init", ["pca", "rows", "midpoint"])
@pytest.mark.slow
def test_dask_with_default_settings(cluster, lazy_rows, init):
    expected = SOM((6, 7), init=init).fit(ROWS).quantization_error(ROWS)
    assert SOM((6, 7), init=init).fit(lazy_rows).quantization_error(ROWS) == pytest.approx(expected, rel=0.05)


def test_dask_predicts_lazily(cluster, lazy_rows):
    def fail(block):
        raise AssertionError("computed too early")

    som = fit(ROWS)
    assert som.predict(lazy_rows.map_blocks(fail, meta=ROWS[:0])).shape == (len(ROWS),)
    assert_array_equal(som.transform(lazy_rows).compute(), som.transform(ROWS))
    for lazy, eager in zip(som.match(lazy_rows, second=True), som.match(ROWS, second=True), strict=True):
        assert_array_equal(lazy.compute(), eager)


def test_dask_refuses_online_training(lazy_rows):
    with pytest.raises(UsageError, match="one row after another"):
        SOM(method="online").fit(lazy_rows)


@pytest.mark.slow
def test_a_killed_worker_changes_nothing(cluster, lazy_rows):
    psutil, killed = pytest.importorskip("psutil"), []

    def kill_a_worker(state):
        if state.step == 2:
            address = max(cluster.has_what().items(), key=lambda held: len(held[1]))[0]
            process = psutil.Process(cluster.run(os.getpid, workers=[address])[address])
            process.kill()
            killed.append(process)

    undisturbed = fit(lazy_rows, epochs=4).weights_
    assert_array_equal(fit(lazy_rows, epochs=4, callback=kill_a_worker).weights_, undisturbed)
    assert not killed[0].is_running()
