"""How an atlas was made, for the report's last section."""

from typing import Any

import numpy as np

from kartta.atlas import Atlas
from kartta.atlas.columns import Roles
from kartta.report.page import number, percent
from kartta.wording import counted, listed

_MOST_NAMES, _MOST_OF_BLOCK = 300, 3
_PLANE_UNITS = {"hellinger": "as a share of a row's total", "correlation": "as a standard score within a row"}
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


def plane_units(atlas: Atlas) -> str:
    """What the planes' values are. A transform of whole rows cannot be undone."""
    blocks = atlas.preprocessor.numeric
    changed = [
        (block.columns, _PLANE_UNITS[block.transform]) for block in blocks if block.transform in _PLANE_UNITS
    ]
    if changed and len(blocks) == 1:
        return changed[0][1]
    buts = (f"; but {listed(columns, _MOST_OF_BLOCK)} {unit}" for columns, unit in changed)
    return "in the table's own units" + "".join(buts)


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
    blocks = atlas.preprocessor.numeric
    cells = f"{' × '.join(map(str, grid.shape))} {'square' if grid.topology == 'rect' else 'hexagonal'} cells"
    scaling = "; ".join(
        (" and ".join(filter(None, [block.transform, _SCALINGS[block.scaling]])) or "none")
        + f" for {listed(block.columns, _MOST_OF_BLOCK)}" * (len(blocks) > 1)
        for block in blocks
    )
    facts = {"Grid": cells, "Scaling": scaling or "none", "Distance": atlas.som.metric}
    if atlas.n_rows:
        facts["Empty cells"] = f"{np.sum(atlas.hits == 0):,} of {grid.n_units:,}"
        facts["Quantization error"] = f"{number(atlas.quantization_error)}, in scaled units"
        facts["Topographic error"] = percent(atlas.topographic_error)
    return facts
