"""How long work says how far it has come."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

    from kartta.tables import Table

Progress = Callable[[str, float | None], object]  # a stage, and the share of it that is done if known


def silent(stage: str, share: float | None) -> None:
    """The progress that goes nowhere."""


def tracked(table: "Table", stage: str, progress: Progress) -> Iterator["pd.DataFrame"]:
    """The chunks of a table, with a report before each."""
    for chunk in table:
        progress(stage, chunk.index[0] / table.n_rows)
        yield chunk
