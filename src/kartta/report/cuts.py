"""The clusters in words and numbers, once for each number of clusters that the page offers."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from kartta.analysis.profiles import Profile, Trait
from kartta.analysis.summaries import group_sums
from kartta.analysis.verdict import Finding
from kartta.atlas import Atlas, RowSample
from kartta.atlas.untrained import telling
from kartta.limits import MOST_CUTS
from kartta.plot.arrangement import region_anchors
from kartta.plot.colors import category_colors, ink_on
from kartta.report.changes import cluster_shares
from kartta.report.classes import indicators
from kartta.report.page import number, numbers_apart, percent
from kartta.report.untrained import differences, facts_by_cluster, standing_out
from kartta.wording import counted

_MOST_TRAITS, _MOST_TELLING = 6, 3


def offered_cuts(atlas: Atlas) -> list[Atlas]:
    """The atlas cut into 1 to 12 clusters, and into the numbers that were found and chosen."""
    most = min(atlas.clustering.most, MOST_CUTS)
    return [atlas.recut(k) for k in sorted({*range(1, most + 1), atlas.clustering.n_found, atlas.n_clusters})]


@dataclass(frozen=True)
class Cut:
    """One cut as the page shows it. No value is shown that has fewer than `fewest` rows behind it."""

    atlas: Atlas
    is_saved: bool
    rows: RowSample | None
    applied: bool
    fewest: int

    @cached_property
    def typical(self) -> list[list[int]]:
        """For each cluster, where its typical training rows stand in the table."""
        if self.rows is None or self.applied:
            return [[] for _ in range(self.atlas.n_clusters)]
        return [positions.tolist() for positions in self.rows.typical(self.atlas.unit_clusters)]

    def for_script(self) -> dict[str, Any]:
        return {"clusters": self.atlas.unit_clusters, "names": self.atlas.cluster_names, "pins": self._pins()}

    def for_template(self) -> dict[str, Any]:
        atlas = self.atlas
        colors = category_colors(atlas.n_clusters)
        # A median can be one row's value, and is slow to take in every cut.
        facts = facts_by_cluster(atlas, self.fewest, with_medians=self.is_saved and not self.fewest)
        species = indicators(atlas) if self.is_saved else {}  # too slow to test in every cut
        mass = group_sums(atlas.unit_stats.means.mass, atlas.unit_clusters)
        backed = np.minimum(mass, mass.sum(axis=0) - mass) >= self.fewest
        traits = [_strongest(*pair) for pair in zip(atlas.profiles, backed, strict=True)]
        findings = atlas.verdict.findings if atlas.verdict else []
        clusters = [
            {
                "number": n,
                "name": name,
                "color": colors[n],
                "ink": ink_on(colors[n]),
                "sentence": profile.sentence,
                "traits": traits[n],
                "sizes": sizes,
                "untrained": facts[n],
                "indicators": species.get(n),
                "typical": self.typical[n],
            }
            for n, (name, profile, sizes) in enumerate(
                zip(atlas.cluster_names, atlas.profiles, self._sizes(), strict=True)
            )
        ]
        return {
            "k": atlas.n_clusters,
            "is_saved": self.is_saved,
            "has_names": bool(atlas.names),
            "title": self._title(),
            "n_found": atlas.clustering.n_found,
            "telling": _most_telling(atlas.profiles),
            "verdict": atlas.verdict,
            "findings": findings,
            "checks": atlas.verdict and _checks(atlas.verdict.level, findings),
            "has_absences": any(trait["presence"] for shown in traits for trait in shown),
            "clusters": clusters,
            "shares": cluster_shares(atlas, self.rows) if self.rows and self.applied else [],
            "differences": differences(atlas, self.fewest),
            "also_differs": self._also_differs(),
        }

    def _title(self) -> str:
        atlas, k = self.atlas, self.atlas.n_clusters
        if not atlas.n_rows or atlas.verdict is None:
            return f"A map of {counted(atlas.grid.n_units, 'cell')} in {counted(k, 'cluster')}"
        rows, found = counted(int(atlas.hits.sum()), "row"), atlas.verdict.structure
        if k == found.n_found:
            return f"{rows} fall into {found.phrase}" if k > 1 else f"{rows}, and {found.phrase} found"
        return f"{rows}, cut into {k} clusters" if k > 1 else f"{rows}, taken as one cluster"

    def _sizes(self) -> list[tuple[dict[str, Any], ...]]:
        """Each cluster's count and share of the rows: new ones first, or of the cells if there are none."""
        atlas = self.atlas
        tables = {"row": atlas.hits} if atlas.n_rows else {"cell": np.ones(atlas.grid.n_units)}
        if self.rows and self.applied:
            tables = {"new row": self.rows.hits} | ({"training row": atlas.hits} if atlas.n_rows else {})
        sizes = []
        for noun, hits in tables.items():
            counts = np.bincount(atlas.unit_clusters, hits).astype(int)
            sizes.append([{"text": counted(n, noun), "share": n / max(counts.sum(), 1)} for n in counts])
        return list(zip(*sizes, strict=True))

    def _pins(self) -> list[int]:
        """The cells that carry a cluster's number: one in its largest patch, and in a few more patches."""
        clusters = self.atlas.unit_clusters
        if self.atlas.n_clusters == 1:
            return []
        anchors = region_anchors(self.atlas.grid, clusters)
        largest = np.unique(clusters[anchors], return_index=True)[1]
        return anchors[np.union1d(largest, np.arange(min(len(anchors), len(largest) + 3)))].tolist()

    def _also_differs(self) -> tuple[str, str] | None:
        """The untrained column that tells most, and where it stands out."""
        clear, _ = telling(self.atlas.comparisons, self.atlas.roles)
        found = ((test.name, standing_out(self.atlas, test, self.fewest)) for test in clear)
        return next((each for each in found if each[1]), None)


