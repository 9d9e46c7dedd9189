"""The labs' results, checked by other means than those that made them."""

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

from kartta import DataError, Grid, UsageError
from kartta.analysis.classes import ClassTable
from kartta.course import generators, measures, run_lab, write_lab
from kartta.course.catalogue import LABS
from kartta.plot.lettering import Lettering


@pytest.mark.parametrize("name", ["classify", "chain", "survey", "situations", "classes"])
def test_the_seed_decides(name):
    first, again, other = (run_lab(name, seed=seed).replays[0].snapshots[-1].weights for seed in (1, 1, 2))
    np.testing.assert_array_equal(first, again)
    assert not np.allclose(first, other)


def test_the_layer_starts_at_the_mean_and_counts_its_wins():
    result = run_lab("clusters", redraw=150, rate=0.8, end_rate=0.2)
    (replay,), centres = result.replays, result.tables["centres"]
    assert [at.step for at in replay.snapshots] == [0, 150, 300, 450, 500]
    assert (replay.snapshots[0].learning_rate, replay.snapshots[-1].learning_rate) == pytest.approx(
        (0.8, 0.2)
    )
    np.testing.assert_allclose(replay.snapshots[0].weights, np.tile(replay.rows.mean(), (8, 1)))
    nearest = np.linalg.norm(
        replay.rows.to_numpy()[:, None] - centres[["wx", "wy"]].to_numpy(), axis=2
    ).argmin(axis=1)
    assert centres["rows"].tolist() == np.bincount(nearest, minlength=8).tolist()
    assert centres["wins"].sum() == 500
    assert (
        run_lab("clusters", steps=1).measures["Neurons that never won"] == "7 of 8 (neurons 2–8)"
    )  # a tie goes to the lowest


def test_faults_are_measured_and_not_assumed():
    calm = run_lab("effects", high_rate=0.05, clusters=1)
    assert calm.measures["Oscillation"] == calm.measures["Merged clusters"] == "absent (control: absent)"
    assert run_lab("effects", steps=5).measures["Dead neurons"] == "detected (control: detected)"


def test_merged_and_split_clusters_are_told_apart():
    layer = run_lab("clusters", neurons=4, redraw=1).replays[0]
    counts = np.array([[9, 0, 0, 0], [8, 1, 0, 0], [0, 5, 5, 0]])
    faults = measures.Faults.of(layer.snapshots, layer.rows.to_numpy(), ClassTable(counts))
    assert faults.merged.tolist() == [True, True, False]
    assert faults.split.tolist() == [False, False, True]
    assert faults.empty.tolist() == [False, False, False, True]


def test_swing_is_that_of_a_running_mean():
    result = run_lab("effects", clusters=1, points=200, neurons=1, steps=3000, rate=0.4, redraw=3000)
    assert result.tables["as-set"]["swing"][0] == pytest.approx(np.sqrt(0.4 / (2 - 0.4)), rel=0.1)


def test_disorder_and_missed_classes_are_noticed():
    grid = Grid((3, 4), "rect")
    twisted = grid.positions[[3, 2, 1, 0, *range(4, 12)]]
    assert measures.sheet_is_ordered(grid.positions * (-1, 2), grid)
    assert not measures.sheet_is_ordered(twisted, grid)
    assert run_lab("chain", radius=0).measures["Ordered, with no fold"] == "no"
    counts = np.array([[5, 0, 0, 0], [0, 5, 0, 0], [0, 5, 0, 0], [0, 0, 2, 3]])
    assert measures.classes_found(ClassTable(counts)).tolist() == [True, False, False, False]


@pytest.mark.parametrize("scale", [True, False])
def test_a_query_gets_its_distance_to_every_centre(scale):
    result = run_lab("situations", query=("30 5,5", "1000 3"), scale=scale, accept=500 if not scale else 0.5)
    centres, widths = (
        result.tables["centres"][["x1", "x2"]],
        np.ptp(result.replays[0].rows, axis=0) if scale else 1,
    )
    expected = np.linalg.norm((centres - [30, 5.5]) / widths, axis=1)
    np.testing.assert_allclose(result.tables["distances"]["sample 1"], expected)
    answers = result.tables["new-samples"]
    assert answers["neuron"][0] == expected.argmin() + 1
    assert answers["class"].tolist() == [result.tables["centres"]["class"][expected.argmin()], "unknown"]
    assert ("scaled distance" in answers) == scale


def test_training_again_continues():
    once, twice = (run_lab("curves", more_epochs=more).replays[0].snapshots for more in (0, 10))
    np.testing.assert_array_equal(twice[len(once) - 1].weights, once[-1].weights)
    assert (once[-1].step, twice[-1].step) == (100 * 30, 110 * 30)
    assert 0 < np.abs(twice[-1].weights - once[-1].weights).max() < 0.2


