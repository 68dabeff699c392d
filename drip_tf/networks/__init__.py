"""Network builders. Each returns an ordinary functional Keras model.

None depends on Keras's global settings: images have their channels last, and numbers are float32
unless a builder's `dtype` says otherwise.
"""

from drip_tf.networks.curators import decentralized_sanitizer
from drip_tf.networks.dense import dense_sanitizer, mlp
from drip_tf.networks.resnet import perceptual_features, resnet18
from drip_tf.networks.table1 import (
    cnn_adversary,
    fcn_sanitizer,
    image_posterior,
    normal_discriminator,
    patch_discriminator,
)

__all__ = [
    "cnn_adversary",
    "decentralized_sanitizer",
    "dense_sanitizer",
    "fcn_sanitizer",
    "image_posterior",
    "mlp",
    "normal_discriminator",
    "patch_discriminator",
    "perceptual_features",
    "resnet18",
]
