"""Outputs that appear whole or not at all, and never replace a file that is the user's.

Everything is written in a hidden work folder beside its destination. A single file then takes one
rename, and so does a result that has its folder to itself, where the system can exchange two
folders. Otherwise all the old files move out before any new one moves in, and the work folder's
state always says how to undo that, for this run or, after a kill, the next.
"""

import ctypes
import hashlib
import os
import secrets
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from kartta.errors import DataError, UsageError
from kartta.tables import ledger

_WORK = f"{ledger.PREFIX}work-"
_AT_FDCWD, _RENAME_EXCHANGE = -100, 2  # from renameat2(2)
_Path = str | os.PathLike[str]


@contextmanager
def output_file(path: _Path, inputs: Iterable[_Path] = ()) -> Iterator[Path]:
    """Give a temporary path with the same file name, which becomes `path` if the block ends well.

    Entry fails if `path` cannot be written, is one of `inputs`, or is a file kartta did not write.
    """
    path = Path(path).absolute()
    if any(parent.name.startswith(_WORK) for parent in path.parents):
        yield path  # part of a larger output, which is guarded as a whole
        return
    folder, name, inputs = path.parent, path.name, list(inputs)
    with _errors_as(UsageError, path):
        _check_replaceable(folder, [name], inputs)
    with _work_folder(folder, f"file {name}", path) as work:
        yield work / "new" / name
        entry = ledger.seal(work / "new", name)
        _check_replaceable(folder, [name], inputs)
        ledger.append(folder / ledger.SINGLE_FILES, [entry])
        (work / "new" / name).replace(path)


@contextmanager
def output_folder(
    path: _Path, *, kind: str, names: Iterable[str] = (), inputs: Iterable[_Path] = ()
) -> Iterator[Path]:
    """Give a staging folder whose files replace the earlier result of this `kind` in `path`.

    Other files in `path` stay as they are. `names` are the files to come. Entry fails if the folder
    cannot be written, or if one of those or of the earlier result is an input or is the user's.
    """
    folder, manifest, inputs = Path(path).resolve(), f"{ledger.PREFIX}{kind}", list(inputs)
    with _work_folder(folder, f"{kind} in {folder.name}", folder) as work:
        with _errors_as(UsageError, folder):
            _check_replaceable(folder, sorted({*names, *dict(ledger.read(folder / manifest))}), inputs)
        yield work / "new"
        if not (work / "owner").exists():
            raise DataError(f"Another run has started to write {folder}, so this one's result is dropped.")
        new = _files(work / "new")
        ledger.append(work / "new" / manifest, [ledger.seal(work / "new", name) for name in new])
        ledger.seal(work / "new", manifest)
        _check_replaceable(folder, new, inputs)
        stale = [name for name, _ in ledger.read(folder / manifest) if name not in new]
        outgoing = [*new, *(name for name in sorted(stale) if ledger.wrote(folder, name)), manifest]
        if not (_holds_only(folder, outgoing, work) and _exchange(work, folder)):
            _swap(work, folder, outgoing, [manifest, *new])


