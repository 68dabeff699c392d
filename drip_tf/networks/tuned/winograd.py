"""Winograd's convolution (Lavin and Gray, 2016).

A 4 × 4 tile under a 4 × 4 kernel takes 49 products in place of 256. Tile and kernel are read as
polynomials, multiplied at 7 × 7 points, and read back.
"""

import math

import numpy as np

from drip_tf.backend import tf

_TILE = 4
_KERNEL = 4
_POINTS = _TILE + _KERNEL - 1
_FINITE_POINTS = (0, 1, -1, 2, -2, 0.5)  # small numbers, whose powers round least


def convolve(maps: tf.Tensor, kernel: tf.Tensor) -> tf.Tensor:
    """`tf.nn.conv2d(maps, kernel, 1, "SAME")` for a 4 × 4 kernel.

    It is made of matrix products, so its gradients are quicker too.
    """
    height, width, channels = maps.shape[1:]
    filters = kernel.shape[-1]
    rows_in, rows_out = _transforms(height)
    columns_in, columns_out = _transforms(width)
    tiles_down = len(rows_in) // _POINTS
    tiles_across = len(columns_in) // _POINTS

    # The kernel at the points: (point, channel, filter)
    kernel_in = np.kron(_values(_KERNEL), _values(_KERNEL)).astype("float32")
    weights = tf.matmul(kernel_in, tf.reshape(kernel, (-1, channels * filters)))
    weights = tf.reshape(weights, (-1, channels, filters))

    # The tiles of all images at the points: (point, tile, channel)
    x = tf.matmul(rows_in, tf.reshape(maps, (-1, height, width * channels)))
    x = tf.matmul(columns_in, tf.reshape(x, (-1, width, channels)))
    x = tf.reshape(x, (-1, _POINTS, tiles_down, _POINTS, tiles_across * channels))
    x = tf.transpose(x, (1, 3, 0, 2, 4))
    x = tf.reshape(x, (_POINTS**2, -1, channels))

    x = x @ weights

    # Back to pixels: (image, row, column, filter)
    x = tf.reshape(x, (_POINTS, _POINTS, -1, tiles_down, tiles_across * filters))
    x = tf.transpose(x, (2, 0, 3, 1, 4))
    x = tf.matmul(columns_out, tf.reshape(x, (-1, _POINTS * tiles_across, filters)))
    x = tf.matmul(rows_out, tf.reshape(x, (-1, _POINTS * tiles_down, width * filters)))
    return tf.reshape(x, (-1, height, width, filters))


def _values(coefficients: int) -> np.ndarray:
    """From a polynomial's coefficients to its values at the finite points and at infinity."""
    at_finite_points = np.vander(_FINITE_POINTS, coefficients, increasing=True)
    at_infinity = np.eye(coefficients)[-1]
    return np.vstack([at_finite_points, at_infinity])


def _transforms(side: int) -> tuple[np.ndarray, np.ndarray]:
    """Along one axis: from pixels to (point, tile), and from there to the output's pixels."""
    tiles = math.ceil(side / _TILE)
    into = np.zeros((_POINTS, tiles, tiles * _TILE + _KERNEL - 1), "float32")
    back = np.zeros((tiles * _TILE, _POINTS, tiles), "float32")
    for tile, first in enumerate(range(0, side, _TILE)):
        into[:, tile, first : first + _POINTS] = np.linalg.inv(_values(_POINTS)).T
        back[first : first + _TILE, :, tile] = _values(_TILE).T
    # The padding is zero, so its columns are left out.
    padding = (_KERNEL - 1) // 2
    into = into[:, :, padding : padding + side]
    return into.reshape(-1, side), back[:side].reshape(side, -1)
