"""One table of any other format, packed with gzip, bzip2, xz, Zstandard or zip."""

import bz2
import gzip
import lzma
import re
import shutil
import tempfile
import weakref
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import IO, Any

import pyarrow as pa

from kartta import limits
from kartta.errors import DataError
from kartta.output import needing_room
from kartta.tables.formats import PACKED, Format, open_file
from kartta.tables.formats.workbook import ZIP, is_workbook
from kartta.tables.options import ReadOptions
from kartta.tables.raw import RawTable
from kartta.wording import listed

_STREAMS: dict[bytes, Callable[[Path], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"\xfd7zX": lzma.open,
    b"\x28\xb5\x2f\xfd": lambda path: pa.input_stream(path, compression="zstd"),
    **{b"BZh%d1AY&SY" % level: bz2.open for level in range(1, 10)},
}
_EMPTY_ZIP = b"PK\x05\x06"
_HIDDEN = re.compile(r"(?i)(?:^|/)(?:__MACOSX/|\.[^/]+$|~\$|thumbs\.db$|desktop\.ini$)|/$")
_ABOUT = re.compile(
    r"(?i)(?:^|/)(?:read_?me|licen[cs]e|index$)[^/]*$|\.(?:md|names|pdf|docx?|html?|png|jpe?g)$"
)


def read(path: Path, options: ReadOptions) -> RawTable | None:
    """Unpack the table into a temporary folder, which lasts as long as the table can be read."""
    if is_workbook(path):
        return None
    folder = Path(tempfile.mkdtemp(prefix="kartta-"))
    try:
        with _packed_table(path) as (name, stream, notes):
            _unpack(stream, folder / name, path)
        table = open_file(folder / name, options)
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    weakref.finalize(table.blocks, shutil.rmtree, folder, ignore_errors=True)
    table.notes[:0] = notes
    return table


@contextmanager
def _packed_table(path: Path) -> Iterator[tuple[str, IO[bytes], list[str]]]:
    """The name of the table in a file, its bytes, and any note on what else is there."""
    with path.open("rb") as file:
        head = file.read(16)
    opener = next((opener for start, opener in _STREAMS.items() if head.startswith(start)), None)
    try:
        if opener:
            with opener(path) as stream:
                yield path.stem if path.suffix.lower() in PACKED else path.name, stream, []
        else:
            with zipfile.ZipFile(path) as archive:
                member, notes = _choose_member(archive.namelist(), path)
                with archive.open(member) as stream:
                    yield PurePosixPath(member.replace("\\", "/").replace(":", "/")).name, stream, notes
    except NotImplementedError:
        raise DataError(
            f"{path.name} is compressed by a method that kartta lacks; unpack it first."
        ) from None
    except RuntimeError:
        raise DataError(f"{path.name} is locked with a password; unpack it first.") from None
    except (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
        raise DataError(f"{path.name} is compressed, but damaged or cut short ({error}).") from None


def _choose_member(names: list[str], path: Path) -> tuple[str, list[str]]:
    files = [name for name in names if not _HIDDEN.search(name)]
    if not files:
        raise DataError(f"{path.name} is an empty archive.")
    tables = [name for name in files if not _ABOUT.search(name)] or files
    if len(tables) > 1:
        raise DataError(
            f"{path.name} is a zip of {len(tables):,} files ({listed(tables, 4)}); "
            "unpack it, and name the table."
        )
    others = [name for name in files if name != tables[0]]
    return tables[0], [f"Read {tables[0]} from {path.name}, and not {listed(others, 4)}."] if others else []


def _unpack(stream: IO[bytes], target: Path, path: Path) -> None:
    """Copy up to the limit. The sizes that an archive declares are not relied on."""
    limit = max(limits.MAX_UNPACKED_BYTES, limits.MAX_PACKING * path.stat().st_size)
    with target.open("wb", buffering=0) as file:
        while piece := stream.read(2**20):
            if file.tell() + len(piece) > limit:
                raise DataError(
                    f"{path.name} unpacks to over {limit:,} bytes, the limit for its size; unpack it first."
                )
            with needing_room("the unpacked table"):
                while piece:
                    piece = piece[file.write(piece) :]
    with target.open("rb") as file:
        if file.read(16).startswith(FORMAT.signatures) and not is_workbook(target):
            raise DataError(f"{path.name} holds another archive, {target.name}; unpack it first.")


FORMAT = Format(read, signatures=(*_STREAMS, ZIP, _EMPTY_ZIP), has_sheets=True)
