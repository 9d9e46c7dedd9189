import numpy as np
import pandas as pd
import pytest
from PIL import Image

from kartta import SOM, CompetitiveLayer, Grid, Phase, plot

ROWS = np.random.default_rng(0).random((60, 2))


def links(ax):
    return {tuple(sorted(map(tuple, segment.round(6)))) for segment in ax.collections[0].get_segments()}


def test_the_mesh_links_neighbours_but_not_across_a_seam():
    weights = np.indices((3, 4)).reshape(2, -1).T
    som = SOM.from_weights(weights, (3, 4), topology="rect", wrap=True)
    down = {((i, j), (i + 1, j)) for i in range(2) for j in range(4)}
    across = {((i, j), (i, j + 1)) for i in range(3) for j in range(3)}
    assert links(plot.mesh(som, ax=plot.new_axes())) == down | across


def test_a_competitive_layer_has_no_links():
    assert not links(plot.mesh(CompetitiveLayer(4).fit(ROWS), ROWS, ax=plot.new_axes()))


def test_bare_positions_are_linked_like_their_grid():
    grid = Grid((3, 5))
    drawn = links(plot.grid(grid.positions, ax=plot.new_axes()))
    assert drawn == links(plot.grid(grid, ax=plot.new_axes()))
    assert len(drawn) == 3 * 4 + 2 * 9


@pytest.mark.parametrize(("shape", "kind"), [(6, "rectilinear"), ((2, 3), "rectilinear"), ((2, 2, 2), "3d")])
def test_the_grid_numbers_every_unit_in_its_own_dimensions(shape, kind, drawn_text):
    ax = plot.grid(Grid(shape), numbers=True, first=101, ax=plot.new_axes())
    assert (ax.name, ax.figure.axes) == (kind, [ax])
    assert {str(101 + n) for n in range(Grid(shape).n_units)} <= {text for text, _ in drawn_text(ax.figure)}


def test_principal_components_keep_the_distances_in_a_plane():
    turn = np.linalg.qr(np.random.default_rng(1).normal(size=(6, 2)))[0].T
    ax = plot.mesh(ROWS[:5] @ turn, ROWS @ turn, ax=plot.new_axes())
    rows, units = (line.get_xydata() for line in ax.lines)
    expected = np.linalg.norm(ROWS[:, None] - ROWS[:5], axis=2)
    np.testing.assert_allclose(np.linalg.norm(rows[:, None] - units, axis=2), expected, atol=1e-9)


def test_many_rows_are_sampled_with_their_own_labels_and_the_picture_says_so(drawn_text):
    rows = np.random.default_rng(0).random((50_000, 2))
    ax = plot.mesh(ROWS[:3], rows, np.where(rows[:, 0] < 0.5, "_left", "right"), ax=plot.new_axes())
    left, right, _ = (line.get_xdata() for line in ax.lines)
    assert len(left) + len(right) == 5000
    assert left.max() < 0.5 <= right.min()
    assert {"_left", "A sample of 5,000 of 50,000 rows."} <= {text for text, _ in drawn_text(ax.figure)}


def test_the_mesh_takes_names_from_a_frame_and_refuses_swapped_columns(drawn_text):
    frame = pd.DataFrame(ROWS, columns=["$a^$", "б"])
    som = SOM((2, 3)).fit(frame)
    assert {"$a^$", "б"} <= {text for text, _ in drawn_text(plot.mesh(som, frame, ax=plot.new_axes()).figure)}
    with pytest.raises(ValueError, match="order"):
        plot.mesh(som, frame.iloc[:, ::-1])


def test_the_history_has_a_line_for_each_phase():
    som = SOM((2, 3), phases=[Phase(epochs=3, radius=(4, 1)), Phase(epochs=2, radius=0.5)]).fit(ROWS)
    first, second = plot.history(som, "radius", ax=plot.new_axes()).lines
    np.testing.assert_allclose(first.get_xydata(), [[1, 4], [2, 2], [3, 1]])
    np.testing.assert_allclose(second.get_xydata(), [[4, 0.5], [5, 0.5]])


@pytest.mark.parametrize("n_columns", [1, 2, 3])
def test_the_film_has_a_frame_for_each_snapshot_and_ends_at_the_weights(n_columns, tmp_path):
    rows = np.random.default_rng(0).random((60, n_columns))
    som = SOM((2, 3), epochs=2, snapshot_every=1).fit(rows)
    figure = plot.new_axes((3, 2.5)).figure
    film = plot.animate(som, rows, numbers=True, ax=figure.axes[0])
    film.save(tmp_path / "film.gif")
    with Image.open(tmp_path / "film.gif") as gif:
        assert gif.n_frames == 3
    dots = figure.axes[0].lines[1]
    drawn = np.transpose(dots.get_data_3d() if n_columns == 3 else dots.get_data())
    np.testing.assert_allclose(drawn[:, :n_columns], som.weights_)
    assert film._repr_html_().count("data:image/png") == 3
