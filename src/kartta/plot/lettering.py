"""Labels that never overlap, and the footnotes of an axes.

What fits depends on the final size and zoom, so labels are placed anew at each drawing.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.patheffects import withStroke
from matplotlib.text import Text
from matplotlib.transforms import Bbox, IdentityTransform

from kartta.plot.colors import EMPTY, INK, MUTED
from kartta.plot.text import SMALL_SIZE, font_families, literal, text_width, wrapped

# Places to try in turn, in halves of the label's own width and height.
CENTRED = ((0.0, 0.0),)
NEARBY = ((0.0, 0.0), (0, 0.6), (0, -0.6), (0, 1.2), (0, -1.2))
CLEAR_OF_MARKERS = (*NEARBY[:3], (0, 2.3), (0, -2.3), (2.3, 0), (-2.3, 0))
BESIDE = ((0.9, 0.9), (-0.9, 0.9), (0.9, -0.9), (-0.9, -0.9), (0, 1.3), (0, -1.3), (1.3, 0), (-1.3, 0))
_OVERHANG = 8  # points by which a label may pass the edge of axes that have no ticks


@dataclass(frozen=True)
class Labels:
    """Texts at points of the data, the most important first."""

    points: np.ndarray
    texts: Sequence[str]
    sizes: Sequence[float] = (8, 7, 6)  # the first at which all fit is used, or else the last
    places: Sequence[tuple[float, float]] = CENTRED
    colors: Sequence[str] = ()  # a text without one is dark with a light halo
    gap: float = 0  # points between a label that stands aside and its point
    badges: bool = False  # on white discs, and placed before all other labels
    noun: str = ""  # what the footnote calls them when some find no room

    def moved(self, down: float) -> "Labels":
        return replace(self, points=self.points + np.array([0, down]))


class Placed(NamedTuple):
    """A label that found room, centred at a position in pixels."""

    labels: Labels
    number: int
    size: float
    position: tuple[float, float]


class Lettering(Artist):
    """All the labels and footnotes of one axes. `placed` holds what the last drawing showed."""

    zorder = 10
    axes: Any

    def __init__(self) -> None:
        super().__init__()
        self.layers: list[Labels] = []
        self.notes: list[str] = []
        self.placed: list[Placed] = []
        self._omissions: list[str] = []
        self._view: tuple[Any, ...] = ()
        self.set_clip_on(False)

    @classmethod
    def of(cls, ax: Axes) -> "Lettering":
        found = next((artist for artist in ax.artists if isinstance(artist, cls)), None)
        if found is None:
            ax.add_artist(found := cls())
        return found

    def keep_clear(self, points: np.ndarray, diameter: float) -> None:
        """Make labels give way to markers."""
        self.layers.insert(0, Labels(points, [""] * len(points), (0.65 * diameter,), badges=True))

    @property
    def footnote(self) -> str:
        return "\n".join([*self.notes, *self._omissions])

    def draw(self, renderer: RendererBase) -> None:
        self._place_all()
        for text in (*self._texts(), self._footnote_text(renderer)):
            text.draw(renderer)

    def get_window_extent(self, renderer: RendererBase | None = None) -> Bbox:
        self._place_all()
        note = [self._footnote_text(renderer).get_window_extent(renderer)] if self.footnote else []
        return Bbox.union([self._frame if self.layers else self.axes.bbox, *note])

    @property
    def _pixels(self) -> float:
        """Pixels in a point."""
        return self.axes.figure.dpi / 72

    @property
    def _frame(self) -> Bbox:
        return self.axes.bbox.padded(0 if self.axes.axison else _OVERHANG * self._pixels)

    def _place_all(self) -> None:
        frame = self._frame
        layers = sorted(self.layers, key=lambda labels: not labels.badges)
        spots = [(self._on_screen(labels.points) - frame.p0) / self._pixels for labels in layers]
        view = (*frame.bounds, *(spot.tobytes() for spot in spots))
        if view == self._view:
            return
        self._view, self.placed, self._omissions = view, [], []
        taken = np.zeros([math.ceil(side / self._pixels) for side in frame.size], dtype=bool)
        for labels, spot in zip(layers, spots, strict=True):
            in_view = np.flatnonzero(((spot >= 0) & (spot < taken.shape)).all(axis=1)).tolist()
            roomy = [size for size in labels.sizes[:-1] if len(in_view) * size**2 < taken.size]
            for size in (*roomy, labels.sizes[-1]):
                trial = taken.copy()
                found = {n: _claim(trial, labels, n, size, *spot[n].tolist()) for n in in_view}
                if all(found.values()):
                    break
            taken = trial
            shown = {n: tuple(frame.p0 + self._pixels * np.array(at)) for n, at in found.items() if at}
            self.placed += [Placed(labels, n, size, position) for n, position in shown.items()]
            if labels.noun and len(shown) < len(in_view):
                self._omissions.append(f"There is room for {len(shown):,} of {len(in_view):,} {labels.noun}.")

    def _on_screen(self, points: np.ndarray) -> np.ndarray:
        if points.shape[1] == 3:
            projected = np.column_stack([points, np.ones(len(points))]) @ self.axes.get_proj().T
            points = projected[:, :2] / projected[:, 3:]
        return self.axes.transData.transform(points)

    def _texts(self) -> Iterator[Text]:
        for labels, number, size, position in self.placed:
            if not (words := labels.texts[number]):
                continue
            text = self._text(words, position, size=size, va="center_baseline", color=INK, linespacing=1.1)
            if "\n" in words:
                text.set_verticalalignment("center")
            if labels.badges:
                disc = "circle,pad=0.22" if len(words) < 3 else "round,pad=0.25"
                text.set(weight="bold", bbox={"boxstyle": disc, "fc": EMPTY, "ec": INK, "lw": 0.6})
            elif not (labels.colors and labels.colors[number]):
                text.set_path_effects([withStroke(linewidth=size / 4, foreground=EMPTY, alpha=0.85)])
            else:
                text.set_color(labels.colors[number])
            yield text

    def _footnote_text(self, renderer: RendererBase | None) -> Text:
        ax = self.axes
        above = [*ax.child_axes, ax.get_legend(), *([ax.xaxis, ax.yaxis] if ax.axison else [])]
        boxes = [part.get_tightbbox(renderer) for part in above if part and self.footnote]
        bottom = min(box.y0 for box in (ax.bbox, *boxes) if box) - 6 * self._pixels
        width = max(ax.bbox.width / self._pixels, 160)
        words = "\n".join(wrapped(note, width, SMALL_SIZE) for note in self.footnote.splitlines())
        return self._text(words, (ax.bbox.intervalx.mean(), bottom), size=SMALL_SIZE, va="top", color=MUTED)

    def _text(self, words: str, position: tuple[float, float], **style: Any) -> Text:
        style["fontfamily"] = font_families()
        text = Text(*position, literal(words), ha="center", transform=IdentityTransform(), **style)
        text.set_figure(self.axes.figure)
        return text


def _claim(
    taken: np.ndarray, labels: Labels, number: int, size: float, x: float, y: float
) -> tuple[float, float] | None:
    """Mark the first free place for a label on a raster of points, and return its centre."""
    if len(labels.places) == 1 and taken[int(x), int(y)]:
        return None
    words = labels.texts[number]
    across, up = text_width(words, size) / 2 + size / 6, (words.count("\n") + 0.9) * size * 0.56
    if labels.badges:
        across, up = max(across * 1.15 + size / 4, size * 0.85), size * 0.85
    for right, above in labels.places:
        centre = x + right * (across + labels.gap), y + above * (up + labels.gap)
        left, bottom = math.floor(centre[0] - across), math.floor(centre[1] - up)
        end, top = math.ceil(centre[0] + across), math.ceil(centre[1] + up)
        inside = min(left, bottom) >= 0 and end <= taken.shape[0] and top <= taken.shape[1]
        if inside and not taken[left:end, bottom:top].any():
            taken[left:end, bottom:top] = True
            return centre
    return None
