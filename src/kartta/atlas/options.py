"""Every option of a fit, declared once: a field of `FitOptions`, and its entry in the docstring.

The keywords and help of `kartta.fit`, the command's options and help, and the recorded command all come
from here. The command imports this module for `--help`, so it imports nothing heavy.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from os import PathLike
from typing import TYPE_CHECKING, Any, NamedTuple

from kartta.atlas.syntax import (
    AXES,
    COUNT,
    NAMES,
    NUMBER,
    SHAPE,
    SWITCH,
    TEXT,
    TEXTS,
    WEIGHTS,
    Syntax,
    shapes_in,
)
from kartta.atlas.transforms import entries_of
from kartta.errors import UsageError
from kartta.options import CLUSTER_METHODS, check_choice, check_count, check_number, check_positive
from kartta.tables import ReadOptions
from kartta.wording import joined, option

if TYPE_CHECKING:
    from kartta.atlas.preprocessing import Preprocessor
    from kartta.estimators.som import SOM

# The panels of the help.
ROWS, COLUMNS, MAP, FINDINGS, OUTPUT = "Tables and rows", "Columns", "Map", "Clusters and novelty", "Output"
SCALES = ("auto", "zscore", "minmax", "none")
DISTANCES = ("clusters", "units")
Progress = Callable[[str, float | None], object]  # a stage, and the share of it that is done if known


def silent(stage: str, share: float | None) -> None:
    """The progress that goes nowhere."""


class Flag(NamedTuple):
    """An option on the command line. `name` and `help` default to the keyword's own."""

    panel: str
    metavar: str
    syntax: Syntax = TEXT
    name: str = ""
    help: str = ""


def _option(default: Any, *flags: Flag, **rules: Any) -> Any:
    """The `rules`: `choices`, `least` (a count), `most` (a positive number), `kind` (a type), `private`."""
    return field(default=default, metadata={"flags": flags, **rules})


_WRAP_AXES = Flag(MAP, "yes,no", AXES, "wrap_axes", "Join the borders of these sides only.")


