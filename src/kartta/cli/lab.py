"""`kartta lab`: a command for each lab, built from the fields of its settings."""

from collections.abc import Callable
from dataclasses import Field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from kartta.cli import options as o
from kartta.cli.app import App
from kartta.cli.terminal import console, say, working
from kartta.course import parsing
from kartta.course.catalogue import LABS
from kartta.course.parameter_files import read_parameter_files, write_starter
from kartta.course.settings import Option, Settings
from kartta.output import guarded_folder, ledger
from kartta.wording import flag, option

if TYPE_CHECKING:
    from kartta.course.result import Result, Table

_FILES = "Files"
_FOLDER, _INDEX = Path("kartta-labs"), "index.html"
_MOST_ROWS, _MOST_COLUMNS = 30, 40
_ALL_FILES = tuple(dict.fromkeys(name for each in LABS.values() for name in each.files))

lab = App(help="Run a teaching experiment, and write its figures, tables and page.")


def _file_options(names: tuple[str, ...]) -> dict[str, Any]:
    listed = ", ".join(names)
    read = o.option(_FILES, "DIR", f"Read {listed} from this folder; options override them.", "none")
    write = o.option(_FILES, "DIR", f"Write {listed} with the default values to edit, and stop.", "none")
    options = {"params": Annotated[Path | None, read], "write_params": Annotated[Path | None, write]}
    return options if names else {}


def _output_option(default: str) -> dict[str, Any]:
    where = o.option(_FILES, "DIR", "The folder for the results.", default, "--output", "-o")
    return {"output": Annotated[Path | None, where]}


def _option(field: Field[Any], about: Option) -> Any:
    """The annotation of a setting. Its value is None unless it is given, so that a file can fill it."""
    kind: Any = field.type
    names = dict.fromkeys([flag(field.name), flag(about.alias or field.name)])
    default = about.unset or (
        "; ".join(field.default) if isinstance(field.default, tuple) else str(field.default)
    )
    if kind is bool:
        switch = f"{flag(field.name)}/{flag(f'no_{field.name}')}"
        return Annotated[bool | None, o.option(about.group, None, about.help, "on", switch)]
    if kind in (float, float | None):  # as text, since it may have a decimal comma
        kind, metavar = str, "X"
    elif kind == tuple[str, ...]:
        kind, metavar = list[str], "TEXT"
    else:
        metavar = "N" if about.span else "FILE" if kind == Path | None else "TEXT"
    text = f"{about.help[:-1]}: {', '.join(about.choices)}." if about.choices else about.help
    return Annotated[kind | None, o.option(about.group, metavar, text.replace("[", "\\["), default, *names)]


def _command(kind: type[Settings]) -> Callable[..., None]:
    def run(
        output: Path | None, params: Path | None = None, write_params: Path | None = None, **given: Any
    ) -> None:
        if write_params is not None:
            return _write_starters(write_params, kind.files)
        files = {} if params is None else read_parameter_files(params, kind.files)
        folder = output or _FOLDER / kind.name
        indexed = folder.name == kind.name and _has_index(folder.parent)
        result, page = _run(kind, files, _parsed(kind, given), folder, indexed)
        if indexed:
            _write_index(folder.parent)
        _print(result, list(files))
        return say(f"Wrote {page}, with the figures and tables beside it.", "bold")

    annotations = {field.name: _option(field, about) for field, about in kind.options()}
    annotations |= _file_options(kind.files) | _output_option(f"{_FOLDER}/{kind.name}")
    return o.taking(run, o.optional(annotations))


def _all(output: Path | None, params: Path | None, write_params: Path | None, seed: int | None) -> None:
    if write_params is not None:
        return _write_starters(write_params, _ALL_FILES)
    files = {} if params is None else read_parameter_files(params, _ALL_FILES)
    folder = output or _FOLDER
    for name, kind in LABS.items():
        own = {file: values for file, values in files.items() if file in kind.files}
        _print(_run(kind, own, {"seed": seed or 0}, folder / name, indexed=True)[0], list(own))
    _write_index(folder)
    return say(f"Wrote {folder / _INDEX}, which leads to each lab.", "bold")


def _has_index(folder: Path) -> bool:
    return (folder / _INDEX).is_file() and ledger.wrote(folder, _INDEX) is not None


def _write_index(folder: Path) -> None:
    from kartta.course.writeup import index_page

    with guarded_folder(folder, kind="labs") as stage:
        (stage / _INDEX).write_text(index_page(folder), encoding="utf-8")


def _parsed(kind: type[Settings], given: dict[str, Any]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for field, _ in kind.options():
        value = given[field.name]
        if isinstance(value, str) and field.type in (float, float | None):
            values[field.name] = parsing.number(value, field.name)
        elif value not in (None, []):
            values[field.name] = value
    return values


def _run(
    kind: type[Settings], files: dict[str, dict[str, Any]], given: dict[str, Any], folder: Path, indexed: bool
) -> tuple["Result", Path]:
    origins = {name: file for file, values in files.items() for name in values if name not in given}
    options = {name: files[file][name] for name, file in origins.items()} | given
    inputs = kind(**options).inputs  # refuses a wrong option before the engine loads
    staging = guarded_folder(folder, kind="lab", names=["report.html"], inputs=inputs)
    with staging as stage, working() as progress:
        progress(kind.title)
        from kartta.course import run_lab, write_lab

        result = run_lab(kind.name, **options)
        return result, folder / write_lab(result, stage, origins, indexed=indexed).name


def _write_starters(folder: Path, names: tuple[str, ...]) -> None:
    for path in (folder / name for name in names):
        say(f"Wrote {path}" if write_starter(path) else f"Kept {path}, which exists")
    say(f"Edit them, and run the lab again with {option('params', folder.as_posix())}")


def _print(result: "Result", files: list[str]) -> None:
    from kartta.course import spelling
    from kartta.course.result import Table

    say(result.settings.title, "bold")
    say(f"{result.data['Source']}; {result.data['Samples']} samples.")
    for note in [*result.notes, *([f"Parameters are from {', '.join(files)}."] if files else [])]:
        say(note)
    for table in (item for section in result.sections for item in section.items if isinstance(item, Table)):
        say()
        _print_table(table)
    say()
    for name, value in result.measures.items():
        say(f"{name}: {spelling.measure(value)}")
    say()


def _print_table(table: "Table") -> None:
    """Aligned columns, in as many blocks as the terminal's width needs, each led by the first column."""
    from kartta.course.spelling import Spelled, blocks

    text, padded = Spelled.of(table, _MOST_ROWS, _MOST_COLUMNS), []
    for column, numeric in zip(text.columns, text.numeric, strict=True):
        width = max(map(len, column))
        padded.append([cell.rjust(width) if numeric else cell.ljust(width) for cell in column])
    say(table.title, "bold")
    for block in blocks([len(cells[0]) + 2 for cells in padded], console.width):
        for number, row in enumerate(zip(*(padded[column] for column in block), strict=True)):
            say("  " + "  ".join(row).rstrip(), None if number else "dim")
    if text.omitted:
        say(f"  {text.omitted}", "dim")


for _kind in LABS.values():
    lab.command(_kind.name, help=_kind.__doc__)(_command(_kind))
_shared = {"seed": _option(*Settings.options()[0])} | _file_options(_ALL_FILES) | _output_option(str(_FOLDER))
lab.command("all", help="Every lab, and a page that leads to them.")(o.taking(_all, o.optional(_shared)))
