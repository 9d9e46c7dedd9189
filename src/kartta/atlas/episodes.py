"""The episodes of a series in the table's own terms: when, how bad, which columns, and their traces."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd

from kartta.analysis import Findings, find_episodes
from kartta.analysis.episodes import episode_sizes, places_around, responsible
from kartta.analysis.novelty import Basis
from kartta.analysis.novelty.relations import Relations
from kartta.analysis.novelty.score import Space
from kartta.atlas.reasons import Explainer
from kartta.atlas.series import Series
from kartta.atlas.timeline import Trace
from kartta.wording import quoted_if_ambiguous

_MOST_TRACED = 100


class Episodes:
    """The `spans` of a series' episodes, the place of each one's peak, and which are the `largest`."""

    def __init__(self, findings: Findings) -> None:
        self.spans, self._scores = find_episodes(findings.score), findings.score
        self.peaks = np.array([a + np.nanargmax(findings.score[a:b]) for a, b in self.spans], int)
        sizes = episode_sizes(self._scores, self.spans)
        self.largest = np.sort(np.argsort(-sizes, kind="stable")[:_MOST_TRACED])
        self._blames = responsible(findings, self.spans)

    def table(
        self, times: np.ndarray, in_utc: bool, owners: Sequence[str], reasons: Sequence[str]
    ) -> pd.DataFrame:
        """A row to an episode. `owners` has each feature's column, and `reasons` those of the peaks."""
        starts, stops = self.spans.T
        clock = pd.DatetimeIndex(times, tz="UTC") if in_utc else times
        names = [dict.fromkeys(quoted_if_ambiguous(owners[j]) for j in blamed) for blamed, _ in self._blames]
        when = {"episode": np.arange(len(starts)) + 1, "start": clock[starts], "end": clock[stops - 1]}
        size = {"length": stops - starts, "peak": self._scores[self.peaks], "peak_time": clock[self.peaks]}
        why = {"columns": list(map(", ".join, names)), "reason": list(reasons)}
        return pd.DataFrame(when | size | {key: pd.array(text, "string") for key, text in why.items()})

    def traces(
        self, series: Series, units: np.ndarray, explainer: Explainer, relations: Relations | None
    ) -> dict[int, list[Trace]]:
        """The columns of the largest episodes, from a while before each to a while after."""
        preprocessor, traces = explainer.preprocessor, {}
        space = Space(explainer.map.metric, preprocessor.unscale, 1)
        original = partial(preprocessor.untransform, features=np.arange(preprocessor.n_features))
        for n in self.largest.tolist():
            (blamed, basis), places = self._blames[n], places_around(self._scores, *self.spans[n])
            points = space.restored(series.rows[places])
            by_cell = basis == Basis.CELL or relations is None
            if relations is None or by_cell:
                expected = np.where(units[places, None] < 0, np.nan, explainer.cells[units[places]])
            else:
                expected = original(relations.deviations(points).expected)
            names, observed = explainer.quantities, original(points)
            traces[n] = [
                Trace(names[j], places, observed[:, j], expected[:, j], by_cell)
                for j in blamed
                if basis != Basis.NEW_CATEGORY
            ]
        return traces
