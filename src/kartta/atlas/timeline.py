"""A table's rows in time order: their scores, their episodes, and the states that they pass through."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from kartta.analysis.charts import ControlChart, TimeAxis, waypoints
from kartta.analysis.episodes import episode_sizes, places_around, state_moves
from kartta.atlas.immutable import Immutable


class Trace(NamedTuple):
    """One column around an episode, in original units, at some places of the timeline."""

    column: str
    places: np.ndarray
    observed: np.ndarray
    expected: np.ndarray
    by_cell: bool  # whether `expected` is the weight of each row's unit, or follows from the other columns


@dataclass(frozen=True, eq=False)
class Timeline(Immutable, copied=["episodes"]):
    """Every row of a table, in time order. A row's number in this order is its place.

    Attributes
    ----------
    column : str
        The name of the time column.
    times : ndarray of shape (n_rows,)
        Dates or numbers, which never fall.
    positions : ndarray of shape (n_rows,)
        Where each row stands in the table, from 0.
    scores : ndarray of shape (n_rows,)
        Over 1 for a novel row; NaN for an unassigned one.
    units : ndarray of shape (n_rows,)
        Each row's unit, or -1.
    episodes : DataFrame
        Each stretch of novel rows: its `start`, `end`, `length` in rows, `peak` score, `peak_time`, the
        `columns` responsible and the `reason` at the peak.
    spans : ndarray of shape (n_episodes, 2)
        The place of each one's first row, and of the row after its last.
    traces : dict of int to list of Trace
        For the 100 largest episodes, the columns responsible against their expected values.
    in_utc : bool
        Whether the times had a zone, and so are now in UTC.
    """

    column: str
    times: np.ndarray
    positions: np.ndarray
    scores: np.ndarray
    units: np.ndarray
    episodes: pd.DataFrame
    spans: np.ndarray
    traces: dict[int, list[Trace]]
    in_utc: bool = False

    @property
    def label(self) -> str:
        """The title of a time axis."""
        return self.column + " (UTC)" * self.in_utc

    @cached_property
    def chart(self) -> ControlChart:
        """The scores in bins of time, as the report and the plots draw them."""
        return ControlChart.of(TimeAxis.of(self.times), self.scores, self.spans)

    @cached_property
    def by_size(self) -> np.ndarray:
        """The episodes' rows in `episodes`, the largest by length and score first."""
        return np.argsort(-episode_sizes(self.scores, self.spans), kind="stable")

    @property
    def largest(self) -> int:
        """The first of `by_size`; -1 if there is no episode."""
        return int(self.by_size[0]) if len(self.spans) else -1

    def path(self, index: int | None = None) -> np.ndarray:
        """Follow the rows over the map, through up to 80 evenly spaced ones.

        Parameters
        ----------
        index : int, optional
            A row of `episodes`, to be followed from the row before it to the row after. By default, all rows.

        Returns
        -------
        ndarray of int
            The units on the way.
        """
        start, stop = (0, len(self.units)) if index is None else self.spans[index]
        return waypoints(self.units[max(start - 1, 0) : stop + 1])

    def around(self, index: int) -> tuple[np.ndarray, TimeAxis, np.ndarray]:
        """Frame an episode for a picture.

        Parameters
        ----------
        index : int
            Its row in `episodes`, from 0.

        Returns
        -------
        places : ndarray of int
            Those of its traces, from a while before it to a while after.
        axis : TimeAxis
            The times of those places.
        during : ndarray of shape (2,)
            The episode's start and end on that axis.
        """
        start, stop = self.spans[index]
        places = places_around(self.scores, start, stop)
        axis = TimeAxis.of(self.times[places])
        return places, axis, axis.starts[np.searchsorted(places, [start, stop - 1])]

    def written_times(self, places: np.ndarray) -> list[str]:
        """Write some rows' times, all as finely as the finest time of the series needs.

        Parameters
        ----------
        places : ndarray of int
            The rows' places.

        Returns
        -------
        list of str
        """
        times = self.times[places]
        if times.dtype.kind != "M":
            return [str(time).removesuffix(".0") for time in times]
        units: tuple[Any, ...] = ("D", "m", "s", "ms", "us", "ns")
        unit = next(unit for unit in units if (self.times.astype(f"M8[{unit}]") == self.times).all())
        written = np.datetime_as_string(times, unit).tolist()
        return [text.replace("T", " ") + " UTC" * self.in_utc for text in written]

    def states(self, unit_clusters: np.ndarray) -> np.ndarray:
        """Give each row its operating state, which is its cluster.

        Parameters
        ----------
        unit_clusters : ndarray of shape (n_units,)
            Each unit's cluster.

        Returns
        -------
        ndarray of shape (n_rows,)
            -1 for an unassigned row.
        """
        return np.append(unit_clusters, -1)[self.units]

    def state_table(self, unit_clusters: np.ndarray) -> pd.DataFrame:
        """Tabulate the time in each state, and the moves between states.

        Parameters
        ----------
        unit_clusters : ndarray of shape (n_units,)
            Each unit's cluster.

        Returns
        -------
        DataFrame
            For each `cluster`: its `rows`, their `share`, its `time_share`, the `visits` to it, and how many
            of those ended in a move to each cluster, as `to_0` and so on.
        """
        states, n_states = self.states(unit_clusters), unit_clusters.max() + 1
        states, durations = states[states >= 0], self.chart.axis.durations[states >= 0]
        rows, moves = np.bincount(states, minlength=n_states), state_moves(states, n_states)
        visits = moves.sum(axis=0) + np.bincount(states[:1], minlength=n_states)
        ours = {
            "cluster": range(n_states),
            "rows": rows,
            "share": rows / max(1, len(states)),
            "time_share": np.bincount(states, durations, n_states) / (durations.sum() or 1),
            "visits": visits,
        }
        return pd.DataFrame(ours).join(pd.DataFrame(moves).add_prefix("to_"))
