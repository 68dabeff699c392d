import os
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from drip_tf import DripError, Game, audit
from drip_tf.auditing.leak import strongest
from drip_tf.backend import keras, tf
from drip_tf.data.labels import Label
from drip_tf.networks.curators import decentralized_sanitizer
from drip_tf.networks.dense import dense_sanitizer, mlp
from drip_tf.objectives import (
    MMD,
    Discriminator,
    Distortion,
    LegacyAgreement,
    Posterior,
    PublicVariable,
    Term,
    VariationalPrivacy,
)
from drip_tf.training import checkpoints
from drip_tf.training import run as training

pytestmark = pytest.mark.slow


def planted(rows, seed=0):
    """Column 0 gives the secret away, column 1 is the public number and column 2 is neither."""
    rng = np.random.default_rng(seed)
    secret = rng.integers(2, size=rows)
    raw = rng.normal(size=(rows, 3)).astype("float32")
    raw[:, 0] = 0.5 * raw[:, 0] + 2 * secret - 1
    return {"raw": raw, "private": secret, "public": raw[:, 1:2].copy()}


@pytest.fixture
def leak(cross_fit):
    def strongest_leak(features, labels):
        return strongest(attack.leak for attack in cross_fit(features, Label.of(labels))).value

    return strongest_leak


def linear_sanitizer(columns=3):
    """x·A + ξ·B, with inputs in a list."""
    x = keras.Input((columns,))
    noise = keras.Input((columns,))
    mixed = keras.layers.Dense(columns, kernel_initializer="identity")(x)
    return keras.Model([x, noise], mixed + 0.3 * noise)


def small_game(**options):
    game = Game(
        dense_sanitizer(3, hidden=(8,), activation=None, seed=0),
        utility=PublicVariable(mlp(3, 1, hidden=(), seed=1), loss="mse"),
        privacy=VariationalPrivacy(mlp(3, 2, hidden=(), seed=2), loss="logits"),
        regularizers=MMD(),
        seed=0,
        **options,
    )
    game.compile(keras.optimizers.Adam(0.01), player_optimizer=keras.optimizers.Adam(0.02, 0.5))
    return game


def assert_same_state(first, second, atol):
    for ours, theirs in zip(first, second, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-5, atol=atol)


@pytest.mark.slow
def test_a_planted_secret_is_readable_before_training_and_not_after(leak):
    game = Game(
        linear_sanitizer(),
        utility=Distortion(),
        privacy=VariationalPrivacy(mlp(3, 2, seed=0), loss="logits"),
        lambda1=30,
        adversary_steps=3,
        ramp_steps=100,
        seed=0,
    )
    rate = keras.optimizers.schedules.CosineDecay(0.01, 1000)
    game.compile(
        keras.optimizers.Adam(rate),
        player_optimizer="adam",
        jit_compile=True,
        steps_per_execution=50,
    )
    test = planted(1500, seed=1)
    assert leak(game.sanitize(test["raw"], seed=0), test["private"]) > 0.95
    training.train(game, planted(4000), steps=1000, batch_size=256)
    release = game.sanitize(test["raw"], seed=0)
    assert leak(release, test["private"]) < 0.15
    assert np.corrcoef(release[:, 1], test["raw"][:, 1])[0, 1] > 0.9


@pytest.mark.slow
def test_the_converse_keeps_one_variable_and_hides_the_rest():
    game = Game(
        linear_sanitizer(),
        utility=PublicVariable(mlp(3, 1, hidden=(), seed=0), loss="mse"),
        privacy=Posterior(mlp(3, 3, hidden=(), seed=1)),
        lambda1=2,
        adversary_steps=3,
        seed=0,
    )
    rate = keras.optimizers.schedules.CosineDecay(0.01, 1500)
    fast = keras.optimizers.Adam(0.03)
    game.compile(
        keras.optimizers.Adam(rate), player_optimizer=fast, jit_compile=True, steps_per_execution=50
    )
    training.train(game, planted(4000), steps=1500, batch_size=256)
    raw = planted(2000, seed=1)["raw"]
    release = np.column_stack([game.sanitize(raw, seed=0), np.ones(len(raw))])
    explained = 1 - np.linalg.lstsq(release, raw)[1] / (raw.var(axis=0) * len(raw))
    assert explained[1] > 0.9
    assert max(explained[[0, 2]]) < 0.1


