"""The layers that the image networks are made of, with one number format and one stream of initial weights."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from drip_tf.backend import keras
from drip_tf.networks.tuned.convolution import Conv2D
from drip_tf.networks.tuned.fused import BatchNormalization

Shape = tuple[int, int, int]


@dataclass
class Blocks:
    """`width` scales every hidden layer's filters. Each new layer takes the next seed."""

    width: float = 1.0
    dtype: str = "float32"
    seed: int = 0

    def __post_init__(self) -> None:
        self._seeds = np.random.default_rng(self.seed)

    def filters(self, at_full_width: int) -> int:
        return max(1, round(at_full_width * self.width))

    def initializer(self) -> keras.initializers.Initializer:
        return keras.initializers.GlorotUniform(int(self._seeds.integers(2**31 - 1)))

    def conv(
        self,
        x: Any,
        filters: int,
        size: int,
        stride: int = 1,
        *,
        up: bool = False,
        norm: bool = True,
    ) -> Any:
        """Convolution (transposed if `up`), batch normalisation and LeakyReLU(0.2)."""
        x = self._convolution(self.filters(filters), size, stride, up, bias=not norm)(x)
        return self.activate(BatchNormalization(dtype=self.dtype)(x) if norm else x)

    def last_conv(
        self, x: Any, channels: int, size: int, stride: int = 1, *, up: bool = False
    ) -> Any:
        """A bare convolution, with a float32 result."""
        x = self._convolution(channels, size, stride, up, bias=True)(x)
        return x if self.dtype == "float32" else keras.layers.Identity(dtype="float32")(x)

    def dense(self, x: Any, units: int) -> Any:
        """A dense layer and LeakyReLU(0.2)."""
        return self.activate(
            keras.layers.Dense(units, kernel_initializer=self.initializer(), dtype=self.dtype)(x)
        )

    def last_dense(self, x: Any, units: int) -> Any:
        """A bare dense layer over all of `x`, in float32."""
        flat = keras.layers.Flatten(dtype="float32")(x)
        return keras.layers.Dense(units, kernel_initializer=self.initializer(), dtype="float32")(
            flat
        )

    def activate(self, x: Any) -> Any:
        return keras.layers.LeakyReLU(0.2, dtype=self.dtype)(x)

    def _convolution(self, filters: int, size: int, stride: int, up: bool, *, bias: bool) -> Any:
        layer = keras.layers.Conv2DTranspose if up else Conv2D
        return layer(
            filters,
            size,
            stride,
            "same",
            use_bias=bias,
            kernel_initializer=self.initializer(),
            dtype=self.dtype,
        )
