"""Whether a release lines up with its raw images."""

import numpy as np

from drip_tf.auditing.probes import (
    USUAL_QUANTILE,
    put_in_order,
    resemble_their_own,
    too_many_matches,
)
from drip_tf.data.vectors import unit
from drip_tf.errors import DripError

_PROBES = 500  # released images that are compared with every raw one
_THUMBNAIL = 16  # pixels a side: coarse enough to survive a sanitizer's blur and grain
_MOST_DIRECTIONS = 48
_PROBES_PER_DIRECTION = 4  # with more directions, whitening would make all images look alike
_DAMPING = 1e-3  # of the largest spread: keeps whitening from blowing up noise

_COPY_COSINE = 0.999
_ROUNDING = 1e-6  # of a cosine in float32
_OWN_IMAGE_SHARE = 0.02  # a probe whose own raw image is among the closest 2% has not moved

_UNRELATED = (
    "The release looks unrelated to the raw images. If they are other images, or in another "
    "order, the low leak means nothing: audit the raw images that the release was made from, "
    "in its order."
)


def check_alignment(raw: np.ndarray, release: np.ndarray) -> list[str]:
    """Refuse another count, shape or order. Return a warning if the images look unrelated."""
    if raw.shape != release.shape:
        raise DripError(
            f"the raw images have the shape {raw.shape} and the release {release.shape}. "
            "An audit needs the images that the release was made from, one for one and at its size."
        )
    probes = np.random.default_rng(0).permutation(len(raw))[:_PROBES]
    small = thumbnails(raw)
    whitener = _whitener(small[probes])
    gallery = unit(small @ whitener)
    released = unit(thumbnails(release[probes]) @ whitener)

    cosines = released @ gallery.T
    to_own = cosines[np.arange(len(probes)), probes]
    share_closer = np.mean(cosines > to_own[:, None] + _ROUNDING, axis=1)
    is_clear = cosines.max(axis=1) > _usual_best_cosine(gallery, probes) + _ROUNDING
    far_from_own = share_closer > max(_OWN_IMAGE_SHARE, 1 / len(raw))
    moved = is_clear & far_from_own
    if too_many_matches(moved):
        raise DripError(
            f"about {moved.mean():.0%} of the released images match a raw image in another place, "
            "and not their own, so an audit would find a leak that is far too low. "
            f"{put_in_order()}"
        )
    all_alike = not released.any()
    return [_UNRELATED] if all_alike or not resemble_their_own(share_closer) else []


def thumbnails(images: np.ndarray) -> np.ndarray:
    """(images, values): sums over blocks of pixels, less their mean over the images."""
    small = images
    for axis in (1, 2):
        block_starts = np.unique(np.arange(_THUMBNAIL) * images.shape[axis] // _THUMBNAIL)
        small = np.add.reduceat(small, block_starts, axis=axis, dtype=np.float32)
    small = small.reshape(len(images), -1)
    return small - small.mean(axis=0, dtype=np.float64)


def _whitener(small: np.ndarray) -> np.ndarray:
    """Evens out the main directions, since light and pose alone make any two photographs alike."""
    _, spread, directions = np.linalg.svd(small, full_matrices=False)
    kept = int(np.clip(len(small) // _PROBES_PER_DIRECTION, 2, _MOST_DIRECTIONS))
    damped_spread = spread[:kept] + _DAMPING * spread[0] + 1e-9
    return directions[:kept].T / damped_spread


def _usual_best_cosine(gallery: np.ndarray, probes: np.ndarray) -> float:
    """How close a raw image seldom gets to another, leaving out itself and its copies."""
    cosines = gallery[probes] @ gallery.T
    cosines[cosines > _COPY_COSINE] = -1
    return np.quantile(cosines.max(axis=1), USUAL_QUANTILE)
