"""Dense networks, among them those of Fig. 8: 20 units, batch normalisation and LeakyReLU."""

from collections.abc import Iterator, Sequence

import numpy as np

from drip_tf.backend import keras, keras_defaults

# The paper gives neither the depth nor the size of the noise.
_FIGURE_8 = (20, 20)
_LEAKY_SLOPE = 0.1  # α of Fig. 8
_MOMENTUM = 0.9  # with Keras's 0.99, the moving statistics lag behind a short run


def initializers(seed: int | None) -> Iterator[keras.initializers.Initializer]:
    """One initializer per layer, each with its own seed, so that none depends on a global one."""
    generator = np.random.default_rng(seed)
    while True:
        yield keras.initializers.GlorotUniform(seed=int(generator.integers(2**31 - 1)))


@keras_defaults()
def dense_stack(
    x: keras.KerasTensor,
    outputs: int,
    *,
    hidden: Sequence[int],
    activation: str | None = None,
    batch_norm: bool = False,
    seed: int | None = None,
) -> keras.KerasTensor:
    initializer = initializers(seed)
    for units in hidden:
        x = keras.layers.Dense(units, kernel_initializer=next(initializer))(x)
        if batch_norm:
            x = keras.layers.BatchNormalization(momentum=_MOMENTUM)(x)
        x = keras.layers.LeakyReLU(_LEAKY_SLOPE)(x)
    last = keras.layers.Dense(outputs, activation=activation, kernel_initializer=next(initializer))
    return last(x)


@keras_defaults()
def mlp(
    inputs: int,
    outputs: int,
    *,
    hidden: Sequence[int] = _FIGURE_8,
    activation: str | None = None,
    batch_norm: bool = False,
    seed: int | None = None,
) -> keras.Model:
    """A dense network. With `batch_norm` it is Fig. 8 (b), (c) or (d), by its `activation`.

    Args:
        inputs: The number of values that it reads.
        outputs: The number that it gives.
        hidden: The units of each hidden layer, which LeakyReLU follows.
        activation: That of the last layer. None is linear.
        batch_norm: Whether to normalise each hidden layer.
        seed: The seed of the first weights.

    Returns:
        A model from (M, `inputs`) to (M, `outputs`).

    Examples:
        >>> mlp(3, 2, activation="softmax").output_shape
        (None, 2)
    """
    x = keras.Input((inputs,))
    y = dense_stack(
        x, outputs, hidden=hidden, activation=activation, batch_norm=batch_norm, seed=seed
    )
    return keras.Model(x, y)


@keras_defaults()
def dense_sanitizer(
    columns: int,
    *,
    noise: int = 4,
    hidden: Sequence[int] = _FIGURE_8,
    activation: str | None = "sigmoid",
    seed: int | None = None,
) -> keras.Model:
    """Fig. 8 (a): f(x, ξ) for rows.

    Args:
        columns: The number of values in a row.
        noise: The number of values in ξ.
        hidden: The units of each hidden layer.
        activation: That of the last layer. The sigmoid suits rows in [0, 1], and None any others.
        seed: The seed of the first weights.

    Returns:
        A model from "raw" and "noise" to sanitized rows.

    Examples:
        >>> dense_sanitizer(3).input["noise"].shape
        (None, 4)
    """
    inputs = {
        "raw": keras.Input((columns,), name="raw"),
        "noise": keras.Input((noise,), name="noise"),
    }
    x = keras.layers.Concatenate()([inputs["raw"], inputs["noise"]])
    x = dense_stack(x, columns, hidden=hidden, activation=activation, batch_norm=True, seed=seed)
    return keras.Model(inputs, x)
