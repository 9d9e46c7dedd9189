"""One pass over a table, which learns all that roles and scaling need in bounded memory."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from kartta.analysis.resampling import TABLE_BUDGET
from kartta.errors import DataError
from kartta.limits import MAX_CATEGORY_LEVELS
from kartta.tables import Table


@dataclass(frozen=True)
class ColumnStats:
    """An even `sample` of the rows, indexed by position, and exact `facts` with a row per numeric column.

    The facts are count, mean, deviation, least, most, finite, whole (no fractions) and counter (rises by
    one). `levels` has the different values of each text or label column that has few enough.
    """

    sample: pd.DataFrame
    facts: pd.DataFrame
    levels: dict[str, list]

    @classmethod
    def of(cls, table: Table, chunks: Iterable, labels: Iterable[str], seed: int) -> "ColumnStats":
        chosen = TABLE_BUDGET.positions(table.n_rows, len(table.columns), seed)
        parts, sums, numeric = [], [], table.numeric
        seen: dict[str, set] = {name: set() for name in {*table.columns} - {*numeric} | {*labels}}
        for chunk in chunks:
            seen = {name: found.union(chunk[name].dropna().unique().tolist()) for name, found in seen.items()}
            seen = {name: found for name, found in seen.items() if len(found) <= MAX_CATEGORY_LEVELS}
            parts.append(chunk.iloc[within(chosen, chunk)])
            sums.append(_chunk_facts(chunk[numeric].to_numpy(float), chunk.index.to_numpy()))
            sums = [_combined(np.array(sums))]
        count, mean, deviation, least, most, fractions, least_lead, most_lead = sums[0]
        facts = {"count": count, "mean": mean, "deviation": deviation, "least": least, "most": most}
        facts["finite"] = ~(np.isinf(least) | np.isinf(most))
        facts["whole"] = (fractions == 0) & (np.fmax(-least, most) < 2**63)
        facts["counter"] = facts["whole"] & (least_lead == most_lead) & (count == table.n_rows) & (count > 2)
        levels = {name: sorted(found, key=_natural) for name, found in seen.items()}
        return cls(pd.concat(parts), pd.DataFrame(facts, index=numeric), levels)

    def check_finite(self, columns: Iterable[str]) -> None:
        """Refuse infinity in any of these columns."""
        for name in self.facts.index[~self.facts["finite"]].intersection(list(columns)):
            raise infinity_in(name)


def infinity_in(column: str) -> DataError:
    return DataError(f"Column {column!r} holds infinity; correct it, or make those cells missing.")


def within(positions: np.ndarray, chunk: pd.DataFrame) -> np.ndarray:
    """Those of some rising positions in the table that fall in this chunk, as positions in it."""
    start, stop = np.searchsorted(positions, [chunk.index[0], chunk.index[-1] + 1])
    return positions[start:stop] - chunk.index[0]


def _natural(level: str | float) -> tuple:
    """Sorts "site 2" before "site 10"."""
    if not isinstance(level, str):
        return (level,)
    return re.sub("[0-9]+", lambda digits: digits[0].zfill(20), level), level


@np.errstate(invalid="ignore")  # infinity is refused later, and only in a column that is used
def _chunk_facts(values: np.ndarray, positions: np.ndarray) -> np.ndarray:
    present = ~np.isnan(values)
    count = present.sum(axis=0)
    least, most = np.fmin.reduce(values), np.fmax.reduce(values)
    # Working in shares of the range keeps squares finite and a constant column exact.
    span = np.where(most > least, most - least, 1)
    shares = (values - least) / span
    mean = shares.sum(axis=0, where=present) / np.maximum(count, 1)
    variance = np.square(shares - mean).sum(axis=0, where=present) / np.maximum(count, 1)
    fractions, lead = (np.floor(values) < values).sum(axis=0), values - positions[:, None]
    moments = np.nan_to_num(least + mean * span), np.sqrt(variance) * span
    return np.array([count, *moments, least, most, fractions, lead.min(axis=0), lead.max(axis=0)])


@np.errstate(invalid="ignore")
def _combined(parts: np.ndarray) -> np.ndarray:
    count, mean, deviation, least, most, fractions, least_lead, most_lead = parts.transpose(1, 0, 2)
    shares = count / np.maximum(count.sum(axis=0), 1)
    anchor = np.where(count[0] > 0, mean[0], mean[-1])
    overall = anchor + (shares * (mean - anchor)).sum(axis=0)
    spread = np.hypot.reduce(np.sqrt(shares) * np.hypot(deviation, mean - overall))
    extremes = np.fmin.reduce(least), np.fmax.reduce(most)
    leads = least_lead.min(axis=0), most_lead.max(axis=0)
    return np.array([count.sum(axis=0), overall, spread, *extremes, fractions.sum(axis=0), *leads])
