"""The labs `sheet` and `chain`: a map unfolds from one point, and is compared with a competitive layer."""

from functools import partial

import pandas as pd

from kartta.analysis.quality import edge_lengths
from kartta.course import drawing, generators, measures, rules
from kartta.course.catalogue import Chain, Sheet
from kartta.course.labs import parts
from kartta.course.result import Figure, Result, Section, Share, Table
from kartta.course.samples import Samples
from kartta.course.settings import map_size
from kartta.errors import UsageError
from kartta.estimators.competitive import CompetitiveLayer
from kartta.estimators.som import SOM
from kartta.training import Phase
from kartta.wording import option

_RATE_FALLS_BY = 50
_LINES_OF_PROGRESS = 10


def sheet(settings: Sheet) -> Result:
    across, up = map_size(settings.size)
    if min(across, up) < 2:
        raise UsageError(f"{option('size')} must be at least 2x2, not {settings.size}; see the lab chain.")
    frame = generators.rectangle(settings.points, ((0, 1.25), (0, 1)), seed=settings.seed)
    samples = Samples.generated(frame, "points spread uniformly over a rectangle")
    som = _train(settings, samples, (across, up))
    neurons = f"{across} × {up} on a rectangular grid"
    return _result(settings, samples, som, neurons, measures.sheet_is_ordered(som.weights_, som.grid_))


def chain(settings: Chain) -> Result:
    frame = generators.arc(settings.points, seed=settings.seed)
    samples = Samples.generated(frame, "points along a quarter of the unit circle")
    som = _train(settings, samples, (settings.neurons,))
    neurons = f"{settings.neurons} in a chain with distance |i − j|"
    return _result(settings, samples, som, neurons, measures.chain_is_ordered(som.weights_))


def _phase(settings: Sheet | Chain, radius: float) -> Phase:
    end_rate = settings.rate / _RATE_FALLS_BY if settings.end_rate is None else settings.end_rate
    return rules.random_draws(settings.steps, (settings.rate, end_rate), (radius, 0))


def _train(settings: Sheet | Chain, samples: Samples, sizes: tuple[int, ...]) -> SOM:
    return SOM(
        rules.grid_shape(sizes),
        topology="rect",
        neighborhood="winner-and-half",
        init="mean",
        phases=[_phase(settings, max(sizes) / 2 if settings.radius is None else settings.radius)],
        snapshot_every=settings.redraw,
        random_state=settings.seed,
    ).fit(samples.values)


def _result(settings: Sheet | Chain, samples: Samples, som: SOM, neurons: str, ordered: bool) -> Result:
    rows = samples.values
    weights = parts.weight_table(som.weights_, parts.weight_names(samples), rows=som.hits(rows))
    every = max(1, (len(som.snapshots_) - 1) // _LINES_OF_PROGRESS)
    mesh, grid = partial(drawing.network, som, samples), partial(drawing.grid, som.grid_.positions)
    links = "Lines join the neurons that are one step apart on the grid."
    items = (
        Figure("mesh", "The trained map over the data", mesh, links),
        Figure("grid", "The grid by itself", grid, "The grid never changes; only the weights do."),
        Table("progress", "Rate and radius in training", parts.progress_table(som, samples, every)),
        Table("weights", "Weights", weights),
    )
    text = "Neurons within the radius learn together, which draws neighbours on the grid close in the data."
    learning = "The winner moves at the full rate, and neurons within the radius at half of it"
    return Result(
        settings,
        samples.describe(),
        parts.architecture(som, f"{neurons}, all starting at the mean of the data", learning),
        {
            "Ordered, with no fold": "yes" if ordered else "no",
            "Extent of the data spanned": Share(measures.extent_spanned(som.weights_, rows)),
            "Mean distance to the winner": som.quantization_error(rows),
            "Topographic error": Share(som.topographic_error(rows)),
        },
        [
            Section("The map", f"{text} {parts.topographic_error_is(som.grid_)}", items),
            _comparison(settings, samples, som),
        ],
        [parts.replay(som, samples)],
        [
            "What happens while the radius is wide, and what once it is narrow?",
            "How wide must the first `--radius` be for the map to come out ordered?",
            "What does the map give that the competitive layer does not, and at what cost?",
        ],
    )


def _comparison(settings: Sheet | Chain, samples: Samples, som: SOM) -> Section:
    rows, grid = samples.values, som.grid_
    layer = CompetitiveLayer(
        grid.n_units, init="mean", n_init=1, phases=[_phase(settings, 0)], random_state=settings.seed
    ).fit(rows)
    linked = SOM.from_weights(layer.weights_, grid.shape, topology="rect")
    table = pd.DataFrame(
        {
            "network": name,
            "mean distance to the winner": each.quantization_error(rows),
            "mean link length": edge_lengths(each.weights_, grid).mean(),
            "topographic error %": 100 * each.topographic_error(rows),
        }
        for name, each in (("map", som), ("layer", linked))
    )
    mesh = partial(drawing.network, linked, samples)
    figure = Figure("layer", "The layer, linked as if it were the map", mesh)
    caption = parts.topographic_error_is(grid)
    return Section(
        "The layer beside the map",
        "A competitive layer of as many neurons, trained on the same data for as many steps at the same "
        "rates. Its conscience is scaled to the data.",
        [figure, Table("comparison", "Layer and map compared", table, caption)],
    )
