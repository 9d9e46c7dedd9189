import itertools

import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_rgb

from kartta import SOM, DataError, Grid, UsageError, plot
from kartta.plot.colors import EMPTY, category_colors, ramp

NINE = np.tile([0.0, 4.0], (9, 1))


def centres(som):
    """Where the cells of a 3 × 5 map should be, worked out apart from the grid."""
    rows, columns = np.divmod(np.arange(15), 5)
    if som.topology == "rect":
        return np.column_stack([columns, rows]).astype(float)
    return np.column_stack([columns + rows % 2 / 2, rows * 0.75**0.5])


def beside_centres(som):
    return centres(som) + np.array([0.3, 0])


def darkness(colors):
    return np.array([3 - sum(to_rgb(color)) for color in colors])


def cell_of(ax, som, box):
    middle = ax.transData.inverted().transform(box.get_points().mean(axis=0))
    return np.linalg.norm(centres(som) - middle, axis=1).argmin()


@pytest.mark.parametrize(
    "draw",
    [
        lambda som, ax: plot.hits(som, NINE, ax=ax),
        lambda som, ax: plot.classes(som, ["a"] * 9, NINE, ax=ax),
        lambda som, ax: plot.column(som, range(9), NINE, ax=ax),
    ],
)
def test_rows_of_unit_0_4_fill_the_top_right_cell_alone(ruler, color_at, draw):
    ax = draw(ruler, plot.new_axes())
    assert [color != EMPTY for color in color_at(ax, beside_centres(ruler))] == [n == 4 for n in range(15)]
    x, y = ax.transData.transform(centres(ruler)).T
    assert x[4] > x[0]
    assert y[4] > y[14]


def test_words_and_marks_land_on_unit_0_4(ruler, drawn_text):
    for ax, words in (
        (plot.hits(ruler, NINE, ax=plot.new_axes()), "9"),
        (plot.unit_numbers(ruler, ax=plot.new_axes()), "4"),
        (plot.unit_numbers(ruler, first=1, ax=plot.new_axes()), "5"),
        (plot.row_names(ruler, ["x"], NINE[:1], ax=plot.new_axes()), "x"),
        (plot.regions(ruler, np.arange(15) == 4, first=1, ax=plot.new_axes()), "2"),
    ):
        boxes = [box for text, box in drawn_text(ax.figure) if text == words and ax.bbox.contains(*box.p0)]
        assert [cell_of(ax, ruler, box) for box in boxes] == [4]
    marked = plot.marks(ruler, [4, -1], ax=plot.new_axes()).lines[0]
    np.testing.assert_allclose(marked.get_xydata(), [[4, 0]])


@pytest.mark.parametrize("grey", [False, True])
def test_planes_darken_along_their_own_axis(ruler, color_at, grey):
    down, across = (
        darkness(color_at(plot.component(ruler, n, ax=plot.new_axes(), grey=grey), centres(ruler))).reshape(
            3, 5
        )
        for n in (0, 1)
    )
    assert (np.diff(down, axis=0) > 0).all()
    assert (np.diff(across, axis=1) > 0).all()
    assert not np.diff(down, axis=1).any()
    assert not np.diff(across, axis=0).any()


def test_a_tick_has_the_colour_of_the_cell_with_its_value(color_at):
    grid, values = Grid((20, 50), "rect"), np.geomspace(0.1, 1000, 1000)
    ax = plot.cells(grid, values, ax=plot.new_axes())
    bar = ax.child_axes[0]
    units = [np.abs(values - float(label.get_text())).argmin() for label in bar.get_xticklabels()]
    on_bar = color_at(bar, [(np.clip(place, 0.005, 0.995), 0.5) for place in bar.get_xticks()])
    assert (bar.get_xlabel(), len(units)) == ("asinh scale", 4)
    np.testing.assert_allclose(darkness(on_bar), darkness(color_at(ax, grid.cell_centres[units])), atol=0.05)


