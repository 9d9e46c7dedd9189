"""What made an atlas: the table's name, the command that would make it again, and versions."""

import platform
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import fields
from typing import Any

import numba
import numpy as np
import pandas as pd
import sklearn

from kartta import __version__
from kartta.atlas.opening import TableLike, file_name
from kartta.atlas.settings import Settings

# The first two can be private, and the rest are spelled apart or have no option.
_LEFT_OUT = ("ignore", "scheduler", "read", "som", "clusters", "names")
_COMMENT = "  # in Python, with som=SOM(...)"


def origin_of(source: TableLike, settings: Settings) -> dict[str, Any]:
    """`table`, `command` and `versions`. They name no folder, address or ignored column."""
    words = ["kartta", "fit", file_name(source) or "TABLE", *_options(settings), *_options(settings.read)]
    command = " ".join([shlex.join(words), *["--ignore ..."] * bool(settings.ignore)])
    command += _COMMENT * (settings.som is not None)
    return {"table": file_name(source), "command": command, "versions": versions()}


def with_cut(origin: dict[str, Any], n_clusters: int | None, names: Mapping[int, str]) -> dict[str, Any]:
    """The origin with the options for a cut, which can change after the fit."""
    command, comment, _ = origin["command"].partition(_COMMENT)
    words = [] if n_clusters is None else ["--clusters", str(n_clusters)]
    words += [word for cluster, name in names.items() for word in ("--name", f"{cluster}={name}")]
    return origin | {"command": f"{command} {shlex.join(words)}{comment}"} if command and words else origin


def versions() -> dict[str, str]:
    libraries = {"numpy": np, "numba": numba, "pandas": pd, "scikit-learn": sklearn}
    theirs = {name: module.__version__ for name, module in libraries.items()}
    return {"kartta": __version__, "python": platform.python_version(), **theirs}


def _options(settings: Any) -> Iterator[str]:
    defaults = type(settings)()
    for name in (field.name for field in fields(settings) if field.name not in _LEFT_OUT):
        value, option = getattr(settings, name), f"--{name.replace('_', '-')}"
        if np.array_equal(value, getattr(defaults, name)) or value is False:
            continue
        if value is True:
            yield option
            continue
        if name == "shape":
            value = "x".join(map(str, np.atleast_1d(value)))
        elif name == "weight":
            value = tuple(f"{column}={weight:g}" for column, weight in value.items())
        for entry in value if isinstance(value, tuple) else [value]:
            yield from (option, str(entry))