def test_curves_from_a_workbook_with_a_column_of_row_numbers(tmp_path):
    table = generators.curve_families().drop(columns="class")
    table.assign(no=range(1, 31)).to_excel(tmp_path / "curves.xlsx", index=False)
    table.iloc[[0, 29], ::-1].to_excel(tmp_path / "new.xlsx", index=False)
    result = run_lab("curves", data=tmp_path / "curves.xlsx", new=tmp_path / "new.xlsx")
    centres = result.tables["centres"].set_index("neuron")
    assert list(centres) == [*table, "rows"]
    assert centres["rows"].tolist() == [10, 10, 10]
    rising, decaying = centres.loc[result.tables["new-samples"]["class"].astype(int), "f1"]
    assert rising < 0.1 and decaying > 0.8
    assert result.data["Source"] == "curves.xlsx"


def test_the_survey_flags_the_spill_and_keeps_the_station_out():
    result = run_lab("survey")
    assert result.tables["new-samples"]["flagged"].tolist()[-1] == "yes"
    assert "station" not in result.replays[0].rows and result.replays[0].rows.shape == (88, 9)
    assert result.tables["clusters"]["cluster"].tolist() == [1, 2, 3, 4, 5]
    assert "The weights settled after" in result.measures
    maps, means = (
        result.sections[0].items[0].draw,
        result.tables["samples"].groupby("neuron")["station"].mean(),
    )
    assert "(c) station" in [ax.get_title() for ax in maps().figure.axes]
    np.testing.assert_allclose(maps.args[0].coloring("station").values[means.index.to_numpy(int) - 1], means)
    marks = {line.get_marker(): len(line.get_xdata()) for line in result.sections[1].items[0].draw().lines}
    assert marks["X"] == result.tables["new-samples"]["flagged"].eq("yes").sum()


def test_a_survey_with_gaps_and_named_stations(tmp_path):
    table = generators.river_survey()
    table["station"], table.loc[::9, "pH"] = "S" + table["station"].astype(str), np.nan
    table.to_csv(tmp_path / "river.csv", sep=";", decimal=",", index=False, encoding="cp1252")
    result = run_lab("survey", data=tmp_path / "river.csv", encoding="cp1252", topology="gridtop", size="8x6")
    places = result.tables["samples"]
    assert places["station"].tolist() == table["station"].tolist()
    assert places["neuron"].between(1, 48).all() and "new-samples" not in result.tables


def test_progress_of_the_two_phase_map():
    progress = run_lab("classes").tables["progress"]
    assert progress["epoch"].tolist() == [0, 100, 200, 300, 400, 500]
    np.testing.assert_allclose(progress["rate"][1:], 0.02 * 1000 / (150 * progress["epoch"][1:] - 1))
    assert run_lab("classes", epochs=25, show=10).tables["progress"]["epoch"].tolist() == [0, 10, 20, 25]


def test_the_variants_of_the_newsom_practicum():
    def run(**options):
        return run_lab("map-size", sizes="2x2", epochs=20, **options)

    assert (run().replays[1].snapshots[0].weights == (1, 1, 0.5)).all()
    assert (run(start="zeros").replays[1].snapshots[0].weights == 0).all()
    assert run().tables["bad-share"]["steps"][0] == 3000 > run(settle=0.05).tables["bad-share"]["steps"][0]
    ends = [
        run(**options).replays[0].snapshots[-1].weights.tobytes()
        for options in ({}, {"winner": "dot"}, {"hold_back": "bar-last"}, {"hold_back": "conscience"})
    ]
    assert len(set(ends)) == 4


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("clusters", {"neurons": 0}, "neurons= must be a whole number from 1"),
        ("clusters", {"rate": float("nan")}, "rate= must be a number from 0.0001 to 1"),
        ("clusters", {"size": "3x3"}, "no option 'size'"),
        ("classify", {"query": ("1,1",)}, r"2 numbers \(x, y\) with spaces between them"),
        ("sheet", {"size": "1000x1000"}, "size= must be written like 6x5"),
        ("situations", {"ranges": "5 1"}, "ranges= must be a minimum and a larger maximum"),
        ("situations", {"data": "a.csv", "points": 20}, "cannot go with data="),
        ("classes", {"label": "kind"}, "name that with data="),
        ("survey", {"plane": ("salt",)}, "plane="),
        ("lab7", {}, ", ".join(map(repr, LABS))),
    ],
)
def test_impossible_options(name, options, message):
    with pytest.raises(UsageError, match=message):
        run_lab(name, **options)


