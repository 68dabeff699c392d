"""GAP: generative adversarial privacy (Huang et al., 2018)."""

from drip_tf.game import Game
from drip_tf.methods.image_game import Setup, adversary_term, compiled_game
from drip_tf.networks.autoencoders import gap_sanitizer
from drip_tf.objectives import Distortion


def gap(setup: Setup) -> Game:
    """A dense sanitizer trades pixel distortion against an adversary's log-loss."""
    sanitizer = gap_sanitizer(setup.shape, **setup.network_options("sanitizer"))
    privacy = adversary_term(setup, "variational")
    return compiled_game(setup, sanitizer, utility=[Distortion()], privacy=privacy)
