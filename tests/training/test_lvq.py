import numpy as np
import pytest
import reference
from numpy.testing import assert_allclose
from sklearn.feature_extraction.text import TfidfTransformer

from kartta import SOMClassifier
from kartta.engine import Metric, Source
from kartta.training.lvq import refine


def refined(rows, row_classes, weights, unit_classes):
    with Source(rows) as source:
        return refine(source, row_classes, weights, unit_classes, Metric(), np.random.default_rng(0))


def test_rounds_follow_the_formula():
    # With as many rows as units every round shows them all, so their order does not matter.
    rng = np.random.default_rng(0)
    rows, start = reference.blobs(30, 4, missing=0.1), rng.normal(size=(30, 4))
    rows[0] = np.nan
    row_classes, unit_classes = rng.integers(2, size=(2, 30))
    expected = start.copy()
    for rate in 0.1 * (1 - np.arange(50) / 50):
        before, units = expected.copy(), list(reference.winners(rows[1:], expected))
        for row, row_class, unit in zip(rows[1:], row_classes[1:], units, strict=True):
            sign = 1 if unit_classes[unit] == row_class else -1
            expected[unit] += sign * min(rate, 1 / units.count(unit)) * np.nan_to_num(row - before[unit])
    assert_allclose(refined(rows, row_classes, start, unit_classes), expected, rtol=1e-9)


def test_a_unit_that_wins_every_row_stops_at_them():
    weights = np.arange(2.0, 102)[:, None]
    result = refined(np.ones((5, 1)), np.zeros(5), weights, np.zeros(100))
    assert result[0, 0] == pytest.approx(1)
    assert_allclose(result[1:], weights[1:])


def test_the_noise_of_wide_rows_costs_the_classifier_little():
    rng = np.random.default_rng(0)
    topics = np.exp(0.7 * rng.normal(size=(5, 1500))) / np.arange(1, 1501)
    classes = rng.integers(5, size=1500)
    words = rng.multinomial(50, (topics / topics.sum(axis=1, keepdims=True))[classes])
    rows = TfidfTransformer().fit_transform(words)
    plain, sharpened = (
        SOMClassifier(lvq=lvq).fit(rows[:900], classes[:900]).score(rows[900:], classes[900:])
        for lvq in (False, True)
    )
    assert sharpened > plain - 0.03 > 0.8