def test_the_u_matrix_is_darkest_at_a_gap(color_at):
    som = SOM.from_weights([[0], [1], [2], [12], [13]], (1, 5), topology="rect")
    by_cell = color_at(plot.u_matrix(som, ax=plot.new_axes()), [(n, 0) for n in range(5)])
    by_link = color_at(plot.u_matrix(som, links=True, ax=plot.new_axes()), [(n + 0.5, 0) for n in range(4)])
    light, *_, dark = ramp("distances")
    assert by_cell == [light, light, dark, dark, light]
    assert by_link == [light, light, dark, light]


def test_classes_show_the_majority_the_second_class_and_empty_cells(ruler, color_at):
    rows, labels = [[0, 0]] * 4 + [[2, 4]] * 2, ["b", "b", "a", None, "a", np.nan]
    ax, (a, b) = plot.classes(ruler, labels, rows, ax=plot.new_axes()), category_colors(2)
    points = centres(ruler)[[0, 0, 14, 14, 7]] + [(0, 0), (0, 0.35), (0, 0), (0, 0.35), (0, 0)]
    assert color_at(ax, points) == [b, a, a, a, EMPTY]
    assert [text.get_text().strip("\u200b") for text in ax.get_legend().texts] == [
        "a",
        "b",
        "mixed",
        "no class",
    ]


def test_the_rarest_of_many_classes_are_merged_and_the_rest_lettered(ruler, drawn_text):
    labels = [f"class {n:02}" for n in range(40)] + ["class 39"]
    ax = plot.classes(ruler, labels, ruler.weights_[np.arange(41) % 15], ax=plot.new_axes())
    assert {"A: class 00", "W: class 39", "X: 17 others", "A"} <= {text for text, _ in drawn_text(ax.figure)}


def test_a_column_is_averaged_without_its_missing_values(ruler):
    values = pd.Series([1, 3, None, 4, 10], dtype="Int64", name="age")
    ax = plot.column(ruler, values, [[0, 0], [0, 0], [0, 0], [0, 1], [0, 2]], ax=plot.new_axes())
    np.testing.assert_allclose(ax.collections[-1].get_array()[:3], (np.array([2, 4, 10]) - 2) / 8)
    assert ax.get_title() == "age"


def test_the_path_joins_winners_and_passes_over_rows_without_one(ruler):
    ax = plot.path(ruler, [[0, 0], [0, 0], [np.nan, np.nan], [0, 4], [2, 4]], ax=plot.new_axes())
    arcs = np.array(ax.collections[-2].get_segments())
    np.testing.assert_allclose(arcs[:, [0, -1]], centres(ruler)[[[0, 4], [4, 14]]])
    ends = [line.get_xydata()[0] for line in ax.lines[-2:]]
    np.testing.assert_allclose(ends, centres(ruler)[[0, 14]])


def test_a_profile_lies_in_its_cell_and_rises_with_the_weights(ruler):
    ax = plot.profiles(ruler, ax=plot.new_axes())
    curves = np.array(ax.collections[-1].get_segments())
    assert np.abs(curves - centres(ruler)[:, None]).max() < 0.45
    heights = ax.transData.transform(curves.reshape(-1, 2))[:, 1].reshape(15, 2)
    np.testing.assert_array_equal(np.sign(np.diff(heights)), np.sign(np.diff(ruler.weights_)))
    bars = plot.profiles(ruler, "bar", ax=plot.new_axes()).collections[-1].get_paths()
    tall = np.array([bar.get_extents().height for bar in bars]).reshape(15, 2)
    assert (tall[4, 0], tall[4, 1]) == pytest.approx((tall.min(), tall.max()))


