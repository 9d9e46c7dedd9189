import pytest

from kartta.engine import codebook


@pytest.fixture(autouse=True)
def screen_small_cases(monkeypatch):
    """These tests are small, and would otherwise never reach the screen."""
    monkeypatch.setattr(codebook, "_LEAST_WORK_TO_SCREEN", 0)
