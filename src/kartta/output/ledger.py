"""Which files in a folder kartta wrote: hidden lists of names and SHA-256 digests.

A file counts as kartta's only while its bytes are those listed, so an edited one is the user's.
"""

import hashlib
import json
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path, PurePosixPath

from kartta.output.atomic import sync

PREFIX = ".kartta-"
SINGLE_FILES = f"{PREFIX}files"
Entry = tuple[str, str]  # a name relative to the folder, and a digest or a mark of its provenance


def digest(path: Path) -> str:
    """The digest of a plain file, or "" for anything else."""
    if path.is_symlink() or not path.is_file():
        return ""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def seal(folder: Path, name: str) -> Entry:
    """Force a new file to disk, and give its entry."""
    sync(folder / name)
    return name, digest(folder / name)


def append(ledger: Path, entries: Iterable[Entry]) -> None:
    """Add entries. Each starts its own line, so a torn or simultaneous write spoils no other."""
    with ledger.open("a", encoding="ascii") as file:
        file.write("".join(f"\n{json.dumps(entry)}" for entry in entries))


def read(ledger: Path) -> set[Entry]:
    """The entries of one ledger. A name that leads out of the folder is none."""
    entries = set()
    for line in ledger.read_bytes().splitlines() if ledger.is_file() else ():
        with suppress(ValueError, TypeError):
            name, value = json.loads(line)
            if not Path(name).anchor and ".." not in Path(name).parts and PurePosixPath(name).name:
                entries.add((name, str(value)))
    return entries


def read_all(folder: Path) -> set[Entry]:
    """The entries of every ledger of a folder."""
    return {entry for ledger in folder.glob(f"{PREFIX}*") for entry in read(ledger)}


def wrote(folder: Path, name: str) -> Entry | None:
    """The entry of this file as it now is, if kartta wrote it."""
    listed = {entry for entry in read_all(folder) if entry[0] == name}
    return entry if listed and (entry := (name, digest(folder / name))) in listed else None
