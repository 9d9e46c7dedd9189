import numpy as np
import pytest
from scipy import stats

from kartta.analysis import (
    ClassTable,
    UnitMeans,
    UnitSummary,
    compare_columns,
    profile_clusters,
    typical_rows,
)
from kartta.wording import written_apart

PAIRS = np.array([0, 0, 1, 1, 2, 2])  # six units in three clusters
HALVES = np.repeat([0, 1], 20)


def profiles_of(clusters, columns, **options):
    count = clusters.max() + 1
    summary = UnitSummary.of(
        clusters, np.column_stack(list(columns.values())).astype(float), count, **options
    )
    return profile_clusters(summary, np.arange(count), list(columns))


def test_effects_are_cliffs_delta_and_weights_equal_repeats():
    rng = np.random.default_rng(0)
    units, repeats = rng.integers(-1, 6, 200), rng.integers(0, 4, 200)
    values = np.where(rng.random((200, 2)) < 0.1, np.nan, rng.poisson(1 + units[:, None] / 2, (200, 2)))
    profiles = profile_clusters(UnitSummary.of(units, values, 6, repeats * 1.0), PAIRS, ["a", "b"])
    values, units = values.repeat(repeats, axis=0), units.repeat(repeats)
    for profile in profiles:
        inside = units // 2 == profile.cluster
        signs = np.sign(values[inside, None] - values[~inside & (units >= 0)])
        np.testing.assert_allclose(profile.effects, np.nanmean(signs, axis=(0, 1)))
        np.testing.assert_allclose(profile.means, np.nanmean(values[inside], axis=0))
        assert (profile.size, profile.share) == pytest.approx(
            (inside.sum(), inside.sum() / (units >= 0).sum())
        )


def test_a_species_table_is_described_by_its_steady_taxa_and_not_by_one_swarm():
    swarm = np.zeros(40)
    swarm[0] = 1e6
    columns = {
        "Swarm": swarm,
        "Baetis": np.repeat([30, 0], 20),
        "Tubifex": np.repeat([0, 2, 90], [15, 5, 20]),
    }
    first, second = profiles_of(HALVES, columns | {"Constant": np.ones(40), "Empty": np.full(40, np.nan)})
    assert (first.sentence, second.sentence) == (
        "High Baetis (30); low Tubifex (0.5).",
        "High Tubifex (90); no Baetis.",
    )
    assert first.traits[0].text == "mean 30 against 0, present in 100% of rows against 0%"


def test_no_trait_where_mean_and_ranks_disagree():
    first, _ = profiles_of(HALVES, {"a": np.repeat([2, 1, 1000], [20, 19, 1])})
    assert first.effects[0] == pytest.approx(0.9)
    assert (first.traits, first.sentence) == ((), "Mean a (2).")


def test_a_single_cluster_and_an_empty_one():
    summary = UnitSummary.of(np.zeros(3, int), np.arange(3.0)[:, None], 2)
    sentences = [profile.sentence for profile in profile_clusters(summary, np.arange(2), ["a"])]
    assert sentences == ["Holds every row.", "Holds no rows."]


def test_sizes_and_means_of_the_whole_table_replace_the_samples():
    values = np.arange(40.0)[:, None]
    sample = UnitSummary.of(HALVES[::4], values[::4], 2)
    whole = {"hits": np.array([20, 20]), "means": UnitMeans.of(HALVES, values, 2)}
    first, _ = profile_clusters(sample, np.arange(2), ["a"], **whole)
    assert (first.size, first.means, first.traits[0].other_mean) == (20, (9.5,), 29.5)


def test_a_row_is_not_typical_by_being_empty():
    points = np.array([[0, 0], [1, 1.2], [2, 2], [1, np.nan], [9, 9]])
    typical = typical_rows(points, np.array([0, 0, 0, 0, 1]), 3, count=1)
    assert [rows.tolist() for rows in typical] == [[1], [4], []]


@pytest.mark.parametrize(
    ("numbers", "texts"),
    [
        ((1234.56, 0.5), ("1235", "0.5")),
        ((1000.02, 1000.01), ("1000.02", "1000.01")),
        ((5, 1e-17), ("5", "0")),
    ],
)
def test_numbers_show_their_difference(numbers, texts):
    assert written_apart(*numbers) == texts


def test_statistics_agree_with_scipy_and_are_corrected():
    rng = np.random.default_rng(1)
    units, codes = rng.integers(6, size=600), rng.integers(4, size=600)
    values = np.column_stack([rng.poisson(3 + units / 5), np.ones(600)])
    tables = {"soil": ClassTable.of(units, codes, 6, 4)}
    number, text = compare_columns(PAIRS, UnitSummary.of(units, values, 6), ["count", "constant"], tables)
    kruskal = stats.kruskal(*(values[units // 2 == n, 0] for n in range(3)))
    crosstab = stats.contingency.crosstab(units // 2, codes).count
    pearson = stats.chi2_contingency(crosstab)
    assert (number.statistic, text.statistic) == pytest.approx((kruskal.statistic, pearson.statistic))
    assert (number.p_value, text.p_value) == pytest.approx((kruskal.pvalue, pearson.pvalue), rel=0.3)
    assert text.effect == pytest.approx(stats.contingency.association(crosstab))
    assert (number.adjusted_p, text.adjusted_p) == (2 * number.p_value, text.p_value)


def test_one_rare_value_in_a_tiny_cluster_is_no_discovery():
    units, rare = np.repeat([0, 1, 2], [2, 49, 49]), np.arange(100) == 0
    tables = {
        "rare": ClassTable.of(units, rare * 1, 3, 2),
        "id": ClassTable.of(units, np.arange(100), 3, 100),
    }
    found = compare_columns(np.arange(3), UnitSummary.of(units, rare[:, None] * 1.0, 3), ["count"], tables)
    assert [test.p_value for test in found] == pytest.approx([0.02, 0.02, 1])


def test_unrelated_sparse_columns_pass_at_the_stated_level():
    rng = np.random.default_rng(2)
    units = np.repeat(np.arange(4), [3, 7, 30, 60])
    tables = {
        str(n): ClassTable.of(units, rng.geometric(0.4, 100).clip(0, 12) - 1, 4, 12) for n in range(1000)
    }
    assert (
        0.03 < np.mean([test.p_value < 0.05 for test in compare_columns(np.arange(4), tables=tables)]) < 0.075
    )


def test_a_yes_or_no_is_given_as_a_share():
    first, second = profiles_of(HALVES, {"riffle": np.arange(40) < 15})
    assert (first.sentence, second.sentence) == ("Often riffle (75%).", "Never riffle.")
    assert first.traits[0].text == "in 75% of rows against 0%"


def test_names_that_read_as_a_list_are_quoted():
    profile = profiles_of(HALVES, {"Fe, mg/l": HALVES + 1, "sand and silt": HALVES + 1, "pH": HALVES + 1})[1]
    assert profile.sentence == "High “Fe, mg/l” (2), “sand and silt” (2) and pH (2)."


def test_a_trait_knows_its_kind():
    traits = profiles_of(HALVES, {"flag": HALVES, "taxon": 7 * HALVES, "depth": HALVES + 1})[1].traits
    assert [(t.yes_or_no, t.patchy) for t in traits] == [(True, False), (False, True), (False, False)]
