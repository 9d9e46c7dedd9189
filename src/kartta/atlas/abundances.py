"""Telling a table of species from other counts, since z-scores would hand its map to the rarest."""

from itertools import groupby

import numpy as np
import pandas as pd
import scipy

from kartta.atlas.column_stats import ColumnStats
from kartta.atlas.name_words import names_amount, words_of

_FEWEST_COLUMNS, _LEAST_ZEROS, _MOST_EMPTY_ROWS = 10, 0.5, 0.05
_COMMONEST, _CHANCE, _LEAST_OPPOSED = 30, 0.05, 0.2
_SUMMARY = 0.97  # the rank correlation of a column that is the others' total or richness
_USUAL_ROWS, _USUAL_SHARE = 15, 0.1


def _has_flags(counts: pd.DataFrame) -> bool:
    """A species that is often found is sometimes found twice, and rare ones do not take turns."""
    ones = counts.loc[:, counts.max() == 1]
    is_usual = ones.sum() >= max(_USUAL_ROWS, _USUAL_SHARE * len(counts))
    are_levels = ones.shape[1] > 0 and ones.sum(axis=1).nunique() == 1
    return bool(is_usual.any() or are_levels or (counts.max() > 1).sum() < _FEWEST_COLUMNS // 2)


def _are_pixels(counts: pd.DataFrame) -> bool:
    """Species share their highest value only on a scale of cover, which ends at 100 or before."""
    peaks = counts.max()
    return bool(peaks.max() > 100 and (peaks == peaks.max()).mean() > 0.25)


def _is_scattered(run: list[str], stats: ColumnStats) -> bool:
    """Species stand together in a table, while a record's counts lie among its text, in several places."""
    between = stats.sample.loc[:, run[0] : run[-1]].columns
    return sum(not numbers for numbers, _ in groupby(between.isin(stats.facts.index))) > 1


def abundance_columns(stats: ColumnStats, columns: list[str]) -> list[str]:
    """The longest run of counts among the columns, if they are mostly zeros and replace each other."""
    facts = stats.facts.loc[columns]
    is_count = facts["whole"] & (facts["least"] >= 0) & ~facts.index.isin(stats.dates)
    run = max((list(run) for counts, run in groupby(columns, is_count.get) if counts), key=len, default=[])
    # A measurement in whole numbers, such as an altitude, may stand right beside the species.
    sparse = [n for n, least in enumerate(facts["least"][run]) if least == 0]
    if len(sparse) < _FEWEST_COLUMNS // 2:
        return []
    inner = stats.sample[run[sparse[0] : sparse[-1] + 1]]
    totals = inner.sum(axis=1)
    summaries = pd.concat([totals, (inner > 0).sum(axis=1)], axis=1).rank()

    @np.errstate(invalid="ignore", divide="ignore")  # a constant column
    def is_species(name: str) -> bool:
        cells = stats.sample[name]
        is_summary = bool((summaries.corrwith(cells.rank()) > _SUMMARY).any())
        return cells.mean() < totals.mean() and not is_summary and not names_amount(words_of(name))

    run = [name for n, name in enumerate(run) if sparse[0] <= n <= sparse[-1] or is_species(name)]
    counts = stats.sample[run].fillna(0)
    if len(run) < _FEWEST_COLUMNS or _is_scattered(run, stats) or _has_flags(counts) or _are_pixels(counts):
        return []
    present = counts.to_numpy() > 0
    if 1 - present.mean() <= _LEAST_ZEROS or 1 - present.any(axis=1).mean() > _MOST_EMPTY_ROWS:
        return []
    # Where all columns rise and fall together, the rows differ in amount, which Hellinger would erase.
    common = counts.iloc[:, np.argsort(-present.sum(axis=0), kind="stable")[:_COMMONEST]]
    pairs = common.rank().corr().fillna(0).to_numpy()[np.triu_indices(common.shape[1], 1)]
    are_related = np.abs(pairs).max() * np.sqrt(len(counts) - 1) > -scipy.special.ndtri(
        _CHANCE / 2 / len(pairs)
    )
    return run if are_related and np.mean(pairs < 0) >= _LEAST_OPPOSED else []
