"""DRIP-Var (sections III and V): variational bounds on utility and privacy, for images."""

from dataclasses import replace

from drip_tf.backend import keras, keras_defaults
from drip_tf.game import Game
from drip_tf.methods.image_game import Setup, adversary_term, compiled_game
from drip_tf.networks.dense import dense_stack, mlp
from drip_tf.networks.noisy_channel import CODE
from drip_tf.networks.precision import training_policy
from drip_tf.networks.resnet import perceptual_features
from drip_tf.networks.table1 import (
    fcn_sanitizer,
    image_posterior,
    normal_discriminator,
    patch_discriminator,
)
from drip_tf.objectives import Discriminator, LegacyAgreement, Posterior, PublicVariable, Term
from drip_tf.objectives.drip_var import CodeAdversary, NormalisedPosterior
from drip_tf.objectives.images import Euclidean

_CODE_ADVERSARY_LAYERS = (128, 128)


@keras_defaults()
def drip_var_game(setup: Setup, *, legacy: keras.Model | None = None) -> Game:
    """DRIP-Var (sections III and V): the game of Table I's four networks.

    Args:
        setup: The settings, as a `Setup`.
        legacy: A model from images to logits. Its loss on the data's "public" class then joins
            the utility (Remark 2).

    Returns:
        A compiled `Game`, whose data has "raw" images in [0, 1] and a one-hot "private".

    Examples:
        >>> game = drip_var_game(Setup(width=0.25, features="identity"))
        >>> [term.name for term in game.privacy]
        ['variational_privacy']
    """
    options = setup.network_options("sanitizer")
    sanitizer = fcn_sanitizer(setup.shape, signal=setup.signal, code=setup.code, **options)
    utility = [_posterior(setup)]
    if legacy is not None:
        weight = setup.legacy_weight
        utility.append(LegacyAgreement(legacy, loss="logits", label="public", weight=weight))
        utility += _code_reader(setup, classes=legacy.output_shape[1])
    return compiled_game(
        setup,
        sanitizer if setup.code is None else _with_code(sanitizer),
        utility=utility,
        privacy=[adversary_term(setup, setup.privacy), *_code_adversary(setup)],
        regularizers=_regularizers(setup),
    )


def with_departures(setup: Setup, *, steps: int) -> Setup:
    """The settings with which DRIP-Var hides the secret. As printed, it learns to copy the image.

    docs/reproduction-faces.md has what each change buys.

    Args:
        setup: The settings to start from.
        steps: The length of the run, which the learning rate and λ1 follow.

    Returns:
        A new `Setup`.

    Examples:
        >>> with_departures(Setup(), steps=1000).ramp_steps
        200
    """
    return replace(
        setup,
        normalised=True,
        texture=0.5,
        signal=1.5,
        code=64,
        code_adversary=1.0,
        code_reader=2.0,
        # These two weigh against the normalised posterior, which is about 2.
        lambda2=0.07,
        legacy_weight=0.3,
        learning_rate=2e-3,
        decay_steps=steps,
        ramp_steps=steps // 5,
    )


def _posterior(setup: Setup) -> Term:
    """Section V-B: how well Table I(d) restores the raw image, as the feature map γ sees it."""
    gamma = None
    if setup.features == "imagenet":
        stages = setup.feature_stages
        gamma = perceptual_features(setup.shape, stages=stages, dtype=training_policy())
    if setup.normalised:
        return NormalisedPosterior(gamma=gamma, texture=setup.texture, name="posterior")
    network = image_posterior(setup.shape, **setup.network_options("posterior"))
    return Posterior(network, gamma=gamma)


def _with_code(sanitizer: keras.Model) -> keras.Model:
    outputs = {"sanitized": sanitizer.output, "code": sanitizer.get_layer(CODE).output}
    return keras.Model(sanitizer.input, outputs)


def _code_adversary(setup: Setup) -> list[Term]:
    weight = setup.code_adversary
    if not (weight and setup.code and setup.signal):
        return []
    network = mlp(setup.code, setup.classes, hidden=_CODE_ADVERSARY_LAYERS, seed=setup.seed)
    return [CodeAdversary(network, signal=setup.signal, seed=setup.seed, weight=weight)]


def _code_reader(setup: Setup, *, classes: int) -> list[Term]:
    """Remark 2 on the noisy code. Through a deep legacy model alone, the encoder learns slowly."""
    weight = setup.code_reader
    if not (weight and setup.code and setup.signal):
        return []
    code = keras.Input((setup.code,))
    received = keras.layers.GaussianNoise(1 / setup.signal, seed=setup.seed + 1)(code)
    logits = dense_stack(received, classes, hidden=(), seed=setup.seed)
    return [PublicVariable(keras.Model(code, logits), loss="logits", on="code", weight=weight)]


def _regularizers(setup: Setup) -> list[Term]:
    if setup.regularizer == "none":
        return []
    if setup.regularizer == "euclidean":
        return [Euclidean()]
    build = patch_discriminator if setup.regularizer == "patch" else normal_discriminator
    network = build(setup.shape, **setup.network_options("discriminator"))
    return [Discriminator(network, non_saturating=True)]
