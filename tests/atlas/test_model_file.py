import hashlib
import io
import json
import pickle
import re
import subprocess
import sys
import zipfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from samples import MEASURES, birds

import kartta
from kartta import DataError, KarttaError, limits
from kartta.atlas.persistence.archive import read_archive, write_archive
from kartta.atlas.persistence.migrations import VERSION

FIXTURES = Path(__file__).parent / "fixtures"


def awkward_birds():
    table = birds(90).assign(secret=[f"hush{n % 3}" for n in range(90)], heat=np.linspace(1, 2, 90))
    table["lice"] = np.random.default_rng(0).lognormal(0, 2, 90).round(3)
    table.loc[4, "bill"] = np.nan
    return table


@pytest.fixture(scope="module")
def atlas():
    options = {"label": ["species", "year", "heat"], "ignore": "secret", "categorical": "sex"}
    return kartta.fit(
        awkward_birds(), shape=(6, 8), clusters=3, names=["Малые"], weight={"mass": 2}, **options
    )


@pytest.fixture
def saved(atlas, tmp_path):
    atlas.save(tmp_path / "model.kartta")
    return tmp_path / "model.kartta"


def members_of(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def rewrite(path, members, *, sign):
    if sign:
        sums = {
            name: hashlib.sha256(data).hexdigest() for name, data in members.items() if name != "header.json"
        }
        members = members | {"header.json": json.dumps(json.loads(members["header.json"]) | {"sha256": sums})}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)


def test_a_loaded_or_pickled_atlas_gives_the_same_answers(atlas, saved):
    for copy in (kartta.load(saved), pickle.loads(pickle.dumps(atlas))):
        pd.testing.assert_frame_equal(
            copy.assign(awkward_birds()), atlas.assign(awkward_birds()), check_exact=True
        )
        pd.testing.assert_frame_equal(copy.unit_table(), atlas.unit_table())
        assert np.array_equal(copy.recut(7).unit_clusters, atlas.recut(7).unit_clusters)
        assert (copy.roles, copy.verdict.findings) == (atlas.roles, atlas.verdict.findings)
        for k in (2, 3, 5):
            ours, theirs = (a.recut(k).cluster_table().drop(columns="typical_rows") for a in (copy, atlas))
            # Without its rows, a model leaves out the figures of untrained columns that would not be exact.
            pd.testing.assert_frame_equal(ours, theirs[ours.columns].mask(ours.isna()))
            assert ours[atlas.features].notna().all(axis=None)
            ours, theirs = (pd.DataFrame(a.recut(k).comparisons) for a in (copy, atlas))
            pd.testing.assert_frame_equal(ours, theirs)


def test_the_same_table_and_options_give_the_same_file(tmp_path):
    for name in "ab":
        kartta.fit(birds(60), label=["species", "sex"]).save(tmp_path / name)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


def test_a_fresh_process_gives_the_same_winners_and_distances(atlas, saved, tmp_path):
    awkward_birds().to_parquet(tmp_path / "birds.parquet")
    command = [sys.executable, "-m", "kartta", "apply", saved, "birds.parquet", "-o", "out.parquet"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    theirs, ours = pd.read_parquet(tmp_path / "out.parquet"), atlas.assign(awkward_birds())
    assert theirs[["unit", "distance"]].equals(ours[["unit", "distance"]])


def test_a_loaded_atlas_has_no_rows_and_still_reports(saved, tmp_path):
    loaded = kartta.load(saved)
    loaded.report(tmp_path / "report.html")
    assert loaded.sample is None
    assert "Малые" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "<iframe" in loaded._repr_html_()


def test_the_file_holds_no_id_and_no_ignored_column(saved):
    assert not any(
        word in data for data in members_of(saved).values() for word in (b"secret", b"hush", b"R00")
    )


@pytest.mark.parametrize(
    ("n_rows", "shape", "clusters"), [(90, (6, 8), 3), (24, (7, 7), 2), (24, (7, 7), 20)]
)
def test_no_sum_in_the_file_is_a_single_value(tmp_path, n_rows, shape, clusters):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(100, 9, (n_rows, 6)), columns=[*"abcd", "target", "aside"])
    table = table.mask(rng.random(table.shape) < 0.15)  # so that a unit of two rows can have one value
    atlas = kartta.fit(table, use="a:d", label="target", shape=shape, clusters=clusters)
    atlas.save(tmp_path / "m")
    arrays = [np.load(io.BytesIO(data)) for name, data in members_of(tmp_path / "m").items() if "npy" in name]
    numbers = np.concatenate([array.ravel() for array in arrays])
    assert not np.isclose(table.to_numpy().reshape(-1, 1), numbers, rtol=1e-11, atol=0).any()
    assert np.isclose(table["aside"].to_numpy()[:, None], atlas.coloring("aside").values).any()
    assert kartta.load(tmp_path / "m").assign(table).equals(atlas.assign(table))


