"""Each lab shows what it is meant to show, over twenty seeds."""

import numpy as np
import pytest

from kartta.course import run_lab


def measured(name, **options):
    return [run_lab(name, seed=seed, **options).measures for seed in range(20)]


def test_conscience_lets_every_neuron_win():
    assert all(run["Neurons that never won"] == "none" for run in measured("clusters"))
    assert sum(run["Neurons that never won"] != "none" for run in measured("clusters", conscience=False)) >= 8


def test_each_fault_is_detected_and_absent_in_its_control():
    faults = "Merged clusters", "Split clusters", "Dead neurons", "Oscillation"
    assert measured("effects") == [dict.fromkeys(faults, "detected (control: absent)")] * 20


def test_shares_follow_the_density():
    runs = measured("density")
    assert np.mean([run["Smallest share"] for run in runs]) >= 0.10
    assert np.mean([run["Largest share"] for run in runs]) <= 0.24


@pytest.mark.parametrize("name", ["sheet", "chain"])
def test_maps_come_out_ordered_and_spread(name):
    runs = measured(name)
    assert (
        sum(
            run["Ordered, with no fold"] == "yes" and run["Extent of the data spanned"] >= 0.8 for run in runs
        )
        >= 18
    )


@pytest.mark.parametrize(("name", "found"), [("situations", "9 of 9"), ("curves", "3 of 3")])
def test_all_classes_are_found(name, found):
    assert sum(run["True classes with a neuron of their own"] == found for run in measured(name)) >= 19
