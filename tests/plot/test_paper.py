import itertools
import subprocess
import sys
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from matplotlib.figure import Figure
from PIL import Image

import kartta
from kartta import SOM, UsageError, plot
from kartta.plot.text import shortened, text_width, wrapped

pytestmark = pytest.mark.slow


def assert_tidy(figure, texts):
    """No two texts overlap, and none leaves the figure."""
    assert not [(a, b) for (a, one), (b, other) in itertools.combinations(texts, 2) if one.overlaps(other)]
    assert not [text for text, box in texts if figure.bbox.count_contains(box.corners()) < 4]


@pytest.mark.parametrize("grey", [False, True])
def test_the_overview_has_the_six_maps_asked_for(atlas, drawn_text, grey):
    axes = plot.overview(atlas, ["noise", "cost $x^$", 1], "kind", first=1, figure=Figure(), grey=grey)
    figure = axes[0].figure
    texts = drawn_text(figure)
    words = {text for text, _ in texts}
    assert [text for text, _ in texts if text.startswith("(")] == [
        "(a) U-matrix and clusters",
        "(b) Hits",
        "(c) kind",
        "(d) noise",
        "(e) cost $x^$",
        "(f) глубина, м",
    ]
    assert {"_hidden", "$x^$", "щука", "6000"} <= words
    assert {text for text, box in texts if figure.axes[0].bbox.contains(*box.p0)} == {"1", "2", "3"}
    assert_tidy(figure, texts)


def test_the_overview_chooses_planes_that_tell_clusters_apart(atlas, drawn_text):
    figure = plot.overview(atlas, figure=Figure())[0].figure
    assert "noise" not in " ".join(ax.get_title() for ax in figure.axes)
    assert_tidy(figure, drawn_text(figure))


def test_a_long_legend_runs_across_the_overview(table, drawn_text):
    stations = [f"Станция у моста № {n % 15}" for n in range(len(table))]
    atlas = kartta.fit(table.assign(station=stations), id="id", label=["station"], shape=(6, 6))
    figure = plot.overview(atlas, figure=Figure())[0].figure
    assert_tidy(figure, drawn_text(figure))
    assert figure.axes[2].get_legend().get_window_extent().width > 2 * figure.axes[2].bbox.width


@pytest.mark.parametrize("shape", [(1, 9), (9, 1), (4, 6)])
def test_planes_with_long_names_and_long_numbers_stay_apart(shape, drawn_text):
    rng = np.random.default_rng(0)
    weights = rng.normal(size=(np.prod(shape), 18)) * 10.0 ** np.arange(-9, 9) + 12_345 * (np.arange(18) > 5)
    names = [f"{n} " + "Щ" * (5 * n) for n in range(18)]
    axes = plot.components(SOM.from_weights(weights, shape), names=names, figure=Figure())
    assert sorted(int(ax.get_title().split()[0]) for ax in axes) == list(range(18))
    assert_tidy(axes[0].figure, drawn_text(axes[0].figure))


def test_an_atlas_names_its_clusters_and_rows(atlas, drawn_text):
    ax = plot.clusters(atlas.rename({1: "_up$land$"}), ax=plot.new_axes())
    assert {"Cluster 0 (50 rows)", "1: _up$land$ (50 rows)"} <= {text for text, _ in drawn_text(ax.figure)}
    cells = [text.split() for text, _ in drawn_text(plot.row_names(atlas, ax=plot.new_axes()).figure)]
    assert sum(int(word) if word[0] == "+" else 1 for cell in cells for word in cell) == 150


def test_an_atlas_draws_a_column_by_name_as_by_its_values(atlas, table, color_at):
    for draw, name in ((plot.column, "age"), (plot.classes, "kind")):
        by_name = draw(atlas, name, ax=plot.new_axes())
        by_values = draw(atlas, table[name], table, ax=plot.new_axes())
        assert color_at(by_name, atlas.grid.cell_centres) == color_at(by_values, atlas.grid.cell_centres)


def test_the_mesh_of_an_atlas_is_in_original_units(table):
    two = table[["cost $x^$", "глубина, м"]]
    atlas = kartta.fit(two, shape=(2, 3))
    rows, units = plot.mesh(atlas, ax=plot.new_axes()).lines
    np.testing.assert_allclose(rows.get_xydata(), two, rtol=1e-5)
    np.testing.assert_allclose(units.get_xydata(), atlas.weights)


