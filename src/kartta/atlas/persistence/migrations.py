"""Older documents, brought up to the present version one step at a time.

A step takes and gives plain values and arrays. It imports nothing of kartta's, so that it stays true to
its two versions however the code changes.
"""

import shlex
from typing import Any

import numpy as np

Document = dict[str, Any]
_ROLES_OF_VERSION_1 = {
    **{"text": "text", "empty": "empty", "row names": "row_names", "counts the rows": "counter"},
    **{"named as an id": "id_like", "named as a code": "code_like", "named as a year": "year_like"},
    **{"an earlier result": "result", "not in --use": "unused"},
}


def _to_version_2(old: Document) -> Document:
    others = [[name, _ROLES_OF_VERSION_1[why]] for name, why in old["roles"]["others"].items()]
    tallies = [each | {"kind": "classes" if "counts" in each else "means"} for each in old["colorings"]]
    colorings = [[tally["name"], tally | {"tally": tally, "dates": False}] for tally in tallies]
    stats = {key: old[key] for key in ("hits", "means", "trained", "untrained")}
    clustering = old["clustering"] | dict.fromkeys(
        ("n_found", "n_separate"), old["clustering"]["n_found"].item()
    )
    return {
        **{key: old[key] for key in ("map", "n_clusters", "cluster_names", "n_rows", "n_novel")},
        **dict(zip(("quantization_error", "topographic_error"), old["errors"].tolist(), strict=True)),
        "roles": old["roles"] | {"others": others},
        "preprocessor": {"blocks": _blocks(old), "missing": old["missing"], "below_limit": []},
        "unit_stats": stats | {"colorings": colorings, "ranks_shares": False, "inflations": []},
        "clustering": clustering | {"kept": np.empty(0, np.int64)},
        "verdict": old["trust"] and _verdict(old["trust"], old["n_clusters"]),
        "codes": [],
        "novelty": old["novelty"]
        and old["novelty"] | dict.fromkeys(("loads", "focus", "relations", "recent", "false_alarm_rate")),
        "origin": _origin(old, clustering["n_found"]),
    }


def _blocks(old: Document) -> list[Document]:
    """Version 1 had one scaling for all numeric columns, and one array of factors for all features."""
    scaling, columns = old["scaling"], old["roles"]["numeric"]
    tails = [[j, {"low": low, "high": high, "width": width}] for j, low, high, width in scaling["squeezes"]]
    blocks = [scaling | {"kind": "numeric", "columns": columns, "scaling": scaling["scale"], "tails": tails}]
    blocks[0] |= {"dates": [], "code_bounds": np.repeat([[-np.inf], [np.inf]], len(columns), axis=1)}
    for name in old["roles"]["categorical"]:
        blocks.append({"kind": "categorical", "column": name, "levels": old["levels"][name]})
    ends = np.cumsum([len(block.get("levels", columns)) for block in blocks])
    factors = np.split(old["factors"], ends[:-1])
    return [block | {"factors": own} for block, own in zip(blocks, factors, strict=True)]


def _verdict(trust: Document, n_clusters: int) -> Document:
    """Version 1 kept the verdict on the cut that was fitted, which need not be the one that was saved."""
    stabilities = []
    for k, (clusters, units, rows) in trust["stabilities"].items():
        figures = {"clusters": np.array(clusters), "units": np.array(units), "rows": rows}
        stabilities.append([int(k), figures | {"agreement": None}])
    unmeasured: Document = {"overlap_sought": False, "silhouettes": [], "axes": None, "lone_columns": []}
    unmeasured |= {"dependence": "independent", "drifting": [], "smaller_shape": [], "smaller_error": None}
    return (
        trust
        | unmeasured
        | {"n_separate": trust["n_found"], "n_clusters": n_clusters, "stabilities": stabilities}
    )


def _origin(old: Document, n_found: int) -> Document:
    """Version 1 left the cut and its names out of the command."""
    command, mark, comment = old["origin"]["command"].partition("  # in Python, with ")
    cut = f" --clusters {old['n_clusters']}" * (old["n_clusters"] != n_found)
    cut += "".join(f" --name {shlex.quote(f'{number}={name}')}" for number, name in old["cluster_names"])
    versions = list(old["origin"]["versions"].items())
    return old["origin"] | {
        "command": command and command + cut + mark + comment,
        "where": [],
        "versions": versions,
    }


_STEPS = [_to_version_2]
VERSION = len(_STEPS) + 1


def migrated(document: Document, version: int) -> Document:
    """A document of any version, as one of the present version."""
    for step in _STEPS[version - 1 :]:
        document = step(document)
    return document
