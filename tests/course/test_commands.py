"""`kartta lab` and `kartta generate` as a student uses them, and the pages in a browser."""

import html
import io
import re
import shlex
import shutil
import subprocess
import sys
import unicodedata

import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex
from pypdf import PdfReader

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
    assert page.locator("figure.table").count() == len(list((labs / name).glob("*.csv"))) > 0
    assert page.locator("#stage .neuron").count() > 0 and "NaN" not in page.inner_html("#training")
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    assert page.locator("#legend li").count() >= 3
    assert page.eval_on_selector("nav a", "link => link.href") == (labs / "index.html").resolve().as_uri()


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
    assert name in page.text_content("#stage") and name in page.inner_text("figure.table >> nth=-1")


def test_the_index_follows_a_lab_that_is_run_again(labs, kartta, open_page, tmp_path):
    shutil.copytree(labs, tmp_path / "kartta-labs")
    kartta("lab", "density", "--seed", "7")
    page = open_page(tmp_path / "kartta-labs/index.html")
    assert "seed 7" in page.inner_text("a[href^=density]") and "seed 0" in page.inner_text("a[href^=chain]")
    assert "seed" not in page.inner_text("header") and page.locator(".cards img").count() == len(LABS)
    assert "All labs" in (tmp_path / "kartta-labs/density/report.html").read_text(encoding="utf-8")
    kartta("lab", "density", "-o", "alone")
    assert "All labs" not in (tmp_path / "alone/report.html").read_text(encoding="utf-8")


def test_the_pages_command_finds_its_data_and_names_no_private_folder(kartta, tmp_path):
    def footer(data):
        kartta("lab", "situations", "--data", data, "--restarts", "1")
        page = (tmp_path / "kartta-labs/situations/report.html").read_text(encoding="utf-8")
        assert tmp_path.name not in page
        return html.unescape(page.partition("<footer>")[2])

    (tmp_path / "my data").mkdir()
    generators.banded_situations().to_csv(path := tmp_path / "my data/t.csv", index=False)
    kartta(*shlex.split(re.search("<code>kartta (.*?)</code>", footer("my data/t.csv"))[1]))
    assert "Run it in a folder that holds <code>t.csv</code>" in footer(str(path))


@pytest.mark.parametrize("name", ["effects", "survey", "map-size", "classes"])
def test_no_heading_is_printed_apart_from_what_it_heads(labs, open_page, name):
    page = open_page(labs / name / "report.html")
    sheets = printed_sheets(page)
    for section in page.locator("section:has(.parts)").all():
        heading = squeezed(section.locator("h2").inner_text() + section.locator("h2 + p").inner_text())
        caption = squeezed(section.locator("figcaption").first.inner_text())
        assert any(heading in sheet and caption in sheet for sheet in sheets), heading


def squeezed(text):
    return "".join(unicodedata.normalize("NFKC", text).split())


def printed_sheets(page):
    """The text of each sheet of A4, without white space."""
    return [squeezed(sheet.extract_text()) for sheet in PdfReader(io.BytesIO(page.pdf(format="A4"))).pages]


def wordy_table(path):
    rng = np.random.default_rng(0)
    names = [f"Measured_quantity_number_{n}" + "_WWW" * n for n in range(13)]
    table = pd.DataFrame(rng.random((30, 13)) * 10.0 ** np.arange(-4, 9), columns=names)
    table.assign(**{"class": np.resize(["W" * 60, "second kind", "third"], 30)}).to_csv(path, index=False)
    return {"data": path, "new": path, "restarts": 1}


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("map-size", lambda _: {"size": "6x5", "sizes": "3x3", "epochs": 10}),
        ("curves", lambda _: {"values": 70, "restarts": 1}),
        ("situations", wordy_table),
    ],
)
def test_every_cell_of_a_wide_table_reaches_the_paper(tmp_path, open_page, name, options):
    page = open_page(write_lab(run_lab(name, **options(tmp_path / "t.csv")), tmp_path / "out"), width=390)
    for figure in page.locator("figure.table").all():
        blocks = figure.evaluate(
            "all => [...all.querySelectorAll('table')].map(t => t.rows)"
            ".map(rows => [rows.length - 1, rows[0].cells.length - 1])"
        )
        shapes = [pd.read_csv(path).shape for path in (tmp_path / "out").glob("*.csv")]
        assert (blocks[0][0], 1 + sum(columns for _, columns in blocks)) in shapes

    page.locator(".more", has_text="sideways").first.wait_for()
    told = page.eval_on_selector_all(
        ".block",
        """all => all.map(block => {
            const box = block.querySelector(".scroll");
            return [box.scrollWidth > box.clientWidth + 1, block.innerText.includes("Scroll sideways")];
        })""",
    )
    assert all(scrolls == says_so for scrolls, says_so in told)

    paper = "".join(printed_sheets(page))
    assert [row for row in page.locator("figure tr").all_inner_texts() if squeezed(row) not in paper] == []
    # A PDF keeps the text of a cell that is cut in two, and Chromium shrinks a page that overflows.
    page.emulate_media(media="print")
    page.set_viewport_size({"width": round((210 - 2 * 11) / 25.4 * 96), "height": 900})
    for typeface in ("var(--sans)", "DejaVu Sans"):
        page.evaluate("name => document.body.style.fontFamily = name", typeface)
        assert page.eval_on_selector_all(".scroll", "all => all.every(b => b.scrollWidth <= b.clientWidth)")


def test_ten_clusters_have_the_same_colours_everywhere(tmp_path, open_page):
    result = run_lab("map-size", clusters=10, points=5, sizes="4x4", size="1x2", epochs=5)
    page = open_page(write_lab(result, tmp_path))
    keys = dict(
        page.eval_on_selector_all(
            "#legend .dot", "all => all.map(key => [key.textContent, key.style.getPropertyValue('--key')])"
        )
    )
    fills = page.eval_on_selector_all(".samples circle", "all => all.map(dot => dot.getAttribute('fill'))")
    assert fills == [keys[f"cluster {n}"] for n in range(1, 11)] * 5 and len(set(fills)) == 10
    for figure in (result.sections[1].items[1], result.sections[2].items[0]):
        lines, labels = figure.draw().get_legend_handles_labels()
        drawn = {
            re.sub(r"[^\w ]", "", label): to_hex(line.get_mfc())
            for line, label in zip(lines, labels, strict=True)
        }
        assert keys.items() <= drawn.items()


def test_the_slider_and_the_picture_agree_after_back(labs, browser):
    page = browser.new_page(offline=True)  # `open_page` would take the visit to the index for a fault
    page.goto((labs / "chain/report.html").as_uri())
    page.press("#slider", "Home")
    page.click("text=All labs")
    page.wait_for_url("**/index.html")
    page.go_back()
    page.evaluate("new Promise(done => setTimeout(done, 100))")  # forms are restored after loading
    assert int(page.input_value("#slider")) * 50 == int(page.inner_text("#step"))
    page.close()


def test_a_result_displays_itself_in_a_notebook(browser, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = browser.new_page(offline=True)
    page.set_content(run_lab("chain")._repr_html_())
    frame = page.frame_locator("iframe")
    frame.locator("#slider").press("Home")
    assert (frame.locator("#step").inner_text(), frame.locator("figure img").count()) == ("0", 3)
    assert not list(tmp_path.iterdir())
    page.close()
