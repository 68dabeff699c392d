import numpy as np
import pytest

from drip_tf.backend import keras, tf
from drip_tf.networks.tuned.fused import BatchNormalization, FusedAdam

pytestmark = pytest.mark.slow


def behaviour(layer, maps):
    """Outputs and gradients in training, then in inference, and the weights that are left."""
    layer.build(maps.shape)
    channels = maps.shape[-1]
    layer.gamma.assign(np.linspace(0.5, 1.5, channels))
    layer.beta.assign(np.linspace(-1, 1, channels))
    results = []
    for training in (True, False):
        with tf.GradientTape() as tape:
            tape.watch(maps)
            output = tf.cast(layer(maps, training=training), "float32")
            loss = tf.reduce_sum(tf.sin(output))
        results += [output, *tape.gradient(loss, [maps, layer.gamma, layer.beta])]
    return results + layer.get_weights()


@pytest.mark.parametrize(("policy", "tolerance"), [("float32", 1e-4), ("mixed_bfloat16", 0.05)])
@pytest.mark.parametrize("channels", [3, 16])
def test_fused_batch_normalisation_equals_kerass(policy, tolerance, channels):
    maps = tf.constant(np.random.default_rng(0).normal(2, 3, (4, 3, 3, channels)), "float32")
    found = behaviour(BatchNormalization(dtype=policy), maps)
    expected = behaviour(keras.layers.BatchNormalization(momentum=0.9, epsilon=1e-5), maps)
    for ours, theirs in zip(found, expected, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=tolerance * np.abs(theirs).max())


def steps(optimizer):
    """Two weights and the optimizer's own state after each of five steps."""
    rng = np.random.default_rng(0)
    weights = [keras.Variable(np.ones(shape, "float32")) for shape in [(7,), (2, 3)]]
    states = []
    for _ in range(5):
        gradients = [tf.constant(rng.normal(size=weight.shape), "float32") for weight in weights]
        optimizer.apply(gradients, weights)
        states += [variable.numpy() for variable in [*weights, *optimizer.variables]]
    return states


@pytest.mark.parametrize(
    "options",
    [
        {"beta_1": 0.5},
        {"beta_2": 0.9, "epsilon": 0.1},
        {"learning_rate": keras.optimizers.schedules.CosineDecay(0.1, 5)},
        {"weight_decay": 0.1, "clipnorm": 1.0},
        {"amsgrad": True, "beta_2": 0.5},
    ],
    ids="+".join,
)
def test_fused_adam_takes_the_steps_of_kerass(options):
    options = {"learning_rate": 0.1, **options}
    found = steps(FusedAdam(**options))
    expected = steps(keras.optimizers.Adam(**options))
    for ours, theirs in zip(found, expected, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=1e-7)


def test_fused_adam_updates_each_weight_in_one_kernel():
    weights = [keras.Variable(np.ones(size, "float32")) for size in (2, 3)]
    optimizer = FusedAdam()
    optimizer.build(weights)
    step = tf.function(lambda: optimizer.apply([tf.ones(2), tf.ones(3)], weights), autograph=False)
    operations = [each.type for each in step.get_concrete_function().graph.get_operations()]
    assert operations.count("ResourceApplyAdam") == 2
