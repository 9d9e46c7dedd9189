"""The shell of every page that kartta writes: one file, escaped by default, with no network."""

import base64
import json
import math
from functools import cache
from typing import Any

import numpy as np
from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from kartta import __version__
from kartta.atlas.export import plain
from kartta.days import written_dates
from kartta.wording import written_apart


def render(package: str, template: str, **context: Any) -> str:
    """Fill a template from the `templates` folder of a package. It may extend "page.html"."""
    return _environment(package).get_template(template).render(context)


def number(value: float | None, digits: int = 3) -> str:
    """A number for reading: all of its whole part, and decimals up to `digits` significant ones."""
    if value is None or not math.isfinite(value):
        return "–"
    if value and not 1e-4 <= abs(value) < 1e15:
        text = f"{value:.{digits}g}"
    elif abs(value) >= 10 ** (digits - 1):
        text = f"{value:,.0f}"
    else:
        text = np.format_float_positional(float(value) + 0.0, digits, fractional=False, trim="-")
    return text.replace("-", "−")


def numbers_apart(first: float, second: float, dates: bool = False) -> list[str]:
    """Two numbers, or days as dates, with digits enough to show how they differ."""
    if dates:
        return [text or "–" for text in written_dates([first, second])]
    if math.isnan(first + second):
        return [number(first), number(second)]
    texts = written_apart(first, second)
    is_long = [text.lstrip("-").isdigit() and abs(int(text)) >= 10_000 for text in texts]
    return [
        (f"{int(text):,}" if long else text).replace("-", "−")
        for text, long in zip(texts, is_long, strict=True)
    ]


def percent(share: float) -> str:
    """A share in whole percents, which reads 0% only for none and 100% only for all."""
    if 0 < share < 0.005 or 0.995 <= share < 1:
        return "<1%" if share < 0.5 else ">99%"
    return f"{share:.0%}"


@cache
def _environment(package: str) -> Environment:
    loader = ChoiceLoader([PackageLoader(package), PackageLoader("kartta.report")])
    environment = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.globals["version"] = __version__
    environment.globals["inline"] = lambda name: Markup(loader.get_source(environment, name)[0])
    environment.filters.update(number=number, percent=percent, data_uri=_data_uri, tojson=_script_json)
    return environment


def _data_uri(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode('ascii')}"


def _script_json(data: Any) -> Markup:
    """JSON for the inside of a script element, which nothing without a "<" can end."""
    text = json.dumps(plain(data), ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    return Markup(text.replace("<", "\\u003c"))
