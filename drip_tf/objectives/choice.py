"""Privacy terms by name, for sanitizers and scripts that let the user choose one."""

from collections.abc import Callable
from typing import Any

from drip_tf.backend import keras
from drip_tf.errors import DripError
from drip_tf.networks.dense import mlp
from drip_tf.objectives.base import Term
from drip_tf.objectives.hsic import HSIC
from drip_tf.objectives.kernel_correlation import KernelMaxCorrelation
from drip_tf.objectives.neural_correlation import NeuralMaxCorrelation
from drip_tf.objectives.prediction import VariationalPrivacy

PRIVACY_TERMS = ("variational", "maxcorr", "maxcorr2", "ace", "kernel", "hsic")
_KERNEL_RANK = 128  # exact for batches up to this size, and linear in time for larger ones


def privacy_term(
    method: str,
    network: Callable[[int], keras.Model],
    *,
    width: int,
    discrete: bool,
    seed: int,
    **options: Any,
) -> Term:
    """Build one of `PRIVACY_TERMS`.

    `network(k)` builds the adversary, with k linear outputs. The secret is (M, `width`), and
    one-hot if `discrete`. `options` (`on`, `label`, `weight`, `name`) go to the term.
    """
    if method == "variational":
        loss = "logits" if discrete else "mse"
        return VariationalPrivacy(network(width), loss=loss, **options)
    if method == "maxcorr":
        g = mlp(width, 1, seed=seed)
        return NeuralMaxCorrelation(network(1), g, method="proposition1", **options)
    if method == "maxcorr2":
        g = mlp(width, 2, seed=seed)
        return NeuralMaxCorrelation(network(2), g, method="proposition2", **options)
    if method == "ace":
        if not discrete:
            raise DripError('method "ace" needs a secret with classes. Use "maxcorr" for a number.')
        return NeuralMaxCorrelation(network(1), method="ace", **options)
    if method == "kernel":
        return KernelMaxCorrelation(rank=_KERNEL_RANK, **options)
    if method == "hsic":
        return HSIC(normalize=True, **options)
    raise DripError(f'unknown method "{method}". Choose from {", ".join(PRIVACY_TERMS)}.')
