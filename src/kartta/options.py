"""Checks that turn an impossible option into one clear sentence."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

from kartta.errors import UsageError

# Here, since the command's help lists them without loading the analysis.
CLUSTER_METHODS = ("density", "ward", "kmeans", "average")


def check_choice(name: str, value: Any, choices: Collection[Any]) -> None:
    """Refuse a value that is not among `choices`."""
    if not any(isinstance(value, type(choice)) and value == choice for choice in choices):
        raise UsageError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")


def check_count(name: str, value: Any, least: int = 1) -> None:
    """Refuse anything but a whole number of at least `least`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise UsageError(f"{name} must be a whole number of at least {least}, not {value!r}.")


def check_number(name: str, value: Any, most: float = math.inf) -> None:
    """Refuse anything but a finite number from 0 to `most`."""
    if not isinstance(value, Real) or not math.isfinite(value) or not 0 <= float(value) <= most:
        allowed = "of at least 0" if most == math.inf else f"from 0 to {most:g}"
        raise UsageError(f"{name} must be a finite number {allowed}, not {value!r}.")


def check_positive(name: str, value: Any, most: float = math.inf) -> None:
    """As `check_number`, but refuse 0 too."""
    check_number(name, value, most)
    if value == 0:
        raise UsageError(f"{name} must be more than 0.")
