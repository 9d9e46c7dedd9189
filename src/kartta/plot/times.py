"""The labels of a time axis, for the figures and the HTML report."""

import numpy as np

from kartta.analysis.charts import TimeAxis
from kartta.plot.colors import DateScale, Scale


def time_ticks(axis: TimeAxis, letters: int) -> list[tuple[float, str]]:
    """Round moments and their labels, as many as stand apart on an axis that is so many letters wide."""
    ticks: list[tuple[float, str]] = []
    taken = -np.inf
    for start, end in axis.sections.tolist():
        for moment, text in (DateScale if axis.dates else Scale)(start, end).ticks():
            if len(axis.sections) > 1 and axis.dates and "-" not in text:  # the day differs between sections
                text = f"{np.datetime64(int(np.floor(moment)), 'D')} {text}"
            middle = np.clip(letters * axis(np.array(moment)), len(text) / 2, letters - len(text) / 2)
            if middle - len(text) / 2 > taken:
                ticks.append((moment, text))
                taken = middle + len(text) / 2 + 2
    return ticks
