"""The layers of the image networks, with one number format and one stream of initial weights."""

from dataclasses import dataclass
from typing import TypeAlias

from drip_tf.backend import keras
from drip_tf.networks.dense import initializers
from drip_tf.networks.tuned.convolution import Conv2D
from drip_tf.networks.tuned.fused import BatchNormalization

Shape = tuple[int, int, int]
Tensor: TypeAlias = keras.KerasTensor

_LEAKY_SLOPE = 0.2  # α of section VI-A1


@dataclass
class Blocks:
    """`width` scales every hidden layer's filters. Each new layer takes the next seed."""

    width: float = 1.0
    dtype: str = "float32"
    seed: int = 0

    def __post_init__(self) -> None:
        self._initializers = initializers(self.seed)

    def filters(self, at_full_width: int) -> int:
        return max(1, round(at_full_width * self.width))

    def initializer(self) -> keras.initializers.Initializer:
        return next(self._initializers)

    def conv(
        self,
        x: Tensor,
        filters: int,
        size: int,
        stride: int = 1,
        *,
        up: bool = False,
        norm: bool = True,
    ) -> Tensor:
        """Convolution (transposed if `up`), batch normalisation and LeakyReLU."""
        x = self._convolution(self.filters(filters), size, stride, up=up, bias=not norm)(x)
        if norm:
            x = BatchNormalization(dtype=self.dtype)(x)
        return self.activate(x)

    def last_conv(
        self, x: Tensor, channels: int, size: int, stride: int = 1, *, up: bool = False
    ) -> Tensor:
        """A bare convolution, with a float32 result."""
        x = self._convolution(channels, size, stride, up=up, bias=True)(x)
        if self.dtype != "float32":
            x = keras.layers.Identity(dtype="float32")(x)
        return x

    def linear(self, x: Tensor, units: int) -> Tensor:
        """A bare dense layer."""
        layer = keras.layers.Dense(units, kernel_initializer=self.initializer(), dtype=self.dtype)
        return layer(x)

    def dense(self, x: Tensor, units: int) -> Tensor:
        """A dense layer and LeakyReLU."""
        return self.activate(self.linear(x, units))

    def last_dense(self, x: Tensor, units: int) -> Tensor:
        """A bare dense layer over all of `x`, in float32."""
        flat = keras.layers.Flatten(dtype="float32")(x)
        layer = keras.layers.Dense(units, kernel_initializer=self.initializer(), dtype="float32")
        return layer(flat)

    def activate(self, x: Tensor) -> Tensor:
        return keras.layers.LeakyReLU(_LEAKY_SLOPE, dtype=self.dtype)(x)

    def _convolution(
        self, filters: int, size: int, stride: int, *, up: bool, bias: bool
    ) -> keras.Layer:
        kind = keras.layers.Conv2DTranspose if up else Conv2D
        return kind(
            filters,
            size,
            stride,
            padding="same",
            use_bias=bias,
            kernel_initializer=self.initializer(),
            dtype=self.dtype,
        )
