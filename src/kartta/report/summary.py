"""From an atlas and its rows to all that the template and the scripts show."""

from typing import Any

import numpy as np

from kartta.atlas import Atlas, RowSample
from kartta.atlas.names import counted, listed
from kartta.plot.colors import EMPTY, RULE
from kartta.report import layers
from kartta.report.cuts import Cut, offered_cuts, typical_positions
from kartta.report.drawing import dots, drawing, palettes
from kartta.report.page import number, percent
from kartta.report.privacy import FEWEST_ROWS, with_rare_levels_unnamed
from kartta.report.rows import embedded_rows

_MOST_NOVEL, _MOST_LOST, _MOST_NAMES, _MOST_ON_SWITCH = 50, 10, 300, 3
_SCALINGS = {"auto": "z-scores, with extremes limited", "zscore": "z-scores", "minmax": "0 to 1", "none": ""}


def summarise(atlas: Atlas, rows: RowSample | None, applied: bool) -> dict[str, Any]:
    """The template's variables. `data` is the part that the scripts get."""
    new_rows = rows if applied else None
    fewest = FEWEST_ROWS if rows is None and atlas.n_rows else 0
    atlas = with_rare_levels_unnamed(atlas) if fewest else atlas
    cuts = []
    for cut in offered_cuts(atlas):
        typical = [] if rows is None or applied else typical_positions(cut, rows)
        cuts.append(Cut(cut, cut is atlas, typical, new_rows, fewest))
    embedded = None
    if rows is not None:
        typical = [positions for cut in cuts for positions in cut.typical]
        embedded = embedded_rows(rows, np.concatenate([rows.most_novel[:_MOST_NOVEL], *typical]), applied)
    places = {} if embedded is None else {row - 1: place for place, row in enumerate(embedded["numbers"])}
    planes, hits = _planes(atlas, rows, applied, fewest), (new_rows or atlas).hits
    data = {
        "map": drawing(atlas.grid),
        "k": atlas.n_clusters,
        "cuts": {
            cut.atlas.n_clusters: {"clusters": cut.atlas.unit_clusters, "names": cut.atlas.cluster_names}
            for cut in cuts
        },
        "noun": "new row" if applied else "row",
        "hits": hits,
        "dots": dots(hits),
        "palettes": palettes(cuts[-1].atlas.n_clusters),
        "empty": EMPTY,
        "rule": RULE,
        "layers": [layer.for_script() for layer in planes["all"]],
        "telling": planes["telling"],
        "rows": embedded,
    }
    return {
        "data": data,
        "applied": applied,
        "places": places,
        "source": _source(atlas, rows, len(places)),
        "cuts": [cut.for_template() for cut in cuts],
        "planes": planes,
        "novelty": _novelty(atlas, rows, applied, places),
        "method": _method(atlas),
    }


def _planes(atlas: Atlas, rows: RowSample | None, applied: bool, fewest: int) -> dict[str, Any]:
    """All layers, and the indices among them of each kind."""
    features = layers.shown_features(atlas)
    trained = layers.trained_layers(atlas, features, fewest)
    untrained = layers.untrained_layers(atlas, fewest)
    every = [*trained, *untrained, *layers.overview_layers(atlas, rows, applied)]
    others = range(len(trained), len(trained) + len(untrained))
    labels = [index for index in others if every[index].name in atlas.roles.labels]
    in_table_order = np.argsort(features)
    return {
        "all": every,
        "trained": range(len(trained)),
        "untrained": others,
        "on_switch": [*range(others.stop, len(every)), *labels[:_MOST_ON_SWITCH]],
        "in_menu": [*in_table_order.tolist(), *others],
        "telling": in_table_order[layers.telling_planes(atlas.som.weights_[:, np.sort(features)])],
        "are_shares": atlas.encoder.scaling.transform == "hellinger",
        "n_features": len(atlas.features),
        "n_untrained": len(atlas.colorings),
    }


