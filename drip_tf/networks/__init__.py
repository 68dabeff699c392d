"""Network builders. Each returns an ordinary functional Keras model."""

from drip_tf.networks.curators import decentralized_sanitizer
from drip_tf.networks.dense import dense_sanitizer, mlp

__all__ = ["decentralized_sanitizer", "dense_sanitizer", "mlp"]
