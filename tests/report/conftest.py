"""A table of river sites, and the files that `kartta fit` writes for it."""

import numpy as np
import pandas as pd
import pytest

from kartta.cli import main


def run(*arguments):
    with pytest.raises(SystemExit) as stopped:
        main([str(argument) for argument in arguments])
    assert not stopped.value.code


@pytest.fixture(scope="session")
def command():
    return run


@pytest.fixture(scope="session")
def sites():
    rng = np.random.default_rng(0)
    kinds = rng.permutation(np.repeat([0, 1, 2], [100, 60, 40]))
    centres = np.array([(10, 7, 200), (30, 7, 900), (10, 9, 900)])
    values = centres[kinds] + rng.normal(size=(200, 3)) * (2, 0.2, 70)
    table = pd.DataFrame(values.round(4), columns=["depth", "pH", "flow"])
    table.insert(0, "site", [f"Site-{n:03}" for n in range(200)])
    table["habitat"] = np.array(["pool", "riffle", "run"])[kinds]
    table["landowner"] = [f"Private person {n}" for n in range(200)]
    table.loc[7, "pH"] = 14.25
    table.loc[9, ["depth", "pH", "flow"]] = np.nan
    return table


@pytest.fixture(scope="session")
def fitted(sites, tmp_path_factory):
    """The folder of results, for a hex map of 5 rows and 8 columns."""
    folder = tmp_path_factory.mktemp("report")
    sites.to_csv(folder / "sites.csv", index=False)
    options = "--id site --label habitat --ignore landowner --shape 5x8 --clusters 3"
    run("fit", folder / "sites.csv", "-o", folder / "out", *options.split())
    return folder / "out"


@pytest.fixture
def open_atlas(open_page, tmp_path):
    def open_report(atlas, width=1280, **options):
        atlas.report(tmp_path / "report.html", **options)
        return open_page(tmp_path / "report.html", width)

    return open_report
