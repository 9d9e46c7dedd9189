"""The folder of results that `fit`, `demo` and `recut` write, whole or not at all."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from kartta.errors import UsageError
from kartta.options import check_choice
from kartta.output import Provenance, guarded_folder
from kartta.wording import option

if TYPE_CHECKING:
    from kartta.atlas import Atlas


@dataclass(frozen=True)
class ResultFolder:
    """Where the results go, and which of them are wanted."""

    path: Path
    format: str = "csv"
    figures: str | None = None
    grey: bool = False
    report_rows: bool = True

    def __post_init__(self) -> None:
        from kartta.tables.formats import writable

        check_choice(option("format"), self.format, [suffix[1:] for suffix in writable()])
        if self.figures is not None:
            check_choice(option("figures"), self.figures, ("png", "svg", "pdf"))
        elif self.grey:
            raise UsageError(f"{option('grey')} is for figures; add {option('figures', 'png')}.")

    @property
    def rows(self) -> str:
        return f"rows.{self.format}"

    def staged(
        self, inputs: list[Path], provenance: Provenance | None = None
    ) -> AbstractContextManager[Path]:
        """A staging folder. Entering it checks that the results can be written."""
        tables = [f"{name}.{self.format}" for name in ("rows", "units", "clusters")]
        names = ["model.kartta", "report.html", "summary.json", *tables]
        return guarded_folder(self.path, kind="fit", names=names, inputs=inputs, provenance=provenance)

    def fill(self, stage: Path, atlas: "Atlas", progress: Callable[..., None]) -> None:
        """Write everything but the rows."""
        from kartta.atlas.results import write_results

        progress("Writing the report")
        write_results(atlas, stage, self.format)
        atlas.report(stage / "report.html", rows=self.report_rows)
        if self.figures:
            from kartta.plot import write_figures

            progress("Drawing the figures")
            write_figures(atlas, stage / "figures", self.figures, grey=self.grey)

    def announce(self, atlas: "Atlas") -> None:
        """Print the findings, once the folder is complete."""
        from kartta.cli.summary import print_fit

        print_fit(atlas, self.path, bool(self.figures))
