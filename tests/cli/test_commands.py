import json
import os
import shlex
import signal
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import typer
from samples import MEASURES, birds

import kartta
from kartta.cli import main
from kartta.cli.commands import application

KARTTA = [sys.executable, "-m", "kartta"]


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs a command in a folder that holds birds.csv, checks its status, and returns what it printed."""
    monkeypatch.chdir(tmp_path)
    birds().to_csv("birds.csv", index=False)

    def run(line, *more, status=0):
        with pytest.raises(SystemExit) as stop:
            main([*line.split(), *more])
        printed = " ".join("".join(capsys.readouterr()).split())
        assert (stop.value.code or 0) == status, printed
        assert "Unexpected" not in printed
        return printed

    return run


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def text(path):
    return Path(path).read_text(encoding="utf-8")


def test_fit_writes_the_results_and_apply_gives_the_same_units(run):
    printed = run("fit birds.csv --label species --shape 4x7 --clusters 3 --name 1=Large")
    assert "Trained on bill, depth, flipper, mass Id ring Labels species" in printed
    assert "year (named as a year)" in printed
    assert "1 Large 50 33%" in printed
    rows, summary = pd.read_csv("birds-map/rows.csv"), json.loads(text("birds-map/summary.json"))
    pd.testing.assert_frame_equal(rows.iloc[:, :8], pd.read_csv("birds.csv"))
    assert [summary[key] for key in ("rows", "features", "shape", "n_clusters")] == [150, MEASURES, [4, 7], 3]
    assert summary["quantization_error"] == pytest.approx(rows["distance"].mean())
    assert (
        pd.read_csv("birds-map/units.csv")["hits"].tolist()
        == np.bincount(rows["unit"], minlength=28).tolist()
    )
    np.testing.assert_allclose(
        pd.read_csv("birds-map/clusters.csv")[MEASURES], rows.groupby("cluster")[MEASURES].mean()
    )
    classes = pd.read_csv("birds-map/classes.csv").set_index(["class", "unit"])["rows"]
    assert classes.to_dict() == rows.groupby(["species", "unit"]).size().to_dict()

    run("apply birds-map/model.kartta birds.csv --report")
    same = ["ring", "unit", "cluster", "distance", "cluster_name", "predicted_species"]
    assert pd.read_csv("birds-mapped.csv")[same].equals(rows[same])
    assert all("Large" in text(page) for page in ("birds-mapped.html", "birds-map/report.html"))


def test_the_recorded_command_makes_the_same_map_and_cut(run):
    run("fit birds.csv -o a --use bill:mass --weight mass=2 --shape 4x6 --wrap --seed 3 --missing -9")
    run("recut a/model.kartta -o c --clusters 5 --name", "1=Far out")
    for folder in "ac":
        run("", *shlex.split(json.loads(text(f"{folder}/summary.json"))["command"])[1:], "-o", "b")
        assert text(f"{folder}/units.csv") == text("b/units.csv")


@pytest.mark.parametrize(
    "options",
    [
        {"shape": (4, 6), "wrap": (True, False)},
        {"shape": np.array([3, 4]), "wrap": np.array([0, 1]), "epochs": np.int64(3)},
        {"shape": (4, 6), "wrap": [True, True], "seed": 0},
        {"shape": 9, "wrap": (True,), "clusters": 2, "names": ["-x", "it's 2.0"]},
        {"shape": (4, 6), "wrap": np.False_, "weight": {"mass": 1 / 3}, "false_alarm_rate": 1 / 7},
        {"categorical": "sex", "threshold": 1, "distances": "clusters", "scale": "minmax", "label": ["year"]},
    ],
)
def test_the_command_that_python_records_makes_the_same_model(run, options):
    Path("birds.csv").rename("-my birds.csv")
    atlas = kartta.fit("-my birds.csv", **options)
    run("", *shlex.split(atlas.origin["command"])[1:], "-o", "b")
    again = kartta.load("b/model.kartta")
    assert np.array_equal(again.som.weights_, atlas.som.weights_)
    assert np.array_equal(again.novelty.limits, atlas.novelty.limits)
    assert again.cluster_names == atlas.cluster_names


def test_python_and_the_command_write_the_same_files(run):
    rng = np.random.default_rng(0)
    pd.DataFrame(rng.poisson(20, (99, 9)) * (rng.random((99, 9)) < 0.03)).add_prefix("c").to_csv("rare.csv")
    run("fit rare.csv -o a --use c0:c7 --shape 9x9")
    atlas = kartta.fit("rare.csv", use="c0:c7", shape=(9, 9))
    atlas.save("model.kartta")
    atlas.report("report.html")
    assert "log1p" in atlas.notes[-1]
    assert atlas.summary() == json.loads(text("a/summary.json"))
    for name in ("model.kartta", "report.html"):
        assert Path(name).read_bytes() == Path("a", name).read_bytes()


def test_recut_with_the_table_keeps_all_that_the_fit_measured(run):
    run("fit birds.csv -o a --label species --false-alarm-rate 0.1 --seed 4")
    run("recut a/model.kartta birds.csv -o b")
    fitted, applied = (pd.read_csv(f"{folder}/rows.csv")["novel"].sum() for folder in "ab")
    assert kartta.load("b/model.kartta").n_novel == fitted != applied
    for name in ("summary.json", "model.kartta"):
        assert Path("b", name).read_bytes() == Path("a", name).read_bytes()


def test_demo_writes_its_table_a_report_and_figures(run):
    assert "178 rows" in run("demo --figures svg --grey")
    assert len(pd.read_csv("kartta-demo/wine.csv")) == 178
    assert list(Path("kartta-demo/figures").glob("*.svg"))
    assert "proline" in text("kartta-demo/report.html")


def test_recut_changes_the_clusters_and_keeps_the_map(run):
    run("fit birds.csv -o a")
    run("recut a/model.kartta birds.csv --clusters 5 --name 4=Few")
    before, after = pd.read_csv("a/rows.csv"), pd.read_csv("a-recut/rows.csv")
    assert after["unit"].equals(before["unit"])
    assert after.query("cluster_name == 'Few'")["cluster"].unique().tolist() == [4]
    run("recut a-recut/model.kartta --name 0=Many -o b")
    assert pd.read_csv("b/clusters.csv")["cluster_name"].tolist()[::4] == ["Many", "Few"]
    birds(seed=1).to_csv("other.csv", index=False)
    assert "not the table" in run("recut a/model.kartta other.csv -o c", status=1)


def test_apply_remembers_what_meant_missing(run):
    birds().assign(mass=lambda table: table["mass"].mask(table.index % 9 == 0, -9999)).to_csv("gaps.csv")
    run("fit gaps.csv -o a --missing -9999")
    run("apply a/model.kartta gaps.csv -o b.csv")
    assert pd.read_csv("b.csv")["distance"].equals(pd.read_csv("a/rows.csv")["distance"])


def test_a_codebook_goes_out_and_comes_back(run):
    run("fit birds.csv -o a")
    assert "keeps no scaling" in run("export a/model.kartta")
    run("import model.cod")
    assert kartta.load("model.kartta").weights.equals(kartta.load("a/model.kartta").weights)
    assert "not judged" in run("apply model.cod birds.csv --report")


def test_tables_follow_the_dialect_or_the_format_asked_for(run):
    birds().assign(cluster="theirs").to_csv("semi.csv", sep=";", decimal=",", index=False)
    run("fit semi.csv -o a")
    rows = pd.read_csv("a/rows.csv", sep=";", decimal=",")
    assert rows["cluster_input"].eq("theirs").all()
    assert pd.read_csv("a/units.csv", sep=";", decimal=",")["mass"].between(3000, 6000).all()
    run("fit semi.csv -o a --format tsv")
    assert pd.read_csv("a/rows.tsv", sep="\t", decimal=",").equals(rows)
    run("fit semi.csv -o a --format parquet")
    assert not list(Path("a").glob("*.csv"))
    run("apply a/model.kartta semi.csv -o out.xlsx")
    for table in (pd.read_parquet("a/rows.parquet"), kartta.read_table("out.xlsx")):
        np.testing.assert_allclose(table[["unit", "distance"]], rows[["unit", "distance"]])


def test_ignored_columns_and_unwanted_rows_stay_out(run):
    table = birds().assign(salary=["hush"] * 150)
    pd.concat([table, pd.DataFrame([{"ring": "Total", **table[MEASURES].sum(), "salary": "hush"}])]).to_csv(
        "private.csv", index=False
    )
    run("fit private.csv -o a --ignore salary")
    run("apply a/model.kartta private.csv -o b.csv --report")
    run("fit private.csv -o c --ignore salary --no-rows")
    for path in ("a/report.html", "a/summary.json", "a/units.csv", "a/clusters.csv", "b.html"):
        assert "salary" not in text(path)
        assert "hush" not in text(path)
    assert "hush" in text("a/rows.csv")
    assert "R0042" in text("a/report.html")
    assert "R00" not in text("c/report.html")


@pytest.mark.parametrize(
    ("line", "status", "cause"),
    [
        ("fit absent.csv", 1, "Cannot read absent.csv"),
        ("fit birds.csv --ignore bill:mass", 1, "no numeric column"),
        ("apply birds.csv birds.csv", 1, "not a kartta model"),
        ("fit birds.csv --shape big", 2, "ROWSxCOLUMNS"),
        ("fit absent.csv --shape 100000x100000", 2, "limit"),
        ("fit birds.csv --wrap-axes maybe", 2, "no,yes"),
        ("fit absent.csv --wrap-axes yes,no,no", 2, "--wrap-axes must give yes or no for each of 2"),
        ("fit absent.csv --shape 2x2x2 --wrap-axes yes,no", 2, "each of 3 sides, not 2"),
        ("fit birds.csv --clusters 0", 2, "--clusters must be"),
        ("recut m --clusters 0", 2, "--clusters must be"),
        ("fit birds.csv --use bill --ignore bill", 2, "both --ignore and --use"),
        ("fit absent.csv --cluster-method best", 2, "--cluster-method must be"),
        ("fit birds.csv --weight mass", 2, "COLUMN=NUMBER"),
        ("fit birds.csv --name Large", 2, "NUMBER=NAME"),
        ("fit birds.csv --figures gif", 2, "--figures"),
        ("fit absent.csv --device tpu", 2, "device"),
        ("fit birds.csv --label nope", 2, "no such column"),
        ("fit birds.csv --nope", 2, "No such option"),
        ("fit birds.csv -o birds.csv", 2, "birds.csv"),
        ("apply m birds.csv -o birds.csv", 2, "is an input"),
        ("apply m birds.csv -o out.doc", 2, ".xlsx"),
    ],
)
def test_a_refusal_names_its_cause_and_leaves_nothing(run, line, status, cause):
    before = contents(".")
    assert cause in run(line, status=status)
    assert contents(".") == before
    assert [path.name for path in Path().iterdir()] == ["birds.csv"]


def test_a_file_of_the_users_stops_the_fit_before_it_reads(run):
    Path("a").mkdir()
    Path("a/report.html").write_text("mine", encoding="utf-8")
    assert "did not write" in run("fit absent.csv -o a", status=2)
    assert text("a/report.html") == "mine"


@pytest.mark.parametrize(
    ("failure", "shared"), [(KeyboardInterrupt(), True), (OSError(28, "No space left on device"), False)]
)
@pytest.mark.slow
def test_a_failure_at_any_write_or_rename_leaves_one_whole_result(run, monkeypatch, failure, shared):
    """Steps through every file that `fit` opens for writing or renames, and fails at that one."""
    birds(30).to_csv("few.csv", index=False)
    # The page is the same at every step, and takes most of a run to make.
    monkeypatch.setattr("kartta.report.render_report", lambda atlas, *_, **__: repr(atlas))
    first, second = (
        f"fit few.csv -o a --shape 2x{n} --threshold 1 --epochs 1 --cluster-method ward" for n in (2, 3)
    )
    run(second)
    if shared:  # a folder that holds the user's files too is replaced file by file
        Path("a/notes.txt").touch()
    new = contents("a")
    run(first)
    old, left, statuses = contents("a"), [0], []

    def failing(function, writes):
        def wrapped(*arguments, **options):
            left[0] -= writes(*arguments, **options)
            if left[0] == 0:
                left[0] = -1
                raise failure
            return function(*arguments, **options)

        return wrapped

    for step in range(1, 200):
        left[0] = step
        with monkeypatch.context() as patch, pytest.raises(SystemExit) as stop:
            patch.setattr(os, "replace", failing(os.replace, lambda *_: True))
            patch.setattr("io.open", failing(open, lambda _, mode="r", *a, **k: mode[0] in "wax"))
            main(second.split())
        assert contents("a") == (old if stop.value.code else new)
        statuses.append(stop.value.code or 0)
        if left[0] > 0:
            break
        if not stop.value.code:  # the failure had a way round it
            run(first)
    assert sum(status in ((130,) if shared else (1, 2)) for status in statuses) >= (20 if shared else 5)
    assert statuses[-1] == 0


@pytest.mark.skipif(os.name == "nt", reason="Windows cannot send Ctrl-C to one process")
@pytest.mark.slow
def test_ctrl_c_during_training_leaves_the_earlier_result(run):
    run("fit birds.csv -o a")
    before = contents("a")
    command = [*KARTTA, "fit", "birds.csv", "-o", "a", "--epochs", "100000000"]
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a background job inherits "ignore"
    with subprocess.Popen(command, stderr=subprocess.PIPE, encoding="utf-8", preexec_fn=heed) as process:
        try:
            assert any(line.startswith("Training") for line in process.stderr)
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == 130
            assert "Traceback" not in process.stderr.read()
        finally:
            process.kill()
    assert contents("a") == before


def test_ctrl_c_during_the_first_imports_is_quiet():
    script = (
        "import sys\n"
        "class Interrupt:\n"
        "    def find_spec(name, *_):\n"
        "        if name == 'typer': raise KeyboardInterrupt\n"
        "sys.meta_path.insert(0, Interrupt)\n"
        "import kartta.__main__"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, check=False)
    assert (done.returncode, done.stderr) == (130, b"")


def test_ids_and_carried_columns_come_back_as_written(run):
    written = {
        "ring": [f"{n // 10}.{n % 10}0" for n in range(150)],
        "plot_id": ["3a", *map(str, range(149))],
        "dose": ["NA", "1.50", "-2E-3"] * 50,
        "share": ["12.5%", "-3%"] * 75,
    }
    birds().assign(**written).to_csv("t.csv", index=False)
    run("fit t.csv --id ring --ignore dos*,share")
    run("apply t-map/model.kartta t.csv")
    for path in ("t-map/rows.csv", "t-mapped.csv"):
        assert pd.read_csv(path, dtype=str, keep_default_na=False)[list(written)].to_dict("list") == written
    run("fit t.csv --id ring --ignore dos*,share --format parquet")
    rows = pd.read_parquet("t-map/rows.parquet")
    assert (rows["ring"].tolist(), rows["dose"][1]) == (written["ring"], "1.50")


def test_recut_with_the_table_has_exact_means_in_any_cut(run):
    birds(30).to_csv("t.csv", index=False)
    run("fit t.csv --shape 7x7 --clusters 2")
    run("recut t-map/model.kartta t.csv --clusters 15 -o fine")
    means = pd.read_csv("fine/rows.csv").groupby("cluster")[MEASURES].mean()
    np.testing.assert_allclose(pd.read_csv("fine/clusters.csv")[MEASURES], means)


@pytest.mark.slow
def test_names_print_as_they_are_even_in_an_ascii_locale(run):
    birds().rename(columns={"bill": "[/red]:smile:", "depth": "\x1b[2Jx", "mass": "масса"}).to_csv(
        "odd.csv", index=False
    )
    printed = run("fit odd.csv")
    assert "[/red]:smile:" in printed
    assert "\x1b" not in printed
    locale = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0", "PYTHONIOENCODING": "ascii"}
    done = subprocess.run(
        [*KARTTA, "fit", "odd.csv"], env=os.environ | locale, capture_output=True, check=True
    )
    assert "масса".encode("ascii", "backslashreplace") in done.stdout
    assert "масса" in text("odd-map/summary.json")


def test_help_loads_no_heavy_library():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", *KARTTA[1:], "--help"], capture_output=True, check=True
    )
    loaded = {line.rpartition(b"|")[2].strip() for line in done.stderr.splitlines()}
    assert b"typer" in loaded
    assert not loaded & {b"numpy", b"pandas", b"numba", b"sklearn", b"matplotlib"}


@pytest.mark.parametrize("name", ["fit", "demo", "apply", "recut", "export", "import"])
def test_every_option_has_help_a_default_and_a_place_in_the_reference(name):
    reference = text(Path(__file__).parents[2] / "docs" / "commands.md")
    for option in typer.main.get_command(application()).commands[name].params:
        if option.opts[0].startswith("-"):
            assert not option.help.startswith((" ", "Default"))
            assert option.show_default or "Default: " in option.help
            assert option.opts[0] in reference
