"""The container of a model: a zip of one JSON document and plain arrays, with checksums."""

import hashlib
import io
import json
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib import format as npy

from kartta import limits
from kartta.errors import DataError

FORMAT = "kartta-model"
_HEADER, _DOCUMENT = "header.json", "model.json"
_MOST_PACKING = 100  # kartta stores members as they are, but a copy may have been zipped again
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError, OSError)


def write_archive(version: int, document: dict[str, Any], path: Path) -> None:
    """Write a document. Each array in it becomes a member, and {"$array": member} takes its place."""
    members: dict[str, bytes] = {}

    def store(value: np.ndarray) -> dict[str, str]:
        name, buffer = f"arrays/{len(members)}.npy", io.BytesIO()
        npy.write_array(buffer, np.asarray(value, order="C"), version=(1, 0), allow_pickle=False)
        members[name] = buffer.getvalue()
        return {"$array": name}

    members[_DOCUMENT] = json.dumps(document, default=store, allow_nan=False).encode("ascii")
    sums = {name: hashlib.sha256(content).hexdigest() for name, content in members.items()}
    header = json.dumps({"format": FORMAT, "version": version, "sha256": sums}, indent=1).encode("ascii")
    if len(header) + sum(map(len, members.values())) > limits.MAX_MODEL_BYTES:
        raise DataError(f"The model would pass the limit of {limits.MAX_MODEL_BYTES:,} bytes.")
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in {_HEADER: header, **members}.items():
            archive.writestr(zipfile.ZipInfo(name), content)  # undated, so equal models are equal files


def read_archive(path: Path, newest: int) -> tuple[int, Any]:
    """The version and document that `write_archive` was given, if the version is at most `newest`."""
    try:
        file = path.open("rb")
    except OSError as error:
        raise DataError(f"Cannot read {path}: {error.strerror}.") from None
    with file:
        if file.read(2) != b"PK":
            raise _foreign(path)
        try:
            with zipfile.ZipFile(file) as archive:
                version, members = _checked_members(archive, path, newest)

            def fetch(value: dict[str, Any]) -> Any:
                return _array(members.pop(value["$array"])) if list(value) == ["$array"] else value

            return version, json.loads(members.pop(_DOCUMENT), object_hook=fetch)
        except DataError:
            raise
        except (*_ZIP_ERRORS, KeyError, TypeError, ValueError, OverflowError):
            raise DataError(f"{path.name} is cut short or damaged; copy it again, or fit again.") from None


def _checked_members(archive: zipfile.ZipFile, path: Path, newest: int) -> tuple[int, dict[str, bytes]]:
    entries = archive.infolist()
    methods = {entry.compress_type for entry in entries}
    if _HEADER not in archive.namelist() or not methods <= {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}:
        raise _foreign(path)
    size = sum(entry.file_size for entry in entries)
    if size > (limit := min(limits.MAX_MODEL_BYTES, _MOST_PACKING * path.stat().st_size)):
        raise DataError(f"{path.name} unpacks to {size:,} bytes, and the limit for it is {limit:,}.")

    def read(name: str) -> bytes:
        with archive.open(name) as member:
            return member.read(archive.getinfo(name).file_size)

    header = json.loads(read(_HEADER))
    if not isinstance(header, dict) or header.get("format") != FORMAT:
        raise _foreign(path)
    if (version := header["version"]) > newest:
        raise DataError(f"{path.name} is a version {version} model, newer than {newest}; upgrade kartta.")
    members = {name: read(name) for name in set(archive.namelist()) - {_HEADER}}
    sums = {name: hashlib.sha256(content).hexdigest() for name, content in members.items()}
    if sums != header["sha256"] or version < 1:
        raise DataError(f"{path.name} has been altered since it was saved: its checksums do not match.")
    return version, members


def _array(content: bytes) -> np.ndarray:
    """Unlike `numpy.load`, this allocates nothing on the word of the header."""
    buffer = io.BytesIO(content)
    npy.read_magic(buffer)
    shape, by_column, dtype = npy.read_array_header_1_0(buffer)
    if by_column or dtype.kind not in "bif":
        raise ValueError("not a plain array")
    return np.frombuffer(content, dtype, offset=buffer.tell()).reshape(shape).astype(dtype.newbyteorder("="))


def _foreign(path: Path) -> DataError:
    return DataError(f"{path.name} is not a kartta model; `kartta fit` writes one as model.kartta.")
