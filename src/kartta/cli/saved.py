"""The commands that work on a saved map: `apply`, `recut`, `export` and `import`."""

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import kartta
from kartta.atlas.options import FINDINGS, check_option
from kartta.cli import options as o
from kartta.cli.folder import ResultFolder
from kartta.cli.loading import loading
from kartta.cli.terminal import say, working
from kartta.errors import UsageError
from kartta.output import Provenance, guarded_file
from kartta.tables import ReadOptions


@o.with_groups(options=o.fit_options("join", "where", "time", "distances", "threshold"), read=o.read_options)
def apply(
    model: o.Model,
    tables: o.Tables,
    options: dict[str, Any],
    read: ReadOptions,
    output: Annotated[Path | None, o.output("FILE", "A .csv, .xlsx or .parquet.", "TABLE-mapped.csv")] = None,
    report: o.Report = False,
    allow_empty: o.AllowEmpty = False,
) -> None:
    """Place new rows on a saved map: unit, cluster, novelty and predicted labels."""
    with loading():
        from kartta.atlas import Tables
        from kartta.cli.summary import print_apply
        from kartta.tables import check_writable_table, write_table
        from kartta.tables.formats import table_stem

    read = replace(read, allow_empty=allow_empty)
    table = Tables(tables, options.pop("join", ()), options.pop("where", ()))
    provenance, inputs = Provenance(tables[0], output is None, read.sheet, table.part), [model, *table.files]
    output = output or Path(f"{table_stem(tables[0])}-mapped.csv")
    check_writable_table(output)
    paths = [output, output.with_suffix(".html")][: 1 + report]
    with ExitStack() as stack, working() as progress:
        staged = [stack.enter_context(guarded_file(path, inputs, provenance)) for path in paths]
        with loading():  # its first kernel brings in most of Numba
            atlas = kartta.load(model, encoding=read.encoding)
        atlas = atlas.with_threshold(options.pop("threshold")) if "threshold" in options else atlas
        rows = atlas.place(table, staged[0], read=read, progress=progress, **options)
        if rows.timeline:
            paths.append(output.with_stem(f"{output.stem}-episodes"))
            episodes = stack.enter_context(guarded_file(paths[-1], inputs, provenance))
            write_table(rows.timeline.episodes, episodes, rows.dialect)
        if report:
            atlas.report(staged[1], rows=rows)
    print_apply(atlas, rows, paths)


@o.with_groups(options=o.fit_options("join", "where", "names"), read=o.read_options, results=o.result_options)
def recut(
    model: o.Model,
    options: dict[str, Any],
    read: ReadOptions,
    results: dict[str, Any],
    tables: Annotated[list[Path] | None, o.tables("[TABLE]", "The training tables, for their rows.")] = None,
    output: Annotated[Path | None, o.output("DIR", "The results' folder.", "MODEL's folder-recut")] = None,
    clusters: Annotated[int | None, o.option(FINDINGS, "K", "How many clusters.", "as saved")] = None,
) -> None:
    """Cut a saved map into another number of clusters, or name them, without training again."""
    with loading():
        from kartta.atlas import Tables

    check_option("clusters", clusters)
    table = Tables(tables, options.get("join", ()), options.get("where", ())) if tables else None
    if table is None and options.keys() & {"join", "where"}:
        raise UsageError("--join and --where need the training table too.")
    folder = ResultFolder(output or Path(f"{model.absolute().parent.name}-recut"), **results)
    inputs = [model, *table.files] if table else [model]
    with folder.staged(inputs, Provenance(model, output is None)) as stage, working() as progress:
        atlas = kartta.load(model, encoding=read.encoding)
        atlas = (atlas if clusters is None else atlas.recut(clusters)).rename(options.get("names", {}))
        if table is not None:
            atlas = atlas.with_rows(table, stage / folder.rows, read=read, progress=progress)
        folder.fill(stage, atlas, progress)
    folder.announce(atlas)


def export(
    model: Annotated[Path, o.argument("MODEL", "A model.kartta file.")],
    output: Annotated[Path | None, o.output("FILE", "The codebook to write.", "MODEL.cod")] = None,
) -> None:
    """Write a map as a SOM_PAK codebook, in original units."""
    from kartta.atlas.persistence.sompak import is_lossless

    atlas = _convert(model, output, ".cod")
    if not is_lossless(atlas.map, atlas.preprocessor):
        say("A codebook keeps no scaling, weights, metric or wrapping, so it may place rows differently.")


def import_(
    codebook: Annotated[Path, o.argument("CODEBOOK", "A SOM_PAK .cod file.")],
    output: Annotated[Path | None, o.output("FILE", "The model to write.", "CODEBOOK.kartta")] = None,
    encoding: o.Encoding = "utf-8",
) -> None:
    """Turn a SOM_PAK codebook into a model, with its labels."""
    _convert(codebook, output, ".kartta", encoding)


def _convert(source: Path, output: Path | None, suffix: str, encoding: str = "utf-8") -> "kartta.Atlas":
    provenance = Provenance(source, output is None)
    output = output or Path(source.stem + suffix)
    if output.suffix.lower() != suffix:
        raise UsageError(f"The name of the output must end in {suffix}.")
    with guarded_file(output, [source], provenance) as staged, working():
        atlas = kartta.load(source, encoding=encoding)
        atlas.save(staged)
    say(f"Wrote {output}")
    return atlas
