import numpy as np
import pytest
from sklearn.decomposition import PCA

from kartta.analysis.gradients import describe_gradients, principal_axes
from kartta.engine import Metric


def gradients(rows, mass=None):
    axes = principal_axes(rows, np.ones(len(rows)) if mass is None else mass, Metric())
    return describe_gradients(axes, [f"x{j}" for j in range(rows.shape[1])])


@pytest.mark.parametrize("shape", [(400, 6), (40, 90)])
def test_a_gradient_is_a_principal_component_of_the_weighted_rows(shape):
    rng = np.random.default_rng(0)
    rows, repeats = rng.normal(size=shape), rng.integers(1, 4, shape[0])
    rows[:, :3] += rng.normal(size=(shape[0], 1)) * [9, 6, -4]
    (found,), repeated = gradients(rows, repeats), rows.repeat(repeats, axis=0)
    pca = PCA(1, svd_solver="full").fit(repeated)
    r = np.corrcoef(pca.transform(repeated).T, repeated.T)[0, 1:]
    assert found.share == pytest.approx(pca.explained_variance_ratio_[0])
    assert [found.correlations[f"x{j}"] for j in range(3)] == pytest.approx(r[:3] * np.sign(r[0]))
    assert shape[1] > 6 or found.sentence == "x0 and x1 rise as x2 falls"


@pytest.mark.parametrize("shape", [(100, 2), (300, 6), (5000, 20), (100, 500)])
@pytest.mark.parametrize("missing", [0, 0.5])
def test_no_direction_stands_out_in_noise(shape, missing):
    rng = np.random.default_rng(0)
    tables = (np.where(rng.random(shape) < missing, np.nan, rng.normal(size=shape)) for _ in range(20))
    scaled = (rows / np.nanstd(rows, axis=0) for rows in tables)
    assert sum(bool(gradients(rows)) for rows in scaled) <= 1


@pytest.mark.filterwarnings("error")
def test_rows_that_do_not_vary_have_no_gradient():
    assert gradients(np.tile([1, 2, np.nan], (20, 1))) == []
