"""kartta against the hardware and itself: python benchmarks/engine.py [PART ...]."""

import sys
import tempfile
import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.metrics import euclidean_distances
from threadpoolctl import threadpool_limits
from workloads import WORKLOADS, label, make_rows, print_header, print_row, starting_weights, timed

from kartta import SOM
from kartta.engine import Metric
from kartta.engine.codebook import Codebook
from kartta.engine.compiling import kernel_rows

GPU_WORKLOADS = [(20_000_000, 16, 30), (1_000_000, 128, 100)]


def ten_epochs(rows, side, sample_weight=None, **options):
    options = {"topology": "rect", "epochs": 10, "subsample": False} | options
    return SOM((side, side), **options).fit(rows, sample_weight=sample_weight)


def each_workload():
    for n_rows, n_columns, side in WORKLOADS:
        yield label(n_rows, n_columns, side), make_rows(n_rows, n_columns), side


def full_search(rows, weights):
    return Codebook(weights, Metric(), len(rows), skip=False).winners(kernel_rows(rows))


def rate():
    square = make_rows(2000, 2000)
    with threadpool_limits(1):
        product = 2e-9 * 2000**3 / timed(lambda: square @ square, 8)[0]
    print_header(
        f"One thread, no skipping; the matrix product runs at {product:.0f} GFLOP/s",
        "Workload",
        "GFLOP/s",
        "Share",
    )
    for n_rows, n_columns, side in [(200_000, 16, 20), *WORKLOADS]:
        rows = make_rows(n_rows, n_columns)
        search = (
            2e-9 * rows.size * side**2 / timed(partial(full_search, rows, starting_weights(rows, side)), 5)[0]
        )
        print_row(label(n_rows, n_columns, side), search, f"{search / product:.0%}")


def skipping():
    print_header(
        "200,000 × 16 on 200 × 200, one thread", "Clusters", "predict, s", "Full search, s", "Ratio", "Same"
    )
    for n_clusters in (12, 1):
        rows = make_rows(200_000, 16, n_clusters)
        som = SOM((200, 200)).fit(rows).set_params(n_jobs=1)
        (fast, found), (slow, expected) = (
            timed(partial(som.predict, rows)),
            timed(partial(full_search, rows, som.weights_)),
        )
        print_row(n_clusters, fast, slow, slow / fast, np.array_equal(found, expected))


def variants():
    names = "Hex", "Torus", "Weights", "float64", "10% missing", "Manhattan"
    print_header("Ten full epochs, as a multiple of rect float32", "Workload", *names)
    rng = np.random.default_rng(0)
    for name, rows, side in each_workload():
        jobs = [
            partial(ten_epochs, rows, side),
            partial(ten_epochs, rows, side, topology="hex"),
            partial(ten_epochs, rows, side, wrap=True),
            partial(ten_epochs, rows, side, rng.random(len(rows))),
            partial(ten_epochs, rows.astype(float), side),
            partial(ten_epochs, np.where(rng.random(rows.shape) < 0.1, np.nan, rows), side),
            partial(ten_epochs, rows, side, metric="manhattan"),
        ]
        plain, *times = np.min([[timed(job, 1)[0] for job in jobs] for _ in range(3)], axis=0)
        print_row(name, *(f"{time / plain:.2f}" for time in times))


def wide():
    print_header(
        "The default fit, seconds", "Rows", "2,000 columns", "20,000", "200,000", "Worst tenfold step"
    )
    for n_rows in (60, 600):
        tables = (make_rows(n_rows, n_columns) for n_columns in (2000, 20_000, 200_000))
        times = np.array([timed(partial(SOM().fit, rows), 2)[0] for rows in tables])
        print_row(n_rows, *times, f"{max(times[1:] / times[:-1]):.1f}×")


def tables():
    names = "transform, s", "Against scikit-learn", "Cosine with 10% missing, as a multiple of none"
    print_header("Twenty million distances", "Columns, units", *names)
    for _, n_columns, side in WORKLOADS:
        rows = make_rows(20_000_000 // side**2, n_columns)
        holed = np.where(np.random.default_rng(0).random(rows.shape) < 0.1, np.nan, rows)
        som, by_angle = (SOM((side, side), metric=metric).fit(rows) for metric in ("euclidean", "cosine"))
        jobs = [(som.transform, rows), (euclidean_distances, rows, som.weights_)]
        jobs += [(by_angle.predict, rows), (by_angle.predict, holed)]
        ours, theirs, whole, gaps = (timed(partial(*job))[0] for job in jobs)
        print_row(f"{n_columns}, {side**2}", ours, f"{theirs / ours:.1f}×", f"{gaps / whole:.1f}")


def threads():
    print_header("Ten full epochs", "Workload", "Two threads against one", "Identical", "Extra memory, MB")
    for name, rows, side in each_workload():
        (one, first), (two, second) = (timed(partial(ten_epochs, rows, side, n_jobs=n), 4) for n in (1, 2))
        tracemalloc.start()  # sees NumPy's arrays and those that kernels allocate
        SOM((side, side), n_jobs=2).fit(rows)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        print_row(
            name, f"{one / two:.2f}", np.array_equal(first.weights_, second.weights_), round(peak / 1e6)
        )


def scaling():
    from dask import array
    from distributed import Client

    print_header(
        "20,000,000 × 16 on 30 × 30, ten full epochs", "Source", "Seconds", "Share of the rate in memory"
    )
    rows = make_rows(20_000_000, 16)
    local = timed(partial(ten_epochs, rows, 30, n_jobs=2), 2)[0]
    print_row("Memory, two threads", local, "100%")
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "rows.npy")
        np.save(file, rows)
        mapped = timed(lambda: ten_epochs(np.load(file, mmap_mode="r"), 30, n_jobs=2), 2)[0]
        print_row("Memory map", mapped, f"{local / mapped:.0%}")
        array.to_npy_stack(Path(folder, "parts"), array.from_array(rows, chunks=(1_000_000, -1), name=False))
        with Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None):
            lazy = array.from_npy_stack(Path(folder, "parts"), mmap_mode=None)
            spread = timed(lambda: ten_epochs(lazy, 30).labels_.compute(), 2)[0]
        print_row("Dask, two workers, with reading and labels", spread, f"{local / spread:.0%}")


def gpu():
    """Needs CUDA, so it runs only when named. Times include the copy to the device."""
    names = "Two threads, s", "All threads, s", "GPU, s", "Against all threads", "Largest difference"
    print_header("Ten full epochs", "Workload", *names)
    for n_rows, n_columns, side in [(10_000, 16, 10), *WORKLOADS, *GPU_WORKLOADS]:
        rows = make_rows(n_rows, n_columns)
        job = partial(ten_epochs, rows, side, init=starting_weights(rows, side))
        two = timed(partial(job, n_jobs=2), 2)[0]
        (cpu, expected), (cuda, found) = timed(job), timed(partial(job, device="cuda"))
        difference = np.abs(found.weights_ - expected.weights_).max()
        print_row(label(n_rows, n_columns, side), two, cpu, cuda, f"{cpu / cuda:.1f}×", f"{difference:.0e}")


if __name__ == "__main__":
    usual = rate, skipping, variants, wide, tables, threads, scaling
    parts = {part.__name__: part for part in (*usual, gpu)}
    for name in sys.argv[1:] or [part.__name__ for part in usual]:
        parts[name]()
