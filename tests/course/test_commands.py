"""`kartta lab` and `kartta generate` as a student uses them, and the pages in a browser."""

import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from kartta.cli import main
from kartta.course import generators, run_lab, write_lab
from kartta.course.catalogue import LABS


@pytest.fixture
def kartta(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        with pytest.raises(SystemExit) as stop:
            main(list(arguments))
        printed = capsys.readouterr()
        assert stop.value.code == status, printed.err
        return printed.err if status else printed.out

    return run


@pytest.fixture(scope="module")
def labs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("labs")
    with pytest.raises(SystemExit, match=r"^0$"):
        main(["lab", "all", "-o", str(folder)])
    return folder


def test_editing_a_parameter_file(kartta, tmp_path):
    kartta("lab", "classify", "--write-params", "mine")
    kartta("lab", "classify", "--params", "mine", "-o", "out")
    assert len(pd.read_csv("out/centres.csv")) == 8

    (tmp_path / "mine/par.dat").write_text(
        "clusters points std_dev nneur\r\n3 20 0,25 4\r\n", encoding="utf-8"
    )
    (tmp_path / "mine/test.dat").write_text("0,5 1\n3,2 -1\n", encoding="utf-8")
    printed = kartta("lab", "classify", "--params", "mine", "--nneur", "3", "--rate", "0,2", "-o", "out")
    expected = run_lab("classify", clusters=3, points=20, std_dev=0.25, neurons=3, rate=0.2).tables["centres"]
    np.testing.assert_allclose(pd.read_csv("out/centres.csv"), expected)
    assert f"{expected['wy'][0]:.3f}" in printed
    classes = pd.read_csv("out/classes.csv", index_col="point")
    assert list(classes.index) == ["x", "y", "nclass", "wx", "wy"]
    assert classes.loc[["x", "y"]].to_numpy().tolist() == [[0.5, 1], [3.2, -1]]

    page = (tmp_path / "out/report.html").read_bytes()
    (tmp_path / "mine/par.dat").write_text("3 20", encoding="utf-8")
    assert "par.dat must hold 4 numbers" in kartta(
        "lab", "classify", "--params", "mine", "-o", "out", status=1
    )
    assert (tmp_path / "out/report.html").read_bytes() == page


def test_the_pages_command_repeats_the_run(kartta, tmp_path):
    kartta("lab", "clusters", "--no-conscience", "--end-rate", "0", "--seed", "4", "-o", "first")
    page = (tmp_path / "first/report.html").read_text(encoding="utf-8")
    kartta(*re.search("<code>kartta (.*?)</code>", page)[1].split())
    assert (tmp_path / "kartta-labs/clusters/report.html").read_text(encoding="utf-8") == page


@pytest.mark.parametrize("name", LABS)
def test_help_lists_this_labs_options_with_defaults(kartta, name):
    text = kartta("lab", name, "--help")
    own = {f"--{field.name.replace('_', '-')}" for field, _ in LABS[name].options()}
    assert all(option in text for option in own)
    assert ("--params" in text) == bool(LABS[name].files)
    assert text.count("Default:") == len(own) + (3 if LABS[name].files else 1)


def test_the_commands_load_nothing_heavy():
    code = "import sys, kartta.cli.lab, kartta.cli.generate; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["clusters", "--std-dev", "0,2"], lambda: generators.gaussian_clusters(std_dev=0.2, seed=5)),
        (["line"], lambda: generators.skewed_line(seed=5)),
        (
            ["rectangle", "--bounds", "0 2; 1 3"],
            lambda: generators.rectangle(bounds=[(0, 2), (1, 3)], seed=5),
        ),
        (["arc", "--points", "7"], lambda: generators.arc(7, seed=5)),
        (["situations"], lambda: generators.banded_situations([(20, 120), (1, 6)], seed=5)),
        (["curves"], lambda: generators.curve_families(seed=5)),
        (["survey"], lambda: generators.river_survey(seed=5)),
    ],
)
def test_generate(kartta, arguments, expected):
    assert "synthetic rows" in kartta("generate", *arguments, "--seed", "5")
    pd.testing.assert_frame_equal(pd.read_csv(f"synthetic-{arguments[0]}.csv"), expected())


@pytest.mark.parametrize("name", LABS)
def test_each_page_holds_its_files_and_fits_a_phone(labs, open_page, name):
    page = open_page(labs / name / "report.html", width=390)
    assert f'href="{name}/report.html"' in (labs / "index.html").read_text(encoding="utf-8")
    assert "synthetic data" in page.inner_text(".eyebrow")
    assert page.locator("figure img").count() == len(list((labs / name).glob("*.png"))) > 0
    assert page.locator("figure table").count() == len(list((labs / name).glob("*.csv"))) > 0
    assert page.locator("#stage .neuron").count() > 0 and "NaN" not in page.inner_html("#training")
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_the_replay(labs, open_page):
    page = open_page(labs / "chain/report.html")

    def state():
        places = page.eval_on_selector_all(
            ".neuron", "all => all.map(each => each.getAttribute('transform'))"
        )
        return *(page.inner_text(f"#{name}") for name in ("step", "rate", "radius")), len(set(places))

    assert state() == ("500", "0.02", "0", 10)
    page.press("#slider", "Home")
    assert state() == ("0", "1", "5", 1)
    page.press("#slider", "ArrowRight")
    assert state()[:3] == ("50", "0.904", "4.51")
    page.click("#play")
    page.locator("#step", has_text="500").wait_for()
    assert page.inner_text("#play") == "Play"


def test_choosing_another_run(labs, open_page):
    page = open_page(labs / "effects/report.html")
    assert page.locator(".neuron").count() == 3
    page.get_by_role("button", name="Oscillation").click()
    assert (page.locator(".neuron").count(), page.inner_text("#rate")) == (8, "0.8")


def test_names_stay_text(tmp_path, open_page):
    name = "</script><b id=bold>$x^$"
    table = generators.gaussian_clusters(3, 10, 0.1).rename(columns={"x": name})
    table["class"] = table["class"].map({1: name, 2: "=1+1", 3: "_c"})
    table.to_csv(tmp_path / "t.csv", index=False)
    page = open_page(write_lab(run_lab("classes", data=tmp_path / "t.csv", epochs=5), tmp_path / "out"))
    assert page.locator("#bold").count() == 0
    assert name in page.text_content("#stage") and name in page.inner_text("figure table >> nth=-1")
