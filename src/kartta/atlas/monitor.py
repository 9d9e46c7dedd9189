"""Rows of a series, judged as they arrive."""

import numpy as np
import pandas as pd

from kartta.analysis import Findings, Past
from kartta.atlas.assign import Assigner
from kartta.atlas.episodes import Episodes
from kartta.atlas.opening import TableLike, open_for_map
from kartta.atlas.options import silent
from kartta.atlas.series import Series
from kartta.errors import DataError
from kartta.tables import ReadOptions
from kartta.tables.objects import as_table


class Monitor:
    """Judges a series piece by piece, with the answers that all of it at once would get.

    `Atlas.monitor` makes one. It keeps each row's time and score, but not its values.

    Parameters
    ----------
    assigner : Assigner
        The atlas's way from rows to their results.
    time : str
        The column that orders the rows.
    read : ReadOptions
        How to read a file.
    """

    def __init__(self, assigner: Assigner, time: str, read: ReadOptions) -> None:
        self._assigner, self._time, self._read = assigner, time, read
        self._past = Past(assigner.preprocessor.n_features)
        self._times: list[np.ndarray] = []
        self._findings = [Findings.none(0)]
        self._reasons: list[str] = []
        self._in_utc = False

    def feed(self, rows: TableLike) -> pd.DataFrame:
        """Judge the next rows.

        Parameters
        ----------
        rows : path, DataFrame or ndarray
            One or more rows, with the trained columns and the time. None may come before the last one fed.

        Returns
        -------
        DataFrame
            As `Atlas.assign` gives it.
        """
        assigner, rows = self._assigner, as_table(rows)
        with open_for_map(rows, assigner.preprocessor, self._read, time=self._time) as matched:
            series = Series.of(matched, self._time, assigner.preprocessor, silent)
            if self._times and series.times[0] < self._times[-1][-1]:
                first, last = (pd.Index(times)[0] for times in (series.times[:1], self._times[-1][-1:]))
                raise DataError(f"These rows start at {first}, but the monitor has already reached {last}.")
            series = assigner.judged(series, self._past)
            assigned = assigner.table(matched, None, series)
        self._times.append(series.times)
        self._in_utc |= series.in_utc
        self._findings.append(series.findings)
        self._reasons += assigned["novel_because"].iloc[series.positions[series.findings.novel]].tolist()
        return assigned.set_axis(rows.index) if isinstance(rows, pd.DataFrame) else assigned

    @property
    def episodes(self) -> pd.DataFrame:
        """The episodes so far, as `Timeline.episodes` has them. The last may still grow."""
        findings, times = Findings.joined(self._findings), np.concatenate(self._times or [np.empty(0)])
        episodes = Episodes(findings)
        reasons = [self._reasons[n] for n in np.searchsorted(np.flatnonzero(findings.novel), episodes.peaks)]
        return episodes.table(times, self._in_utc, self._assigner.preprocessor.owners, reasons)
