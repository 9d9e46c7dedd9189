"""The figures that the course texts print."""

import numpy as np
import pytest

from kartta import SOM, Grid
from kartta.analysis.classes import ClassTable
from kartta.analysis.quality import edge_lengths
from kartta.course import matlab as m
from kartta.course import rules, run_lab
from kartta.course.labs.classes import neurons_by_class
from kartta.course.labs.layer import classification
from kartta.course.labs.map_size import response_table
from kartta.course.result import numbers_of

# The weights of a 6 × 5 hex map that MATLAB trained on three classes.
MAP = np.array([
    -0.8545, -0.8994, -0.7932, -0.8143, -0.2709, -0.2603, 0.1882, 0.2544, 0.3662, 0.5626,
    0.4867, 0.7698, -0.8393, -0.8660, -0.3886, -0.3762, 0.1418, 0.1526, 0.2705, 0.3433,
    0.4644, 0.6633, 0.5763, 0.8375, -0.5093, -0.5309, -0.2643, -0.2911, 0.1246, 0.0871,
    0.2464, 0.2180, 0.3882, 0.3787, 0.6330, 0.6630, -0.0016, -0.1233, 0.0864, -0.0209,
    0.1945, 0.0661, 0.3692, 0.2297, 0.5971, 0.4455, 0.7805, 0.6008, -0.0040, -0.1857,
    0.0668, -0.0835, 0.1446, -0.0139, 0.2837, 0.0732, 0.5270, 0.2719, 0.7390, 0.4789,
]).reshape(30, 2)  # fmt: skip


def test_test_points_go_to_the_texts_centres():
    centres = np.array([(0.65, 1.8), (0.6, 2.9), (50, 50), (1.22, 4.05), (0.25, -0.43)])
    points = np.array([(0.5, 3.2), (0.1, -0.5), (1.5, 4.2), (0.75, 2), (1.1, 3.8)])
    table = classification(SOM.from_weights(centres, 5), points)
    assert table["nclass"].tolist() == [2, 5, 4, 1, 4]
    np.testing.assert_array_equal(
        table[["x", "y", "wx", "wy"]], np.hstack([points, centres[[1, 4, 3, 0, 3]]])
    )


def test_colouring_table():
    table = ClassTable(np.array([list(row) for row in ("110011101", "111011101", "110011101")], int))
    assert response_table(table)["kind"].value_counts().to_dict() == {"mixed": 6, "dead": 2, "good": 1}
    assert (table.separation_error, table.bad_share) == (6 / 9, 8 / 9)


def test_about_three_of_nine_neurons_are_bad_with_true_labels():
    shares = [
        run_lab("map-size", sizes="3x3", size="1x2", seed=seed).tables["bad-share"] for seed in range(10)
    ]
    assert np.mean([table["bad share %"][0] for table in shares]) == pytest.approx(100 * 3 / 9, abs=10)


def test_query_on_the_three_class_map():
    net = m.newsom([[-1, 1], [-1, 1]], [6, 5])
    net.IW[0] = MAP
    assert m.vec2ind(m.sim(net, [1, 1])).tolist() == [12]
    np.testing.assert_allclose(m.dist(MAP, [[1], [1]])[[11, 23], 0], [0.45379, 0.45557], atol=5e-6)
    assert edge_lengths(MAP, Grid(rules.grid_shape((6, 5)))).mean() == pytest.approx(0.2533, abs=5e-5)


def test_shared_and_dead_neurons_of_the_three_class_map():
    classes = (
        [1, 2, 7],
        [3, 4, 9, 10, 15, 16, 19, 20, 21, 22, 25, 26, 27, 28],
        [4, 5, 6, 10, 12, 17, 18, 22, 23, 24, 29, 30],
    )
    table = ClassTable(np.array([np.isin(np.arange(1, 31), neurons) for neurons in classes], int))
    assert (numbers_of(table.mixed), numbers_of(table.dead)) == ("4, 10, 22", "8, 11, 13, 14")
    assert neurons_by_class(table, list("abc")).to_numpy().tolist() == [
        ["a", "1, 2, 7", "none"],
        ["b", "3, 4, 9, 10, 15, 16, 19–22, 25–28", "4, 10, 22"],
        ["c", "4–6, 10, 12, 17, 18, 22–24, 29, 30", "4, 10, 22"],
    ]


@pytest.mark.parametrize(
    ("step", "rate", "radius"), [(0, 0.9, 7.00001), (500, 0.46, 4.00001), (2000, 0.01, 1.00001)]
)
@pytest.mark.parametrize("beyond", [1, 77, 9000])
def test_newsom_schedule_whatever_the_length_of_training(step, rate, radius, beyond):
    som = SOM(2, phases=rules.newsom_phases(step + beyond, 7), snapshot_every=step + 1 if step else 10**6)
    at = som.fit(np.eye(2)).snapshots_[bool(step)]  # a snapshot holds the rate of the step just taken
    assert (at.learning_rate, at.radius) == pytest.approx((rate, radius), abs=1e-12)


def test_positions():
    np.testing.assert_array_equal(m.gridtop(2, 3), [[0, 1, 0, 1, 0, 1], [0, 0, 1, 1, 2, 2]])
    hexagonal = [[0, 1, 0.5, 1.5, 0, 1], [0, 0, 0.8660, 0.8660, 1.7321, 1.7321]]
    np.testing.assert_allclose(m.hextop([2, 3]), hexagonal, atol=5e-5)
    np.testing.assert_allclose(
        m.hextop(2, 2, 2).T[[4, 7]], [(0.5, 0.2887, 0.8165), (2, 1.1547, 0.8165)], atol=5e-5
    )


def test_distances():
    assert m.linkdist(m.gridtop(2, 3))[0].tolist() == [0, 1, 1, 2, 2, 3]
    assert m.boxdist(m.gridtop(2, 3))[0].tolist() == [0, 1, 1, 1, 2, 2]
    assert m.linkdist(m.hextop(2, 3))[0].tolist() == [0, 1, 1, 2, 2, 2]
    assert m.mandist(m.gridtop(2, 3))[0].tolist() == [0, 1, 1, 2, 2, 3]
    np.testing.assert_allclose(m.dist(m.gridtop(2, 3))[0] ** 2, [0, 1, 1, 2, 4, 5])
