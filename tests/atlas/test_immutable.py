"""Nothing that an atlas hands out can change it."""

import copy
import json
import pickle
from dataclasses import is_dataclass

import numpy as np
import pandas as pd
import pytest
from samples import birds

import kartta


@pytest.fixture(params=["fitted", "recut", "loaded", "pickled", "copied"])
def atlas(request, tmp_path):
    atlas = kartta.fit(birds(), label="species", categorical="sex", clusters=3, names=["Small"])
    atlas.summary()  # fills the caches, which a copy takes along
    atlas.save(tmp_path / "m")
    return {
        "fitted": lambda: atlas,
        "recut": lambda: atlas.recut(4),
        "loaded": lambda: kartta.load(tmp_path / "m"),
        "pickled": lambda: pickle.loads(pickle.dumps(atlas, protocol=4)),
        "copied": lambda: copy.deepcopy(atlas),
    }[request.param]()


def vandalise(value, depth=0):
    """Change in place all that can be reached by public names, and return how many changes were refused."""
    parts, attempts = [], []
    if isinstance(value, pd.DataFrame):
        value.iloc[0, :] = value.iloc[-1, :]
        value[value.columns[-1]] = 0
    elif isinstance(value, np.ndarray):
        attempts = [lambda: value.fill(0)]
    elif isinstance(value, dict | list | tuple):
        parts = list(value.values() if isinstance(value, dict) else value)
        attempts = [] if isinstance(value, tuple) else [value.clear]
    elif isinstance(value, kartta.SOM):
        parts = [value.weights_, getattr(value, "labels_", None)]
        value.set_params(metric="manhattan", shape=(2, 2)).fit(np.eye(4))
    elif is_dataclass(value) and not isinstance(value, kartta.Grid):
        parts = [getattr(value, name) for name in dir(value) if not name.startswith("_")]
        attempts = [lambda: setattr(value, next(iter(vars(value))), None)]
    refused = 0
    for attempt in attempts:
        try:
            attempt()
        except (AttributeError, TypeError, ValueError):
            refused += 1
    return refused + sum(vandalise(part, depth + 1) for part in parts if depth < 6)


def outputs(atlas, folder):
    paths = [folder / name for name in ("m.kartta", "m.cod", "m.html")]
    for path in paths:
        (atlas.report if path.suffix == ".html" else atlas.save)(path)
    tables = atlas.unit_table(), atlas.cluster_table(), atlas.assign(birds()), atlas.class_table("sex")
    return [*(path.read_bytes() for path in paths), *(table.to_csv() for table in tables), atlas.summary()]


def test_the_maps_parameters_and_the_cells_sides_are_read_only():
    start = np.random.default_rng(0).normal(size=(6, 2))
    atlas = kartta.fit(start, som=kartta.SOM([2, 3], init=start))
    assert vandalise([atlas.som.shape, atlas.som.init, *atlas.grid.cell_sides]) == 4
    assert start.flags.writeable and atlas.som.fit(start).grid_.shape == (2, 3)


@pytest.mark.parametrize(("topology", "n_parts"), [("hex", 7), ("rect", 5), ("random", 3)])
def test_the_grids_distances_and_sublattices_are_read_only(topology, n_parts):
    grid = kartta.fit(birds(), shape=(2, 3), topology=topology).grid
    assert vandalise((grid.distance_table, grid.sublattices)) == n_parts


def test_no_change_to_any_part_reaches_a_later_export(atlas, tmp_path):
    before = outputs(atlas, tmp_path)
    assert vandalise(atlas) > 100
    vandalise([atlas.unit_table(), atlas.class_table("species"), atlas.summary(), atlas.coloring("mass")])
    assert outputs(atlas, tmp_path) == before


def test_its_lists_and_dicts_still_serve_as_lists_and_dicts(atlas):
    assert list(birds()[atlas.roles.numeric]) == atlas.roles.numeric
    assert [*atlas.features, "x"] == atlas.features + ["x"]  # noqa: RUF005
    assert json.loads(json.dumps(atlas.origin)) == atlas.origin
    with pytest.raises(TypeError, match="copy"):
        atlas.features.append("x")


@pytest.mark.parametrize("options", [{}, {"method": "online", "fairness": "conscience", "epochs": 2}])
def test_its_som_is_a_copy_that_can_go_on_learning(options):
    atlas = kartta.fit(birds(), som=kartta.SOM((3, 4), **options))
    before = atlas.som.weights_.copy()
    assert not np.array_equal(atlas.som.partial_fit(atlas.scaled(birds(seed=1))).weights_, before)
    assert np.array_equal(atlas.som.weights_, before)
