"""Which table or model a result came from, in a form that gives no path away."""

import hashlib
import json
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from kartta.errors import UsageError
from kartta.output import ledger


@dataclass(frozen=True)
class Provenance:
    """The file that a result is made from. It stays the same file when it is edited.

    Attributes
    ----------
    source : pathlib.Path
        The table or model.
    default : bool
        Whether kartta chose the output's name. Only the result of the same source is then replaced.
    sheet : str or int, optional
        A workbook's sheet, since each is a table.
    part : sequence of str, optional
        What else chose the rows: conditions, or further files.
    """

    source: Path
    default: bool
    sheet: str | int | None = None
    part: Sequence[str] = ()

    def marks(self, folder: Path, entry: ledger.Entry) -> list[ledger.Entry]:
        """Further ledger entries for a file: its digest, hashed with each way from it to the source."""
        name, digest = entry
        ways = [self.source.resolve()]
        with suppress(ValueError):  # no relative way leads to another drive
            ways.append(Path(os.path.relpath(ways[0], folder.resolve())))  # holds when both are moved
        texts = (json.dumps([digest, way.as_posix(), str(self.sheet), *self.part]) for way in ways)
        return [(name, f"from {hashlib.sha256(text.encode()).hexdigest()}") for text in texts]

    def check(self, folder: Path, entry: ledger.Entry, output: Path) -> None:
        """Refuse to replace a file of kartta's, under a default name, that is not from this source."""
        listed = ledger.read_all(folder)
        if not self.default or listed.intersection(self.marks(folder, entry)):
            return
        source = f"{self.source}{'' if self.sheet is None else f', sheet {self.sheet}'}"
        source += f" with {', '.join(self.part)}" if self.part else ""
        marked = any(name == entry[0] and value.startswith("from ") for name, value in listed)
        what = f"the result of another input than {source}" if marked else "a result of an unknown input"
        raise UsageError(
            f"{output} holds {what}; choose another output with -o, or name this one with -o to replace it."
        )
