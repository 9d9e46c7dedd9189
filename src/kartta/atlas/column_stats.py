"""One pass over a table, which learns all that roles and scaling need in bounded memory."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from kartta.analysis.resampling import TABLE_BUDGET
from kartta.atlas.missing_codes import CodeCounts, is_listed, learn_bounds, no_bounds, without_codes
from kartta.days import days_of, numbers_of
from kartta.errors import DataError
from kartta.limits import MAX_CATEGORY_LEVELS
from kartta.tables import Table

LARGEST = 1e290
_BOUNDS = ["low_code", "high_code"]


@dataclass(frozen=True)
class ColumnStats:
    """An even `sample` of the rows, indexed by position, and exact `facts` with a row per number or date.

    The facts are count, mean, deviation, least, most, finite, whole (no fractions), counter (rises by one),
    plain_least and plain_most (of the values that no missing-value code equals), and low_code and high_code
    (the bounds for such codes). `levels` has the different values of each text or label column that has few
    enough, and `codes` counts the cells that were taken as missing. The `dates` are in days throughout.
    """

    sample: pd.DataFrame
    facts: pd.DataFrame
    levels: dict[str, list]
    dates: Sequence[str] = ()
    codes: CodeCounts = field(default_factory=CodeCounts)
    n_rows: int = 0

    @classmethod
    def of(cls, table: Table, chunks: Iterable, labels: Iterable[str], seed: int) -> "ColumnStats":
        """Take every number as it stands."""
        chosen = TABLE_BUDGET.positions(table.n_rows, len(table.columns), seed)
        parts, sums, dates, numeric = [], None, table.dates, [*table.numeric, *table.dates]
        seen: dict[str, set] = {name: set() for name in {*table.columns} - {*numeric} | {*labels} - {*dates}}
        for chunk in chunks:
            seen = {name: found.union(chunk[name].dropna().unique().tolist()) for name, found in seen.items()}
            seen = {name: found for name, found in seen.items() if len(found) <= MAX_CATEGORY_LEVELS}
            parts.append(chunk.iloc[within(chosen, chunk)])
            sums = _with_chunk(sums, numbers_of(chunk, numeric, dates), chunk.index)
        levels = {name: sorted(found, key=_natural) for name, found in seen.items()}
        sample = pd.concat(parts)
        for name in dates:
            sample[name] = days_of(sample[name])
        return cls(sample, _facts(sums, numeric, table.n_rows), levels, dates, n_rows=table.n_rows)

    def without_codes(self, table: Table, known: Mapping[str, np.ndarray], learn: bool) -> "ColumnStats":
        """The same, with missing-value codes left out. Only a table that holds some is gone over again.

        Columns take their bounds from `known`, or else `learn` them.
        """
        facts = self.facts.copy()
        if learn:
            plain = facts[["plain_least", "plain_most"]].to_numpy(float).T
            facts[_BOUNDS] = learn_bounds(self.sample[facts.index].to_numpy(float), plain).T
        facts.loc[list(self.dates), _BOUNDS] = no_bounds(len(self.dates)).T  # day 9999 is in 1997
        if given := [name for name in facts.index if name in known]:
            facts.loc[given, _BOUNDS] = np.array([known[name] for name in given])
        low = (facts["least"] <= facts["low_code"]) & np.isfinite(facts["low_code"])
        high = (facts["most"] >= facts["high_code"]) & np.isfinite(facts["high_code"])
        names = facts.index[low | high].tolist()
        if not names:
            return replace(self, facts=facts)
        bounds, sums, codes = facts.loc[names, _BOUNDS].to_numpy(float).T, None, CodeCounts()
        for chunk in table:
            codes.add(values := chunk[names].to_numpy(float), bounds, names)
            sums = _with_chunk(sums, without_codes(values, bounds), chunk.index)
        cleaned = _facts(sums, names, table.n_rows).assign(low_code=bounds[0], high_code=bounds[1])
        facts = pd.concat([facts.drop(names), cleaned]).loc[facts.index]
        cells = pd.DataFrame(
            without_codes(self.sample[names].to_numpy(float), bounds), self.sample.index, names
        )
        sample = pd.concat([self.sample.drop(columns=names), cells], axis=1)[self.sample.columns]
        levels = {
            name: [v for v in found if v not in codes.get(name, ())] for name, found in self.levels.items()
        }
        return replace(self, sample=sample, facts=facts, levels=levels, codes=codes)

    def code_bounds(self, columns: list[str]) -> np.ndarray:
        """The bounds for missing-value codes, of shape (2, n_columns)."""
        return self.facts.loc[columns, _BOUNDS].to_numpy(float).T.copy()

    def values_of(self, chunk: pd.DataFrame, name: str) -> pd.Series:
        """A column of a chunk, without its missing-value codes and with dates as days."""
        if name in self.dates:
            return pd.Series(days_of(chunk[name]))
        return (
            chunk[name].mask(chunk[name].isin(list(self.codes[name]))) if name in self.codes else chunk[name]
        )

    def check_finite(self, columns: Iterable[str]) -> None:
        """Refuse infinity in any of these columns, and numbers whose sums would reach it."""
        sizes = np.fmax(-self.facts["least"], self.facts["most"])
        for name in self.facts.index[~self.facts["finite"]].intersection(list(columns)):
            raise too_large(name, sizes[name])


def too_large(column: str, size: float) -> DataError:
    what = "infinity" if np.isinf(size) else f"a number of size {size:.3g}, too large to add up"
    return DataError(f"Column {column!r} holds {what}; correct it, or make those cells missing.")


def within(positions: np.ndarray, chunk: pd.DataFrame) -> np.ndarray:
    """Those of some rising positions in the table that fall in this chunk, as positions in it."""
    start, stop = np.searchsorted(positions, [chunk.index[0], chunk.index[-1] + 1])
    return positions[start:stop] - chunk.index[0]


def _natural(level: str | float) -> tuple:
    """Sorts "site 2" before "site 10"."""
    if not isinstance(level, str):
        return (level,)
    return re.sub("[0-9]+", lambda digits: digits[0].zfill(20), level), level


def _with_chunk(sums: np.ndarray | None, values: np.ndarray, positions: pd.Index) -> np.ndarray:
    part = _chunk_facts(values, positions.to_numpy())
    return part if sums is None else _combined(np.array([sums, part]))


def _facts(sums: Any, names: list[str], n_rows: int) -> pd.DataFrame:
    count, mean, deviation, least, most, fractions, least_lead, most_lead, *plain = sums
    facts = {"count": count, "mean": mean, "deviation": deviation, "least": least, "most": most}
    facts["finite"] = ~(np.fmax(-least, most) > LARGEST)
    facts["whole"] = (fractions == 0) & (np.fmax(-least, most) < 2**63)
    facts["counter"] = facts["whole"] & (least_lead == most_lead) & (count == n_rows) & (count > 2)
    facts |= zip(["plain_least", "plain_most", *_BOUNDS], [*plain, *no_bounds(len(names))], strict=True)
    return pd.DataFrame(facts, index=pd.Index(names, object))


# Infinity and numbers near it are refused later, and only in a column that is used.
@np.errstate(invalid="ignore", over="ignore")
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
    plain = np.array([least, most])
    for j in np.flatnonzero(is_listed(plain).any(axis=0)):
        others = np.where(is_listed(values[:, j]), np.nan, values[:, j])
        plain[:, j] = np.fmin.reduce(others), np.fmax.reduce(others)
    return np.array([count, *moments, least, most, fractions, lead.min(axis=0), lead.max(axis=0), *plain])


@np.errstate(invalid="ignore", over="ignore")
def _combined(parts: np.ndarray) -> np.ndarray:
    count, mean, deviation, least, most, fractions, least_lead, most_lead, *plain = parts.transpose(1, 0, 2)
    shares = count / np.maximum(count.sum(axis=0), 1)
    anchor = np.where(count[0] > 0, mean[0], mean[-1])
    overall = anchor + (shares * (mean - anchor)).sum(axis=0)
    spread = np.hypot.reduce(np.sqrt(shares) * np.hypot(deviation, mean - overall))
    extremes = np.fmin.reduce(least), np.fmax.reduce(most)
    leads = least_lead.min(axis=0), most_lead.max(axis=0)
    ends = np.fmin.reduce(plain[0]), np.fmax.reduce(plain[1])
    return np.array([count.sum(axis=0), overall, spread, *extremes, fractions.sum(axis=0), *leads, *ends])
