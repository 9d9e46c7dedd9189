"""The MATLAB-style functions, against the rules written out in plain NumPy."""

import numpy as np
import pytest

from kartta import DataError, UsageError, plot
from kartta.course import matlab as m

SQUARE = [[0, 1], [0, 1]]


@pytest.fixture(autouse=True)
def _seeded():
    m.rng(0)


def trained(net, P, epochs):
    net.trainParam.epochs, net.trainParam.show = epochs, np.nan
    return m.train(net, P)


def test_a_students_script(capsys):
    P = m.nngenc(SQUARE, 3, 50, 0.05)
    net = m.newsom(SQUARE, [3, 3])
    net.trainParam.epochs, net.trainParam.show, net.trainParam.goal = 100, 50, 0.01
    before, net = net, m.train(net, P)
    ax = m.plotsom(net.IW[0], net.layers[0].distances, ax=plot.new_axes())
    Y = m.full(m.sim(net, P))

    assert (before.IW[0, 0] == 0.5).all()
    assert [line.split(",")[0] for line in capsys.readouterr().out.splitlines()] == [
        f"Epoch {n}/100" for n in (0, 50, 100)
    ]
    assert len(ax.collections[0].get_segments()) == 16
    nearest = np.linalg.norm(net.IW[0][:, :, None] - P, axis=1).argmin(axis=0)
    np.testing.assert_array_equal(Y, np.eye(9)[nearest].T)
    np.testing.assert_array_equal(m.vec2ind(net(P)), nearest + 1)
    np.testing.assert_array_equal(m.vec2ind(Y), nearest + 1)


def test_defaults():
    som, batch, layer = m.newsom(SQUARE), m.selforgmap(), m.newc([[0, 2], [-4, 0]], 4)
    np.testing.assert_array_equal(som.layers[0].positions, m.hextop(5, 8))
    np.testing.assert_array_equal(som.layers[0].distances, m.linkdist(m.hextop(5, 8)))
    assert (som.order_lr, som.order_steps, som.tune_lr, som.tune_nd, som.trainParam.epochs) == (
        0.9,
        1000,
        0.02,
        1,
        100,
    )
    assert (batch.layers[0].dimensions, batch.cover_steps, batch.init_neighbor, batch.trainParam.epochs) == (
        (8, 8),
        100,
        3,
        200,
    )
    assert (layer.rate, layer.conscience_rate, layer.IW[0].tolist()) == (0.01, 0.001, [[1, -2]] * 4)


def test_newsom_follows_its_rule_and_train_restarts_it():
    # With one sample the order of a pass cannot matter. It lies outside the declared ranges.
    x, net = np.array([3.0, -2.0]), m.newsom(SQUARE, [4, 3], "gridtop", m.mandist, 0.05, 30, 0.01, 2)
    net.IW[0] = w = np.random.default_rng(0).random((12, 2))
    D = m.mandist(m.gridtop(4, 3))
    for _ in range(2):
        net = trained(net, x, 80)
        for s in range(80):
            f = 1 - s / 30
            nd, rate = (1.00001 + (D.max() - 1) * f, 0.01 + 0.04 * f) if s < 30 else (2.00001, 0.01 * 30 / s)
            winner = np.linalg.norm(w - x, axis=1).argmin()
            w = w + rate * ((D[winner] < nd) / 2 + (np.arange(12) == winner) / 2)[:, None] * (x - w)
        np.testing.assert_allclose(net.IW[0], w, atol=1e-12)


def test_newc_follows_its_rule_and_keeps_its_conscience():
    x, net = np.array([2.0, 0.3]), m.newc(SQUARE, 3, 0.2, 0.004)
    net.IW[0] = w = np.random.default_rng(0).random((3, 2))
    c = np.full(3, 1 / 3)
    for _ in range(2):
        net = trained(net, x, 15)
        for _ in range(15):
            winner = np.argmax(np.e / c - np.linalg.norm(w - x, axis=1))
            w[winner] += 0.2 * (x - w[winner])
            c = (1 - 0.004) * c + 0.004 * (np.arange(3) == winner)
        np.testing.assert_allclose(net.IW[0], w, atol=1e-12)
        np.testing.assert_allclose(net.b[0].ravel(), np.e / c)


