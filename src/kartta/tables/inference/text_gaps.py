"""Which cells of a text column are a program's mark for no value, and not a category."""

import re

import pyarrow as pa

# "None" and "-" are left out, since people give them as answers.
_MARKS = ("N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "?")
_ABBREVIATION = re.compile("(?!YES$|NO$|TRUE$|FALSE$|MALE$)[A-Z]{2,5}")
_PROBE = 2_000


def gap_marks(first_cells: pa.Array) -> tuple[str, ...]:
    """The marks for a column that starts so. Among abbreviations, NA is Namibia or North America."""
    others = set(first_cells.drop_null()[:_PROBE].unique().to_pylist()) - {"NA", *_MARKS}
    abbreviations = sum(bool(_ABBREVIATION.fullmatch(cell)) for cell in others)
    return _MARKS if abbreviations and 2 * abbreviations >= len(others) else ("NA", *_MARKS)
