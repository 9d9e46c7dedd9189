"""Results beside the user's columns."""

import pandas as pd

from kartta.tables.options import name_key


def join_columns(theirs: pd.DataFrame, ours: pd.DataFrame) -> pd.DataFrame:
    """Put results beside the user's columns, row by row.

    Parameters
    ----------
    theirs : DataFrame
        The user's columns. One that shares a name with ours gains a suffix: ``cluster_input``.
    ours : DataFrame
        As many rows of results.

    Returns
    -------
    pandas.DataFrame
        Both, with the index of `theirs`.
    """
    if len(theirs) != len(ours):
        raise ValueError(f"Cannot join {len(ours)} rows to {len(theirs)}.")
    reserved = set(map(name_key, ours.columns))
    taken = reserved | set(map(name_key, theirs.columns))
    names = []
    for name in theirs.columns:
        if name_key(name) in reserved:
            while name_key(name) in taken:
                name = f"{name}_input"
            taken.add(name_key(name))
        names.append(name)
    return pd.concat([theirs.set_axis(names, axis=1), ours.set_axis(theirs.index)], axis=1)
