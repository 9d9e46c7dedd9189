"""Cells as spreadsheets, laboratories and surveys in other countries write them."""

import numpy as np
import pandas as pd
import pytest

from kartta import DataError, read_table
from kartta.atlas.missing_codes import learn_bounds, without_codes


@pytest.fixture
def column(tmp_path):
    def read(cells):
        lines = "".join(f"r{i};{cell};{i},25\n" for i, cell in enumerate(cells))
        (tmp_path / "t.csv").write_text(f"id;x;y\n{lines}", encoding="utf-8")
        return read_table(tmp_path / "t.csv")["x"].tolist()

    return read


@pytest.mark.parametrize(
    "cells",
    [
        ["1 234,50 руб.", "-900,00 руб."],
        ["1\u00a0234,50\u00a0грн", "-900\u00a0грн"],
        ["R$ 1.234,50", "-R$ 900,00"],
        ["US$1.234,50", "US$-900,00"],
        ["1.234,50 EUR", "-900,00 EUR"],
        ["CHF 1'234,50", "CHF -900,00"],
    ],
)
def test_money_with_a_sign_of_letters_is_a_number(column, cells):
    assert column(cells) == [1234.5, -900]


@pytest.mark.parametrize("cells", [["12,5 EUR", "13,5 USD"], ["COP1", "COP2"], ["5,5 m", "7,5 mm"]])
def test_mixed_units_and_codes_stay_text(column, cells):
    assert column(cells) == cells


@pytest.mark.parametrize(
    "mark", ["#NV", "#WERT!", "#ДЕЛ/0!", "#¡VALOR!", "#N/D", "k.A.", "s/d", "нет данных"]
)
def test_no_value(column, mark):
    np.testing.assert_array_equal(column(["1,5", mark, "2,5"]), [1.5, np.nan, 2.5])


@pytest.mark.parametrize("mark", ["меньше 1,5", "<LDM", "<ПрО", "не виявл.", "nicht nachweisbar"])
def test_under_a_limit(column, mark):
    assert column(["1,5", mark, "2,5"]) == [1.5, 0.75, 2.5]


def test_a_weekday_may_lead_a_date(column):
    assert column(["Friday, June 24, 2022", "Tue 21 Jun 2022"]) == [
        *pd.to_datetime(["2022-06-24", "2022-06-21"])
    ]


def test_typed_thousands_among_a_sheets_whole_numbers_are_no_decimals(tmp_path):
    pd.DataFrame({"a": [5, 700, "9.999", 3] * 3, "b": range(12)}).to_excel(tmp_path / "t.xlsx", index=False)
    with pytest.raises(DataError, match="decimal mark or a thousands mark"):
        read_table(tmp_path / "t.xlsx")


def test_an_empty_text_file_is_called_empty(tmp_path):
    (tmp_path / "t.txt").touch()
    with pytest.raises(DataError, match="is empty"):
        read_table(tmp_path / "t.txt")


@pytest.mark.parametrize(
    ("rest", "cells", "coded"),
    [
        ([1, 2, 3, 4, 5], [-9, -9], True),
        (range(11), [77, 77, 88, 88, 99], True),
        ([18.5, 20.1, 22.3], [-6999, -6999], True),
        ([1, 2, 3, 4, 5], [-9], False),
        ([-3, -1, 4, 7], [-9, -9], False),
        ([0, 9], [-9, -9], False),
        ([0, 1], [9, 9], False),
        (range(30), [77, 77], False),
    ],
)
def test_survey_codes(rest, cells, coded):
    values = np.array([*rest] * 20 + cells, float)[:, None]
    gaps = np.isnan(without_codes(values, learn_bounds(values, np.empty((0, 1)))))
    assert gaps.sum() == gaps[-len(cells) :].sum() == coded * len(cells)