def test_crowded_labels_never_overlap_and_say_what_they_leave_out(drawn_text):
    rng = np.random.default_rng(0)
    som, names = SOM.from_weights(rng.random((600, 2)), (20, 30)), [f"station {n}" for n in range(900)]
    ax = plot.row_names(som, names, rng.random((900, 2)), ax=plot.new_axes((4, 3)))
    texts = drawn_text(plot.regions(som, np.arange(600) // 200, ax=ax).figure)
    assert not any(a.overlaps(b) for (_, a), (_, b) in itertools.combinations(texts, 2))
    shown = sum(text.startswith("station") for text, _ in texts)
    assert shown > 20
    assert texts[-1][0].startswith(f"There is room for {shown} of")
    assert {"0", "1", "2"} <= {text for text, _ in texts}


def test_unit_numbers_share_a_cell_with_its_count(ruler, drawn_text):
    ax = plot.unit_numbers(ruler, first=100, ax=plot.hits(ruler, NINE, ax=plot.new_axes()))
    boxes = [box for text, box in drawn_text(ax.figure) if ax.bbox.contains(*box.p0) and text.isdigit()]
    assert [cell_of(ax, ruler, box) for box in boxes] == [4, *range(15)]


def test_a_region_number_gives_way_to_a_mark(ruler, drawn_text):
    ax = plot.marks(ruler, [4], ax=plot.regions(ruler, np.arange(15) == 4, ax=plot.new_axes()))
    box = dict(drawn_text(ax.figure))["1"]
    assert not box.padded(5).contains(*ax.transData.transform((4, 0)))


def test_an_overlay_keeps_the_users_way_up(ruler):
    ax = plot.u_matrix(ruler, ax=plot.new_axes())
    ax.invert_yaxis()
    assert not plot.unit_numbers(ruler, ax=ax).yaxis_inverted()


@pytest.mark.parametrize(
    ("grid", "note"),
    [
        (Grid((4, 5), wrap=True), "Opposite edges join."),
        (Grid((4, 5), wrap=(False, True)), "Left and right edges join."),
        (Grid((3, 4, 5)), "The grid's 3 sheets lie side by side."),
    ],
)
def test_a_flat_picture_says_what_it_hides_of_the_grid(grid, note, drawn_text):
    assert [text for text, _ in drawn_text(plot.unit_numbers(grid, ax=plot.new_axes()).figure)][-1] == note


@pytest.mark.parametrize("shape", [1, (1, 9), (9, 1), (2, 2, 3), (2, 2, 2, 2)])
def test_every_cell_of_an_odd_grid_is_inside_the_picture(shape, color_at):
    grid = Grid(shape)
    som = SOM.from_weights(np.arange(grid.n_units)[:, None], shape)
    ax = plot.hits(som, som.weights_, ax=plot.new_axes((3, 3)))
    for overlay in (plot.profiles, plot.unit_numbers):
        overlay(som, ax=ax)
    assert EMPTY not in color_at(ax, grid.cell_centres + np.array([0, 0.4]))
    assert (
        ax.bbox.count_contains(ax.transData.transform(grid.cell_outlines.reshape(-1, 2))) == 6 * grid.n_units
    )
    assert plot.u_matrix(som, links=True, ax=plot.new_axes()).get_title() == "U-matrix by link"


@pytest.mark.parametrize(
    ("draw", "error", "words"),
    [
        (lambda som: plot.component(som, "Colum 1"), UsageError, "did you mean 'Column 1'"),
        (lambda som: plot.component(som, 2), UsageError, "position up to 1"),
        (lambda som: plot.hits(som), UsageError, "pass the rows as X"),
        (lambda som: plot.clusters(som), UsageError, "a cluster number for each unit"),
        (lambda som: plot.clusters(som, [0.5] * 15), DataError, "whole numbers"),
        (lambda som: plot.cells(som, np.zeros((5, 3))), DataError, "each of 15 units"),
        (lambda som: plot.classes(som, ["a"], NINE), DataError, "each of 9 rows"),
        (lambda som: plot.column(som, ["a"] * 9, NINE), DataError, "plot.classes"),
        (lambda som: plot.marks(som, [15]), DataError, "from 0 to 14"),
        (lambda som: plot.u_matrix(som.grid_), UsageError, "fitted SOM"),
        (lambda som: plot.mesh(som, np.zeros((4, 3))), DataError, "2 columns"),
        (lambda som: plot.history(som), UsageError, "no history"),
        (lambda som: plot.animate(som), UsageError, "snapshot_every"),
        (lambda som: plot.save(plot.new_axes(), "map.bmp"), UsageError, "'png', 'svg', 'pdf'"),
    ],
)
def test_a_wrong_call_names_its_cause(ruler, draw, error, words):
    with pytest.raises(error, match=words):
        draw(ruler)
