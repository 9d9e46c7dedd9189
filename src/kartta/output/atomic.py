"""One file, written beside its destination and then renamed over it."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from kartta.errors import DataError, UsageError
from kartta.output.failures import failing_as

WORK_PREFIX = ".kartta-work-"
StrPath = str | os.PathLike[str]


@contextmanager
def output_file(path: StrPath, inputs: Iterable[StrPath] = ()) -> Iterator[Path]:
    """Give a temporary path, whose file replaces `path` in one step if the block ends well.

    Parameters
    ----------
    path : str or path-like
        The file to write. Missing folders are made, and a symbolic link is followed.
    inputs : iterable of str or path-like, optional
        Files that must not be replaced.

    Yields
    ------
    pathlib.Path
        Where to write. It has the same file name as `path`.

    Raises
    ------
    UsageError
        On entry, if `path` is one of `inputs` or cannot be written.
    DataError
        If writing fails, as on a full disk. An earlier file is then unchanged.

    Examples
    --------
    >>> import os, tempfile
    >>> from kartta.tables import output_file
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     with output_file(f"{folder}/notes.txt") as path:
    ...         _ = path.write_text("whole")
    ...     os.listdir(folder)
    ['notes.txt']
    """
    path = Path(path).absolute()
    if any(parent.name.startswith(WORK_PREFIX) for parent in path.parents):
        path.parent.mkdir(parents=True, exist_ok=True)
        yield path  # part of a larger output, which is staged as a whole
        return
    with failing_as(UsageError, path):
        refuse_input(path, inputs)
        if path.exists() and not path.is_file():
            raise UsageError(f"Cannot write {path}: it is a folder or a device.")
        if path.exists():
            refuse_open(path)
    target = Path(os.path.realpath(path))
    with new_folders_removed_if_empty(target.parent):
        with failing_as(UsageError, path):
            target.parent.mkdir(parents=True, exist_ok=True)
            work = TemporaryDirectory(prefix=WORK_PREFIX, dir=target.parent, ignore_cleanup_errors=True)
        with work, failing_as(DataError, path):
            yield (new := Path(work.name, path.name))
            sync(new)
            if target.exists():
                shutil.copymode(target, new)
            new.replace(target)


def refuse_input(path: Path, inputs: Iterable[StrPath]) -> None:
    """Refuse an output that is one of the inputs, under any name."""
    if path.exists() and any(Path(source).exists() and path.samefile(source) for source in inputs):
        raise UsageError(f"{path} is an input, so it cannot also be an output; choose another name.")


def refuse_open(path: Path) -> None:
    """Refuse a file that a program holds, as Excel does on Windows. Renaming it to itself tells."""
    try:
        path.replace(path)
    except PermissionError as error:
        raise UsageError(
            f"Cannot replace {path}: {error.strerror}. If it is open in Excel or another program, close it."
        ) from error


def sync(path: Path) -> None:
    """Force a new file to disk, where a full one shows at the latest."""
    with path.open("rb+") as file:
        os.fsync(file.fileno())


@contextmanager
def new_folders_removed_if_empty(folder: Path) -> Iterator[None]:
    """Leave no trace of `folder` and its parents if the block makes them and then fails."""
    missing = [parent for parent in (folder, *folder.parents) if not os.path.lexists(parent)]
    try:
        yield
    finally:
        for parent in missing:
            with suppress(OSError):
                parent.rmdir()
