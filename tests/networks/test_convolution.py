import numpy as np
import pytest

from drip_tf.backend import keras, tf
from drip_tf.networks.tuned.convolution import Conv2D

# The maps' shape, filters, kernel size and other options
SHORTCUTS = [
    ((16, 16, 128), 128, 4, {"use_bias": False}),
    ((5, 10, 64), 128, 4, {"activation": "tanh", "bias_initializer": "ones"}),
    ((1, 1, 128), 64, 4, {}),
    ((16, 8, 1), 8, 6, {}),
    ((4, 12, 1), 3, (3, 4), {}),
]
OTHERS = [
    ((8, 8, 128), 128, 4, {"strides": 2}),
    ((8, 8, 128), 128, 4, {"padding": "valid"}),
    ((8, 8, 128), 128, 3, {}),
    ((6, 8, 1), 8, 6, {}),
    ((8, 8, 1), 8, 3, {"dilation_rate": 2}),
]


def output_and_gradients(layer, maps, training):
    @tf.function(input_signature=[tf.TensorSpec((None, *maps.shape[1:]))], autograph=False)
    def run(maps):
        with tf.GradientTape() as tape:
            tape.watch(maps)
            output = layer(maps, training=training)
            loss = tf.reduce_sum(tf.sin(output))
        return [output, *tape.gradient(loss, [maps, *layer.trainable_variables])]

    return run(maps), {op.type for op in run.get_concrete_function().graph.get_operations()}


@pytest.mark.parametrize("case", SHORTCUTS + OTHERS, ids=str)
def test_training_equals_kerass_convolution_and_inference_is_it(case):
    shape, filters, size, options = case
    maps = tf.constant(np.random.default_rng(0).normal(size=(3, *shape)), "float32")
    options = {
        "padding": "same",
        "kernel_initializer": keras.initializers.GlorotUniform(0),
        **options,
    }
    ours, theirs = (kind(filters, size, **options) for kind in (Conv2D, keras.layers.Conv2D))
    for layer in (ours, theirs):
        layer.build(maps.shape)
    expected, stock = output_and_gradients(theirs, maps, True)
    found, used = output_and_gradients(ours, maps, True)
    for value, reference in zip(found, expected, strict=True):
        np.testing.assert_allclose(value, reference, atol=1e-4 * np.abs(reference).max())
    assert (used != stock) == (case in SHORTCUTS and not tf.config.list_physical_devices("GPU"))
    assert output_and_gradients(ours, maps, False)[1] == stock
