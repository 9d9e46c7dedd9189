from datetime import timedelta, timezone

import numpy as np
import pandas as pd
import pytest
from processes import FAULTS, SENSORS, plant
from samples import birds

import kartta
import kartta.cli
from kartta import DataError, UsageError
from kartta.atlas import series, store

HEALTHY, LATER, CULPRITS = plant(0, 2000)


@pytest.fixture(scope="module")
def atlas():
    return kartta.fit(HEALTHY, time="when")


def test_each_fault_is_one_episode_that_names_its_sensor(atlas):
    timeline = atlas.place(LATER).timeline
    assert timeline.episodes["columns"].tolist() == list(CULPRITS.values())
    late = timeline.spans - list(FAULTS.values())
    assert (np.abs(late) <= [[90, 10], [10, 10], [3, 10]]).all()
    assert timeline.episodes["start"].tolist() == LATER["when"][timeline.spans[:, 0]].tolist()
    for n, (trace,) in timeline.traces.items():
        np.testing.assert_allclose(trace.observed, LATER[trace.column][trace.places])
        assert (
            np.median(np.abs(trace.observed - trace.expected)[trace.places < list(FAULTS.values())[n][0]])
            < 1.5
        )
    assert atlas.sample.timeline.episodes.empty
    assert (atlas.verdict.dependence, atlas.verdict.drifting) == ("serial", ())


def test_states_are_those_of_the_rows(atlas):
    table, clusters = atlas.sample.timeline.state_table(atlas.unit_clusters), atlas.assign(HEALTHY)["cluster"]
    assert table["rows"].tolist() == clusters.value_counts().sort_index().tolist()
    assert (
        table["visits"].tolist()
        == clusters[clusters != clusters.shift()].value_counts().sort_index().tolist()
    )


def test_order_chunks_and_saving_change_nothing(atlas, monkeypatch, tmp_path):
    whole, shuffled = atlas.assign(LATER), LATER.sample(frac=1, random_state=0)
    atlas.save(tmp_path / "plant.kartta")
    monkeypatch.setattr(series, "_BLOCK_CELLS", 42)
    monkeypatch.setattr(store, "MEMORY_BYTES", 0)
    pd.testing.assert_frame_equal(kartta.load(tmp_path / "plant.kartta").assign(shuffled).sort_index(), whole)


def test_a_shuffled_training_table_gets_the_same_limits(atlas):
    again = kartta.fit(HEALTHY.sample(frac=1, random_state=0), time="when")
    np.testing.assert_allclose(
        again.assign(LATER)["novelty_score"], atlas.assign(LATER)["novelty_score"], 1e-6
    )


def test_rows_can_be_fed_as_they_arrive(atlas):
    monitor, cuts = atlas.monitor(), [0, 1, 2, 700, 1402, 1403, 1405, 1406, 2155, len(LATER)]
    assert monitor.episodes.empty
    fed = pd.concat([monitor.feed(LATER[cuts[n] : cuts[n + 1]]) for n in range(len(cuts) - 1)])
    pd.testing.assert_frame_equal(fed, atlas.assign(LATER))
    pd.testing.assert_frame_equal(monitor.episodes, atlas.place(LATER).timeline.episodes)
    with pytest.raises(DataError, match="already reached 2026-01-04"):
        monitor.feed(LATER[:5])


def test_a_jump_in_a_drifting_sensor_is_seen():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {"step": range(1000), "a": rng.normal(size=1000), "b": rng.normal(size=1000).cumsum()}
    )
    table.loc[800:, "b"] += 12
    atlas = kartta.fit(table[:500], time="step")
    assert atlas.verdict.drifting == ("b",)
    assert "to show the range of b." in repr(atlas.verdict)
    assert atlas.assign(table[500:])["novel_because"][800].startswith("b jumped to")


