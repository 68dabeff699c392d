"""IRL: invariant representations without adversarial training (Moyer et al., 2018)."""

from drip_tf.game import Game
from drip_tf.methods.image_game import Setup, autoencoder
from drip_tf.objectives.images import PairwiseKL


def irl(setup: Setup) -> Game:
    """Maximise (1 + λ1) log p(x | z, s) − KL(q(z | x) ‖ p(z)) − λ1 I(Z; X).

    The divergence between the codes of all pairs of images bounds I(Z; X).
    """
    return autoencoder(setup, PairwiseKL(), reconstruction_weight=1 + setup.lambda1)
