"""What keeps the float32 search on tensors exact, and on the device."""

import numpy as np
import pytest
import reference
from numpy.testing import assert_array_equal

from kartta.engine import Metric, Source

torch = pytest.importorskip("torch")
torch_search = pytest.importorskip("kartta.engine.torch_search")
torch_source = pytest.importorskip("kartta.engine.torch_source")


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    if request.param == "cuda" and not torch.cuda.is_available():
        pytest.skip("no GPU")
    return request.param


def winners(rows, weights, device, metric="euclidean"):
    with torch_source.TorchSource(rows, None, 2, device) as source:
        return source.winners(weights, Metric(metric))


def near_ties(missing=0):
    rng = np.random.default_rng(0)
    weights, (first, second) = rng.normal(size=(128, 64)), rng.integers(128, size=(2, 1000))
    weights /= np.linalg.norm(weights, axis=1, keepdims=True)
    lean = 0.5 + rng.choice([-1, 1], 1000) * 10 ** rng.uniform(-10, -1, 1000)
    rows = weights[first] + lean[:, None] * (weights[second] - weights[first])
    return np.where(rng.random(rows.shape) < missing, np.nan, rows), weights


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan"])
@pytest.mark.parametrize("missing", [0, 0.2])
def test_float32_settles_nearly_all_rows(device, metric, missing, monkeypatch):
    rows, weights, ranked = reference.blobs(2000, 20, missing=missing), reference.blobs(60, 20), {}
    rank = torch_search._rank

    def counted(values, *others):
        ranked[values.dtype] = len(values)
        return rank(values, *others)

    monkeypatch.setattr(torch_search, "_rank", counted)
    monkeypatch.setattr(torch_search.TorchCodebook, "_exact_winners", None)
    assert_array_equal(winners(rows, weights, device, metric), reference.winners(rows, weights, metric))
    assert ranked[torch.float32] == 2000
    assert ranked.get(torch.float64, 0) < 100


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("precision", ["highest", "high", "medium"])
def test_a_users_lower_precision_changes_no_winner(device, metric, precision, monkeypatch):
    def rounded(values, weight, bias=None):  # as hardware may, which not every CPU does
        if precision != "highest" and values.dtype == torch.float32:
            values, weight = values.bfloat16().float(), weight.bfloat16().float()
        return torch.nn.functional.linear(values, weight, bias)

    monkeypatch.setattr(torch_search, "linear", rounded)
    rows, weights = near_ties(missing=0.002)
    torch.set_float32_matmul_precision(precision)
    try:
        with torch.autocast(device):
            found = winners(rows, weights, device, metric)
        assert torch.get_float32_matmul_precision() == precision
    finally:
        torch.set_float32_matmul_precision("highest")
    assert_array_equal(found, reference.winners(rows, weights, metric))


def test_cosine_with_gaps_against_units_that_vanish_in_the_rows_columns(device):
    rng = np.random.default_rng(0)
    weights = rng.normal(size=(40, 6)) * rng.choice([0, 1e-100, 1e-24, 1e-20, 1], (40, 6))
    rows = np.where(rng.random((500, 6)) < 0.5, np.nan, rng.normal(size=(500, 6)))
    expected = Source(rows).winners(weights, Metric("cosine"))
    assert_array_equal(winners(rows, weights, device, "cosine"), expected)


def test_blocks_fit_the_free_memory(monkeypatch):
    rows, weights = near_ties()
    monkeypatch.setattr(torch_source, "_memory", lambda _: (2**36, 2**20))
    blocks = [
        block for block, _ in torch_source.TorchSource(rows, None, 1, "cpu").matches(weights, Metric(), 0)
    ]
    assert max(rows[block].nbytes for block in blocks) < 2**20 / 8
    assert_array_equal(winners(rows, weights, "cpu"), reference.winners(rows, weights))
