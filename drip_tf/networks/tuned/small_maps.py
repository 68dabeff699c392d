"""Keras's convolution, quicker on the maps of a few pixels in ResNet-18's last stages."""

from itertools import product

from drip_tf.backend import keras, tf

_SIZE = 3
_LONGEST_SIDE = 6


@keras.saving.register_keras_serializable(package="drip_tf")
class _Conv2D(keras.layers.Conv2D):
    """On small maps oneDNN spends its time repacking the kernel. One matrix product is faster."""

    def convolution_op(self, inputs: tf.Tensor, kernel: tf.Tensor) -> tf.Tensor:
        if self.kernel_size != (_SIZE, _SIZE) or max(inputs.shape[1:3]) > _LONGEST_SIDE:
            return super().convolution_op(inputs, kernel)
        if self.padding == "same":
            inputs = tf.pad(inputs, [[0, 0], [1, 1], [1, 1], [0, 0]])
        height, width, channels = inputs.shape[1:]
        tops = range(0, height - _SIZE + 1, self.strides[0])
        lefts = range(0, width - _SIZE + 1, self.strides[1])
        pixels = tf.unstack(tf.reshape(inputs, (-1, height * width, channels)), axis=1)
        patch_pixels = []
        for top, left in product(tops, lefts):
            for row, column in product(range(top, top + _SIZE), range(left, left + _SIZE)):
                patch_pixels.append(pixels[row * width + column])
        patch_size = _SIZE**2 * channels
        patches = tf.reshape(tf.stack(patch_pixels, axis=1), (-1, patch_size))
        outputs = patches @ tf.reshape(kernel, (patch_size, -1))
        return tf.reshape(outputs, (-1, len(tops), len(lefts), self.filters))


SmallMapConv2D = _Conv2D  # the class itself keeps the name that saved models hold