@pytest.mark.parametrize(
    "mover", ["sanitizer", "posterior", "variational_privacy", "discriminator"]
)
def test_each_players_step_changes_only_its_own_weights(mover):
    frozen = {"legacy": mlp(3, 2, hidden=(), activation="softmax"), "gamma": mlp(3, 4, hidden=())}
    networks = {
        "sanitizer": linear_sanitizer(),
        "posterior": mlp(3, 3, hidden=()),
        "variational_privacy": mlp(3, 2, hidden=(), activation="softmax"),
        "discriminator": mlp(3, 1, hidden=(), activation="sigmoid"),
        **frozen,
    }
    game = Game(
        networks["sanitizer"],
        utility=[
            Posterior(networks["posterior"], gamma=frozen["gamma"]),
            LegacyAgreement(frozen["legacy"]),
        ],
        privacy=VariationalPrivacy(networks["variational_privacy"]),
        regularizers=Discriminator(networks["discriminator"]),
    )
    game.compile(keras.optimizers.SGD(0.0), run_eagerly=True)
    {"sanitizer": game.optimizer, **game.player_optimizers}[mover].learning_rate = 0.1
    before = {name: network.get_weights() for name, network in networks.items()}
    game.fit(planted(32), verbose=0)
    moved = {
        name
        for name, network in networks.items()
        if not np.array_equal(network.get_weights()[0], before[name][0])
    }
    assert moved == {mover}


@pytest.mark.slow
def test_the_loss_is_eq_3_with_a_ramp_and_every_term_is_logged():
    game = small_game(lambda1=3.0, lambda2=0.5, ramp_steps=4, adversary_steps=3)
    data = planted(32)
    logs = game.fit(data, epochs=6, verbose=0, validation_data=(data,)).history
    ramp = np.minimum(np.arange(1, 7) / 4, 1)
    utility = np.array(logs["public_variable"])
    privacy = np.array(logs["variational_privacy"])
    regularizer = np.array(logs["mmd"])
    objective = utility - 3 * ramp * privacy - 0.5 * regularizer
    assert logs["loss"] == pytest.approx(-objective, abs=1e-5)
    assert len(logs["val_mmd"]) == 6
    steps = {
        name: int(optimizer.iterations.numpy())
        for name, optimizer in game.player_optimizers.items()
    }
    assert steps == {"public_variable": 6, "variational_privacy": 18}


@pytest.mark.slow
def test_a_saved_game_resumes_with_its_optimizers(tmp_path):
    data = planted(64)
    game = small_game(adversary_steps=2, ramp_steps=10)
    game.fit(data, epochs=2, shuffle=False, verbose=0)
    game.save(tmp_path / "game.keras")
    loaded = keras.saving.load_model(tmp_path / "game.keras")
    assert int(loaded.player_optimizers["variational_privacy"].iterations.numpy()) == 8
    assert loaded.player_optimizers["variational_privacy"].beta_1 == 0.5
    for model in (game, loaded):
        model.fit(data, epochs=2, shuffle=False, verbose=0)
    assert_same_state(training.snapshot(game), training.snapshot(loaded), atol=1e-6)


@pytest.mark.slow
def test_an_interrupted_run_resumes_from_its_checkpoint_as_if_it_had_never_stopped(
    tmp_path, monkeypatch
):
    data = planted(100)
    options = {"steps": 40, "batch_size": 32, "log_every": 5}
    game = small_game()
    start = training.snapshot(game)
    expected = training.train(game, data, **options)
    end = training.snapshot(game)
    written = []
    write = checkpoints.Checkpoint.write

    def write_then_stop(*args):
        written.append(write(*args))
        if len(written) == 3:
            raise KeyboardInterrupt

    monkeypatch.setattr(checkpoints, "SECONDS_BETWEEN_CHECKPOINTS", 0)
    monkeypatch.setattr(checkpoints.Checkpoint, "write", write_then_stop)
    training.restore(game, start)
    with pytest.raises(KeyboardInterrupt):
        training.train(game, data, **options, checkpoint=tmp_path / "checkpoint")
    resumed = small_game()
    history = training.train(resumed, data, **options, checkpoint=tmp_path / "checkpoint")
    assert len(written) == 8
    assert history["loss"] == pytest.approx(expected["loss"], abs=1e-5)
    assert_same_state(training.snapshot(resumed), end, atol=1e-5)

    training.restore(game, start)
    with pytest.warns(UserWarning, match="other data or settings"):
        training.train(game, planted(100, seed=1), **options, checkpoint=tmp_path / "checkpoint")


@pytest.mark.skipif(os.name != "posix", reason="permission bits")
def test_only_the_owner_can_read_a_checkpoint(tmp_path):
    path = tmp_path / "work" / "game.checkpoint"
    checkpoints.Checkpoint(path, "fingerprint").write([np.zeros(2)], {"loss": [1.0]})
    assert path.stat().st_mode & 0o777 == 0o600
    assert path.parent.stat().st_mode & 0o777 == 0o700
    assert list(path.parent.iterdir()) == [path]


def test_a_nan_stops_the_run_and_names_the_term_that_went_first():
    class Broken(Term):
        def call(self, batch, training=False):
            return tf.sqrt(-tf.reduce_mean(batch["sanitized"] ** 2))

    game = Game(linear_sanitizer(), utility=Distortion(), regularizers=Broken())
    game.compile("adam", steps_per_execution=5)
    with pytest.raises(DripError, match='the term "broken" turned NaN'):
        training.train(game, planted(64), steps=50, batch_size=16)
    assert game.optimizer.iterations.numpy() == 5


