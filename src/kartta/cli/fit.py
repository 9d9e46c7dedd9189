"""The commands that train a map: `fit` and `demo`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import kartta
from kartta.cli import options as o
from kartta.cli.folder import ResultFolder
from kartta.cli.options import COLUMNS, FINDINGS, MAP, Text, Texts, option
from kartta.cli.terminal import say, working
from kartta.tables import ReadOptions

if TYPE_CHECKING:
    from kartta.atlas import Atlas


def fit(
    table: o.Table,
    output: Annotated[Path | None, o.output("DIR", "The folder for the results.", "TABLE-map")] = None,
    id: Annotated[Text, option(COLUMNS, "COL", "The column that names each row.", "detected", "--id")] = None,
    label: Annotated[
        Texts, option(COLUMNS, "COLS", "Colour the map by it and predict it, untrained; repeatable.", "none")
    ] = None,
    ignore: Annotated[
        Texts, option(COLUMNS, "COLS", "Keep out of the training, model and report; repeatable.", "none")
    ] = None,
    use: Annotated[
        Texts, option(COLUMNS, "COLS", "Train only on these: a,b or 'pattern*' or FIRST:LAST.", "all numbers")
    ] = None,
    categorical: Annotated[
        Texts, option(COLUMNS, "COL", "Also train on this column, as categories; repeatable.", "none")
    ] = None,
    weight: Annotated[Texts, option(COLUMNS, "COLS=W", "Count each as W columns; repeatable.", "1")] = None,
    transform: Annotated[
        Text, option(COLUMNS, "log1p|hellinger", "For abundances; turns --scale auto off.", "none")
    ] = None,
    scale: Annotated[
        str,
        option(COLUMNS, "HOW", "auto (z-scores with wild values tamed), zscore, minmax or none.", True),
    ] = "auto",
    shape: Annotated[
        Text, option(MAP, "ROWSxCOLUMNS", "The size of the map.", "5 x sqrt(rows) units")
    ] = None,
    topology: Annotated[Text, option(MAP, "hex|rect|random", "How the units lie.", "hex")] = None,
    wrap: Annotated[bool, option(MAP, None, "Join opposite borders into a torus.", "flat", "--wrap")] = False,
    metric: Annotated[
        Text, option(MAP, "NAME", "euclidean, manhattan, chebyshev, cosine or dot.", "euclidean")
    ] = None,
    epochs: Annotated[int | None, option(MAP, "N", "Passes over the rows.", "chosen for the map")] = None,
    seed: Annotated[int | None, option(MAP, "N", "The seed of every random choice.", "0")] = None,
    device: Annotated[Text, option(MAP, "cpu|cuda", "Where to train; cuda needs PyTorch.", "cpu")] = None,
    scheduler: Annotated[
        Text, option(MAP, "ADDRESS", "Train a Parquet table on this Dask cluster.", "this machine")
    ] = None,
    clusters: o.Clusters = None,
    cluster_method: Annotated[str, option(FINDINGS, "HOW", "density, ward or kmeans.", True)] = "density",
    name: o.Name = None,
    false_alarm_rate: Annotated[
        float, option(FINDINGS, "SHARE", "The share of ordinary rows to flag as novel.", True)
    ] = 0.01,
    threshold: o.Threshold = None,
    sheet: o.Sheet = None,
    sep: o.Sep = None,
    decimal: o.Decimal = None,
    header_row: o.HeaderRow = None,
    missing: o.Missing = None,
    encoding: o.Encoding = "utf-8",
    table_format: o.Format = "csv",
    distances: o.Distances = None,
    figures: o.Figures = None,
    grey: o.Grey = False,
    no_rows: o.NoRows = False,
) -> None:
    """Train a map on a table, find its clusters, and write a report."""
    path = output or Path(f"{table.absolute().stem}-map")
    folder = ResultFolder(path, table_format, figures, grey, report_rows=not no_rows)
    options = dict(  # noqa: C408
        id=id,
        label=label,
        ignore=ignore,
        use=use,
        categorical=categorical,
        weight=o.parse_weights(weight),
        transform=transform,
        scale=scale,
        shape=o.parse_shape(shape),
        topology=topology,
        wrap=wrap,
        metric=metric,
        epochs=epochs,
        seed=seed,
        device=device,
        scheduler=scheduler,
        clusters=clusters,
        cluster_method=cluster_method,
        names=o.parse_names(name),
        false_alarm_rate=false_alarm_rate,
        threshold=threshold,
        distances=distances,
        read=ReadOptions(sheet, sep, decimal, header_row, missing or (), encoding),
    )
    with folder.staged([table]) as stage:
        atlas = _train(table, folder, stage, **options)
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


def _train(table: Path, folder: ResultFolder, stage: Path, **options: Any) -> "Atlas":
    with working() as progress:
        atlas = kartta.fit(table, rows_to=stage / folder.rows, progress=progress, **options)
        folder.fill(stage, atlas, progress)
    return atlas
