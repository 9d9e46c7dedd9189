"""Several files replaced together, by way of a hidden work folder among them.

All the old files move out before any new one moves in, so two results never mix. The work folder's
state always says how to undo that, for this run or, after a kill, the next:

    new/        the files that have yet to move in
    old/        the files that have moved out; renamed to done/ once the swap is complete
    incoming    the names of the new files, written before the first one moves
"""

import hashlib
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from kartta.errors import DataError, UsageError
from kartta.output import ledger
from kartta.output.atomic import WORK_PREFIX, new_folders_removed_if_empty
from kartta.output.failures import failing_as


@contextmanager
def work_folder(folder: Path, purpose: str, target: Path) -> Iterator[Path]:
    """A fresh work folder. One that a killed run left for the same purpose is undone first."""
    key = hashlib.sha256(os.fsencode(purpose)).hexdigest()[:12]
    stem = WORK_PREFIX + key
    work = folder / f"{stem}-{secrets.token_hex(4)}"
    with new_folders_removed_if_empty(folder), _alone(folder / f".kartta.{key}.lock", target):
        try:
            with failing_as(UsageError, target):
                for left in list(folder.glob(f"{stem}-*")):
                    _discard(left, folder)
                (work / "new").mkdir(parents=True)
            with failing_as(DataError, target):
                yield work
        finally:
            with suppress(OSError):
                _discard(work, folder)


@contextmanager
def _alone(lock: Path, target: Path) -> Iterator[None]:
    """Keep other runs out, by a lock that the system frees if this one is killed."""
    from filelock import FileLock, Timeout

    with failing_as(UsageError, target):
        try:
            lock.parent.mkdir(parents=True, exist_ok=True)
            held = FileLock(lock).acquire(timeout=0)
        except Timeout:
            raise UsageError(
                f"Another run is writing {target}; wait for it to end, or choose another output with -o."
            ) from None
    with held:
        try:
            yield
        finally:
            with suppress(OSError):  # on Windows, the release deletes it
                lock.unlink()


def swap(work: Path, folder: Path, outgoing: list[str], incoming: list[str]) -> None:
    """Move `outgoing` out of the folder, and then `incoming` into it."""
    (work / "old").mkdir()
    for name in outgoing:
        if os.path.lexists(folder / name):
            _move(folder, work / "old", name)
    ledger.append(work / "incoming", [(name, "") for name in incoming])
    for name in incoming:
        _move(work / "new", folder, name)
    (work / "old").replace(work / "done")
    _prune(folder, outgoing)


def files_in(folder: Path) -> list[str]:
    """The names of all files under a folder, relative to it."""
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())


def _discard(work: Path, folder: Path) -> None:
    """Undo a swap that did not finish, then delete the work folder. Safe to interrupt and repeat."""
    if (work / "old").is_dir():
        arrived = [name for name, _ in ledger.read(work / "incoming") if not (work / "new" / name).exists()]
        for name in sorted(arrived, key=lambda name: name.startswith(ledger.PREFIX)):
            if (folder / name).exists() and (name.startswith(ledger.PREFIX) or ledger.wrote(folder, name)):
                _move(folder, work / "new", name)
        _prune(folder, arrived)
        (work / "incoming").unlink(missing_ok=True)
        for name in files_in(work / "old"):
            if not os.path.lexists(folder / name):
                _move(work / "old", folder, name)
    shutil.rmtree(work, ignore_errors=True)


def _move(source: Path, destination: Path, name: str) -> None:
    (destination / name).parent.mkdir(parents=True, exist_ok=True)
    (source / name).replace(destination / name)


def _prune(folder: Path, names: list[str]) -> None:
    """Remove the subfolders that these files left empty."""
    for name in names:
        for parent in Path(name).parents[:-1]:
            with suppress(OSError):
                (folder / parent).rmdir()
