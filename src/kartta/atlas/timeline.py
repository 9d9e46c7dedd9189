"""A table's rows in time order: their scores, their episodes, and the states that they pass through."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from kartta.analysis.episodes import state_moves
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
    """

    column: str
    times: np.ndarray
    positions: np.ndarray
    scores: np.ndarray
    units: np.ndarray
    episodes: pd.DataFrame
    spans: np.ndarray
    traces: dict[int, list[Trace]]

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
            For each `cluster`: its `rows`, their `share`, the `visits` to it, and how many of those ended
            in a move to each cluster, as `to_0` and so on.
        """
        states, n_states = self.states(unit_clusters), unit_clusters.max() + 1
        states = states[states >= 0]
        rows, moves = np.bincount(states, minlength=n_states), state_moves(states, n_states)
        visits = moves.sum(axis=0) + np.bincount(states[:1], minlength=n_states)
        ours = {
            "cluster": range(n_states),
            "rows": rows,
            "share": rows / max(1, len(states)),
            "visits": visits,
        }
        return pd.DataFrame(ours).join(pd.DataFrame(moves).add_prefix("to_"))
