"""Each lab shows what it is meant to show, over twenty seeds."""

import numpy as np
import pytest

from kartta import SOM
from kartta.course import run_lab
from kartta.course.generators import banded_situations
from kartta.course.rules import statistica_phase

pytestmark = pytest.mark.slow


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


def test_the_radii_decide_how_often_one_run_finds_all_situations():
    def finds_all(seed, radius):
        table, rng = banded_situations(seed=seed), np.random.default_rng([seed, 1])
        phases = [statistica_phase(50, (0.5, 0.1), radius), statistica_phase(50, 0.1, 0)]
        som = SOM(9, topology="rect", init=rng.random((9, 2)), phases=phases, random_state=rng)
        winners = som.fit_predict(table[["x1", "x2"]])
        return len(set(winners)) == len(set(zip(winners, table["class"], strict=True))) == 9

    # Another program's 100 trials gave 90 and 35. Two such counts differ by about 6.
    assert sum(finds_all(seed, (3, 1)) for seed in range(100)) == pytest.approx(90, abs=15)
    assert sum(finds_all(seed, 0) for seed in range(100)) == pytest.approx(35, abs=15)
