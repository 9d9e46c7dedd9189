"""How often a drifting column seems to differ between clusters in runs: python benchmarks/drift.py."""

import numpy as np
from scipy.signal import lfilter
from workloads import print_header, print_row

from kartta.analysis import UnitSummary, compare_columns
from kartta.analysis.autocorrelation import centred_ranks, drifts, inflations

SIZES, TRIALS = (60, 500, 5000), 1000
rng = np.random.default_rng(4)


def noise(clusters):
    return rng.normal(size=len(clusters))


def walk(clusters):
    """About its mean, it has a deviation of about 1."""
    return noise(clusters).cumsum() / np.sqrt(len(clusters) / 6)


def stretches(n_rows):
    sizes = rng.dirichlet([8] * rng.integers(2, 7))
    return np.searchsorted(np.cumsum(sizes)[:-1] * n_rows, np.arange(n_rows))


def returning(n_rows):
    """Four clusters, each in four runs."""
    return rng.permutation(np.arange(16) % 4)[np.arange(n_rows) * 16 // n_rows]


COLUMNS = {
    "Independent": noise,
    "AR(1), φ = 0.8": lambda clusters: lfilter([1], [1, -0.8], noise(clusters)),
    "Random walk": walk,
    "The same under twice as much noise": lambda clusters: walk(clusters) + 2 * noise(clusters),
    "Independent, one deviation higher in every other cluster": lambda clusters: (
        noise(clusters) + clusters % 2
    ),
}


def is_found(clusters, make_column):
    column, k = make_column(clusters), clusters.max() + 1
    ranks, summary = centred_ranks(column), UnitSummary.of(clusters, column[:, None], k)
    factors = inflations(clusters, {"x": ranks} if drifts(ranks) else {})
    return compare_columns(np.arange(k), summary, ["x"], inflations=factors)[0].p_value < 0.05


if __name__ == "__main__":
    sizes = ", ".join(map(str, SIZES))
    print_header(f"Found at 5%, in {sizes} rows", "Column", "Clusters of one stretch", "Clusters that return")
    for name, make_column in COLUMNS.items():
        shares = (
            [np.mean([is_found(layout(n), make_column) for _ in range(TRIALS)]) for n in SIZES]
            for layout in (stretches, returning)
        )
        print_row(name, *(", ".join(f"{share:.0%}" for share in each) for each in shares))
