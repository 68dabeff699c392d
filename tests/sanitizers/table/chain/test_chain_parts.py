"""The chain's steps, each against an answer that is known."""

import numpy as np
import pytest

from drip_tf.sanitizers.codes import mixing
from drip_tf.sanitizers.table.chain import walk
from drip_tf.sanitizers.table.chain.coupling import couple, loosen
from drip_tf.sanitizers.table.chain.density import softmax

RAW = np.array([0.6, 0.3, 0.1, 0.0])
WANTED = np.array([0.2, 0.3, 0.2, 0.3])


def test_the_coupling_reaches_the_wanted_shares_with_the_fewest_changes():
    rng = np.random.default_rng(0)
    rows = 100_000
    own = rng.choice(4, rows, p=RAW)
    raw, wanted = (np.tile(shares[:, None], rows) for shares in (RAW, WANTED))
    level = couple(own, raw, wanted, 1.0, *rng.random((2, rows)))
    np.testing.assert_allclose(np.bincount(level) / rows, WANTED, atol=0.005)
    total_variation = np.abs(RAW - WANTED).sum() / 2
    assert np.mean(level != own) == pytest.approx(total_variation, abs=0.005)


@pytest.mark.parametrize("hold", [0.0, 0.5])
def test_holding_fewer_cells_keeps_the_wanted_shares_and_forgets_the_raw_level(hold):
    rng = np.random.default_rng(0)
    rows = 100_000
    own = rng.choice(4, rows, p=RAW)
    raw, wanted = (np.tile(shares[:, None], rows) for shares in (RAW, WANTED))
    level = couple(own, raw, wanted, hold, *rng.random((2, rows)))
    np.testing.assert_allclose(np.bincount(level) / rows, WANTED, atol=0.005)
    same = np.mean(level == own)
    assert same == pytest.approx(RAW @ WANTED, abs=0.005) if hold == 0 else 0.3 < same < 0.5


def test_slack_leads_from_the_wanted_shares_to_the_raw_ones():
    raw, wanted = RAW[:, None], WANTED[:, None]
    np.testing.assert_allclose(loosen(wanted, raw, 0), wanted)
    np.testing.assert_allclose(loosen(wanted, raw, 1e6), raw, atol=1e-6)
    np.testing.assert_allclose(loosen(wanted, raw, 1).ravel(), np.array([8, 6, 2, 3]) / 19)


def mixed(lambda1):
    """Two codes, held by 80% and 20% of two equal classes. Returns P(class, code, released)."""
    code = np.array([0, 1, 0, 1])
    lean = np.array([[-1.0], [-1.0], [1.0], [1.0]])
    weight = np.array([0.4, 0.1, 0.1, 0.4])
    base, tilt = mixing.solve(code, lean, weight, 1 - np.eye(2), lambda1)
    shares = softmax((base[code] + lean @ tilt).T).T
    return (weight[:, None] * shares).reshape(2, 2, 2)


@pytest.mark.parametrize(("lambda1", "gap"), [(0, 0.6), (1, 0.25), (5, 0.05), (1e4, 0)])
def test_the_mixing_minimises_the_cost_plus_lambda1_times_the_information(lambda1, gap):
    """A gap g between the classes costs (0.6 − g) / 2 + λ1·g², which is least at 1 / (4·λ1)."""
    joint = mixed(lambda1)
    by_class = 2 * joint.sum(axis=1)
    assert by_class[1, 1] - by_class[0, 1] == pytest.approx(gap, abs=0.005)
    np.testing.assert_allclose(joint.sum(axis=(0, 1)), 0.5, atol=0.002)
    assert 1 - np.trace(joint.sum(axis=0)) == pytest.approx((0.6 - gap) / 2, abs=0.005)


@pytest.mark.parametrize("combinations", [1, 8, 1000], ids=["no runs", "short runs", "one run"])
def test_numpy_walks_through_the_density_that_keras_trains(combinations, monkeypatch):
    from drip_tf.sanitizers.table.chain.networks import DensityNetwork, Variable

    rng = np.random.default_rng(0)
    counts = [3, 2, 4, 1, 5]
    variables = [Variable(rng.normal(size=(count, count % 3)), 0.5) for count in counts]
    network = DensityNetwork(
        variables[:2],
        variables[2:],
        first_turns=[0, 0],
        prior=rng.normal(size=10),
        hidden=(8, 6),
        generator=rng,
    )
    network.set_weights([rng.normal(0, 0.5, weight.shape) for weight in network.get_weights()])
    level = np.indices(counts).reshape(5, -1)
    monkeypatch.setattr(walk, "_MOST_COMBINATIONS", combinations)
    route = walk.Route(network.density(), slots=[0, 3])
    rows = walk.Walk(route, level[:2] + np.array([[0], [3]]))
    likelihood = np.ones(level.shape[1])
    for column, own in enumerate(level[2:]):
        likelihood *= rows.shares(column)[own, np.arange(len(own))]
        rows.take(column, own)
    from_keras = np.exp(-np.array(network(level.T.astype("float32"))))
    np.testing.assert_allclose(likelihood, from_keras, rtol=1e-3)
    # A column that could see itself or a later one would not give a distribution.
    np.testing.assert_allclose(from_keras.reshape(6, -1).sum(axis=1), 1, rtol=1e-4)
