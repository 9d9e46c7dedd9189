"""A stretch of training, and how its radius and rate change."""

from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from kartta.errors import UsageError
from kartta.options import check_choice, check_count, check_number
from kartta.training.neighborhood import NEIGHBORHOODS

METHODS = ("batch", "online")
DECAYS = ("linear", "geometric", "inverse")
ORDERS = ("shuffle", "random", "sequential")
Span = float | tuple[float, float]


@dataclass(frozen=True, kw_only=True)
class Phase:
    """A stretch of training. What is left as None comes from the estimator or from the data.

    Parameters
    ----------
    epochs : int, optional
        The length in passes over the rows.
    steps : int, optional
        The length in single rows instead, which makes the phase online.
    radius : float or (float, float), optional
        In grid units: one value, or the first and the last.
    learning_rate : float or (float, float), optional
        Likewise, from 0 to 1. In a batch phase it is the share of the way to the smoothed means that an epoch
        goes, by default all of it.
    decay : {"linear", "geometric", "inverse"}, optional
        How both get from first to last; "inverse" is as 1/t. By default geometric in batch and linear online,
        and always linear from or to 0.
    order : {"shuffle", "random", "sequential"}, default="shuffle"
        Of the rows online: passes in fresh random order, draws with replacement, or as they stand.
    neighborhood : {"gaussian", "cut-gaussian", "bubble", "winner-and-half", "winner"}, optional
        How a winner's pull falls off across the grid.
    method : {"batch", "online"}, optional
        Update once an epoch, or after each row.

    Examples
    --------
    >>> ordering = Phase(epochs=10, radius=(4, 1), decay="geometric")
    >>> ordering.radius_at(np.array([0, 0.5, 1]))
    array([4., 2., 1.])
    """

    epochs: int | None = None
    steps: int | None = None
    radius: Span | None = None
    learning_rate: Span | None = None
    decay: str | None = None
    order: str = "shuffle"
    neighborhood: str | None = None
    method: str | None = None

    def __post_init__(self) -> None:
        if self.steps is not None and (self.epochs is not None or self.method == "batch"):
            raise UsageError("A phase of single steps is online, and takes no epochs.")
        for name in ("epochs", "steps"):
            if getattr(self, name) is not None:
                check_count(name, getattr(self, name), least=0)
        for name, most in (("radius", np.inf), ("learning_rate", 1)):
            if getattr(self, name) is not None:
                object.__setattr__(self, name, _checked_span(name, getattr(self, name), most))
        check_choice("order", self.order, ORDERS)
        for name, choices in (("decay", DECAYS), ("neighborhood", NEIGHBORHOODS), ("method", METHODS)):
            if getattr(self, name) is not None:
                check_choice(name, getattr(self, name), choices)

    def completed_by(self, defaults: "Phase") -> "Phase":
        """This phase, with what it leaves open taken from `defaults`.

        Parameters
        ----------
        defaults : Phase
            The source of the missing values.

        Returns
        -------
        Phase
            A new phase.
        """
        missing = {f.name: getattr(defaults, f.name) for f in fields(self) if getattr(self, f.name) is None}
        if self.steps is not None:
            missing |= {"epochs": None, "method": "online"}
        return replace(self, **missing)

    def radius_at(self, progress: np.ndarray) -> np.ndarray:
        """The radius at some points of the phase.

        Parameters
        ----------
        progress : ndarray
            From 0 at the first update to 1 at the last.

        Returns
        -------
        ndarray
            In the shape of `progress`.
        """
        return self._between(self.radius, progress)

    def rate_at(self, progress: np.ndarray) -> np.ndarray:
        """The learning rate at some points of the phase.

        Parameters
        ----------
        progress : ndarray
            From 0 at the first update to 1 at the last.

        Returns
        -------
        ndarray
            In the shape of `progress`.
        """
        return self._between(self.learning_rate, progress)

    def _between(self, span: Any, progress: np.ndarray) -> np.ndarray:
        start, end = span
        if self.decay == "linear" or start == end or min(start, end) == 0:
            return start + (end - start) * progress
        if self.decay == "inverse":
            return 1 / ((1 - progress) / start + progress / end)
        return np.where(progress < 1, start * np.exp(np.log(end / start) * progress), end)


def _checked_span(name: str, span: Any, most: float) -> tuple[float, float]:
    ends = tuple(span) if isinstance(span, tuple | list | np.ndarray) else (span, span)
    if len(ends) != 2:
        raise UsageError(f"{name} must be one number or (start, end), not {span!r}.")
    for end in ends:
        check_number(name, end, most)
    return float(ends[0]), float(ends[1])