def test_the_mesh_of_an_atlas_takes_its_classes_by_name(atlas):
    ax = plot.mesh(atlas, labels="kind", ax=plot.new_axes())
    assert [len(line.get_xdata()) for line in ax.lines] == [50, 50, 50, 35]


def test_grey_files_hold_no_colour_and_leave_matplotlib_as_it_was(atlas, tmp_path):
    before = repr(matplotlib.rcParams)
    paths = plot.write_figures(atlas, tmp_path / "new", grey=True)
    stems = ["overview", "clusters", "u-matrix", "hits", "row-names", "dendrogram", "boxes"]
    stems += ["column-1-kind", "column-2-age", "planes"]
    assert paths == [tmp_path / "new" / f"{stem}.png" for stem in stems]
    for path in paths:
        with Image.open(path) as image:
            assert not np.ptp(np.asarray(image)[::3, ::3, :3], axis=2).any()
    assert repr(matplotlib.rcParams) == before


def test_a_loaded_atlas_is_written_without_pyplot(atlas, tmp_path):
    atlas.save(tmp_path / "model.kartta")
    # matplotlib 3.10 calls pyparsing by its old names.
    code = """import sys, warnings; warnings.filterwarnings('ignore', "'[a-zA-Z]+' .*deprecated"); """
    code += "import kartta; kartta.plot.write_figures(kartta.load('model.kartta'), '.', 'svg'); "
    code += "sys.exit('matplotlib.pyplot' in sys.modules)"
    subprocess.run([sys.executable, "-W", "error", "-c", code], cwd=tmp_path, check=True)
    assert [ElementTree.parse(path).getroot().tag[-3:] for path in tmp_path.glob("*.svg")] == ["svg"] * 8


@pytest.mark.parametrize("suffix", ["svg", "pdf"])
def test_vector_files_are_repeatable_and_free_of_type_3_fonts(atlas, tmp_path, suffix):
    one, other = tmp_path / f"one.{suffix}", tmp_path / f"other.{suffix}"
    for path in (one, other):
        plot.save(plot.hits(atlas, ax=plot.new_axes()), path)
    assert one.read_bytes() == other.read_bytes()
    assert b"/Type3" not in one.read_bytes()


def test_without_axes_each_picture_gets_a_pyplot_figure_of_its_own(atlas):
    from matplotlib import pyplot

    figures = [plot.hits(atlas).figure, plot.components(atlas)[0].figure, plot.mesh(atlas).figure]
    assert [pyplot.figure(number) for number in pyplot.get_fignums()[-3:]] == figures
    for figure in figures:
        pyplot.close(figure)


def test_an_unknown_format_is_refused_before_anything_is_written(atlas, tmp_path):
    with pytest.raises(UsageError, match="'png', 'svg', 'pdf'"):
        plot.write_figures(atlas, tmp_path / "new", "jpg")
    assert not list(tmp_path.iterdir())


def test_text_is_cut_to_fit_and_keeps_its_end():
    assert shortened("two\nlines\x00", 200, 8) == "two lines"
    assert wrapped("flipper_length_mm", 70, 8) == "flipper_length_\nmm"
    for cut in (shortened, wrapped):
        text = cut("Щ" * 5000 + "_2", 90, 8)
        assert text.endswith("_2")
        assert 70 < text_width(text, 8) <= 90


@pytest.mark.parametrize("transform", ["hellinger", "log1p"])
def test_planes_say_when_they_show_shares(transform, drawn_text, tmp_path):
    atlas = kartta.fit(np.random.default_rng(0).poisson(5, (60, 4)), transform=transform)
    for draw, n_planes in [(plot.overview, 3), (plot.components, 4)]:
        axes = draw(atlas, figure=Figure())
        n_said = sum("share of total" in text for text, _ in drawn_text(axes[0].figure))
        assert n_said == (n_planes if transform == "hellinger" else 0)
    plot.save(axes, tmp_path / "planes.png")
    assert Image.open(tmp_path / "planes.png").width > 1000
