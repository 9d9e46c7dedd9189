"""The words that the schema is written in. A codec writes a value into a document, and checks it on reading.

A name among the axes of an array or list stands for a size, which must be the same throughout its record
and the records inside it.
"""

import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

Sizes = dict[str, int]


class Codec(NamedTuple):
    """`read` raises ValueError, TypeError or LookupError on what `write` cannot have written."""

    write: Callable[[Any], Any]
    read: Callable[[Any, Sizes], Any]
    attribute: str = ""

    def at(self, attribute: str) -> "Codec":
        """For a key whose attribute has another name. This lets code be renamed while files stay."""
        return self._replace(attribute=attribute)

    def where(self, holds: Callable[[Any], object]) -> "Codec":
        """The same codec, which reads only values that pass a test."""
        return self._replace(read=lambda saved, sizes: _checked(self.read(saved, sizes), holds))


def _checked(value: Any, holds: Callable[[Any], object]) -> Any:
    if not holds(value):
        raise ValueError(value)
    return value


def _fits(axes: Iterable[str | int], shape: tuple[int, ...], sizes: Sizes) -> bool:
    pairs = zip(axes, shape, strict=True)
    return all(n == (sizes.setdefault(axis, n) if isinstance(axis, str) else axis) for axis, n in pairs)


def _plain(kind: type) -> Codec:
    return Codec(kind, lambda saved, _: saved).where(lambda saved: type(saved) is kind)


TEXT, FLAG, COUNT = _plain(str), _plain(bool), _plain(int).where(lambda count: count >= 0)
NUMBER = Codec(  # JSON has no NaN
    lambda number: None if math.isnan(number) else float(number),
    lambda saved, _: math.nan if saved is None else float(saved),
)


def choice(values: Iterable[str]) -> Codec:
    """One of some strings, or of the members of a `StrEnum`."""
    return Codec(str, lambda saved, _: {str(value): value for value in values}[saved])


def array(*axes: str | int, finite: bool = True) -> Codec:
    """An array with these axes."""
    codec = Codec(np.asarray, lambda saved, sizes: _checked(saved, lambda _: _fits(axes, saved.shape, sizes)))
    return codec.where(lambda values: np.isfinite(values).all()) if finite else codec


def optional(codec: Codec) -> Codec:
    """A value or None."""
    return Codec(
        lambda value: None if value is None else codec.write(value),
        lambda saved, sizes: None if saved is None else codec.read(saved, sizes),
    )


def sequence(codec: Codec, axis: str = "", kind: type = list) -> Codec:
    """A list, whose length may be an axis."""

    def read(saved: list, sizes: Sizes) -> Any:
        _checked(saved, lambda _: type(saved) is list and (not axis or _fits([axis], (len(saved),), sizes)))
        return kind(codec.read(entry, sizes) for entry in saved)

    return Codec(lambda values: list(map(codec.write, values)), read)


def mapping(keys: Codec, values: Codec) -> Codec:
    """A dict as a list of pairs, so that its keys may be numbers, or any text of the user's."""
    return Codec(
        lambda pairs: [[keys.write(key), values.write(value)] for key, value in pairs.items()],
        lambda saved, sizes: {keys.read(key, sizes): values.read(value, sizes) for key, value in saved},
    )


def record(make: Callable[..., Any], /, **keys: Codec) -> Codec:
    """An object with these keys, from the attributes or items of a value, and to the keywords of `make`."""

    def write(value: Any) -> dict[str, Any]:
        get = value.__getitem__ if isinstance(value, Mapping) else value.__getattribute__
        return {key: codec.write(get(codec.attribute or key)) for key, codec in keys.items()}

    def read(saved: dict[str, Any], sizes: Sizes) -> Any:
        own = dict(sizes)
        return make(**{codec.attribute or key: codec.read(saved[key], own) for key, codec in keys.items()})

    return Codec(write, read)


def one_of(**kinds: tuple[type, Codec]) -> Codec:
    """One of several records, told apart by the key "kind"."""
    names = {cls: name for name, (cls, _) in kinds.items()}
    return Codec(
        lambda value: {"kind": names[type(value)], **kinds[names[type(value)]][1].write(value)},
        lambda saved, sizes: kinds[saved["kind"]][1].read(saved, sizes),
    )
