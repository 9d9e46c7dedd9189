"""A categorical column, one-hot encoded: factor · [x = level]."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from kartta.atlas.names import Names


@dataclass(frozen=True, eq=False)
class CategoricalBlock:
    """A 0/1 feature for each of a column's `levels`, times its entry in `factors`."""

    column: str
    levels: list[str]
    factors: np.ndarray

    @property
    def columns(self) -> list[str]:
        return [self.column]

    def extract(self, chunk: pd.DataFrame) -> np.ndarray:
        """The indicators. An empty or unseen category is missing in all of them."""
        codes = level_codes(chunk[self.column], self.levels)[:, None]
        return np.where(codes < 0, np.nan, codes == np.arange(len(self.levels)))

    def scale(self, values: np.ndarray) -> np.ndarray:
        return values * self.factors

    def unscale(self, scaled: np.ndarray) -> np.ndarray:
        return scaled / self.factors


def level_codes(column: pd.Series, levels: list) -> np.ndarray:
    """Each cell's position among the levels, or -1. Text that is no level may match one in another case."""
    codes, present = column.factorize()
    if levels and isinstance(levels[0], str):
        names = Names(levels)
        present = [names.find(cell) for cell in present]
    return np.append(pd.Index(levels).get_indexer(present), -1)[codes]
