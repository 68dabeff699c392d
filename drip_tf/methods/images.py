"""The methods of Table II, each as a choice of networks and terms for the one game."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from drip_tf.backend import keras
from drip_tf.game import Game
from drip_tf.networks.autoencoders import conditional_vae, gap_sanitizer
from drip_tf.networks.blocks import Shape
from drip_tf.networks.precision import training_policy
from drip_tf.networks.resnet import perceptual_features
from drip_tf.networks.table1 import (
    FACE,
    cnn_adversary,
    fcn_sanitizer,
    image_posterior,
    normal_discriminator,
    patch_discriminator,
)
from drip_tf.networks.tuned.fused import FusedAdam
from drip_tf.objectives import Discriminator, Distortion, LegacyAgreement, Posterior, Term
from drip_tf.objectives.choice import privacy_term
from drip_tf.objectives.images import Agreement, ClassMMD, Euclidean, PairwiseKL, PriorKL

Regularizer = Literal["patch", "normal", "euclidean", "none"]


@dataclass(frozen=True)
class Setup:
    """The defaults are the printed settings of section VI-A1. The data has "raw" and a one-hot "private"."""

    shape: Shape = FACE
    classes: int = 2
    width: float = 1.0
    learning_rate: float = 1e-4
    lambda1: float = 0.25
    lambda2: float = 0.5
    privacy: str = "variational"
    regularizer: Regularizer = "patch"
    features: str = "imagenet"
    feature_stages: int = 2
    deviation: float = 0.3  # of a pixel under the Gaussian p(x | z, s) of IRL and VFAE
    seed: int = 0


@dataclass(frozen=True)
class Method:
    """A compiled game, and the model f(raw, noise) that it trains."""

    game: Game
    release: keras.Model


def drip(setup: Setup, *, legacy: keras.Model | None = None) -> Method:
    """Section V. With `legacy`, its loss on the data's "public" class joins the utility (Remark 2)."""
    sanitizer = fcn_sanitizer(setup.shape, **_options(setup, 0))
    gamma = None
    if setup.features == "imagenet":
        gamma = perceptual_features(
            setup.shape, stages=setup.feature_stages, dtype=training_policy()
        )
    utility: list[Term] = [
        Posterior(image_posterior(setup.shape, **_options(setup, 1)), gamma=gamma)
    ]
    if legacy is not None:
        utility.append(LegacyAgreement(legacy, loss="logits", label="public"))
    return Method(
        _game(setup, sanitizer, utility, _privacy(setup), _regularizers(setup)), sanitizer
    )


def gap(setup: Setup) -> Method:
    """Generative adversarial privacy (Huang et al., 2018): pixel distortion against an adversary's log-loss."""
    sanitizer = gap_sanitizer(setup.shape, **_options(setup, 0))
    return Method(
        _game(
            setup, sanitizer, [Distortion()], _privacy(replace(setup, privacy="variational")), []
        ),
        sanitizer,
    )


def irl(setup: Setup) -> Method:
    """Invariant representations (Moyer et al., 2018): (1 + λ1) log p(x | z, s) − KL to the prior − λ1 I(Z; X)."""
    return _autoencoder(setup, PairwiseKL(), reconstruction=1 + setup.lambda1)


def vfae(setup: Setup) -> Method:
    """The variational fair autoencoder (Louizos et al., 2016): the evidence lower bound − λ1 MMD²."""
    return _autoencoder(setup, ClassMMD(), reconstruction=1)


def _autoencoder(setup: Setup, privacy: Term, *, reconstruction: float) -> Method:
    trained, release = conditional_vae(setup.shape, setup.classes, **_options(setup, 0))
    likelihood = setup.shape[0] * setup.shape[1] * setup.shape[2] / (2 * setup.deviation**2)
    utility = [
        Agreement(
            on="reconstruction",
            label="raw",
            weight=reconstruction * likelihood,
            name="reconstruction",
        ),
        Distortion(weight=likelihood),
    ]
    return Method(_game(replace(setup, lambda2=1), trained, utility, privacy, [PriorKL()]), release)


def _options(setup: Setup, player: int) -> dict[str, Any]:
    return {"width": setup.width, "dtype": training_policy(), "seed": 4 * setup.seed + player}


def _privacy(setup: Setup) -> Term:
    def adversary(outputs: int) -> keras.Model:
        return cnn_adversary(setup.shape, outputs=outputs, activation=None, **_options(setup, 2))

    return privacy_term(
        setup.privacy, adversary, width=setup.classes, discrete=True, seed=setup.seed
    )


def _regularizers(setup: Setup) -> list[Term]:
    if setup.regularizer == "none":
        return []
    if setup.regularizer == "euclidean":
        return [Euclidean()]
    build = patch_discriminator if setup.regularizer == "patch" else normal_discriminator
    return [Discriminator(build(setup.shape, **_options(setup, 3)), non_saturating=True)]


def _game(
    setup: Setup,
    sanitizer: keras.Model,
    utility: Sequence[Term],
    privacy: Term,
    regularizers: list[Term],
) -> Game:
    terms: dict[str, Any] = {"utility": utility, "privacy": privacy, "regularizers": regularizers}
    game = Game(sanitizer, **terms, lambda1=setup.lambda1, lambda2=setup.lambda2, seed=setup.seed)
    game.compile(FusedAdam(setup.learning_rate, beta_1=0.5), jit_compile=False)
    return game
