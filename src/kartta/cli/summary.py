"""What the commands print: the finding first, then how it was reached, then where the files are."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from kartta.analysis.gradients import NO_GRADIENT
from kartta.analysis.verdict import DEPENDENCE_TOPICS
from kartta.atlas import Atlas, RowSample
from kartta.atlas.cut_table import written_cuts
from kartta.atlas.untrained import UNDECIDED, telling
from kartta.cli.changes import print_moves, print_shapes
from kartta.cli.terminal import plain, say, say_beside
from kartta.limits import MOST_CUTS
from kartta.wording import counted, joined, listed, option

_MOST_NOVEL, _MOST_DIFFERING, _WIDEST_NAME = 3, 5, 32
Line = tuple[str, str]


def print_fit(atlas: Atlas, folder: Path, figures: bool) -> None:
    rows, verdict = atlas.sample, atlas.verdict
    sizes = f"{counted(atlas.n_rows, 'row')}, {counted(len(atlas.roles.trained), 'column')} trained on"
    say(f"{atlas.origin['table']}: {sizes}", "dim")
    say(verdict.headline if verdict else counted(atlas.n_clusters, "cluster"), "bold")
    if atlas.n_clusters > 1:
        _print_clusters(atlas, atlas.cluster_sizes.tolist())
    elif verdict and verdict.n_found == 1:
        how = f"Cut them with {option('clusters', verdict.steadiest or 'K')}."
        _print_lines([*_gradients(atlas), ("Segments", f"{verdict.suggestion} {how}")])
    if verdict and (verdict.n_found == 1 or verdict.is_unstable):
        _print_cuts(written_cuts(verdict))
    print_moves(atlas)
    print_shapes(atlas)
    findings = verdict.findings if verdict else []
    doubts = [(level.capitalize(), text) for _, level, text in findings if level != "good"]
    doubts += [("Rows", text) for topic, _, text in findings if topic in DEPENDENCE_TOPICS.values()]
    _print_lines([*_lone_column(atlas), *_overlap(atlas), *doubts, *_differences(atlas), *_novel(rows)])
    notes = list(dict.fromkeys([*(rows.notes if rows else ()), *atlas.notes]))
    notes += [f"If those codes are real values, pass {option('keep_codes', True)}."] * bool(atlas.codes)
    _print_lines([*_roles(atlas), _map(atlas), *(("Note", note) for note in notes)])
    say()
    say(f"Open {folder / 'report.html'}", "bold")
    say(f"The tables{', the figures' * figures} and the model are in the same folder.", "dim")


def print_apply(atlas: Atlas, rows: RowSample, paths: Sequence[Path]) -> None:
    say(f"Placed {counted(rows.n_rows - rows.n_unassigned, 'row')} of {rows.name} on the map.", "bold")
    if atlas.n_clusters > 1:
        _print_clusters(atlas, np.bincount(atlas.unit_clusters, rows.hits).astype(int).tolist())
    unjudged = [("Novel", "not judged: this map has no threshold; give one with --threshold")]
    lines = list(_novel(rows)) if atlas.novelty else unjudged
    if rows.hits.any():
        trained = f" (training rows: {atlas.quantization_error:.3g})" if atlas.n_rows else ""
        lines.append(("Distance", f"{rows.errors.quantization_error:.3g} to the unit on average{trained}"))
    _print_lines([*lines, *(("Note", note) for note in rows.notes)])
    say()
    say(f"Wrote {joined(list(map(str, paths)))}", "bold")


def _print_clusters(atlas: Atlas, sizes: list[int]) -> None:
    shown = range(min(len(sizes), MOST_CUTS))
    names = [plain(f"{n} {atlas.names[n]}" if n in atlas.names else f"Cluster {n}", "cyan") for n in shown]
    width, digits = min(max(name.cell_len for name in names), _WIDEST_NAME), len(f"{max(sizes):,}")
    say()
    for name, size, profile in zip(names, sizes, atlas.profiles, strict=False):
        name.truncate(width, overflow="crop", pad=True)
        counts = f"  {size:{digits},} {size / sum(sizes):4.0%}" if sum(sizes) else ""
        say_beside(plain("  ") + name + plain(f"{counts}  "), profile.sentence)
    if len(sizes) > MOST_CUTS:
        say(f"  and {len(sizes) - MOST_CUTS:,} more")


def _print_cuts(cuts: list[dict[str, Any]]) -> None:
    if cuts:
        width = max(len(cut["name"]) for cut in cuts)
        say()
        say(f"  {'Cut into':{width}}  Stability  Least overlap  Silhouette", "dim")
        for cut in cuts:
            figures = "{stability:>9}  {least_overlap:>13}  {silhouette:>10}".format(**cut["written"])
            say(f"  {cut['name']:{width}}  {figures}  {cut['remark']}".rstrip())


def _print_lines(lines: Iterable[Line]) -> None:
    last = None
    for topic, text in lines:
        if last is None:
            say()
        say_beside(plain(("" if topic == last else topic).ljust(13), "dim"), text)
        last = topic


def _gradients(atlas: Atlas) -> Iterator[Line]:
    if atlas.gradients == []:
        yield "Gradients", NO_GRADIENT
    for gradient in atlas.gradients or ():
        yield "Gradients", f"{gradient.sentence} ({gradient.share:.0%} of the variance)"


def _lone_column(atlas: Atlas) -> Iterator[Line]:
    if name := atlas.verdict and atlas.verdict.lone_column:
        yield "One column", f"If {name} is a code or a date, leave it out with {option('ignore', name)}."


def _overlap(atlas: Atlas) -> Iterator[Line]:
    verdict = atlas.verdict
    if verdict and verdict.n_separate < verdict.n_clusters <= verdict.n_found:
        meaning = verdict.structure.meaning
        if not any(meaning in text for _, level, text in verdict.findings if level != "good"):
            yield "Overlap", meaning


def _differences(atlas: Atlas) -> Iterator[Line]:
    clear, undecided = telling(atlas.comparisons, atlas.roles)
    for topic, tests, remark in (
        ("Also differ", clear, "(not trained on; corrected p < 0.05)"),
        ("May differ", undecided, f"({UNDECIDED})"),
    ):
        names = [test.name for test in tests]
        yield from ((topic, f"{name}: {atlas.differences[name]}") for name in names[:_MOST_DIFFERING])
        if names:
            rest = names[_MOST_DIFFERING:]
            yield topic, f"and {listed(rest, 5)} {remark}" if rest else remark


def _novel(rows: RowSample | None) -> Iterator[Line]:
    if rows is None:
        return
    yield "Novel", f"{counted(n, 'row')} ({n / rows.n_rows:.1%})" if (n := rows.n_novel) else "no row"
    if rows.timeline:
        yield from _episodes(rows.timeline.episodes)
        return
    worst = rows.most_novel[:_MOST_NOVEL]
    for name, reason in zip(rows.ids_of(worst), rows.assigned.loc[worst, "novel_because"], strict=True):
        yield "Novel", f"{rows.id_word} {name}: {reason}"


def _episodes(episodes: pd.DataFrame) -> Iterator[Line]:
    longest = episodes.nlargest(_MOST_NOVEL, "length").sort_index()
    which = "; the longest:" * (len(episodes) > len(longest))
    yield "Episodes", f"{len(episodes):,}{which}" if len(episodes) else "none"
    for each in longest.itertuples():
        yield "Episodes", f"{each.start} to {each.end}, {counted(each.length, 'row')}: {each.columns}"


def _roles(atlas: Atlas) -> Iterator[Line]:
    roles = atlas.roles
    yield "Trained on", listed([*(f"{name} (categories)" for name in roles.categorical), *roles.numeric], 12)
    if roles.id:
        yield "Id", roles.id
    if roles.time:
        yield "Time", roles.time
    if roles.labels:
        yield "Labels", listed(roles.labels)
    for role in dict.fromkeys(role for column, role in roles.others.items() if column != roles.time):
        yield "Not trained", f"{listed([c for c in roles.others if roles.others[c] is role], 5)} ({role.why})"
    if roles.n_ignored:
        yield "Ignored", counted(roles.n_ignored, "column")


def _map(atlas: Atlas) -> Line:
    text = f"{'x'.join(map(str, atlas.grid.shape))} {atlas.grid.topology}"
    if atlas.n_rows:
        text += f"; quantization error {atlas.quantization_error:.3g}"
        text += f", topographic error {atlas.topographic_error:.1%}"
    return "Map", text
