"""A run of training as the plain, bounded data that the page's player draws."""

from typing import Any

import numpy as np

from kartta.course.result import Replay
from kartta.course.samples import some_rows
from kartta.plot.colors import category_colors

_MOST_POINTS, _MOST_CURVES, _MOST_FRAMES, _MOST_WEIGHTS, _MOST_VALUES = 1500, 150, 400, 80_000, 60
_DIGITS = 4  # of the picture's extent


def replay_data(replay: Replay) -> dict[str, Any]:
    """The rows and each frame's weights in the picture's coordinates, with the step, rate and radius."""
    chosen = some_rows(len(replay.rows), _MOST_CURVES if replay.as_curves else _MOST_POINTS)
    rows = replay.rows.fillna(replay.rows.mean()).to_numpy()[chosen]
    view, axes = _view(replay, rows)
    per_frame = len(replay.snapshots[0].weights) * view.shape[1]
    most_frames = int(np.clip(_MOST_WEIGHTS // per_frame, 2, _MOST_FRAMES))
    snapshots = [replay.snapshots[place] for place in _evenly(len(replay.snapshots), most_frames)]
    points, frames = rows @ view, np.array([snapshot.weights @ view for snapshot in snapshots])
    if not replay.as_curves and rows.shape[1] > 2:  # principal components are measured from the mean
        points, frames = points - points.mean(axis=0), frames - points.mean(axis=0)
    extents = np.ptp(points, axis=0)
    decimals = _DIGITS - int(np.floor(np.log10(extents[extents > 0].min(initial=1))))
    return {
        "title": replay.title,
        "kind": "curves" if replay.as_curves else "line" if view.shape[1] == 1 else "plane",
        "toScale": replay.to_scale,
        "axes": axes,
        "counting": replay.counting,
        "points": points.round(decimals),
        "classes": replay.groups.codes[chosen],
        "names": replay.groups.names,
        "colors": category_colors(max(len(replay.groups.names), 1)),
        "edges": replay.edges,
        "frames": frames.round(decimals),
        "steps": [snapshot.step for snapshot in snapshots],
        "rates": [snapshot.learning_rate for snapshot in snapshots],
        "radii": [snapshot.radius for snapshot in snapshots],
    }


def _view(replay: Replay, rows: np.ndarray) -> tuple[np.ndarray, list[str]]:
    """The matrix that takes weights into the picture, and the names of the picture's axes."""
    names = list(replay.rows.columns)
    if replay.as_curves:
        return np.eye(len(names))[:, _evenly(len(names), _MOST_VALUES)], ["place along the curve", "value"]
    if len(names) <= 2:
        return np.eye(len(names)), [*names, "neuron"][:2]
    units = 1 if replay.to_scale else np.where(np.ptp(rows, axis=0) > 0, np.ptp(rows, axis=0), 1)
    centred = (rows - rows.mean(axis=0)) / units
    directions = np.linalg.svd(np.vstack([centred, 0 * centred[:1]]), full_matrices=False).Vh[:2]
    return (directions / units).T, ["principal component 1", "principal component 2"]


def _evenly(count: int, most: int) -> np.ndarray:
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)
