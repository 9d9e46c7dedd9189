"""Descriptions, pairwise tests, rows in order, indicator species and the dendrogram."""

import re
from itertools import combinations

import numpy as np
import pytest
from scipy import stats
from scipy.cluster.hierarchy import linkage
from scipy.signal import lfilter

from kartta.analysis import (
    ClassTable,
    UnitSummary,
    compare_columns,
    compare_pairs,
    indicator_species,
    profile_clusters,
)
from kartta.analysis.autocorrelation import centred_ranks, inflations
from kartta.analysis.dendrogram import ward_tree

THREE = np.repeat([0, 1, 2], 50)


def profiles_of(groups, columns, **how):
    k = groups.max() + 1
    summary = UnitSummary.of(groups, np.column_stack(list(columns.values())).astype(float), k)
    return profile_clusters(summary, np.arange(k), list(columns), **how)


def test_the_middle_of_three_groups_has_its_numbers():
    found = profiles_of(THREE, {"a": 5 * THREE + 1, "noise": np.tile([1, 2], 75)})
    assert [each.sentence for each in found] == ["Low a (1).", "Middling a (6).", "High a (11)."]


def test_clusters_with_the_same_traits_name_what_parts_them():
    groups = np.repeat([0, 1, 2, 3], [10, 10, 40, 40])
    high, tenure = np.array([9, 9, 1, 1])[groups], np.array([20, 30, 10, 40])[groups]
    first, second, *_ = profiles_of(groups, {"charges": high, "tenure": tenure})
    assert first.sentence == "High charges (9); middling tenure (20)."
    assert second.sentence == "High charges (9); middling tenure (30)."


@pytest.mark.parametrize("seed", range(5))
def test_any_grouping_gets_different_sentences_with_numbers(seed):
    rng = np.random.default_rng(seed)
    groups = np.arange(240) % 12
    values = rng.normal(size=(240, 4)) + 1000 + rng.integers(0, 2, (12, 4))[groups] * seed
    sentences = [each.sentence for each in profiles_of(groups, dict(zip("abcd", values.T, strict=True)))]
    assert len(set(sentences)) == 12 and all(re.search(r"\(\d", each) for each in sentences)


def test_a_yes_or_no_category_is_said_once():
    groups = np.repeat([0, 1], 20)
    found = profiles_of(groups, {"smoker=no": 1 - groups, "smoker=yes": groups}, owners=["smoker"] * 2)
    assert [each.sentence for each in found] == ["Often smoker=no (100%).", "Often smoker=yes (100%)."]


def test_a_sentence_gives_no_mean_of_too_few_rows():
    assert profiles_of(np.array([0, 0, 0, 1, 1]), {"a": [1, 2, 3, 70, 80]}, fewest=3)[1].sentence == "High a."


def test_indval_agrees_with_a_case_worked_from_the_formula():
    groups = np.array([0, 0, 0, 1, 1])
    counts = np.array([[4, 0, 2, 0], [2, 0, 2, 0], [0, 3, 2, 0], [1, 5, 2, 0], [0, 3, 2, 0]])
    # Species 0 has means 2 and 1/2, so A = 2 / 2.5 in group 0, where B = 2/3. Group 1 has 1/5 · 1/2.
    # Species 1 has means 1 and 4, so A = 4/5 in group 1, where B = 1.
    # Species 2 is the same everywhere: A = 1/2 and B = 1. Species 3 is nowhere.
    found = indicator_species(counts, groups, permutations=9999)

    assert found.group[:2].tolist() == [0, 1]
    np.testing.assert_allclose(found.specificity, [0.8, 0.8, 0.5, np.nan])
    np.testing.assert_allclose(found.fidelity[:3], [2 / 3, 1, 1])
    np.testing.assert_allclose(found.indval, [8 / 15, 0.8, 0.5, np.nan])

    def largest(column, pair):
        sides = column[list(pair)], np.delete(column, pair)
        return max(side.mean() / (sides[0].mean() + sides[1].mean()) * np.mean(side > 0) for side in sides)

    pairs = list(combinations(range(5), 2))  # every way to choose the sites of group 1
    exact = [
        np.mean([largest(c, pair) >= largest(c, (3, 4)) - 1e-12 for pair in pairs]) for c in counts.T[:3]
    ]
    np.testing.assert_allclose(found.p_value, [*exact, np.nan], atol=0.02)


