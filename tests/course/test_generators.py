import numpy as np
import pytest

from kartta import UsageError
from kartta.course import generators as g

ALL = (
    g.gaussian_clusters,
    g.skewed_line,
    g.rectangle,
    g.arc,
    g.banded_situations,
    g.curve_families,
    g.river_survey,
)


@pytest.mark.parametrize("generator", ALL)
def test_the_seed_decides(generator):
    assert generator(seed=3).equals(generator(seed=3))
    assert not generator(seed=3).equals(generator(seed=4))


def test_clusters_have_their_spread_and_bounds():
    table = g.gaussian_clusters(20, 2000)
    assert table["class"].tolist()[:22] == [*range(1, 21), 1, 2]
    np.testing.assert_allclose(table.groupby("class").std(), 0.5, rtol=0.07)
    assert (abs(table.groupby("class").mean() - [1, 2]) < [0.55, 3.05]).all(axis=None)


def test_line_rectangle_and_arc():
    np.testing.assert_allclose(g.skewed_line(20_000)["x"].quantile([0.25, 0.5]), [1 / 16, 1 / 4], atol=0.01)
    box = g.rectangle(20_000, [(2, 4), (-1, 0)])[["x", "y"]]
    np.testing.assert_allclose(box.quantile([0, 0.5, 1]), [(2, -1), (3, -0.5), (4, 0)], atol=0.02)
    x, y, _ = g.arc(20_000).to_numpy().T
    np.testing.assert_allclose(np.hypot(x, y), 1)
    np.testing.assert_allclose(np.quantile(np.degrees(np.arctan2(y, x)), [0, 1 / 3, 1]), [0, 30, 90], atol=1)


@pytest.mark.parametrize("m", [1, 2, 3])
def test_each_combination_of_bands_is_a_class(m):
    table = g.banded_situations([(100, 300)] * m, 10)
    shares = (table.drop(columns="class").to_numpy() - 100) / 200
    bands = np.digitize(shares, [0, 0.1, 0.5, 0.6, 0.8, 1])
    assert len(table) == 10 * 3**m
    assert set(bands.ravel()) == {1, 3, 5}
    np.testing.assert_array_equal(table["class"], 1 + bands // 2 @ 3 ** np.arange(m)[::-1])


def test_curves_rise_peak_and_decay():
    peaks = g.curve_families(values=21, noise=0).set_index("class").to_numpy().argmax(axis=1).reshape(3, 10)
    assert (peaks[0] == 20).all() and (abs(peaks[1] - 9) <= 2).all() and (peaks[2] == 0).all()


def test_the_river_has_the_studys_size():
    table = g.river_survey()
    assert (table.shape, table["station"].nunique()) == ((88, 10), 15)


def test_impossible_requests():
    with pytest.raises(UsageError, match="pair for each input"):
        g.rectangle(5, [(1, 0)])
    with pytest.raises(UsageError, match="limit"):
        g.banded_situations([(0, 1)] * 40)
