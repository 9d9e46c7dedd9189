import json

import numpy as np
import pytest

from kartta.report.page import number, render


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (0, "0"),
        (-0.0, "0"),
        (3, "3"),
        (0.012345, "0.0123"),
        (-18.46, "−18.5"),
        (99.96, "100"),
        (4207.4, "4,207"),
        (1_000_000, "1,000,000"),
        (1.234e-7, "1.23e−07"),
        (np.nan, "–"),
        (None, "–"),
    ],
)
def test_numbers_read_well(value, text):
    assert number(value) == text


def test_another_package_extends_the_shell_and_text_stays_text(tmp_path, monkeypatch, open_page):
    folder = tmp_path / "guest_pages" / "templates"
    folder.mkdir(parents=True)
    (folder.parent / "__init__.py").touch()
    (folder / "guest.html").write_text(
        '{% extends "page.html" %}{% block body %}<h1>{{ text }}</h1>'
        '<script id="data" type="application/json">{{ data | tojson }}</script>{% endblock %}',
        encoding="utf-8",
    )
    monkeypatch.syspath_prepend(tmp_path)
    text = "</script><!--<script> <b>спат</b> & 'so'"
    data = {"text": text, "array": np.array([[1.5, np.nan]]), "scalars": (np.int32(2), np.float32("inf"))}
    path = tmp_path / "page.html"
    path.write_text(render("guest_pages", "guest.html", text=text, data=data), encoding="utf-8")

    page = open_page(path)

    assert page.text_content("h1") == text
    assert json.loads(page.text_content("#data")) == {
        "text": text,
        "array": [[1.5, None]],
        "scalars": [2, None],
    }
