"""Joined, stacked and thinned tables give what the same table made in pandas gives."""

import numpy as np
import pandas as pd
import pytest
from samples import MEASURES, birds

import kartta
from kartta.atlas import Tables
from kartta.atlas.opening import open_for_training
from kartta.atlas.options import FitOptions
from kartta.cli.commands import run
from kartta.tables import raw, table

SMALL = {"shape": (3, 4), "threshold": 3}


def frame_of(tables, **options):
    with open_for_training(tables, FitOptions(**options)) as opened:
        return opened.frame(), opened.notes


def cells(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False)


def command(*words):
    with pytest.raises(SystemExit) as exit:
        run(list(map(str, words)))
    return exit.value.code


@pytest.fixture
def flock():
    return birds()[MEASURES].round(2).assign(ring=[f"R{n}" for n in range(150)])[["ring", *MEASURES]]


def test_a_join_goes_by_the_id_and_names_the_rows_that_do_not_match():
    ours = pd.DataFrame({"site": ["a", "B ", "c", "a"], "x": [1, 2, 3, 4]})
    theirs = pd.DataFrame({"Site": ["b", "z", "a"], "y": [20, 99, 10], "x": 0})
    frame, notes = frame_of(Tables(ours, join=theirs))
    assert frame.columns.tolist() == ["site", "x", "y"]
    assert frame["y"].fillna(-1).tolist() == [10, 20, -1, 10]
    assert [note.rpartition(": ")[2] for note in notes] == ["site c.", "Site z.", "x."]


def test_a_number_matches_its_text():
    ours, theirs = (
        pd.DataFrame({"n": [7.0, 8, np.nan]}),
        pd.DataFrame({"n": ["008", "007", None], "y": [1, 2, 3]}),
    )
    assert frame_of(Tables(ours, join=theirs))[0]["y"].fillna(0).tolist() == [2, 1, 0]


@pytest.mark.parametrize(
    ("theirs", "message"),
    [
        ({"k": ["a", "a"]}, "more than one row for k a"),
        ({"k": ["y", "z"]}, "No row matches"),
        ({"j": ["a", "b"]}, "no column"),
    ],
)
def test_a_doubtful_join_is_refused(theirs, message):
    with pytest.raises(kartta.DataError, match=message):
        frame_of(Tables(pd.DataFrame({"k": ["a", "b"], "x": [1, 2]}), join=pd.DataFrame(theirs).assign(y=1)))


@pytest.mark.parametrize(
    ("where", "rows"),
    [
        ("kind=Big one", [0, 2]),
        ("KIND == 'big one'", [0, 2]),
        ("kind!=big one", [1, 3]),
        ("kind=", [3]),
        ("kind=a,b", [1]),
        ("x=1,3", [0, 2]),
        ("x<2.5", [0]),
        (["x>=1", "x!=3"], [0]),
        ("a<b=2", [1]),
        ("day=2024-01-02", [1]),
        ("day<=2024-01-02", [0, 1]),
        ("day>2024-01-02 05:00", [1, 2, 3]),
    ],
)
def test_a_condition_takes_these_rows(where, rows):
    days = pd.date_range("2024-01-01 06:00", periods=4)
    given = {"kind": ["Big one", "a,b", "big one", None], "x": [1, np.nan, 3, -9999], "a<b": [1, 2, 3, 4]}
    frame, _ = frame_of(Tables(pd.DataFrame({**given, "day": days, "n": range(4)}), where=where))
    assert frame["n"].tolist() == rows


