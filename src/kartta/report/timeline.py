"""A series as the page shows it: the control chart, the episodes with their traces, and the states."""

import base64
from typing import Any

import numpy as np
import pandas as pd

from kartta.analysis.charts import LIMIT_HEIGHT, ScoreScale, TimeAxis
from kartta.atlas import Atlas
from kartta.atlas.timeline import Timeline, Trace
from kartta.plot.colors import DateScale, Scale
from kartta.plot.times import time_ticks
from kartta.report.page import number

_MOST_VISIT_BITS, _MOST_NEXT = 4_000_000, 4
_WIDE, _NARROW = 80, 44  # letters across a chart on a desktop and on a phone
_WIDTH, _HEIGHT = 10_000, 1000  # of a chart, in the whole numbers that the scripts draw


def series_for_script(atlas: Atlas, timeline: Timeline, cuts: list[Atlas]) -> dict[str, Any]:
    """The bins of the chart, and the episodes that have traces."""
    chart, scale = timeline.chart, ScoreScale.of(timeline.chart.highest)
    sizes = np.diff(chart.firsts, append=len(chart.bins))
    shares = {
        cut.n_clusters: chart.shares(timeline.states(cut.unit_clusters), cut.n_clusters) for cut in cuts
    }
    return {
        "size": [_WIDTH, _HEIGHT],
        "limit": _HEIGHT * LIMIT_HEIGHT,
        "axis": _axis(chart.axis),
        "ticks": _score_ticks(scale),
        "edges": _whole(chart.axis(chart.edges), _WIDTH),
        "highest": _whole(scale(chart.highest), _HEIGHT),
        "medians": _whole(scale(chart.medians), _HEIGHT),
        "alarmed": chart.alarmed.astype(int),
        "sizes": sizes,
        "scores": list(map(number, chart.highest)),
        "times": timeline.written_times(chart.peaks),
        "units": timeline.units[chart.peaks],
        "shares": {k: _whole(each, 100) for k, each in shares.items()},
        "visits": _visits(timeline, atlas.grid.n_units),
        "path": timeline.path(),
        "episodes": {n + 1: _episode(atlas, timeline, n) for n in timeline.traces},
        "largest": timeline.largest + 1 if timeline.traces else None,
    }


def series_for_template(timeline: Timeline, cuts: list[Atlas]) -> dict[str, Any]:
    """The period, the episodes that have traces, and each cut's states."""
    listed = timeline.episodes.iloc[list(timeline.traces)]
    first, last = (timeline.written_times(at) for at in (timeline.spans[listed.index] - (0, 1)).T)
    episodes = listed.assign(start=first, end=last)
    return {
        "column": timeline.column,
        "period": timeline.written_times(np.array([0, -1])),
        "n_episodes": len(timeline.spans),
        "episodes": episodes.to_dict("records"),
        "largest": episodes.loc[timeline.largest].to_dict() if len(episodes) else None,
        "is_binned": len(timeline.chart.firsts) < len(timeline.times),
        "has_breaks": len(timeline.chart.axis.sections) > 1,
        "states": {cut.n_clusters: _states(timeline.state_table(cut.unit_clusters)) for cut in cuts},
    }


def peak_rows(timeline: Timeline) -> np.ndarray:
    """Where the worst row of each listed episode stands in the table."""
    spans = timeline.spans[list(timeline.traces)]
    return timeline.positions[[a + np.nanargmax(timeline.scores[a:b]) for a, b in spans]]


def episodes_of(timeline: Timeline, positions: list[int]) -> np.ndarray:
    """The episode of each of some rows of the table, or 0."""
    numbers = np.zeros(len(timeline.positions), int)
    for n, (start, stop) in enumerate(timeline.spans.tolist(), start=1):
        numbers[timeline.positions[start:stop]] = n
    return numbers[positions]


def _episode(atlas: Atlas, timeline: Timeline, n: int) -> dict[str, Any]:
    (start, stop), (places, axis, during) = timeline.spans[n], timeline.around(n)
    scores, units = timeline.scores[places], timeline.units[start:stop]
    scale = ScoreScale.of(scores)
    return {
        "length": stop - start,
        "bins": timeline.chart.bins[[start, stop - 1]],
        "cells": np.unique(units[units >= 0]),
        "path": timeline.path(n),
        "axis": _axis(axis),
        "at": _whole(axis(axis.starts), _WIDTH),
        "during": _whole(axis(during), _WIDTH),
        "scores": _whole(scale(scores), _HEIGHT),
        "ticks": _score_ticks(scale),
        "traces": [_trace(trace, trace.column in atlas.preprocessor.dates) for trace in timeline.traces[n]],
    }


def _trace(trace: Trace, dates: bool) -> dict[str, Any]:
    values = np.array([trace.observed, trace.expected])
    reach = Scale.of(values)
    scale = (DateScale if dates else Scale)(reach.low, reach.high)
    observed, expected = _whole(scale(values), _HEIGHT)
    return {
        "name": trace.column,
        "byCell": trace.by_cell,
        "observed": observed,
        "expected": expected,
        "ticks": [(round(float(scale(value)), 3), text) for value, text in scale.ticks()],
    }


def _axis(axis: TimeAxis) -> dict[str, Any]:
    ticks = {
        name: [(round(float(axis(np.array(moment))), 4), text) for moment, text in time_ticks(axis, letters)]
        for name, letters in (("wide", _WIDE), ("narrow", _NARROW))
    }
    return ticks | {"breaks": _whole(axis.knots.ravel()[1:-1].reshape(-1, 2), _WIDTH)}


def _score_ticks(scale: ScoreScale) -> list[tuple[float, str]]:
    return [(round(float(scale(np.array(n))), 3), text) for n, text in scale.ticks().items()]


def _whole(fractions: np.ndarray, size: int) -> np.ndarray:
    """Fractions of a size as whole numbers, with -1 for NaN."""
    return np.nan_to_num(size * fractions, nan=-1).round().astype(int)


def _visits(timeline: Timeline, n_units: int) -> dict[str, Any]:
    """A bit for each cell and each `stride` of bins: whether a row lies in both."""
    n_bins, placed = len(timeline.chart.firsts), timeline.units >= 0
    stride = -(-n_units * n_bins // _MOST_VISIT_BITS)
    bits = np.zeros((n_units, -(-n_bins // stride)), bool)
    bits[timeline.units[placed], timeline.chart.bins[placed] // stride] = True
    return {"stride": stride, "bits": base64.b64encode(np.packbits(bits, axis=1).tobytes()).decode()}


def _states(table: pd.DataFrame) -> list[dict[str, Any]]:
    """Each state with its commonest next ones, and the number of its other moves."""
    states = table[["cluster", "rows", "time_share", "visits"]].to_dict("records")
    for state, moves in zip(states, table.filter(regex="^to_").to_numpy(), strict=True):
        commonest = np.argsort(-moves, kind="stable")[:_MOST_NEXT]
        state["next"] = [(n, moves[n]) for n in commonest if moves[n]]
        state["other_moves"] = moves.sum() - moves[commonest].sum()
    return states
