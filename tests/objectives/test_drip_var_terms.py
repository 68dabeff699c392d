import numpy as np
import pytest
from scipy.stats import norm

from drip_tf.backend import keras, tf
from drip_tf.objectives.drip_var import CodeAdversary, NormalisedPosterior


def linear(kernel):
    network = keras.Sequential([keras.Input((1,)), keras.layers.Dense(2, use_bias=False)])
    network.set_weights([np.array([kernel])])
    return network


def two_codes(rows):
    """Half of the rows have the code −1 and class 0, and the others +1 and class 1."""
    secret = np.arange(rows) % 2
    return {"code": tf.constant(2.0 * secret[:, None] - 1), "private": tf.one_hot(secret, 2)}


@pytest.mark.parametrize("scale", [1, 100])
def test_each_part_of_the_posterior_costs_1_for_the_mean_and_0_for_a_copy(scale):
    raw = np.random.default_rng(0).uniform(size=(16, 4, 4, 1)).astype("float32")
    term = NormalisedPosterior(gamma=keras.layers.Rescaling(scale), texture=0.5)
    mean = np.broadcast_to(raw.mean(axis=0), raw.shape)
    assert float(term({"raw": raw, "sanitized": mean})) == pytest.approx(-2.5, rel=1e-3)
    assert float(term({"raw": raw, "sanitized": raw})) == 0


def test_the_best_code_adversary_gives_the_information_of_a_gaussian_channel():
    signal = 0.8
    received, step = np.linspace(-10, 10, 4001, retstep=True)
    density = (norm.pdf(received, signal) + norm.pdf(received, -signal)) / 2
    information = -np.sum(density * np.log(density)) * step - norm.entropy()
    term = CodeAdversary(linear([-(signal**2), signal**2]), signal=signal, seed=0)
    batch = two_codes(20_000)
    assert float(term(batch)) == pytest.approx(information, abs=0.01)
    assert float(term.player_loss(batch)) == pytest.approx(np.log(2) - information, abs=0.04)


def test_a_confidently_wrong_code_adversary_is_no_gain_to_the_sanitizer():
    term = CodeAdversary(linear([20.0, -20.0]), signal=100, seed=0)
    assert float(term(two_codes(8))) == pytest.approx(np.log(2))


def test_the_code_adversary_measures_from_the_shares_of_the_classes_that_it_remembers():
    term = CodeAdversary(linear([np.log(3), 0]), signal=1e4, seed=0)
    code = tf.ones((1024, 1))
    for secret in (1, 1, 1, 0, 0, 0, 1):  # the last four batches fill its memory
        term.player_loss({"code": code, "private": tf.one_hot([secret] * 1024, 2)})
    assert float(term({"code": code})) == pytest.approx(0, abs=1e-4)
