import itertools
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse.csgraph import shortest_path

from kartta import Grid, UsageError
from kartta.grid import DISTANCES, point_distances

SHAPES = [(7,), (1, 5), (5, 1), (4, 5), (6, 3), (2, 4, 3), (2, 2, 2, 3)]


def by_images(grid, order):
    """Distances as the nearest of a unit's copies, in a grid that is tiled along its wrapped axes."""
    large = Grid(
        [side * 3 if wraps else side for side, wraps in zip(grid.shape, grid.wrap, strict=True)],
        grid.topology,
    )
    points = large.positions.reshape(*large.shape, -1)
    starts = [
        (0, side, 2 * side) if wraps else (0,) for side, wraps in zip(grid.shape, grid.wrap, strict=True)
    ]
    copies = [
        points[tuple(slice(at, at + side) for at, side in zip(corner, grid.shape, strict=True))].reshape(
            grid.n_units, -1
        )
        for corner in itertools.product(*starts)
    ]
    middle = copies[len(copies) // 2]
    return np.min([np.linalg.norm(middle[:, None] - copy, order, axis=2) for copy in copies], axis=0)


def test_units_run_along_x_and_odd_hex_rows_shift_right():
    assert_array_equal(Grid((3, 2), "rect").positions.T, [[0, 1, 0, 1, 0, 1], [0, 0, 1, 1, 2, 2]])
    assert_allclose(
        Grid((3, 2)).positions.T, [[0, 1, 0.5, 1.5, 0, 1], [0, 0, 0.866, 0.866, 1.7321, 1.7321]], atol=1e-4
    )
    assert_allclose(
        Grid((2, 2, 2)).positions[[4, 7]], [[0.5, 0.2887, 0.8165], [2, 1.1547, 0.8165]], atol=1e-4
    )
    assert_array_equal(Grid((3, 5)).row_and_column([4, 7, -1]), [[0, 1, -1], [4, 2, -1]])


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("topology", ["hex", "rect", "random"])
@pytest.mark.parametrize("distance", DISTANCES)
def test_distances_follow_from_positions(shape, topology, distance):
    grid = Grid(shape, topology, distance=distance)
    if topology == "random" and len(shape) == 4 and distance == "link":
        grid = Grid(
            shape[1:], topology, distance=distance
        )  # four-axis hex has near misses that jitter can link
    assert_allclose(grid.distances(), point_distances(grid.positions, distance), atol=1e-12)


@pytest.mark.parametrize("topology", ["hex", "rect"])
@pytest.mark.parametrize(
    ("shape", "wrap"),
    [
        ((7,), True),
        ((4, 5), True),
        ((6, 3), (True, False)),
        ((3, 6), (False, True)),
        ((2, 2), True),
        ((2, 4, 3), True),
    ],
)
def test_wrapped_grids_take_the_shorter_way(shape, wrap, topology):
    for distance, order in [("euclidean", 2), ("box", np.inf), ("manhattan", 1)]:
        grid = Grid(shape, topology, wrap, distance)
        assert_allclose(grid.distances(), by_images(grid, order), atol=1e-12)
    linked = by_images(grid, 2) <= 1.00001
    assert_array_equal(grid.edges, np.argwhere(np.triu(linked, 1)))
    assert_array_equal(
        Grid(shape, topology, wrap, "link").distances(), shortest_path(linked, unweighted=True)
    )


@pytest.mark.parametrize(("topology", "degree"), [("hex", 6), ("rect", 4), ("random", 6)])
def test_every_unit_of_a_torus_has_all_its_neighbours(topology, degree):
    grid = Grid((4, 5), topology, wrap=True)
    assert set(np.bincount(grid.edges.ravel())) == {degree}
    assert_array_equal(grid.edges[~grid.seam], Grid((4, 5), topology).edges)


def test_corners_touch_on_rect_but_are_no_edge():
    grid = Grid((3, 3), "rect")
    assert grid.touching(4, np.arange(9)).all()
    assert not grid.touching(0, 2)
    assert len(grid.edges) == 12
    assert np.flatnonzero(Grid((3, 3)).touching(4, np.arange(9))).tolist() == [1, 2, 3, 4, 5, 7, 8]


@pytest.mark.parametrize("topology", ["hex", "rect"])
def test_a_border_is_a_side_of_both_cells(topology):
    grid = Grid((3, 4), topology)
    drawn, sides = grid.cell_sides
    assert len(drawn) == len(grid.edges)
    for units, side in zip(grid.edges, sides, strict=True):
        for unit, end in itertools.product(units, side):
            assert np.linalg.norm(grid.cell_outlines[unit] - end, axis=1).min() < 1e-9
    assert len(grid.borders(np.arange(12) == 5)) == grid.cell_outlines.shape[1]


def test_sheets_of_further_axes_do_not_overlap():
    gaps = point_distances(Grid((2, 2, 3, 4)).cell_centres)
    assert gaps[~np.eye(48, dtype=bool)].min() == pytest.approx(1)


def test_a_large_grid_needs_no_square_table():
    grid = Grid((300, 300))
    assert len(grid.distance_table.values) < 8 * grid.n_units
    assert_allclose(
        grid.distances(777), np.linalg.norm(grid.positions - grid.positions[777], axis=1), atol=1e-9
    )


def test_a_pickled_grid_is_equal():
    grid = Grid((3, 4), "random", seed=5)
    copy = pickle.loads(pickle.dumps(grid))
    assert copy == grid
    assert_array_equal(copy.positions, grid.positions)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"shape": (0, 3)}, "at least 1"),
        ({"shape": (2.5, 3)}, "whole number"),
        ({"shape": "3x3"}, "whole number"),
        ({"shape": (2,) * 5}, "1 to 4"),
        ({"shape": (100_000, 100_000)}, "limit"),
        ({"shape": (200, 200), "topology": "random"}, "at most"),
        ({"shape": (3, 4), "wrap": True}, "even number"),
        ({"shape": (3, 4), "wrap": (True,)}, "one flag"),
        ({"shape": (3, 4), "topology": "square"}, "'rect'"),
    ],
)
def test_impossible_grids_are_refused(options, cause):
    with pytest.raises(UsageError, match=cause):
        Grid(**options)
