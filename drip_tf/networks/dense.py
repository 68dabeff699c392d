"""Dense networks, among them those of Fig. 8: 20 units, batch normalisation, LeakyReLU with α = 0.1."""

from collections.abc import Iterator, Sequence

import numpy as np

from drip_tf.backend import keras

# The paper gives neither the depth nor the size of the noise.
_FIGURE_8 = (20, 20)


def initializers(seed: int | None) -> Iterator[keras.initializers.Initializer]:
    """One initializer per layer, from a seed of its own, so that nothing depends on a global one."""
    generator = np.random.default_rng(seed)
    while True:
        yield keras.initializers.GlorotUniform(seed=int(generator.integers(2**31 - 1)))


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
            x = keras.layers.BatchNormalization(momentum=0.9)(x)
        x = keras.layers.LeakyReLU(0.1)(x)
    return keras.layers.Dense(outputs, activation=activation, kernel_initializer=next(initializer))(
        x
    )


def mlp(
    inputs: int,
    outputs: int,
    *,
    hidden: Sequence[int] = _FIGURE_8,
    activation: str | None = None,
    batch_norm: bool = False,
    seed: int | None = None,
) -> keras.Model:
    """A plain dense network. With `batch_norm` it is Fig. 8 (b), (c) or (d), by its last `activation`."""
    x = keras.Input((inputs,))
    return keras.Model(
        x,
        dense_stack(
            x, outputs, hidden=hidden, activation=activation, batch_norm=batch_norm, seed=seed
        ),
    )


def dense_sanitizer(
    columns: int,
    *,
    noise: int = 4,
    hidden: Sequence[int] = _FIGURE_8,
    activation: str | None = "sigmoid",
    seed: int | None = None,
) -> keras.Model:
    """Fig. 8 (a): f(x, ξ) for rows scaled to [0, 1]. For rows of any range, pass `activation=None`."""
    inputs = {
        "raw": keras.Input((columns,), name="raw"),
        "noise": keras.Input((noise,), name="noise"),
    }
    x = keras.layers.Concatenate()(list(inputs.values()))
    return keras.Model(
        inputs,
        dense_stack(x, columns, hidden=hidden, activation=activation, batch_norm=True, seed=seed),
    )
