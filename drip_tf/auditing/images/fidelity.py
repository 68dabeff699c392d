"""How much of the raw images a release keeps. All take uint8 (N, H, W, C) arrays, row for row."""

import math

import numpy as np
from scipy import linalg, ndimage

_MOST_VALUES = 4096  # of one image, when all pairs are compared
_BLOCK = 512  # images whose distances to all raw ones are held at a time
_PEAK = 255
_ROUNDING_ERROR = 1 / 12  # the mean squared error of rounding to whole numbers


def psnr(raw: np.ndarray, sanitized: np.ndarray) -> float:
    """Mean peak signal-to-noise ratio in dB.

    An unchanged image counts as 58.9 dB, the error of 8-bit rounding.
    """
    errors = []
    for before, after in zip(raw, sanitized, strict=True):
        errors.append(np.mean((before.astype(np.float32) - after) ** 2))
    ratios = _PEAK**2 / np.maximum(errors, _ROUNDING_ERROR)
    return float(np.mean(10 * np.log10(ratios)))


def nearest_raw(raw: np.ndarray, sanitized: np.ndarray) -> np.ndarray:
    """For each sanitized image, the row of the raw one with the nearest pixels.

    Its own row wins a tie.
    """
    step = math.ceil(math.sqrt(raw[0].size / _MOST_VALUES))
    gallery = _pixel_rows(raw, step)
    squared_lengths = np.einsum("ij,ij->i", gallery, gallery)
    nearest = []
    for start in range(0, len(raw), _BLOCK):
        probes = _pixel_rows(sanitized[start : start + _BLOCK], step)
        # A probe's own squared length is left out, since it is the same for every raw image.
        distances = squared_lengths - 2 * probes @ gallery.T
        rows = np.arange(len(probes))
        distances[rows, start + rows] -= 0.5  # too little to overturn anything but a tie
        nearest.append(distances.argmin(axis=1))
    return np.concatenate(nearest)


def _pixel_rows(images: np.ndarray, step: int) -> np.ndarray:
    """Every `step`th pixel. Whole numbers in float64 make distances exact, and so ties too."""
    return images[:, ::step, ::step].reshape(len(images), -1).astype(np.float64)


def match_rate(raw: np.ndarray, sanitized: np.ndarray) -> float:
    """The share of sanitized images whose nearest raw image is their own. Chance is 1 / N."""
    return float(np.mean(nearest_raw(raw, sanitized) == np.arange(len(raw))))


def sharpness(raw: np.ndarray, sanitized: np.ndarray) -> float:
    """The release's detail over that of the raw images: under 1 is blur, and over 1 is grain."""
    return _detail(sanitized) / max(_detail(raw), 1e-9)


def _detail(images: np.ndarray) -> float:
    """The mean absolute Laplacian of the grey images."""
    laplacians = (ndimage.laplace(image.mean(axis=-1)) for image in images)
    return float(np.mean([np.abs(laplacian).mean() for laplacian in laplacians]))


def frechet_distance(first: np.ndarray, second: np.ndarray) -> float:
    """Squared Fréchet distance between Gaussians fitted to two (N, d) sets of features.

    It is |μa − μb|² + tr Σa + tr Σb − 2 tr (Σa Σb)^½ (Heusel et al., 2017).
    """
    mean_shift = np.sum((first.mean(axis=0) - second.mean(axis=0)) ** 2)
    a = _covariance_factor(first)
    b = _covariance_factor(second)
    # tr (Σa Σb)^½ is the nuclear norm of a bᵀ, which needs no matrix square root. The triangles
    # of a and b have the same norm in a smaller product.
    _, a_triangle = linalg.qr(a, mode="economic")
    _, b_triangle = linalg.qr(b, mode="economic")
    root_trace = linalg.svdvals(a_triangle @ b_triangle.T).sum()
    distance = float(mean_shift + np.sum(a**2) + np.sum(b**2) - 2 * root_trace)
    return max(0.0, distance)  # rounding can take equal sets below 0


def _covariance_factor(features: np.ndarray) -> np.ndarray:
    """The matrix a for which aᵀa is the features' covariance."""
    centred = features - features.mean(axis=0, dtype=np.float64)
    return centred / math.sqrt(len(features) - 1)
