"""Why a row is novel, in the table's own units and categories, so that a person can check it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from kartta.analysis.novelty import Basis, Findings
from kartta.analysis.novelty.findings import Writer, blamed
from kartta.analysis.novelty.score import Space
from kartta.atlas.preprocessing import CategoricalBlock, Preprocessor, level_codes
from kartta.atlas.trained_map import TrainedMap
from kartta.days import written_dates
from kartta.wording import written_apart

_NEVER_SEEN = 1.5  # the least score of a row with a new category, where new ones are rare
_LEAST_SHOWN = 0.5  # of a residual, that the row's own cell must show to stand as the expected value


@dataclass(frozen=True, eq=False)
class Explainer:
    """Words the findings on a map's rows. `totals` are the features' sums over the training rows."""

    map: TrainedMap
    preprocessor: Preprocessor
    features: list[str]
    totals: np.ndarray
    false_alarm_rate: float

    def with_unseen(self, found: Findings, unseen: np.ndarray) -> Findings:
        """A category that the map never saw takes all the blame, and is novel where new ones are rare."""
        if not unseen.any():
            return found
        rare = unseen @ np.array([name in self._closed for name in self.preprocessor.levels])
        rows = np.flatnonzero(rare | (unseen.any(axis=1) & found.novel))
        firsts = np.array([*dict.fromkeys(span.start for _, span in self._categories.values()), -1])
        columns = firsts[blamed(np.where(unseen[rows], 1, np.nan))]
        scores = np.fmax(found.score[rows], _NEVER_SEEN * rare[rows])
        values, bases = np.full(columns.shape, np.nan), np.full(len(rows), Basis.NEW_CATEGORY, np.int8)
        return found.overruled(rows, Findings(scores, columns, values, values, bases))

    def reasons(self, found: Findings, units: np.ndarray, trained: pd.DataFrame) -> np.ndarray:
        """Each row's reason, which is empty unless it is novel."""
        reasons = np.full(len(units), "", object)
        if (novel := found.novel).any():
            reasons[novel] = list(
                self._reasons(found, units[novel], trained[list(self.preprocessor.levels)][novel])
            )
        return reasons

    @cached_property
    def quantities(self) -> list[str]:
        """What each feature's value is a value of."""
        kinds = {"hellinger": "share of ", "correlation": "standard score of "}
        blocks = self.preprocessor.numeric
        words = {name: kinds.get(block.transform or "", "") for block in blocks for name in block.columns}
        return [words.get(name, "") + name for name in self.features]

    @cached_property
    def cells(self) -> np.ndarray:
        """Each unit's weights in original units, as the residuals see them."""
        weights = Space(self.map.metric, self.preprocessor.unscale, 1).restored(self.map.weights)
        return self.preprocessor.untransform(weights, np.arange(weights.shape[1]))

    @cached_property
    def _writers(self) -> list[Writer]:
        dates = set(self.preprocessor.dates)
        return [_dates_apart if name in dates else written_apart for name in self.features]

    @cached_property
    def _categories(self) -> Mapping[int, tuple[CategoricalBlock, slice]]:
        spans = [(b, span) for b, span in self.preprocessor.spans.items() if isinstance(b, CategoricalBlock)]
        return {j: (block, span) for block, span in spans for j in range(span.start, span.stop)}

    @cached_property
    def _closed(self) -> set[str]:
        """The columns in which a new category is rarer than a false alarm.

        By Good and Turing, a fresh row has one as often as a training row had a category to itself.
        """
        counts = {block.column: self.totals[span].round() for block, span in self._categories.values()}
        return {name for name, n in counts.items() if (n == 1).sum() <= self.false_alarm_rate * n.sum()}

    def _reasons(self, found: Findings, units: np.ndarray, trained: pd.DataFrame) -> Iterator[str]:
        observed = self.preprocessor.untransform(found.observed, found.columns)
        is_value = found.basis[:, None] != Basis.STUCK
        expected = self.preprocessor.untransform(found.expected * is_value, found.columns)
        expected = np.where(is_value, expected, found.expected)
        # The map that is shown is not the one that judged: it may have learned from this very row.
        cells, residuals = self.cells[units[:, None], found.columns], observed - expected
        shown = (observed - cells) * np.sign(residuals) >= _LEAST_SHOWN * np.abs(residuals)
        by_cell = found.basis[:, None] == Basis.CELL
        expected = np.where(by_cell & shown, cells, expected)
        bases = np.where(by_cell & ~shown, Basis.SIMILAR_ROWS, found.basis[:, None])
        codes = {
            name: level_codes(trained[name], levels) for name, levels in self.preprocessor.levels.items()
        }
        for n, row in enumerate(
            zip(*(a.tolist() for a in (found.columns, bases, observed, expected)), strict=True)
        ):
            clauses = []
            for j, basis, seen, usual in (part for part in zip(*row, strict=True) if part[0] >= 0):
                if basis == Basis.NEW_CATEGORY:
                    column = self.preprocessor.owners[j]
                    clauses.append(f"{column} is {trained[column].iloc[n]} (never seen in training)")
                elif j in self._categories:
                    block, span = self._categories[j]
                    hopes = {k - span.start: hope for k, hope in zip(row[0], row[3], strict=True)}
                    clauses.append(
                        _category(block, codes[block.column][n], self.cells[units[n], span], hopes)
                    )
                else:
                    clauses.append(Basis(basis).sentence(self.quantities[j], seen, usual, self._writers[j]))
            yield "; ".join(dict.fromkeys(clauses))


def _dates_apart(*days: float) -> list[str]:
    return written_dates(days)


def _category(block: CategoricalBlock, own: int, shares: np.ndarray, hopes: dict[int, float]) -> str:
    """A category, and the commonest in the row's cell or, if that is the same, the one the test expected."""
    usual = int(shares.argmax())
    if usual == own:
        usual = next(
            (n for n, hope in hopes.items() if 0 <= n < len(shares) and hope > 0.5 and n != own), own
        )
    remark = "rare among similar rows" if usual == own else f"expected {block.levels[usual]}"
    return f"{block.column} is {block.levels[own]} ({remark})"
