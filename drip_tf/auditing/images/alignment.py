"""Whether a release lines up with its raw images."""

import math

import numpy as np
from scipy.stats import binom

from drip_tf.errors import DripError

_PROBES, _DIRECTIONS, _THUMBNAIL = 500, 48, 16
_UNRELATED = (
    "The release looks unrelated to the raw images. If they are other images, or in another order, the low leak "
    "means nothing: audit the raw images that the release was made from, with --map if it has random names."
)


def check_alignment(raw: np.ndarray, release: np.ndarray) -> list[str]:
    """Refuse another count or shape, or images in another order. Return a warning if they look unrelated."""
    if raw.shape != release.shape:
        raise DripError(
            f"the raw images have the shape {raw.shape} and the release {release.shape}. "
            "An audit needs the images that the release was made from, one for one and at its size."
        )
    probes = np.random.default_rng(0).permutation(len(raw))[:_PROBES]
    before, after = _thumbnails(raw), _thumbnails(release[probes])
    # Whitened, since light and pose alone make any two photographs alike.
    _, spread, directions = np.linalg.svd(before[probes], full_matrices=False)
    kept = min(_DIRECTIONS, max(2, len(probes) // 4))
    whitener = directions[:kept].T / (spread[:kept] + 1e-3 * spread[0] + 1e-9)
    before, after = (_unit(rows @ whitener) for rows in (before, after))

    own = np.arange(len(probes)), probes
    usual = before[probes] @ before.T
    usual[usual > 0.999] = -1  # the image itself, and its copies
    found = after @ before.T
    closer = np.mean(found > found[own][:, None] + 1e-6, axis=1)
    moved = (found.max(axis=1) > np.quantile(usual.max(axis=1), 0.95) + 1e-6) & (
        closer > max(0.02, 1 / len(raw))
    )
    if moved.sum() > binom.isf(1e-6, len(probes), 0.05):
        raise DripError(
            f"about {moved.mean():.0%} of the released images match a raw image in another place, and not their own, "
            "so an audit would find a leak that is far too low. Put both in one order, or give the map with --map."
        )
    related = after.any() and closer.mean() < 0.5 - 3.5 / math.sqrt(12 * len(probes))
    return [] if related else [_UNRELATED]


def _thumbnails(images: np.ndarray) -> np.ndarray:
    small = images
    for axis in (1, 2):
        edges = np.unique(np.arange(_THUMBNAIL) * images.shape[axis] // _THUMBNAIL)
        small = np.add.reduceat(small, edges, axis=axis, dtype=np.float32)
    small = small.reshape(len(images), -1)
    return small - small.mean(axis=0, dtype=np.float64)


def _unit(rows: np.ndarray) -> np.ndarray:
    return (rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-12)).astype(np.float32)
