"""The labels' classes as the page shows them: what sets each apart, and how its rows lie in the clusters."""

from typing import Any

import numpy as np

from kartta.atlas import Atlas
from kartta.report.layers import Layer

_MOST_LABELS, _MOST_CLASSES, _MOST_INDICATORS, _MOST_NAMED_SHARES = 6, 24, 5, 4


def indicators(atlas: Atlas, by: str | None = None) -> dict[Any, str]:
    """For each cluster, or each class of a label, its best indicator species with their IndVal."""
    table = atlas.indicator_table(by)
    best = table[table["adjusted_p"] <= 0.05].groupby("group").head(_MOST_INDICATORS)
    return {
        group: ", ".join(f"{row.species} ({row.indval:.2f})" for row in rows.itertuples())
        for group, rows in best.groupby("group")
    }


def described_labels(
    atlas: Atlas, cuts: list[Atlas], layers: list[Layer], fewest: int
) -> list[dict[str, Any]]:
    """The labels that hold classes. No class or share is shown that has fewer than `fewest` rows."""
    places = {layer.name: n for n, layer in enumerate(layers) if layer.levels}
    labels = [name for name in atlas.roles.labels if name in places][:_MOST_LABELS]
    described = [_described(atlas, cuts, name, layers[places[name]], fewest) for name in labels]
    return [label | {"layer": places[label["name"]]} for label in described if len(label["classes"]) > 1]


def _described(atlas: Atlas, cuts: list[Atlas], label: str, layer: Layer, fewest: int) -> dict[str, Any]:
    coloring, in_legend = atlas.colorings[label], {level: n for n, level in enumerate(layer.levels or [])}
    levels, sizes = coloring.levels or [], np.asarray(coloring.counts).sum(axis=1)
    shown = np.sort(np.argsort(-sizes, kind="stable")[:_MOST_CLASSES])
    profiles, species = atlas.class_profiles(label), indicators(atlas, label)
    shares = {cut.n_clusters: cut.share_table(label).to_numpy() for cut in cuts if cut.n_clusters > 1}
    classes = [
        {
            "name": levels[n],
            "level": in_legend.get(levels[n]),
            "rows": sizes[n],
            "sentence": profiles[levels[n]].sentence if levels[n] in profiles else "",
            "indicators": species.get(levels[n]),
            "shares": {k: _shares(table[n], sizes[n], fewest) for k, table in shares.items()},
        }
        for n in shown[sizes[shown] >= max(fewest, 1)]
    ]
    return {"name": label, "classes": classes, "n_classes": np.count_nonzero(sizes)}


def _shares(shares: np.ndarray, n_rows: int, fewest: int) -> list[dict[str, Any]]:
    """One class's share in each cluster. The largest few are `named` in words."""
    shown = np.flatnonzero((shares * n_rows).round() >= max(fewest, 1))
    named = shown[np.argsort(-shares[shown], kind="stable")[:_MOST_NAMED_SHARES]]
    return [{"cluster": n, "share": shares[n], "named": n in named} for n in shown]
