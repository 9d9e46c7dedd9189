"""Dates as numbers of days since 1970-01-01, which a map can average and train on, and back."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

_EPOCH, _DAY = np.datetime64(0, "s"), np.timedelta64(1, "D")
_NO_END = np.datetime64("9999-01-01")  # databases write the year 9999 for "no date"
_FIRST, _LAST = -719_162, 2_932_896  # the days of the years 1 to 9999
_SHORT_SPAN = 7  # days, within which the time of day matters


def days_of(dates: ArrayLike) -> np.ndarray:
    """Dates as days, with NaN for a missing one."""
    dates = np.asarray(dates)
    return np.where(dates < _NO_END, (dates - _EPOCH) / _DAY, np.nan)


def numbers_of(table: pd.DataFrame, columns: Sequence[str], dates: Sequence[str]) -> np.ndarray:
    """Some columns as floats. Those that are among `dates` become days."""
    part = table[columns]
    for name in part.columns.intersection(dates) if len(dates) else ():
        if part[name].dtype.kind == "M":
            part = part.assign(**{name: days_of(part[name])})
    return part.to_numpy(float)


def dates_of(days: ArrayLike) -> np.ndarray:
    """Days as dates: to the second if they lie within a week, or else to the day."""
    days = np.clip(np.asarray(days, float), _FIRST, _LAST)
    span = np.fmax.reduce(days, initial=-np.inf) - np.fmin.reduce(days, initial=np.inf)
    moments = np.rint(days * 86_400).astype("timedelta64[s]") + _EPOCH
    return moments if 0 < span < _SHORT_SPAN else moments.astype("datetime64[D]").astype(moments.dtype)


def date_column(days: ArrayLike) -> pd.Series:
    """Days as a column for a table, which is written without a time unless `dates_of` keeps one."""
    dates = pd.Series(dates_of(days))
    return dates.astype("date32[pyarrow]") if dates.equals(dates.dt.normalize()) else dates


def written_dates(days: ArrayLike) -> list[str]:
    """Days as text such as "2021-03-04", with the time where `dates_of` keeps it. NaN gives ""."""
    return pd.Series(dates_of(days)).astype("string").fillna("").tolist()
