"""Winograd's convolution (Lavin and Gray, 2016): 49 products for a 4 × 4 tile under a 4 × 4 kernel, in place of 256."""

import numpy as np

from drip_tf.backend import tf

_TILE = _KERNEL = 4
_POINTS = _TILE + _KERNEL - 1


def convolve(maps: tf.Tensor, kernel: tf.Tensor) -> tf.Tensor:
    """`tf.nn.conv2d(maps, kernel, 1, "SAME")` for a 4 × 4 kernel, as matrix products, which speed its gradients too."""
    (height, width, channels), filters = maps.shape[1:], kernel.shape[-1]
    (rows_in, rows_out), (columns_in, columns_out) = _transforms(height), _transforms(width)
    down, across = len(rows_in) // _POINTS, len(columns_in) // _POINTS
    at_points = np.kron(_values(_KERNEL), _values(_KERNEL)).astype("float32")
    weights = tf.matmul(at_points, tf.reshape(kernel, (-1, channels * filters)))

    x = tf.matmul(rows_in, tf.reshape(maps, (-1, height, width * channels)))
    x = tf.matmul(columns_in, tf.reshape(x, (-1, width, channels)))
    # One product for each of the 7 × 7 points, over all tiles of all images.
    x = tf.transpose(
        tf.reshape(x, (-1, _POINTS, down, _POINTS, across * channels)), (1, 3, 0, 2, 4)
    )
    x = tf.reshape(x, (_POINTS**2, -1, channels)) @ tf.reshape(weights, (-1, channels, filters))
    x = tf.transpose(tf.reshape(x, (_POINTS, _POINTS, -1, down, across * filters)), (2, 0, 3, 1, 4))
    x = tf.matmul(columns_out, tf.reshape(x, (-1, _POINTS * across, filters)))
    x = tf.matmul(rows_out, tf.reshape(x, (-1, _POINTS * down, width * filters)))
    return tf.reshape(x, (-1, height, width, filters))


def _values(coefficients: int) -> np.ndarray:
    """From a polynomial's coefficients to its values at six small numbers and at infinity."""
    powers = np.vander([0, 1, -1, 2, -2, 0.5], coefficients, increasing=True)
    return np.vstack([powers, np.eye(coefficients)[-1]])


def _transforms(side: int) -> tuple[np.ndarray, np.ndarray]:
    """Along one axis: from pixels to (point, tile), with the zero padding, and from there to the output's pixels."""
    tiles, padding = -(-side // _TILE), (_KERNEL - 1) // 2
    into = np.zeros((_POINTS, tiles, tiles * _TILE + _KERNEL - 1), "float32")
    back = np.zeros((tiles * _TILE, _POINTS, tiles), "float32")
    for tile, first in enumerate(range(0, side, _TILE)):
        into[:, tile, first : first + _POINTS] = np.linalg.inv(_values(_POINTS)).T
        back[first : first + _TILE, :, tile] = _values(_TILE).T
    return into[:, :, padding : padding + side].reshape(-1, side), back[:side].reshape(side, -1)
