"""The data, clock and scoring that the benchmarks share."""

import statistics
import time
from functools import partial

import numpy as np

from kartta import SOM

# Rows, columns, and the side of a square map.
WORKLOADS = [(1_000_000, 3, 20), (1_000_000, 32, 10), (480_000, 34, 30), (100_000, 64, 50), (20_000, 784, 20)]


def make_rows(n_rows, n_columns, n_clusters=12, seed=0):
    """Shuffled float32 clusters of unequal size, each with correlations of its own and some noise."""
    rng = np.random.default_rng(seed)
    rank = min(n_columns, 6)
    labels = rng.choice(n_clusters, n_rows, p=rng.dirichlet(np.full(n_clusters, 5)))
    rows = 0.3 * rng.standard_normal((n_rows, n_columns), np.float32)
    for cluster in range(n_clusters):
        members = np.flatnonzero(labels == cluster)
        loadings = rng.normal(size=(rank, n_columns)) / np.arange(1, rank + 1)[:, None] * 0.8
        rows[members] += rng.normal(size=(len(members), rank)) @ loadings + 2 * rng.normal(size=n_columns)
    return rows


def clustered(sizes, n_clusters=12):
    """For each size: a name, a function that makes the rows, and the side of the map."""
    return [(label(*size), partial(make_rows, *size[:2], n_clusters), size[2]) for size in sizes]


def starting_weights(rows, side):
    return rows[np.random.default_rng(1).choice(len(rows), side * side, replace=False)]


def timed(job, repeats=3):
    """The shortest of a few runs, in seconds, and the last result."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = job()
        times.append(time.perf_counter() - start)
    return min(times), result


def errors(weights, side, rows, topology="rect"):
    """Quantization and topographic error, by one yardstick for every library."""
    som = SOM.from_weights(np.reshape(weights, (side * side, -1)), (side, side), topology=topology)
    return som.quantization_error(rows), som.topographic_error(rows)


def label(n_rows, n_columns, side):
    return f"{n_rows:,} × {n_columns}, {side} × {side}"


def print_row(*cells):
    print(
        "| " + " | ".join(f"{cell:.4g}" if isinstance(cell, float) else str(cell) for cell in cells) + " |",
        flush=True,
    )


def print_header(title, *names):
    print(f"\n{title}\n")
    print_row(*names)
    print("|" + "---|" * len(names))


def print_mean(name, ratios):
    print(
        f"\nGeometric mean, {name}: {statistics.geometric_mean(ratios):.1f}×; the lowest {min(ratios):.1f}×"
    )
