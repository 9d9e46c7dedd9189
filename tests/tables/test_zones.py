"""Arrow has no table of time zones on Windows. A zone that only Python knows stands in for that here."""

import zoneinfo
from importlib.util import find_spec
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pytest

from kartta.tables import read_table, write_table


@pytest.fixture
def zone(tmp_path):
    known = [path for folder in zoneinfo.TZPATH if (path := Path(folder, "Europe/Helsinki")).exists()]
    if not known or find_spec("pytz"):
        pytest.skip("needs the system's zones, and an Arrow that asks zoneinfo for them")
    (tmp_path / "Bench").write_bytes(known[0].read_bytes())
    zoneinfo.reset_tzpath([str(tmp_path), *zoneinfo.TZPATH])
    yield zoneinfo.ZoneInfo("Bench")
    zoneinfo.reset_tzpath()


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet"])
def test_zoned_times_are_written_and_read_without_arrows_zones(zone, suffix, tmp_path):
    moments = pd.date_range("2024-03-30 23:00", periods=4, freq="h", tz="UTC")
    table = pd.DataFrame({"when": moments.tz_convert(zone), "x": [1.5, 2, 3, 4]})
    with pytest.raises(pa.ArrowInvalid):
        pa.array(table["when"]).cast(pa.string())
    write_table(table, tmp_path / f"t.{suffix}")
    assert pd.to_datetime(read_table(tmp_path / f"t.{suffix}")["when"], utc=True).tolist() == list(moments)
