"""How well the default clusters agree with known classes, as the adjusted Rand index on z-scored data.

python benchmarks/clusters.py                   generated sets and scikit-learn's
python benchmarks/clusters.py --structureless   how often a Gaussian or a box stays one cluster
python benchmarks/clusters.py A.csv B.csv       tables with their classes in the column --label
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.spatial.distance import pdist
from sklearn import datasets
from sklearn.cluster import HDBSCAN, KMeans
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import scale

from kartta import SOMClusterer


def stacked(*parts):
    return np.vstack(parts), np.repeat(np.arange(len(parts)), [len(part) for part in parts])


def sphere(rng, n, d):
    rows = rng.normal(size=(n, d))
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def blobs(rng, sizes, d, gap, stretch=1):
    """Gaussians whose nearest two centres lie `gap` standard deviations apart."""
    centres = max(rng.normal(size=(30, len(sizes), d)), key=lambda c: pdist(c).min() / pdist(c).max())
    centres *= gap / pdist(centres).min()
    shapes = [np.linalg.qr(rng.normal(size=(d, d)))[0] / stretch ** rng.random((d, 1)) for _ in sizes]
    return stacked(*(c + rng.normal(size=(n, d)) @ s for c, n, s in zip(centres, sizes, shapes, strict=True)))


def rings(rng, radii, n, noise):
    return stacked(*(r * sphere(rng, n, 2) + rng.normal(0, noise, (n, 2)) for r in radii))


def curves(rng, n, curve, shifts, noise):
    along = rng.uniform(-1, 1, (len(shifts), n))
    parts = [np.column_stack([t, curve(t) + shift]) for t, shift in zip(along, shifts, strict=True)]
    return stacked(*(part + rng.normal(0, noise, part.shape) for part in parts))


def with_noise_columns(rng, labelled, n_columns):
    rows, classes = labelled
    return np.hstack([rows, rng.normal(size=(len(rows), n_columns))]), classes


def small_group(rng, n, d):
    rows, classes = rng.normal(size=(n, d)), np.arange(n) < n // 20
    rows[classes, 0] += 10
    return rows, classes


def seed(rng):
    return int(rng.integers(2**31))


# Kinds of data on which the method was developed.
DEVELOPMENT = {
    "moons": lambda rng: datasets.make_moons(600, noise=0.08, random_state=seed(rng)),
    "two rings": lambda rng: rings(rng, (1, 2), 400, 0.1),
    "stretched blobs": lambda rng: blobs(rng, [200] * 4, 2, 5, stretch=7),
    "overlapping blobs": lambda rng: blobs(rng, [300] * 3, 4, 3.7),
    "8 blobs, 50 columns": lambda rng: blobs(rng, [80] * 8, 50, 8),
    "5% far off, 20 columns": lambda rng: small_group(rng, 1000, 20),
}
# Kinds on which it was checked afterwards.
FURTHER = {
    "three rings": lambda rng: rings(rng, (1, 2, 3), 500, 0.08),
    "two waves": lambda rng: curves(rng, 500, lambda t: 0.4 * np.sin(4 * t), (0, 0.8), 0.04),
    "four stripes": lambda rng: curves(rng, 200, lambda t: t, (0, 0.6, 1.2, 1.8), 0.04),
    "core in a 4-D shell": lambda rng: stacked(rng.normal(size=(300, 4)), 8 * sphere(rng, 500, 4)),
    "sizes 2000, 200, 50": lambda rng: blobs(rng, [2000, 200, 50], 6, 7),
    "skewed blobs": lambda rng: stacked(*(rng.gamma(2, size=(250, 4)) + 10 * axis for axis in np.eye(4))),
    "heavy-tailed blobs": lambda rng: stacked(*(rng.standard_t(4, (300, 3)) + 7 * a for a in np.eye(3))),
    "blobs, 8 noise columns": lambda rng: with_noise_columns(rng, blobs(rng, [250] * 4, 3, 7), 8),
    "moons, 2 noise columns": lambda rng: with_noise_columns(rng, DEVELOPMENT["moons"](rng), 2),
    "3 blobs of 15 rows": lambda rng: blobs(rng, [15] * 3, 5, 8),
    "30 blobs, 6000 rows": lambda rng: blobs(rng, [200] * 30, 10, 7),
}
BUNDLED = ("wine", "iris", "breast_cancer", "digits")


def scores(rows, classes):
    rows, k = scale(rows), len(set(classes))
    model = SOMClusterer().fit(rows)
    n_found, results = model.n_clusters_, {"found": model.labels_, "told": model.recut(k).labels_}
    results["k-means told"] = KMeans(k, n_init=10, random_state=0).fit_predict(rows)
    results["HDBSCAN"] = HDBSCAN(copy=True).fit_predict(rows)
    indices = {name: adjusted_rand_score(classes, labels) for name, labels in results.items()}
    return {"classes": k, "clusters": n_found, **indices}


def show(title, samples_by_name):
    means = {name: pd.DataFrame(scores(*s) for s in samples).mean() for name, samples in samples_by_name}
    table = pd.DataFrame(means).T
    table.loc["mean"] = table.mean()
    print(f"\n{title}\n{table.round(2).to_string()}", flush=True)


def read_labelled(path, label):
    table = pd.read_csv(path).dropna()
    return table.drop(columns=label).select_dtypes("number").to_numpy(float), pd.factorize(table[label])[0]


def structureless(trials):
    rng = np.random.default_rng(2024)
    for name, draw in {"Gaussian": rng.standard_normal, "box": rng.random}.items():
        sizes = np.exp(rng.uniform(np.log([300, 2]), np.log([5000, 20]), (trials, 2))).round().astype(int)
        for which, shapes in {"300-5000 x 2-20": sizes, "300 x 2": [(300, 2)] * trials}.items():
            whole = sum(SOMClusterer().fit(scale(draw(tuple(shape)))).n_clusters_ == 1 for shape in shapes)
            print(f"{name}, {which}: one cluster in {whole} of {trials}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("tables", nargs="*", type=Path)
    parser.add_argument("--label", default="class")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--structureless", action="store_true")
    options = parser.parse_args()
    if options.structureless:
        structureless(100)
    elif options.tables:
        show("Tables", ((path.stem, [read_labelled(path, options.label)]) for path in options.tables))
    else:
        for title, kinds in {"Development": DEVELOPMENT, "Further": FURTHER}.items():
            rngs = [np.random.default_rng(100 + n) for n in range(options.seeds)]
            show(title, ((name, map(make, rngs)) for name, make in kinds.items()))
        show("scikit-learn", ((n, [getattr(datasets, f"load_{n}")(return_X_y=True)]) for n in BUNDLED))


if __name__ == "__main__":
    main()
