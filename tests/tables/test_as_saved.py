"""Tables as R and pandas save them, whose words could be taken for something else."""

import numpy as np
import pandas as pd
import pytest

import kartta

RNG = np.random.default_rng(0)
PRICES = RNG.uniform(20, 90, 28).round(2)


def read(tmp_path, text):
    (path := tmp_path / "t.csv").write_text(text, encoding="utf-8")
    return kartta.read_table(path)


@pytest.mark.parametrize("comma", [",", ", "])
def test_spaces_inside_a_date_part_no_cells(comma, tmp_path):
    rows = [["firm", "day", "price"], *(["AB", f"Jan {n + 1} 2000", str(x)] for n, x in enumerate(PRICES))]
    table = read(tmp_path, "\n".join(map(comma.join, rows)))
    assert list(table) == rows[0] and table["price"].tolist() == PRICES.tolist()


def test_a_comma_inside_quotes_leaves_spaces_the_separator(tmp_path):
    rows = (f'"Lake, N" {x} {n}'.replace(".", ",") for n, x in enumerate(PRICES))
    table = read(tmp_path, "\n".join(["site depth n", *rows]))
    assert list(table) == ["site", "depth", "n"] and table["depth"].tolist() == PRICES.tolist()


def test_numbered_rows_of_text_have_a_header(tmp_path):
    answers = pd.DataFrame({"smokes": ["yes", "no"] * 10, "town": [f"T{n % 3}" for n in range(20)]})
    table = read(tmp_path, answers.to_csv())
    assert list(table)[1:] == list(answers) and table["town"].tolist() == answers["town"].tolist()


def test_row_names_may_mix_numbers_with_words(tmp_path):
    names = ["1a", *map(str, range(1, 28))]
    table = read(tmp_path, pd.DataFrame({"x": PRICES, "y": PRICES[::-1]}, names).to_csv())
    assert table["column_1"].tolist() == names


def test_a_grade_called_average_is_no_total(tmp_path):
    grades = pd.DataFrame({"grade": ["Good", "Poor", "Fair", "Average"] * 7, "x": PRICES})
    table = read(tmp_path, grades.to_csv(index=False))
    assert len(table) == 28 and not table.attrs["notes"]
