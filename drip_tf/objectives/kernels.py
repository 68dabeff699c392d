"""The Gaussian kernel that MMD, HSIC and kernel maximal correlation share."""

from drip_tf.backend import tf

_LEAST_VARIANCE = 1e-12  # for a batch of equal rows


def bandwidth(rows: tf.Tensor, sigma: float | None) -> tf.Tensor:
    """σ². By default it is the total variance of `rows`, so that shrinking them hides nothing."""
    if sigma is not None:
        return tf.constant(sigma**2, rows.dtype)
    return tf.reduce_sum(tf.math.reduce_variance(rows, axis=0)) + _LEAST_VARIANCE


def gram(left: tf.Tensor, right: tf.Tensor, variance: tf.Tensor) -> tf.Tensor:
    """exp(−‖l − r‖² / 2σ²) for every pair of an (M, d) and an (N, d) row."""
    # Far from the origin, the expanded square below would lose its digits.
    origin = tf.stop_gradient(tf.reduce_mean(right, axis=0))
    scale = tf.math.rsqrt(variance)
    left = (left - origin) * scale
    right = (right - origin) * scale

    def half_square(rows: tf.Tensor) -> tf.Tensor:
        return -0.5 * tf.reduce_sum(tf.square(rows), axis=1, keepdims=True)

    # Two more columns make the exponent one matrix product, and spare passes over M × N values.
    left = tf.concat([left, half_square(left), tf.ones_like(left[:, :1])], axis=1)
    right = tf.concat([right, tf.ones_like(right[:, :1]), half_square(right)], axis=1)
    return tf.exp(tf.matmul(left, right, transpose_b=True))


def mmd_between_classes(rows: tf.Tensor, inside: tf.Tensor, variance: tf.Tensor) -> tf.Tensor:
    """Squared MMD between the rows that a 0/1 column of `inside` marks and the rest, on average."""
    contrast = _shares(inside) - _shares(1 - inside)
    kernel = gram(rows, rows, variance)
    return tf.reduce_mean(tf.reduce_sum(contrast * (kernel @ contrast), axis=0))


def _shares(members: tf.Tensor) -> tf.Tensor:
    """Each row's weight in the mean of each class."""
    return tf.math.divide_no_nan(members, tf.reduce_sum(members, axis=0))


def centred(values: tf.Tensor) -> tf.Tensor:
    """H·values, with H the centring matrix."""
    return values - tf.reduce_mean(values, axis=0, keepdims=True)


def doubly_centred(matrix: tf.Tensor) -> tf.Tensor:
    """H·K·H for a symmetric K."""
    means = tf.reduce_mean(matrix, axis=0, keepdims=True)
    return matrix - (means - tf.reduce_mean(means)) - tf.transpose(means)
