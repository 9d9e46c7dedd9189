"""kartta against other libraries: python benchmarks/peers.py [batch others default predict online]."""

import argparse
import contextlib
import io
import math
from importlib.metadata import version

import numpy as np
from fresh import FRESH
from threadpoolctl import threadpool_info
from workloads import (
    WORKLOADS,
    clustered,
    errors,
    print_header,
    print_mean,
    print_row,
    starting_weights,
    timed,
)

from kartta import SOM, Phase
from kartta.engine.simd import MULTIPLIES_BYTES

EPOCHS = 10
ONLINE = [(10_000, 4, 10), (50_000, 16, 30), (20_000, 64, 50)]


def same_epochs(rows, side, device="cpu"):
    """Two jobs, kartta's and fastersom's, with the same start, radii and full epochs."""
    import fastersom

    start, wide = starting_weights(rows, side), math.ceil(side / 2) / 2
    # fastersom would reach its final radius one epoch after the last.
    radius = wide, wide * 0.1 ** ((EPOCHS - 1) / EPOCHS)
    ours = SOM(
        (side, side),
        topology="rect",
        init=start,
        epochs=EPOCHS,
        radius=radius,
        subsample=False,
        device=device,
    )
    theirs = fastersom.SOM(side, side, EPOCHS, wide, wide / 10, init=start, device=device)
    return lambda: ours.fit(rows).weights_, lambda: theirs.fit(rows).weights_


def batch(workloads, device="cpu"):
    peer = f"fastersom {version('fastersom')}, s"
    print_header("The same 10 full epochs", "Workload", "kartta, s", peer, "Ratio", "Error, ours / theirs")
    ratios = []
    for name, make, side in workloads:
        rows = make()
        ours, theirs = same_epochs(rows, side, device)
        (our_time, our_map), (their_time, their_map) = timed(ours), timed(theirs, 2)
        ratios.append(their_time / our_time)
        error = errors(our_map, side, rows)[0] / errors(their_map, side, rows)[0]
        print_row(name, our_time, their_time, ratios[-1], f"{error:.5f}")
    print_mean("same epochs", ratios)


def others(workloads):
    """Show which batch peer is fastest, in two epochs since ten would take some of them minutes."""
    import fastersom
    import somoclu
    from xpysom import XPySom

    def race(rows, side):
        start = starting_weights(rows, side)
        jobs = [
            lambda: fastersom.SOM(side, side, 2, init=start).fit(rows),
            lambda: XPySom(side, side, rows.shape[1], xp=np).train(rows, 2),
            lambda: somoclu.Somoclu(side, side, initialcodebook=start.copy()).train(rows, 2),
        ]
        return [timed(job, 2)[0] for job in jobs]

    print_header("Two epochs, seconds", "Workload", "fastersom", "XPySom", "somoclu")
    for name, make, side in workloads:
        print_row(name, *race(make(), side))


def default(workloads, device="cpu"):
    import fastersom

    def race(rows, side):
        our_time, som = timed(lambda: SOM((side, side), device=device).fit(rows), 5)
        their_time, peer = timed(
            lambda: fastersom.SOM(side, side, random_state=0, device=device).fit(rows), 2
        )
        return (
            our_time,
            their_time,
            errors(som.weights_, side, rows, "hex"),
            errors(peer.weights_, side, rows),
        )

    names = (
        "kartta, s",
        f"fastersom {version('fastersom')}, s",
        "Ratio",
        "Quantization error",
        "Topographic error",
    )
    print_header("Default fits; errors as ours less theirs", "Workload", *names)
    ratios = []
    for name, make, side in workloads:
        our_time, their_time, ours, theirs = race(make(), side)
        ratios.append(their_time / our_time)
        quality = f"{ours[0] / theirs[0] - 1:+.1%}", f"{ours[1] - theirs[1]:+.3f}"
        print_row(name, our_time, their_time, ratios[-1], *quality)
    print_mean("default fit", ratios)


def predict(workloads):
    import faiss

    def race(rows, side):
        som = SOM((side, side)).fit(rows)
        weights = som.weights_.astype(np.float32)
        return timed(lambda: som.predict(rows)), timed(lambda: faiss.knn(rows, weights, 1)[1][:, 0])

    print_header(
        "Winners of a trained map", "Workload", "kartta, s", "faiss.knn, s", "Ratio", "Winners that differ"
    )
    ratios = []
    for name, make, side in workloads:
        (our_time, ours), (their_time, theirs) = race(make(), side)
        ratios.append(their_time / our_time)
        print_row(name, our_time, their_time, ratios[-1], (ours != theirs).sum())
    print_mean("predict", ratios)


def online(_, steps=100_000):
    import minisom
    import numbasom

    def race(rows, side):
        schedule = Phase(
            steps=steps, radius=(side / 2, 0.5), learning_rate=(0.5, 0.01), decay="geometric", order="random"
        )

        def with_minisom():
            peer = minisom.MiniSom(
                side, side, rows.shape[1], side / 2, sigma_decay_function="inverse_decay_to_one"
            )
            peer.train(rows, steps, random_order=True)
            return peer.get_weights()

        with contextlib.redirect_stdout(io.StringIO()):
            return (
                timed(lambda: SOM((side, side), topology="rect", phases=[schedule]).fit(rows).weights_),
                timed(lambda: numbasom.SOM((side, side)).train(rows, steps)),
                timed(with_minisom, 1),
            )

    for dtype in (np.float32, np.float64):
        names = "kartta, s", "Against numbasom", "Against MiniSom", "Errors: kartta, numbasom, MiniSom"
        print_header(f"{steps:,} online steps, {dtype.__name__}", "Workload", *names)
        ratios = []
        for name, make, side in clustered(ONLINE):
            rows = make().astype(dtype)
            times, maps = zip(*race(rows, side), strict=True)
            ratios.append((times[1] / times[0], times[2] / times[0]))
            quality = ", ".join(f"{errors(weights, side, rows)[0]:.3g}" for weights in maps)
            print_row(name, times[0], *ratios[-1], quality)
        for name, column in zip(("numbasom", "MiniSom"), zip(*ratios, strict=True), strict=True):
            print_mean(name, column)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (batch, others, default, predict, online)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--clusters", type=int, default=12, help="in the data; 1 leaves little to skip")
    parser.add_argument("--size", type=int, nargs=3, action="append", metavar=("ROWS", "COLUMNS", "SIDE"))
    parser.add_argument("--fresh", action="store_true", help="also run other sizes and kinds of data")
    parser.add_argument("--device", help="for batch and default: cuda")
    options = parser.parse_args()
    for workloads in [clustered(options.size or WORKLOADS, options.clusters), *[FRESH] * options.fresh]:
        for name in options.parts:
            parts[name](workloads, *([options.device] if options.device else []))
    blas = {pool.get("architecture") for pool in threadpool_info()} - {None}
    print(f"\nPyTorch {version('torch')}; BLAS: {blas}; the byte screen: {MULTIPLIES_BYTES}")
