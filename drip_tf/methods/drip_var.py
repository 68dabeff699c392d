"""DRIP-Var (sections III and V): variational bounds on utility and privacy, for images."""

from drip_tf.backend import keras
from drip_tf.methods.image_game import Method, Setup, adversary_term, compiled_game
from drip_tf.networks.precision import training_policy
from drip_tf.networks.resnet import perceptual_features
from drip_tf.networks.table1 import (
    fcn_sanitizer,
    image_posterior,
    normal_discriminator,
    patch_discriminator,
)
from drip_tf.objectives import Discriminator, LegacyAgreement, Posterior, Term
from drip_tf.objectives.images import Euclidean


def drip_var(setup: Setup, *, legacy: keras.Model | None = None) -> Method:
    """The game of Table I's four networks.

    With `legacy`, that model's loss on the data's "public" class joins the utility (Remark 2).
    """
    sanitizer = fcn_sanitizer(setup.shape, **setup.network_options("sanitizer"))
    utility: list[Term] = [_posterior(setup)]
    if legacy is not None:
        utility.append(LegacyAgreement(legacy, loss="logits", label="public"))
    game = compiled_game(
        setup,
        sanitizer,
        utility=utility,
        privacy=adversary_term(setup, setup.privacy),
        regularizers=_regularizers(setup),
    )
    return Method(game, sanitizer)


def _posterior(setup: Setup) -> Posterior:
    """Section V-B: how well Table I(d) restores the raw image, as the feature map γ sees it."""
    gamma = None
    if setup.features == "imagenet":
        stages = setup.feature_stages
        gamma = perceptual_features(setup.shape, stages=stages, dtype=training_policy())
    network = image_posterior(setup.shape, **setup.network_options("posterior"))
    return Posterior(network, gamma=gamma)


def _regularizers(setup: Setup) -> list[Term]:
    if setup.regularizer == "none":
        return []
    if setup.regularizer == "euclidean":
        return [Euclidean()]
    build = patch_discriminator if setup.regularizer == "patch" else normal_discriminator
    network = build(setup.shape, **setup.network_options("discriminator"))
    return [Discriminator(network, non_saturating=True)]
