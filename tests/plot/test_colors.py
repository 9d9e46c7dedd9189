import subprocess
import sys

import numpy as np
import pytest
from matplotlib.colors import to_rgba_array

from kartta import Grid
from kartta.plot.arrangement import region_anchors, similar_order
from kartta.plot.colors import EMPTY, INK, Scale, category_colors, ink_on, ramp


def lightness(colors):
    """CIE L*."""
    rgb = to_rgba_array(colors)[:, :3]
    linear = np.where(rgb <= 0.04045, rgb / 12.92, ((rgb + 0.055) / 1.055) ** 2.4)
    return 116 * np.cbrt(linear @ (0.2126, 0.7152, 0.0722)) - 16


def value_of(label):
    return float(label.translate({ord("−"): "-", ord("k"): "e3", ord("M"): "e6", ord("G"): "e9"}))


@pytest.mark.parametrize("grey", [False, True])
@pytest.mark.parametrize("kind", ["values", "distances", "counts"])
def test_ramps_darken_evenly_from_short_of_white(kind, grey):
    light = lightness(ramp(kind, grey))
    steps = -np.diff(light)
    assert light[0] < 96
    assert 0.8 * steps.mean() < steps.min() <= steps.max() < 1.2 * steps.mean()


def test_categories_are_distinct_and_keep_their_colours():
    assert len(set(category_colors(60))) == 60
    assert category_colors(60)[:15] == category_colors(15)
    assert (ink_on("#ffffcc"), ink_on("#000044")) == (INK, EMPTY)


def test_an_ordinary_column_is_linear():
    values = np.random.default_rng(0).normal(size=400)
    np.testing.assert_allclose(Scale.of(values)(values), (values - values.min()) / np.ptp(values), atol=1e-12)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_skewed_column_uses_the_ramp_and_keeps_its_order(sign):
    values = np.sort(sign * np.random.default_rng(0).lognormal(0, 2, 400))
    scale = Scale.of(values)
    places = scale(values)
    assert (values[300] - values[100]) / np.ptp(values) < 0.02
    assert places[300] - places[100] > 0.15
    assert places[360] - places[40] > 0.38
    assert (np.diff(places) > 0).all()
    np.testing.assert_allclose(scale.inverse(places), values, atol=1e-9)


@pytest.mark.parametrize("values", [[7, 7], [0.3, 0.1 + 0.2], [np.nan], []])
def test_a_column_without_spread_has_one_colour_and_one_tick(values):
    scale = Scale.of(values)
    assert len(scale.ticks()) == 1
    assert not np.nan_to_num(scale(values)).any()


def test_ticks_are_ordered_within_range_and_labelled_exactly():
    rng = np.random.default_rng(1)
    for _ in range(300):
        size = 10.0 ** rng.integers(-12, 13)
        values = size * (
            rng.choice([0, -3, 1000]) + rng.choice([-1, 1]) * rng.lognormal(0, 3 * rng.random(), 50)
        )
        scale = Scale.of(values)
        ticks, labels = zip(*scale.ticks(), strict=True)
        assert 2 <= len(ticks) <= 5
        assert (np.diff(scale(ticks)) > 0.1).all()
        np.testing.assert_allclose([value_of(label) for label in labels], ticks, rtol=1e-12)
        assert np.abs(np.clip(ticks, values.min(), values.max()) - ticks).max() <= np.ptp(values) / 100


def test_a_column_of_mostly_zeros_does_not_magnify_its_tails():
    bump = np.exp(-(np.linspace(0, 9, 100) ** 2))
    assert Scale.of(bump)(1e-3) < 0.02


def test_counts_get_whole_ticks():
    assert Scale.of([1, 1, 2]).ticks(whole=True) == [(1, "1"), (2, "2")]


def test_a_ring_is_named_on_the_ring_and_a_block_at_its_middle():
    labels = np.zeros((7, 7), int)
    labels[2:5, 2:5] = 1
    ring, block = region_anchors(Grid((7, 7), "rect"), labels.ravel())
    assert (labels.ravel()[ring], block) == (0, 3 * 7 + 3)


def test_like_and_opposite_planes_become_neighbours():
    a, b, noise = np.random.default_rng(0).normal(size=(3, 80))
    place = np.argsort(similar_order(np.column_stack([a, b, np.ones(80), 5 - a + noise / 9, b + noise / 9])))
    assert abs(place[0] - place[3]) == abs(place[1] - place[4]) == 1


def test_the_report_does_not_import_matplotlib():
    code = "import sys, kartta.report; sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
