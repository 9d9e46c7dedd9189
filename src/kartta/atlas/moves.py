"""How the rows of a refit lie on the earlier map, and on the new one."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from kartta.wording import joined


@dataclass(frozen=True, eq=False)
class Moves:
    """The earlier × new clusters table of the rows, and each earlier cluster's name and new number, or -1."""

    counts: np.ndarray
    earlier_names: Sequence[str]
    heirs: np.ndarray

    @property
    def kept_share(self) -> float:
        """The share of the rows whose cluster is the heir of the one that the earlier map gives them."""
        (alive,) = np.nonzero(self.heirs >= 0)
        return float(self.counts[alive, self.heirs[alive]].sum() / self.counts.sum())

    def table(self, names: Sequence[str]) -> pd.DataFrame:
        """A row for each pair of clusters that share rows, and for each earlier cluster that has none."""
        lines: list[tuple] = []
        for old, (name, counts, heir) in enumerate(
            zip(self.earlier_names, self.counts, self.heirs, strict=True)
        ):
            for new in np.flatnonzero(counts).tolist():
                change = "stayed" if new == heir else "moved" if new in self.heirs else "to a new cluster"
                change += ", from one that is gone" * bool(heir < 0)
                lines.append((old, name, new, names[new], counts[new], counts[new] / counts.sum(), change))
            lines += [(old, name, -1, None, 0, np.nan, "gone")] * (not counts.any())
        earlier = ["previous_cluster", "previous_name"]
        return pd.DataFrame(lines, columns=[*earlier, "cluster", "cluster_name", "rows", "share", "change"])

    def sentences(self, names: Sequence[str]) -> list[str]:
        """How many rows stayed, and which clusters are new, gone or renumbered."""
        heirs = list(zip(self.earlier_names, self.heirs.tolist(), strict=True))
        changes = {
            "New": [name for n, name in enumerate(names) if n not in self.heirs],
            "Gone": [f"the earlier {name}" for name, heir in heirs if heir < 0],
            "Renumbered": [
                f"{name} is now {heir}" for n, (name, heir) in enumerate(heirs) if heir not in (n, -1)
            ],
        }
        kept = f"{self.kept_share:.1%} of the rows are in the cluster that the earlier map gives them."
        return [kept, *(f"{change}: {joined(which)}." for change, which in changes.items() if which)]