def _strongest(profile: Profile, backed: np.ndarray) -> list[dict[str, Any]]:
    """A few traits: high and low ones in equal numbers, as far as there are such."""
    traits = [trait for trait in profile.traits if backed[trait.column]]
    high, low = ([trait for trait in traits if sign * trait.effect > 0] for sign in (1, -1))
    n_high = max(_MOST_TRAITS // 2, _MOST_TRAITS - len(low))
    shown = [*high[:n_high], *low][:_MOST_TRAITS]
    return list(map(_written, shown))


def _written(trait: Trait) -> dict[str, Any]:
    """A yes or no is given in percents. A column that is often zero, as a species is, adds its presence."""
    means, shares = (trait.mean, trait.other_mean), (trait.present, trait.other_present)
    presence = list(map(percent, shares))
    written = (
        [f"{number(100 * mean, 2)}%" for mean in means] if trait.share else numbers_apart(*means, trait.dates)
    )
    written = [f"{mean:+.2f} SD" for mean in means] if trait.score else written
    return {
        "name": trait.name,
        "effect": trait.effect,
        "means": presence if trait.yes_or_no else written,
        "presence": presence if trait.patchy else None,
    }


def _most_telling(profiles: list[Profile]) -> list[str]:
    """The columns with the largest effects, over all clusters by their size."""
    strength: dict[str, float] = defaultdict(float)
    for profile in profiles:
        for trait in profile.traits:
            strength[trait.name] += profile.share * trait.effect**2
    return sorted(strength, key=lambda name: -strength[name])[:_MOST_TELLING]


def _checks(level: str, findings: list[Finding]) -> str:
    doubts = [finding.topic for finding in findings if finding.level != "good"]
    if not doubts:
        return f"The map passes all {len(findings)} checks."
    advice = "Take care" if level == "caution" else "Do not rely on this"
    return f"{advice}. In doubt: {', '.join(doubts)}."
