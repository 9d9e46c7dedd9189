"""A fit that goes on from an earlier atlas, and keeps its columns, layout, cluster numbers and names."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from os import PathLike

import numpy as np
import pandas as pd

from kartta.analysis import Clustering
from kartta.analysis.clusters import lineage
from kartta.analysis.clusters.matching import crosstab
from kartta.analysis.summaries import group_sums, ratio
from kartta.atlas.atlas import Atlas, load
from kartta.atlas.moves import Moves
from kartta.atlas.names import Names, checked_cluster_names
from kartta.atlas.options import OPTIONS, FitOptions
from kartta.errors import KarttaError, UsageError
from kartta.estimators.refitting import seed_of
from kartta.estimators.som import SOM
from kartta.tables import Table
from kartta.wording import option


@dataclass(frozen=True)
class Earlier:
    """The atlas that `like` names."""

    atlas: Atlas

    @classmethod
    def of(cls, like: object) -> "Earlier":
        if not isinstance(like, Atlas | str | PathLike):
            raise UsageError("like= must be an atlas, or the path of a model.")
        return cls(like if isinstance(like, Atlas) else load(like))

    def options(self, asked: FitOptions) -> FitOptions:
        """The options that it settles, and its own in place of those that were not given."""
        atlas, rate = self.atlas, asked.false_alarm_rate
        if (
            rate == OPTIONS["false_alarm_rate"].default
            and atlas.novelty
            and atlas.novelty.false_alarm_rate > 0
        ):
            rate = atlas.novelty.false_alarm_rate
        return replace(
            asked,
            preprocessor=atlas.preprocessor,
            start=atlas.som,
            id=asked.id or atlas.roles.id,
            time=asked.time or atlas.roles.time,
            false_alarm_rate=rate,
            seed=seed_of(atlas.som) if asked.seed is None else asked.seed,
        )

    def with_roles(self, options: FitOptions, asked: FitOptions, table: Table) -> FitOptions:
        """Its id, time and labels, as far as this table has them and they are not ignored now."""
        roles, names = self.atlas.roles, Names(table.columns)
        ignored = [*names.select(option("ignore"), asked.ignore)]
        labels = [*names.select(option("label"), asked.label)]

        def found(name: str | None) -> str | None:
            column = name and names.find(name)
            return None if column in ignored else column

        id, time = asked.id or found(roles.id), asked.time or found(roles.time)
        labels = [*filter(None, map(found, roles.labels)), *labels]
        if roles.n_ignored:  # a model does not name them, so any column that it does not know may be one
            known = {*labels, *table.labels, *map(found, [*roles.by_column, id, time])}
            ignored = [column for column in table.columns if column not in known]
        return replace(options, id=id, time=time, label=labels, ignore=ignored)

    def columns(self, scaled: np.ndarray) -> pd.DataFrame:
        """For rows.csv: the cluster in which the earlier map places each row."""
        atlas = self.atlas
        clusters = np.append(atlas.unit_clusters, -1)[atlas.som.predict(scaled)]
        names = pd.array([*atlas.cluster_names, None], "string")[clusters]
        return pd.DataFrame(
            {"previous_cluster": clusters} | ({"previous_name": names} if atlas.names else {})
        )

    def carry_over(
        self, fresh: Clustering, som: SOM, chunks: Iterable[pd.DataFrame], options: FitOptions
    ) -> tuple[Clustering, dict[int, str], Moves]:
        """The new map's clusters, with the numbers and names of the earlier ones whose rows they hold."""
        old, n_units, k = self.atlas, som.grid_.n_units, options.clusters
        counts, novel = np.zeros((old.n_clusters, n_units), int), np.zeros(n_units)
        for chunk in chunks:
            unmasked = old.preprocessor.scale(old.preprocessor.extract(chunk))
            scaled = old.preprocessor.mask_extreme(unmasked)[0]
            units, before = som.predict(scaled), old.som.predict(scaled)
            placed = (units >= 0) & (before >= 0)
            np.add.at(counts, (old.unit_clusters[before[placed]], units[placed]), 1)
            if old.novelty:
                how = som.weighted_metric, old.preprocessor.unscale
                flags = old.novelty.check(unmasked, *how, n_jobs=som.n_jobs).novel
                novel += np.bincount(units[placed & flags], minlength=n_units)
        mass, hits = old.hits[:, None] + 1e-9, counts.sum(axis=0)
        centres = ratio(*(group_sums(part, old.unit_clusters) for part in (old.som.weights_ * mass, mass)))
        separate = old.n_clusters <= old.clustering.n_separate
        labels = lineage.carried_over(fresh, counts, novel, som.weights_, centres, separate)
        if k is not None and k != len(np.unique(labels[hits > 0])):
            labels = lineage.matched(fresh.cut(k), counts)
        clustering, heirs = lineage.with_kept_cut(fresh, labels, hits, old.n_clusters)
        names = {int(heirs[n]): name for n, name in old.names.items() if heirs[n] >= 0}
        given = checked_cluster_names({}, {} if options.names is None else options.names, clustering.n_kept)
        for n, name in given.items():
            if name in old.names.values() and names.get(n) != name:
                raise UsageError(
                    f"Cluster {n} does not hold the rows that the earlier model names {name}; "
                    "its names follow their rows by themselves."
                )
        members = np.eye(clustering.n_kept, dtype=int)[clustering.cut(clustering.n_kept)]
        return clustering, names, Moves(counts @ members, old.cluster_names, heirs)


def check_names_follow(earlier: PathLike[str], atlas: Atlas) -> None:
    """Refuse a name that keeps its number from the result that is being replaced, but not its rows."""
    if not atlas.names or atlas.sample is None:
        return
    try:
        old = load(earlier)
        same = [n for n, name in atlas.names.items() if old.names.get(n) == name]
        if not same:
            return
        before = old.assign(atlas.sample.table)["cluster"].to_numpy()
    except KarttaError:  # there is none, or it is of other columns
        return
    for n in same:
        shared = crosstab(before + 1, atlas.sample.assigned["cluster"].to_numpy() + 1)
        shared = np.pad(shared, (0, n + 2))
        if 2 * shared[n + 1, n + 1] <= max(shared[n + 1].sum(), shared[:, n + 1].sum()):
            raise UsageError(
                f"Cluster {n} no longer holds the rows that are named {atlas.names[n]} in {earlier}. "
                f"For names that follow their rows, pass {option('like', earlier)} and no {option('name')}."
            )
