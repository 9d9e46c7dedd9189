"""`mapminmax`: each input onto one range, and back."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from kartta.course.matlab.arrays import as_rows, matrix, minmax
from kartta.errors import UsageError


class MinMax(NamedTuple):
    """The range of each input, and the range that it was mapped to."""

    xmin: np.ndarray
    xmax: np.ndarray
    ymin: float
    ymax: float


def mapminmax(X: ArrayLike, ymin: Any = -1, ymax: Any = 1) -> Any:
    """Map each row to the range from `ymin` to `ymax`. A constant row stays as it is.

    ``mapminmax("apply", X, PS)`` maps new samples in the same way, and ``mapminmax("reverse", Y, PS)``
    gives back the original units.

    Parameters
    ----------
    X : array-like of shape (n_inputs, n_samples), "apply" or "reverse"
        Samples, one to a column.
    ymin : float, default=-1
        Where a row's least value goes. After "apply" or "reverse", the samples.
    ymax : float, default=1
        Where its greatest value goes. After "apply" or "reverse", the settings.

    Returns
    -------
    Y : ndarray of shape (n_inputs, n_samples)
        The mapped samples.
    PS : MinMax
        The settings. "apply" and "reverse" return `Y` alone.

    Examples
    --------
    >>> from kartta.course.matlab import mapminmax
    >>> [Y, PS] = mapminmax("[10 20 30]")
    >>> Y.tolist(), mapminmax("reverse", 0.5, PS).tolist()
    ([[-1.0, 0.0, 1.0]], [[25.0]])
    """
    if isinstance(X, str) and X in ("apply", "reverse"):
        if not isinstance(ymax, MinMax):
            raise UsageError(f"mapminmax({X!r}, X, PS) needs the PS of [Y, PS] = mapminmax(X).")
        return _mapped(ymin, ymax, back=X == "reverse")
    if not ymin < ymax:
        raise UsageError(f"ymin must be less than ymax, but they are {ymin} and {ymax}.")
    values = matrix(X, "X")
    xmin, xmax = minmax(values).T
    settings = MinMax(xmin, xmax, ymin, ymax)
    return _mapped(values, settings, back=False), settings


def _mapped(X: ArrayLike, to: MinMax, back: bool) -> np.ndarray:
    rows, varies = as_rows(X, len(to.xmin)), to.xmax > to.xmin
    old, new = np.where(varies, to.xmax - to.xmin, 1), to.ymax - to.ymin
    mapped = (rows - to.ymin) / new * old + to.xmin if back else (rows - to.xmin) / old * new + to.ymin
    return np.where(varies, mapped, rows).T
