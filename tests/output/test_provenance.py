"""A default output is not replaced by another table's result, and what is in use is refused at once."""

import errno
import os
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from kartta import UsageError, load
from kartta.cli import main
from kartta.output import Provenance, guarded_file, guarded_folder, output_file


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")


def into_folder(text, provenance=None):
    with guarded_folder("out", kind="fit", names=["model"], provenance=provenance) as stage:
        (stage / "model").write_text(text, encoding="utf-8")


def into_file(text, provenance=None):
    with guarded_file("out/model", provenance=provenance) as path:
        path.write_text(text, encoding="utf-8")


def kept():
    return Path("out/model").read_text(encoding="utf-8")


def of(path, default=True, sheet=None):
    return Provenance(Path(path), default, sheet)


both = pytest.mark.parametrize("write", [into_folder, into_file])


@both
@pytest.mark.parametrize(
    "other", [of("y2024/data.xlsx"), of("y2023/data.csv"), of("y2023/data.xlsx", sheet=2)]
)
def test_another_tables_result_is_replaced_only_by_name(write, other):
    write("first", of("y2023/data.xlsx"))
    with pytest.raises(UsageError, match="the result of another input"):
        write("second", other)
    assert kept() == "first"
    write("second", of(other.source, False, other.sheet))
    with pytest.raises(UsageError, match="the result of another input"):
        write("third", of("y2023/data.xlsx"))
    write("third", other)
    assert kept() == "third"


@both
@pytest.mark.parametrize("table", ["data.csv", "/archive/data.csv"])
def test_a_table_replaces_its_own_result_after_the_project_has_moved(write, table, tmp_path, monkeypatch):
    write("first", of(table))
    write("second", of(Path("x/..") / table))
    monkeypatch.chdir(shutil.copytree(".", tmp_path / "far" / "away"))
    write("third", of(table))
    assert kept() == "third"


@both
def test_a_result_of_unknown_origin_is_kept(write):
    write("as release 0.1.0 lists it")
    with pytest.raises(UsageError, match="unknown input"):
        write("second", of("data.csv"))
    Path("out/model").unlink()
    write("second", of("data.csv"))
    assert kept() == "second"


@both
def test_one_of_two_runs_that_start_together_goes_on(write):
    start, refused = threading.Barrier(2), threading.Event()

    def run(text):
        start.wait()
        try:
            with (
                guarded_file("out/model") if write is into_file else guarded_folder("out", kind="x") as place
            ):
                refused.wait(5)
                (place if write is into_file else place / "model").write_text(text, encoding="utf-8")
        except UsageError as error:
            refused.set()
            return str(error)
        return text

    with ThreadPoolExecutor(2) as pool:
        loser, winner = sorted(pool.map(run, ["one", "two"]))
    assert loser.startswith("Another run is writing")
    assert kept() == winner


def test_a_file_that_is_open_in_excel_is_named_before_any_work(monkeypatch):
    into_folder("first")
    replace = os.replace

    def as_on_windows(source, target):
        if Path("out/model").absolute() in (Path(source), Path(target)):
            raise PermissionError(errno.EACCES, "Sharing violation")
        replace(source, target)

    monkeypatch.setattr(os, "replace", as_on_windows)
    for output in guarded_folder("out", kind="fit"), guarded_file("out/model"), output_file("out/model"):
        with pytest.raises(UsageError, match=r"model: Sharing violation. If it is open"), output:
            pytest.fail("entered")
    assert kept() == "first"


def status(command):
    with pytest.raises(SystemExit) as end:
        main(command.split())
    return end.value.code


def test_fit_keeps_last_years_model_and_writes_no_path():
    for year in (2023, 2024):
        Path(f"y{year}").mkdir()
        np.savetxt(f"y{year}/data.csv", np.random.default_rng(year).normal(size=(30, 2)), delimiter=",")
    assert status("fit y2023/data.csv") == 0
    files = {path: path.read_bytes() for path in Path("data-map").iterdir()}
    assert status("fit y2024/data.csv") == 2
    assert {path: path.read_bytes() for path in Path("data-map").iterdir()} == files
    assert not any(b"y2023" in content for content in files.values())
    assert status("fit y2023/data.csv --clusters 2") == 0


@pytest.mark.parametrize(
    "command",
    [
        "apply a/out/m.kartta {}/out/t.csv",
        "recut {}/out/m.kartta",
        "export {}/out/m.kartta",
        "import {}/out/m.cod",
    ],
)
def test_each_command_keeps_another_inputs_result(command, capsys):
    fixture = Path(__file__).parents[1] / "atlas" / "fixtures" / "version1-plain"
    Path("a/out").mkdir(parents=True)
    shutil.copy(fixture.with_suffix(".kartta"), "a/out/m.kartta")
    shutil.copy(fixture.with_suffix(".csv"), "a/out/t.csv")
    load("a/out/m.kartta").save("a/out/m.cod")
    shutil.copytree("a", "b")
    assert [status(command.format(place)) for place in "aba"] == [0, 2, 0]
    assert "another input" in " ".join(capsys.readouterr().err.split())
