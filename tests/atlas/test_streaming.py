import numpy as np
import pandas as pd
import pytest
from samples import MEASURES, birds

import kartta
from kartta.analysis.resampling import Budget
from kartta.atlas import column_stats, sample, store
from kartta.tables import table as tables

pytestmark = pytest.mark.slow


@pytest.fixture
def small_bounds(monkeypatch):
    """Makes a few thousand rows take the road of a table that fits in no memory."""
    monkeypatch.setattr(tables, "CHUNK_BYTES", 1)
    monkeypatch.setattr("kartta.tables.spool.MEMORY_BYTES", 0)
    monkeypatch.setattr(store, "MEMORY_BYTES", 0)


def parquet_folder(table, folder, n_parts=6):
    folder.mkdir()
    for number, part in enumerate(np.array_split(table.index, n_parts)):
        table.loc[part].to_parquet(folder / f"part{number}.parquet", index=False)
    return folder


def test_chunks_and_a_memory_map_give_the_result_of_one_array(tmp_path, request):
    table = birds(1200).assign(n=np.arange(1200))
    table.loc[:450, "bill"] = np.nan
    options = {"label": "species", "categorical": "sex", "shape": (6, 8), "clusters": 3}
    whole = kartta.fit(table, **options)
    request.getfixturevalue("small_bounds")
    stages = []
    folder = parquet_folder(table, tmp_path / "parts")
    streamed = kartta.fit(
        folder, rows_to=tmp_path / "rows.csv", progress=lambda *a: stages.append(a), **options
    )
    assert sum(stage == "Placing the rows" for stage, _ in stages) > 1
    assert streamed.roles == whole.roles
    np.testing.assert_allclose(streamed.weights, whole.weights, rtol=1e-6, atol=1e-9)
    assert streamed.class_table("species").equals(whole.class_table("species"))
    rows = pd.read_csv(tmp_path / "rows.csv")
    assert rows["ring"].tolist() == table["ring"].tolist()
    for column in ("unit", "cluster", "novel"):
        assert rows[column].tolist() == whole.sample.assigned[column].tolist()


def test_samples_are_bounded_but_totals_and_outliers_are_of_all_rows(tmp_path, small_bounds, monkeypatch):
    monkeypatch.setattr(column_stats, "TABLE_BUDGET", Budget(500))
    monkeypatch.setattr(sample, "DISPLAY_BUDGET", Budget(100))
    table = birds(3000)
    table.loc[2001, "mass"] = 1e12
    table.loc[2002, MEASURES] = np.nan
    atlas = kartta.fit(parquet_folder(table, tmp_path / "parts"), shape=(8, 10), clusters=3)
    rows = atlas.sample
    assert not rows.complete
    assert len(rows.table) <= 100 + rows.n_novel + 1
    assert rows.most_novel[0] == 2001
    assert "R2002" in rows.notes[-1]
    assert np.isnan(atlas.scaled(table.loc[[2001]])).tolist() == [[False, False, False, True]]
    assert atlas.cluster_sizes.tolist() == pytest.approx([1500, 999, 500], abs=1)
    table.loc[2001, "mass"] = np.nan
    means = table.groupby(atlas.assign(table)["cluster"])[MEASURES].mean().drop(-1)
    np.testing.assert_allclose(atlas.cluster_table()[MEASURES], means)


def test_sorted_rows_give_as_good_a_map(monkeypatch):
    monkeypatch.setattr(column_stats, "TABLE_BUDGET", Budget(1000))
    table = birds(20_000).sort_values("mass")
    ordered, shuffled = (kartta.fit(t, shape=(8, 10)) for t in (table, table.sample(frac=1, random_state=0)))
    assert ordered.quantization_error == pytest.approx(shuffled.quantization_error, rel=0.03)


def test_a_dask_cluster_trains_the_same_map(tmp_path):
    distributed = pytest.importorskip("distributed")
    table = birds(600).rename(columns={"mass": " mass "})
    table.loc[5, "bill"] = np.nan
    table.loc[560:, "depth"] = -9999
    folder = parquet_folder(table, tmp_path / "parts", 3)
    options = {"categorical": "year", "som": kartta.SOM((5, 6), epochs=6, subsample=False), "clusters": 3}
    with distributed.LocalCluster(
        n_workers=1,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
    ) as cluster:
        remote = kartta.fit(folder, scheduler=cluster.scheduler_address, **options)
        assert cluster.scheduler.n_tasks > 20
    local = kartta.fit(folder, **options)
    assert remote.quantization_error == pytest.approx(local.quantization_error, rel=1e-3)
    assert remote.cluster_sizes.tolist() == local.cluster_sizes.tolist()
