"""The roles in tables of repeated measures and of records, which number their groups and spell out dates."""

import numpy as np
import pandas as pd
import pytest

from kartta.atlas.opening import open_for_training
from kartta.atlas.options import FitOptions
from kartta.atlas.preparing import prepare

N = 240
RNG = np.random.default_rng(0)
EVEN, UNEVEN = np.arange(N) // 6 + 1, np.sort(RNG.choice(RNG.integers(1000, 9000, 25), N))
NOT_MEASURED = {
    "chick": EVEN,
    "school": UNEVEN,
    "distid": UNEVEN,
    "statecode": RNG.integers(1, 50, N),
    "individual": RNG.integers(1, 50, N),
    "day_of_week": np.arange(N) % 7,
    "hour": np.arange(N) % 24,
    "MonthSold": np.arange(N) % 12 + 1,
    "foundingyear": RNG.integers(1850, 2000, N),
    "decimal_date": 2016 + np.arange(N) / 365,
}
MEASURED = {
    "depth": EVEN,
    "temperature": EVEN + 10,
    "altitude": np.repeat(np.sort(RNG.choice(2000, 40, replace=False)) + 1, 6),
    "tenure": np.sort(RNG.integers(1, 37, N)),
    "dose": np.arange(N) // 24 + 1,
    "seed": np.arange(N) % 16 + 1,
    "paid": UNEVEN,
    "school": RNG.integers(6, 19, N),
    "student": np.arange(N) % 2,
    "hours_week": RNG.integers(1, 20, N),
    "visits_month": RNG.poisson(4, N),
    "kcal": RNG.uniform(1850, 2050, N),
    "yearly_rain": RNG.uniform(1850, 2050, N),
}


def prepared(table):
    with open_for_training(table, options := FitOptions()) as opened:
        return prepare(opened, options, "euclidean", 0)[1:]


@pytest.mark.parametrize(("columns", "trained"), [(NOT_MEASURED, []), (MEASURED, list(MEASURED))])
def test_group_numbers_and_parts_of_dates_stay_out_and_their_doubles_stay_in(columns, trained):
    table = pd.DataFrame({**columns, "x": np.linspace(0, 1, N)})
    assert prepared(table)[0].numeric == [*trained, "x"]


def test_pixels_are_no_species_but_percent_cover_is():
    rng = np.random.default_rng(0)
    shapes = (rng.random((3, 36)) < 0.3)[np.arange(75) % 3] * rng.integers(1, 400, (75, 36))
    table = pd.DataFrame(shapes).add_prefix("p")
    assert prepared(table.clip(0, 255))[1].shares == [] and prepared(table.clip(0, 100))[1].shares


def test_counts_that_lie_among_text_are_no_species():
    rng = np.random.default_rng(0)
    means = np.hstack([rng.lognormal(1.5, 1.2, (3, 10)), np.full((3, 30), 0.05)])
    table = pd.DataFrame(rng.poisson(means[np.arange(75) % 3])).add_prefix("n")
    table.insert(12, "remark", "ok")
    assert len(prepared(table)[1].shares) == 40
    table.insert(20, "agent", "web")
    assert prepared(table)[1].shares == []