def test_a_curator_sees_only_its_own_columns_and_noise():
    curators = [dense_sanitizer(2, seed=0), dense_sanitizer(1, seed=1)]
    joint = decentralized_sanitizer(curators, [[2, 0], [1]])
    rng = np.random.default_rng(0)
    raw, first, second = (rng.normal(size=(5, width)).astype("float32") for width in (3, 4, 4))
    output = joint({"raw": raw, "noise_0": first, "noise_1": second}).numpy()
    assert np.allclose(output[:, [2, 0]], curators[0]({"raw": raw[:, [2, 0]], "noise": first}))
    assert np.allclose(output[:, [1]], curators[1]({"raw": raw[:, [1]], "noise": second}))
    with pytest.raises(DripError, match="exactly one list"):
        decentralized_sanitizer(curators, [[0, 1], [1]])


@pytest.mark.parametrize("xla", [False, True])
def test_each_noise_input_gets_noise_of_its_own(xla):
    inputs = {name: keras.Input((1,), name=name) for name in ("raw", "noise_0", "noise_1")}
    game = Game(
        keras.Model(inputs, inputs["raw"] + inputs["noise_0"] - inputs["noise_1"]),
        utility=Distortion(),
        seed=0,
    )
    game.compile(jit_compile=xla)
    logs = game.test_on_batch({"raw": np.zeros((4000, 1), "float32")}, return_dict=True)
    # A difference of independent normals has variance 2.
    assert logs["distortion"] == pytest.approx(-2, abs=0.2)


def default_game(classes=2):
    game = Game(linear_sanitizer(), privacy=VariationalPrivacy(mlp(3, classes, hidden=())))
    game.compile()
    return game


@pytest.mark.parametrize(
    ("classes", "labels"),
    [(2, [-1, 1]), (2, [1, 2]), (1, [1, 2]), (3, [1, 2, 3]), (3, [0, 0.5]), (2, ["no", "yes"])],
)
def test_classes_that_are_not_numbered_from_0_are_refused_before_training(classes, labels):
    game = default_game(classes)
    raw = planted(12)["raw"]
    private = np.resize(labels, 12)
    message = f'"private" holds .*{labels[-1]}.* numbered 0 to'
    with pytest.raises(DripError, match=message):
        game.fit(raw, private)
    with pytest.raises(DripError, match=message):
        training.train(game, {"raw": raw, "private": private}, steps=1, batch_size=4)


def test_such_classes_stop_a_run_on_a_stream_too():
    data = planted(12)
    data["private"] += 1
    with pytest.raises(DripError, match=r'"variational_privacy" turned NaN.* numbered from 0'):
        default_game().fit(tf.data.Dataset.from_tensor_slices(data).batch(12), shuffle=False)


def test_predict_releases_with_noise_that_is_fresh_in_each_batch_and_call():
    game = default_game()
    raw = planted(2000)["raw"]
    stream = tf.data.Dataset.from_tensor_slices({"raw": raw}).batch(1000)
    noises = [game.predict(x, batch_size=1000, verbose=0) - raw for x in (raw, raw, stream)]
    halves = np.reshape(noises, (6, -1))
    np.testing.assert_allclose(np.cov(halves), 0.3**2 * np.eye(6), atol=0.012)


def test_transform_keeps_a_frames_labels_and_refuses_other_columns():
    game = default_game()
    frame = pd.DataFrame(planted(4)["raw"], index=list("wxyz"), columns=list("abc"))
    expected = pd.DataFrame(game.sanitize(frame.to_numpy(), seed=1), frame.index, frame.columns)
    pd.testing.assert_frame_equal(game.transform(frame, seed=1), expected)
    with pytest.raises(DripError, match="without the labels"):
        game.transform(frame.assign(sex=1))


def test_the_documented_game_hides_its_secret_and_keeps_the_other_columns(hasty_attackers):
    page = Path(__file__).parents[1] / "docs" / "equations.md"
    code = re.search("```python(.*?)```", page.read_text("utf-8"), re.DOTALL)[1]
    made = {}
    with hasty_attackers():
        exec(code, made)
    assert made["report"].threat_model == "informed"
    assert made["report"].leak < 0.3
    for column in (1, 2):
        assert np.corrcoef(made["x"][:1000, column], made["release"][:, column])[0, 1] > 0.9


def test_an_audit_of_vectors_takes_a_game_as_its_sanitizer(hasty_attackers):
    game = default_game()
    data = planted(200)
    with hasty_attackers():
        release = game.predict(data["raw"])
        report = audit(data["raw"], release, private=data["private"], sanitizer=game)
    assert report.threat_model == "informed"
    assert report.leak > 0.9  # it is untrained
