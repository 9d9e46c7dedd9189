"""From a table to an atlas. Every step goes over chunks or a bounded sample, whatever the size."""

import inspect
from collections.abc import Callable
from contextlib import nullcontext
from functools import wraps
from typing import Any, Concatenate, ParamSpec

from kartta.analysis import Calibration
from kartta.atlas.assign import Assigner
from kartta.atlas.atlas import Atlas
from kartta.atlas.checking import Checks
from kartta.atlas.names import checked_cluster_names
from kartta.atlas.opening import MatchedTable, TableLike, file_name, open_for_training, staged_rows, tracked
from kartta.atlas.options import OPTIONS, FitOptions
from kartta.atlas.origin import cut_options, fit_origin
from kartta.atlas.preparing import prepare
from kartta.atlas.refit import Earlier
from kartta.atlas.row_errors import numbered_as_in
from kartta.atlas.series import Series
from kartta.atlas.sources import as_tables
from kartta.atlas.store import connected
from kartta.atlas.trained_map import TrainedMap
from kartta.atlas.training import make_som, train
from kartta.atlas.unit_stats import UnitStats
from kartta.errors import UsageError
from kartta.estimators.refitting import seat_on, seed_of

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
def fit(table: TableLike, asked: FitOptions) -> Atlas:
    """Train a map on a table, find its clusters, and check both.

    Parameters
    ----------
    table : path, DataFrame or ndarray, or a list or dict of them
        The rows. A file of any size is streamed. Several are stacked, with their names in the label ``file``.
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
    tables, earlier = as_tables(table, asked.join, asked.where), asked.like and Earlier.of(asked.like)
    options = earlier.options(asked) if earlier else asked
    som = make_som(options)
    seed, progress = seed_of(som), options.progress
    progress("Reading the table", None)
    with (
        staged_rows(tables, options.rows_to) as rows_to,
        connected(options.scheduler, tables) if options.scheduler else nullcontext(),
        open_for_training(tables, options) as opened,
        numbered_as_in(opened),
    ):
        options = earlier.with_roles(options, asked, opened) if earlier else options
        stats, roles, preprocessor = prepare(opened, options, som.metric, seed)
        matched = MatchedTable(opened, {column: column for column in roles.trained}, file_name(tables))
        series = Series.of(matched, roles.time, preprocessor, progress) if roles.time else None
        checks = Checks.of(stats, roles, preprocessor, series, options, seed)
        if shapes := checks.shapes(som, opened.n_rows):
            som.shape = min(shapes, key=lambda errors: errors.held_out_error).shape

        rows = train(som, tables, opened, preprocessor, options)
        rare = seat_on(som, preprocessor.transform(stats.sample) if rows is None else rows, None, seed)
        del rows
        unit_stats = UnitStats.of(tracked(opened, "Counting", progress), stats, roles, preprocessor, som)

        clustering, names, moves = checks.clusters(som, unit_stats.hits, rare), dict[int, str](), None
        if earlier:
            clustering, names, moves = earlier.carry_over(clustering, som, opened, options)
        k = options.clusters or clustering.n_kept or clustering.n_found
        names = checked_cluster_names(names, {} if options.names is None else options.names, k)
        verdict, judge = checks.verdict(som, clustering, k, unit_stats), checks.novelty(som, unit_stats.hits)

        parts = TrainedMap.of(som), roles, preprocessor, unit_stats
        previous = earlier.columns if earlier else None
        assigner = Assigner(*parts, clustering.cut(k), names, verdict, judge, previous)
        sample = assigner.run(
            matched, options.distances, rows_to, progress, series and assigner.judged(series)
        )
    origin = fit_origin(tables, asked, roles.by_column, cut_options(k, clustering.n_found, names))
    novelty = judge.novelty if isinstance(judge, Calibration) else judge
    totals = sample.n_rows, sample.n_novel, sample.errors.quantization_error, sample.errors.topographic_error
    codes = {
        name: stats.codes[name] for name in [*roles.numeric, *unit_stats.colorings] if name in stats.codes
    }
    return Atlas(
        *parts, clustering, origin, k, names, verdict, novelty, *totals, sample, codes, moves, shapes
    )
