"""The Gaussian kernel that MMD, HSIC and kernel maximal correlation share."""

from drip_tf.backend import tf


def bandwidth(rows: tf.Tensor, sigma: float | None) -> tf.Tensor:
    """σ². Without a `sigma` it is the total variance of `rows`, so that shrinking the data hides nothing."""
    if sigma is not None:
        return tf.constant(sigma**2, rows.dtype)
    return tf.reduce_sum(tf.math.reduce_variance(rows, axis=0)) + 1e-12


def gram(left: tf.Tensor, right: tf.Tensor, variance: tf.Tensor) -> tf.Tensor:
    """exp(−‖l − r‖² / 2σ²) for every pair of an (M, d) and an (N, d) row."""
    origin, scale = tf.stop_gradient(tf.reduce_mean(right, axis=0)), tf.math.rsqrt(variance)
    left, right = (left - origin) * scale, (right - origin) * scale

    def half_square(rows: tf.Tensor) -> tf.Tensor:
        return -0.5 * tf.reduce_sum(tf.square(rows), axis=1, keepdims=True)

    # Two more columns put the whole exponent into one matrix product, which spares passes over M × N values.
    left = tf.concat([left, half_square(left), tf.ones_like(left[:, :1])], axis=1)
    right = tf.concat([right, tf.ones_like(right[:, :1]), half_square(right)], axis=1)
    return tf.exp(tf.matmul(left, right, transpose_b=True))


def centred(values: tf.Tensor) -> tf.Tensor:
    """H·values, with H the centring matrix."""
    return values - tf.reduce_mean(values, axis=0, keepdims=True)


def doubly_centred(matrix: tf.Tensor) -> tf.Tensor:
    """H·K·H for a symmetric K."""
    means = tf.reduce_mean(matrix, axis=0, keepdims=True)
    return matrix - (means - tf.reduce_mean(means)) - tf.transpose(means)
