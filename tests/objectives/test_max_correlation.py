"""Every estimator of maximal correlation, against cases whose answer is known."""

from functools import cache

import numpy as np
import pytest
from scipy import linalg
from scipy.spatial.distance import cdist

from drip_tf import Game
from drip_tf.backend import keras, tf
from drip_tf.networks.dense import mlp
from drip_tf.objectives import HSIC, KernelMaxCorrelation, NeuralMaxCorrelation
from drip_tf.objectives.choice import PRIVACY_TERMS, privacy_term
from drip_tf.training import run as training

JOINT = np.array([[0.25, 0.05, 0.03], [0.04, 0.08, 0.2], [0.05, 0.25, 0.05]])


def gaussians(rng, rows):
    x = rng.normal(size=rows)
    return x, -0.6 * x + 0.8 * rng.normal(size=rows), 0.6


def discrete(rng, rows):
    x, s = np.divmod(rng.choice(JOINT.size, size=rows, p=JOINT.ravel()), 3)
    q = JOINT / np.sqrt(np.outer(JOINT.sum(axis=1), JOINT.sum(axis=0)))
    return x - 1, s - 1, np.linalg.svd(q)[1][1]


def square(rng, rows):
    x = rng.uniform(-2, 2, size=rows)
    return x, x**2, 1.0


def independent(rng, rows):
    return rng.normal(size=rows), rng.normal(size=rows), 0.0


def as_batch(x, s, dtype="float32"):
    return {
        "sanitized": np.reshape(x, (len(x), -1)).astype(dtype),
        "private": np.reshape(s, (len(s), -1)).astype(dtype),
    }


@cache
def neural_game(method):
    outputs = 2 if method == "proposition2" else 1
    x = keras.Input((1,))
    g = None if method == "ace" else mlp(1, outputs, seed=1)
    term = NeuralMaxCorrelation(mlp(1, outputs, seed=0), g, method=method)
    game = Game(keras.Model([x], keras.layers.Identity()(x)), privacy=term, seed=0)
    rate = keras.optimizers.schedules.CosineDecay(0.01, 600)
    game.compile(keras.optimizers.Adam(rate), jit_compile=True, steps_per_execution=100)
    return game, training.snapshot(game)


def estimate(method, train, test):
    if method.startswith("kernel"):
        rank = 100 if method == "kernel-low-rank" else None
        return float(KernelMaxCorrelation(eta=0.001, rank=rank)(train))
    game, start = neural_game(method)
    training.restore(game, start)
    training.train(
        game, {"raw": train["sanitized"], **train}, steps=600, batch_size=256, log_every=600
    )
    return np.sqrt(max(float(game.privacy[0](test)), 0))


@pytest.mark.slow
@pytest.mark.parametrize("case", [gaussians, discrete, square, independent])
@pytest.mark.parametrize(
    "method", ["proposition1", "proposition2", "ace", "kernel", "kernel-low-rank"]
)
def test_estimator_recovers_the_known_maximal_correlation(method, case):
    rng = np.random.default_rng(0)
    batches = []
    for _ in range(2):
        x, s, expected = case(rng, 2000 if method == "kernel" else 4000)
        # ACE needs classes. Quarter steps lose less than 0.02 of these correlations.
        batches.append(as_batch(x, np.round(4 * s) if method == "ace" else s))
    tolerance = 0.13 if case is independent else 0.05
    assert estimate(method, *batches) == pytest.approx(expected, abs=tolerance)


def literal_eq_17(x, s, eta, sigma):
    rows = len(x)
    h = np.eye(rows) - 1 / rows
    zero = np.zeros((rows, rows))
    k_x, k_s = (h @ np.exp(-cdist(v, v, "sqeuclidean") / (2 * sigma**2)) @ h for v in (x, s))
    left = np.block([[zero, k_x @ k_s], [k_s @ k_x, zero]])
    ridged_x = k_x + eta * np.eye(rows)
    ridged_s = k_s + eta * np.eye(rows)
    right = linalg.block_diag(ridged_x @ ridged_x, ridged_s @ ridged_s)
    return linalg.eigh(left, right, eigvals_only=True)[-1]


def dependent_batch(secret, rows=40):
    rng = np.random.default_rng(1)
    x = rng.normal(size=(rows, 3))
    s = x[:, 0] + rng.normal(size=rows)
    if secret == "classes":
        s = np.eye(3)[np.digitize(s, [-0.5, 0.5])]
    return as_batch(x, s, "float64")


