import numpy as np
import pytest
from scipy import integrate, stats
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from drip_tf.auditing.leak import strongest
from drip_tf.auditing.retrained import cross_fit
from drip_tf.backend import keras
from drip_tf.methods.compressive import DCA, DPCA
from drip_tf.methods.table_vfae import gaussian_kl, table_vfae
from drip_tf.records.secrets import Secret
from drip_tf.training import run as training

rng = np.random.default_rng(0)
LABELS = rng.integers(2, size=500)
ROWS = rng.normal(size=(500, 4)) @ rng.normal(size=(4, 4)) + np.outer(LABELS, [1, 0, -2, 0.5])


def test_dca_without_a_ridge_is_fishers_discriminant():
    ours = DCA(ridge=0).fit(ROWS, LABELS).transform(ROWS)
    fisher = LinearDiscriminantAnalysis().fit_transform(ROWS, LABELS)[:, 0]
    assert np.abs(np.corrcoef(ours.T, fisher)[-1]) == pytest.approx(1)


def test_dpca_equalises_the_class_means_and_removes_one_direction_only():
    release = DPCA().fit(ROWS, LABELS).transform(ROWS)
    np.testing.assert_allclose(
        release[LABELS == 0].mean(axis=0), release[LABELS == 1].mean(axis=0), atol=1e-9
    )
    assert (PCA().fit(release).explained_variance_ > 1e-9).sum() == 3
    assert np.linalg.matrix_rank(ROWS - release, tol=1e-6) == 1


def test_the_gaussian_divergence_equals_its_integral():
    p, q = stats.norm(0.5, 0.7), stats.norm(-1, 1.5)
    expected = integrate.quad(lambda x: p.pdf(x) * (p.logpdf(x) - q.logpdf(x)), -9, 9)[0]
    ours = gaussian_kl(*(np.float32([[value]]) for value in (0.5, np.log(0.49), -1, np.log(2.25))))
    assert float(ours[0]) == pytest.approx(expected, abs=1e-5)


def test_vfae_hides_a_planted_secret_and_keeps_the_public_label():
    secret, public = np.random.default_rng(1).integers(2, size=(2, 2000, 1)).astype("float32")
    raw = np.float32(
        0.2
        + 0.6 * np.hstack([secret, public])
        + np.random.default_rng(2).normal(0, 0.05, (2000, 2))
    )
    game = table_vfae(2, public_loss="logits", code=2)
    game.compile(keras.optimizers.Adam(3e-3), jit_compile=True, steps_per_execution=100)
    data = {"raw": raw, "private": secret, "public": public, "group": secret}
    training.train(
        game, {key: values[:1000] for key, values in data.items()}, steps=1500, batch_size=100
    )
    release = game.sanitize(raw[1000:], private=secret[1000:], seed=0)
    assert (
        strongest(attack.leak for attack in cross_fit(release, Secret.of(secret[1000:, 0]))).value
        < 0.2
    )
    assert np.mean((release[:, 1] > 0.5) == public[1000:, 0]) > 0.95
