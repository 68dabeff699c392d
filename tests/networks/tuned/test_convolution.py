import numpy as np
import pytest

from drip_tf.backend import has_gpu, keras, tf
from drip_tf.networks.tuned.convolution import Conv2D
from drip_tf.networks.tuned.small_maps import SmallMapConv2D

pytestmark = pytest.mark.slow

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
SMALL_MAPS = [
    ((2, 2, 4), 5, 3, {}),
    ((4, 3, 4), 5, 3, {}),
    ((6, 5, 4), 5, 3, {"strides": 2, "padding": "valid"}),
]
NOT_SMALL_MAPS = [((7, 3, 4), 5, 3, {}), ((4, 4, 4), 5, 1, {"strides": 2, "padding": "valid"})]


def output_and_gradients(layer, maps, training):
    @tf.function(input_signature=[tf.TensorSpec((None, *maps.shape[1:]))], autograph=False)
    def run(maps):
        with tf.GradientTape() as tape:
            tape.watch(maps)
            output = layer(maps, training=training)
            loss = tf.reduce_sum(tf.sin(output))
        return [output, *tape.gradient(loss, [maps, *layer.trainable_variables])]

    operations = run.get_concrete_function().graph.get_operations()
    return run(maps), {operation.type for operation in operations}


def twins(kind, case):
    """Our layer, Keras's with the same weights, and maps for them."""
    shape, filters, size, options = case
    maps = tf.constant(np.random.default_rng(0).normal(size=(3, *shape)), "float32")
    options = {"padding": "same", **options}
    options["kernel_initializer"] = keras.initializers.GlorotUniform(0)
    ours = kind(filters, size, name="ours", **options)
    theirs = keras.layers.Conv2D(filters, size, **options)
    ours.build(maps.shape)
    theirs.build(maps.shape)
    return ours, theirs, maps


def assert_equal_but_for_rounding(found, expected):
    for value, reference in zip(found, expected, strict=True):
        np.testing.assert_allclose(value, reference, atol=1e-4 * np.abs(reference).max())


@pytest.mark.parametrize("case", SHORTCUTS + OTHERS, ids=str)
def test_training_equals_kerass_convolution_and_inference_is_it(case):
    ours, theirs, maps = twins(Conv2D, case)
    expected, stock = output_and_gradients(theirs, maps, training=True)
    found, used = output_and_gradients(ours, maps, training=True)
    assert_equal_but_for_rounding(found, expected)
    assert (used != stock) == (case in SHORTCUTS and not has_gpu())
    _, used_in_inference = output_and_gradients(ours, maps, training=False)
    assert used_in_inference == stock


@pytest.mark.parametrize("case", SMALL_MAPS + NOT_SMALL_MAPS, ids=str)
def test_the_matrix_product_on_small_maps_equals_kerass_convolution(case):
    ours, theirs, maps = twins(SmallMapConv2D, case)
    expected, _ = output_and_gradients(theirs, maps, training=True)
    found, used = output_and_gradients(ours, maps, training=True)
    assert_equal_but_for_rounding(found, expected)
    np.testing.assert_allclose(found[0], expected[0], atol=1e-5)
    assert ("Conv2D" not in used) == (case in SMALL_MAPS)
