"""Time what users call, at growing sizes.

python benchmarks/interfaces.py [python features wide commands units files]
"""

import os
import subprocess
import sys
import tempfile
from contextlib import chdir
from functools import partial
from pathlib import Path

import flowio
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy import sparse
from scipy.io import savemat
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


def compare(title, heads, job_lists, repeats=2):
    print_header(title, "Seconds", *heads)
    for line in zip(*job_lists, strict=True):
        print_row(line[0][0], *(f"{timed(job, repeats)[0]:.2g}" for _, job in line))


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


def feature_jobs(n_rows):
    """The options and formats that go beyond a plain fit, on 20 columns."""
    rng, plain = np.random.default_rng(0), make_table(n_rows)
    kinds = {"id": np.arange(n_rows), "kind": rng.choice(list("abc"), n_rows)}
    timed_rows = plain.assign(when=pd.date_range("2026-01-01", periods=n_rows, freq="min"))
    table, counts = (
        plain.assign(**kinds),
        pd.DataFrame(rng.poisson(np.exp(plain / 4 - 1))).add_prefix("taxon"),
    )
    atlas, watched = (
        kartta.fit(table, id="id", use="x0:x15", label="kind"),
        kartta.fit(timed_rows, time="when"),
    )
    species, series = kartta.fit(counts, transform="hellinger", clusters=4), watched.place(timed_rows)
    yield "fit, plain", lambda: kartta.fit(plain)
    yield "fit, missing-value codes", lambda: kartta.fit(plain.mask(plain > 5, -9999))
    yield "fit, time=", lambda: kartta.fit(timed_rows, time="when")
    yield (
        "fit, stacked, joined and filtered",
        lambda: kartta.fit(
            [table[::2].loc[:, "x10":], table[1::2].loc[:, "x10":]],
            join=table[["id", "x0"]],
            id="id",
            where="kind!=a",
        ),
    )
    yield "fit, blocks", lambda: kartta.fit(plain, transform={"x0:x9": "asinh", "x10:x19": "correlation"})
    yield "fit, like=", lambda: kartta.fit(table, like=atlas)
    yield "fit, three shapes", lambda: kartta.fit(plain, shape=[(5, 5), (10, 10), (20, 20)])
    yield "assign, time=", lambda: watched.assign(timed_rows)
    yield "Monitor.feed, one row", lambda: watched.monitor().feed(timed_rows[:1])
    yield "report with its charts", lambda: watched.report("report.html", rows=series)
    yield "plot.timeline, saved", lambda: plot.save(plot.timeline(watched, series), "timeline.png")
    yield (
        "tables by cluster",
        lambda: (cut := atlas.recut(5)).cluster_table().size + cut.comparison_table().size,
    )
    yield "indicator species", lambda: species.recut(5).indicator_table()
    texts = sparse.random_array((n_rows, 5000), density=0.005, format="csr", rng=rng)
    yield "SOM.fit, sparse, 5,000 columns", lambda: SOM((10, 10), metric="cosine").fit(texts)
    visits = plain.assign(
        patient=[f"P{n}" for n in rng.integers(n_rows // 10, size=n_rows)], kind=table["kind"]
    )
    yield "fit, several rows to a subject", lambda: kartta.fit(visits)
    for suffix in write_formats(stem := f"rows{n_rows}", plain, timed_rows):
        yield f"read_table, .{suffix}", partial(kartta.read_table, f"{stem}.{suffix}")


def write_formats(stem, plain, timed_rows):
    """Save a table in the other tools' formats, and give their suffixes."""
    timed_rows.to_csv(f"{stem}.csv.gz", index=False, compression={"method": "gzip", "compresslevel": 1})
    timed_rows.to_csv(f"{stem}.csv.zip", index=False, compression={"method": "zip", "compresslevel": 1})
    plain.to_json(f"{stem}.jsonl", orient="records", lines=True)
    savemat(f"{stem}.mat", {"X": plain.to_numpy()})
    with Path(f"{stem}.fcs").open("wb") as file:
        flowio.create_fcs(file, plain.to_numpy().ravel().tolist(), list(plain))
    (n_rows, width), tab = plain.shape, "\t"
    texts = {
        "arff": (",", ["@relation r", *(f"@attribute {name} numeric" for name in plain), "@data"]),
        "data": (" ", [str(width), f"#n {' '.join(plain)}"]),
        "tab": (tab, [tab.join(plain), tab.join("c" * width), tab * (width - 1)]),
        "lrn": (
            tab,
            [
                f"% {n_rows}",
                f"% {width + 1}",
                f"% 9{tab}{tab.join('1' * width)}",
                f"% Key{tab}{tab.join(plain)}",
            ],
        ),
    }
    for suffix, (sep, header) in texts.items():
        body = plain.to_csv(sep=sep, index=suffix == "lrn", header=False)
        Path(f"{stem}.{suffix}").write_text("\n".join([*header, body]))
    return ["csv.gz", "csv.zip", "jsonl", "mat", "fcs", *texts]


def features():
    sizes = 1_000, 100_000
    compare("Other features", [f"{n:,}" for n in sizes], map(feature_jobs, sizes), repeats=1)


def wide():
    print_header(
        "kartta.fit on wide tables", "Table", "Seconds", "numpy.linalg.svd, s", "One row assigned, s"
    )
    kartta.fit(make_rows(50, 1000))
    for size in (600, 8_000), (100, 2_000), (100, 20_000), (100, 200_000):
        rows = make_rows(*size).astype(float)
        seconds, atlas = timed(partial(kartta.fit, rows), 1)
        svd = timed(partial(np.linalg.svd, rows, full_matrices=False), 2)[0]
        print_row("{:,} × {:,}".format(*size), seconds, svd, timed(partial(atlas.assign, rows[:1]), 2)[0])
    table = make_table(20_000, 5).assign(kind=[f"k{n % 1000}" for n in range(20_000)])
    print_row("20,000 × 1,000 levels", timed(partial(kartta.fit, table, categorical="kind"), 1)[0], "", "")


def commands():
    def run(*arguments, repeats=2, **settings):
        line = [sys.executable, "-m", "kartta", *arguments]
        call = partial(subprocess.run, line, check=True, capture_output=True, env=os.environ | settings)
        print_row(" ".join([*settings, "kartta", *arguments]), f"{timed(call, repeats)[0]:.3g}")

    print_header("Commands, from start to exit", "Command", "Seconds")
    run("--help")
    imports = partial(subprocess.run, [sys.executable, "-c", "import numba, pandas"], check=True)
    print_row("python -c 'import numba, pandas'", f"{timed(imports, 5)[0]:.3g}")
    for n_rows in (100, 500, 10_000, 1_000_000):
        write_table(make_table(n_rows), f"{n_rows}.csv")
        run("fit", f"{n_rows}.csv")
        run("apply", f"{n_rows}-map/model.kartta", f"{n_rows}.csv", repeats=5 if n_rows == 500 else 2)
    run("fit", "500.csv", repeats=1, NUMBA_CACHE_DIR=str(Path("empty-cache").resolve()))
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
    parts = {part.__name__: part for part in (python, features, wide, commands, units, files)}
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for name in sys.argv[1:] or parts:
            parts[name]()
