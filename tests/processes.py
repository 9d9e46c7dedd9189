"""Generated series, for the tests and the benchmark of novelty."""

import numpy as np
import pandas as pd
from scipy.signal import lfilter

SENSORS = ["flow", "pressure", "heat", "level", "speed", "power"]
FAULTS = {"drift": (600, 900), "stuck": (1400, 1600), "between": (2150, 2300)}


def autoregressive(rng, n_rows, n_columns, phi):
    """Stationary AR(1) columns with deviation 1."""
    noise = rng.normal(size=(n_rows + 2000, n_columns))
    return lfilter([np.sqrt(1 - phi**2)], [1, -phi], noise, axis=0)[2000:]


def plant(seed, n_healthy=4000):
    """A healthy period of four modes, a later one with `FAULTS`, and the sensor at fault in each.

    The drift grows to 12 deviations of its sensor within a mode. Between modes, one sensor reads halfway
    to its level in the mode where it differs most, so it stays within its usual range.
    """
    rng, n_rows = np.random.default_rng(seed), n_healthy + 2700
    levels = np.array([rng.permutation([-15.0, -5, 5, 15]) for _ in SENSORS]).T
    modes = np.repeat(np.arange(n_rows) % 4, rng.integers(150, 350, n_rows))[:n_rows]
    mix = rng.normal(size=(2, len(SENSORS)))
    noise = 0.8 * autoregressive(rng, n_rows, 2, 0.8) @ (mix / np.linalg.norm(mix, axis=0))
    values = levels[modes] + noise + 0.6 * rng.normal(size=noise.shape)
    later, culprits = values[n_healthy:], dict(zip(FAULTS, rng.permutation(len(SENSORS)), strict=False))
    drift, stuck, between = (slice(*span) for span in FAULTS.values())
    later[drift, culprits["drift"]] += np.linspace(0, 12, drift.stop - drift.start)
    later[stuck, culprits["stuck"]] = later[stuck.start, culprits["stuck"]]
    own = levels[modes[n_healthy:][between], culprits["between"]]
    later[between, culprits["between"]] -= np.sign(own) * (np.abs(own) + 15) / 2
    table = pd.DataFrame((values + 50).round(2), columns=SENSORS)
    table.insert(0, "when", pd.date_range("2026-01-01", periods=n_rows, freq="min"))
    healthy, later = table[:n_healthy], table[n_healthy:].reset_index(drop=True)
    return healthy, later, {fault: SENSORS[j] for fault, j in culprits.items()}
