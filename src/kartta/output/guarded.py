"""The command's outputs, which never replace a file that is the user's, or by default another's result."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from kartta.errors import UsageError
from kartta.output import ledger
from kartta.output.atomic import StrPath, refuse_input, refuse_open
from kartta.output.failures import failing_as
from kartta.output.provenance import Provenance
from kartta.output.swap import files_in, swap, work_folder


@contextmanager
def guarded_file(
    path: StrPath, inputs: Sequence[StrPath] = (), provenance: Provenance | None = None
) -> Iterator[Path]:
    """Give a temporary path with the same file name, which becomes `path` if the block ends well.

    Entry fails if `path` cannot be written, is one of `inputs`, is a file kartta did not write, or is
    kept by `provenance`.
    """
    path = Path(path).absolute()
    folder, name = path.parent, path.name
    guard = _Guard(folder, path, inputs, provenance)
    with failing_as(UsageError, path):
        guard.check([name])
    with work_folder(folder, f"file {name}", path) as work:
        yield work / "new" / name
        entries = guard.seal(work / "new", [name])
        guard.check([name])
        ledger.append(folder / ledger.SINGLE_FILES, entries)
        (work / "new" / name).replace(path)


@contextmanager
def guarded_folder(
    path: StrPath,
    *,
    kind: str,
    names: Iterable[str] = (),
    inputs: Sequence[StrPath] = (),
    provenance: Provenance | None = None,
) -> Iterator[Path]:
    """Give a staging folder whose files replace the earlier result of this `kind` in `path`.

    Other files in `path` stay as they are. `names` are the files to come. Entry fails if the folder
    cannot be written, or if `guarded_file` would refuse one of those or of the earlier result.
    """
    folder, manifest = Path(path).resolve(), f"{ledger.PREFIX}{kind}"
    guard = _Guard(folder, folder, inputs, provenance)
    with work_folder(folder, f"{kind} in {folder.name}", folder) as work:
        with failing_as(UsageError, folder):
            guard.check(sorted({*names, *dict(ledger.read(folder / manifest))}))
        yield (stage := work / "new")
        new = files_in(stage)
        ledger.append(stage / manifest, guard.seal(stage, new))
        ledger.seal(stage, manifest)
        guard.check(new)
        stale = sorted(dict(ledger.read(folder / manifest)).keys() - new)
        outgoing = [*new, *(name for name in stale if ledger.wrote(folder, name)), manifest]
        swap(work, folder, outgoing, [manifest, *new])


@dataclass(frozen=True)
class _Guard:
    """What may be replaced in a folder by one output, which is that folder or a file in it."""

    folder: Path
    output: Path
    inputs: Sequence[StrPath]
    provenance: Provenance | None

    def check(self, names: Iterable[str]) -> None:
        for name in (name for name in names if os.path.lexists(self.folder / name)):
            refuse_input(path := self.folder / name, self.inputs)
            refuse_open(path)
            if not (entry := ledger.wrote(self.folder, name)):
                raise UsageError(
                    f"{path} exists, and kartta did not write it or it has been changed since; "
                    "move it away, or choose another output with -o."
                )
            if self.provenance:
                self.provenance.check(self.folder, entry, self.output)

    def seal(self, stage: Path, names: Iterable[str]) -> list[ledger.Entry]:
        entries = [ledger.seal(stage, name) for name in names]
        if self.provenance:
            entries += [mark for entry in entries for mark in self.provenance.marks(self.folder, entry)]
        return entries
