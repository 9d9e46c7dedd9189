"""The manual's code runs, its links lead somewhere, and importing kartta stays light."""

import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import matplotlib
import pytest
from matplotlib import pyplot

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks_of(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


def run_python(*arguments, folder):
    settings = os.environ | {"MPLBACKEND": "agg", "PYTHONIOENCODING": "utf-8"}
    done = subprocess.run(
        [sys.executable, *arguments], cwd=folder, env=settings, capture_output=True, encoding="utf-8"
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture
def run_script(tmp_path, monkeypatch):
    """Runs a script in this process, since a new one would spend most of its time on imports."""
    monkeypatch.chdir(tmp_path)
    with matplotlib.rc_context():
        pyplot.switch_backend("agg")
        yield lambda script: runpy.run_path(str(script), run_name="__main__")
    pyplot.close("all")


@pytest.mark.slow
@pytest.mark.parametrize("page", [page for page in PAGES if blocks_of(page)], ids=lambda page: page.name)
def test_the_code_on_a_page_runs(page, tmp_path, run_script):
    # A block with a main guard is a script of its own: its workers would each run the other blocks again.
    scripts = [block for block in blocks_of(page) if "__main__" in block]
    rest = "\n".join(block for block in blocks_of(page) if block not in scripts)
    (tmp_path / "page.py").write_text(rest, encoding="utf-8")
    run_script("page.py")
    for script in scripts:
        (tmp_path / "script.py").write_text(script, encoding="utf-8")
        run_python("script.py", folder=tmp_path)


@pytest.mark.parametrize("script", sorted(ROOT.glob("examples/*.py")), ids=lambda script: script.name)
@pytest.mark.slow
def test_an_example_runs(script, run_script, capsys):
    run_script(script)
    assert capsys.readouterr().out


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"^```.*?^```|`[^`\n]*`", "", page.read_text(encoding="utf-8"), flags=re.M | re.S)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.M)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
            ]


def test_importing_loads_no_heavy_library(tmp_path):
    loaded = run_python("-c", "import sys, kartta, kartta.cli; print(*sys.modules)", folder=tmp_path).split()
    assert not {"numba", "sklearn", "pandas", "matplotlib", "scipy", "torch", "dask"} & set(loaded)
