"""The commands that train a map: `fit` and `demo`."""

from pathlib import Path
from typing import Annotated, Any

import kartta
from kartta.atlas.syntax import shapes_in
from kartta.cli import options as o
from kartta.cli.folder import ResultFolder
from kartta.cli.loading import loading
from kartta.cli.terminal import say, working
from kartta.errors import UsageError
from kartta.output import Provenance
from kartta.tables import ReadOptions


@o.with_groups(options=o.fit_options(), read=o.read_options, results=o.result_options)
def fit(
    tables: o.Tables,
    options: dict[str, Any],
    read: ReadOptions,
    results: dict[str, Any],
    output: Annotated[Path | None, o.output("DIR", "The folder for the results.", "TABLE-map")] = None,
) -> None:
    """Train a map on a table, find its clusters, and write a report."""
    with loading():
        from kartta.atlas import Tables
        from kartta.tables.formats import table_stem

    wrap = options.get("wrap")
    for n_sides in map(len, shapes_in(options.get("shape", (2, 2)))):
        if isinstance(wrap, list) and len(wrap) != n_sides:
            raise UsageError(f"--wrap-axes must give yes or no for each of {n_sides} sides, not {len(wrap)}.")
    folder = ResultFolder(output or Path(f"{table_stem(tables[0])}-map"), **results)
    source = Tables(tables, options.pop("join", ()), options.pop("where", ()))
    provenance = Provenance(tables[0], output is None, read.sheet, source.part)
    with folder.staged(source.files, provenance) as stage:
        atlas = _train(source, folder, stage, read=read, **options)
    folder.announce(atlas)


def demo(
    output: Annotated[Path, o.output("DIR", "The folder for the results.", True)] = Path("kartta-demo"),
    figures: o.Figures = None,
    grey: o.Grey = False,
) -> None:
    """Map 178 Italian wines by their chemistry, to see what kartta makes."""
    with loading():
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


def _train(table: Any, folder: ResultFolder, stage: Path, **options: Any) -> "kartta.Atlas":
    with loading():
        from kartta.atlas import fitting
        from kartta.atlas.refit import check_names_follow

    with working() as progress:
        atlas = fitting.fit(table, rows_to=stage / folder.rows, progress=progress, **options)
        if "names" in options and "like" not in options:
            check_names_follow(folder.path / "model.kartta", atlas)
        folder.fill(stage, atlas, progress)
    return atlas
