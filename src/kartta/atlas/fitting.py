"""From a table to an atlas. Every step goes over chunks or a bounded sample, whatever the size."""

import inspect
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from functools import wraps
from typing import Any, Concatenate, NamedTuple, ParamSpec

import numpy as np
import pandas as pd

from kartta import analysis
from kartta.analysis.profiles import lone_column
from kartta.analysis.resampling import NOVELTY_BUDGET
from kartta.atlas.assign import Assigner
from kartta.atlas.atlas import Atlas
from kartta.atlas.column_stats import ColumnStats
from kartta.atlas.columns import Roles, choose_roles
from kartta.atlas.names import Names, checked_cluster_names
from kartta.atlas.opening import MatchedTable, TableLike, file_name, open_for_training, staged_rows, tracked
from kartta.atlas.options import OPTIONS, FitOptions
from kartta.atlas.origin import cut_options, fit_command, origin_of
from kartta.atlas.preprocessing import NumericBlock, Preprocessor
from kartta.atlas.row_errors import numbered_as_in
from kartta.atlas.series import Series
from kartta.atlas.store import connected
from kartta.atlas.training import make_som, train
from kartta.atlas.unit_stats import UnitStats
from kartta.engine import Metric
from kartta.errors import DataError, UsageError
from kartta.estimators.refitting import refitter, seat_on, seed_of
from kartta.estimators.som import SOM
from kartta.tables import Table, check_writable_table
from kartta.wording import counted, option

P = ParamSpec("P")
_Fit = Callable[[TableLike, FitOptions], Atlas]


def _keywords_of(declared: Callable[P, FitOptions]) -> Callable[[_Fit], Callable[Concatenate[Any, P], Atlas]]:
    """Give a function the options as its own keywords: in calls, its signature, its help and its type."""

    def decorate(function: _Fit) -> Any:
        @wraps(function)
        def with_keywords(table: TableLike, **options: Any) -> Atlas:
            if unknown := sorted(set(options) - set(OPTIONS)):
                raise UsageError(f"fit has no option {unknown[0]!r}; it has {', '.join(OPTIONS)}.")
            return function(table, FitOptions(**options))

        own, keywords = inspect.signature(function), inspect.signature(declared).parameters.values()
        table = own.parameters["table"].replace(annotation="TableLike")
        vars(with_keywords)["__signature__"] = own.replace(parameters=[table, *keywords])
        entries = (inspect.getdoc(declared) or "").partition("----------\n")[2]
        with_keywords.__doc__ = (inspect.getdoc(function) or "").replace("{options}", entries)
        return with_keywords

    return decorate


@_keywords_of(FitOptions)
def fit(table: TableLike, options: FitOptions) -> Atlas:
    """Train a map on a table, find its clusters, and check both.

    Parameters
    ----------
    table : path, DataFrame or ndarray
        The rows. A file of any size is streamed.
    {options}

    Returns
    -------
    Atlas
        The map, with all that is needed to read it.

    Raises
    ------
    UsageError
        If an option is impossible.
    DataError
        If the table cannot be used.

    Examples
    --------
    >>> import kartta
    >>> from sklearn.datasets import load_wine
    >>> atlas = kartta.fit(load_wine(as_frame=True).frame, label="target", shape=(6, 8), clusters=3)
    >>> atlas
    <Atlas: 6x8 hex map, 178 rows, 13 features, 3 clusters>
    """
    som = make_som(options)
    seed, progress, name = seed_of(som), options.progress, file_name(table)
    progress("Reading the table", None)
    with (
        staged_rows(table, options.rows_to) as rows_to,
        connected(options.scheduler, table) if options.scheduler else nullcontext(),
        open_for_training(table, options) as opened,
        numbered_as_in(opened),
    ):
        stats, roles, preprocessor = _prepare(opened, options, som.metric, seed)
        matched = MatchedTable(opened, {column: column for column in roles.trained}, name)
        series = Series.of(matched, roles.time, preprocessor, progress) if roles.time else None
        rows = train(som, table, opened, preprocessor, options)
        rare = seat_on(som, preprocessor.transform(stats.sample) if rows is None else rows, None, seed)
        del rows
        unit_stats = UnitStats.of(tracked(opened, "Counting", progress), stats, roles, preprocessor, som)
        checked = _Checked.of(stats, preprocessor, series)
        clustering, names, verdict = _cluster(
            som, checked, preprocessor, unit_stats.hits, rare, options, seed
        )
        verdict = replace(verdict, lone_columns=_lone_columns(verdict, clustering, unit_stats, preprocessor))
        judge = _calibrate(som, checked, preprocessor, unit_stats.hits, options, seed)
        k, parts = verdict.n_clusters, (som, roles, preprocessor, unit_stats)
        assigner = Assigner(*parts, clustering.cut(k), names, verdict, judge)
        sample = assigner.run(
            matched, options.distances, rows_to, progress, series and assigner.judged(series)
        )
    origin = origin_of(name, fit_command(name, options, cut_options(k, clustering.n_found, names)))
    novelty = judge.novelty if isinstance(judge, analysis.Calibration) else judge
    totals = sample.n_rows, sample.n_novel, sample.errors.quantization_error, sample.errors.topographic_error
    codes = {
        name: stats.codes[name] for name in [*roles.numeric, *unit_stats.colorings] if name in stats.codes
    }
    return Atlas(*parts, clustering, origin, k, names, verdict, novelty, *totals, sample, codes)


