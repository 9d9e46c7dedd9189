"""Blocks of columns side by side, as the features of one map."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate, pairwise, starmap

import numpy as np
import pandas as pd

from kartta.atlas.column_stats import ColumnStats
from kartta.atlas.immutable import Immutable, frozen_property
from kartta.atlas.missing_codes import CodeCounts
from kartta.atlas.preprocessing.categorical import CategoricalBlock, level_codes
from kartta.atlas.preprocessing.numeric import NumericBlock
from kartta.atlas.transforms import OF_ROWS
from kartta.days import numbers_of
from kartta.errors import DataError, UsageError
from kartta.limits import MAX_CATEGORY_LEVELS, MAX_COLUMNS

Block = NumericBlock | CategoricalBlock


@dataclass(frozen=True, eq=False)
class Preprocessor(Immutable):
    """The fitted way from a table's columns to a map's features, and back.

    Parameters
    ----------
    blocks : list of NumericBlock or CategoricalBlock
        Groups of columns, each with its own transform, scaling and `factors`, which carry its weight.
        Their features follow one another in this order.
    missing : list of str, optional
        The cells that were declared missing, which holds for later tables too.
    below_limit : dict of str to float, optional
        By column, what a cell such as "BDL" counted as, which holds likewise.

    Examples
    --------
    Counts under the Hellinger transform beside z-scored measurements:

    >>> import kartta, pandas as pd
    >>> sites = pd.DataFrame({"mayfly": [9, 1, 4], "worm": [0, 8, 4], "pH": [7.5, 6.1, 6.9]})
    >>> counts = kartta.fit(sites, use="mayfly:worm", transform="hellinger").preprocessor
    >>> water = kartta.fit(sites, use="pH", weight={"pH": 0.25}).preprocessor
    >>> both = kartta.atlas.Preprocessor([*counts.blocks, *water.blocks])
    >>> kartta.fit(sites, preprocessor=both).scaled(sites)[0].round(2).tolist()
    [1.0, 0.0, 0.58]
    """

    blocks: Sequence[Block]
    missing: Sequence[str | float] = ()
    below_limit: Mapping[str, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(set(self.columns)) < len(self.columns) or not self.columns:
            raise UsageError("The blocks must hold some columns, and no column twice.")

    @classmethod
    def fit(cls, stats: ColumnStats, numeric: list[NumericBlock], categorical: list[str]) -> "Preprocessor":
        """Add to numeric blocks the categorical columns, each weighing as one of their columns.

        Parameters
        ----------
        stats : ColumnStats
            Of the training table.
        numeric : list of NumericBlock
            Already fitted.
        categorical : list of str
            The columns that get a block each.

        Returns
        -------
        Preprocessor
        """
        levels = _checked_levels(stats, categorical, sum(len(block.columns) for block in numeric))
        # Beside other blocks, a composition or a curve is weighed as a whole.
        single = [b for b in numeric if b.transform not in OF_ROWS or len(numeric) == 1] if levels else []
        # Two levels lie √2 apart, as two values of a column with deviation 1 do on average.
        variances = pd.DataFrame(
            _joined([b.scale(b.extract(stats.sample)) for b in single]) if single else []
        ).var(ddof=0)
        size = np.sqrt(variances[variances > 0].mean()) if variances.any() else 1.0
        blocks = [CategoricalBlock(name, found, np.full(len(found), size)) for name, found in levels.items()]
        return cls([*numeric, *blocks])

    def weighted(self, factors: Mapping[str, float]) -> "Preprocessor":
        """Multiply the features of some columns.

        Parameters
        ----------
        factors : dict of str to float
            By column. Under the Euclidean metric, a factor f counts a column f² times.

        Returns
        -------
        Preprocessor
        """
        blocks = [replace(b, factors=b.factors * [factors.get(c, 1) for c in b.columns]) for b in self.blocks]
        return replace(self, blocks=blocks)

    @frozen_property
    def columns(self) -> list[str]:
        """The table's columns that the blocks take."""
        return [name for block in self.blocks for name in block.columns]

    @frozen_property
    def spans(self) -> dict[Block, slice]:
        """Where each block's features lie among all."""
        ends = accumulate((len(block.factors) for block in self.blocks), initial=0)
        return dict(zip(self.blocks, starmap(slice, pairwise(ends)), strict=True))

    @frozen_property
    def numeric(self) -> list[NumericBlock]:
        """The blocks of numbers."""
        return [block for block in self.blocks if isinstance(block, NumericBlock)]

    @frozen_property
    def levels(self) -> dict[str, list[str]]:
        """The levels of each categorical column."""
        return {block.column: block.levels for block in self.blocks if isinstance(block, CategoricalBlock)}

    @frozen_property
    def shares(self) -> list[str]:
        """The columns that come back as shares of a row's total."""
        return [name for block in self.numeric if block.transform == "hellinger" for name in block.columns]

    @frozen_property
    def owners(self) -> list[str]:
        """The column that each feature comes from."""
        return [name for name in self.columns for _ in self.levels.get(name, [name])]

    @frozen_property
    def dates(self) -> list[str]:
        """The columns of dates, whose features count in days since 1970-01-01."""
        return [name for block in self.numeric for name in block.dates]

    @frozen_property
    def code_bounds(self) -> dict[str, np.ndarray]:
        """For each numeric column, the first missing-value code that counts below zero, and above it."""
        return {name: b.code_bounds[:, j] for b in self.numeric for j, name in enumerate(b.columns)}

    @property
    def n_features(self) -> int:
        return self.spans[self.blocks[-1]].stop

    def feature_names(self, other_columns: Iterable[str] = ()) -> list[str]:
        """Give each feature a different name. A level's is such as "sex=male", unless that is taken.

        Parameters
        ----------
        other_columns : iterable of str, optional
            More names that are taken.

        Returns
        -------
        list of str
        """
        names, taken = [], {*self.columns, *other_columns}
        for column in self.columns:
            for level in self.levels.get(column, ()):
                name = f"{column}={level}"
                while name in taken:
                    name += " (level)"
                taken.add(name)
                names.append(name)
            names += [column] * (column not in self.levels)
        return names

    def extract(self, chunk: pd.DataFrame) -> np.ndarray:
        """Take the features from a table, in original units.

        Parameters
        ----------
        chunk : DataFrame
            Rows with the `columns`, under just those names.

        Returns
        -------
        ndarray of shape (n_rows, n_features)
        """
        return _joined([block.extract(chunk) for block in self.blocks])

    def unseen(self, chunk: pd.DataFrame) -> np.ndarray:
        """Find the cells that hold a category which is none of the levels.

        Parameters
        ----------
        chunk : DataFrame
            Rows with the `columns`, under just those names.

        Returns
        -------
        ndarray of shape (n_rows, n_categorical_columns)
        """
        new = [
            (level_codes(chunk[name], known) < 0) & chunk[name].notna() for name, known in self.levels.items()
        ]
        return np.array(new, bool).reshape(len(new), len(chunk)).T

    def count_codes(self, chunk: pd.DataFrame, counts: CodeCounts) -> None:
        """Count the cells that `extract` takes for missing-value codes.

        Parameters
        ----------
        chunk : DataFrame
            Rows with the `columns`, under just those names.
        counts : CodeCounts
            The counts so far, which are added to.
        """
        for block in self.numeric:
            counts.add(numbers_of(chunk, block.columns, block.dates), block.code_bounds, block.columns)

    def scale(self, values: np.ndarray) -> np.ndarray:
        """Put features in the map's units. Novelty sees these, extreme cells and all.

        Parameters
        ----------
        values : ndarray of shape (n_rows, n_features)
            As `extract` gives them.

        Returns
        -------
        ndarray of shape (n_rows, n_features)
        """
        scaled = _joined([block.scale(values[:, span]) for block, span in self.spans.items()])
        return np.ascontiguousarray(scaled)

    def mask_extreme(self, scaled: np.ndarray) -> tuple[np.ndarray, int]:
        """Make extreme cells missing.

        A row in which most values are extreme may be a true giant, and has little else to go by.

        Parameters
        ----------
        scaled : ndarray of shape (n_rows, n_features)
            As `scale` gives them.

        Returns
        -------
        masked : ndarray of shape (n_rows, n_features)
        n_masked : int
            How many rows had such cells.
        """
        bounds = [(self.spans[b].start + j, *ends) for b in self.numeric for j, *ends in b.extreme_bounds()]
        wild, low, high = np.reshape(bounds, (-1, 3)).T
        cells = scaled[:, wild.astype(int)]
        beyond = (cells < low) | (cells > high)
        rows = np.flatnonzero(beyond.any(axis=1))
        rows = rows[2 * beyond[rows].sum(axis=1) <= (~np.isnan(scaled[rows])).sum(axis=1)]
        if len(rows):
            scaled, (places, columns) = scaled.copy(), beyond[rows].nonzero()
            scaled[rows[places], wild.astype(int)[columns]] = np.nan
        return scaled, len(rows)

    def usable(self, chunk: pd.DataFrame) -> np.ndarray:
        """Take the features that the map goes by, in original units: `extract` without the extreme cells.

        Parameters
        ----------
        chunk : DataFrame
            Rows with the `columns`, under just those names.

        Returns
        -------
        ndarray of shape (n_rows, n_features)
        """
        values = self.extract(chunk)
        if all(tail.whole_tail for block in self.numeric for tail in block.tails.values()):
            return values
        masked, n_masked = self.mask_extreme(scaled := self.scale(values))
        return np.where(np.isnan(masked) > np.isnan(scaled), np.nan, values) if n_masked else values

    def transform(self, chunk: pd.DataFrame) -> np.ndarray:
        """Scale rows as the map sees them.

        Parameters
        ----------
        chunk : DataFrame
            Rows with the `columns`, under just those names.

        Returns
        -------
        ndarray of shape (n_rows, n_features)
        """
        return self.mask_extreme(self.scale(self.extract(chunk)))[0]

    def unscale(self, scaled: np.ndarray) -> np.ndarray:
        """Undo all but the transforms. Novelty is judged in these units, where a fault has its full size.

        Parameters
        ----------
        scaled : ndarray of shape (n_rows, n_features)
            In the map's units.

        Returns
        -------
        ndarray of shape (n_rows, n_features)
        """
        return _joined([block.unscale(scaled[:, span]) for block, span in self.spans.items()])

    def untransform(self, values: np.ndarray, features: np.ndarray) -> np.ndarray:
        """Undo the transforms.

        Parameters
        ----------
        values : ndarray
            As `unscale` gives them, or some of those.
        features : ndarray of int
            The number of each value's feature. It broadcasts against `values`.

        Returns
        -------
        ndarray
            The values in original units.
        """
        for block in self.numeric:
            inside = (self.spans[block].start <= features) & (features < self.spans[block].stop)
            values = np.where(inside, block.untransform(np.where(inside, values, 0)), values)
        return values

    def inverse_transform(self, scaled: np.ndarray) -> np.ndarray:
        """Bring rows or weights back to original units.

        Parameters
        ----------
        scaled : ndarray of shape (n_rows, n_features)
            In the map's units.

        Returns
        -------
        ndarray of shape (n_rows, n_features)
        """
        return self.untransform(self.unscale(scaled), np.arange(self.n_features))


def _joined(parts: list[np.ndarray]) -> np.ndarray:
    return np.hstack(parts) if len(parts) > 1 else parts[0]


def _checked_levels(stats: ColumnStats, columns: list[str], n_numeric: int) -> dict[str, list[str]]:
    if many := [name for name in columns if name not in stats.levels]:
        raise DataError(f"Column {many[0]!r} has more than {MAX_CATEGORY_LEVELS:,} categories to train on.")
    levels = {name: stats.levels[name] for name in columns}
    if (width := n_numeric + sum(map(len, levels.values()))) > MAX_COLUMNS:
        raise DataError(f"The columns and levels make {width:,} features; the limit is {MAX_COLUMNS:,}.")
    return levels
