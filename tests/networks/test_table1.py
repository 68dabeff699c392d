import numpy as np
import pytest

from drip_tf import DripError
from drip_tf.backend import keras
from drip_tf.networks import precision, table1
from drip_tf.networks.noisy_channel import CODE
from drip_tf.networks.precision import training_policy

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
    found = []
    for layer in model.layers:
        if hasattr(layer, "kernel_size"):
            found.append((layer.output.shape[1:], layer.kernel_size[0], layer.strides[0]))
        elif isinstance(layer, keras.layers.Dense | keras.layers.Add | keras.Model):
            found.append((layer.output.shape[1:],))
    return found


@pytest.mark.parametrize("build", PAPER)
def test_every_layer_is_the_papers(build):
    model = build()
    # Keras lists two branches by depth, and the paper one after the other.
    arrange = sorted if build is table1.fcn_sanitizer else list
    assert arrange(rows(model)) == arrange(PAPER[build])
    activation = "softmax" if build is table1.cnn_adversary else "sigmoid"
    assert model.layers[-1].get_config()["activation"] == activation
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


def test_precision_is_the_users_choice_and_float32_without_onednn(monkeypatch):
    monkeypatch.setenv("TF_ENABLE_ONEDNN_OPTS", "0")
    monkeypatch.delenv("DRIP_PRECISION", raising=False)
    assert training_policy() == "float32"
    monkeypatch.setenv("DRIP_PRECISION", "mixed_bfloat16")
    assert training_policy() == "mixed_bfloat16"
    monkeypatch.setenv("DRIP_PRECISION", "half")
    with pytest.raises(DripError, match="DRIP_PRECISION"):
        training_policy()


@pytest.mark.parametrize("code", [None, 6])
def test_an_encoder_cannot_outgrow_fixed_noise(code):
    sanitizer = table1.fcn_sanitizer((8, 8, 1), width=0.1, signal=2, code=code)
    raw = np.random.default_rng(0).uniform(size=(64, 8, 8, 1))
    inputs = {"raw": raw, "noise": np.zeros((64, *sanitizer.input["noise"].shape[1:]))}
    encoder = keras.Model(sanitizer.input, sanitizer.get_layer(CODE).output)
    for weight in sanitizer.trainable_weights:
        weight.assign(10 * weight)
    values = encoder(inputs, training=True).numpy()
    assert values.shape[1] == (code or 2 * 2 * 13)
    np.testing.assert_allclose(values.std(axis=0), 1, atol=0.01)


def test_the_release_knows_the_image_only_through_its_noisy_code():
    sanitizer = table1.fcn_sanitizer((8, 8, 1), width=0.1, signal=2, code=6)
    encoder = keras.Model(sanitizer.input, sanitizer.get_layer(CODE).output)
    raw = np.random.default_rng(0).uniform(-50, 50, size=(2, 8, 8, 1))
    noise = np.zeros((2, 4 + 6))
    first, second = sanitizer({"raw": raw, "noise": noise}).numpy()
    assert np.abs(first - second).max() > 1e-3
    # Noise that cancels each code leaves the two images alike.
    noise[:, 4:] = -2 * encoder({"raw": raw, "noise": noise})
    first, second = sanitizer({"raw": raw, "noise": noise}).numpy()
    np.testing.assert_allclose(first, second, atol=1e-6)


@pytest.mark.parametrize(
    "options", [{"signal": 0}, {"signal": np.nan}, {"code": 8}, {"signal": 1, "code": 0}]
)
def test_a_channel_that_makes_no_sense_is_refused(options):
    with pytest.raises(DripError, match="must be"):
        table1.fcn_sanitizer((8, 8, 1), **options)


@pytest.mark.parametrize(
    ("flags", "policy"),
    [("avx2", "float32"), ("avx512_bf16", "mixed_bfloat16"), ("avx512_bf16 amx_bf16", "float32")],
)
def test_bfloat16_is_the_default_only_on_a_processor_without_amx(monkeypatch, flags, policy):
    monkeypatch.delenv("DRIP_PRECISION", raising=False)
    monkeypatch.setenv("TF_ENABLE_ONEDNN_OPTS", "1")
    monkeypatch.setattr(precision, "_processor_flags", flags.split)
    monkeypatch.setattr(precision, "has_gpu", lambda: False)
    assert training_policy() == policy
