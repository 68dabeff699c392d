import numpy as np
import pytest

from drip_tf import DripError
from drip_tf.backend import keras, tf
from drip_tf.networks import table1
from drip_tf.networks.precision import training_policy
from drip_tf.networks.tuned import fused

# The paper's Table I: each layer's output, and for a convolution its kernel size and stride.
TRUNK = [((32, 32, 32), 4, 2), ((16, 16, 64), 4, 2), ((8, 8, 128), 4, 2), ((8, 8, 32), 4, 1)]
BOTTLENECK = ((16, 16, 128),)
PAPER = {
    table1.fcn_sanitizer: [
        ((64, 64, 32), 6, 1),
        ((32, 32, 64), 3, 2),
        ((16, 16, 128), 3, 2),
        BOTTLENECK,
        ((16, 16, 64), 4, 1),
        ((16, 16, 128), 4, 1),
        *[BOTTLENECK] * 3,
        ((32, 32, 64), 3, 2),
        ((64, 64, 1), 3, 2),
    ],
    table1.patch_discriminator: [*TRUNK, ((8, 8, 1), 4, 1)],
    table1.cnn_adversary: [*TRUNK, ((2,),)],
    table1.image_posterior: [
        ((64, 64, 32), 6, 1),
        ((64, 64, 64), 3, 1),
        ((64, 64, 32), 3, 1),
        ((64, 64, 1), 3, 1),
    ],
}


def rows(model):
    return [
        (layer.output.shape[1:], layer.kernel_size[0], layer.strides[0])
        if hasattr(layer, "kernel_size")
        else (layer.output.shape[1:],)
        for layer in model.layers
        if hasattr(layer, "kernel") or isinstance(layer, keras.Model | keras.layers.Add)
    ]


@pytest.mark.parametrize("build", PAPER)
def test_every_layer_is_the_papers(build):
    model = build()
    # Keras lists two branches by depth, and the paper one after the other.
    arrange = sorted if build is table1.fcn_sanitizer else list
    assert arrange(rows(model)) == arrange(PAPER[build])
    assert model.layers[-1].get_config()["activation"] == (
        "softmax" if build is table1.cnn_adversary else "sigmoid"
    )
    for block in (layer for layer in model.layers if isinstance(layer, keras.Model)):
        assert rows(block) == [((16, 16, 128), 4, 1), ((16, 16, 128), 4, 1), BOTTLENECK]


def test_the_noise_reaches_the_output_and_the_seed_fixes_the_weights():
    first, again, other = (
        table1.fcn_sanitizer((8, 12, 3), width=0.1, seed=seed) for seed in (0, 0, 1)
    )
    inputs = {"raw": np.full((1, 8, 12, 3), 0.5), "noise": np.ones((1, 2, 3, 1))}
    np.testing.assert_array_equal(first(inputs), again(inputs))
    assert not np.allclose(first(inputs), other(inputs))
    assert not np.allclose(first(inputs), first({**inputs, "noise": -inputs["noise"]}))


def test_sides_that_the_strides_cannot_restore_are_refused():
    with pytest.raises(DripError, match="divide by 4"):
        table1.fcn_sanitizer((30, 30, 1))


@pytest.mark.parametrize(("policy", "tolerance"), [("float32", 1e-4), ("mixed_bfloat16", 0.05)])
@pytest.mark.parametrize("channels", [3, 16])
def test_fused_batch_normalisation_equals_kerass(policy, tolerance, channels):
    maps = tf.constant(np.random.default_rng(0).normal(2, 3, (4, 3, 3, channels)), "float32")
    found = []
    for layer in (
        fused.BatchNormalization(dtype=policy),
        keras.layers.BatchNormalization(momentum=0.9, epsilon=1e-5),
    ):
        with tf.GradientTape() as tape:
            tape.watch(maps)
            trained = tf.cast(layer(maps, training=True), "float32")
            loss = tf.reduce_sum(tf.sin(trained))
        found.append(
            [
                trained,
                tape.gradient(loss, maps),
                tf.cast(layer(maps), "float32"),
                *layer.get_weights(),
            ]
        )
    for ours, theirs in zip(*found, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=tolerance, rtol=tolerance)


def test_fused_adam_equals_kerass():
    gradients, found = np.random.default_rng(0).normal(size=(5, 7)).astype("float32"), []
    for kind in (fused.FusedAdam, keras.optimizers.Adam):
        weight, optimizer = keras.Variable(np.ones(7, "float32")), kind(0.1, beta_1=0.5)
        for gradient in gradients:
            optimizer.apply([tf.constant(gradient)], [weight])
        found.append(weight.numpy())
    np.testing.assert_allclose(*found, rtol=1e-4)


def test_precision_is_the_users_choice_and_float32_without_onednn(monkeypatch):
    monkeypatch.setenv("TF_ENABLE_ONEDNN_OPTS", "0")
    monkeypatch.delenv("DRIP_PRECISION", raising=False)
    assert training_policy() == "float32"
    monkeypatch.setenv("DRIP_PRECISION", "mixed_bfloat16")
    assert training_policy() == "mixed_bfloat16"
    monkeypatch.setenv("DRIP_PRECISION", "half")
    with pytest.raises(DripError, match="DRIP_PRECISION"):
        training_policy()
