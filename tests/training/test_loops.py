import numpy as np
import pytest

from drip_tf import DripError, Game
from drip_tf.backend import keras, tf
from drip_tf.networks.dense import dense_sanitizer, mlp
from drip_tf.objectives import Distortion, Term, VariationalPrivacy
from drip_tf.training import run as training

pytestmark = pytest.mark.slow

RAW = np.random.default_rng(0).normal(size=(100, 3)).astype("float32")
DATA = {"raw": RAW, "private": (RAW[:, 0] > 0).astype("int64")}


def compiled(fused, **terms):
    terms = terms or {"privacy": VariationalPrivacy(mlp(3, 2, hidden=(), seed=2), loss="logits")}
    game = Game(
        dense_sanitizer(3, hidden=(8,), activation=None, seed=0),
        utility=Distortion(),
        seed=0,
        **terms,
    )
    game.compile(
        keras.optimizers.SGD(0.05), jit_compile=fused, steps_per_execution=5 if fused else 1
    )
    return game


@pytest.mark.slow
def test_the_fused_loop_trains_as_keras_fit_does_also_in_a_second_run():
    fused = compiled(True)
    plain = compiled(False)
    for steps in (20, 10):  # an epoch has 6 steps, so the second run starts inside one
        options = {"steps": steps, "batch_size": 16, "log_every": 10}
        history = training.train(fused, DATA, **options)
        expected = training.train(plain, DATA, **options)
        assert history == {name: pytest.approx(means, abs=1e-5) for name, means in expected.items()}
    assert fused.train_function is None, "Keras's own loop ran"
    for ours, theirs in zip(training.snapshot(fused), training.snapshot(plain), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-5)


def test_the_fused_loop_stops_at_a_nan_and_names_the_term():
    class Broken(Term):
        def call(self, batch, training=False):
            return tf.sqrt(-tf.reduce_mean(batch["sanitized"] ** 2))

    game = compiled(True, regularizers=Broken())
    with pytest.raises(DripError, match='the term "broken" turned NaN'):
        training.train(game, DATA, steps=50, batch_size=16)
    assert game.optimizer.iterations.numpy() == 5
