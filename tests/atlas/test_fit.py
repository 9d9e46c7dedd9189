"""What `kartta.fit` shows of its options, and what its results may and may not depend on."""

import inspect
import pydoc

import numpy as np
import pytest
from samples import birds
from sklearn.datasets import load_digits

import kartta
from kartta import SOM
from kartta.analysis.resampling import Budget
from kartta.atlas import column_stats
from kartta.engine import Source


def noise(n_rows=300, n_columns=6):
    return np.random.default_rng(0).normal(size=(n_rows, n_columns))


def test_the_options_are_keywords_with_defaults_and_help():
    parameters = inspect.signature(kartta.fit).parameters
    assert (parameters["clusters"].kind, parameters["scale"].default) == (
        inspect.Parameter.KEYWORD_ONLY,
        "auto",
    )
    shown = pydoc.render_doc(kartta.fit)
    assert [name for name in parameters if f"\n    {name} : " not in shown] == []
    defaults = {name: each.default for name, each in parameters.items() if name != "table"}
    assert kartta.fit(table=birds(), **defaults).summary() == kartta.fit(birds()).summary()


@pytest.mark.parametrize(
    ("table", "options"),
    [(noise(), {"false_alarm_rate": 0.05}), (load_digits().data, {}), (birds(), {"categorical": "sex"})],
    ids=["noise", "digits", "birds"],
)
@pytest.mark.slow
def test_a_shuffled_table_gets_the_same_flags_and_verdict(table, options):
    order = np.random.default_rng(1).permutation(len(table))
    ours, shuffled = (kartta.fit(each, **options) for each in (table, table.take(order, axis=0)))
    assert ours.n_novel > 0
    for column in ("unit", "cluster", "novel", "novel_because"):
        assert shuffled.sample.assigned[column].tolist() == ours.sample.assigned[column][order].tolist()
    assert shuffled.verdict.findings == ours.verdict.findings


@pytest.mark.parametrize("option", [{"weight": ["mass"]}, {"read": {"sep": ";"}}, {"progress": None}])
def test_an_option_of_another_type_is_refused_by_name(option):
    with pytest.raises(kartta.UsageError, match=f"{next(iter(option))}= must be a"):
        kartta.fit(birds(), **option)


def test_a_stray_cell_can_be_ignored():
    table = birds().assign(lead=["2..5"] + [2.5] * 149)
    with pytest.raises(kartta.DataError, match="ignore='lead' to leave the column out"):
        kartta.fit(table)
    assert kartta.fit(table, ignore="lead").roles.n_ignored == 1


def test_the_held_out_check_has_not_seen_its_rows_through_the_start():
    plain = kartta.fit(noise(), shape=(10, 10))
    truth = plain.assign(np.random.default_rng(1).normal(size=(3000, 6)))["distance"].mean()
    for options in ({"start": plain.som}, {"som": SOM((10, 10), init=plain.som.weights_)}):
        verdict = kartta.fit(noise(), epochs=0, **options).verdict
        assert verdict.held_out_error == pytest.approx(truth, rel=0.07)
        assert verdict.held_out_error > 1.2 * verdict.training_error


def test_the_seed_reaches_the_sample_the_folds_and_the_calibration(monkeypatch):
    def measured(**options):
        atlas = kartta.fit(noise(), shape=(4, 4), **options)
        return atlas.unit_stats.trained.sums.sum(), atlas.verdict.held_out_error, atlas.novelty.limits[0]

    assert np.not_equal(measured(seed=1), measured(seed=2)).tolist()[1:] == [True, True]
    monkeypatch.setattr(column_stats, "TABLE_BUDGET", Budget(200))
    assert measured(seed=1) == measured(som=SOM(random_state=1))
    assert not np.isclose(measured(seed=1), measured(som=SOM(random_state=2)), rtol=1e-9).any()


def test_n_jobs_reaches_every_search(monkeypatch, tmp_path):
    asked, original = [], Source.__init__

    def spy(self, rows, row_weights=None, n_jobs=-1):
        asked.append(n_jobs)
        original(self, rows, row_weights, n_jobs)

    monkeypatch.setattr(Source, "__init__", spy)
    table = birds().assign(heat=np.linspace(1, 2, 150))
    atlas = kartta.fit(table, som=SOM((9, 9), n_jobs=1), label=["species", "heat"], cluster_method="kmeans")
    atlas.recut(5).assign(table, distances="clusters")
    atlas.save(tmp_path / "m")
    atlas.report(tmp_path / "m.html")
    assert set(asked) == {1}
