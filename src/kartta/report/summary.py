"""From an atlas and its rows to all that the template and the scripts show."""

import zlib
from dataclasses import replace
from typing import Any

import numpy as np

from kartta.analysis.gradients import NO_GRADIENT
from kartta.atlas import Atlas, RowSample
from kartta.atlas.cut_table import written_cuts
from kartta.atlas.persistence.disclosure import SMALLEST_SHOWN, with_rare_levels_unnamed
from kartta.plot.colors import EMPTY, RULE
from kartta.report import layers
from kartta.report.changes import blamed_columns, expected_share, who_moved
from kartta.report.classes import described_labels
from kartta.report.cuts import Cut, offered_cuts
from kartta.report.drawing import dots, drawing, palettes
from kartta.report.method import method_of, plane_units
from kartta.report.rows import embedded_rows
from kartta.report.timeline import episodes_of, peak_rows, series_for_script, series_for_template

_MOST_NOVEL, _MOST_ON_SWITCH, _FEW_PLANES = 50, 3, 16


def summarise(atlas: Atlas, rows: RowSample | None, applied: bool) -> dict[str, Any]:
    """The template's variables. `data` is the part that the scripts get."""
    fewest = SMALLEST_SHOWN if rows is None and atlas.n_rows else 0
    if fewest:
        atlas = replace(atlas, preprocessor=with_rare_levels_unnamed(atlas.preprocessor, atlas.unit_stats))
    cuts = [Cut(cut, cut is atlas, rows, applied, fewest) for cut in offered_cuts(atlas)]
    planes, source = _planes(atlas, rows, applied, fewest), _source(atlas, rows)
    timeline, atlases = rows.timeline if rows else None, [cut.atlas for cut in cuts]
    named = [*source["most_novel"], *(row for cut in cuts for typical in cut.typical for row in typical)]
    named += peak_rows(timeline).tolist() if timeline else []
    embedded = rows and embedded_rows(atlas, rows, np.array(named, int), applied)
    if embedded and timeline:
        embedded["episodes"] = episodes_of(timeline, embedded["positions"])
    hits = rows.hits if rows and applied else atlas.hits
    data = {
        "map": drawing(atlas.grid),
        "k": atlas.n_clusters,
        "cuts": {cut.atlas.n_clusters: cut.for_script() for cut in cuts},
        "noun": "new row" if applied else "row",
        "hits": hits,
        "dots": dots(hits),
        "palettes": palettes(cuts[-1].atlas.n_clusters),
        "empty": EMPTY,
        "rule": RULE,
        "layers": [layer.for_script() for layer in planes["all"]],
        "telling": planes["telling"],
        "rows": embedded,
        "series": timeline and series_for_script(atlas, timeline, atlases),
        "applied": applied,
        "ringed": np.flatnonzero(layers.novel_hits(rows)) if rows and applied else [],
    }
    data["key"] = _key(atlas, data)
    return {
        "data": data,
        "applied": applied,
        "smallest_shown": SMALLEST_SHOWN,
        # From a row's position in the table to its place among the embedded rows.
        "places": {row: place for place, row in enumerate(embedded.pop("positions") if embedded else [])},
        "source": source,
        "series": timeline and series_for_template(timeline, atlases),
        "cuts": [cut.for_template() for cut in cuts],
        "labels": [] if applied else described_labels(atlas, atlases, planes["all"], fewest),
        "moves": None if applied else who_moved(atlas),
        "shapes": atlas.shape_table().to_dict("records"),
        "cut_table": written_cuts(atlas.verdict),
        "blamed": blamed_columns(atlas, rows) if rows and applied else [],
        "gradients": atlas.gradients,
        "no_gradient": NO_GRADIENT,
        "planes": planes,
        "method": method_of(atlas),
    }


def _key(atlas: Atlas, data: dict[str, Any]) -> int:
    """Tells this page from another at the same address, to which a reader's choices would not apply."""
    layers = [(layer["name"], layer.get("levels")) for layer in data["layers"]]
    episodes = data["series"] and list(data["series"]["episodes"])
    parts = atlas.cluster_names, list(data["cuts"]), layers, episodes, data["rows"] and data["rows"]["ids"]
    return zlib.crc32(ascii(parts).encode() + atlas.som.weights_.tobytes() + data["hits"].tobytes())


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
        "leading": labels if len(trained) > _FEW_PLANES else [],
        "are_few": len(trained) <= _FEW_PLANES,
        "have_filter": others.stop > _FEW_PLANES,
        "on_switch": [*range(others.stop, len(every)), *labels[:_MOST_ON_SWITCH]],
        "in_menu": [*in_table_order.tolist(), *others],
        "telling": in_table_order[layers.telling_planes(atlas.som.weights_[:, np.sort(features)])],
        "units": plane_units(atlas),
        "n_features": len(atlas.features),
        "n_untrained": len(atlas.colorings),
    }


def _source(atlas: Atlas, rows: RowSample | None) -> dict[str, Any]:
    """The table that the page is about. `most_novel` maps positions in it to what stands out there."""
    table = rows or atlas
    most_novel = rows.assigned["novel_because"][rows.most_novel[:_MOST_NOVEL]].to_dict() if rows else {}
    return {
        "name": (rows.name if rows else atlas.origin["table"]) or "A table in memory",
        "n_rows": table.n_rows,
        "n_unassigned": table.n_unassigned,
        "unassigned": rows.unassigned_ids if rows else [],
        "n_novel": table.n_novel if atlas.novelty else None,
        "most_novel": most_novel,
        "expected_share": expected_share(atlas),
        "is_whole": rows is None or rows.complete,
    }
