"""Sparse rows against sparse-som: python benchmarks/sparse.py [--threads N]."""

import argparse
import tracemalloc
from functools import partial
from importlib.metadata import version

import numpy as np
import sparse_som
from joblib import cpu_count
from scipy.sparse import csr_matrix
from sklearn.feature_extraction.text import TfidfTransformer
from threadpoolctl import threadpool_limits
from workloads import errors, label, print_header, print_mean, print_row, timed

from kartta import SOM

EPOCHS = 10
# Rows, columns, the side of a square map, and the words in a row.
WORKLOADS = [
    (10_000, 10_000, 20, 100),
    (100_000, 5_000, 10, 40),
    (20_000, 50_000, 15, 150),
    (20_000, 2_000, 30, 60),
]


def make_documents(n_rows, n_columns, n_words, n_topics=20, seed=0):
    """TF-IDF of words that follow Zipf's law, half from a common ranking and half from a topic's own."""
    rng = np.random.default_rng(seed)
    topics, chances = rng.integers(n_topics, size=n_rows), 1 / np.arange(10, n_columns + 10)
    rankings = np.array([rng.permutation(n_columns) for _ in range(n_topics + 1)])
    rows = np.repeat(np.arange(n_rows), 1 + rng.poisson(n_words, n_rows))
    ranking = np.where(rng.random(len(rows)) < 0.5, topics[rows], n_topics)
    words = rankings[ranking, rng.choice(n_columns, len(rows), p=chances / chances.sum())]
    counts = csr_matrix((np.ones(len(rows), np.float32), (rows, words)), (n_rows, n_columns))
    return TfidfTransformer().fit_transform(counts), topics


def train_ours(rows, side, start, n_jobs):
    # sparse-som's Gaussian is 0.3 times as wide as its radius.
    radius = 0.3 * side / 2, 0.3
    som = SOM((side, side), topology="rect", init=start, epochs=EPOCHS, radius=radius, subsample=False)
    return som.set_params(n_jobs=n_jobs).fit(rows).weights_


def train_theirs(rows, side, start):
    som = sparse_som.BSom(side, side, rows.shape[1], sparse_som.topology.RECT)
    som.codebook = start.reshape(side, side, -1).copy()
    som.train(rows, EPOCHS, r0=side / 2, rN=1, cool=sparse_som.cooling.EXPONENTIAL)
    return som.codebook.copy()  # it is a view of memory that the map frees


def peak_megabytes(job):
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return round(peak / 1e6)


def main(n_threads):
    print_header(
        f"The same {EPOCHS} full epochs as sparse-som {version('sparse-som')}, on {n_threads} threads",
        *("Workload", "Stored values", "kartta, s", "sparse-som, s", "Ratio", "Error, ours / theirs"),
        *("kartta's peak, MB", "Weights, MB", "Dense rows, MB"),
    )
    train_ours(make_documents(100, 1000, 10)[0], 3, "rows", 1)  # compiles
    ratios = []
    for n_rows, n_columns, side, n_words in WORKLOADS:
        rows = make_documents(n_rows, n_columns, n_words)[0]
        start = rows[: side * side].toarray()
        ours = partial(train_ours, rows, side, start, n_threads)
        our_time, our_map = timed(ours, 2)
        their_time, their_map = timed(partial(train_theirs, rows, side, start), 2)
        ratios.append(their_time / our_time)
        error = errors(our_map, side, rows)[0] / errors(their_map, side, rows)[0]
        sizes = peak_megabytes(ours), round(our_map.nbytes / 1e6), round(n_rows * n_columns * 4 / 1e6)
        timings = our_time, their_time, ratios[-1]
        print_row(label(n_rows, n_columns, side), f"{rows.nnz:,}", *timings, f"{error:.4f}", *sizes)
    print_mean("same epochs", ratios)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=cpu_count())
    threads = parser.parse_args().threads
    with threadpool_limits(threads):
        main(threads)
