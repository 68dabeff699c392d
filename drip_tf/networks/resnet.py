"""ResNet-18 (He et al., 2016): the legacy model, the retrained attacker and the perceptual features γ."""

from typing import Any

import numpy as np

from drip_tf.backend import keras, tf
from drip_tf.errors import DripError
from drip_tf.networks.tuned.fused import BatchNormalization

IMAGENET_REPOSITORY = "timm/resnet18.a1_in1k"
_MEAN, _STD = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])
_BATCH_NORM_PARTS = ("weight", "bias", "running_mean", "running_var")


def resnet18(
    shape: tuple[int, int, int],
    classes: int,
    *,
    imagenet: bool = False,
    dtype: str = "float32",
    seed: int = 0,
) -> keras.Model:
    """Images in [0, 1], grey or colour, to logits. Layers bear torchvision's names.

    With `imagenet` the weights are those of `timm/resnet18.a1_in1k`, the head's too if `classes` is 1,000.
    """
    seeds = keras.random.SeedGenerator(seed)
    images = keras.Input(shape)
    maps = _trunk(images, stages=4, dtype=dtype, seeds=seeds)
    pooled = keras.layers.GlobalAveragePooling2D(name="pool", dtype="float32")(maps)
    head = keras.initializers.RandomNormal(stddev=0.01, seed=seeds)
    logits = keras.layers.Dense(classes, kernel_initializer=head, name="fc", dtype="float32")(
        pooled
    )
    model = keras.Model(images, logits, name="resnet18")
    if imagenet:
        _load_imagenet(model)
    return model


def perceptual_features(
    shape: tuple[int, int, int], *, stages: int = 2, dtype: str = "float32"
) -> keras.Model:
    """γ of section V-B: the frozen feature maps of ImageNet ResNet-18 after its first `stages` (0 to 4) stages."""
    images = keras.Input(shape)
    maps = _trunk(images, stages=stages, dtype=dtype, seeds=keras.random.SeedGenerator(0))
    model = keras.Model(
        images, keras.layers.Identity(dtype="float32")(maps), name="perceptual_features"
    )
    _load_imagenet(model)
    model.trainable = False
    return model


def imagenet_weights() -> dict[str, np.ndarray]:
    """The tensors by name: 47 MB, downloaded once and then read from Hugging Face's cache."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache
    from safetensors.numpy import load_file

    try:
        cached = try_to_load_from_cache(IMAGENET_REPOSITORY, "model.safetensors")
        return load_file(
            cached
            if isinstance(cached, str)
            else hf_hub_download(IMAGENET_REPOSITORY, "model.safetensors")
        )
    except (
        Exception
    ) as error:  # the client raises its HTTP library's errors, which change between its versions
        raise DripError(
            f"cannot get ImageNet ResNet-18 ({IMAGENET_REPOSITORY}) from Hugging Face: {type(error).__name__}. "
            'Check the connection, or do without it: features="identity" in Python, --features identity in scripts.'
        ) from error


@keras.saving.register_keras_serializable(package="drip_tf")
class _Conv2D(keras.layers.Conv2D):
    """On maps of a few pixels, where oneDNN spends its time repacking the kernel, one matrix product is faster."""

    def convolution_op(self, inputs: Any, kernel: Any) -> Any:
        (height, width, channels), size, stride = (
            inputs.shape[1:],
            self.kernel_size[0],
            self.strides[0],
        )
        if size != 3 or max(height, width) > 6:
            return super().convolution_op(inputs, kernel)
        if self.padding == "same":
            inputs, height, width = (
                tf.pad(inputs, [[0, 0], [1, 1], [1, 1], [0, 0]]),
                height + 2,
                width + 2,
            )
        rows, columns = range(0, height - 2, stride), range(0, width - 2, stride)
        cells = tf.unstack(tf.reshape(inputs, (-1, height * width, channels)), axis=1)
        patches = [
            cells[(r + i) * width + c + j]
            for r in rows
            for c in columns
            for i in range(3)
            for j in range(3)
        ]
        product = tf.reshape(tf.stack(patches, axis=1), (-1, 9 * channels)) @ tf.reshape(
            kernel, (9 * channels, -1)
        )
        return tf.reshape(product, (-1, len(rows), len(columns), self.filters))


def _trunk(images: Any, *, stages: int, dtype: str, seeds: Any) -> Any:
    layers = keras.layers

    def convolve(x: Any, filters: int, size: int, stride: int, name: str, norm: str) -> Any:
        # With a stride, "same" pads on one side only, which would shift the pretrained features.
        if stride > 1 and size > 1:
            x = layers.ZeroPadding2D(size // 2, dtype=dtype)(x)
        padding, initializer = (
            "same" if stride == 1 else "valid",
            keras.initializers.HeNormal(seeds),
        )
        x = _Conv2D(
            filters,
            size,
            stride,
            padding,
            use_bias=False,
            kernel_initializer=initializer,
            name=name,
            dtype=dtype,
        )(x)
        return BatchNormalization(name=norm, dtype=dtype)(x)

    x = layers.Concatenate(dtype="float32")([images] * 3) if images.shape[-1] == 1 else images
    x = layers.Rescaling(list(1 / _STD), list(-_MEAN / _STD), dtype="float32")(x)
    x = layers.ReLU(dtype=dtype)(convolve(x, 64, 7, 2, "conv1", "bn1"))
    x = layers.MaxPooling2D(3, 2, dtype=dtype)(layers.ZeroPadding2D(1, dtype=dtype)(x))
    for stage in range(1, stages + 1):
        for block in range(2):
            name, filters, stride = (
                f"layer{stage}.{block}",
                32 << stage,
                2 if stage > 1 and block == 0 else 1,
            )
            y = layers.ReLU(dtype=dtype)(
                convolve(x, filters, 3, stride, f"{name}.conv1", f"{name}.bn1")
            )
            y = convolve(y, filters, 3, 1, f"{name}.conv2", f"{name}.bn2")
            if stride > 1:
                x = convolve(x, filters, 1, stride, f"{name}.downsample.0", f"{name}.downsample.1")
            x = layers.ReLU(dtype=dtype)(layers.Add(dtype=dtype)([x, y]))
    return x


def _load_imagenet(model: keras.Model) -> None:
    tensors = imagenet_weights()
    for layer in model.layers:
        if isinstance(layer, keras.layers.Conv2D):
            layer.set_weights([tensors[f"{layer.name}.weight"].transpose(2, 3, 1, 0)])
        elif isinstance(layer, keras.layers.BatchNormalization):
            layer.set_weights([tensors[f"{layer.name}.{part}"] for part in _BATCH_NORM_PARTS])
        elif layer.name == "fc" and layer.units == len(tensors["fc.bias"]):
            layer.set_weights([tensors["fc.weight"].T, tensors["fc.bias"]])
