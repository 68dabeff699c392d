"""The ascent of eq. 18, for a block of vectors at once, compiled."""

from collections.abc import Sequence

import numpy as np

from drip_tf.backend import supports_xla, tf

# Every block is padded to this, so that there is one compilation and a row's sums never vary.
BLOCK = 128
STRIDE = 0.1  # the longest step, in spreads


def climb(
    starts: np.ndarray,
    targets: np.ndarray,
    atoms_by_class: Sequence[np.ndarray],
    *,
    sigma: float,
    margin: float,
    step_size: float,
    iterations: int,
) -> np.ndarray:
    """Dθ for each row of `starts`, towards its class in `targets`. `mmd.Ascent` has the terms."""
    # As tensors, so that other values need no new compilation.
    constants = {
        "atoms": [tf.constant(atoms) for atoms in atoms_by_class],
        "sigma": tf.constant(float(sigma), "float32"),
        "margin": tf.constant(float(margin), "float32"),
        "step_size": tf.constant(float(step_size), "float32"),
        "iterations": tf.constant(int(iterations)),
    }
    moves = np.empty(starts.shape)
    for first in range(0, len(starts), BLOCK):
        rows = np.minimum(np.arange(first, first + BLOCK), len(starts) - 1)
        start = tf.constant(starts[rows], "float32")
        target = tf.constant(targets[rows])
        moves[rows] = _climb(start, target, **constants, braked=not step_size).numpy()
    return moves


@tf.function(jit_compile=supports_xla(), autograph=False, reduce_retracing=True)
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
    dictionary = tf.concat(atoms, axis=0)
    own = tf.one_hot(target, len(atoms))

    def along_dictionary(gradient: tf.Tensor) -> tf.Tensor:
        """A step of θ by Dᵀ∇ moves x by D Dᵀ∇, so θ itself need not be kept."""
        return tf.matmul(gradient, dictionary, transpose_b=True) @ dictionary

    def step(move: tf.Tensor) -> tf.Tensor:
        point = start + move
        terms = [_term(point, members, sigma) for members in atoms]
        logs = tf.stack([log for log, _ in terms], axis=1)  # (rows, classes)
        pulls = tf.stack([pull for _, pull in terms], axis=1)  # (rows, classes, d)
        rival = tf.argmax(tf.where(own > 0, -np.inf, logs), axis=1)
        signs = own - tf.one_hot(rival, len(atoms))
        if not braked:
            gradient = tf.einsum("nc,ncd->nd", signs * tf.exp(logs), pulls)
            return step_size * along_dictionary(gradient)
        gradient = tf.einsum("nc,ncd->nd", signs, pulls)
        direction = along_dictionary(tf.math.l2_normalize(gradient, axis=1))
        direction = tf.math.l2_normalize(direction, axis=1)
        # Newton's step to the margin. It shrinks to nothing there, so rounding hardly matters.
        left = margin - tf.reduce_sum(signs * logs, axis=1)
        slope = tf.reduce_sum(gradient * direction, axis=1)
        length = tf.clip_by_value(tf.math.divide_no_nan(left, slope), 0, STRIDE)
        return direction * length[:, None]

    _, move = tf.while_loop(
        cond=lambda done, move: done < iterations,
        body=lambda done, move: (done + 1, move + step(move)),
        loop_vars=(0, tf.zeros_like(start)),
    )
    return move


def _term(points: tf.Tensor, atoms: tf.Tensor, sigma: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """The logarithm of the mean kernel between each point and a class's atoms, and its gradient."""
    # −‖x − a‖² / 2 is x·a − ‖a‖² / 2 − ‖x‖² / 2, and the last part is the same for every atom.
    products = tf.matmul(points, atoms, transpose_b=True)
    logits = (products - tf.reduce_sum(atoms**2, axis=1) / 2) / sigma**2
    shared = tf.reduce_sum(points**2, axis=1) / (2 * sigma**2)
    top = tf.reduce_max(logits, axis=1, keepdims=True)
    weights = tf.exp(logits - top)
    log_mean = top[:, 0] + tf.math.log(tf.reduce_mean(weights, axis=1))
    centre = weights @ atoms / tf.reduce_sum(weights, axis=1, keepdims=True)
    return log_mean - shared, (centre - points) / sigma**2