@pytest.mark.parametrize("shape", [(20, 20), (1, 200)])
def test_no_weight_is_a_row_when_units_outnumber_rows(shape):
    rows = np.random.default_rng(0).normal(size=(30, 6))
    atlas = kartta.fit(rows, shape=shape)
    for weights in (atlas.som.weights_, atlas.novelty.weights):
        assert np.abs(atlas.scaled(rows)[:, None] - weights).max(axis=2).min() > 0.005


def test_a_lone_rows_class_is_saved_only_for_a_label(tmp_path):
    table = birds(60).assign(mood=np.random.default_rng(0).choice(list("abcdef"), 60))
    atlas = kartta.fit(table, label="species", shape=(12, 12), clusters=3)
    atlas.save(tmp_path / "m")
    loaded, lone = kartta.load(tmp_path / "m"), atlas.hits == 1
    assert loaded.class_table("species").equals(atlas.class_table("species"))
    same = loaded.coloring("mood").values == atlas.coloring("mood").values
    assert same[lone].mean() < 0.75  # in pools of a few rows, about half agree by chance
    ours, theirs = (a.class_table("mood").T.groupby(a.unit_clusters).sum() for a in (loaded, atlas))
    assert ours.equals(theirs)


def test_the_version_1_file_loads_whole():
    atlas, expected = kartta.load(FIXTURES / "version1.kartta"), pd.read_csv(FIXTURES / "version1.csv")
    assigned = atlas.assign(expected)
    for name in ("unit", "cluster", "novel", "cluster_name", "predicted_species", "predicted_year"):
        assert assigned[name].tolist() == expected[name].tolist()
    for name in ("distance", "stability", "predicted_heat"):
        np.testing.assert_allclose(assigned[name], expected[name], rtol=1e-6)
    assert atlas.features == [*MEASURES, "lice", "sex=female", "sex=male"]
    assert (atlas.grid.shape, atlas.n_rows, atlas.roles.id, atlas.roles.n_ignored) == ((4, 5), 90, "ring", 1)
    assert atlas.cluster_sizes.tolist() == [45, 30, 15]
    assert atlas.class_table("species").sum(axis=1).to_dict() == {"Adelie": 45, "Chinstrap": 15, "Gentoo": 30}
    assert atlas.profiles[1].means[3] == pytest.approx(5100, abs=100)
    assert {test.name for test in atlas.comparisons} == {"species", "year", "heat"}
    assert atlas.verdict.held_out_error > atlas.verdict.training_error > 0
    assert atlas.notes == ["Scaling compressed the long tail of lice."]
    assert atlas.recut(5).cluster_sizes.sum() == 90


@pytest.mark.parametrize("model", sorted(FIXTURES.glob("version*-*.kartta")), ids=lambda model: model.stem)
def test_a_model_of_any_version_gives_the_answers_that_it_gave(model, tmp_path):
    expected = pd.read_csv(model.with_suffix(".csv"))
    answers = expected.loc[:, "unit":].fillna({"novel_because": ""})
    said = json.loads(model.with_suffix(".json").read_text(encoding="utf-8"))
    kartta.load(model).save(tmp_path / "again.kartta")
    for atlas in map(kartta.load, (model, tmp_path / "again.kartta")):
        assigned, summary = atlas.assign(expected.drop(columns=answers.columns)), atlas.summary()
        ours, theirs = (frame.astype(object).where(frame.notna(), None) for frame in (assigned, answers))
        if "novelty_score" not in theirs:  # version 1 blamed the same cells, with other expected values
            for frame in ours, theirs:
                frame["novel_because"] = frame["novel_because"].str.replace(r"\(exp.*?\)", "", regex=True)
        pd.testing.assert_frame_equal(ours[theirs.columns], theirs, rtol=1e-9, atol=0)
        for key in said.keys() - {"verdict", "clusters", "comparisons"}:
            assert summary[key] == said[key], key
        assert summary["verdict"]["held_out_error"] == said["verdict"]["held_out_error"]
        if "novelty_score" not in answers:  # version 1 named the same columns, but gave no numbers
            for ours, theirs in zip(summary["clusters"], said["clusters"], strict=True):
                words = set(re.findall(r"\w+", theirs["description"])) & set(said["features"])
                assert words <= set(re.findall(r"\w+", ours["description"]))
        for key, facts in (
            ("clusters", ["name", "rows", *["description"] * ("novelty_score" in answers)]),
            ("comparisons", ["name", "effect"]),
        ):
            ours, theirs = (pd.DataFrame(each[key], columns=facts) for each in (summary, said))
            pd.testing.assert_frame_equal(ours, theirs)


