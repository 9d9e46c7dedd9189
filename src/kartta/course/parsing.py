"""Numbers as people type them, in an option or a parameter file."""

import math
import re

from kartta.errors import UsageError
from kartta.wording import option

_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
_MOST_DIGITS = 15


def words(text: str) -> list[str]:
    """Split at spaces and semicolons, and at the commas that cannot be decimal commas."""
    parts = re.sub(r",(?!\S)|[;\[\]()]", " ", text.replace("−", "-")).split()
    return [word for part in parts for word in (part.split(",") if "." in part else [part])]


def is_number(word: str) -> bool:
    return bool(_NUMBER.fullmatch(word)) and math.isfinite(float(word.replace(",", ".")))


def numbers(text: str, what: str) -> list[float]:
    """The numbers in a text, with decimal points or commas. `what` starts the message if one is not."""
    for word in words(text):
        if not is_number(word):
            raise UsageError(f"{what}, but {word[:40]!r} is not a number.")
    return [float(word.replace(",", ".")) for word in words(text)]


def number(text: str, name: str) -> float:
    """The value of an option, with a decimal point or comma."""
    if not is_number(text.strip()):
        raise UsageError(f"{option(name)} must be a number, not {text!r}.")
    return float(text.replace(",", "."))


def point(text: str, names: list[str]) -> list[float]:
    """One value for each name, as `--query` takes them."""
    what = f"{option('query')} must hold {len(names)} numbers ({', '.join(names)}) with spaces between them"
    values = numbers(text, what)
    if len(values) != len(names):
        raise UsageError(f"{what}, but {text!r} holds {len(values)}.")
    return values


def ranges(text: str, name: str) -> list[tuple[float, float]]:
    """Pairs written as in MATLAB: "0 1; 20 80"."""
    what = f'{option(name)} must be a minimum and a larger maximum for each variable, as in "0 1; 20 80"'
    values = numbers(text, what)
    pairs = list(zip(values[::2], values[1::2], strict=False))
    if not values or len(values) % 2 or any(low >= high for low, high in pairs):
        raise UsageError(f"{what}, not {text!r}.")
    return pairs


def spelled(value: float) -> str:
    """A number as it would be typed."""
    return f"{value:.{_MOST_DIGITS}g}"
