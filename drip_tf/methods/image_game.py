"""What the image methods of Table II share: their settings, and the making of a game from terms."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, TypedDict

from drip_tf.backend import keras, keras_defaults
from drip_tf.game import Game, Terms
from drip_tf.networks.autoencoders import conditional_vae
from drip_tf.networks.blocks import Shape
from drip_tf.networks.precision import training_policy
from drip_tf.networks.table1 import FACE, cnn_adversary
from drip_tf.networks.tuned.fused import FusedAdam
from drip_tf.objectives import Distortion, Term
from drip_tf.objectives.choice import privacy_term
from drip_tf.objectives.images import Agreement, PriorKL

Regularizer = Literal["patch", "normal", "euclidean", "none"]
_PLAYERS = ("sanitizer", "posterior", "adversary", "discriminator")
_MOMENTUM = 0.5  # Adam's β1, as printed


class NetworkOptions(TypedDict):
    width: float
    dtype: str
    seed: int


@dataclass(frozen=True)
class Setup:
    """The settings of an image game. The defaults are the printed ones of section VI-A1.

    Those from `normalised` on are DRIP-Var's departures, which `with_departures` sets.

    Args:
        shape: An image's (height, width, channels).
        classes: The number of the secret's classes.
        width: A factor on every network's filters.
        learning_rate: Adam's, for every player.
        lambda1: The weight of privacy.
        lambda2: The weight of the regulariser.
        privacy: The term: "variational", "maxcorr", "maxcorr2", "ace", "kernel" or "hsic".
        regularizer: The "patch" or the "normal" discriminator, "euclidean" or "none".
        features: γ of the posterior: "imagenet" or "identity".
        feature_stages: The stages of ResNet-18 in γ.
        deviation: That of a pixel under the Gaussian p(x | z, s) of IRL and VFAE.
        seed: The seed of the first weights and of the training noise.
        decay_steps: The steps over which the learning rate falls to 0, along a cosine.
        ramp_steps: The steps over which λ1 grows from 0.
        normalised: Whether eq. 5 takes the release itself as its guess, with each part of γ at
            unit variance.
        texture: With `normalised`, the weight of the means of γ's maps.
        signal: As for `fcn_sanitizer`.
        code: As for `fcn_sanitizer`.
        code_adversary: The weight of an adversary who reads the code, beside the image one's 1.
        code_reader: The weight of Remark 2 on the code, where there is a legacy model.
        legacy_weight: The weight of the legacy model's loss.

    Examples:
        >>> setup = Setup(privacy="hsic", regularizer="normal")
    """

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
    deviation: float = 0.3
    seed: int = 0
    decay_steps: int | None = None
    ramp_steps: int = 0
    normalised: bool = False
    texture: float = 0.0
    signal: float | None = None
    code: int | None = None
    code_adversary: float = 0.0
    code_reader: float = 0.0
    legacy_weight: float = 1.0

    def network_options(self, player: str) -> NetworkOptions:
        """No two players start from the same seed, within a run or between runs."""
        seed = len(_PLAYERS) * self.seed + _PLAYERS.index(player)
        return {"width": self.width, "dtype": training_policy(), "seed": seed}


def release_model(game: Game) -> keras.Model:
    """The part f(raw, noise) of the game's sanitizer that makes the release, with its weights."""
    sanitizer = game.sanitizer
    if not isinstance(sanitizer.output, dict):
        return sanitizer
    inputs = {name: sanitizer.input[name] for name in ("raw", "noise")}
    return keras.Model(inputs, sanitizer.output["sanitized"])


def adversary_term(setup: Setup, name: str) -> Term:
    """The privacy term `name`, with Table I(c) as its network if it has one."""

    def adversary(outputs: int) -> keras.Model:
        options = setup.network_options("adversary")
        return cnn_adversary(setup.shape, outputs=outputs, activation=None, **options)

    return privacy_term(name, adversary, width=setup.classes, discrete=True, seed=setup.seed)


@keras_defaults()
def compiled_game(
    setup: Setup,
    sanitizer: keras.Model,
    *,
    utility: Sequence[Term],
    privacy: Terms,
    regularizers: Sequence[Term] = (),
) -> Game:
    game = Game(
        sanitizer,
        utility=utility,
        privacy=privacy,
        regularizers=regularizers,
        lambda1=setup.lambda1,
        lambda2=setup.lambda2,
        ramp_steps=setup.ramp_steps,
        seed=setup.seed,
    )
    game.compile(_optimizer(setup), jit_compile=False)
    return game


def _optimizer(setup: Setup) -> FusedAdam:
    rate = setup.learning_rate
    if setup.decay_steps is not None:
        rate = keras.optimizers.schedules.CosineDecay(rate, setup.decay_steps)
    return FusedAdam(rate, beta_1=_MOMENTUM)


def autoencoder(setup: Setup, privacy: Term, *, reconstruction_weight: float) -> Game:
    """The conditional VAE of IRL and VFAE, which differ in their penalty on its code.

    As in section VI-A2, a second decoder makes the release from the code alone.
    """
    options = setup.network_options("sanitizer")
    networks = conditional_vae(setup.shape, setup.classes, **options)
    # This turns a mean squared error into a Gaussian log-likelihood of the whole image.
    likelihood = math.prod(setup.shape) / (2 * setup.deviation**2)
    reconstruction = Agreement(
        on="reconstruction",
        label="raw",
        weight=reconstruction_weight * likelihood,
        name="reconstruction",
    )
    return compiled_game(
        replace(setup, lambda2=1),  # the prior's divergence is part of the evidence lower bound
        networks,
        utility=[reconstruction, Distortion(weight=likelihood)],
        privacy=privacy,
        regularizers=[PriorKL()],
    )
