"""What the pictures ask of a grid, a fitted estimator or an atlas, with a clear answer if it is lacking."""

from collections.abc import Sequence
from difflib import get_close_matches
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from pandas import factorize, isna
from sklearn.base import OutlierMixin
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from kartta.atlas import Atlas, Coloring, RowSample
from kartta.atlas.persistence.disclosure import as_drawn
from kartta.errors import DataError, UsageError
from kartta.estimators.base import MapEstimator
from kartta.estimators.inputs import checked_rows
from kartta.estimators.layer import KohonenLayer
from kartta.grid import Grid

Model = KohonenLayer | MapEstimator | Atlas
Rows = Any  # an array or a DataFrame for an estimator; a table or its path for an atlas


def layer_of(model: Model | Grid) -> KohonenLayer:
    estimator = model.som if isinstance(model, Atlas) else model
    if not isinstance(estimator, KohonenLayer | MapEstimator):
        hint = "; pass pipeline[-1], and as X pipeline[:-1].transform(X)" * isinstance(model, Pipeline)
        raise UsageError(f"This picture needs a fitted SOM or an Atlas, not a {type(model).__name__}{hint}.")
    check_is_fitted(estimator)
    return estimator if isinstance(estimator, KohonenLayer) else estimator.som_


def grid_of(model: Model | Grid) -> Grid:
    return model if isinstance(model, Grid) else layer_of(model).grid_


def atlas_of(model: Model | Grid, otherwise: str) -> Atlas:
    if not isinstance(model, Atlas):
        raise UsageError(f"Only an Atlas holds this; with a {type(model).__name__}, {otherwise}.")
    return model


def sample_of(model: Any, otherwise: str) -> RowSample:
    sample = atlas_of(model, otherwise).sample
    if sample is None:
        raise UsageError(f"A loaded atlas holds no rows; {otherwise}, and the rows as X.")
    return sample


def coloring_of(atlas: Atlas, column: str) -> Coloring:
    """A column as it may be drawn: one that is neither trained on nor a label is pooled, as in the report."""
    coloring = atlas.coloring(column)
    private = any(
        coloring is each for name, each in atlas.colorings.items() if name not in atlas.roles.labels
    )
    return as_drawn(coloring, atlas.som.weights_) if private else coloring


def weights_of(model: Model) -> np.ndarray:
    """The units' weights, in an atlas's original units."""
    return model.weights.to_numpy() if isinstance(model, Atlas) else layer_of(model).weights_


def names_of(model: Model, names: Sequence[object] | None = None) -> list[str]:
    """The names given, or those of the columns that the model was trained on."""
    layer = layer_of(model)
    own = model.features if isinstance(model, Atlas) else getattr(model, "feature_names_in_", None)
    return column_names(own if names is None else names, layer.weights_.shape[1])


def column_names(names: Sequence[object] | None, n_columns: int) -> list[str]:
    if names is None:
        return [f"Column {index}" for index in range(n_columns)]
    if len(names) != n_columns:
        raise UsageError(f"names must hold one name for each of {n_columns} columns, not {len(names)}.")
    return [str(name) for name in names]


def index_of(column: object, names: list[str]) -> int:
    """The position of a trained column, given by name or position."""
    if isinstance(column, Integral) and -len(names) <= int(column) < len(names):
        return int(column) % len(names)
    if isinstance(column, str) and column in names:
        return names.index(column)
    near = get_close_matches(str(column), names, n=1)
    hint = f"did you mean {near[0]!r}?" if near else f"give a name or a position up to {len(names) - 1}."
    raise UsageError(f"The map was not trained on a column {column!r}; {hint}")


def winners(model: Model, X: Rows) -> np.ndarray:
    """The winning unit of each row of X, or else of each row that the model was trained on."""
    layer = layer_of(model)
    if X is not None and isinstance(model, MapEstimator):
        X = checked_rows(model, X, reset=False)
    if X is not None:
        return model.assign(X)["unit"].to_numpy() if isinstance(model, Atlas) else layer.predict(X)
    if isinstance(model, Atlas):
        if model.sample is not None and model.sample.complete:
            return model.sample.assigned["unit"].to_numpy()
    elif hasattr(layer, "labels_") and not isinstance(model, OutlierMixin):  # a detector trains on some rows
        return np.asarray(layer.labels_)
    raise UsageError("This map does not hold all its training rows; pass the rows as X.")


def one_each(values: ArrayLike, n: int, things: str) -> np.ndarray:
    """Values as a flat array, if there is one for each of n rows or units."""
    array = np.asarray(values, dtype=object if isinstance(values, list | tuple) else None)
    if array.shape != (n,):
        raise DataError(
            f"There must be one value for each of {n:,} {things}, but the shape is {array.shape}."
        )
    return array


def numbers_in(values: np.ndarray) -> np.ndarray:
    """Values as floats, with NaN for any kind of missing value."""
    try:
        return np.where(isna(values), np.nan, values).astype(float)
    except (TypeError, ValueError):
        raise DataError("These values must be numbers; plot.classes draws text.") from None


def coded(labels: np.ndarray) -> tuple[np.ndarray, list[str]]:
    """Each row's class number, -1 if it has none, and the classes' names in sorted order."""
    codes, levels = factorize(labels, sort=True)
    return codes, [f"{level:.15g}" if isinstance(level, float) else str(level) for level in levels]


def commonest(sizes: np.ndarray, names: Sequence[str], most: int) -> tuple[np.ndarray, list[str]]:
    """New numbers and names for classes, such that the rarest share the last of at most `most`."""
    if len(names) <= most:
        return np.arange(len(names)), list(names)
    kept = np.sort(np.argsort(-sizes, kind="stable")[: most - 1])
    numbers = np.full(len(names), most - 1)
    numbers[kept] = np.arange(most - 1)
    return numbers, [*(names[index] for index in kept), f"{len(names) - len(kept):,} others"]


def row_classes(labels: ArrayLike, n_rows: int, most: int) -> tuple[np.ndarray, list[str]]:
    """Like `coded`, with the rarest classes merged so that there are at most `most`."""
    codes, names = coded(one_each(labels, n_rows, "rows"))
    numbers, names = commonest(np.bincount(codes + 1, minlength=len(names) + 1)[1:], names, most)
    return np.append(numbers, -1)[codes], names


def series_name(values: object) -> str:
    name = getattr(values, "name", None)
    return "" if name is None else str(name)


def refuse_rows_with_name(X: Rows) -> None:
    if X is not None:
        raise UsageError("A column's name stands for the training table; with X, pass the column's values.")