@dataclass(frozen=True, kw_only=True)
class FitOptions:
    """The checked keywords of `kartta.fit`. The first paragraph of an entry is the command's help.

    Parameters
    ----------
    join : table or list of tables, default none
        A table whose columns are added to the rows of the same id.
    where : str or list of str, default all rows
        Take only the rows that meet this, such as site=A or "depth>=5".
    like : Atlas or path, default none
        Refit this model, and keep its columns, layout, cluster numbers and names.
    id : str, default detected
        The column that names each row.
    time : str, default none
        A column of dates or numbers that orders the rows, to find episodes in them.
    label : str or list of str, default none
        Columns that colour the map and are predicted for new rows, but are not trained on.
    ignore : str or list of str, default none
        Columns to keep out of the training, the model and the report.
    use : str or list of str, default all numbers
        The only columns to train on: a,b or "pattern*" or FIRST:LAST.
    categorical : str or list of str, default none
        Columns to train on too, as categories.
    weight : dict of str to float, default 1
        For a column, pattern or range, how many columns each counts as.
    transform : str, or dict of str to str, default detected
        log1p, hellinger, asinh[:COFACTOR], correlation or none, for all columns or a block of them.

        Such as ``{"CHA:ANG": "hellinger"}``. It turns their automatic scaling off.
    scale : {"auto", "zscore", "minmax", "none"}, default auto
        How to scale: auto (z-scores with wild values tamed), zscore, minmax or none.
    keep_codes : bool, default missing
        Take -9999 and other missing-value codes as ordinary numbers.
    shape : int or tuple of int, or a list of tuples, default 5 x sqrt(rows) units
        The size of the map. Of several, the best on held-out rows is kept.
    topology : {"hex", "rect", "random"}, default hex
        How the units lie.
    wrap : bool or tuple of bool, default flat
        Join opposite borders into a torus.

        One flag for each side of `shape` gives a cylinder.
    metric : str, default euclidean
        What near means: euclidean, manhattan, chebyshev, cosine or dot.
    epochs : int, default chosen for the map
        Passes over the rows.
    device : str, default cpu
        Where to train; cuda needs PyTorch.
    clusters : int, default detected
        How many clusters to cut the map into.
    cluster_method : str, default density
        How units are grouped: {methods}.
    names : dict of int to str, or list of str, default none
        Names for the clusters, by number from 0.
    false_alarm_rate : float, default 0.01
        The share of ordinary rows to flag as novel.
    threshold : float, default calibrated
        Flag a row as novel if its distance passes this.
    distances : {"clusters", "units"}, default none
        Add each row's distance to every one of these.
    seed : int, default 0
        The seed of every random choice.

        It takes the place of the `random_state` of `som`.
    scheduler : str, default this machine
        Train a Parquet table on the Dask cluster at this address.
    som : SOM, optional
        An unfitted map, for full control of the training. The options above override its parameters.
    preprocessor : Preprocessor, optional
        Columns and scaling that are already fitted, such as another atlas's `preprocessor`.
    start : SOM, optional
        A fitted map, such as another atlas's `som`, whose grid, metric and weights the training starts from.
    read : ReadOptions, optional
        How to read a file; from `kartta.tables`.
    rows_to : str or path-like, optional
        A file for every row with its assignment, each judged for novelty by a map that did not train on it.
    progress : callable, optional
        Called with the stage, and the share of it that is done, as the work goes on.
    """

    join: Any = _option((), Flag(ROWS, "FILE", TEXTS))  # noqa: RUF009
    where: Sequence[str] = _option((), Flag(ROWS, "CONDITION", TEXTS))
    like: Any = _option(None, Flag(ROWS, "MODEL"))  # noqa: RUF009
    id: str | None = _option(None, Flag(COLUMNS, "COL"))
    time: str | None = _option(None, Flag(COLUMNS, "COL"))
    label: Sequence[str] = _option((), Flag(COLUMNS, "COLS", TEXTS))
    ignore: Sequence[str] = _option((), Flag(COLUMNS, "COLS", TEXTS), private=True)
    use: Sequence[str] = _option((), Flag(COLUMNS, "COLS", TEXTS))
    categorical: Sequence[str] = _option((), Flag(COLUMNS, "COLS", TEXTS))
    weight: Mapping[str, float] | None = _option(None, Flag(COLUMNS, "COLS=W", WEIGHTS), kind=Mapping)
    transform: Any = _option((), Flag(COLUMNS, "[COLS=]NAME", TEXTS))  # noqa: RUF009
    scale: str = _option("auto", Flag(COLUMNS, "HOW"), choices=SCALES)
    keep_codes: bool = _option(False, Flag(COLUMNS, "", SWITCH), kind=bool)
    shape: int | Sequence[int] | Sequence[Sequence[int]] | None = _option(
        None, Flag(MAP, "ROWSxCOLUMNS", SHAPE)
    )
    topology: str | None = _option(None, Flag(MAP, "hex|rect|random"))
    wrap: bool | Sequence[bool] | None = _option(None, Flag(MAP, "", SWITCH), _WRAP_AXES)
    metric: str | None = _option(None, Flag(MAP, "NAME"))
    epochs: int | None = _option(None, Flag(MAP, "N", COUNT), least=0)
    device: str | None = _option(None, Flag(MAP, "cpu|cuda"))
    clusters: int | None = _option(None, Flag(FINDINGS, "K", COUNT), least=1)
    cluster_method: str = _option("density", Flag(FINDINGS, "HOW"), choices=CLUSTER_METHODS)
    names: Mapping[int, str] | Sequence[str] | None = _option(None, Flag(FINDINGS, "N=NAME", NAMES, "name"))
    false_alarm_rate: float = _option(0.01, Flag(FINDINGS, "SHARE", NUMBER), most=0.5)
    threshold: float | None = _option(None, Flag(FINDINGS, "D", NUMBER), most=float("inf"))
    distances: str | None = _option(None, Flag(OUTPUT, "clusters|units"), choices=DISTANCES)
    seed: int | None = _option(None, Flag(MAP, "N", COUNT), least=0)
    scheduler: str | None = _option(None, Flag(MAP, "ADDRESS"), private=True)
    som: SOM | None = None
    preprocessor: Preprocessor | None = None
    start: SOM | None = None
    read: ReadOptions = _option(ReadOptions(), kind=ReadOptions)
    rows_to: str | PathLike[str] | None = None
    progress: Progress = _option(silent, kind=Callable)  # noqa: RUF009

    def __post_init__(self) -> None:
        values = vars(self)
        values.update({name: str(values[name]) for name in ("id", "time") if values[name] is not None})
        values["clusters"] = None if self.clusters == "auto" else self.clusters
        values["transform"] = entries_of(() if self.transform is None else self.transform)
        join = () if self.join is None else self.join
        values["join"] = tuple(join) if isinstance(join, list | tuple) else (join,)
        for name, declared in OPTIONS.items():
            if declared.default == () and name != "join":
                given = () if values[name] is None else values[name]
                values[name] = tuple(map(str, [given] if isinstance(given, str | int) else given))
            check_option(name, values[name])
        for column, weight in (self.weight or {}).items():
            check_number(f"The weight of {column!r}", weight, 1e12)
            if not weight:
                raise UsageError(f"The weight of {column!r} is 0; leave it out with {option('ignore')}.")
        if self.preprocessor is not None and not hasattr(self.preprocessor, "blocks"):
            raise UsageError("preprocessor= must be a Preprocessor, such as another atlas's.")
        settled = ["use", "categorical", "weight", "transform", "scale"] * bool(
            self.preprocessor or self.like
        )
        for name in [*settled, *["shape", "topology", "wrap", "metric"] * bool(self.like)]:
            if values[name] != OPTIONS[name].default:
                what = "columns" if name in settled else "map"
                raise UsageError(
                    f"{self.settled_by} settles the {what}, so it cannot go with {option(name)}."
                )

    @property
    def settled_by(self) -> str:
        """The option that gave the columns and their scaling, for messages."""
        return option("like") if self.like else "preprocessor="

    @property
    def shapes(self) -> list:
        """The shapes that were asked for."""
        return shapes_in(self.shape)


FitOptions.__doc__ = (FitOptions.__doc__ or "").replace("{methods}", joined(CLUSTER_METHODS, "or"))
OPTIONS = {declared.name: declared for declared in fields(FitOptions)}


def check_option(name: str, value: Any) -> None:
    """Refuse a value that breaks the rules which its option was declared with."""
    rules = OPTIONS[name].metadata
    if value is OPTIONS[name].default:
        return
    if "choices" in rules:
        check_choice(option(name), value, rules["choices"])
    if "least" in rules:
        check_count(option(name), value, rules["least"])
    if "most" in rules:
        check_positive(option(name), value, rules["most"])
    if not isinstance(value, rules.get("kind", object)):
        raise UsageError(f"{option(name)} must be a {rules['kind'].__name__}, not {value!r}.")
