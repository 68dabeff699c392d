"""A user's global Keras settings neither break training nor change it."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest

from drip_tf import DripWarning, Game, networks
from drip_tf.backend import keras, keras_defaults
from drip_tf.objectives import Distortion, VariationalPrivacy
from drip_tf.training.run import train

UNUSUAL = {
    "dtype_policy": "mixed_float16",
    "floatx": "float64",
    "image_data_format": "channels_first",
    "epsilon": 0.1,
    "max_epochs": 1,
    "max_steps_per_epoch": 1,
}


@pytest.fixture(autouse=True)
def restored_settings():
    with keras_defaults():
        yield


def choose(settings):
    for name, value in settings.items():
        getattr(keras.config, f"set_{name}")(value)


def settings():
    found = {name: getattr(keras.config, name)() for name in UNUSUAL}
    return {**found, "dtype_policy": found["dtype_policy"].name}


def test_the_users_settings_come_back_also_after_an_error():
    usual = settings()
    choose(UNUSUAL)
    with pytest.raises(KeyError), keras_defaults():
        inside = settings()
        raise KeyError
    assert inside == usual
    assert settings() == UNUSUAL


def play():
    shape = (8, 8, 1)
    images = np.random.default_rng(0).random((8, *shape))
    adversary = networks.cnn_adversary(shape, width=0.05)
    game = Game(
        networks.fcn_sanitizer(shape, width=0.02),
        utility=Distortion(),
        privacy=VariationalPrivacy(adversary),
        seed=0,
    )
    game.compile("sgd")
    data = {"raw": images, "private": np.arange(8) % 2}
    history = train(game, data, steps=4, batch_size=4, log_every=2)
    return history, game.sanitize(images, seed=0)


@pytest.mark.slow
def test_a_game_trains_alike_under_unusual_settings():
    expected = play()
    choose(UNUSUAL)
    np.testing.assert_equal(play(), expected)


@pytest.mark.parametrize(
    "build",
    [
        lambda: networks.mlp(3, 2, batch_norm=True, seed=0),
        lambda: networks.decentralized_sanitizer([networks.dense_sanitizer(2, seed=0)], [[1, 0]]),
        lambda: networks.fcn_sanitizer((8, 8, 3), width=0.05),
        lambda: networks.patch_discriminator((8, 8, 3), width=0.05),
        lambda: networks.normal_discriminator((8, 8, 3), width=0.05),
    ],
)
def test_a_builder_makes_the_same_network_under_unusual_settings(build):
    def output():
        model = build()
        ones = keras.tree.map_structure(lambda x: np.ones((2, *x.shape[1:])), model.input)
        return model(ones).numpy()

    expected = output()
    choose(UNUSUAL)
    np.testing.assert_array_equal(output(), expected, strict=True)


def test_a_users_own_sanitizer_in_float16_gets_a_warning():
    choose({"dtype_policy": "mixed_float16"})
    x = keras.Input((2,))
    with pytest.warns(DripWarning, match="set_dtype_policy"):
        Game(keras.Model([x], keras.layers.Dense(2)(x)), utility=Distortion())


def import_backend(**environment):
    command = [sys.executable, "-c", "import drip_tf.backend"]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)


def test_another_backend_is_refused_with_the_setting_to_change():
    last_line = import_backend(KERAS_BACKEND="jax").stderr.splitlines()[-1]
    assert "DripError" in last_line
    assert "KERAS_BACKEND=tensorflow" in last_line


ON_A_GPU = """
import json, os
import numpy as np
from unittest.mock import patch

os.environ["KERAS_BACKEND"] = "tensorflow"
import tensorflow as tf

with patch.object(tf.config, "get_visible_devices", return_value=["GPU:0"]):
    from drip_tf import Game, backend
from drip_tf.networks import dense_sanitizer
from drip_tf.objectives import Distortion

game = Game(dense_sanitizer(2, hidden=()), utility=Distortion())
game.compile(jit_compile=True)
game.fit(np.ones((4, 2), "float32"), shuffle=True, verbose=0)
found = {
    "growth": os.environ["TF_FORCE_GPU_ALLOW_GROWTH"],
    "tf32": tf.config.experimental.tensor_float_32_execution_enabled(),
    "xla": backend.supports_xla() or game.jit_compile,
}
print(json.dumps(found))
"""


@pytest.mark.slow
def test_a_gpu_is_set_to_float32_and_determinism_under_which_a_game_trains_without_xla():
    done = subprocess.run([sys.executable, "-c", ON_A_GPU], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == {"growth": "true", "tf32": False, "xla": False}
    assert "jit_compile" not in done.stderr


@pytest.mark.slow
def test_another_backend_in_keras_json_is_overruled(tmp_path):
    (tmp_path / "keras.json").write_text('{"backend": "jax"}')
    done = import_backend(KERAS_BACKEND="", KERAS_HOME=str(tmp_path))
    assert done.returncode == 0, done.stderr