def test_sim_keeps_the_bias():
    net = m.newc([[0, 1]], 2)
    net.IW[0], net.b[0] = [[0], [1]], [[5], [5.5]]
    assert m.vec2ind(m.sim(net, [0.2, 0.3, 0.9])).tolist() == [1, 2, 2]


def test_selforgmap_follows_its_rule():
    P = np.random.default_rng(0).random((2, 200))
    net = trained(m.selforgmap([4, 3], 5, 3), P, 0)
    w, D = net.IW[0].copy(), m.linkdist(m.hextop(4, 3))
    np.testing.assert_allclose(w.mean(axis=0), P.mean(axis=1))
    for radius in (3, 2.5, 2, 1.5, 1, 0, 0):
        to_winner = D[:, np.linalg.norm(w[:, :, None] - P, axis=1).argmin(axis=0)]
        pull = 1 * (to_winner <= radius) + (to_winner == 0)
        w = pull @ P.T / pull.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(trained(net, P, 7).IW[0], w, atol=1e-9)


def test_nngenc_interleaves_its_clusters_and_rng_repeats_them():
    P = m.nngenc([[0, 100], [0, 100]], 3, 50, 0.05)
    assert P.shape == (2, 150)
    np.testing.assert_allclose(P.reshape(2, 50, 3).std(axis=1), 0.05, rtol=0.3)
    assert not np.array_equal(P, m.nngenc([[0, 100], [0, 100]], 3, 50, 0.05))
    m.rng(0)
    np.testing.assert_array_equal(P, m.nngenc([[0, 100], [0, 100]], 3, 50, 0.05))


def test_a_random_topology_stays_with_its_network():
    net = m.newsom(SQUARE, [5, 4], "randtop")
    positions = net.layers[0].positions
    assert not np.allclose(positions, m.randtop(5, 4))
    np.testing.assert_array_equal(
        trained(net, m.nngenc(SQUARE, 2, 5, 0.1), 1).som.grid_.positions.T, positions
    )
    np.testing.assert_array_equal(m.linkdist(positions), m.linkdist(m.hextop(5, 4)))


@pytest.mark.parametrize(
    ("topology", "sizes"), [(m.gridtop, (5, 4, 3, 2)), (m.hextop, (5, 4, 3)), (m.randtop, (5, 4, 3))]
)
def test_plotsom_draws_three_dimensions(topology, sizes):
    assert topology(*sizes).shape == (len(sizes), np.prod(sizes))
    assert m.plotsom(topology(*sizes), ax=plot.new_axes()).name == "3d"


def test_map_plots_put_neuron_1_at_the_bottom():
    from matplotlib import pyplot

    P = m.nngenc(SQUARE, 3, 20, 0.05)
    net = trained(m.selforgmap([4, 3]), P, 10)
    planes = m.plotsomplanes(net)
    assert [ax.get_title() for ax in planes] == ["Weight 1", "Weight 2"]
    assert not any(ax.yaxis_inverted() for ax in (m.plotsomnd(net), m.plotsomhits(net, P), *planes))
    np.testing.assert_array_equal(m.plotsompos(net, P).lines[-1].get_xydata(), net.IW[0])
    pyplot.close("all")


def test_mistakes_are_named():
    net = m.newsom(SQUARE, [2, 2])
    with pytest.raises(DataError, match=r"samples go in columns, so pass P\.T"):
        m.train(net, np.zeros((30, 2)))
    with pytest.raises(DataError, match="Sample 2 has no values"):
        m.sim(net, [[0, np.nan], [0, np.nan]])
    with pytest.raises(UsageError, match="'hextop', 'gridtop', 'randtop'"):
        m.newsom(SQUARE, [2, 2], "hex")
    with pytest.raises(UsageError, match="no weights yet"):
        m.sim(m.selforgmap(), np.zeros((2, 3)))
    with pytest.raises(AttributeError, match="epoch"):
        net.trainParam.epoch = 5


@pytest.mark.parametrize(("field", "index"), [("IW", 1), ("IW", (1, 1)), ("layers", 1), ("b", 1)])
def test_counting_from_one_is_explained(field, index):
    with pytest.raises(IndexError, match=r"write \[0\] for"):
        getattr(m.newc(SQUARE, 3), field)[index]


