"""What made an atlas: the table's name, the command that would make it again, and versions."""

import platform
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from importlib.metadata import version
from typing import Any

from kartta import __version__
from kartta.atlas.names import Names
from kartta.atlas.opening import file_name
from kartta.atlas.options import OPTIONS, FitOptions
from kartta.atlas.sources import Tables, name_of
from kartta.atlas.syntax import spelled
from kartta.atlas.where import columns_in
from kartta.tables import ReadOptions
from kartta.wording import flag, shell_word

_COMMENT = "  # in Python, with "
_CUT = re.compile(" --(?:clusters|name) ")
_OBJECTS = {"som": "SOM(...)", "preprocessor": "...", "start": "..."}  # which no command can spell


def origin_of(table: str, command: str = "") -> dict[str, Any]:
    """`table`, `command`, the conditions on the rows as `where`, and `versions`."""
    versions = {"kartta": __version__, "python": platform.python_version()}
    versions |= {name: version(name) for name in ("numpy", "numba", "pandas", "scikit-learn")}
    return {"table": table, "command": command, "where": [], "versions": versions}


def fit_origin(tables: Tables, options: FitOptions, columns: Collection[str], cut: str) -> dict[str, Any]:
    """The origin of a fit. A condition on a column that is not among `columns` is on an ignored one."""
    names = Names(list(columns))
    where = [text for text in tables.where if any(map(names.find, columns_in([text])))]
    hidden = " --where ..." * (len(where) < len(tables.where)) + " --ignore ..." * bool(options.ignore)
    command = _fit_command(replace(tables, where=where), options, hidden + cut)
    return origin_of(file_name(tables), command) | {"where": where}


def _file_word(source: object, stand_in: str = "TABLE") -> str:
    name = name_of(source)
    return f"./{name}" if name.startswith("-") else name or stand_in


def _fit_command(tables: Tables, options: FitOptions, end: str) -> str:
    """It names no folder, address or ignored column."""
    words = ["kartta", "fit", *map(_file_word, tables.stack.values())]
    files = {
        "join": list(map(_file_word, tables.join)),
        "like": options.like and _file_word(options.like, "MODEL"),
    }
    words += _words({**vars(options), **files, "where": tables.where, "clusters": None, "names": None})
    for name, value in vars(replace(options.read, allow_empty=False)).items():  # only `apply` has that flag
        for entry in value if isinstance(value, tuple) else [value] * (value != getattr(ReadOptions, name)):
            words += flag(name), str(entry)
    objects = ", ".join(f"{name}={text}" for name, text in _OBJECTS.items() if getattr(options, name))
    return " ".join(map(shell_word, words)) + end + (objects and _COMMENT + objects)


def cut_options(n_clusters: int, n_found: int, names: Mapping[int, str]) -> str:
    """The end of the command: the options that can change after the fit.

    Names go by number, so with any the number of clusters is written out.
    """
    words = _words({"clusters": None if n_clusters == n_found and not names else n_clusters, "names": names})
    return "".join(f" {shell_word(word)}" for word in words)


def with_cut(origin: Mapping[str, Any], cut: str) -> dict[str, Any]:
    """The origin with other options for the cut. The old ones may be quoted for another shell."""
    command, mark, objects = origin["command"].partition(_COMMENT)
    return {**origin, "command": command and _CUT.split(command)[0] + cut + mark + objects}


def _words(values: Mapping[str, Any]) -> Iterator[str]:
    for name, value in values.items():
        declared = OPTIONS[name]
        if value is None or declared.metadata.get("private"):
            continue
        for each in declared.metadata.get("flags", ()):
            for entry in each.syntax.spell(value):
                if entry != declared.default:
                    yield flag(each.name or name)
                    yield from [] if entry is True else [spelled(entry)]
