"""NumPy's .npy files."""

from pathlib import Path
from tokenize import TokenError

import numpy as np

from kartta.errors import DataError
from kartta.tables.formats import Format
from kartta.tables.frames import from_array
from kartta.tables.options import ReadOptions
from kartta.tables.raw import RawTable


def read(path: Path, options: ReadOptions) -> RawTable:
    """Open the file as a memory map. One that holds Python objects is refused unread."""
    try:
        array = np.load(path, mmap_mode="r", allow_pickle=False)
    except (ValueError, TypeError, SyntaxError, TokenError, EOFError, OverflowError) as error:
        raise DataError(f"{path.name} is not a whole NumPy array of plain values ({error}).") from None
    return from_array(array)


FORMAT = Format(read, signatures=(b"\x93NUM",))
