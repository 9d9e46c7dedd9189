"""The labs `clusters`, `classify` and `density`: a competitive layer, in which only the winner learns."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from kartta.course import drawing, generators, measures, parsing, rules
from kartta.course.catalogue import Classify, ClusterData, Clusters, Density
from kartta.course.labs import parts
from kartta.course.result import Figure, Result, Section, Share, Table, how_many_and_which, numbered
from kartta.course.samples import Samples
from kartta.estimators.competitive import CompetitiveLayer
from kartta.estimators.layer import KohonenLayer


def train_layer(settings: ClusterData | Density, samples: Samples, **changes: Any) -> CompetitiveLayer:
    """The practicum's layer: all neurons start at the data's mean. It keeps a snapshot of every step.

    `changes` replace some of the settings, and may give the rate as a start and an end.
    """
    end_rate = getattr(settings, "end_rate", None)
    rate = settings.rate if end_rate is None else (settings.rate, end_rate)
    chosen: dict[str, Any] = {"conscience": True} | vars(settings) | {"rate": rate} | changes
    return CompetitiveLayer(
        chosen["neurons"],
        fairness="conscience" if chosen["conscience"] else None,
        conscience_strength=rules.CONSCIENCE_STRENGTH,
        conscience_rate=rules.CONSCIENCE_RATE,
        init="mean",
        n_init=1,
        phases=[rules.random_draws(chosen["steps"], chosen["rate"])],
        snapshot_every=1,
        random_state=settings.seed,
    ).fit(samples.values)


def describe_layer(layer: CompetitiveLayer) -> dict[str, str]:
    held_back = "conscience holds back frequent winners" if layer.fairness else "there is no conscience"
    neurons = f"{layer.n_units} in one layer, all starting at the mean of the data"
    return parts.architecture(layer, neurons, f"Only the winner moves; {held_back}")


def cluster_samples(settings: ClusterData) -> Samples:
    frame = generators.gaussian_clusters(
        settings.clusters, settings.points, settings.std_dev, seed=settings.seed
    )
    what = "Gaussian clusters, with centres drawn in x ∈ [0.5, 1.5], y ∈ [−1, 5]"
    return Samples.generated(frame, what, "cluster")


def clusters(settings: Clusters) -> Result:
    return _clusters(settings)[0]


def classify(settings: Classify) -> Result:
    result, layer, samples = _clusters(settings)
    points = np.reshape([parsing.point(text, samples.names) for text in settings.query], (-1, 2))
    table = classification(layer, points)
    figure = partial(drawing.test_points, layer, samples, points, table["nclass"].to_numpy() - 1, "point")
    text = "Each test point goes to the neuron nearest to it, by Euclidean distance."
    text += " Conscience plays no part once training is over." * settings.conscience
    marks = "Crosses are test points, with P1 for point 1. Circles mark their winners."
    layout = (
        "A column for each point; nclass is the number of its winner, and wx, wy are that neuron's weights."
    )
    distances = parts.distance_table(layer.transform(points), "point")
    items = (
        Figure("test-points", "Test points and their winners", figure, marks),
        Table("classes", "Classes of the test points", table, layout, sideways=True),
        Table("distances", "Distance to every centre", distances, "The least in a column is the winner's."),
    )
    return replace(
        result,
        measures={
            "Test points": len(points),
            "Classes they fall in": table["nclass"].nunique(),
            "Their mean distance to the winner": layer.quantization_error(points),
            "That of the training points": layer.quantization_error(samples.values),
        },
        sections=[Section("Test points", text, items), *result.sections],
        questions=[
            "Does each test point go to the class that you would choose by eye?",
            "What does the layer do with a point that lies far from every cluster?",
        ],
    )


def classification(network: KohonenLayer, points: np.ndarray) -> pd.DataFrame:
    """Points in the plane, each with its winner's number and weights."""
    winners = network.predict(points)
    (x, y), (wx, wy) = points.T, network.weights_[winners].T
    return numbered("point", len(points), x=x, y=y, nclass=winners + 1, wx=wx, wy=wy)


def _clusters(settings: Clusters) -> tuple[Result, CompetitiveLayer, Samples]:
    samples, n = cluster_samples(settings), settings.neurons
    layer = train_layer(settings, samples)
    wins, rows = measures.moves(layer.snapshots_), layer.hits(samples.values)
    nearest = (layer.transform(layer.weights_) + np.diag(np.full(n, np.inf))).argmin(axis=1)
    centres = parts.weight_table(
        layer.weights_, parts.weight_names(samples), wins=wins, rows=rows, nearest_neuron=nearest + 1
    )
    replay = parts.replay(layer, samples, settings.redraw)
    figure = partial(drawing.network, layer, samples, trails=measures.paths(replay.snapshots))
    text = "After training, each neuron's weights are the centre of the points that it wins."
    colours = "Points are coloured by their true cluster, which the layer never sees."
    counts = (
        "Wins are counted in training; rows are the points nearest to the neuron at the end. The last "
        "column gives the number of the closest other neuron."
    )
    items = (
        Figure("centres", "The neurons and their paths", figure, colours),
        Table("centres", "Centres", centres, counts),
    )
    result = Result(
        settings,
        samples.describe(),
        describe_layer(layer),
        {
            "Mean distance to the winner": layer.quantization_error(samples.values),
            "Neurons that never won": how_many_and_which(wins == 0),
            "Neurons that hold no rows": how_many_and_which(rows == 0),
            "Nearest neuron has an adjacent number": f"{np.sum(abs(nearest - np.arange(n)) == 1)} of {n}",
        },
        [Section("Centres", text, items)],
        [replay],
        [
            "How do the centres that the layer found relate to the true clusters?",
            "Do neurons with close numbers stand for close clusters?",
            "How does a falling rate, such as `--rate 0.8 --end-rate 0`, differ from a constant one?",
        ],
    )
    return result, layer, samples


def density(settings: Density) -> Result:
    frame = generators.skewed_line(settings.points, seed=settings.seed)
    samples = Samples.generated(frame, "squares of uniform numbers, so densest at 0")
    layer = train_layer(settings, samples)
    weights, rows = layer.weights_[:, 0], layer.hits(samples.values)
    shares = rows / len(frame)
    table = numbered("neuron", len(weights), weight=weights, wins=measures.moves(layer.snapshots_), rows=rows)
    table = table.assign(**{"share %": 100 * shares}).sort_values("weight")
    figure = partial(drawing.density, samples.values[:, 0], weights)
    bars = "Each bar is the stretch nearest to one neuron, and its area is that neuron's share."
    items = (
        Figure("density", "The density and the neurons", figure, bars),
        Figure("weights", "Each weight against the step", partial(drawing.weight_paths, layer.snapshots_)),
        Table("shares", "Shares, by rising weight", table, "Rows are counted by nearest neuron."),
    )
    return Result(
        settings,
        samples.describe(),
        describe_layer(layer),
        {
            "Smallest share": Share(shares.min()),
            "Largest share": Share(shares.max()),
            "An equal share would be": Share(1 / len(shares)),
            "Neurons below 0.5": f"{np.sum(weights < 0.5)} of {len(weights)}",
        },
        [Section("Shares", "A neuron's share is the part of the data that lies nearest to it.", items)],
        [parts.replay(layer, samples, settings.redraw)],
        [
            "How does the spacing of the neurons follow the density of the data?",
            "How equal are the shares with `--conscience`, and with `--no-conscience`?",
        ],
    )
