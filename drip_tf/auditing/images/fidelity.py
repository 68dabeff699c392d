"""How much of the raw images a release keeps. All take uint8 (N, H, W, C) arrays, row for row."""

import math

import numpy as np
from scipy import linalg, ndimage

_MOST_VALUES = 4096  # of one image, when all pairs are compared
_BLOCK = 512


def psnr(raw: np.ndarray, sanitized: np.ndarray) -> float:
    """Mean peak signal-to-noise ratio in dB. An unchanged image counts as 58.9 dB, the error of 8-bit rounding."""
    errors = np.array(
        [np.mean((a.astype(np.float32) - b) ** 2) for a, b in zip(raw, sanitized, strict=True)]
    )
    return float(np.mean(10 * np.log10(255**2 / np.maximum(errors, 1 / 12))))


def nearest_raw(raw: np.ndarray, sanitized: np.ndarray) -> np.ndarray:
    """For each sanitized image the row of the nearest raw one, in pixel distance. Its own row wins a tie."""
    step = math.ceil(math.sqrt(raw[0].size / _MOST_VALUES))
    # Whole numbers in float64 make the distances exact, and so the ties.
    gallery = raw[:, ::step, ::step].reshape(len(raw), -1).astype(np.float64)
    lengths = np.einsum("ij,ij->i", gallery, gallery)
    nearest = []
    for start in range(0, len(raw), _BLOCK):
        probes = (
            sanitized[start : start + _BLOCK, ::step, ::step]
            .reshape(-1, gallery.shape[1])
            .astype(np.float64)
        )
        distances = lengths - 2 * probes @ gallery.T
        rows = np.arange(len(probes))
        distances[rows, start + rows] -= 0.5
        nearest.append(distances.argmin(axis=1))
    return np.concatenate(nearest)


def match_rate(raw: np.ndarray, sanitized: np.ndarray) -> float:
    """The share of sanitized images whose nearest raw image is their own. Chance is 1 / N."""
    return float(np.mean(nearest_raw(raw, sanitized) == np.arange(len(raw))))


def sharpness(raw: np.ndarray, sanitized: np.ndarray) -> float:
    """The release's mean absolute Laplacian over that of the raw images: under 1 is blur, and over 1 is grain."""

    def detail(images: np.ndarray) -> float:
        return float(
            np.mean([np.abs(ndimage.laplace(image.mean(axis=-1))).mean() for image in images])
        )

    return detail(sanitized) / max(detail(raw), 1e-9)


def frechet_distance(first: np.ndarray, second: np.ndarray) -> float:
    """Squared Fréchet distance between the Gaussians fitted to two (N, d) sets of features (Heusel et al., 2017)."""
    a, b = (features - features.mean(axis=0, dtype=np.float64) for features in (first, second))
    a, b = a / math.sqrt(len(a) - 1), b / math.sqrt(len(b) - 1)
    # tr (Σa Σb)^½ is the nuclear norm of a bᵀ, which needs no matrix square root.
    left, right = (linalg.qr(rows, mode="economic")[1] for rows in (a, b))
    cross = linalg.svdvals(left @ right.T).sum()
    return float(
        np.sum((first.mean(axis=0) - second.mean(axis=0)) ** 2)
        + np.sum(a**2)
        + np.sum(b**2)
        - 2 * cross
    )
