from dataclasses import replace

import numpy as np
import pytest

from kartta import SOM, DataError, UsageError
from kartta.analysis import Novelty, calibrate_novelty
from kartta.analysis.novelty import calibration
from kartta.analysis.resampling import Budget
from kartta.engine import Metric


def trainer(shape=None, **params):
    return lambda rows, weights: SOM(shape, n_jobs=1, **params).fit(rows, sample_weight=weights).weights_


def sensors(rng, n_columns):
    """A source of correlated rows, each column with deviation 1."""
    mix = np.vstack([rng.normal(size=(3, n_columns)), np.eye(n_columns)])
    return lambda n_rows: rng.normal(size=(n_rows, len(mix))) @ (mix / np.linalg.norm(mix, axis=0))


def first_blamed(findings):
    columns = np.full(len(findings.score), -1)
    columns[findings.novel] = findings.columns[:, 0]
    return columns


@pytest.mark.parametrize(("n_rows", "shape", "seeds"), [(88, (10, 10), 10), (20_000, None, 1)])
def test_fresh_rows_are_flagged_at_the_asked_rate(n_rows, shape, seeds):
    rates = []
    for seed in range(seeds):
        draw = sensors(np.random.default_rng(seed), 9)
        rates.append(
            calibrate_novelty(draw(n_rows), trainer(shape), 0.05).novelty.check(draw(4000)).novel.mean()
        )
    assert 0.025 < np.mean(rates) < 0.075


@pytest.mark.parametrize(("n_columns", "shape"), [(1, None), (2, (50, 50))])
def test_the_rim_of_a_closely_fitted_table_is_not_taken_for_faults(n_columns, shape):
    rows = np.random.default_rng(2).normal(size=(13_000, n_columns))
    calibrated = calibrate_novelty(rows[:3000], trainer(shape), 0.01)
    assert calibrated.check(rows[:3000]).novel.mean() == pytest.approx(0.01, abs=0.002)
    assert calibrated.novelty.check(rows[3000:]).novel.mean() < 0.015


@pytest.mark.parametrize("kind", ["species", "states", "gaps"])
def test_awkward_tables_raise_no_more_alarms(kind):
    rates = []
    for seed in range(8):
        rng = np.random.default_rng(seed)
        rows = rng.normal(size=(1100, 60 if kind == "species" else 4))
        if kind == "species":
            presence = np.geomspace(0.5, 0.003, 60)
            rows = np.exp(rows) * (rng.random(rows.shape) < presence) / np.sqrt(presence)
        rows = {"states": np.sign(rows), "gaps": np.where(rng.random(rows.shape) < 0.3, np.nan, rows)}.get(
            kind, rows
        )
        rates.append(calibrate_novelty(rows[:100], trainer(), 0.05).novelty.check(rows[100:]).novel.mean())
    assert np.mean(rates) < 0.08


@pytest.mark.parametrize("n_columns", [9, 40])
@pytest.mark.parametrize("alike", [False, True])
def test_faults_in_the_training_table_are_named_then_and_later(n_columns, alike):
    rng = np.random.default_rng(0)
    draw, columns = sensors(rng, n_columns), np.full(100, 2) if alike else rng.integers(n_columns, size=100)
    faults = draw(100) + 8 * np.eye(n_columns)[columns]
    rows = np.vstack([faults[:12], draw(600)])
    calibrated = calibrate_novelty(rows, trainer())
    assert first_blamed(calibrated.check(rows))[:12].tolist() == columns[:12].tolist()
    assert np.mean(first_blamed(calibrated.novelty.check(faults)) == columns) >= 0.97


def test_a_small_cluster_is_not_a_fault():
    rows = np.random.default_rng(0).normal(size=(2000, 5))
    rows[::20, 0] += 10
    novelties = [calibrate_novelty(rows[:1000], trainer(), seed=seed).novelty for seed in range(10)]
    assert np.mean([novelty.check(rows[1000::20]).novel for novelty in novelties]) < 0.15


def test_streamed_rows_are_never_judged_by_a_map_that_saw_them(monkeypatch):
    monkeypatch.setattr(calibration, "NOVELTY_BUDGET", Budget(100))
    rows = np.random.default_rng(0).normal(size=(600, 3))
    rows[7] = np.nan
    # A map that is its own training rows scores each of them 0.
    calibrated = calibrate_novelty(rows[::2], lambda seen, _: seen, 0.1, row_numbers=np.arange(0, 600, 2))
    whole = calibrated.check(rows)
    assert np.flatnonzero(~(whole.score > 0)).tolist() == [7]
    by_map = replace(calibrated.novelty, relations=None)
    assert 80 < (by_map.check(rows).score == 0).sum() <= 100
    chunks = [calibrated.check(rows[start : start + 70], start) for start in range(0, 600, 70)]
    assert [reason for chunk in chunks for reason in chunk.reasons("abc")] == whole.reasons("abc").tolist()
    np.testing.assert_array_equal(whole.observed[:, 0], rows[whole.novel, whole.columns[:, 0]])


def test_compression_hides_no_fault():
    rows = np.random.default_rng(0).normal(size=(500, 4))
    novelty = calibrate_novelty(np.arcsinh(rows * 9), trainer(), restore=lambda x: np.sinh(x) / 9).novelty
    findings = novelty.check(np.arcsinh(np.array([[0, 0, 8.0, 0]]) * 9), restore=lambda x: np.sinh(x) / 9)
    assert findings.reasons("abcd")[0].startswith("c 8 (expected ")


def test_rows_without_weight_teach_nothing():
    rows = np.random.default_rng(0).normal(size=(400, 3))
    rows[200:] += 20
    calibrated = calibrate_novelty(rows, trainer(), row_weights=np.repeat([2.0, 0], 200))
    assert calibrated.check(rows).novel[200:].all()


def test_cosine_sees_directions_only():
    rows, cosine = np.random.default_rng(0).normal(5, 1, (300, 3)), Metric("cosine")
    novelty = calibrate_novelty(rows, trainer(metric="cosine"), metric=cosine).novelty
    assert novelty.check(np.array([[500.0, 500, 500], [5, -5, 5]]), cosine).novel.tolist() == [False, True]


@pytest.mark.parametrize("n_rows", [2, 3, 7, 50])
def test_a_constant_column_that_moves_is_novel(n_rows):
    rows = np.column_stack([np.linspace(0, 1, n_rows), np.full(n_rows, 0.1), np.full(n_rows, np.nan)])
    rows[0, 2] = 1
    novelty = calibrate_novelty(rows, trainer()).novelty
    assert first_blamed(novelty.check(np.array([rows[1], [0.5, 50, 1]]))).tolist() == [-1, 1]


def test_an_accept_threshold_is_a_plain_distance():
    novelty = Novelty.fixed(np.array([[0.0, 0], [100, 0]]), 5)
    findings = novelty.check(np.array([[3, 4], [101, 9], [np.nan, np.nan]]), restore=lambda x: 2 * x)
    np.testing.assert_allclose(findings.score, [1, np.hypot(1, 9) / 5, np.nan])
    assert findings.reasons("xy").tolist() == ["", "y 18 (expected 0)", ""]


def test_refusals():
    with pytest.raises(DataError, match="at least 2 rows"):
        calibrate_novelty(np.array([[1.0], [np.nan]]), trainer())
    for rate in (0, 0.7, "1%"):
        with pytest.raises(UsageError, match="false_alarm_rate"):
            calibrate_novelty(np.eye(3), trainer(), rate)
