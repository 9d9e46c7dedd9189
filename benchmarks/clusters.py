"""How well the default clusters agree with known classes, as the adjusted Rand index on z-scored data.

python benchmarks/clusters.py               generated tables
python benchmarks/clusters.py A.csv B.csv   tables with their classes in `class`, `class_2`, ...; 0 is noise
python benchmarks/clusters.py --noise 300   how often noise stays one cluster
python benchmarks/clusters.py --picture     draw the manual's picture
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from cluster_kinds import DEVELOPMENT, HELD_OUT, stacked
from sklearn.cluster import HDBSCAN, KMeans
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import scale

import kartta

NOISE = {
    "Gaussian": lambda rng, size: rng.normal(size=size),
    "uniform": lambda rng, size: rng.random(size),
    "gamma": lambda rng, size: rng.gamma(rng.choice([0.5, 1, 2, 5]), size=size),
}
MISSING, MOST_NOISE_CELLS = (0, 0.05, 0.2, 0.5, 0.8), 2_000_000


def scores(rows, *labellings):
    """Against the best of the labellings. "Told" is given the number of classes in the first."""
    rows, k = scale(rows), len(set(labellings[0]) - {0})
    model, atlas = kartta.SOMClusterer().fit(rows), kartta.fit(rows)
    n_found, filled = model.n_clusters_, np.nan_to_num(rows)
    results = {
        "found": model.labels_,
        "told": model.recut(k).labels_,
        "fit found": atlas.assign(rows)["cluster"],
        "fit told": atlas.recut(k).assign(rows)["cluster"],
        "k-means told": KMeans(k, n_init=10, random_state=0).fit_predict(filled),
        "HDBSCAN": HDBSCAN(copy=True).fit_predict(filled),
    }
    indices = {
        name: max(adjusted_rand_score(truth[truth != 0], labels[truth != 0]) for truth in labellings)
        for name, labels in results.items()
    }
    vouched = atlas.verdict.level == "good" and indices["fit found"] < 0.5
    return {"classes": k, "clusters": n_found, **indices, "passes under 0.5": vouched}


def show(title, samples_by_name):
    means = {name: pd.DataFrame(scores(*s) for s in samples).mean() for name, samples in samples_by_name}
    table = pd.DataFrame(means).T
    table.loc["mean"] = table.mean()
    print(f"\n{title}\n{table.round(3).to_string()}", flush=True)


def read_labelled(path):
    table = kartta.read_table(path)
    classes = table.filter(regex=r"^class(_\d+)?$")
    return table.drop(columns=classes.columns).to_numpy(float), *classes.to_numpy().T


def noise(n_trials):
    """Sizes are log-uniform from 100 to 100,000 rows and 2 to 2,000 columns, up to `MOST_NOISE_CELLS`."""
    rng, trials = np.random.default_rng(2027), []
    while len(trials) < n_trials:
        size = np.exp(rng.uniform(np.log([100, 2]), np.log([100_000, 2000]))).round().astype(int)
        if size.prod() <= MOST_NOISE_CELLS:
            kind, missing = list(NOISE)[len(trials) % 3], MISSING[len(trials) % 5]
            rows = np.where(rng.random(size) < missing, np.nan, scale(NOISE[kind](rng, size)))
            trials.append((kind, missing, kartta.SOMClusterer().fit(rows).n_clusters_ == 1))
    kinds, shares, whole = map(list, zip(*trials, strict=True))
    print(pd.crosstab(np.array(kinds), np.array(shares), np.array(whole), aggfunc="mean", margins=True))


def picture():
    import matplotlib.pyplot as plt

    from kartta.plot.colors import category_colors

    rng = np.random.default_rng(0)
    tables = {
        "Parted by gaps": DEVELOPMENT["three spirals"](rng),
        "Parted by valleys": stacked(*rng.normal([[[0, 0]], [[4, 0]], [[2, 3.5]]], 1, (3, 400, 2))),
        "No valley": stacked(rng.normal(0, [1, 0.2], (400, 2)), rng.normal([0, 1.2], [0.2, 0.8], (400, 2))),
        "Skewed noise": stacked(rng.gamma(2, size=(900, 2))),
    }
    figure, axes = plt.subplots(1, len(tables), figsize=(10, 2.9), layout="constrained")
    for ax, (title, (rows, _)) in zip(axes, tables.items(), strict=True):
        atlas = kartta.fit(rows)
        colors = np.array(category_colors(atlas.n_clusters))[atlas.assign(rows)["cluster"]]
        ax.scatter(*rows.T, s=6, c=colors, linewidths=0)
        ax.set(title=title, xlabel=atlas.verdict.structure.phrase, xticks=[], yticks=[])
        ax.spines[:].set_color("0.8")
    figure.savefig(Path(__file__).parents[1] / "docs" / "images" / "clusters.png", dpi=130)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("tables", nargs="*", type=Path)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--noise", type=int, metavar="TRIALS")
    parser.add_argument("--picture", action="store_true")
    options = parser.parse_args()
    if options.noise:
        noise(options.noise)
    elif options.picture:
        picture()
    elif options.tables:
        show("Tables", ((path.stem, [read_labelled(path)]) for path in options.tables))
    else:
        for title, kinds in {"Development": DEVELOPMENT, "Held out": HELD_OUT}.items():
            rngs = [np.random.default_rng(100 + n) for n in range(options.seeds)]
            show(title, ((name, map(make, rngs)) for name, make in kinds.items()))


if __name__ == "__main__":
    main()
