import numpy as np
import pandas as pd
import pytest
from samples import MEASURES, birds

import kartta
from kartta import DataError
from kartta.atlas.missing_codes import learn_bounds, without_codes
from kartta.atlas.store import _transformed
from kartta.tables import ReadOptions

RNG = np.random.default_rng(0)
NEAR_20, BEARINGS = RNG.normal(20, 3, 200), RNG.integers(0, 361, 200)
RAIN = RNG.gamma(0.5, 10, 200).round(1) * (RNG.random(200) < 0.5)
INCOMES, RATINGS = RNG.lognormal(6, 1, 200).round(), RNG.integers(1, 6, 200)


def taken(rest, cells):
    """Which cells are taken as missing, in a column that has them after the rest."""
    column = np.append(rest, cells).astype(float)[:, None]
    cleaned = without_codes(column, learn_bounds(column, np.empty((0, 1))))[:, 0]
    assert not np.isnan(cleaned[: len(rest)]).any()
    return np.isnan(cleaned[len(rest) :])


@pytest.mark.parametrize("n_cells", [1, 10, 300])
@pytest.mark.parametrize(
    ("rest", "code"),
    [
        *[(NEAR_20, code) for code in (-9999, -999.25, -99, -99.9, 999, 9999, 999.9, -32768, 65535)],
        *[(NEAR_20, code) for code in (1e20, -1e20, 9.96921e36, -3.4028235e38, np.finfo(float).max)],
        *[(NEAR_20, np.float32(code)) for code in (1e20, 9.96921e36, -999.9, -9999.9, -1e34)],
        *[(BEARINGS, 999), (RAIN, 9999), (RAIN, -99), (INCOMES, -99), (INCOMES, 9_999_999)],
        *[(3 * NEAR_20 - 55, -99), (NEAR_20 + 1000, 9999), ([0, 1] * 9, -9999), (NEAR_20[:6], 999)],
    ],
)
def test_a_far_code_is_missing_however_many_cells_hold_it(rest, code, n_cells):
    assert taken(rest, [code] * n_cells).all()


@pytest.mark.parametrize("n_cells", [1, 10])
@pytest.mark.parametrize(
    ("rest", "value"),
    [
        *[(RNG.integers(50, 800, 200), 999), (INCOMES, 9999), (INCOMES, 999), (NEAR_20 + 1000, 999)],
        *[([19, 49, 99, 149, 199, 299] * 9, 999), ([4.99, 9.99] * 9, 99.99), (NEAR_20 + 970, 999)],
        *[(NEAR_20 - 80, -99), (NEAR_20, 99), (NEAR_20, 1000), (NEAR_20, -9998.5), ([0] * 30, 999)],
        *[(NEAR_20 * 3e18, 1e20), (NEAR_20, 100_000), ([999] * 9, 9999)],
    ],
)
def test_a_real_value_is_never_erased(rest, value, n_cells):
    assert not taken(rest, [value] * n_cells).any()


def test_codes_do_not_hide_each_other_and_a_short_one_must_repeat():
    assert taken(NEAR_20, [999, 9999, -99, -9999, 998, 998]).all()
    assert taken(RATINGS, [98, 98, 99, 99, 99]).all()
    assert not taken(RATINGS, [99]).any()


def test_a_table_with_codes_gives_what_one_with_blanks_gives(tmp_path):
    blank = birds()[MEASURES].assign(heat=NEAR_20[:150], score=RATINGS[:150], wind=BEARINGS[:150])
    coded, rows = blank.copy(), np.arange(150)
    for name, code, cells in [
        ("bill", -9999, rows % 5 < 3),
        ("depth", 999, rows == 4),
        ("heat", -999.25, rows % 7 == 0),
        ("score", -99, rows % 9 == 0),
        ("wind", 999, rows < 2),
    ]:
        blank[name], coded[name] = blank[name].mask(cells), coded[name].mask(cells, code)
    atlas, expected = (kartta.fit(table, use=MEASURES, label="heat,score") for table in (coded, blank))
    np.testing.assert_array_equal(atlas.som.weights_, expected.som.weights_)
    pd.testing.assert_frame_equal(atlas.cluster_table(), expected.cluster_table())
    atlas.save(tmp_path / "m.kartta")
    loaded = kartta.load(tmp_path / "m.kartta")
    for each in (atlas, loaded.with_rows(coded)):
        for name in ("heat", "score", "wind"):
            np.testing.assert_array_equal(each.coloring(name).values, expected.coloring(name).values)
    pd.testing.assert_frame_equal(loaded.assign(coded), expected.assign(blank))
    assert loaded.notes[0].endswith("-9999 in bill (90 cells), 999 in depth (1 cell).")
    assert "999 in wind (2 cells)" in loaded.notes[1]


def test_new_rows_may_hold_codes_that_the_training_rows_did_not():
    atlas, coded, blank = kartta.fit(birds()), birds(20, 1), birds(20, 1)
    coded.loc[:3, "depth"], blank.loc[:3, "depth"] = [-9999, 999, 1e20, -99], np.nan
    pd.testing.assert_frame_equal(atlas.assign(coded), atlas.assign(blank))
    on_a_worker = _transformed(coded, atlas.preprocessor, ReadOptions())
    np.testing.assert_array_equal(on_a_worker, atlas.scaled(blank))


def test_codes_can_be_kept_unless_they_cannot_be_added_up():
    table = birds()[MEASURES]
    table.loc[:9, "depth"] = 9999
    atlas = kartta.fit(table, keep_codes=True, scale="none")
    assert atlas.scaled(table)[0, 1] == 9999 and not atlas.codes
    assert atlas.origin["command"].endswith("--keep-codes")
    table.loc[0, "depth"] = np.finfo(float).max
    with pytest.raises(DataError, match=r"'depth' holds a number of size 1.8e\+308"):
        kartta.fit(table, keep_codes=True)


def test_absurd_cells_are_in_no_mean():
    spoiled, blank = birds()[MEASURES], birds()[MEASURES]
    spoiled.loc[5, ["bill", "mass"]] *= 1000
    blank.loc[5, ["bill", "mass"]] = np.nan
    means = [[profile.means for profile in kartta.fit(table).profiles] for table in (spoiled, blank)]
    np.testing.assert_allclose(*means)
