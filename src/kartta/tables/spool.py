"""Parsed blocks of a table: in memory up to a bound, and past it in an Arrow IPC file."""

import tempfile
import weakref
from collections.abc import Iterator
from contextlib import suppress
from typing import IO

import pyarrow as pa

from kartta.output import needing_room
from kartta.tables.packed import Packed

MEMORY_BYTES = 200 * 2**20


class Spool:
    """Blocks, to be gone over any number of times. The file is nameless, so no kill leaves it."""

    def __init__(self, *, bounded: bool) -> None:
        self._room = MEMORY_BYTES if bounded else float("inf")
        self._held: list[Packed] = []
        self._positions: list[int] = []
        self._file: IO[bytes] | None = None

    def append(self, batch: Packed) -> None:
        self._held.append(batch)
        self._room -= batch.nbytes
        with needing_room("the table"):
            while self._room < 0 and self._held:
                self._spill(self._held.pop(0).to_batch())

    def _spill(self, batch: pa.RecordBatch) -> None:
        if self._file is None:
            self._file = tempfile.TemporaryFile()  # noqa: SIM115
            weakref.finalize(self, _discard, self._file)
        self._positions.append(self._file.tell())
        # A stream to each batch, since a column may be whole numbers in one and decimals in the next.
        with pa.ipc.new_stream(self._file, batch.schema) as stream:
            stream.write_batch(batch)
        self._file.flush()

    def __iter__(self) -> Iterator[Packed]:
        if self._file is not None:
            for position in self._positions:
                self._file.seek(position)
                yield Packed.from_batch(pa.ipc.open_stream(self._file).read_next_batch())
        yield from self._held

    def close(self) -> None:
        self._held = []
        if self._file is not None:
            _discard(self._file)


def _discard(file: IO[bytes]) -> None:
    with suppress(OSError):  # on a full disk, closing tries the failed write again
        file.close()
