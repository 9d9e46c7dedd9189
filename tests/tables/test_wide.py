"""Wide tables are typed and written many columns at a time, with the answers that narrow ones get."""

import numpy as np
import pandas as pd
import pytest

from kartta import read_table
from kartta.errors import DataError
from kartta.tables import Dialect, ReadOptions, open_table, packed, raw, spool, write_table
from kartta.tables.formats.delimited import reading as delimited

N = 40
ODD = {
    "whole": [str(i) for i in range(N)],
    "gaps": ["", "NA", *map(str, range(N - 2))],
    "late_decimal": [*map(str, range(N - 1)), "0.5"],
    "two_way": ["1.234"] * N,
    "code": [*map(str, range(1, N)), "007"],
    "phone": ["+35840123456"] * N,
    "month": ["01.2020", "11.2021"] * (N // 2),
    "marker": ["-9999", *map(str, range(N - 1))],
    "huge": ["1e20"] * N,
    "empty": [""] * N,
}


@pytest.fixture(params=[False, True], ids=["whole", "in blocks"])
def blocks(request, monkeypatch):
    if request.param:
        monkeypatch.setattr(delimited, "PIECE_CHARS", 2000)
        monkeypatch.setattr(raw, "BLOCK_CELLS", 1000)
        monkeypatch.setattr(spool, "MEMORY_BYTES", 0)


def decimals(width=100):
    return pd.DataFrame(np.random.default_rng(0).normal(size=(N, width)).round(4)).add_prefix("x")


@pytest.mark.parametrize("extra", [{}, {"limit": ["<0.5", "2.5"] * (N // 2)}, {"site": ["a"] * N}])
def test_a_wide_text_table_reads_as_its_columns_do_singly(tmp_path, monkeypatch, blocks, extra):
    decimals().assign(**ODD, **extra).to_csv(path := tmp_path / "wide.csv", index=False)
    together = read_table(path, missing=[-9999.0])
    monkeypatch.setattr(packed, "WIDE", 1000)
    singly = read_table(path, missing=[-9999.0])
    pd.testing.assert_frame_equal(together, singly)
    assert together.attrs == singly.attrs
    pd.testing.assert_frame_equal(together.iloc[:, :100], decimals())
    assert (together["code"].iloc[-1], together["whole"].dtype) == ("007", np.int64)


def test_a_stray_cell_in_a_wide_table_is_named(tmp_path, blocks):
    frame = decimals().astype(str)
    frame.loc[30, "x70"] = "2O.5"
    frame.to_csv(tmp_path / "wide.csv", index=False)
    with pytest.raises(DataError, match=r"'x70'.*'2O.5' in row 32"):
        read_table(tmp_path / "wide.csv")


def test_the_sum_under_a_wide_table_is_set_aside(tmp_path):
    frame = decimals(200).abs()
    frame.loc[N] = frame.sum()
    frame.to_csv(tmp_path / "wide.csv", index=False)
    assert len(read_table(tmp_path / "wide.csv")) == N


def mixed():
    frame = decimals().astype({"x3": "float32", "x90": "float32"}).copy()
    frame.iloc[5, 7] = np.nan
    frame.insert(2, "site", [f"a;{i}" for i in range(N)])
    frame.insert(50, "count", np.arange(N))
    return frame.assign(more=np.arange(N) ** 2, large=1e12 * np.arange(N))


def test_a_wide_frame_keeps_its_order_and_types(blocks):
    with open_table(mixed()) as table:
        pd.testing.assert_frame_equal(pd.concat(table), mixed())
    with open_table(mixed(), ReadOptions(missing=[39]), text=["x0"]) as table:
        frame = table.frame()
    assert frame["count"].isna().sum() == 1 and frame["more"].dtype == np.int64
    assert frame["x0"].tolist() == list(map(str, mixed()["x0"]))


@pytest.mark.parametrize("dtype", ["f8", ">f4", "f2", "i2"])
def test_a_wide_array(blocks, dtype):
    values = (100 * decimals().to_numpy()).astype(dtype)
    with open_table(values) as table:
        np.testing.assert_array_equal(table.frame().to_numpy(), values)


def test_a_wide_table_is_written_in_order(tmp_path):
    write_table(mixed(), tmp_path / "wide.csv", Dialect(";", ","))
    back = pd.read_csv(tmp_path / "wide.csv", sep=";", decimal=",")
    assert back["large"].dtype == np.int64
    pd.testing.assert_frame_equal(back, mixed(), check_dtype=False)
    write_table(mixed(), tmp_path / "wide.parquet")
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "wide.parquet"), mixed(), check_dtype=False)
    pd.testing.assert_frame_equal(read_table(tmp_path / "wide.parquet"), mixed())