@pytest.mark.parametrize("secret", ["number", "classes"])
@pytest.mark.parametrize("per_row", [False, True])
def test_kernel_layer_equals_a_literal_solution_of_eq_17(secret, per_row):
    batch = dependent_batch(secret)
    layer = tf.function(
        KernelMaxCorrelation(eta=0.01, eta_per_row=per_row, sigma=1.0, dtype="float64")
    )
    eta = 0.01 * 40 if per_row else 0.01
    expected = literal_eq_17(batch["sanitized"], batch["private"], eta, sigma=1.0)
    assert float(layer(batch)) == pytest.approx(expected, abs=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("secret", ["number", "classes"])
@pytest.mark.parametrize(
    "options", [{}, {"eta_per_row": False, "sigma": 1.0}, {"rank": 10}], ids=str
)
def test_kernel_gradient_equals_finite_differences(secret, options):
    batch = dependent_batch(secret, rows=12)
    layer = KernelMaxCorrelation(**options, dtype="float64")
    rho = tf.function(lambda x: layer({**batch, "sanitized": x}))
    (analytic,), (numeric,) = tf.test.compute_gradient(
        rho, [tf.constant(batch["sanitized"])], delta=1e-5
    )
    assert np.abs(numeric).max() > 1e-4
    np.testing.assert_allclose(analytic, numeric, atol=1e-7)


@pytest.mark.parametrize("options", [{}, {"eta_per_row": False, "sigma": 1.0}], ids=str)
def test_the_shortcut_for_two_classes_changes_neither_value_nor_gradient(options):
    batch = dependent_batch("number")
    x = tf.constant(batch["sanitized"])
    classes = np.where(batch["private"] > 0.3, 2.0, -1.0)

    def value_and_gradient(binary, secret=classes):
        term = KernelMaxCorrelation(**options, binary=binary, dtype="float64")
        with tf.GradientTape() as tape:
            tape.watch(x)
            rho = term({"sanitized": x, "private": secret})
        return np.append(rho, tape.gradient(rho, x))

    np.testing.assert_allclose(value_and_gradient(True), value_and_gradient(False), atol=1e-5)
    assert value_and_gradient(True, 0 * classes)[0] == 0
    assert np.isnan(value_and_gradient(True, batch["private"])[0])


def test_the_printed_setting_saturates_and_the_default_tells_real_labels_from_shuffled():
    rng = np.random.default_rng(0)
    x = rng.uniform(size=(128, 19))
    labels = x[:, :2].sum(axis=1) > 1
    real = as_batch(x, labels)
    shuffled = as_batch(x, rng.permutation(labels))
    printed = KernelMaxCorrelation(eta_per_row=False, sigma=1.0)
    default = KernelMaxCorrelation()
    assert printed(shuffled) > 0.95
    assert default(real) > 1.5 * default(shuffled)


def test_hsic_is_its_trace_formula_and_sees_a_square():
    batch = dependent_batch("number")
    k, l_ = (np.exp(-cdist(v, v, "sqeuclidean") / 2) for v in batch.values())
    h = np.eye(40) - 1 / 40
    assert float(HSIC(sigma=1.0)(batch)) == pytest.approx(
        np.trace(k @ h @ l_ @ h) / 39**2, rel=1e-4
    )
    rng = np.random.default_rng(0)
    hsic = HSIC(normalize=True)
    assert hsic(as_batch(*square(rng, 500)[:2])) > 0.2
    assert hsic(as_batch(*independent(rng, 500)[:2])) < 0.02


@pytest.mark.parametrize("method", [*PRIVACY_TERMS, "printed kernel"])
def test_degenerate_batches_give_finite_values_and_gradients(method):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(16, 3))
    s = np.eye(2)[np.arange(16) % 2]
    batches = [
        (x, s[[0] * 16]),
        (x[np.arange(16) % 2], s),
        (x[[0] * 16], s),
        (x * [1, 1, 0], s),
        (x[:1], s[:1]),
    ]
    if method == "printed kernel":
        term = KernelMaxCorrelation(eta_per_row=False, sigma=1.0)
    else:
        term = privacy_term(method, lambda k: mlp(3, k, seed=0), width=2, discrete=True, seed=0)
    for pair in batches:
        batch = {name: tf.Variable(values) for name, values in as_batch(*pair).items()}
        with tf.GradientTape() as tape:
            value = term(
                {name: tf.identity(values) for name, values in batch.items()}, training=True
            )
        gradients = tape.gradient(value, [batch["sanitized"], *term.trainable_variables])
        assert all(np.isfinite(result).all() for result in (value, *gradients))


def test_the_kernel_layer_passes_nan_on_instead_of_crashing_its_solver():
    assert np.isnan(KernelMaxCorrelation()(as_batch([0.0, np.nan, 1.0], [0, 1, 0])))
