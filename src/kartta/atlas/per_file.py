"""Columns that tell of a whole file among stacked ones, such as a sample's treatment or its donor's age."""

from collections.abc import Iterable

import pandas as pd

from kartta.tables.stacking import FILE_COLUMN

_FEWEST_ROWS = 10  # to a file, on average; with fewer, a measurement may stand still by chance


def per_file(rows: pd.DataFrame, columns: Iterable[str]) -> list[str]:
    """Those of the columns that differ between the files, and within none."""
    if FILE_COLUMN not in rows or len(rows) < _FEWEST_ROWS * rows[FILE_COLUMN].nunique():
        return []
    values = rows[[name for name in columns if name in rows and name != FILE_COLUMN]]
    by_file = values.groupby(rows[FILE_COLUMN])
    firsts = by_file.transform("first")
    still = ((values == firsts) | values.isna()).all()
    return [name for name in values.columns[still] if values[name].nunique() > 1]
