"""Values that cannot be changed in place, and still pass for the arrays, lists and dicts that they were."""

from collections.abc import Callable, Iterable
from copy import copy
from dataclasses import dataclass, is_dataclass
from functools import cached_property, wraps
from typing import Any, NoReturn, TypeVar

import numpy as np

from kartta.estimators.objects import is_a

T = TypeVar("T")


def _refuse(*_: object, **__: object) -> NoReturn:
    raise TypeError("An atlas never changes; work on a copy.")


class FrozenList(list):
    """Unlike a tuple, it equals a list and selects the columns of a DataFrame."""

    __setitem__ = __delitem__ = __iadd__ = __imul__ = _refuse
    append = extend = insert = pop = remove = clear = sort = reverse = _refuse

    def __reduce__(self) -> tuple:
        return FrozenList, (list(self),)


class FrozenDict(dict):
    """Unlike a mapping proxy, it can be pickled and written as JSON."""

    __setitem__ = __delitem__ = __ior__ = pop = popitem = clear = update = setdefault = _refuse

    def __reduce__(self) -> tuple:
        return FrozenDict, (dict(self),)


def frozen(value: Any) -> Any:
    """The value, with all that it holds read-only. Arrays and the objects around them are not copied."""
    if isinstance(value, str | int | float):  # a wide table has very many
        return value
    if isinstance(value, np.ndarray):
        value.flags.writeable = False
    elif isinstance(value, dict):
        return FrozenDict({key: frozen(entry) for key, entry in value.items()})
    elif isinstance(value, list):
        return FrozenList(map(frozen, value))
    elif isinstance(value, tuple):
        return getattr(value, "_make", tuple)(map(frozen, value))
    elif is_a(value, "sklearn.base", "BaseEstimator"):
        # A callback is the user's own object, and may keep a log.
        vars(value).update(frozen({name: part for name, part in vars(value).items() if name != "callback"}))
    elif is_dataclass(value) and not isinstance(value, Immutable):
        vars(value).update(frozen(vars(value)))
    return value


@dataclass
class _CopiedOnRead:
    name: str

    def __get__(self, instance: object, owner: type) -> Any:
        if instance is None:
            raise AttributeError(self.name)  # tells dataclass that the field has no default
        return copy(vars(instance)[self.name])

    def __set__(self, instance: object, value: Any) -> None:
        vars(instance)[self.name] = value


class Immutable:
    """The base of a frozen dataclass whose contents are frozen too, also after pickling.

    A DataFrame cannot be frozen, so each reader of a field in `copied` gets a copy.
    """

    def __init_subclass__(cls, copied: Iterable[str] = ()) -> None:
        for name in copied:
            setattr(cls, name, _CopiedOnRead(name))

    def __post_init__(self) -> None:
        self.__setstate__(vars(self))

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(frozen(state))


def frozen_property(method: Callable[[Any], T]) -> cached_property[T]:
    """A cached property whose value is read-only."""
    return cached_property(wraps(method)(lambda self: frozen(method(self))))
