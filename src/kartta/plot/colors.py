"""Palettes and colour scales, shared by the figures and the HTML report."""

import colorsys
import math
import statistics
from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.typing import ArrayLike

from kartta.days import days_of, written_dates

INK, MUTED, RULE, EMPTY = "#232323", "#636363", "#d6d6d6", "#ffffff"

# Lightness falls in equal steps of Oklab, so a ramp reads the same in print and to colour-blind eyes.
# None starts at white, which is kept for empty cells.
_RAMPS = {
    "values": "#f6f3c5 #c4e0aa #88cda0 #4fb59f #0699a0 #057b95 #035d8a #173f77 #1f235c",
    "distances": "#faf2d8 #f1d0a0 #eda96d #e2815b #cf595a #ab4066 #822c6b #56235e #301947",
    "counts": "#cfe4f8 #adcced #8eb3e3 #7699d7 #637eca #5763b4 #4d489e #3f327e #311e5f",
}
_GREY_RAMP = "#e8e8e8 #cccccc #b0b0b0 #959595 #7c7c7c #636363 #4b4b4b #343434 #1f1f1f"
# The first seven are Okabe and Ito's colours for colour-blind readers.
_CATEGORIES = (
    "#0072b2 #e69f00 #009e73 #cc79a7 #56b4e9 #d55e00 #f0e442 #4b3a8f #a3d9c0 #7d2a48 #8b9099 #5c5a1e"
)
_GREY_CATEGORIES = "#555555 #cccccc #919191 #373737 #afafaf #737373"
_GOLDEN_RATIO = (1 + 5**0.5) / 2

# A share of the units around the median; the share of a linear ramp below which they are cramped (a normal
# column stays above it); the share that a bend must give them; and how often it may halve its width.
# The middle half has few halvings: in a column of mostly zeros, more would only magnify the map's smoothing.
_BULKS = ((0.5, 0.14, 0.28, 8), (0.8, 0.28, 0.4, 14))
_TICK_ZONES = ((0, 0.1), (0.28, 0.4), (0.6, 0.72), (0.9, 1))
_DATE_STEPS = {"Y": (1000, 500, 200, 100, 50, 20, 10, 5, 2, 1), "M": (6, 3, 1), "D": (14, 7, 2, 1)}
_DATE_STEPS |= {"h": (12, 6, 3, 1), "m": (30, 15, 5, 2, 1), "s": (30, 15, 5, 2, 1)}


def ramp(kind: str = "values", grey: bool = False) -> tuple[str, ...]:
    """Evenly spaced colour stops, light to dark, for "values", "distances" or "counts"."""
    return tuple((_GREY_RAMP if grey else _RAMPS[kind]).split())


def category_colors(n: int, grey: bool = False) -> list[str]:
    """Colours for n clusters or classes. Each keeps its colour whatever n is; greys repeat after six."""
    fixed = (_GREY_CATEGORIES if grey else _CATEGORIES).split()
    return [fixed[i % len(fixed)] if grey or i < len(fixed) else _further_color(i) for i in range(n)]


def ink_on(color: str) -> str:
    """The text colour that reads best on a '#rrggbb' background."""
    light = (np.array(list(bytes.fromhex(color[1:]))) / 255) ** 2.2 @ (0.2126, 0.7152, 0.0722)
    return INK if light > 0.22 else EMPTY


