"""Fill values such as 1e20, one of which is enough to drag every unit away from the data."""

import numpy as np

from kartta.engine import AnySource, Source
from kartta.errors import DataError

_SIZES = np.finfo(float).tiny, 1e12, 1e19, np.inf  # the bounds of ordinary values, a gap, and fill values
_DRAGGED = 1e9  # a weight that one fill value gives among ten billion rows


def refuse_fill_values(source: AnySource, weights: np.ndarray) -> None:
    """Refuse a map that a fill value has dragged. Its weights tell which columns are worth a pass."""
    suspects = np.flatnonzero(np.abs(weights).max(axis=0) > _DRAGGED)
    if not len(suspects):
        return
    for column, (ordinary, between, fills) in zip(suspects, source.add_up(_sizes, suspects), strict=True):
        if ordinary and fills and not between:
            raise DataError(
                f"The data holds a fill value such as 1e20 in column {column}; use NaN for a missing value."
            )


def _sizes(part: Source, columns: np.ndarray) -> np.ndarray:
    """For each column, how many values lie between each two of `_SIZES`."""
    reached = np.zeros((len(columns), len(_SIZES)))
    for rows, row_weights in part.blocks():
        sizes = np.abs(rows[:, columns][row_weights > 0])
        reached += np.transpose([np.count_nonzero(sizes >= bound, axis=0) for bound in _SIZES])
    return -np.diff(reached)
