"""A hint that names a sheet can be pasted into any shell."""

import pandas as pd
import pytest

from kartta.errors import UsageError
from kartta.tables import read_table
from kartta.wording import command_spelling


def test_sheets_are_offered_as_options_in_the_quotes_that_cmd_knows(tmp_path):
    path = tmp_path / "book.xlsx"
    with pd.ExcelWriter(path) as book:
        for name in ("Spring", "Autumn 2024", "R&D"):
            pd.DataFrame({"a": [1, 2], "b": [3, 4]}).to_excel(book, sheet_name=name, index=False)
    others = '--sheet "Autumn 2024" or --sheet "R&D".'
    with command_spelling():
        assert read_table(path).attrs["notes"] == [f"Read sheet 'Spring'; for another, pass {others}"]
        with pytest.raises(UsageError, match=f"pass --sheet Spring or {others}"):
            read_table(path, sheet="Winter")
