"""The practicum's parameter files: a few numbers each, with or without a line of names."""

from collections.abc import Iterable
from dataclasses import Field
from pathlib import Path
from typing import Any

from kartta.course import parsing
from kartta.course.catalogue import Chain, Classify
from kartta.course.settings import Settings, check_span
from kartta.errors import DataError, UsageError
from kartta.wording import option

_TEST_POINTS = "test.dat"
_LAYOUTS: dict[str, tuple[type[Settings], tuple[str, ...]]] = {
    "par.dat": (Classify, ("clusters", "points", "std_dev", "nneur")),
    "tp.dat": (Classify, ("df", "me", "lr")),
    "p_task4.dat": (Chain, ("df", "me", "lr", "nneur")),
}
_MOST_BYTES = 2**20


def read_parameter_files(folder: Path, names: Iterable[str]) -> dict[str, dict[str, Any]]:
    """The settings in each of these files that the folder has. It must have at least one."""
    names = list(names)
    present = {path.name.lower(): path for path in folder.iterdir()} if folder.is_dir() else {}
    if not present.keys() & names:
        raise UsageError(
            f"{option('params')} must be a folder with {' or '.join(names)}, and {folder} is not; "
            f"{option('write_params', 'DIR')} writes copies to edit."
        )
    try:
        return {name: _read(present[name], name) for name in names if name in present}
    except UsageError as error:
        raise DataError(str(error)) from None
    except OSError as error:
        raise DataError(f"Cannot read {error.filename}: {error.strerror}.") from None


def write_starter(path: Path) -> bool:
    """Write a file with the text's values, unless it exists. Returns whether it was written."""
    if path.name == _TEST_POINTS:
        rows = list(zip(*map(str.split, Classify.query), strict=True))
    else:
        fields = _fields(path.name)
        rows = [tuple(fields), tuple(str(field.default) for field in fields.values())]
    if path.exists():
        return False
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("x", encoding="utf-8") as file:
            file.writelines("".join(f"{cell:10}" for cell in row).rstrip() + "\n" for row in rows)
    except OSError as error:
        raise UsageError(f"Cannot write {path}: {error.strerror}.") from None
    return True


def _fields(name: str) -> dict[str, Field[Any]]:
    lab, aliases = _LAYOUTS[name]
    by_alias = {about.alias: field for field, about in lab.options()}
    return {alias: by_alias[alias] for alias in aliases}


def _read(path: Path, name: str) -> dict[str, Any]:
    # Only digits matter, so a line of names may be in any encoding that extends ASCII.
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        text = file.read(_MOST_BYTES)
    if "\0" in text or len(text) == _MOST_BYTES:
        raise DataError(f"{path} must be a short file of plain text; save it as UTF-8.")
    lines = [line for line in text.splitlines() if line.strip()]
    has_names = bool(lines) and not any(map(parsing.is_number, parsing.words(lines[0])))
    heading = lines.pop(0).lower().replace(",", " ").replace(";", " ").split() if has_names else []
    if name == _TEST_POINTS:
        return {"query": _test_points(path, lines)}
    return _values(path, _fields(name), heading, " ".join(lines))


def _values(path: Path, fields: dict[str, Field[Any]], heading: list[str], text: str) -> dict[str, Any]:
    example = " ".join(str(field.default) for field in fields.values())
    what = f"{path} must hold {len(fields)} numbers ({', '.join(fields)}), such as {example}"
    numbers = parsing.numbers(text, what)
    if len(numbers) != len(fields):
        raise DataError(f"{what}, but it holds {len(numbers)}.")
    values = {}
    for alias, number in zip(heading if sorted(heading) == sorted(fields) else fields, numbers, strict=True):
        field = fields[alias]
        values[field.name] = int(number) if field.type is int and number.is_integer() else number
        check_span(f"{what}, and {alias}", values[field.name], field)
    return values


def _test_points(path: Path, lines: list[str]) -> tuple[str, ...]:
    what = f"{path} must hold a line of x values and then a line of as many y values"
    rows = [parsing.numbers(line, what) for line in lines]
    numbers, lengths = [number for row in rows for number in row], {len(row) for row in rows}
    if len(rows) > 2 and lengths == {2}:  # one point to a line
        rows = [numbers[::2], numbers[1::2]]
    elif len(rows) <= 1 or lengths == {1}:
        rows = [numbers[: len(numbers) // 2], numbers[len(numbers) // 2 :]]
    if len(rows) != 2:
        raise DataError(f"{what}, but it has {len(rows)} lines.")
    if not numbers or len(rows[0]) != len(rows[1]):
        raise DataError(f"{what}, but it holds {len(rows[0])} and {len(rows[1])}.")
    return tuple(f"{parsing.spelled(x)} {parsing.spelled(y)}" for x, y in zip(*rows, strict=True))
