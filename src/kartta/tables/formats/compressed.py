"""gzip, xz and Zstandard files, which are known only so that the message can say what to do."""

from pathlib import Path
from typing import NoReturn

from kartta.errors import DataError
from kartta.tables.formats import Format
from kartta.tables.options import ReadOptions


def read(path: Path, options: ReadOptions) -> NoReturn:
    raise DataError(f"{path.name} is compressed; unpack it first.")


FORMAT = Format(read, signatures=(b"\x1f\x8b", b"\xfd7zX", b"\x28\xb5\x2f\xfd"))
