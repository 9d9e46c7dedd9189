"""What the command loads, and how it takes its words on any shell."""

import os
import re
import subprocess
import sys
from types import SimpleNamespace

import pandas as pd
import pytest
import typer
from samples import birds

import kartta
from kartta.cli import main
from kartta.cli.commands import application


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("start")
    table = birds().assign(day=pd.date_range("2026-01-01", periods=len(birds())))
    table.to_csv(folder / "birds.csv", index=False)
    kartta.fit(table, label=["species", "mass"], time="day", shape=(3, 4)).save(folder / "m.kartta")
    return folder


def printed(capsys, *words, status=0):
    with pytest.raises(SystemExit) as stop:
        main(list(words))
    text = "".join(capsys.readouterr())
    assert (stop.value.code or 0) == status, text
    return text


@pytest.mark.slow
def test_apply_loads_no_library_that_only_a_fit_needs(folder):
    # lazy_loader's imports do not show under -X importtime.
    script = "import atexit, sys, kartta.cli; atexit.register(lambda: print(*sys.modules)); kartta.cli.main()"
    command = [sys.executable, "-c", script, "apply", "m.kartta", "birds.csv"]
    done = subprocess.run(command, cwd=folder, capture_output=True, check=True, text=True)
    loaded = set(done.stdout.splitlines()[-1].split())
    assert {"numba", "pandas"} <= loaded
    unused = {f"scipy.{name}" for name in ("stats", "optimize", "spatial", "cluster", "special")}
    assert not loaded & {"sklearn", "matplotlib", "jinja2", "kartta.course.catalogue", *unused}


def test_a_loaded_atlas_gives_an_estimator_that_places_rows_as_it_does(tmp_path):
    som = kartta.SOM((4, 3), topology="random", metric="manhattan", neighborhood="bubble", random_state=7)
    kartta.fit(birds(), som=som).save(tmp_path / "m.kartta")
    atlas = kartta.load(tmp_path / "m.kartta")
    scaled, before = atlas.scaled(birds(seed=1)), atlas.assign(birds(seed=1))
    assert atlas.som.predict(scaled).tolist() == before["unit"].tolist()
    assert atlas.som.grid_ == atlas.grid == som.fit(scaled).grid_
    assert (atlas.som.metric, atlas.som.neighborhood, atlas.som.random_state) == ("manhattan", "bubble", 7)
    atlas.som.partial_fit(scaled)
    assert atlas.assign(birds(seed=1)).equals(before)


def test_on_windows_a_pattern_of_columns_is_not_turned_into_files(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    birds().rename(columns={"bill": "Spec1", "mass": "Spec2"}).to_csv("Spectra.csv", index=False)
    monkeypatch.setattr(typer.core, "os", SimpleNamespace(**vars(os) | {"name": "nt"}))
    monkeypatch.setattr(sys, "argv", ["kartta", "fit", "Spectra.csv", "--use", "Spec*", "--shape", "2x3"])
    with pytest.raises(SystemExit):
        main()
    assert "Spec1, Spec2" in capsys.readouterr().out


def test_a_pattern_of_files_works_without_a_shell_and_an_existing_name_is_none(folder, tmp_path, capsys):
    (runs := tmp_path / "runs [1]").mkdir()
    table = pd.read_csv(folder / "birds.csv")
    table[:10].to_csv(runs / "a.csv", index=False)
    table[10:30].to_csv(runs / "b.csv", index=False)
    for name, n_rows in {"*.csv": 30, "a.csv": 10}.items():
        output = tmp_path / f"{n_rows}.csv"
        printed(capsys, "apply", str(folder / "m.kartta"), str(runs / name), "-o", str(output))
        assert pd.read_csv(output)["ring"].tolist() == table["ring"][:n_rows].tolist()


@pytest.mark.parametrize("line", ["", "fit", "apply", "lab", "lab sheet", "generate", "generate arc"])
def test_help_shows_no_type_for_a_flag_and_no_quotes_that_cmd_lacks(line, capsys):
    text = printed(capsys, *line.split(), "--help")
    assert "--help" in text
    assert not re.search(r"(?i)bool|\s'\S+'", text)


@pytest.mark.parametrize("name", ["fit", "apply", "recut", "export", "import"])
def test_a_command_without_its_argument_gives_its_usage(name, capsys):
    assert name in typer.main.get_command(application()).commands
    assert "Missing argument" in printed(capsys, name, status=2)
