"""How an atlas was made, for the report's last section."""

from typing import Any

import numpy as np

from kartta.atlas import Atlas
from kartta.atlas.columns import Roles
from kartta.report.page import number, percent
from kartta.wording import counted, listed

_MOST_NAMES = 300
_SCALINGS = {"auto": "z-scores, with extremes limited", "zscore": "z-scores", "minmax": "0 to 1", "none": ""}


def method_of(atlas: Atlas) -> dict[str, Any]:
    """The columns' roles, facts of the map, and its origin."""
    return {
        **atlas.origin,
        "columns": _columns(atlas.roles),
        "notes": atlas.notes,  # never those of the rows, which can quote cells of ignored columns
        "wraps": any(atlas.grid.wrap),
        "facts": _facts(atlas),
    }


def _columns(roles: Roles) -> dict[str, str]:
    """The columns in each role, with the reasons that do not go without saying."""
    groups: dict[str, dict[str, list[str]]] = {}
    for name, role, why in roles.describe():
        reason = f" ({why})" if name in roles.others or name in roles.categorical else ""
        groups.setdefault(role.capitalize(), {}).setdefault(reason, []).append(name)
    columns = {
        role: "; ".join(listed(names, _MOST_NAMES) + reason for reason, names in by_reason.items())
        for role, by_reason in groups.items()
    }
    return columns | ({"Ignored": counted(roles.n_ignored, "column")} if roles.n_ignored else {})


def _facts(atlas: Atlas) -> dict[str, str]:
    grid = atlas.grid
    steps = [[block.transform, _SCALINGS[block.scaling]] for block in atlas.preprocessor.numeric]
    cells = f"{' × '.join(map(str, grid.shape))} {'square' if grid.topology == 'rect' else 'hexagonal'} cells"
    scaling = "; ".join(" and ".join(filter(None, each)) or "none" for each in steps)
    facts = {"Grid": cells, "Scaling": scaling or "none", "Distance": atlas.som.metric}
    if atlas.n_rows:
        facts["Empty cells"] = f"{np.sum(atlas.hits == 0):,} of {grid.n_units:,}"
        facts["Quantization error"] = f"{number(atlas.quantization_error)}, in scaled units"
        facts["Topographic error"] = percent(atlas.topographic_error)
    return facts