def test_the_present_version_has_its_fixtures_and_its_keys_in_the_manual(saved):
    def keys(node):
        inner = node.values() if isinstance(node, dict) else node if isinstance(node, list) else ()
        return set(node if isinstance(node, dict) else ()).union(*map(keys, inner))

    manual = (Path(__file__).parents[2] / "docs" / "model-file.md").read_text(encoding="utf-8")
    written, kept = (
        keys(json.loads(members_of(path)["model.json"]))
        for path in (saved, FIXTURES / f"version{VERSION}-labelled.kartta")
    )
    assert written == kept, "python tests/atlas/fixtures/make.py remakes those of an unreleased version"
    assert [key for key in sorted(written - {"$array"}) if f"`{key}`" not in manual] == []


@pytest.mark.parametrize("n_rows", [1, 4, 12])
def test_the_verdict_on_a_tiny_table_survives_the_file(n_rows, tmp_path):
    atlas = kartta.fit(birds().head(n_rows)[MEASURES])
    atlas.save(tmp_path / "m")
    loaded = kartta.load(tmp_path / "m").verdict
    assert loaded.findings == atlas.verdict.findings
    assert np.array_equal(loaded.unit_stability, atlas.verdict.unit_stability)


@pytest.mark.parametrize(
    ("part", "key", "damage"),
    [
        ("clustering", "mass", lambda mass: None),
        ("clustering", "n_found", lambda n: 10**6),
        ("clustering", "n_separate", lambda n: 0),
        ("clustering", "n_separate", lambda n: n + 20),
        ("clustering", "leaf_of", lambda leaves: leaves + 1),
        ("clustering", "cuts", lambda cuts: cuts[::-1]),
        ("clustering", "merges", lambda merges: merges * 0),
        ("clustering", "points", lambda points: "text"),
        ("verdict", "n_units", lambda n: 3),
        ("verdict", "stabilities", lambda pairs: [[k + 1, each] for k, each in pairs]),
        ("roles", "others", lambda pairs: [["year", "named as a year"]]),
        ("preprocessor", "blocks", lambda blocks: blocks[:1]),
        ("novelty", "scales", lambda scales: scales[1:]),
    ],
)
def test_parts_that_do_not_fit_together_are_refused(saved, part, key, damage):
    version, document = read_archive(saved, VERSION)
    document[part][key] = damage(document[part][key])
    write_archive(version, document, saved)
    with pytest.raises(DataError, match="do not fit together"):
        kartta.load(saved)


def test_saving_and_reporting_replace_a_file_and_leave_no_other(atlas, tmp_path):
    for name, write in {"model.kartta": atlas.save, "report.html": atlas.report}.items():
        (tmp_path / name).write_text("mine", encoding="utf-8")
        write(tmp_path / name)
        assert (tmp_path / name).stat().st_size > 1000
    assert sorted(path.name for path in tmp_path.iterdir()) == ["model.kartta", "report.html"]


def test_a_file_cut_short_or_with_a_flipped_byte_is_refused_or_unharmed(atlas, saved):
    whole, rng = saved.read_bytes(), np.random.default_rng(0)
    for size in rng.integers(2, len(whole), 30):
        saved.write_bytes(whole[:size])
        with pytest.raises(DataError, match="cut short"):
            kartta.load(saved)
    for place in [*rng.integers(len(whole), size=100), *rng.integers(len(whole) - 2500, len(whole), 200)]:
        saved.write_bytes(whole[:place] + bytes([whole[place] ^ 1 << rng.integers(8)]) + whole[place + 1 :])
        with suppress(DataError):
            assert np.array_equal(kartta.load(saved).som.weights_, atlas.som.weights_)