def _source(atlas: Atlas, rows: RowSample | None, n_embedded: int) -> dict[str, Any]:
    """The table that the page is about, and how much of it the page holds."""
    n_rows, note = (rows or atlas).n_rows, ""
    if rows is None:
        note = "This report holds no single rows."
    elif n_embedded < n_rows:
        note = (
            f"This page holds a sample of {n_embedded:,} of the {n_rows:,} rows: a random draw, with the "
            "rows that it names. Lists, search and downloads use the sample; counts are of all rows."
        )
    if n_unassigned := (rows or atlas).n_unassigned:
        lost = [] if rows is None else rows.ids_of(rows.table.index[rows.assigned["unit"] < 0][:_MOST_LOST])
        note += f" {counted(n_unassigned, 'row')} had too few values to be placed in a cell"
        note += f": {', '.join(lost)}{', …' * (n_unassigned > len(lost))}." if lost else "."
    name = atlas.origin["table"] if rows is None else rows.name
    return {
        "name": name or "A table in memory",
        "n_rows": n_rows,
        "n_unassigned": n_unassigned,
        "note": note,
    }


def _novelty(atlas: Atlas, rows: RowSample | None, applied: bool, places: dict[int, int]) -> dict[str, Any]:
    n_novel, n_rows, noun = (rows or atlas).n_novel, (rows or atlas).n_rows, "new row" if applied else "row"
    if atlas.novelty is None:
        text = "This map has no threshold for novelty, so no row was judged."
        return {"title": f"{counted(n_rows, noun)} on the map", "text": text, "rows": []}
    worst = [] if rows is None else [row for row in rows.most_novel[:_MOST_NOVEL].tolist() if row in places]
    title = f"{n_novel:,} of {counted(n_rows, noun)} {'is' if n_novel == 1 else 'are'} novel"
    text = f"{title} ({percent(n_novel / n_rows)})" if n_novel else f"No {noun} is novel"
    if applied and atlas.n_rows:
        text += f", against {percent(atlas.n_novel / atlas.n_rows)} of the training rows"
    text += ". A novel row is unlike any cell of the map: a fault, a typing error, or just a rare case."
    if 0 < len(worst) < n_novel:
        text += f" These are the {len(worst)} most unusual."
    listing = (
        [] if rows is None else rows.assigned.loc[worst, ["unit", "novel_because"]].itertuples(name=None)
    )
    return {"title": title if n_novel else f"No {noun} is novel", "text": text, "rows": list(listing)}


def _method(atlas: Atlas) -> dict[str, Any]:
    roles: dict[str, dict[str, list[str]]] = {}
    for name, role, why in atlas.roles.describe():
        roles.setdefault(role.capitalize(), {}).setdefault(
            why * (role == "not trained" or why == "categories"), []
        ).append(name)
    columns = {
        role: "; ".join(listed(names, _MOST_NAMES) + f" ({why})" * bool(why) for why, names in groups.items())
        for role, groups in roles.items()
    }
    if atlas.roles.n_ignored:
        columns["Ignored"] = counted(atlas.roles.n_ignored, "column")
    return {
        "table": atlas.origin["table"],
        "columns": columns,
        "notes": atlas.notes,  # never those of the rows, which can quote cells of ignored columns
        "wraps": any(atlas.grid.wrap),
        "facts": _facts(atlas),
        "command": atlas.origin["command"],
        "versions": ", ".join(f"{name} {version}" for name, version in atlas.origin["versions"].items()),
    }


def _facts(atlas: Atlas) -> dict[str, str]:
    grid, scaling = atlas.grid, atlas.encoder.scaling
    cells = f"{' × '.join(map(str, grid.shape))} {'square' if grid.topology == 'rect' else 'hexagonal'} cells"
    facts = {
        "Grid": cells,
        "Scaling": " and ".join(filter(None, [scaling.transform, _SCALINGS[scaling.scale]])) or "none",
        "Distance": atlas.metric.name,
    }
    if atlas.n_rows:
        facts["Empty cells"] = f"{np.sum(atlas.hits == 0):,} of {grid.n_units:,}"
        facts["Quantization error"] = f"{number(atlas.quantization_error)}, in scaled units"
        facts["Topographic error"] = percent(atlas.topographic_error)
    return facts
