"""Small tables for the tests of the table workflow and the commands."""

import numpy as np
import pandas as pd


def birds(n=150, seed=0):
    """Three well-separated species in mixed units, with the columns that a survey carries along."""
    rng = np.random.default_rng(seed)
    species = np.repeat([0, 1, 2], [n // 2, n // 3, n - n // 2 - n // 3])
    centres = np.array([[39, 18, 190, 3700], [48, 14, 217, 5100], [52, 21, 198, 3600]])
    values = (centres[species] + rng.normal(size=(n, 4)) * [1.2, 0.5, 3, 130]).round(3)
    table = pd.DataFrame(values, columns=["bill", "depth", "flipper", "mass"])
    table.insert(0, "ring", [f"R{number:04}" for number in range(n)])
    return table.assign(
        species=np.array(["Adelie", "Gentoo", "Chinstrap"])[species],
        sex=rng.choice(["female", "male"], n),
        year=rng.integers(2007, 2010, n),
    )


MEASURES = ["bill", "depth", "flipper", "mass"]
