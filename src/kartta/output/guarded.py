"""The command's outputs, which never replace a file that is the user's."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from kartta.errors import DataError, UsageError
from kartta.output import ledger
from kartta.output.atomic import StrPath, refuse_input
from kartta.output.failures import failing_as
from kartta.output.swap import files_in, swap, work_folder


@contextmanager
def guarded_file(path: StrPath, inputs: Sequence[StrPath] = ()) -> Iterator[Path]:
    """Give a temporary path with the same file name, which becomes `path` if the block ends well.

    Entry fails if `path` cannot be written, is one of `inputs`, or is a file kartta did not write.
    """
    path = Path(path).absolute()
    folder, name = path.parent, path.name
    with failing_as(UsageError, path):
        _check_replaceable(folder, [name], inputs)
    with work_folder(folder, f"file {name}", path) as work:
        yield work / "new" / name
        entry = ledger.seal(work / "new", name)
        _check_replaceable(folder, [name], inputs)
        ledger.append(folder / ledger.SINGLE_FILES, [entry])
        (work / "new" / name).replace(path)


@contextmanager
def guarded_folder(
    path: StrPath, *, kind: str, names: Iterable[str] = (), inputs: Sequence[StrPath] = ()
) -> Iterator[Path]:
    """Give a staging folder whose files replace the earlier result of this `kind` in `path`.

    Other files in `path` stay as they are. `names` are the files to come. Entry fails if the folder
    cannot be written, or if one of those or of the earlier result is an input or is the user's.
    """
    folder, manifest = Path(path).resolve(), f"{ledger.PREFIX}{kind}"
    with work_folder(folder, f"{kind} in {folder.name}", folder) as work:
        with failing_as(UsageError, folder):
            _check_replaceable(folder, sorted({*names, *dict(ledger.read(folder / manifest))}), inputs)
        yield (stage := work / "new")
        if not (work / "owner").exists():
            raise DataError(f"Another run has started to write {folder}, so this one's result is dropped.")
        new = files_in(stage)
        ledger.append(stage / manifest, [ledger.seal(stage, name) for name in new])
        ledger.seal(stage, manifest)
        _check_replaceable(folder, new, inputs)
        stale = sorted(name for name, _ in ledger.read(folder / manifest) if name not in new)
        outgoing = [*new, *(name for name in stale if ledger.wrote(folder, name)), manifest]
        swap(work, folder, outgoing, [manifest, *new])


def _check_replaceable(folder: Path, names: Iterable[str], inputs: Sequence[StrPath]) -> None:
    for name in names:
        refuse_input(path := folder / name, inputs)
        if os.path.lexists(path) and not ledger.wrote(folder, name):
            raise UsageError(
                f"{path} exists, and kartta did not write it or it has been changed since; "
                "move it away, or choose another output with -o."
            )
