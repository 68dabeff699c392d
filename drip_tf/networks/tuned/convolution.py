"""Keras's convolution, quicker for the widest and the narrowest layers of Table I."""

from collections.abc import Callable

from drip_tf.backend import has_gpu, keras, tf
from drip_tf.networks.tuned import winograd

Convolve = Callable[[tf.Tensor, tf.Tensor], tf.Tensor]

# With fewer channels or on larger maps, Winograd's transforms cost more than they save.
_FEWEST_CHANNEL_PAIRS = 64 * 128
_LONGEST_SIDE = 32
_BLOCK = 4  # oneDNN works on 4 × 4 = 16 filters at a time


@keras.saving.register_keras_serializable(package="drip_tf")
class Conv2D(keras.layers.Conv2D):
    """Trains faster in float32 on a processor.

    Results differ from the parent's by rounding, about 1e-5 of their size. Inference, and so every
    export, takes the parent's path.
    """

    def call(self, inputs: tf.Tensor, training: bool | None = None) -> tf.Tensor:
        convolve = self._shortcut(*inputs.shape[1:]) if training else None
        if convolve is None:
            return super().call(inputs)
        outputs = convolve(inputs, tf.convert_to_tensor(self.kernel))
        if self.use_bias:
            outputs += self.bias
        return self.activation(outputs)

    def _shortcut(self, height: int | None, width: int | None, channels: int) -> Convolve | None:
        if not (height and width and self._is_plain()) or has_gpu():
            return None
        wide = channels * self.filters >= _FEWEST_CHANNEL_PAIRS
        if wide and self.kernel_size == (4, 4) and max(height, width) <= _LONGEST_SIDE:
            return winograd.convolve
        if channels == 1 and height % _BLOCK == 0 and width % _BLOCK == 0:
            return _convolve_grey
        return None

    def _is_plain(self) -> bool:
        return (
            self.strides == (1, 1)
            and self.dilation_rate == (1, 1)
            and self.groups == 1
            and self.padding == "same"
            and self.data_format == "channels_last"
            and self.compute_dtype == "float32"
        )


@tf.custom_gradient
def _convolve_grey(images: tf.Tensor, kernel: tf.Tensor) -> tuple[tf.Tensor, Callable]:
    """The ordinary convolution of one channel, with a quicker gradient for the images."""

    def gradients(slope: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        of_kernel = tf.compat.v1.nn.conv2d_backprop_filter(
            images, kernel.shape, slope, strides=[1, 1, 1, 1], padding="SAME"
        )
        return _gradient_of_images(slope, kernel), of_kernel

    return tf.nn.conv2d(images, kernel, 1, "SAME"), gradients


def _gradient_of_images(slope: tf.Tensor, kernel: tf.Tensor) -> tf.Tensor:
    """It is a convolution with one filter, for which oneDNN takes as long as for 16.

    So the 16 pixels of a block get a filter each, and the convolution strides from block to block.
    """
    mirrored = tf.transpose(tf.reverse(kernel, (0, 1)), (0, 1, 3, 2))
    shifts = [(before, _BLOCK - 1 - before) for before in range(_BLOCK)]
    filters = []
    for down in shifts:
        for across in shifts:
            filters.append(tf.pad(mirrored, [down, across, (0, 0), (0, 0)]))
    margins = [(size // 2, (size - 1) // 2) for size in kernel.shape[:2]]
    padded = tf.pad(slope, [(0, 0), *margins, (0, 0)])
    blocks = tf.nn.conv2d(padded, tf.concat(filters, axis=-1), _BLOCK, "VALID")
    return tf.nn.depth_to_space(blocks, _BLOCK)
