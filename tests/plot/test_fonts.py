import warnings

import numpy as np
from fontTools.ttLib import TTFont
from matplotlib import font_manager

from kartta import Grid, plot


def test_letters_that_the_default_font_lacks_come_from_an_installed_cjk_font(tmp_path, monkeypatch):
    font = TTFont(font_manager.findfont("DejaVu Sans"))
    for record in font["name"].names:
        if record.nameID in (1, 4, 16):
            record.string = "Noto Sans CJK JP"
    for table in font["cmap"].tables:
        if table.isUnicode():
            table.cmap |= {ord("水"): "W", ord("温"): "T"}
    font.save(tmp_path / "cjk.ttf")
    monkeypatch.setattr(font_manager.fontManager, "ttflist", list(font_manager.fontManager.ttflist))
    font_manager.fontManager.addfont(tmp_path / "cjk.ttf")

    with warnings.catch_warnings():
        warnings.simplefilter("error")  # matplotlib warns of each missing glyph
        ax = plot.cells(Grid((2, 3)), np.arange(6), "水温", ax=plot.new_axes())
        plot.save(plot.marks(Grid((2, 3)), [1], "水", ax=ax), tmp_path / "map.svg")

    assert ax.get_title() == "水温" and "Noto Sans CJK JP" in ax.title.get_fontfamily()
