"""From one pass over a table to its columns' roles, and their blocks, scaling and weights."""

from dataclasses import replace

import numpy as np
import pandas as pd

from kartta.analysis.resampling import FEATURE_BUDGET
from kartta.atlas.abundances import abundance_columns
from kartta.atlas.column_stats import ColumnStats
from kartta.atlas.columns import Roles, choose_roles
from kartta.atlas.names import Names
from kartta.atlas.opening import tracked
from kartta.atlas.options import FitOptions
from kartta.atlas.preprocessing import NumericBlock, Preprocessor
from kartta.atlas.transforms import OF_ROWS
from kartta.engine import Metric
from kartta.errors import DataError, UsageError
from kartta.tables import Table, check_writable_table
from kartta.wording import counted, option


def prepare(
    table: Table, options: FitOptions, metric: str, seed: int
) -> tuple[ColumnStats, Roles, Preprocessor]:
    """A transform that was chosen by default is added to the table's notes."""
    if options.rows_to is not None:
        check_writable_table(options.rows_to, table.n_rows, len(table.columns))
    if (options.clusters or 1) > table.n_rows:
        raise UsageError(f"{option('clusters')} is more than the table's {counted(table.n_rows, 'row')}.")
    labels = Names(table.columns).select(option("label"), options.label)
    stats = ColumnStats.of(table, tracked(table, "Looking at the columns", options.progress), labels, seed)
    preprocessor = options.preprocessor
    known = preprocessor.code_bounds if preprocessor else {}
    stats = stats.without_codes(table, known, not options.keep_codes)
    roles = choose_roles(table, stats, options)
    if preprocessor is None:
        # With another metric or scaling, the user has chosen how rows compare.
        free = options.scale == "auto" and metric == "euclidean"
        groups = _asked_blocks(table, roles, options) or _default_blocks(table, stats, roles, free)
        blocks = [NumericBlock.fit(stats, columns, transform, options.scale) for columns, transform in groups]
        preprocessor = Preprocessor.fit(stats, _balanced(blocks, stats, roles), roles.categorical)
        preprocessor = preprocessor.weighted(_column_factors(table, roles, options, metric))
    unlike = set(preprocessor.columns) - {*roles.numeric, *preprocessor.levels.keys() & roles.trained}
    if unlike := unlike or set(preprocessor.dates) ^ set(table.dates).intersection(roles.numeric):
        raise DataError(f"{options.settled_by} needs a column {min(unlike)!r} of just that name and kind.")
    kept = FEATURE_BUDGET.positions(len(stats.sample), preprocessor.n_features, seed)
    stats = replace(stats, sample=stats.sample.iloc[kept]) if len(kept) < len(stats.sample) else stats
    if np.isnan(preprocessor.transform(stats.sample)).all():
        raise DataError("Every row is empty or all zeros in the columns to train on.")
    limits = {name: value for name, value in table.below_limit.items() if name in roles.numeric}
    missing, limits = [*preprocessor.missing, *options.read.missing], {**limits, **preprocessor.below_limit}
    return stats, roles, replace(preprocessor, missing=missing, below_limit=limits)


_Blocks = list[tuple[list[str], str | None]]


def _asked_blocks(table: Table, roles: Roles, options: FitOptions) -> _Blocks:
    """Each block's columns and transform. An entry without columns is for all that are left."""
    blocks: _Blocks = []
    left, rest = dict.fromkeys(roles.numeric), None
    for entry, _, name in (each.rpartition("=") for each in options.transform):
        transform = None if name == "none" else name
        if not entry:
            rest = transform
            continue
        columns = _trained_among(table, roles.numeric, "transform", entry)
        if twice := [column for column in columns if column not in left]:
            raise UsageError(f"{option('transform')} names {twice[0]!r} twice; a column has one transform.")
        left = dict.fromkeys(left.keys() - columns)
        blocks.append((columns, transform))
    if options.transform and (left or not blocks):
        blocks.append(([column for column in roles.numeric if column in left], rest))
    return sorted(blocks, key=lambda block: list(map(table.columns.index, block[0][:1])))


def _default_blocks(table: Table, stats: ColumnStats, roles: Roles, free: bool) -> _Blocks:
    if not (counts := abundance_columns(stats, roles.numeric) if free else []):
        return [(roles.numeric, None)]
    table.notes.append(
        f"The {len(counts):,} columns from {counts[0]} to {counts[-1]} look like counts of species, so they "
        f"got the Hellinger transform, which compares shares. If amounts matter, pass "
        f"{option('transform', 'log1p')} or {option('transform', 'none')}."
    )
    columns, chosen = roles.numeric, set(counts)
    blocks: _Blocks = [(counts, "hellinger"), ([name for name in columns if name not in chosen], None)]
    return sorted((block for block in blocks if block[0]), key=lambda block: columns.index(block[0][0]))


def _balanced(blocks: list[NumericBlock], stats: ColumnStats, roles: Roles) -> list[NumericBlock]:
    """Stretch each transformed block as a whole, so that its weight does not depend on its units.

    One that is transformed cell by cell varies as much as so many plain columns. A composition or a curve is
    one thing, and varies as much as all other columns together.
    """
    if len(blocks) < 2:
        return blocks
    variances = {b: pd.DataFrame(b.scale(b.extract(stats.sample))).var(ddof=0).sum() for b in blocks}
    plain = [block for block in blocks if not block.transform and variances[block]]
    one = sum(variances[b] for b in plain) / sum(len(block.columns) for block in plain) if plain else 1.0
    n_single = len(roles.trained) - sum(len(block.columns) for block in blocks if block.transform in OF_ROWS)

    def stretched(block: NumericBlock) -> NumericBlock:
        n_columns = max(n_single, 1) if block.transform in OF_ROWS else len(block.columns)
        return replace(block, factors=block.factors * np.sqrt(n_columns * one / variances[block]))

    return [stretched(block) if block.transform and variances[block] else block for block in blocks]


def _column_factors(table: Table, roles: Roles, options: FitOptions, metric: str) -> dict[str, float]:
    factors: dict[str, float] = {}
    for entry, weight in (options.weight or {}).items():
        columns = _trained_among(table, roles.trained, "weight", str(entry))
        factors |= dict.fromkeys(columns, Metric(metric, [weight]).factors(1)[0])
    return factors


def _trained_among(table: Table, trained: list[str], name: str, entry: str) -> list[str]:
    chosen = Names(table.columns).select(option(name), [entry])
    if not (columns := [column for column in trained if column in chosen]):
        raise UsageError(
            f"{option(name)} names {entry!r}, which is not trained on; add it with {option('use')}."
        )
    return columns
