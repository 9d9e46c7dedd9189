"""Outputs appear whole or not at all, and the user's files are never touched."""

import errno
import itertools
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from kartta import DataError, UsageError
from kartta.output import guarded_file, guarded_folder, output_file

OLD = {"rows.csv": "old", "report.html": "old", "figures/a.png": "old", "gone/b.png": "old"}
NEW = {"rows.csv": "new", "report.html": "new", "figures/a.png": "new", "extra/c.png": "new"}
THEIRS = {"notes.txt": "mine", "figures/mine.png": "mine"}


def put(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")


def publish(folder, files, kind="fit", **options):
    with guarded_folder(folder, kind=kind, **options) as stage:
        put(stage, files)


def write_one(path, text, **options):
    with guarded_file(path, **options) as temp:
        temp.write_text(text, encoding="utf-8")


def visible(folder):
    names = (path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())
    return {name: (folder / name).read_text(encoding="utf-8") for name in names if name[0] != "."}


def litter(folder):
    return list(folder.rglob(".kartta-work-*")) + list(folder.rglob("*.lock"))


def interrupted(action, step, fault):
    """Run `action` with `fault` before its step-th change to the disk; say whether it got that far."""
    steps = itertools.count()

    def guard(function):
        def guarded(*args, **kwargs):
            if next(steps) == step:
                fault()
            return function(*args, **kwargs)

        return guarded

    with pytest.MonkeyPatch.context() as patch:
        for name in ("replace", "mkdir", "rmdir", "unlink", "fsync"):
            patch.setattr(os, name, guard(getattr(os, name)))
        patch.setattr(Path, "open", guard(Path.open))
        try:
            action()
        except (KeyboardInterrupt, DataError, UsageError):
            return True
    return next(steps) > step


def ctrl_c():
    raise KeyboardInterrupt


def full_disk():
    raise OSError(errno.ENOSPC, "No space left on device")


@pytest.mark.parametrize("fault", [ctrl_c, full_disk])
@pytest.mark.parametrize("theirs", [{}, THEIRS], ids=["alone", "shared"])
def test_a_fault_at_every_step_leaves_the_old_or_the_new(tmp_path, fault, theirs):
    outcomes = []
    for step in itertools.count():
        folder = tmp_path / str(step) / "out"
        publish(folder, OLD)
        put(folder, theirs)
        if not interrupted(lambda folder=folder: publish(folder, NEW), step, fault):
            break
        outcomes.append([OLD | theirs, NEW | theirs].index(visible(folder)))
        publish(folder, NEW)
        assert (visible(folder), litter(folder.parent)) == (NEW | theirs, [])
    assert outcomes.count(0) > 20
    assert outcomes.count(1) > 0


@pytest.mark.parametrize("theirs", [{}, THEIRS], ids=["alone", "shared"])
@pytest.mark.slow
def test_a_kill_at_every_step_never_mixes_and_is_undone(tmp_path, theirs):
    """A copy of the disk at each step is what a kill there would leave."""
    for step in itertools.count():
        live, killed = tmp_path / f"live{step}", tmp_path / f"killed{step}"
        publish(live / "out", OLD)
        put(live / "out", theirs)
        if not interrupted(
            lambda live=live: publish(live / "out", NEW),
            step,
            lambda live=live, killed=killed: shutil.copytree(live, killed),
        ):
            break
        left = visible(killed / "out").items()
        assert theirs.items() <= left
        assert left <= (OLD | theirs).items() or left <= (NEW | theirs).items()
        with pytest.raises(KeyboardInterrupt), guarded_folder(killed / "out", kind="fit"):
            ctrl_c()
        assert visible(killed / "out") in (OLD | theirs, NEW | theirs)
        assert litter(killed) == []
    assert step > 20


def test_a_real_kill(tmp_path):
    publish(tmp_path, OLD)
    script = (
        "import os, sys; from kartta.output import guarded_folder\n"
        "with guarded_folder(sys.argv[1], kind='fit') as stage:\n"
        "    (stage / 'rows.csv').write_bytes(b'half'); os._exit(9)"
    )
    assert subprocess.run([sys.executable, "-c", script, tmp_path], check=False).returncode == 9
    assert visible(tmp_path) == OLD
    publish(tmp_path, NEW)
    assert (visible(tmp_path), litter(tmp_path)) == (NEW, [])


@pytest.mark.parametrize("fault", [ctrl_c, full_disk])
def test_a_fault_at_every_step_of_a_single_file(tmp_path, fault):
    for step in itertools.count():
        path = tmp_path / str(step) / "out.csv"
        write_one(path, "old")
        if not interrupted(lambda path=path: write_one(path, "new"), step, fault):
            break
        assert visible(path.parent) in ({"out.csv": "old"}, {"out.csv": "new"})
        write_one(path, "again")
        assert litter(path.parent) == []
    assert step > 5


def test_the_current_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    publish(".", OLD)
    publish(".", NEW)
    assert visible(Path()) == NEW
    assert not Path("gone").exists()


@pytest.mark.parametrize("earlier", [{}, OLD], ids=["never ours", "edited"])
def test_the_users_file_is_refused_on_entry(tmp_path, earlier):
    publish(tmp_path, earlier)
    put(tmp_path, {"rows.csv": "mine"})
    for output in guarded_folder(tmp_path, kind="fit", names=NEW), guarded_file(tmp_path / "rows.csv"):
        with pytest.raises(UsageError, match="did not write"), output:
            pytest.fail("entered")
    assert visible(tmp_path) == earlier | {"rows.csv": "mine"}


def test_files_that_appear_during_training_survive(tmp_path):
    publish(tmp_path, OLD)
    with guarded_folder(tmp_path, kind="fit") as stage:
        put(stage, NEW)
        put(tmp_path, {"gone/b.png": "edited", "late.txt": "mine"})
    assert visible(tmp_path) == NEW | {"gone/b.png": "edited", "late.txt": "mine"}
    with pytest.raises(UsageError), guarded_folder(tmp_path, kind="fit") as stage:
        put(stage, NEW)
        put(tmp_path, {"rows.csv": "edited"})
    assert visible(tmp_path)["rows.csv"] == "edited"


def test_an_input_is_never_an_output(tmp_path):
    publish(tmp_path / "out", OLD)
    inputs = [tmp_path / "out" / "figures" / ".." / "rows.csv"]
    with pytest.raises(UsageError, match="is an input"):
        publish(tmp_path / "out", NEW, inputs=inputs)
    with pytest.raises(UsageError, match="is an input"):
        write_one(tmp_path / "out" / "rows.csv", "new", inputs=inputs)
    assert visible(tmp_path / "out") == OLD


def test_kinds_and_single_files_share_a_folder(tmp_path):
    publish(tmp_path, OLD)
    publish(tmp_path, {"lab.html": "lab"}, kind="lab")
    write_one(tmp_path / "report.html", "redrawn")
    with guarded_folder(tmp_path, kind="fit") as stage, output_file(stage / "report.html") as path:
        path.write_text("nested", encoding="utf-8")
    assert visible(tmp_path) == {"lab.html": "lab", "report.html": "nested"}


def test_a_staged_file_gets_its_subfolder(tmp_path):
    with guarded_folder(tmp_path, kind="fit") as stage, output_file(stage / "figures" / "a.png") as path:
        path.write_text("new", encoding="utf-8")
    assert visible(tmp_path) == {"figures/a.png": "new"}


def test_the_later_of_two_runs_is_refused(tmp_path):
    with guarded_folder(tmp_path, kind="fit") as stage:
        put(stage, OLD)
        with pytest.raises(UsageError, match="Another run is writing"):
            publish(tmp_path, NEW)
    assert (visible(tmp_path), litter(tmp_path)) == (OLD, [])


def test_an_unwritable_place_fails_on_entry_and_a_failed_run_leaves_nothing(tmp_path):
    put(tmp_path, {"file": "mine"})
    for output in guarded_folder(tmp_path / "file", kind="fit"), guarded_file(tmp_path / "file" / "a.csv"):
        with pytest.raises(UsageError, match="Cannot write"), output:
            pytest.fail("entered")
    with pytest.raises(KeyboardInterrupt), guarded_folder(tmp_path / "a" / "b", kind="fit"):
        ctrl_c()
    assert [path.name for path in tmp_path.iterdir()] == ["file"]
