"""A new format is one file in `kartta/tables/formats/`."""

import sys

import pandas as pd
import pytest

from kartta.tables import formats, read_table, write_table

JSON_LINES = """
import pandas as pd

from kartta.tables.formats import Format
from kartta.tables.frames import from_frame


def read(path, options):
    return from_frame(pd.read_json(path, lines=True, dtype=False))


def write(names, chunks, path, dialect):
    pd.concat(chunks).to_json(path, orient="records", lines=True)


FORMAT = Format(read, suffixes=(".records",), writers={".records": write})
"""


@pytest.fixture
def json_lines(tmp_path, monkeypatch):
    (tmp_path / "records.py").write_text(JSON_LINES, encoding="utf-8")
    monkeypatch.setattr(formats, "__path__", [*formats.__path__, str(tmp_path)])
    formats.formats.cache_clear()
    yield
    formats.formats.cache_clear()
    del sys.modules["kartta.tables.formats.records"]


def test_a_module_is_all_that_a_format_needs(json_lines, tmp_path):
    write_table(pd.DataFrame({"site": ["a", "b"], "depth": [1.5, "?"]}), tmp_path / "t.records")
    assert (tmp_path / "t.records").read_text(encoding="utf-8").startswith('{"site"')
    assert read_table(tmp_path / "t.records").fillna(0).to_dict("list") == {
        "site": ["a", "b"],
        "depth": [1.5, 0],
    }


def test_first_bytes_count_for_more_than_a_name(tmp_path):
    table = pd.DataFrame({"PAR1": [1.5, 2.5], "y": [3, 4]})
    write_table(table, tmp_path / "t.parquet")
    (tmp_path / "t.parquet").rename(tmp_path / "parquet.dat")
    for name in "t.csv", "text.xls":
        table.to_csv(
            tmp_path / name, index=False, columns=["PAR1", "y"] if name == "t.csv" else ["y", "PAR1"]
        )
    for name in "parquet.dat", "t.csv", "text.xls":
        assert read_table(tmp_path / name).to_dict("list") == table.to_dict("list")
