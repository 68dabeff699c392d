"""The terms of eq. 3, as Keras layers: utility L, privacy P and regulariser R."""

# These terms are not public, but saved games name them, and importing registers them with Keras.
from drip_tf.objectives import drip_var, images, vfae  # noqa: F401
from drip_tf.objectives.base import Term
from drip_tf.objectives.fidelity import Distortion, LegacyAgreement, Posterior
from drip_tf.objectives.hsic import HSIC
from drip_tf.objectives.kernel_correlation import KernelMaxCorrelation
from drip_tf.objectives.neural_correlation import NeuralMaxCorrelation
from drip_tf.objectives.prediction import PublicVariable, VariationalPrivacy
from drip_tf.objectives.regularizers import MMD, Discriminator

__all__ = [
    "HSIC",
    "MMD",
    "Discriminator",
    "Distortion",
    "KernelMaxCorrelation",
    "LegacyAgreement",
    "NeuralMaxCorrelation",
    "Posterior",
    "PublicVariable",
    "Term",
    "VariationalPrivacy",
]