@pytest.mark.parametrize("ranges", [[0, 1, 0, 1], "[0 1 0 1]"])
def test_ranges_without_rows_are_refused_with_the_right_spelling(ranges):
    with pytest.raises(DataError, match=r"ranges .*\[\[0, 1\], \[0, 1\]\]"):
        m.newsom(ranges, [3, 3])
    assert m.newsom([0, 1], 3).IW[0].tolist() == [[0.5]] * 3


@pytest.mark.parametrize(
    "text", ["[0 1; -2 5e-1]", "[0,1;-2,.5];", "0 1\n−2 0.5", "[0 -2; 1 0.5]'", "[0 ...\n 1;\n -2 0.5;]"]
)
def test_matlabs_text_for_a_matrix(text):
    assert m.full(text).tolist() == [[0, 1], [-2, 0.5]]


def test_text_goes_wherever_a_matrix_does():
    net = m.newsom("[0 1; 0 4]", "[2 1]")
    assert net.IW[0].tolist() == [[0.5, 2]] * 2 and net.layers[0].dimensions == (2, 1)
    net.IW[0] = "[0 0; 1 4]"
    assert [m.vec2ind(net(P)).tolist() for P in ("[1; 3]", "[1 3]", "[1 0; 3 0]")] == [[2], [2], [2, 1]]
    assert m.dist("[0 0]", "[3; 4]").tolist() == [[5]]
    np.testing.assert_array_equal(m.hextop("[2 3]"), m.hextop(2, 3))
    assert m.nngenc("[5 6; 0 1]", 1, 2000).std(axis=1) == pytest.approx(1, abs=0.05)
    for text in ("[0 1; 0]", "[1:5]", "[1 - 2]"):
        with pytest.raises(DataError, match="plain numbers in rows of one length"):
            m.minmax(text)


def test_competlayer_is_newc_on_the_samples_ranges():
    P, weights = m.nngenc(SQUARE, 3, 10, 0.05), []
    for net in (m.competlayer(3, 0.1), m.newc(m.minmax(P), 3, 0.1)):
        m.rng(1)
        weights.append(trained(net, P, 5).IW[0])
    np.testing.assert_array_equal(*weights)


@pytest.mark.parametrize("epochs", [0, 12])
@pytest.mark.parametrize("make", [m.competlayer, m.selforgmap, lambda: m.newsom(SQUARE, [2, 3])])
def test_the_training_record(make, epochs):
    P = m.nngenc(SQUARE, 3, 50, 0.05)
    [net, tr] = trained(make(), P, epochs)
    assert tr.epoch.tolist() == list(range(epochs + 1)) and tr.num_epochs == len(tr.perf) - 1 == epochs
    assert tr.perf[-1] == pytest.approx(np.linalg.norm(net.IW[0][:, :, None] - P, axis=1).min(axis=0).mean())


def test_a_rate_among_the_training_parameters_is_said_to_do_nothing():
    net = m.newc(SQUARE, 1, 0.5)
    net.trainParam.lr = 0.1
    with pytest.warns(UserWarning, match="lr has no effect"):
        assert trained(net, [1.5, 0.5], 1).IW[0].tolist() == [[1, 0.5]]


def test_mapminmax():
    X = [[1, 2, 5], [7, 7, 7], [0, np.nan, -4]]
    [Y, PS] = m.mapminmax(X)
    np.testing.assert_array_equal(Y, [[-1, -0.5, 1], [7, 7, 7], [1, np.nan, -1]])
    np.testing.assert_array_equal(m.mapminmax("reverse", Y, PS), X)
    assert m.mapminmax("apply", "[9; 8; -2]", PS).tolist() == [[3], [8], [0]]
    assert m.mapminmax(X, 0, 1)[0][0].tolist() == [0, 0.25, 1]
    with pytest.raises(DataError, match=r"write \[Y, PS\] = mapminmax"):
        m.train(m.selforgmap(), m.mapminmax(X))


def test_the_grid_of_an_untrained_map_is_drawn():
    net = m.selforgmap([3, 3])
    assert not m.plotsomtop(net, ax=plot.new_axes()).yaxis_inverted()
    assert len(m.plotsomnc(net, ax=plot.new_axes()).collections[0].get_segments()) == 16