def test_without_its_time_a_table_is_judged_row_by_row(atlas):
    rows = atlas.place(LATER[SENSORS])
    assert rows.timeline is None
    assert "no column 'when'" in rows.notes[-1]
    assert atlas.place(LATER[SENSORS].assign(n=LATER.index), time="n").timeline.spans.shape == (3, 2)


def test_the_commands_write_episodes(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    HEALTHY[:1200].to_csv("old.csv", index=False)
    LATER.to_csv("new.csv", index=False)
    for line in ("fit old.csv --time when", "apply old-map/model.kartta new.csv"):
        with pytest.raises(SystemExit) as stop:
            kartta.cli.main(line.split())
        assert not stop.value.code
    assert pd.read_csv("old-map/episodes.csv").empty
    assert pd.read_csv("old-map/states.csv")["rows"].sum() == 1200
    assert pd.read_csv("new-mapped-episodes.csv")["columns"].tolist() == list(CULPRITS.values())
    assert "Episodes" in capsys.readouterr().out


@pytest.mark.parametrize("spelling", [None, "%Y-%m-%dT%H:%M:%S%z", "%d %b %Y %H:%M:%S %z"])
def test_episodes_of_times_with_a_zone_are_the_same_moments(atlas, spelling):
    local = LATER["when"].dt.tz_localize(timezone(timedelta(hours=5, minutes=30)))
    table = LATER.assign(when=local.dt.strftime(spelling) if spelling else local)
    timeline, monitor = atlas.place(table).timeline, atlas.monitor()
    monitor.feed(table)
    expected = local[timeline.spans[:, 0]].tolist()
    assert len(expected) == 3
    assert timeline.episodes["start"].tolist() == monitor.episodes["start"].tolist() == expected
    assert timeline.written_times(timeline.spans[:1, 0]) == [
        f"{expected[0].tz_convert('UTC'):%Y-%m-%d %H:%M} UTC"
    ]
    assert (timeline.label, atlas.sample.timeline.label) == ("when (UTC)", "when")


def test_refusals(atlas):
    with pytest.raises(DataError, match="needs dates or numbers"):
        atlas.assign(LATER.assign(when="soon"))
    with pytest.raises(UsageError, match="no such column"):
        atlas.assign(LATER, time="hour")
    with pytest.raises(UsageError, match="both time= and use="):
        kartta.fit(HEALTHY, time="when", use=["when", "flow"])
    with pytest.raises(DataError, match="could be two dates"):
        atlas.assign(LATER[:2].assign(when=["01/02/2026", "02/02/2026"]))


def test_expected_values_are_those_of_the_rows_cell():
    table = birds(300, 0)
    atlas, odd = kartta.fit(table), table[:1].assign(bill=90)
    (row,) = atlas.assign(odd).itertuples()
    assert row.novel_because == f"bill 90 (expected {atlas.weights['bill'][row.unit]:.3g})"
    assert row.novelty_score > 1


def test_categories_are_named_as_categories():
    rng = np.random.default_rng(0)
    fibre = np.arange(600) % 2 == 0
    table = pd.DataFrame({"Service": np.where(fibre, "Fibre", "DSL")})
    table[["a", "b", "c", "d"]] = rng.normal(size=(600, 4)) + 8 * fibre[:, None]
    new = table[:4:2].assign(Service=["DSL", "Satellite"], a=[8, 30])
    assert kartta.fit(table, categorical="Service").assign(new)["novel_because"].tolist() == [
        "Service is DSL (expected Fibre)",
        "Service is Satellite (never seen in training)",
    ]


def test_a_new_category_is_no_alarm_where_they_are_common():
    table = birds(300, 0).assign(nest=[f"n{n}" if n % 10 == 0 else "main" for n in range(300)])
    atlas = kartta.fit(table, categorical=["nest", "sex"])
    assert atlas.assign(table[1:40].assign(nest="other"))["novel"].mean() < 0.1
    assert atlas.assign(table[1:40].assign(sex="other"))["novel"].all()
