"""The lab `effects`: each fault is provoked by one change from a control, and measured in both runs."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from kartta.course import drawing, generators, measures
from kartta.course.catalogue import Effects
from kartta.course.labs import parts
from kartta.course.labs.layer import cluster_samples, describe_layer, train_layer
from kartta.course.measures import OSCILLATING, Faults
from kartta.course.result import Figure, Result, Section, Table, how_many_and_which
from kartta.course.samples import Samples
from kartta.estimators.competitive import CompetitiveLayer
from kartta.wording import counted

_SPREADS_APART = 12


@dataclass(frozen=True)
class _Run:
    layer: CompetitiveLayer
    samples: Samples
    faults: Faults


@dataclass(frozen=True)
class _Experiment:
    """Runs by what each changes: the first provokes the fault, and the second is its control."""

    fault: str
    title: str
    text: str
    samples: Samples
    changes: dict[str, dict[str, Any]]


def effects(settings: Effects) -> Result:
    samples = cluster_samples(settings)
    plain = _run(settings, samples)
    sections, replays = [], []
    found: dict[str, float | str] = {}
    for experiment in _experiments(settings, samples):
        runs = {
            name: _run(settings, experiment.samples, **change) for name, change in experiment.changes.items()
        }
        provoked, control, *_ = (_detected(experiment.fault, run.faults) for run in runs.values())
        found[experiment.title] = f"{_verdict(provoked)} (control: {_verdict(control)})"
        first = next(iter(runs.values()))
        replays.append(parts.replay(first.layer, first.samples, settings.redraw, experiment.title))
        sections.append(_section(experiment, runs))
    return Result(
        settings,
        samples.describe(),
        describe_layer(plain.layer),
        found,
        [*sections, _plain_section(plain)],
        [*replays, parts.replay(plain.layer, samples, settings.redraw, "As set")],
        [
            "Which setting causes each fault, and why?",
            "Which faults could you notice without knowing the true clusters?",
            "How would you choose the number of neurons and the rate for unknown data?",
        ],
    )


def _experiments(settings: Effects, samples: Samples) -> list[_Experiment]:
    distinct, n_clusters, high = _distinct_clusters(settings), settings.clusters, settings.high_rate

    def neurons_for(count: int) -> str:
        return f"{counted(count, 'neuron')} for {counted(n_clusters, 'cluster')}"

    matched = {f"Control: {neurons_for(n_clusters)}": {"neurons": n_clusters}}
    few, many, crowd = (n_clusters + 1) // 2, 2 * n_clusters, 2 * settings.neurons
    brief, slow = max(1, settings.neurons // 2), settings.rate / 1000
    return [
        _Experiment(
            "merged",
            "Merged clusters",
            "Clusters are merged when the same neuron holds most points of each. Overlap can also merge "
            "or split clusters, so here and in the next experiment they are drawn narrow and apart.",
            distinct,
            {neurons_for(few): {"neurons": few}, **matched},
        ),
        _Experiment(
            "split",
            "Split clusters",
            "A cluster is split when several neurons draw most of their points from it.",
            distinct,
            {neurons_for(many): {"neurons": many}, **matched},
        ),
        _Experiment(
            "dead",
            "Dead neurons",
            "A neuron that never won is still at its start, and counts as dead. One that holds no rows "
            "may have won, but ends up nearest to no point. The last two runs try to starve a layer that "
            "has conscience, with very few steps and with a tiny rate.",
            samples,
            {
                f"{crowd} neurons, no conscience": {"neurons": crowd, "conscience": False},
                f"Control: {crowd} neurons, conscience": {"neurons": crowd},
                f"Conscience, {counted(brief, 'step')}": {"steps": brief},
                f"Conscience, rate {slow:g}": {"rate": slow},
            },
        ),
        _Experiment(
            "oscillation",
            "Oscillation",
            "Swing is how far the weights stray from their mean places in the last fifth of training, "
            f"against how far the points lie from those places. Above {OSCILLATING}, it is oscillation.",
            samples,
            {f"Constant rate {high:g}": {"rate": high}, f"Control: rate {high:g} → 0": {"rate": (high, 0)}},
        ),
    ]


def _distinct_clusters(settings: Effects) -> Samples:
    rng, count = np.random.default_rng(settings.seed), settings.clusters
    centres = np.column_stack([rng.uniform(0.5, 1.5, count), np.linspace(-1, 5, count)])
    std_dev = min(settings.std_dev, 6 / max(count - 1, 1) / _SPREADS_APART)
    frame = generators.clusters_around(centres, settings.points, std_dev, seed=rng)
    return Samples.generated(frame, "clusters", "cluster")


def _run(settings: Effects, samples: Samples, **change: Any) -> _Run:
    layer = train_layer(settings, samples, **change)
    faults = Faults.of(layer.snapshots_, samples.values, parts.class_table(layer, samples))
    return _Run(layer, samples, faults)


def _detected(fault: str, faults: Faults) -> bool:
    signs = {"merged": faults.merged, "split": faults.split, "dead": faults.never_won}
    return faults.swing > OSCILLATING if fault == "oscillation" else bool(signs[fault].any())


def _verdict(detected: bool) -> str:
    return "detected" if detected else "absent"


def _findings(faults: Faults) -> dict[str, dict[str, Any]]:
    return {
        "merged": {"merged clusters": how_many_and_which(faults.merged, "cluster")},
        "split": {"split clusters": how_many_and_which(faults.split, "cluster")},
        "dead": {
            "never won": how_many_and_which(faults.never_won),
            "holds no rows": how_many_and_which(faults.empty),
        },
        "oscillation": {"swing": faults.swing},
    }


def _section(experiment: _Experiment, runs: dict[str, _Run]) -> Section:
    fault = experiment.fault
    rows = [{"run": name, **_findings(run.faults)[fault]} for name, run in runs.items()]
    figures = [
        Figure(f"{fault}-{number}", name, partial(_draw, run, late_trails=fault == "oscillation"))
        for number, (name, run) in enumerate(runs.items(), 1)
    ]
    table = Table(fault, experiment.title, pd.DataFrame(rows))
    return Section(experiment.title, experiment.text, [*figures, table])


def _plain_section(run: _Run) -> Section:
    found = {name: value for findings in _findings(run.faults).values() for name, value in findings.items()}
    figure = Figure("as-set", "The layer as set", partial(_draw, run, late_trails=True))
    table = Table("as-set", "Faults of the layer as set", pd.DataFrame([found]))
    text = "The same measures for the layer with nothing changed."
    return Section("The settings as they are", text, [figure, table])


def _draw(run: _Run, late_trails: bool) -> Any:
    trails = measures.last_part(measures.paths(run.layer.snapshots_)) if late_trails else None
    return drawing.network(run.layer, run.samples, trails=trails, dead=run.faults.never_won)