def test_pairs_get_dunns_test_and_chi_squared():
    rng = np.random.default_rng(0)
    values, codes = (
        (rng.normal(size=150) + THREE / 2).round(),
        (rng.random(150) < 0.3 + THREE / 5).astype(int),
    )
    table = ClassTable.of(THREE, codes, 3, 2)
    found = compare_pairs(np.arange(3), UnitSummary.of(THREE, values[:, None], 3), ["x"], {"kind": table})

    ranks, ties = stats.rankdata(values), np.unique(values, return_counts=True)[1]
    variance = 150 * 151 / 12 - (ties**3 - ties).sum() / (12 * 149)
    for number, text in zip(found["x"], found["kind"], strict=True):
        z = (ranks[number.cluster == THREE].mean() - ranks[number.other == THREE].mean()) / (
            variance / 25
        ) ** 0.5
        assert (number.statistic, number.p_value) == pytest.approx((z, 2 * stats.norm.sf(abs(z))))
        counts = table.counts[:, [text.cluster, text.other]]
        assert text.statistic == pytest.approx(stats.chi2_contingency(counts, correction=False).statistic)
    least = min(found["x"], key=lambda pair: pair.p_value)
    assert least.adjusted_p == pytest.approx(3 * least.p_value)


def p_values(values, groups=THREE):
    names = list(map(str, range(values.shape[1])))
    by = inflations(groups, dict(zip(names, map(centred_ranks, values.T), strict=True)))
    found = compare_columns(np.arange(3), UnitSummary.of(groups, values, 3), names, inflations=by)
    return np.array([(test.p_value, test.independent_p) for test in found]).T


def test_unrelated_random_walks_are_no_discoveries_but_true_steps_are():
    noise = np.random.default_rng(0).normal(size=(150, 200))
    corrected, plain = p_values(noise.cumsum(axis=0))
    assert np.mean(plain < 0.05) > 0.95 and np.mean(corrected < 0.05) < 0.1
    assert (p_values(noise + THREE[:, None])[0] < 0.001).all()


def test_a_drift_that_noise_hides_from_one_row_to_the_next_is_no_discovery():
    rng, groups = np.random.default_rng(0), np.repeat([0, 1, 2, 1, 0, 2], 700)
    noise, steps = rng.normal(size=(2, len(groups), 100))
    columns = noise + 0.007 * steps.cumsum(axis=0)
    assert np.mean([np.corrcoef(column[1:], column[:-1])[0, 1] for column in columns.T]) < 0.04
    columns[rng.integers(len(groups), size=50), rng.integers(100, size=50)] = np.nan
    corrected, plain = p_values(columns, groups)
    assert np.mean(plain < 0.05) > 0.7 and np.mean(corrected < 0.05) < 0.1
    assert np.mean(p_values(noise + 0.2 * groups[:, None], groups)[0] < 0.05) > 0.95


@pytest.mark.parametrize("phi", [0.3, 0.6, 0.9])
def test_the_inflation_of_an_autoregression_is_bartletts(phi):
    series = lfilter([1], [1, -phi], np.random.default_rng(0).normal(size=30_000))
    found = inflations(np.arange(30_000) // 1000 % 3, {"x": series[:, None] - series.mean()})
    assert found["x"] == pytest.approx((1 + phi) / (1 - phi), rel=0.15)


def test_the_tree_is_wards_and_completes_each_cluster_first():
    points = np.random.default_rng(0).normal(size=(12, 3))
    heights = [height for *_, height in ward_tree(points, np.ones(12), np.zeros(12))]
    np.testing.assert_allclose(heights, linkage(points, "ward")[:, 2])
    tree = ward_tree(np.array([[0.0], [1], [10], [12]]), np.ones(4), np.array([0, 1, 1, 0]))
    assert [set(merge[:2]) for merge in tree] == [{1, 2}, {0, 3}, {4, 5}]
