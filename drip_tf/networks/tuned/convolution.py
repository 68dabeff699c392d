"""Keras's convolution, with quicker arithmetic for the widest and the narrowest layers of Table I."""

from collections.abc import Callable
from typing import Any

from drip_tf.backend import keras, tf
from drip_tf.networks.tuned import winograd

# With fewer channels or on larger maps, Winograd's transforms cost more than the products that they save.
_FEWEST_CHANNEL_PAIRS, _LONGEST_SIDE = 64 * 128, 32
_BLOCK = 4


@keras.saving.register_keras_serializable(package="drip_tf")
class Conv2D(keras.layers.Conv2D):
    """Trains faster in float32 on a processor. Results differ from the parent's by rounding, about 1e-5 of their size.

    Inference, and so every export, takes the parent's path.
    """

    def call(self, inputs: Any, training: bool | None = None) -> Any:
        convolve = self._shortcut(*inputs.shape[1:]) if training else None
        if convolve is None:
            return super().call(inputs)
        outputs = convolve(inputs, tf.convert_to_tensor(self.kernel))
        return self.activation(outputs + self.bias if self.use_bias else outputs)

    def _shortcut(
        self, height: int, width: int, channels: int
    ) -> Callable[[tf.Tensor, tf.Tensor], tf.Tensor] | None:
        form = (
            self.strides,
            self.dilation_rate,
            self.groups,
            self.padding,
            self.data_format,
            self.compute_dtype,
        )
        plain = form == ((1, 1), (1, 1), 1, "same", "channels_last", "float32") and height and width
        if not plain or tf.config.list_physical_devices("GPU"):
            return None
        wide = channels * self.filters >= _FEWEST_CHANNEL_PAIRS
        if wide and self.kernel_size == (4, 4) and max(height, width) <= _LONGEST_SIDE:
            return winograd.convolve
        return _convolve_grey if channels == 1 and height % _BLOCK == width % _BLOCK == 0 else None


@tf.custom_gradient
def _convolve_grey(images: tf.Tensor, kernel: tf.Tensor) -> tuple[tf.Tensor, Callable[..., Any]]:
    """The images' gradient is a convolution with one filter, for which oneDNN takes as long as for 16.

    So the 16 pixels of each 4 × 4 block get a filter each, and the convolution strides from block to block.
    """

    def gradients(slope: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        mirrored = tf.transpose(tf.reverse(kernel, (0, 1)), (0, 1, 3, 2))
        shifts = [(before, _BLOCK - 1 - before) for before in range(_BLOCK)]
        filters = [
            tf.pad(mirrored, [down, across, (0, 0), (0, 0)]) for down in shifts for across in shifts
        ]
        padded = tf.pad(
            slope, [(0, 0), *((size // 2, (size - 1) // 2) for size in kernel.shape[:2]), (0, 0)]
        )
        blocks = tf.nn.conv2d(padded, tf.concat(filters, axis=-1), _BLOCK, "VALID")
        of_kernel = tf.compat.v1.nn.conv2d_backprop_filter(
            images, kernel.shape, slope, [1] * 4, "SAME"
        )
        return tf.nn.depth_to_space(blocks, _BLOCK), of_kernel

    return tf.nn.conv2d(images, kernel, 1, "SAME"), gradients