@pytest.mark.parametrize(
    ("member", "change", "cause"),
    [
        ("model.json", lambda data: data.replace(b'"n_rows": 90', b'"n_rows": 91'), "altered"),
        ("arrays/0.npy", lambda data: data[:-8] + bytes(8), "altered"),
        ("header.json", lambda data: data.replace(b'"version": 2', b'"version": 3'), "version 3.*upgrade"),
        ("header.json", lambda data: data.replace(b"kartta-model", b"other"), "not a kartta model"),
        ("arrays/0.npy", lambda data: bytes(2**24), "unpacks to"),
    ],
)
def test_a_changed_file_is_refused(saved, member, change, cause):
    members = members_of(saved)
    rewrite(saved, members | {member: change(members[member])}, sign=False)
    with pytest.raises(DataError, match=cause):
        kartta.load(saved)


def test_foreign_missing_and_oversized_files_are_refused(saved, tmp_path, monkeypatch):
    np.savez(tmp_path / "arrays.npz", np.ones(3))
    (tmp_path / "model.pkl").write_bytes(pickle.dumps({}))
    for name, cause in (
        ("arrays.npz", "not a kartta"),
        ("model.pkl", "not a kartta"),
        ("absent", "Cannot read"),
    ):
        with pytest.raises(DataError, match=cause):
            kartta.load(tmp_path / name)
    monkeypatch.setattr(limits, "MAX_MODEL_BYTES", 1000)
    with pytest.raises(DataError, match="limit"):
        kartta.load(saved)


def test_an_array_of_objects_is_never_unpickled(saved):
    np.save(buffer := io.BytesIO(), np.full((48, 7), 1.0, object))
    rewrite(saved, members_of(saved) | {"arrays/0.npy": buffer.getvalue()}, sign=True)
    with pytest.raises(DataError, match="damaged"):
        kartta.load(saved)


def test_a_wrongly_made_document_gives_an_atlas_or_a_refusal(saved):
    members, rng, row = members_of(saved), np.random.default_rng(0), awkward_birds().head(2)
    oddities = [None, -1, 0, 10**30, 0.5, "x", [], {}, [1], ["x"], True]
    for _ in range(200):
        node = document = json.loads(members["model.json"])
        while True:
            keys = list(node) if isinstance(node, dict) else range(len(node))
            key = keys[rng.integers(len(keys))]
            if not (isinstance(node[key], dict | list) and node[key]) or rng.random() < 0.2:
                break
            node = node[key]
        node[key] = oddities[rng.integers(len(oddities))]
        rewrite(saved, members | {"model.json": json.dumps(document).encode()}, sign=True)
        with suppress(KarttaError):
            loaded = kartta.load(saved)
            assert len(loaded.assign(row)) == 2
            assert loaded.summary()["features"] == loaded.features


CODEBOOK = "2 hexa 3 2 bubble\n0 0 dove\n1 0\n2 0 hen duck\n0 5\n1 5 cow\n2 5.25\n"


def test_a_codebook_places_rows_and_survives_export_and_import(tmp_path):
    (tmp_path / "map.cod").write_text(CODEBOOK, encoding="ascii")
    kartta.load(tmp_path / "map.cod").save(tmp_path / "map.kartta")
    atlas = kartta.load(tmp_path / "map.kartta")
    assigned = atlas.assign(pd.DataFrame({"x": [0.1, 1.2], "y": [0, 4.5]}))
    assert assigned[["unit_row", "unit_col", "predicted_label"]].to_numpy().tolist() == [
        [0, 0, "dove"],
        [1, 1, "cow"],
    ]
    assert atlas.recut(2).unit_clusters.tolist() in ([0, 0, 0, 1, 1, 1], [1, 1, 1, 0, 0, 0])
    atlas.save(tmp_path / "again.cod")
    assert (tmp_path / "again.cod").read_text(encoding="ascii").replace(".0", "") == CODEBOOK


def test_an_unscaled_map_places_rows_alike_as_a_codebook(tmp_path):
    atlas = kartta.fit(birds(), scale="none", label="species")
    atlas.save(tmp_path / "map.cod")
    assert kartta.load(tmp_path / "map.cod").assign(birds())["unit"].equals(atlas.assign(birds())["unit"])