def _prepare(
    table: Table, options: FitOptions, metric: str, seed: int
) -> tuple[ColumnStats, Roles, Preprocessor]:
    """One pass over the table, from which the roles and the scaling follow."""
    if options.rows_to is not None:
        check_writable_table(options.rows_to, table.n_rows, len(table.columns))
    if (options.clusters or 1) > table.n_rows:
        raise UsageError(f"{option('clusters')} is more than the table's {counted(table.n_rows, 'row')}.")
    labels = Names(table.columns).select(option("label"), options.label)
    stats = ColumnStats.of(table, tracked(table, "Looking at the columns", options.progress), labels, seed)
    preprocessor = options.preprocessor
    stats = stats.without_codes(
        table, preprocessor.code_bounds if preprocessor else {}, not options.keep_codes
    )
    roles = choose_roles(table, stats, options)
    if preprocessor is None:
        numeric = NumericBlock.fit(stats, roles.numeric, options.transform, options.scale)
        preprocessor = Preprocessor.fit(stats, numeric, roles.categorical)
        preprocessor = preprocessor.weighted(_column_factors(roles, options, metric))
    unlike = set(preprocessor.columns) - {*roles.numeric, *preprocessor.levels.keys() & roles.trained}
    if unlike := unlike or set(preprocessor.dates) ^ set(table.dates).intersection(roles.numeric):
        raise DataError(f"preprocessor= needs a column {min(unlike)!r} of just that name and kind.")
    if np.isnan(preprocessor.transform(stats.sample)).all():
        raise DataError("Every row is empty or all zeros in the columns to train on.")
    limits = {name: value for name, value in table.below_limit.items() if name in roles.numeric}
    missing, limits = [*preprocessor.missing, *options.read.missing], {**limits, **preprocessor.below_limit}
    return stats, roles, replace(preprocessor, missing=missing, below_limit=limits)


def _column_factors(roles: Roles, options: FitOptions, metric: str) -> dict[str, float]:
    names, trained = Names(list(roles.by_column)), set(roles.trained)
    factors: dict[str, float] = {}
    for entry, weight in (options.weight or {}).items():
        if not (columns := trained.intersection(names.select(option("weight"), [str(entry)]))):
            advice = f"add it with {option('use')}"
            raise UsageError(f"{option('weight')} names {entry!r}, which is not trained on; {advice}.")
        factors |= dict.fromkeys(columns, Metric(metric, [weight]).factors(1)[0])
    return factors


class _Checked(NamedTuple):
    """The sampled rows, extreme cells and all, with their places in the table or in its `series`."""

    rows: np.ndarray
    places: np.ndarray
    dependence: analysis.Dependence
    series: np.ndarray | None

    @classmethod
    def of(cls, stats: ColumnStats, preprocessor: Preprocessor, series: Series | None) -> "_Checked":
        if series:
            places = np.sort(series.places[stats.sample.index])
            rows = np.asarray(series.rows[places])
        else:
            places, rows = (
                stats.sample.index.to_numpy(),
                preprocessor.scale(preprocessor.extract(stats.sample)),
            )
        return cls(rows, places, analysis.find_dependence(rows, in_time=bool(series)), series and series.rows)


def _cluster(
    som: SOM,
    checked: _Checked,
    preprocessor: Preprocessor,
    hits: np.ndarray,
    rare: list[np.ndarray],
    options: FitOptions,
    seed: int,
) -> tuple[analysis.Clustering, dict[int, str], analysis.Trust]:
    """Every cut of the map, the names for the chosen one, and the verdict on it."""
    options.progress("Finding clusters", None)
    subject = som.weights_, som.grid_, preprocessor.mask_extreme(checked.rows)[0]
    how: dict[str, Any] = _running(som, seed) | {"method": options.cluster_method}
    clustering = analysis.cluster_units(*subject, hits=hits, rare=rare, **how)
    k = options.clusters or clustering.n_found
    names = checked_cluster_names({}, {} if options.names is None else options.names, k)
    options.progress("Checking the map", None)
    how |= {
        "clustering": clustering,
        "n_clusters": k,
        "dependence": checked.dependence,
        "names": preprocessor.owners,
    }
    return clustering, names, analysis.assess_trust(refitter(som, som.grid_.shape), *subject, **how)


def _lone_columns(
    verdict: analysis.Trust, clustering: analysis.Clustering, stats: UnitStats, preprocessor: Preprocessor
) -> dict[int, str]:
    """For each checked cut whose clusters differ in one column alone, that column."""
    columns, owners = preprocessor.columns, pd.Index(preprocessor.columns).get_indexer(preprocessor.owners)
    found = {k: lone_column(stats.trained, clustering.cut(k), owners) for k in verdict.stabilities}
    return {k: columns[j] for k, j in found.items() if j is not None}


def _calibrate(
    som: SOM, checked: _Checked, preprocessor: Preprocessor, hits: np.ndarray, options: FitOptions, seed: int
) -> analysis.Calibration | analysis.Novelty | None:
    if options.threshold is not None:
        return analysis.Novelty.fixed(som.weights_, options.threshold)
    options.progress("Learning what is novel", None)
    if hits.sum() < 2:
        return None
    # A map sized for a large table would be too large for the sample of it that calibrates.
    resize = hits.sum() > NOVELTY_BUDGET.most_rows and isinstance(som.init, str) and np.ndim(som.wrap) == 0
    retrain, how = refitter(som, None if resize else som.grid_.shape), _running(som, seed)
    how |= {"row_numbers": checked.places, "dependence": checked.dependence, "series": checked.series}
    how["restore"] = preprocessor.unscale
    return analysis.calibrate_novelty(checked.rows, retrain, options.false_alarm_rate, **how)


def _running(som: SOM, seed: int) -> dict[str, Any]:
    """What every step of the analysis takes from the map."""
    return {"metric": som.weighted_metric, "seed": seed, "n_jobs": som.n_jobs}
