import numpy as np
import pandas as pd
import pytest

from kartta.atlas.column_stats import ColumnStats
from kartta.atlas.columns import choose_roles
from kartta.atlas.options import FitOptions
from kartta.tables import open_table

RNG = np.random.default_rng(0)
IDS, INCOMES = 100_000 + RNG.choice(900_000, 60, replace=False), RNG.lognormal(10, 0.6, 60).round()


def roles_with(name, values):
    with open_table(pd.DataFrame({name: values, "a": RNG.normal(size=60)})) as table:
        return choose_roles(table, ColumnStats.of(table, table, (), 0), FitOptions())


@pytest.mark.parametrize(
    ("name", "values"),
    [
        *[
            (name, IDS)
            for name in ("Kundennummer", "Kunden-Nr.", "Gemeindeschlüssel", "Postleitzahl", "Folio")
        ],
        ("Handy", IDS + 600_000_000),
        ("Baujahr", RNG.integers(1950, 2020, 60)),
        ("Messdatum", RNG.integers(43_000, 45_000, 60)),
        ("Дата", RNG.integers(1, 29, 60) + 0.06),
    ],
)
def test_it_is_no_measurement(name, values):
    assert roles_with(name, values).numeric == ["a"]


@pytest.mark.parametrize("name", ["Umsatz pro Jahr", "Jahresumsatz", "Umsatz Vorjahr", "Anzahl Kunden"])
def test_it_is_a_measurement(name):
    assert roles_with(name, INCOMES).numeric == [name, "a"]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("Telefonnummer", IDS + 600_000_000),
        ("Kontakt", [f"0171 {n}1" for n in IDS]),
        ("Documento", [f"123.456.{n:03}-09" for n in range(60)]),
        ("x", [f"DE89370400440532{n}" for n in IDS]),
        ("Anschrift", [f"Weg {n}" for n in IDS]),
        *[
            (name, pd.date_range("1960", periods=60, freq="97D"))
            for name in ("Geburtsdatum", "Дата рождения")
        ],
    ],
)
def test_a_personal_column_does_not_name_the_rows(name, values):
    assert roles_with(name, values).id is None
