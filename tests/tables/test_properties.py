"""Seeded random tables: each dialect reads back equal, and damage gives kartta's own error."""

import csv
import io
import random
import tracemalloc

import numpy as np
import pandas as pd
import pytest

from kartta import KarttaError, read_table
from kartta.tables import Dialect, read_codebook, write_table

WORDS = ["oak", "NA", "São Tomé", "a,b", "c;d", 'e"f', "two\nlines", "=g", "дуб", "h|i", "j\tk", "O'Neil"]


def random_table(rng):
    n = int(rng.integers(3, 40))
    makers = [
        lambda: rng.normal(0, 10.0 ** rng.integers(-6, 9), n),
        lambda: np.append(rng.normal(0, 3000, n - 1).round(2), 0.25),
        lambda: rng.integers(-5000, 5000, n),
        lambda: np.where(np.arange(n) % 4 == 1, np.nan, rng.random(n)),
        lambda: ["oak", *rng.choice(WORDS, n - 1).tolist()],
        lambda: [f"{i:04}" for i in rng.integers(0, 999, n)],
        lambda: np.datetime64("2024-01-01", "us") + rng.integers(1, 29, n).astype("m8[D]"),
    ]
    kinds = rng.permutation([0, *rng.integers(0, len(makers), rng.integers(1, 7))])
    return pd.DataFrame(
        {f"{rng.choice(['v', 'дл, мм ', 'a b'])}{j}": makers[k]() for j, k in enumerate(kinds)}
    )


def spell(value, decimal, group):
    if isinstance(value, str):
        return value
    if isinstance(value, pd.Timestamp):
        return f"{value:%Y-%m-%d}"
    return "NA" if np.isnan(value) else f"{value:_}".replace(".", decimal).replace("_", group)


@pytest.mark.parametrize("seed", range(150))
def test_any_dialect_reads_back_equal(tmp_path, seed):
    frame, pick = random_table(np.random.default_rng(seed)), random.Random(seed).choice
    sep, decimal, group = pick(",;\t| "), pick(".,"), pick(["", "", "\u00a0", "'"])
    if sep == " ":
        frame = frame.replace("j\tk", "j k")
    text = io.StringIO()
    text.write(pick(["", "", "\ufeff", "Results\n\n", "Results of May, 2024\n", f"sep={sep}\n"]))
    quoting = pick([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    writer = csv.writer(text, delimiter=sep, quoting=quoting, lineterminator=pick(["\n", "\r\n"]))
    writer.writerow(frame.columns)
    writer.writerows([spell(value, decimal, group) for value in row] for row in frame.itertuples(index=False))
    (tmp_path / "t.txt").write_bytes(text.getvalue().encode())
    pd.testing.assert_frame_equal(read_table(tmp_path / "t.txt"), frame, check_exact=True)


@pytest.mark.parametrize("seed", range(40))
def test_what_kartta_writes_reads_back_equal(tmp_path, seed):
    frame = random_table(np.random.default_rng(seed))
    name = ["t.csv", "t.csv", "t.tsv", "t.xlsx", "t.parquet"][seed % 5]
    write_table(frame, tmp_path / name, [Dialect(), Dialect(";", ",")][seed % 2])
    pd.testing.assert_frame_equal(read_table(tmp_path / name), frame, check_exact=False, rtol=1e-15, atol=0)


def mutate(data, rng):
    data = bytearray(data)
    for _ in range(rng.randint(1, 4)):
        at = rng.randrange(len(data) + 1)
        junk = rng.choice(
            [b"", b'"', b"\n", b",", b";", b"\0", b" ", b"9" * 30, b"e", b"-", rng.randbytes(1)]
        )
        data[at : at + rng.choice([0, 1, len(junk), len(junk), 20, 10**6])] = junk
    return bytes(data)


def sample_file(path):
    frame = random_table(np.random.default_rng(5)).head(6)
    if path.suffix == ".npy":
        np.save(path, frame.select_dtypes("number").to_numpy())
    elif path.suffix in (".dat", ".cod"):
        path.write_bytes(b"2 hexa 2 1 bubble\n#n a b\n1 2.5 ant\n3 4\n")
    else:
        write_table(frame, path)
    return path.read_bytes()


@pytest.mark.parametrize("suffix", ["csv", "tsv", "xlsx", "parquet", "npy", "dat", "cod"])
def test_damage_gives_a_table_or_our_own_error(tmp_path, suffix):
    path, rng = tmp_path / f"t.{suffix}", random.Random(suffix)
    whole, refused = sample_file(path), 0
    read = read_codebook if suffix == "cod" else read_table
    read(path)
    tracemalloc.start()
    try:
        for _ in range(60):
            path.write_bytes(mutate(whole, rng))
            try:
                read(path)
            except KarttaError:
                refused += 1
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert refused > 0
    assert peak < 50 * 2**20
