"""The commands that train a map: `fit` and `demo`."""

from pathlib import Path
from typing import Annotated, Any

import kartta
from kartta.cli import options as o
from kartta.cli.folder import ResultFolder
from kartta.cli.terminal import say, working
from kartta.errors import UsageError
from kartta.output import Provenance
from kartta.tables import ReadOptions


@o.with_groups(options=o.fit_options(), read=o.read_options, results=o.result_options)
def fit(
    table: o.Table,
    options: dict[str, Any],
    read: ReadOptions,
    results: dict[str, Any],
    output: Annotated[Path | None, o.output("DIR", "The folder for the results.", "TABLE-map")] = None,
) -> None:
    """Train a map on a table, find its clusters, and write a report."""
    from kartta.tables.formats import table_stem

    wrap, n_sides = options.get("wrap"), len(options["shape"]) if "shape" in options else 2
    if isinstance(wrap, list) and len(wrap) != n_sides:
        raise UsageError(f"--wrap-axes must give yes or no for each of {n_sides} sides, not {len(wrap)}.")
    folder = ResultFolder(output or Path(f"{table_stem(table)}-map"), **results)
    with folder.staged([table], Provenance(table, output is None, read.sheet)) as stage:
        atlas = _train(table, folder, stage, read=read, **options)
    folder.announce(atlas)


def demo(
    output: Annotated[Path, o.output("DIR", "The folder for the results.", True)] = Path("kartta-demo"),
    figures: o.Figures = None,
    grey: o.Grey = False,
) -> None:
    """Map 178 Italian wines by their chemistry, to see what kartta makes."""
    from sklearn.datasets import load_wine

    from kartta.tables import write_table

    folder, wine = ResultFolder(output, figures=figures, grey=grey), load_wine(as_frame=True)
    table = wine.data.assign(cultivar=["ABC"[number] for number in wine.target])
    table.insert(0, "wine", [f"W{number + 1:03}" for number in table.index])
    with folder.staged([]) as stage:
        write_table(table, stage / "wine.csv")
        atlas = _train(stage / "wine.csv", folder, stage, id="wine", label="cultivar")
    folder.announce(atlas)
    say()
    say("The data: Forina et al., UCI Machine Learning Repository, as scikit-learn ships it.", "dim")
    say("Next, with a table of your own: kartta fit TABLE")


def _train(table: Path, folder: ResultFolder, stage: Path, **options: Any) -> "kartta.Atlas":
    with working() as progress:
        atlas = kartta.fit(table, rows_to=stage / folder.rows, progress=progress, **options)
        folder.fill(stage, atlas, progress)
    return atlas
