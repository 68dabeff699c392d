"""ResNet-18 (He et al., 2016): the legacy model, the retrained attacker and the features γ."""

from dataclasses import dataclass

import numpy as np

from drip_tf.backend import keras, keras_defaults
from drip_tf.errors import DripError
from drip_tf.networks.blocks import Shape, Tensor
from drip_tf.networks.tuned.fused import BatchNormalization
from drip_tf.networks.tuned.small_maps import SmallMapConv2D

IMAGENET_REPOSITORY = "timm/resnet18.a1_in1k"
IMAGENET_REVISION = "491b427b45c94c7fb0e78b5474cc919aff584bbf"
_IMAGENET_MEAN = np.array([0.485, 0.456, 0.406])
_IMAGENET_STD = np.array([0.229, 0.224, 0.225])
_STAGE_FILTERS = (64, 128, 256, 512)
_BATCH_NORM_PARTS = ("weight", "bias", "running_mean", "running_var")

layers = keras.layers


@keras_defaults()
def resnet18(
    shape: Shape,
    classes: int,
    *,
    imagenet: bool = False,
    dtype: str = "float32",
    seed: int = 0,
) -> keras.Model:
    """ResNet-18 (He et al., 2016). Its layers bear torchvision's names.

    Args:
        shape: An image's (height, width, channels), grey or colour.
        classes: The number of outputs.
        imagenet: Whether to download the weights of `timm/resnet18.a1_in1k`. The head gets them
            too, if `classes` is 1,000.
        dtype: A Keras policy.
        seed: The seed of the first weights.

    Returns:
        A model from images in [0, 1] to logits.

    Examples:
        >>> resnet18((64, 64, 1), 2).output_shape
        (None, 2)
    """
    seeds = keras.random.SeedGenerator(seed)
    images = keras.Input(shape)
    maps = _Trunk(dtype, seeds).maps(images, stages=len(_STAGE_FILTERS))
    pooled = layers.GlobalAveragePooling2D(name="pool", dtype="float32")(maps)
    near_zero = keras.initializers.RandomNormal(stddev=0.01, seed=seeds)
    head = layers.Dense(classes, kernel_initializer=near_zero, name="fc", dtype="float32")
    model = keras.Model(images, head(pooled), name="resnet18")
    if imagenet:
        _load_imagenet(model)
    return model


@keras_defaults()
def perceptual_features(shape: Shape, *, stages: int = 2, dtype: str = "float32") -> keras.Model:
    """γ of section V-B: the first stages of ImageNet ResNet-18, which is downloaded once (47 MB).

    Args:
        shape: An image's (height, width, channels).
        stages: How many, from 0 to 4.
        dtype: A Keras policy.

    Returns:
        A frozen model from images in [0, 1] to feature maps.

    Examples:
        >>> perceptual_features((64, 64, 1), stages=1).output_shape
        (None, 16, 16, 64)
    """
    images = keras.Input(shape)
    maps = _Trunk(dtype, keras.random.SeedGenerator(0)).maps(images, stages=stages)
    maps = layers.Identity(dtype="float32")(maps)
    model = keras.Model(images, maps, name="perceptual_features")
    _load_imagenet(model)
    model.trainable = False
    return model


def imagenet_weights() -> dict[str, np.ndarray]:
    """The tensors by name: 47 MB, downloaded once and then read from Hugging Face's cache."""
    from huggingface_hub import hf_hub_download
    from safetensors.numpy import load_file

    try:
        path = hf_hub_download(
            IMAGENET_REPOSITORY, "model.safetensors", revision=IMAGENET_REVISION, token=False
        )
        return load_file(path)
    except Exception as error:
        # The client raises its HTTP library's errors, which change between its versions.
        raise DripError(
            f"cannot get ImageNet ResNet-18 ({IMAGENET_REPOSITORY}) from Hugging Face: "
            f"{type(error).__name__}. Check the connection, or do without it: "
            'features="identity" in Python, --features identity in scripts.'
        ) from error


@dataclass(frozen=True)
class _Trunk:
    """Builds the convolutional layers, with one number format and one stream of initial weights."""

    dtype: str
    seeds: keras.random.SeedGenerator

    def maps(self, images: Tensor, *, stages: int) -> Tensor:
        x = self._convolve(_as_imagenet(images), 64, 7, 2, name="conv1", norm="bn1")
        x = layers.ReLU(dtype=self.dtype)(x)
        x = layers.ZeroPadding2D(1, dtype=self.dtype)(x)
        x = layers.MaxPooling2D(3, 2, dtype=self.dtype)(x)
        for stage, filters in enumerate(_STAGE_FILTERS[:stages], start=1):
            stride = 1 if stage == 1 else 2
            x = self._residual(x, filters, stride, f"layer{stage}.0")
            x = self._residual(x, filters, 1, f"layer{stage}.1")
        return x

    def _residual(self, x: Tensor, filters: int, stride: int, block: str) -> Tensor:
        y = self._convolve(x, filters, 3, stride, name=f"{block}.conv1", norm=f"{block}.bn1")
        y = layers.ReLU(dtype=self.dtype)(y)
        y = self._convolve(y, filters, 3, 1, name=f"{block}.conv2", norm=f"{block}.bn2")
        if stride > 1:
            skip = f"{block}.downsample"
            x = self._convolve(x, filters, 1, stride, name=f"{skip}.0", norm=f"{skip}.1")
        total = layers.Add(dtype=self.dtype)([x, y])
        return layers.ReLU(dtype=self.dtype)(total)

    def _convolve(
        self, x: Tensor, filters: int, size: int, stride: int, *, name: str, norm: str
    ) -> Tensor:
        # With a stride, "same" pads on one side only, which would shift the pretrained features.
        if stride > 1 and size > 1:
            x = layers.ZeroPadding2D(size // 2, dtype=self.dtype)(x)
        convolution = SmallMapConv2D(
            filters,
            size,
            stride,
            padding="same" if stride == 1 else "valid",
            use_bias=False,
            kernel_initializer=keras.initializers.HeNormal(self.seeds),
            name=name,
            dtype=self.dtype,
        )
        return BatchNormalization(name=norm, dtype=self.dtype)(convolution(x))


def _as_imagenet(images: Tensor) -> Tensor:
    """Three standardised channels, as the pretrained weights expect."""
    if images.shape[-1] == 1:
        images = layers.Concatenate(dtype="float32")([images, images, images])
    scale = 1 / _IMAGENET_STD
    offset = -_IMAGENET_MEAN / _IMAGENET_STD
    return layers.Rescaling(list(scale), list(offset), dtype="float32")(images)


def _load_imagenet(model: keras.Model) -> None:
    tensors = imagenet_weights()
    for layer in model.layers:
        if isinstance(layer, layers.Conv2D):
            # PyTorch keeps a kernel as (out, in, height, width).
            layer.set_weights([tensors[f"{layer.name}.weight"].transpose(2, 3, 1, 0)])
        elif isinstance(layer, layers.BatchNormalization):
            layer.set_weights([tensors[f"{layer.name}.{part}"] for part in _BATCH_NORM_PARTS])
        elif layer.name == "fc" and layer.units == len(tensors["fc.bias"]):
            layer.set_weights([tensors["fc.weight"].T, tensors["fc.bias"]])
