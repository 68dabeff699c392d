import numpy as np
import pytest
from scipy import integrate, stats

from drip_tf import audit
from drip_tf.backend import keras
from drip_tf.methods.vfae import table_vfae
from drip_tf.objectives.vfae import gaussian_kl
from drip_tf.training.run import train

pytestmark = pytest.mark.slow


def test_the_gaussian_divergence_equals_its_integral():
    p = stats.norm(0.5, 0.7)
    q = stats.norm(-1, 1.5)
    expected, _ = integrate.quad(lambda x: p.pdf(x) * (p.logpdf(x) - q.logpdf(x)), -9, 9)
    moments = np.float32([p.mean(), np.log(p.var()), q.mean(), np.log(q.var())])
    ours = gaussian_kl(*moments.reshape(4, 1, 1))
    assert float(ours[0]) == pytest.approx(expected, abs=1e-5)


@pytest.mark.slow
def test_vfae_hides_a_planted_secret_and_keeps_the_public_label():
    secret, public = np.random.default_rng(1).integers(2, size=(2, 2000, 1)).astype("float32")
    noise = np.random.default_rng(2).normal(0, 0.05, (2000, 2))
    raw = np.float32(0.2 + 0.6 * np.hstack([secret, public]) + noise)
    data = {"raw": raw, "private": secret, "public": public, "group": secret}
    first_half = {key: values[:1000] for key, values in data.items()}
    game = table_vfae(2, public_loss="logits", code=2)
    game.compile(keras.optimizers.Adam(3e-3), jit_compile=True, steps_per_execution=100)
    train(game, first_half, steps=1500, batch_size=100)

    release = game.sanitize(raw[1000:], private=secret[1000:], seed=0)
    report = audit(raw[1000:], release, private=secret[1000:, 0].astype(int), kind="table")
    assert report.leak < 0.2
    assert np.mean((release[:, 1] > 0.5) == public[1000:, 0]) > 0.95
