"""What made an atlas: the table's name, the command that would make it again, and versions."""

import platform
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from importlib.metadata import version
from typing import Any

from kartta import __version__
from kartta.atlas.options import OPTIONS, FitOptions
from kartta.atlas.syntax import spelled
from kartta.tables import ReadOptions
from kartta.wording import flag, shell_word

_COMMENT = "  # in Python, with "
_CUT = re.compile(" --(?:clusters|name) ")
_OBJECTS = {"som": "SOM(...)", "preprocessor": "...", "start": "..."}  # which no command can spell


def origin_of(table: str, command: str = "") -> dict[str, Any]:
    """`table`, `command` and `versions`."""
    versions = {"kartta": __version__, "python": platform.python_version()}
    versions |= {name: version(name) for name in ("numpy", "numba", "pandas", "scikit-learn")}
    return {"table": table, "command": command, "versions": versions}


def fit_command(table: str, options: FitOptions, cut: str) -> str:
    """The command for a fit. It names no folder, address or ignored column, and ends with the `cut`."""
    words = ["kartta", "fit", f"./{table}" if table.startswith("-") else table or "TABLE"]
    words += _words({**vars(options), "clusters": None, "names": None})
    for name, value in vars(replace(options.read, allow_empty=False)).items():  # only `apply` has that flag
        for entry in value if isinstance(value, tuple) else [value] * (value != getattr(ReadOptions, name)):
            words += flag(name), str(entry)
    objects = ", ".join(f"{name}={text}" for name, text in _OBJECTS.items() if getattr(options, name))
    return (
        " ".join(map(shell_word, words))
        + " --ignore ..." * bool(options.ignore)
        + cut
        + (objects and _COMMENT + objects)
    )


def cut_options(n_clusters: int, n_found: int, names: Mapping[int, str]) -> str:
    """The end of the command: the options that can change after the fit."""
    words = _words({"clusters": None if n_clusters == n_found else n_clusters, "names": names})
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
