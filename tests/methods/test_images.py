import numpy as np
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier

from drip_tf.backend import keras, tf
from drip_tf.methods import Setup, drip_var_game, with_departures
from drip_tf.methods.gap import gap
from drip_tf.methods.image_game import release_model
from drip_tf.methods.irl import irl
from drip_tf.methods.vfae import image_vfae
from drip_tf.networks.autoencoders import conditional_vae
from drip_tf.sanitizers.image.release import release
from drip_tf.training.run import train

pytestmark = pytest.mark.slow

SMALL = {"shape": (8, 8, 1), "width": 0.125, "learning_rate": 3e-3, "features": "identity"}


def halves(count=256, seed=0):
    """The top half shows the secret, and the bottom half a free shade."""
    rng = np.random.default_rng(seed)
    secret = rng.integers(2, size=count)
    shade = rng.uniform(30, 225, count)
    pixels = np.stack([90 + 80 * secret, shade], axis=1).repeat(32, axis=1).reshape(count, 8, 8, 1)
    return pixels.astype(np.uint8), secret, shade


@pytest.mark.slow
@pytest.mark.parametrize(
    ("build", "options"),
    [
        (gap, {"lambda1": 0.05}),
        (irl, {"lambda1": 1, "deviation": 0.2}),
        (image_vfae, {"lambda1": 300, "deviation": 0.2}),
    ],
)
def test_each_baseline_keeps_the_free_shade_and_narrows_the_gap_between_the_classes(build, options):
    pixels, secret, shade = halves()
    game = build(Setup(**SMALL, **options))
    train(game, {"raw": pixels, "private": np.eye(2)[secret]}, steps=240, batch_size=32)
    top, bottom = release(release_model(game), pixels, seed=0).reshape(-1, 2, 32).mean(axis=2).T
    assert np.corrcoef(bottom, shade)[0, 1] > 0.6
    assert abs(top[secret == 1].mean() - top[secret == 0].mean()) < 30  # it was 80


def test_the_game_of_table_1_hides_the_secret_from_a_fresh_informed_attacker(monkeypatch):
    monkeypatch.setattr("drip_tf.objectives.drip_var._REMEMBERED", 512)  # of 256 images
    pixels, secret, _ = halves()
    setup = with_departures(Setup(**SMALL, lambda1=4), steps=400)
    game = drip_var_game(setup)
    train(game, {"raw": pixels, "private": secret}, steps=400, batch_size=32)
    known, known_secret, _ = halves(2000, seed=1)
    unseen, unseen_secret, shade = halves(500, seed=2)

    def attack(known, unseen):
        attacker = HistGradientBoostingClassifier(max_iter=40, random_state=0)
        attacker.fit(known.reshape(-1, 64), known_secret)
        return attacker.score(unseen.reshape(-1, 64), unseen_secret)

    released = release(release_model(game), unseen, seed=2)
    assert attack(known, unseen) == 1
    assert attack(release(release_model(game), known, seed=1), released) < 0.7
    assert np.corrcoef(released[:, 4:].mean(axis=(1, 2, 3)), shade)[0, 1] > 0.8


def test_the_release_decoder_never_trains_the_encoder():
    model = conditional_vae((8, 8, 1), 2, width=0.05, dtype="float32", seed=0)
    raw = tf.random.uniform((2, 8, 8, 1))
    with tf.GradientTape(persistent=True) as tape:
        tape.watch(raw)
        outputs = model({"raw": raw, "noise": tf.zeros((2, 64)), "private": tf.eye(2)})
    assert tape.gradient(outputs["sanitized"], raw) is None
    assert np.any(tape.gradient(outputs["reconstruction"], raw))


@pytest.mark.parametrize(
    ("options", "terms"),
    [
        (
            {"privacy": "kernel", "regularizer": "euclidean"},
            ["kernel_max_correlation", "euclidean"],
        ),
        (
            {"privacy": "maxcorr", "regularizer": "normal"},
            ["neural_max_correlation", "discriminator"],
        ),
    ],
)
def test_drip_scores_equation_3_with_the_printed_weights_for_any_terms(options, terms):
    pixels, secret, _ = halves(32)
    legacy = keras.Sequential(
        [keras.Input((8, 8, 1)), keras.layers.Flatten(), keras.layers.Dense(2)]
    )
    game = drip_var_game(Setup(**SMALL, **options), legacy=legacy)
    one_hot = np.eye(2, dtype="float32")[secret]
    found = game.test_step({"raw": pixels / np.float32(255), "private": one_hot, "public": secret})
    utility = found["posterior"] + found["legacy_agreement"]
    privacy, regularizer = (found[name] for name in terms)
    objective = utility - 0.25 * privacy - 0.5 * regularizer
    assert float(found["loss"]) == pytest.approx(-float(objective), rel=1e-5)
