import numpy as np
import pandas as pd
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_hex
from matplotlib.text import Text

import kartta
from kartta import SOM


@pytest.fixture
def color_at():
    """The colours that a reader sees at points of the data."""

    def read(ax, points):
        canvas = FigureCanvasAgg(ax.figure)
        canvas.draw()
        pixels = np.asarray(canvas.buffer_rgba())[::-1] / 255
        return [to_hex(pixels[int(y), int(x)]) for x, y in ax.transData.transform(points)]

    return read


@pytest.fixture
def drawn_text(monkeypatch):
    """Each text that reaches the renderer, as it is shown, with its box in pixels."""

    def read(figure):
        found, canvas, draw = [], FigureCanvasAgg(figure), Text.draw
        canvas.draw()

        def record(text, renderer):
            if text.get_visible() and text.get_text():
                assert not text._preprocess_math(text.get_text())[1], "drawn as a formula"
                words = text._preprocess_math(text.get_text())[0].replace("\N{ZERO WIDTH SPACE}", "")
                found.append((words, text.get_window_extent(renderer)))
            draw(text, renderer)

        with monkeypatch.context() as patch:
            patch.setattr(Text, "draw", record)
            canvas.draw()
        return found

    return read


@pytest.fixture(params=["hex", "rect"])
def ruler(request):
    """A 3 × 5 map whose unit (i, j) holds (i, j)."""
    return SOM.from_weights(np.indices((3, 5)).reshape(2, -1).T, (3, 5), topology=request.param)


@pytest.fixture(scope="session")
def table():
    rng = np.random.default_rng(0)
    group = np.arange(150) % 3
    return pd.DataFrame(
        {
            "id": [f"r{n}" for n in range(150)],
            "kind": np.array(["_hidden", "$x^$", "щука"])[group],
            "cost $x^$": 1000 * group + rng.normal(5000, 60, 150),
            "глубина, м": (group == 1) * 8 + rng.normal(20, 0.5, 150),
            "a_very_long_name_" * 12: (group == 2) + rng.normal(0, 0.05, 150),
            "noise": rng.normal(size=150),
            "age": 10.5 * group,
        }
    )


@pytest.fixture(scope="session")
def atlas(table):
    return kartta.fit(table, id="id", label=["kind", "age"], shape=(5, 7), clusters=3)
