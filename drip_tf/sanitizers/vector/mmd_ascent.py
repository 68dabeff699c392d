"""The ascent of eq. 18, for a block of vectors at once, compiled."""

from typing import TYPE_CHECKING

import numpy as np

from drip_tf.backend import tf

if TYPE_CHECKING:
    from drip_tf.sanitizers.vector.mmd import Ascent

BLOCK = 128  # every block is padded to this, so that there is one compilation and a row's sums are always the same
STRIDE = 0.1  # the longest step, in spreads


def climb(ascent: "Ascent", starts: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Dθ for each row of `starts`."""
    atoms = [
        tf.constant(ascent.atoms[ascent.atom_classes == label])
        for label in np.unique(ascent.atom_classes)
    ]
    numbers = [
        tf.constant(float(value), "float32")
        for value in (ascent.sigma, ascent.margin, ascent.step_size)
    ]
    iterations, moves = tf.constant(int(ascent.iterations)), np.empty(starts.shape)
    for first in range(0, len(starts), BLOCK):
        rows = np.minimum(np.arange(first, first + BLOCK), len(starts) - 1)
        block = tf.constant(starts[rows], "float32"), tf.constant(targets[rows])
        moves[rows] = _climb(
            *block, atoms, *numbers, iterations, braked=not ascent.step_size
        ).numpy()
    return moves


@tf.function(jit_compile=True, autograph=False, reduce_retracing=True)
def _climb(
    start: tf.Tensor,
    target: tf.Tensor,
    atoms: list[tf.Tensor],
    sigma: tf.Tensor,
    margin: tf.Tensor,
    step_size: tf.Tensor,
    iterations: tf.Tensor,
    braked: bool,
) -> tf.Tensor:
    dictionary, own = tf.concat(atoms, axis=0), tf.one_hot(target, len(atoms))

    def along_dictionary(gradient: tf.Tensor) -> tf.Tensor:
        """A step of θ by Dᵀ∇ moves x by D Dᵀ∇, so θ itself need not be kept."""
        return tf.matmul(gradient, dictionary, transpose_b=True) @ dictionary

    def step(move: tf.Tensor) -> tf.Tensor:
        point = start + move
        logs, pulls = (
            tf.stack(parts, axis=1)
            for parts in zip(*(_term(point, a, sigma) for a in atoms), strict=True)
        )
        rival = tf.argmax(tf.where(own > 0, -np.inf, logs), axis=1)
        signs = own - tf.one_hot(rival, len(atoms))
        if not braked:
            return step_size * along_dictionary(
                tf.einsum("nc,ncd->nd", signs * tf.exp(logs), pulls)
            )
        gradient = tf.einsum("nc,ncd->nd", signs, pulls)
        direction = tf.math.l2_normalize(
            along_dictionary(tf.math.l2_normalize(gradient, axis=1)), axis=1
        )
        # Newton's step to the margin. It shrinks to nothing there, so the result hardly depends on rounding.
        left = margin - tf.reduce_sum(signs * logs, axis=1)
        length = tf.math.divide_no_nan(left, tf.reduce_sum(gradient * direction, axis=1))
        return direction * tf.clip_by_value(length, 0, STRIDE)[:, None]

    state = (0, tf.zeros_like(start))
    return tf.while_loop(
        lambda done, _: done < iterations, lambda done, move: (done + 1, move + step(move)), state
    )[1]


def _term(points: tf.Tensor, atoms: tf.Tensor, sigma: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """The logarithm of the mean kernel between each point and one class's atoms, and that logarithm's gradient."""
    logits = (
        tf.matmul(points, atoms, transpose_b=True) - tf.reduce_sum(atoms**2, axis=1) / 2
    ) / sigma**2
    top = tf.reduce_max(logits, axis=1, keepdims=True)
    weights = tf.exp(logits - top)
    log_mean = top[:, 0] + tf.math.log(tf.reduce_mean(weights, axis=1))
    centre = weights @ atoms / tf.reduce_sum(weights, axis=1, keepdims=True)
    return log_mean - tf.reduce_sum(points**2, axis=1) / (2 * sigma**2), (
        centre - points
    ) / sigma**2
