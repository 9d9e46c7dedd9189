import numpy as np
import openpyxl
import pandas as pd
import pytest

from kartta import UsageError, read_table
from kartta.tables import Dialect, check_writable_table, join_columns, write_table

FRAME = pd.DataFrame(
    {
        "=name": ["=1+1", "-x", "@a;b", "'=kept", "-", 'say "hi"\nthere', None],
        "id": ["007", "1", "2", "3", "4", "-5", "6"],
        "x": [-1.5, 0.1 + 0.2, np.nan, 1e-300, 2.0, 1e22, 0.5],
        "n": [123456789012345.0, np.nan, 1, 2, 3, 4, 5],
    }
)


def test_csv_bytes(tmp_path):
    write_table(FRAME.iloc[:3], tmp_path / "t.csv", Dialect("\t", ","))
    assert (tmp_path / "t.csv").read_bytes().decode() == (
        "\ufeff'=name;id;x;n\n'=1+1;007;-1,5;123456789012345\n'-x;1;0,30000000000000004;\n\"'@a;b\";2;;1\n"
    )


@pytest.mark.parametrize("name", ["t.csv", "t.tsv", "t.xlsx", "t.parquet"])
def test_chunks_come_back_equal(tmp_path, name):
    write_table([FRAME.iloc[:2], FRAME.iloc[2:6], FRAME.iloc[6:]], tmp_path / name)
    exact = name != "t.xlsx"  # a workbook is written with 16 digits
    pd.testing.assert_frame_equal(read_table(tmp_path / name), FRAME, check_exact=exact, rtol=1e-15, atol=0)
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_xlsx_has_no_formula_and_keeps_negative_numbers(tmp_path):
    write_table(FRAME, tmp_path / "t.xlsx")
    row = openpyxl.load_workbook(tmp_path / "t.xlsx").active[2]
    assert [(cell.value, cell.data_type) for cell in row[:3]] == [("=1+1", "s"), ("007", "s"), (-1.5, "n")]


def test_flags_stay_booleans_where_the_format_has_them(tmp_path):
    for name in ("t.xlsx", "t.parquet"):
        write_table(pd.DataFrame({"novel": [False, True]}), tmp_path / name)
    assert pd.read_parquet(tmp_path / "t.parquet")["novel"].tolist() == [False, True]
    assert openpyxl.load_workbook(tmp_path / "t.xlsx").active["A2"].value is False


def test_input_columns_stay_beside_ours():
    theirs = pd.DataFrame([[1, 2, 3]], columns=["cluster", "cluster_input", "Unit"], index=[9])
    joined = join_columns(theirs, pd.DataFrame({"unit": [4], "cluster": [5]}))
    assert list(joined) == ["cluster_input_input", "cluster_input", "Unit_input", "unit", "cluster"]
    assert joined.loc[9].tolist() == [1, 2, 3, 4, 5]


@pytest.mark.parametrize("args", [("t.xls",), ("t.xlsx", 2**20, 3), ("t.xlsx", 3, 20_000)])
def test_refusals(args):
    with pytest.raises(UsageError):
        check_writable_table(*args)
