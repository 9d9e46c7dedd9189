"""How training went: its history as a chart, and its snapshots as a film."""

from typing import Any

import numpy as np
from matplotlib.animation import FuncAnimation
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from kartta.errors import UsageError
from kartta.options import check_choice, check_count
from kartta.plot.canvas import chart_axes, legend, new_axes, set_title
from kartta.plot.colors import INK, category_colors
from kartta.plot.lettering import Lettering
from kartta.plot.models import Model, Rows, layer_of
from kartta.plot.space import Scene

_MEASURES = {
    "error": "mean distance to the winner",
    "radius": "radius",
    "learning_rate": "learning rate",
    "shift": "farthest move, as a share of the map's extent",
}
_DASHES = ("-", "--", ":", "-.")
_MOST_FRAMES = 100


class Animation(FuncAnimation):
    """A matplotlib animation that plays in a notebook, and that `save` writes as a GIF."""

    def save(self, filename: Any, writer: Any = "pillow", *args: Any, **options: Any) -> None:
        """Write the film.

        Parameters
        ----------
        filename : str or path-like
            The file.
        writer : str or matplotlib.animation.MovieWriter, default="pillow"
            Pillow writes a GIF, and matplotlib's other writers other formats.
        *args : tuple
            Passed to `matplotlib.animation.Animation.save`.
        **options : dict
            Passed on likewise.
        """
        super().save(filename, writer, *args, **options)

    def _repr_html_(self) -> str:
        return self.to_jshtml(default_mode="once")


def history(model: Model, what: str = "error", *, ax: Axes | None = None, grey: bool = False) -> Axes:
    """Draw a measure of training against the step, with a line for each phase.

    Parameters
    ----------
    model : estimator or Atlas
        A fitted map.
    what : {"error", "radius", "learning_rate", "shift"}, default="error"
        What to draw.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new pyplot figure.
    grey : bool, default=False
        Whether to draw in greyscale.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.
    """
    check_choice("what", what, _MEASURES)
    records = layer_of(model).history_
    if not records:
        raise UsageError("This map has no history: it was loaded or made from weights, not trained here.")
    steps, phases, values = np.array([(line.step, line.phase, getattr(line, what)) for line in records]).T
    ax, numbers = chart_axes(ax, size=(6, 3.5)), np.unique(phases)
    for index, (number, color) in enumerate(zip(numbers, category_colors(len(numbers)), strict=True)):
        chosen = phases == number
        style: dict[str, Any] = (
            {"color": INK, "ls": _DASHES[index % len(_DASHES)]} if grey else {"color": color}
        )
        marker = "o" if len(records) <= 60 or chosen.sum() == 1 else ""
        ax.plot(
            steps[chosen], values[chosen], lw=1.4, marker=marker, ms=3, label=f"phase {index + 1}", **style
        )
    ax.set(xlabel="step", ylabel=_MEASURES[what])
    ax.update_datalim([(0, 0)])
    ax.set_ylim(bottom=0)
    ax.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
    set_title(ax, "Training")
    return legend(ax) if len(numbers) > 1 else ax


def animate(
    model: Model,
    X: Rows = None,
    labels: ArrayLike | None = None,
    *,
    numbers: bool = False,
    first: int = 0,
    fps: int = 8,
    ax: Axes | None = None,
    grey: bool = False,
) -> Animation:
    """Make a film of `mesh` through training, from at most 100 evenly spaced snapshots.

    Parameters
    ----------
    model : estimator or Atlas
        A map that was trained with ``snapshot_every``.
    X : array-like, DataFrame or path, optional
        Rows to draw under the net. By default an atlas's own, and none for an estimator.
    labels : array-like of shape (n_rows,) or str, optional
        Each row's class, or the name of a column of an atlas.
    numbers : bool, default=False
        Whether to number the units.
    first : int, default=0
        The number shown for the first unit.
    fps : int, default=8
        Frames to the second.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on `new_axes`.
    grey : bool, default=False
        Whether to draw in greyscale.

    Returns
    -------
    matplotlib.animation.FuncAnimation
        It plays in a notebook, and its ``save`` writes a GIF.
    """
    check_count("fps", fps)
    snapshots = layer_of(model).snapshots_
    if not snapshots:
        raise UsageError("This map kept no snapshots; train it with snapshot_every=1, or a larger number.")
    chosen = np.unique(np.linspace(0, len(snapshots) - 1, _MOST_FRAMES).round().astype(int))
    scene = Scene.of(model, X, labels)
    net = scene.draw(new_axes() if ax is None else ax, first, numbers, grey)
    frames = [(snapshots[n], scene.place(snapshots[n].weights, first)) for n in chosen]
    corners = np.vstack([(points.min(axis=0), points.max(axis=0)) for _, points in frames])
    net.ax.plot(*corners.T, linestyle="none")  # so that the limits hold every frame
    if len(chosen) < len(snapshots):
        Lettering.of(net.ax).notes.append(f"{len(chosen)} of {len(snapshots):,} snapshots.")

    def show(frame: int) -> list[Any]:
        snapshot, points = frames[frame]
        net.move(points)
        settings = f"radius {snapshot.radius:.2f}, rate {snapshot.learning_rate:.3f}"
        set_title(net.ax, f"Step {snapshot.step:,} of {snapshot.n_steps:,}: {settings}")
        return []

    figure: Any = net.ax.figure.figure
    show(0)
    figure.draw_without_rendering()
    figure.set_layout_engine("none")  # or the axes would shift as the title changes
    return Animation(figure, show, len(frames), interval=1000 / fps)
