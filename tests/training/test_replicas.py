"""Logical devices must be set up before TensorFlow starts, so this file runs in a new process."""

import json
import subprocess
import sys

import numpy as np
import pytest

pytestmark = pytest.mark.slow


@pytest.mark.slow
def test_two_replicas_give_the_values_and_weights_of_one_device():
    done = subprocess.run([sys.executable, __file__], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    single, mirrored = json.loads(done.stdout)
    assert mirrored["replicas"] == 2
    for name in ("mmd", "kernel_max_correlation", "neural_max_correlation", "hsic", "loss"):
        np.testing.assert_allclose(
            mirrored["history"][name], single["history"][name], rtol=1e-3, atol=1e-6
        )
    assert np.abs(np.array(single["kernel"]) - 0.5 * np.eye(3)).max() > 0.01
    np.testing.assert_allclose(mirrored["kernel"], single["kernel"], atol=1e-5)


if __name__ == "__main__":
    from drip_tf.backend import keras, tf

    tf.config.set_logical_device_configuration(
        tf.config.list_physical_devices("CPU")[0], [tf.config.LogicalDeviceConfiguration()] * 2
    )
    from drip_tf import Game, objectives
    from drip_tf.networks.dense import mlp
    from drip_tf.training import run as training

    def play(strategy):
        raw = np.random.default_rng(0).normal(size=(64, 3)).astype("float32")
        with strategy.scope():
            x = keras.Input((3,))
            noise = keras.Input((3,))
            dense = keras.layers.Dense(3, kernel_initializer=keras.initializers.Identity(0.5))
            neural = objectives.NeuralMaxCorrelation(mlp(3, 1, seed=0), mlp(1, 1, seed=1))
            # Replicas draw other noise than one device does.
            sanitizer = keras.Model([x, noise], dense(x) + 0 * noise)
            game = Game(
                sanitizer,
                utility=objectives.Distortion(),
                privacy=[objectives.KernelMaxCorrelation(), neural, objectives.HSIC()],
                regularizers=objectives.MMD(),
                ramp_steps=2,
                seed=0,
            )
            game.compile(keras.optimizers.SGD(0.02))
        data = {"raw": raw, "private": np.float32(raw[:, :1] > 0)}
        history = training.train(game, data, steps=3, batch_size=32)
        return {
            "replicas": strategy.num_replicas_in_sync,
            "history": history,
            "kernel": dense.get_weights()[0].tolist(),
        }

    single = play(tf.distribute.get_strategy())
    mirrored = play(tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"]))
    print(json.dumps([single, mirrored]))
