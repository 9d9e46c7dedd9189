"""The numbers behind the pictures of a series: its time axis, its control chart and its path over the map."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from kartta.analysis.summaries import ratio
from kartta.days import days_of

_N_BINS, _N_WAYPOINTS = 1200, 80
_PAUSE, _NEARBY_STEPS = 20, 11  # a pause is so many times the median of so many steps around it
_MOST_BREAKS, _LONG_PAUSE, _BREAK_WIDTH = 6, 0.1, 0.02  # the last two are shares of the time that is left
LIMIT_HEIGHT = 0.4  # of a control chart
_LEAST_TOP, _HIGHEST_SCORE = 3, 1e30


@dataclass(frozen=True, eq=False)
class TimeAxis:
    """When each row starts and how long it lasts, in days if the times are `dates`.

    A row lasts until the next. Rows with one time share it, and a pause in the record belongs to no row.
    """

    starts: np.ndarray
    durations: np.ndarray
    dates: bool

    @classmethod
    def of(cls, times: np.ndarray) -> "TimeAxis":
        """From dates or numbers that never fall."""
        dates = times.dtype.kind == "M"
        values = pd.Series(days_of(times) if dates else times.astype(float))
        values = values.where(np.isfinite(values)).ffill().bfill().fillna(0)
        moments, firsts, counts = np.unique(values, return_index=True, return_counts=True)
        steps = np.diff(moments) if len(moments) > 1 else np.ones(1)
        mirrored = pd.Series(np.pad(steps, _NEARBY_STEPS // 2, "reflect"))
        usual = mirrored.rolling(_NEARBY_STEPS).median().to_numpy()[_NEARBY_STEPS - 1 :]
        lengths = np.append(np.where(steps > _PAUSE * usual, usual, steps), usual[-1])[: len(moments)]
        durations = (lengths / counts).repeat(counts)
        ranks = np.arange(len(times)) - firsts.repeat(counts)
        return cls(values.to_numpy() + ranks * durations, durations, dates)

    @cached_property
    def sections(self) -> np.ndarray:
        """The start and end of each stretch between the pauses that would crowd the rows off a chart."""
        ends = self.starts + self.durations
        pauses = self.starts[1:] - ends[:-1]
        longest = np.argsort(-pauses, kind="stable")[:_MOST_BREAKS]
        left = ends[-1] - self.starts[0] - pauses[longest].cumsum()
        n_breaks = (np.flatnonzero(pauses[longest] > _LONG_PAUSE * left) + 1).max(initial=0)
        breaks = np.sort(longest[:n_breaks])
        return np.column_stack([self.starts[np.append(0, breaks + 1)], ends[np.append(breaks, -1)]])

    @cached_property
    def knots(self) -> np.ndarray:
        """Where the ends of the sections lie on the axis, from 0 to 1."""
        lengths = np.diff(self.sections).ravel()
        steps = np.column_stack([np.full(len(lengths), _BREAK_WIDTH), lengths / (lengths.sum() or 1)])
        knots = np.append(0, steps.ravel()[1:].cumsum())
        return (knots / (knots[-1] or 1)).reshape(-1, 2)

    def __call__(self, moments: np.ndarray) -> np.ndarray:
        """Where moments lie on the axis, from 0 to 1."""
        return np.interp(moments, self.sections.ravel(), self.knots.ravel())


@dataclass(frozen=True, eq=False)
class ControlChart:
    """A series in up to 1,200 bins of equal time. Each keeps its highest score, so no alarm is lost.

    `bins` has each row's. For each bin, `firsts` and `peaks` are the places of its first and its worst row,
    `edges` its start and end, and `alarmed` whether an episode reaches into it.
    """

    axis: TimeAxis
    bins: np.ndarray
    firsts: np.ndarray
    peaks: np.ndarray
    edges: np.ndarray
    highest: np.ndarray
    medians: np.ndarray
    alarmed: np.ndarray

    @classmethod
    def of(cls, axis: TimeAxis, scores: np.ndarray, spans: np.ndarray) -> "ControlChart":
        """From the scores in time order, and the places at which the episodes start and stop."""
        slots = (axis(axis.starts) * _N_BINS).astype(int).clip(max=_N_BINS - 1)
        _, firsts, bins = np.unique(slots, return_index=True, return_inverse=True)
        lasts, scores = np.append(firsts[1:], len(scores)) - 1, np.minimum(scores, _HIGHEST_SCORE)
        peaks = pd.Series(np.nan_to_num(scores, nan=-1)).groupby(bins).idxmax().to_numpy()
        edges = np.column_stack([axis.starts[firsts], axis.starts[lasts] + axis.durations[lasts]])
        begun = np.searchsorted(spans[:, 0], lasts, side="right")
        over = np.searchsorted(spans[:, 1], firsts, side="right")
        medians = pd.Series(scores).groupby(bins).median().to_numpy()
        return cls(axis, bins, firsts, peaks, edges, scores[peaks], medians, begun > over)

    def shares(self, states: np.ndarray, n_states: int) -> np.ndarray:
        """Each state's share of each bin's time, as states × bins. Rows of state -1 leave the rest."""
        n_bins = len(self.firsts)
        times = np.bincount((states + 1) * n_bins + self.bins, self.axis.durations, (n_states + 1) * n_bins)
        times = times.reshape(-1, n_bins)
        return ratio(times[1:], times.sum(axis=0))


@dataclass(frozen=True)
class ScoreScale:
    """Linear up to the limit of 1 and logarithmic above, so that a wild score does not flatten the rest."""

    top: float

    @classmethod
    def of(cls, scores: np.ndarray) -> "ScoreScale":
        return cls(float(min(np.fmax.reduce(scores, initial=_LEAST_TOP), _HIGHEST_SCORE)))

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        """Heights from 0 to 1."""
        above = np.log(np.clip(scores, 1, self.top)) / np.log(self.top)
        return LIMIT_HEIGHT * np.minimum(scores, 1) + (1 - LIMIT_HEIGHT) * above

    def ticks(self) -> dict[float, str]:
        """Zero, the limit, and up to three round scores above it, with their labels."""
        decades, ticks = int(np.log10(self.top)), {0.0: "0", 1.0: "limit"}
        if decades < 2:
            return ticks | {n: str(n) for n in ((2, 3, 5) if self.top < 10 else (3, 10, 30)) if n <= self.top}
        step = -(-decades // 3)
        return ticks | {10.0**n: f"{10**n:,}" if n < 5 else f"1e{n}" for n in range(step, decades + 1, step)}


def waypoints(units: np.ndarray) -> np.ndarray:
    """A path that can be followed by eye: the units of up to 80 evenly spaced rows."""
    units = units[units >= 0]
    stops = units[np.linspace(0, len(units) - 1, min(len(units), _N_WAYPOINTS)).round().astype(int)]
    return stops[np.diff(stops, prepend=-1) != 0]
