"""The commands that work on a saved map: `apply`, `recut`, `export` and `import`."""

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import kartta
from kartta.cli import options as o
from kartta.cli.folder import ResultFolder
from kartta.cli.terminal import say, working
from kartta.errors import DataError, UsageError
from kartta.output import guarded_file
from kartta.tables import ReadOptions


def apply(
    model: o.Model,
    table: o.Table,
    output: Annotated[
        Path | None, o.output("FILE", "The rows: a .csv, .tsv, .xlsx or .parquet file.", "TABLE-mapped.csv")
    ] = None,
    report: Annotated[
        bool,
        o.option(o.OUTPUT, None, "Also show the rows on the map, in FILE.html.", "no report", "--report"),
    ] = False,
    distances: o.Distances = None,
    threshold: o.Threshold = None,
    sheet: o.Sheet = None,
    sep: o.Sep = None,
    decimal: o.Decimal = None,
    header_row: o.HeaderRow = None,
    missing: o.Missing = None,
    encoding: o.Encoding = "utf-8",
) -> None:
    """Place new rows on a saved map: unit, cluster, novelty and predicted labels."""
    from kartta.cli.summary import print_apply
    from kartta.tables import check_writable_table

    read = ReadOptions(sheet, sep, decimal, header_row, missing or (), encoding)
    output = output or Path(f"{table.absolute().stem}-mapped.csv")
    check_writable_table(output)
    paths = [output, output.with_suffix(".html")][: 1 + report]
    with ExitStack() as stack, working() as progress:
        staged = [stack.enter_context(guarded_file(path, [model, table])) for path in paths]
        atlas = kartta.load(model, encoding=encoding)
        atlas = atlas if threshold is None else atlas.with_threshold(threshold)
        rows = atlas.place(table, staged[0], distances=distances, read=read, progress=progress)
        if report:
            atlas.report(staged[1], rows=rows)
    print_apply(atlas, rows, paths)


def recut(
    model: o.Model,
    table: Annotated[
        Path | None, o.argument("[TABLE]", "The training table, if its rows are wanted in the results.")
    ] = None,
    output: Annotated[
        Path | None, o.output("DIR", "The folder for the results.", "MODEL's folder-recut")
    ] = None,
    clusters: Annotated[
        int | None, o.option(o.FINDINGS, "K", "How many clusters to cut the map into.", "as saved")
    ] = None,
    name: o.Name = None,
    sheet: o.Sheet = None,
    sep: o.Sep = None,
    decimal: o.Decimal = None,
    header_row: o.HeaderRow = None,
    missing: o.Missing = None,
    encoding: o.Encoding = "utf-8",
    table_format: o.Format = "csv",
    figures: o.Figures = None,
    grey: o.Grey = False,
    no_rows: o.NoRows = False,
) -> None:
    """Cut a saved map into another number of clusters, or name them, without training again."""
    from kartta.atlas.fitting import with_exact_tallies

    read, names = ReadOptions(sheet, sep, decimal, header_row, missing or (), encoding), o.parse_names(name)
    path = output or Path(f"{model.absolute().parent.name}-recut")
    folder = ResultFolder(path, table_format, figures, grey, report_rows=not no_rows)
    with folder.staged([model, table] if table else [model]) as stage, working() as progress:
        atlas = kartta.load(model, encoding=encoding)
        atlas = (atlas if clusters is None else atlas.recut(clusters)).rename(names)
        if table is not None:
            rows = atlas.place(table, stage / folder.rows, read=read, progress=progress)
            if (rows.hits != atlas.hits).any():
                raise DataError(
                    f"{table.name} is not the table that this map was trained on; leave it out, "
                    "and place it afterwards with kartta apply."
                )
            atlas = replace(with_exact_tallies(atlas, table, read), placed=rows, n_novel=rows.n_novel)
        folder.fill(stage, atlas, progress)
    folder.announce(atlas)


def export(
    model: Annotated[Path, o.argument("MODEL", "A model.kartta file.")],
    output: Annotated[Path | None, o.output("FILE", "The codebook to write.", "MODEL.cod")] = None,
) -> None:
    """Write a map as a SOM_PAK codebook, in original units."""
    from kartta.atlas.codebooks import is_lossless

    if not is_lossless(_convert(model, output, ".cod")):
        say("A codebook keeps no scaling, weights, metric or wrapping, so it may place rows differently.")


def import_(
    codebook: Annotated[Path, o.argument("CODEBOOK", "A SOM_PAK .cod file.")],
    output: Annotated[Path | None, o.output("FILE", "The model to write.", "CODEBOOK.kartta")] = None,
    encoding: o.Encoding = "utf-8",
) -> None:
    """Turn a SOM_PAK codebook into a model, with its labels."""
    _convert(codebook, output, ".kartta", encoding)


def _convert(source: Path, output: Path | None, suffix: str, encoding: str = "utf-8") -> "kartta.Atlas":
    output = output or Path(source.stem + suffix)
    if output.suffix.lower() != suffix:
        raise UsageError(f"The name of the output must end in {suffix}.")
    with guarded_file(output, [source]) as staged, working():
        atlas = kartta.load(source, encoding=encoding)
        atlas.save(staged)
    say(f"Wrote {output}")
    return atlas