@pytest.mark.parametrize("where", ["x", "x>1+1", "x>1 and x<3", "len(x)=1", "x>1,000", "x=7"])
def test_a_condition_is_one_comparison_that_some_row_meets(where):
    with pytest.raises(kartta.KarttaError, match="where="):
        frame_of(Tables(pd.DataFrame({"x": [1, 2, 3]}), where=where))


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_rows_come_back_as_written_through_all_three(flock, tmp_path, monkeypatch, suffix):
    monkeypatch.setattr(raw, "BLOCK_CELLS", 100)
    monkeypatch.setattr(table, "CHUNK_BYTES", 1000)
    own, paths = flock.drop(columns="mass"), [tmp_path / "may.csv", tmp_path / "june.parquet"]
    own[:70].to_csv(paths[0], index=False, float_format="%.3f")
    own[70:].iloc[:, ::-1].to_parquet(paths[1], index=False)
    flock[["ring", "mass"]].assign(box="007")[::-1].to_csv(tmp_path / "mass.csv", index=False)
    options = {"join": tmp_path / "mass.csv", "where": f"mass>{flock['mass'].median()}", **SMALL}
    atlas = kartta.fit(paths, rows_to=(out := tmp_path / f"rows.{suffix}"), **options)
    wanted = flock[flock["mass"] > flock["mass"].median()]
    rows = cells(out) if suffix == "csv" else pd.read_parquet(out)
    assert rows["ring"].tolist() == wanted["ring"].tolist()
    assert rows["file"].tolist() == np.where(wanted.index < 70, "may", "june").tolist()
    assert (
        rows["file_row"].astype(int).tolist()
        == np.where(wanted.index < 70, wanted.index + 2, wanted.index - 69).tolist()
    )
    assert set(rows["box"]) == {"007"}
    assert np.array_equal(rows[MEASURES].astype(float), wanted[MEASURES])
    assert suffix != "csv" or rows["bill"][0] == f"{wanted['bill'].iloc[0]:.3f}"
    assert rows["unit"].astype(int).tolist() == kartta.fit(wanted, **SMALL).assign(wanted)["unit"].tolist()
    assert (atlas.roles.id, atlas.roles.labels) == ("ring", ["file"])


def test_stacked_files_get_one_decimal_mark_and_keep_their_counters_out(flock, tmp_path):
    part = flock[:12].drop(columns="ring").assign(event=range(1, 13))
    part.to_csv(tmp_path / "a.csv", index=False)
    part.drop(columns="depth").to_csv(tmp_path / "b.csv", index=False, sep=";", decimal=",")
    atlas = kartta.fit([tmp_path / "a.csv", tmp_path / "b.csv"], rows_to=tmp_path / "rows.csv", **SMALL)
    assert pd.read_csv(tmp_path / "rows.csv")["bill"].tolist() == part["bill"].tolist() * 2
    assert atlas.roles.numeric == MEASURES
    assert any("b lacks depth" in note for note in atlas.sample.notes)


def test_drilling_down_twice_trains_on_no_result(flock, tmp_path):
    paths = [tmp_path / f"{n}.csv" for n in range(3)]
    first = kartta.fit(flock, clusters=2, names=["Large", "Small"], rows_to=paths[0], **SMALL)
    second = kartta.fit(paths[0], where="cluster_name=large", clusters=2, rows_to=paths[1], **SMALL)
    third = kartta.fit(paths[1], where="cluster=0", rows_to=paths[2], **SMALL)
    assert (second.n_rows, third.n_rows) == (first.cluster_sizes[0], second.cluster_sizes[0])
    assert second.roles.trained == third.roles.trained == MEASURES
    assert set(cells(paths[2])["cluster_name_input"]) == {"Large"}
    assert "cluster_name" not in cells(paths[1])


def test_a_condition_on_an_ignored_column_is_not_recorded(flock):
    atlas = kartta.fit(flock, ignore="ring", where=["ring!=R7", "mass>0"], **SMALL)
    assert "R7" not in str(atlas.origin)
    assert atlas.origin["where"] == ["mass>0"]


def test_apply_and_recut_take_what_fit_took(flock, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    flock.drop(columns="mass").to_csv("birds.csv", index=False)
    with pd.ExcelWriter("book.xlsx") as book:
        flock[["bill"]].to_excel(book, sheet_name="Other", index=False)
        flock[["ring", "mass"]].to_excel(book, sheet_name="Mass", index=False)
    tables = "birds.csv", "--join", "book.xlsx:Mass"
    assert command("fit", *tables, "--where", "ring!=R1,R2", "--shape", "3x4", "--threshold", 3) == 0
    assert command("recut", "birds-map/model.kartta", *tables, "--clusters", 5) == 0
    assert command("apply", "birds-map/model.kartta", *tables) == 0
    fitted, applied = cells("birds-map/rows.csv"), cells("birds-mapped.csv")
    assert cells("birds-map-recut/rows.csv")["unit"].equals(fitted["unit"])
    assert applied["unit"].drop([1, 2]).tolist() == fitted["unit"].tolist()
    assert command("fit", "birds.csv") == 2  # the whole does not replace the part
