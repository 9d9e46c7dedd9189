"""Time what users call, at growing sizes: python benchmarks/interfaces.py [python commands units files]."""

import os
import subprocess
import sys
import tempfile
from contextlib import chdir
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from workloads import make_rows, print_header, print_row, timed

import kartta
from kartta import SOM, plot
from kartta.tables import Dialect, write_table

SIZES = (100, 10_000, 1_000_000)


def make_table(n_rows, n_columns=20):
    return pd.DataFrame(make_rows(n_rows, n_columns).astype(float).round(4)).add_prefix("x")


def jobs(table, shape=None):
    """Each feature's name and a call of it."""
    rows = table.to_numpy()
    target, gappy = rows[:, 0] > np.median(rows[:, 0]), np.where(rows > 4, np.nan, rows)
    som, atlas = SOM(shape).fit(rows), kartta.fit(table, shape=shape)
    yield "SOM.fit", lambda: SOM(shape).fit(rows)
    yield "SOM.fit, online", lambda: SOM(shape, method="online", epochs=1).fit(rows)
    yield "SOM.predict", lambda: som.predict(rows)
    yield "SOM.topographic_error", lambda: som.topographic_error(rows)
    yield "CompetitiveLayer(8).fit", lambda: kartta.CompetitiveLayer(8).fit(rows)
    yield "SOMClusterer, fit and predict", lambda: kartta.SOMClusterer(som=SOM(shape)).fit_predict(rows)
    yield (
        "SOMClassifier, the same",
        lambda: kartta.SOMClassifier(som=SOM(shape)).fit(rows, target).predict(rows),
    )
    yield "SOMRegressor", lambda: kartta.SOMRegressor(som=SOM(shape)).fit(rows, rows[:, 0]).predict(rows)
    yield "SOMImputer", lambda: kartta.SOMImputer(som=SOM(shape)).fit_transform(gappy)
    yield "SOMNoveltyDetector", lambda: kartta.SOMNoveltyDetector(som=SOM(shape)).fit(rows).predict(rows)
    yield "kartta.fit", lambda: kartta.fit(table, shape=shape)
    yield "Atlas.assign", lambda: atlas.assign(table)
    yield "Atlas.report", lambda: atlas.report("report.html")
    yield "plot.overview, saved", lambda: plot.save(plot.overview(atlas, figure=Figure()), "overview.png")


def compare(title, heads, job_lists):
    print_header(title, "Seconds", *heads)
    for line in zip(*job_lists, strict=True):
        print_row(line[0][0], *(f"{timed(job, 2)[0]:.2g}" for _, job in line))


def python():
    compare(
        "Rows of 20 columns, default maps", [f"{n:,}" for n in SIZES], [jobs(make_table(n)) for n in SIZES]
    )
    rows = make_rows(1000, 16)
    som = SOM((30, 30)).fit(rows)
    print(f"\npredict on one row, 30 × 30: {timed(lambda: som.predict(rows[:1]), 1000)[0] * 1e6:.0f} µs")


def units():
    table, sides = make_table(100_000), (20, 63, 200)
    compare(
        "100,000 × 20, ten times the units",
        [f"{n} × {n}" for n in sides],
        [jobs(table, (n, n)) for n in sides],
    )


def commands():
    def run(*arguments, repeats=2, **settings):
        line = [sys.executable, "-m", "kartta", *arguments]
        call = partial(subprocess.run, line, check=True, capture_output=True, env=os.environ | settings)
        print_row(" ".join([*settings, "kartta", *arguments]), f"{timed(call, repeats)[0]:.3g}")

    print_header("Commands, from start to exit", "Command", "Seconds")
    run("--help")
    for n_rows in (100, 1_000, 10_000, 1_000_000):
        write_table(make_table(n_rows), f"{n_rows}.csv")
        run("fit", f"{n_rows}.csv")
        run("apply", f"{n_rows}-map/model.kartta", f"{n_rows}.csv")
    run("fit", "1000.csv", repeats=1, NUMBA_CACHE_DIR=str(Path("empty-cache").resolve()))
    run("lab", "all")


def files():
    print_header("Reading 100 MB of CSV", "Dialect", "kartta, s", "pandas.read_csv, s", "Ratio")
    for sep, decimal in (",", "."), (";", ","):
        write_table(make_table(680_000), "large.csv", Dialect(sep, decimal))
        readers = (
            partial(kartta.read_table, "large.csv"),
            partial(pd.read_csv, "large.csv", sep=sep, decimal=decimal),
        )
        ours, theirs = (timed(reader)[0] for reader in readers)
        print_row(f"{sep} and {decimal}", ours, theirs, f"{ours / theirs:.2f}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (python, commands, units, files)}
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for name in sys.argv[1:] or parts:
            parts[name]()