@contextmanager
def _errors_as(kind: type[Exception], path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise kind(
            f"Cannot write {path}: {error.strerror or error}. Any earlier result is unchanged."
        ) from error


@contextmanager
def _work_folder(folder: Path, purpose: str, target: Path) -> Iterator[Path]:
    """A fresh work folder. One that an earlier run left for the same purpose is undone first."""
    stem = _WORK + hashlib.sha256(os.fsencode(purpose)).hexdigest()[:12]
    work, made = folder / f"{stem}-{secrets.token_hex(4)}", []
    try:
        with _errors_as(UsageError, target):
            made = [parent for parent in (folder, *folder.parents) if not parent.exists()]
            for left in [*folder.glob(f"{stem}-*"), *folder.parent.glob(f"{stem}-*.spare")]:
                _discard(folder / left.name.removesuffix(".spare"), folder)
            (work / "new").mkdir(parents=True)
            (work / "owner").touch()
        with _errors_as(DataError, target):
            yield work
    finally:
        with suppress(OSError):
            _discard(work, folder)
        for parent in made:
            with suppress(OSError):
                parent.rmdir()


def _holds_only(folder: Path, names: list[str], work: Path) -> bool:
    ours = {folder / part for name in names for part in (Path(name), *Path(name).parents)}
    return all(
        (path in ours and not path.is_symlink()) or path.is_relative_to(work) for path in folder.rglob("*")
    )


def _exchange(work: Path, folder: Path) -> bool:
    """Trade the folder for the new one in a single step, or return False with nothing changed."""
    renameat2 = getattr(ctypes.CDLL(None), "renameat2", None) if sys.platform == "linux" else None
    new, spare = work / "new", _spare(work, folder)
    owners = {(stat.st_uid, stat.st_gid) for stat in (folder.stat(), new.stat())}
    if renameat2 is None or len(owners) > 1 or Path.cwd().is_relative_to(folder):
        return False
    try:
        shutil.copystat(folder, new)
        new.replace(spare)
    except OSError:  # a mount point, or a parent that is not ours to write
        return False
    if renameat2(_AT_FDCWD, os.fsencode(spare), _AT_FDCWD, os.fsencode(folder), _RENAME_EXCHANGE):
        spare.replace(new)
        return False
    return True


def _spare(work: Path, folder: Path) -> Path:
    """Where the new folder waits for an exchange, and the old one lies after it."""
    return folder.parent / f"{work.name}.spare"


def _swap(work: Path, folder: Path, outgoing: list[str], incoming: list[str]) -> None:
    (work / "old").mkdir()
    for name in outgoing:
        if os.path.lexists(folder / name):
            _move(folder, work / "old", name)
    ledger.append(work / "incoming", [(name, "") for name in incoming])
    for name in incoming:
        _move(work / "new", folder, name)
    (work / "old").replace(work / "done")
    _prune(folder, outgoing)


def _discard(work: Path, folder: Path) -> None:
    """Undo a swap that did not finish, then delete the work folder. Safe to interrupt and repeat."""
    (work / "owner").unlink(missing_ok=True)
    if (work / "old").is_dir():
        arrived = [name for name, _ in ledger.read(work / "incoming") if not (work / "new" / name).exists()]
        for name in sorted(arrived, key=lambda name: name.startswith(ledger.PREFIX)):
            if (folder / name).exists() and (name.startswith(ledger.PREFIX) or ledger.wrote(folder, name)):
                _move(folder, work / "new", name)
        _prune(folder, arrived)
        (work / "incoming").unlink(missing_ok=True)
        for name in _files(work / "old"):
            if not os.path.lexists(folder / name):
                _move(work / "old", folder, name)
    shutil.rmtree(_spare(work, folder), ignore_errors=True)
    shutil.rmtree(work, ignore_errors=True)


def _check_replaceable(folder: Path, names: Iterable[str], inputs: list[_Path]) -> None:
    for name in names:
        path = folder / name
        if _is_input(path, inputs):
            raise UsageError(f"{path} is an input, so it cannot also be an output; choose another with -o.")
        if os.path.lexists(path) and not ledger.wrote(folder, name):
            raise UsageError(
                f"{path} exists, and kartta did not write it or it has been changed since; "
                "move it away, or choose another output with -o."
            )


def _is_input(path: Path, inputs: list[_Path]) -> bool:
    return path.exists() and any(Path(source).exists() and path.samefile(source) for source in inputs)


def _files(folder: Path) -> list[str]:
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())


def _move(source: Path, destination: Path, name: str) -> None:
    (destination / name).parent.mkdir(parents=True, exist_ok=True)
    (source / name).replace(destination / name)


def _prune(folder: Path, names: list[str]) -> None:
    """Remove the subfolders that these files left empty."""
    for name in names:
        for parent in Path(name).parents[:-1]:
            with suppress(OSError):
                (folder / parent).rmdir()