def test_writing_from_python_replaces_files_but_never_the_data(tmp_path):
    (tmp_path / "report.html").write_text("earlier", encoding="utf-8")
    generators.banded_situations().to_csv(data := tmp_path / "centres.csv", index=False)
    result = run_lab("situations", data=data, restarts=1)
    with pytest.raises(UsageError, match="is an input"):
        write_lab(result, tmp_path)
    assert {path.name for path in tmp_path.iterdir()} == {"report.html", "centres.csv"}
    data.rename(tmp_path / "data.csv")
    assert write_lab(result, tmp_path).read_text(encoding="utf-8") != "earlier"
    assert not list(tmp_path.glob(".*"))


def test_gaps_are_left_out_of_training_and_refused_in_new_samples(tmp_path):
    path = tmp_path / "t.csv"
    pd.DataFrame({"a": [0.5, 2.5, 1.5], "b": [0.1, np.nan, 0.3], "class": list("pqr")}).to_csv(
        path, index=False
    )
    result = run_lab("situations", data=path)
    assert sorted(result.tables["centres"]["class"]) == ["p", "r"]
    assert "Left out for missing values: sample 2." in result.notes
    with pytest.raises(DataError, match=r"Sample 2 of .*t\.csv has no value for 'b'"):
        run_lab("situations", data=path, new=path)


@pytest.mark.parametrize("name", ["situations", "curves"])
def test_a_new_sample_gets_its_label_and_not_its_neurons_number(tmp_path, name):
    table = generators.clusters_around([(0, 0), (9, 9), (4, 4)], 10, 0.1)
    table.loc[3, "class"] = 2  # one row of class 1's cloud
    table.to_csv(tmp_path / "t.csv", index=False)
    result = run_lab(name, data=tmp_path / "t.csv", query=["0 0", "9 9", "4 4"])
    answers = result.tables["new-samples"]
    assert answers["class"].tolist() == ["1", "2", "3"] and answers["neuron"][2] == 2
    assert "9 of class 1, 1 of class 2" in result.tables["centres"]["rows by label"].tolist()
    assert result.measures["Rows of their neuron's class"] == 29 / 30


def texts_in(figure):
    (ax := figure.draw()).figure.draw_without_rendering()
    return {each.labels.texts[each.number] for each in Lettering.of(ax).placed}


def test_test_points_are_numbered_and_measured_from_every_centre():
    result = run_lab("classify")
    points, centres = result.tables["classes"][["x", "y"]], result.tables["centres"][["wx", "wy"]]
    np.testing.assert_allclose(result.tables["distances"].iloc[:, 1:], cdist(centres, points))
    assert texts_in(result.sections[0].items[0]) >= {*"12345678", "P1", "P2", "P3", "P4", "P5"}


def test_the_survey_shows_the_neurons_that_it_names():
    figure = run_lab("survey", size="16x12").sections[-1].items[0]
    assert texts_in(figure) == {str(number) for number in range(1, 193)}


@pytest.mark.parametrize("options", [{}, {"settle": 0.05, "hold_back": "conscience", "start": "random"}])
def test_each_compared_size_has_its_table_and_the_best_is_replayed(options):
    result = run_lab("map-size", sizes="3x3 1x3 4x5", epochs=20, **options)
    shares = result.tables["bad-share"].set_index("size")["bad share %"]
    for size, share in shares.items():
        responses = result.tables[f"responses-{size.replace(' × ', 'x')}"].filter(like="cluster")
        assert 100 * np.mean(responses.sum(axis=1) != 1) == pytest.approx(share)
    figure, replay = result.sections[1].items[1], result.replays[0]
    assert shares.idxmin() in figure.title
    np.testing.assert_array_equal(figure.draw().lines[-1].get_xydata(), replay.snapshots[-1].weights)


def test_the_sheets_topographic_error_follows_the_pages_definition():
    result = run_lab("sheet")
    assert "diagonal neighbours count" in result.sections[0].text
    assert "diagonal" not in run_lab("chain").sections[0].text
    best_two = cdist(result.replays[0].rows, result.tables["weights"][["wx", "wy"]]).argsort()[:, :2]
    steps_apart = np.abs(np.diff(np.divmod(best_two, 10))).max(axis=0)
    assert result.measures["Topographic error"] == pytest.approx(np.mean(steps_apart > 1))


def test_the_schedule_is_told_as_it_ran():
    short, full = (run_lab("classes", epochs=epochs) for epochs in (3, 10))
    for text in (short.architecture["Learning"], short.sections[0].text):
        assert "450 steps, and ended at rate 0.5 " in text and "before tuning" in text
    assert "1,000 steps" in full.architecture["Learning"] and "500 more" in full.architecture["Learning"]
