"""Utility, variational privacy and the regularisers, against closed forms."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.stats import entropy

from drip_tf import objectives
from drip_tf.backend import keras, tf
from drip_tf.networks.dense import mlp
from drip_tf.objectives import (
    MMD,
    Discriminator,
    LegacyAgreement,
    Posterior,
    PublicVariable,
    VariationalPrivacy,
)


def function(width, body):
    x = keras.Input((width,))
    return keras.Model(x, keras.layers.Lambda(body)(x))


def pair(raw, sanitized):
    return {"raw": np.float32(raw), "sanitized": np.float32(sanitized)}


def train_player(term, batch, steps):
    optimizer = keras.optimizers.Adam(0.03)
    optimizer.build(term.player_variables)

    @tf.function
    def step():
        with tf.GradientTape() as tape:
            loss = term.player_loss(batch)
        optimizer.apply(tape.gradient(loss, term.player_variables), term.player_variables)

    for _ in range(steps):
        step()


def test_variational_privacy_takes_hard_and_soft_labels():
    q = np.float32([[0.7, 0.2, 0.1], [0.1, 0.3, 0.6]])
    term = VariationalPrivacy(function(3, lambda x: x))
    hard = np.log([0.7, 0.6]).mean()
    soft = -entropy(q, axis=1).mean()
    for labels, expected in [(np.array([0, 2]), hard), (np.eye(3)[[0, 2]], hard), (q, soft)]:
        value = term({"sanitized": q, "private": labels})
        assert float(value) == pytest.approx(expected, abs=1e-5)


def test_a_trained_adversary_reaches_the_mutual_information_of_a_noisy_channel():
    secret = np.arange(1000) % 2
    seen = np.where(np.arange(1000) < 200, 1 - secret, secret)
    batch = {"sanitized": np.float32(seen[:, None]), "private": secret}
    term = VariationalPrivacy(mlp(1, 1, hidden=(), seed=0), loss="logits")
    train_player(term, batch, 400)
    assert float(np.log(2) + term(batch)) == pytest.approx(
        np.log(2) - entropy([0.2, 0.8]), abs=1e-3
    )


@pytest.mark.parametrize(("loss", "expected"), [("mae", -2.0), ("mse", -5.0)])
def test_a_public_number_is_scored_row_by_row(loss, expected):
    term = PublicVariable(function(1, lambda x: x), loss=loss)
    assert term({"sanitized": np.float32([[1], [5]]), "public": np.float32([0, 2])}) == expected


def test_the_posterior_is_minus_the_distance_between_features():
    batch = pair([[1, 2]], [[1, 0]])
    double = function(2, lambda x: 2 * x)
    first = function(2, lambda x: 3 * x[:, :1])
    assert Posterior(double)(batch) == -(1 + 4) / 2
    assert Posterior(double, gamma=first)(batch) == -9


def test_legacy_agreement_is_highest_when_the_answers_are_unchanged():
    term = LegacyAgreement(function(2, lambda x: x), loss="logits")
    logits = np.log([[0.8, 0.2]])
    assert float(term(pair(logits, logits))) == pytest.approx(-entropy([0.8, 0.2]), abs=1e-5)
    assert float(term(pair(logits, [[0, 0]]))) == pytest.approx(-np.log(2), abs=1e-5)


def test_mmd_is_eq_8_and_only_the_unbiased_one_averages_zero():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(2, 30, 2))
    xx, xy, yy = (
        np.exp(-cdist(a, b, "sqeuclidean") / 2).mean() for a, b in ((x, x), (x, y), (y, y))
    )
    assert float(MMD(sigma=1.0)(pair(x, y))) == pytest.approx(xx - 2 * xy + yy, abs=1e-5)
    batches = [pair(*rng.normal(size=(2, 20, 1))) for _ in range(300)]
    for unbiased, expected in [(False, 2 / 20 * (1 - 3**-0.5)), (True, 0)]:
        mmd = tf.function(MMD(sigma=1.0, unbiased=unbiased))
        assert np.mean([mmd(batch) for batch in batches]) == pytest.approx(expected, abs=0.006)


def test_a_learned_feature_map_finds_a_shift_that_noise_hides_from_the_plain_kernel():
    x, y = np.random.default_rng(0).normal(size=(2, 200, 10)) * [1, *[10] * 9]
    batch = pair(x, y + 2 * np.eye(10)[0])
    learned = MMD(features=mlp(10, 1, hidden=(), seed=0))
    train_player(learned, batch, 200)
    assert MMD()(batch) < 0.01
    assert float(learned(batch)) == pytest.approx(2 / 3**0.5 * (1 - np.exp(-4 / 6)), abs=0.15)


@pytest.mark.parametrize("patches", [1, 3])
@pytest.mark.parametrize("non_saturating", [False, True])
def test_the_discriminator_is_the_mean_over_patches_of_eq_9(patches, non_saturating):
    real, fake = np.float32(np.random.default_rng(0).uniform(0.1, 0.9, size=(2, 5, patches)))
    term = Discriminator(function(patches, lambda x: x), non_saturating=non_saturating)
    sanitized = tf.constant(fake)
    with tf.GradientTape() as tape:
        tape.watch(sanitized)
        value = term({"raw": real, "sanitized": sanitized})
    assert float(value) == pytest.approx(np.mean(np.log(real) + np.log(1 - fake)), abs=1e-5)
    slope = -1 / (fake if non_saturating else 1 - fake) / fake.size
    np.testing.assert_allclose(tape.gradient(value, sanitized), slope, rtol=1e-4)


@pytest.mark.parametrize(
    "build",
    [
        lambda: Posterior(mlp(2, 2), gamma=mlp(2, 3)),
        lambda: LegacyAgreement(mlp(2, 1), loss="mae"),
        lambda: objectives.Distortion(loss="mae"),
        lambda: objectives.NeuralMaxCorrelation(mlp(2, 2), mlp(1, 2), method="proposition2"),
        lambda: objectives.KernelMaxCorrelation(eta=0.1, sigma=2.0, rank=4),
        lambda: objectives.HSIC(sigma=0.5),
        lambda: MMD(unbiased=True, features=mlp(2, 1)),
        lambda: Discriminator(mlp(2, 1, activation="sigmoid")),
    ],
)
def test_a_term_rebuilt_from_its_config_scores_the_same(build):
    rng = np.random.default_rng(0)
    term = build()
    batch = {**pair(*rng.normal(size=(2, 12, 2))), "private": np.float32(rng.normal(size=(12, 1)))}
    twin = keras.saving.deserialize_keras_object(keras.saving.serialize_keras_object(term))
    twin.set_weights(term.get_weights())
    assert float(twin(batch)) == pytest.approx(float(term(batch)))


def ending_in(last):
    x = keras.Input((2,))
    return keras.Model(x, last(keras.layers.Dense(2, kernel_initializer="identity")(x)))


@pytest.mark.parametrize(
    "network",
    [
        lambda: ending_in(lambda logits: logits),
        lambda: ending_in(keras.layers.Softmax()),
        lambda: ending_in(keras.ops.softmax),
        lambda: ending_in(keras.layers.Activation("softmax")),
        lambda: keras.Sequential([ending_in(keras.layers.Activation(None))]),
    ],
)
def test_the_default_loss_reads_logits_and_probabilities_alike(network):
    q = np.float32([[0.8, 0.2], [0.4, 0.6]])
    batch = {"sanitized": np.log(q) + 3, "private": np.array([0, 1])}
    terms = [
        VariationalPrivacy(network()),
        PublicVariable(network(), label="private"),
        LegacyAgreement(network(), label="private"),
    ]
    for term in terms:
        assert float(term(batch)) == pytest.approx(np.log([0.8, 0.6]).mean(), abs=1e-5)