@dataclass(frozen=True)
class Scale:
    """Maps values onto a ramp, from 0 to 1: linearly, or through asinh((value - centre) / width)."""

    low: float
    high: float
    centre: float = 0.0
    width: float = math.inf

    @classmethod
    def of(cls, values: ArrayLike) -> "Scale":
        """Linear, unless extremes would leave most units in one colour; then bent as little as helps."""
        values = np.asarray(values, dtype=float)
        values = values[np.isfinite(values)]
        if not values.size:
            return cls(0, 0)
        low, median, high = np.quantile(values, (0, 0.5, 1)).tolist()
        if high - low <= 1e-12 * max(abs(low), abs(high)):  # rounding noise in a constant column
            return cls(median, median)
        linear = cls(low, high, median)
        bent = [cls(low, high, median, (high - low) / 2**halvings) for halvings in range(1, 15)]
        for share, cramped, roomy, halvings in _BULKS:
            bulk = np.quantile(values, (0.5 - share / 2, 0.5 + share / 2))
            if is_cramped := np.ptp(linear(bulk)) < cramped:
                for scale in bent[:halvings]:
                    if np.ptp(scale(bulk)) >= roomy:
                        return scale
        # If nearly all units are equal, a mild bend shows the rest, unless they take only a few values.
        return bent[4] if is_cramped and len(np.unique(values)) > 5 else linear

    @property
    def linear(self) -> bool:
        return self.width == math.inf

    def __call__(self, values: ArrayLike) -> np.ndarray:
        """Where values lie on the ramp. NaN stays NaN, and a constant column lies at 0."""
        start, end = self._bend((self.low, self.high))
        return np.clip((self._bend(values) - start) / (end - start or math.inf), 0, 1)

    def inverse(self, fractions: ArrayLike) -> np.ndarray:
        """The values at places on the ramp."""
        start, end = self._bend((self.low, self.high))
        bent = start + np.asarray(fractions, dtype=float) * (end - start)
        return self.centre + (bent if self.linear else self.width * np.sinh(bent))

    def ticks(self, whole: bool = False) -> list[tuple[float, str]]:
        """Two to five round values along the ramp, with short labels; `whole` keeps to whole numbers."""
        if self.low == self.high:
            return [(self.low, f"{self.low:.6g}")]
        if self.linear:
            slack = (self.high - self.low) / 200
            values = _round_values(self.low - slack, self.high + slack, least=3)
            values = values if len(values) <= 5 else values[::2]
        else:
            slack = self.width / 50  # so that a column that all but reaches 0 has its tick there
            zones = self.inverse(_TICK_ZONES) + np.array([(-slack, 0), (0, 0), (0, 0), (0, 0)])
            values = [
                statistics.median_low(_round_values(low, high, least=1)) for low, high in zones.tolist()
            ]
        values = [value for value in values if value.is_integer() or not whole]
        return list(zip(values, _labels(values), strict=True))

    def _bend(self, values: ArrayLike) -> np.ndarray:
        offsets = np.asarray(values, dtype=float) - self.centre
        return offsets if self.linear else np.arcsinh(offsets / self.width)


class DateScale(Scale):
    """A scale over days since 1970-01-01, whose ticks are dates."""

    def ticks(self, whole: bool = False) -> list[tuple[float, str]]:
        """Round years, months, days or times along the ramp; on a bent one, its ends and its middle."""
        ends = np.rint(np.array([self.low, self.high]) * 86_400).astype("datetime64[s]")
        for unit, steps in _DATE_STEPS.items() if self.linear else ():
            first, last = ends.astype(f"datetime64[{unit}]").astype(np.int64).tolist()
            for step in steps:
                start = first - (first + 1970 * (unit == "Y")) % step
                moments = np.arange(start, last + 1, step).astype(f"datetime64[{unit}]")
                if len(moments := moments[moments >= ends[0]]) >= 3:
                    moments = moments[:: 1 + (len(moments) > 5)]
                    texts = np.datetime_as_string(moments, "m" if unit == "h" else None).tolist()
                    if len({text[:10] for text in texts}) == 1:  # times of one day
                        texts = [text[11:] for text in texts]
                    return list(
                        zip(days_of(moments).tolist(), [t.replace("T", " ") for t in texts], strict=True)
                    )
        days = np.unique(self.inverse([0, 0.5, 1]))
        return list(zip(days.tolist(), written_dates(days), strict=True))


def _further_color(index: int) -> str:
    channels = colorsys.hls_to_rgb(index * _GOLDEN_RATIO % 1, (0.3, 0.75, 0.55)[index % 3], 0.5)
    return "#" + bytes(round(255 * channel) for channel in channels).hex()


def _round_values(low: float, high: float, least: int) -> list[float]:
    """The multiples of the largest round step that has at least so many between two values."""
    # MaxNLocator would do, but every `kartta fit` would then wait for matplotlib to load.
    top = math.ceil(math.log10(high - low))
    for exponent, digit in product(range(top, top - 3, -1), (5, 2, 1)):
        step = digit * 10.0**exponent
        counts = range(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1)
        if len(counts) >= least:
            break
    return [float(f"{count * digit}e{exponent}") for count in counts]


def _labels(values: list[float]) -> list[str]:
    """The shortest exact form of each round value, with k, M and G once they grow long."""
    abbreviate = max(map(abs, values), default=0) >= 10_000
    labels = []
    for value in values:
        forms = [f"{value:.14g}", np.format_float_scientific(value, trim="-", exp_digits=1).replace("+", "")]
        label = forms[0] if "e" not in forms[0] and len(forms[0]) <= max(7, len(forms[1])) else forms[1]
        for size, suffix in ((1e3, "k"), (1e6, "M"), (1e9, "G")):
            if abbreviate and size <= abs(value) < 1000 * size:
                label = min(f"{value / size:.14g}{suffix}", forms[0], key=len)
        labels.append(label.replace("-", "−"))
    return labels
