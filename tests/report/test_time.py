"""The pictures of a series: on the page, in the plots, and the numbers that both draw."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from processes import FAULTS, plant

import kartta
from kartta import plot
from kartta.analysis import find_episodes
from kartta.analysis.charts import ControlChart, ScoreScale, TimeAxis
from kartta.plot.process import process_figures
from kartta.plot.times import time_ticks
from kartta.report import render_report

HEALTHY, LATER = (table.rename(columns={"level": "<b>$level$"}) for table in plant(0, 2000)[:2])


@pytest.fixture(scope="module")
def atlas():
    return kartta.fit(HEALTHY, time="when", shape=(8, 9), clusters=4)


@pytest.fixture(scope="module")
def rows(atlas):
    return atlas.place(LATER.sample(frac=1, random_state=0))


def click_at(page, strip, place):
    target = page.locator(f"#control-chart .{strip} svg")
    target.scroll_into_view_if_needed()
    box = target.bounding_box()
    page.mouse.click(box["x"] + box["width"] * (place + 0.5) / len(LATER), box["y"] + box["height"] / 2)


def covered(page, selector):
    """For each row of the evenly timed table, whether a path of the chart lies over it."""
    script = "(path, n) => Array.from({length: n}, (_, i) => path.isPointInFill(new DOMPoint(1e4 * (i + 0.5) / n, 500)))"  # noqa: E501
    return np.array(page.locator(f"#control-chart {selector}").evaluate(script, len(LATER)))


def test_a_report_of_new_rows_opens_with_its_episodes(open_atlas, atlas, rows):
    page, episodes = open_atlas(atlas, 390, rows=rows), rows.timeline.episodes

    assert page.inner_text("h1") == "3 episodes in 2,700 new rows"
    assert page.locator("section").first.get_attribute("id") == "time"
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    for episode in episodes.itertuples():
        page.get_by_role("button", name=f"Episode {episode.episode}").press("Enter")
        traces = rows.timeline.traces[episode.Index]
        assert page.inner_text("#episode-title").endswith(f"{episode.end:%Y-%m-%d %H:%M}")
        assert page.locator("#traces strong").all_inner_texts()[:-1] == [trace.column for trace in traces]
        assert ("each row's cell" in page.inner_text("#traces")) == traces[0].by_cell
        assert page.inner_text("#path-title") == f"The path of episode {episode.episode}"


def test_the_chart_selects_an_episode_with_its_rows_and_cells(open_atlas, atlas, rows):
    page, episode = open_atlas(atlas, rows=rows), rows.timeline.episodes.iloc[1]
    inside = LATER["when"].between(episode["start"], episode["end"])

    click_at(page, "scores", sum(FAULTS["stuck"]) / 2)

    assert page.inner_text("#selection-summary") == f"Episode 2 · {inside.sum()} new rows"
    assert page.evaluate("units.filter(isSelected)") == sorted(set(atlas.assign(LATER)["unit"][inside]))
    assert (covered(page, ".marks") != inside).sum() <= 5
    with page.expect_download() as download:
        page.click("#download")
    assert sorted(pd.to_datetime(pd.read_csv(download.value.path())["when"])) == list(LATER["when"][inside])
    page.reload()
    assert page.inner_text("#episode-title").startswith("Episode 2:")


def test_the_band_and_the_states_follow_the_cut_and_the_selection(open_atlas, atlas, rows):
    page = open_atlas(atlas, rows=rows)
    page.fill("#state-count", "1")
    assigned = atlas.recut(2).assign(LATER)
    clusters = assigned["cluster"]

    for cluster in (0, 1):
        assert (
            covered(page, f".band g path:nth-child({cluster + 1})") == (clusters == cluster)
        ).mean() > 0.98
    visits = clusters[clusters != clusters.shift()].value_counts()
    cells = page.locator("#states tbody tr:visible").first.locator("td").all_inner_texts()
    assert cells[:4] == [f"{(clusters == 0).mean():.0%}", "", f"{(clusters == 0).sum():,}", str(visits[0])]

    click_at(page, "band", 50)
    assert page.inner_text("#selection-summary").startswith(f"Cluster {clusters[50]} ")
    assert (covered(page, ".marks") == (clusters == clusters[50])).mean() > 0.98

    page.evaluate("unit => update({selection: {unit}})", int(assigned["unit"][50]))
    marked, in_cell = covered(page, ".marks"), assigned["unit"] == assigned["unit"][50]
    assert marked[in_cell].all() and marked.sum() <= 3 * in_cell.sum()


def test_a_fit_has_the_section_unless_rows_are_left_out(open_atlas, atlas):
    page = open_atlas(atlas)
    page.locator("#control-chart .scores").hover()

    assert "Score" in page.inner_text("#tooltip") and page.get_attribute("#hovered", "d")
    without = render_report(atlas, None)
    assert 'id="time"' not in without and '"series":null' in without


def test_the_list_of_novel_rows_explains_the_reasons_that_it_has(atlas, rows):
    def report(reason):
        return render_report(atlas, replace(rows, assigned=rows.assigned.assign(novel_because=reason)))

    plain, similar = report("pH 4 (expected 7)"), report("pH 4 (expected 7 from similar rows)")

    assert "“From" not in plain
    assert "“From similar rows”" in similar and "“From the other columns”" not in similar
    assert "“From the other columns”" in report("pH 4 (expected 7 from the other columns)")


def test_a_plain_expected_value_is_what_the_page_shows_for_the_cell(open_atlas, atlas):
    new = HEALTHY[:1].drop(columns="when").assign(flow=5000)
    page = open_atlas(atlas, rows=atlas.place(new))

    expected = page.inner_text("#novel tbody td:last-child").split("(expected ")[1].split(")")[0]
    page.click("#novel tbody button")

    shown = page.locator("#cell-values div", has_text="flow").locator("dd").inner_text()
    assert float(shown) == pytest.approx(float(expected), abs=0.5)


def test_a_million_uneven_rows_lose_no_episode():
    rng = np.random.default_rng(0)
    steps = rng.exponential(1, 1_000_000)
    steps[[300_000, 800_000]] = 5e7, 2e6
    scores = rng.random(len(steps))
    scores[rng.choice(len(steps), 700)], scores[5], scores[100:2000] = 2.5, 1e6, np.nan
    spans, axis = find_episodes(scores), TimeAxis.of(steps.cumsum())

    chart = ControlChart.of(axis, scores, spans)

    assert len(axis.sections) == 3 and 1100 < len(chart.firsts) <= 1200
    np.testing.assert_array_equal(chart.highest, pd.Series(scores).groupby(chart.bins).max())
    touched = np.unique(np.concatenate([chart.bins[start:stop] for start, stop in spans]))
    assert np.flatnonzero(chart.alarmed).tolist() == touched.tolist()
    assert ScoreScale.of(chart.highest)(np.array([0.5, 1, 1e3, 1e6])) == pytest.approx([0.2, 0.4, 0.7, 1])


def test_time_in_a_state_counts_time_and_not_rows_or_pauses(rows):
    times = np.concatenate([np.arange(100), 100 + 30 * np.arange(10), 1e6 + np.arange(100).repeat(2)])
    units = np.repeat([0, 1, 0], [100, 10, 200])
    timeline = replace(rows.timeline, times=times, units=units, scores=0 * times, spans=np.empty((0, 2), int))

    table = timeline.state_table(np.arange(2))

    assert table["rows"].tolist() == [300, 10] and table["time_share"].tolist() == pytest.approx([0.4, 0.6])


@pytest.mark.parametrize(
    "times",
    [
        [7],
        [3.0] * 40,
        1.7e9 + np.arange(40) / 4,
        np.append(np.arange(39), np.inf),
        pd.date_range("2026-01-01", periods=40, freq="ms"),
        pd.date_range("2026-03-29", periods=40, freq="h", tz="Europe/Helsinki"),
        pd.to_datetime(["1970-01-01"] + ["2026-01-01"] * 20 + ["2026-01-02"] * 19),
    ],
    ids=["one", "same", "epoch", "infinite", "fast", "zone", "stray"],
)
def test_any_times_give_a_labelled_chart(atlas, times):
    placed = atlas.place(LATER[: len(times)].assign(when=times, flow=1e4))
    chart = placed.timeline.chart

    assert "Episode 1" in render_report(atlas, placed, applied=True)
    assert time_ticks(chart.axis, 44) and np.diff(chart.axis(chart.edges)).sum() > 0.9


def test_the_plots_draw_the_same_numbers(atlas, rows):
    series, clusters = rows.timeline, atlas.assign(LATER)["cluster"]
    top, band = plot.timeline(atlas, rows, figure=Figure())
    sensor = plot.episode(atlas, rows, 2, figure=Figure())[0]
    times, moves = (draw(atlas, rows, ax=plot.new_axes()) for draw in (plot.state_times, plot.state_moves))

    assert max(bar.vertices[:, 1].max() for bar in top.collections[0].get_paths()) == series.scores.max()
    assert len(band.collections) == 4
    trace = series.traces[1][0]
    assert sensor.lines[1].get_ydata() == pytest.approx(LATER[trace.column][trace.places])
    assert [bar.get_width() for bar in times.patches] == pytest.approx(np.bincount(clusters) / 27)
    assert sum(int(text.get_text()) for text in moves.texts) == (clusters.diff().dropna() != 0).sum()
    assert [name for name, _ in process_figures(atlas, True)][:2] == ["timeline", "trajectory"]


def test_the_plots_say_what_they_lack(atlas, rows):
    with pytest.raises(kartta.UsageError, match="numbered 1 to 3"):
        plot.trajectory(atlas, rows, 4)
    with pytest.raises(kartta.UsageError, match="rows with a time"):
        plot.control_chart(atlas, atlas.place(LATER[:5].drop(columns="when")))
