"""False alarms and faults caught, at the default settings: the tables of docs/novelty.md and docs/process.md.

    python benchmarks/novelty.py [--tep FOLDER] [--skab FOLDER]

The folders hold the public data as Parquet: train, healthy and faultNN for Tennessee Eastman; healthy.csv and
one file to a run, with `datetime` and `anomaly`, for SKAB.
"""

import argparse
import sys
from pathlib import Path

import numpy as np
import pandas as pd

import kartta
from kartta import SOMNoveltyDetector
from kartta.analysis import find_episodes

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from processes import FAULTS, SENSORS, autoregressive, plant

SEEDS = range(1000, 1012)


def factors(rng, n_columns):
    mix = np.vstack([rng.normal(size=(3, n_columns)), np.eye(n_columns)])
    return lambda n_rows: rng.normal(size=(n_rows, len(mix))) @ (mix / np.linalg.norm(mix, axis=0))


def caught(detector, rows, rng, size):
    """The share of rows that, with one column moved by `size`, are novel and name that column first."""
    columns = rng.integers(rows.shape[1], size=len(rows))
    found = detector.check(rows + size * np.eye(rows.shape[1])[columns] * rng.choice([-1, 1], (len(rows), 1)))
    return (found.columns[:, 0] == columns[found.novel]).sum() / len(rows)


def generated():
    def trial(kind, seed):
        rng = np.random.default_rng(seed)
        if kind[0] == "AR(1)":
            return (*np.split(autoregressive(rng, 2 * kind[2], 6, kind[1]), 2), rng)
        draw = factors(rng, kind[1] if kind[0] == "independent" else 6)
        if kind[0] == "repeated":
            return draw(kind[2] // kind[1]).repeat(kind[1], axis=0), draw(3000), rng
        if kind[0] == "sorted by class":
            centres = rng.normal(size=(kind[1], 6))
            return *(draw(n) + centres[np.arange(n) * kind[1] // n] for n in (kind[2], 3000)), rng
        return draw(kind[2]), draw(3000), rng

    kinds = [("independent", d, n) for n in (88, 20_000) for d in (9, 40)] + [("sorted by class", 3, 600)]
    kinds += [("repeated", 5, 1500), ("repeated", 20, 800)]
    kinds += [("AR(1)", phi, n) for phi in (0.9, 0.98, 0.995) for n in (500, 5000)]
    print("rows: flagged (worst seed); caught at 4 and at 8 deviations")
    for kind in kinds:
        figures = []
        for old, new, rng in (trial(kind, seed) for seed in SEEDS):
            detector = SOMNoveltyDetector().fit(old)
            figures.append(
                [detector.check(new).novel.mean(), *(caught(detector, new, rng, s) for s in (4, 8))]
            )
        (rate, small, large), worst = np.mean(figures, axis=0), np.max(figures, axis=0)[0]
        print(f"{kind}: {rate:.1%} ({worst:.1%}); {small:.0%}, {large:.0%}")


def pca_charts(healthy, later):
    """T² and SPE over their 99th percentiles in training, with components for 95% of the variance."""
    old, new = (
        (table[SENSORS] - healthy[SENSORS].mean()) / healthy[SENSORS].std() for table in (healthy, later)
    )
    variances, axes = (part[..., ::-1] for part in np.linalg.eigh(old.cov()))
    k = np.searchsorted(variances.cumsum() / variances.sum(), 0.95) + 1

    def statistics(rows):
        scores = rows.to_numpy() @ axes
        return np.array([(scores[:, :k] ** 2 / variances[:k]).sum(axis=1), (scores[:, k:] ** 2).sum(axis=1)])

    return np.sqrt(statistics(new) / np.quantile(statistics(old), 0.99, axis=1, keepdims=True))


def modes():
    results = []
    for seed in SEEDS:
        healthy, later, culprits = plant(seed)
        timeline = kartta.fit(healthy, time="when").place(later).timeline
        charts = dict(
            zip(["kartta", "T²", "SPE"], [timeline.scores, *pca_charts(healthy, later)], strict=True)
        )
        for method, scores in charts.items():
            spans, well = find_episodes(scores), np.ones(len(later), bool)
            for fault, (start, stop) in FAULTS.items():
                own = np.flatnonzero((spans[:, 0] < stop) & (spans[:, 1] > start))
                named = (
                    method == "kartta"
                    and len(own)
                    and timeline.episodes["columns"][own[0]].startswith(culprits[fault])
                )
                delay = spans[own[0], 0] - start if len(own) else np.nan
                results.append(
                    (fault, method, (scores[start:stop] > 1).mean(), len(own) == 1, delay, bool(named))
                )
                well[start : stop + 10] = False
            strays = sum(well[start:stop].all() for start, stop in spans)
            results.append(("healthy", method, (scores[well] > 1).mean(), strays, np.nan, False))
    table = pd.DataFrame(
        results, columns=["rows", "method", "flagged", "one episode", "delay", "named first"]
    )
    how = {"flagged": "mean", "one episode": "sum", "delay": ["median", "max"], "named first": "sum"}
    print(table.groupby(["rows", "method"]).agg(how).round(3))


def tennessee_eastman(folder):
    for time in (None, "step"):
        tables = {path.stem: pd.read_parquet(path) for path in sorted(folder.glob("*.parquet"))}
        tables = {name: table.assign(step=table.index) if time else table for name, table in tables.items()}
        atlas = kartta.fit(tables.pop("train"), time=time)
        alarms = atlas.assign(tables.pop("healthy"))["novel"].mean()
        faults = pd.Series(
            {name: atlas.assign(table)["novel"][160:].mean() for name, table in tables.items()}
        )
        print(f"Tennessee Eastman, time={time}: healthy {alarms:.1%}, caught {faults.mean():.1%}")
        print(faults.round(3).to_dict())


def skab(folder):
    healthy = kartta.read_table(folder / "healthy.csv")
    runs, half = [pd.read_parquet(path) for path in sorted(folder.glob("*.parquet"))], len(healthy) // 2
    truth = np.concatenate([run["anomaly"][400:] > 0 for run in runs])
    for time in (None, "datetime"):
        later = kartta.fit(healthy[:half], time=time).assign(healthy[half:])["novel"].mean()
        atlases = (kartta.fit(run[healthy.columns][:400], time=time) for run in runs)
        novel = np.concatenate(
            [each.assign(run[400:])["novel"] for each, run in zip(atlases, runs, strict=True)]
        )
        f1 = 2 * (novel & truth).sum() / (novel.sum() + truth.sum())
        print(
            f"SKAB, time={time}: healthy {later:.2%}; F1 {f1:.3f} at {novel[~truth].mean():.1%} false alarms"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tep", type=Path)
    parser.add_argument("--skab", type=Path)
    folders = parser.parse_args()
    generated()
    modes()
    if folders.tep:
        tennessee_eastman(folders.tep)
    if folders.skab:
        skab(folders.skab)
