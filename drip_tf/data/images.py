"""Images and their labels, as callers hand them over."""

from typing import Any

import numpy as np

from drip_tf.data.labels import Label
from drip_tf.errors import DripError

SMALLEST_SIDE = 8
LARGEST_SIDE = 256
MOST_CLASSES = 100  # of a label
_ROUNDING = 1e-4  # by which a float image may overshoot its range
_MIRROR_GRID = 16  # pixels of a side that are compared with their mirror image
_SIDED = 0.2  # the correlation from which a label counts as depending on left and right


def as_pixels(images: Any, name: str = "the images") -> np.ndarray:
    """uint8 (N, H, W, C), from grey or colour images that are 8-bit, 16-bit or floats in [0, 1]."""
    try:
        array = np.asarray(images)
    except ValueError as error:
        raise DripError(
            f"{name} differ in size. Resize them to one, or read them from a folder."
        ) from error
    pixels = array[..., None] if array.ndim == 3 else array
    if pixels.ndim != 4 or pixels.shape[3] not in (1, 3) or pixels.dtype.kind not in "uif":
        raise DripError(
            f"{name} must be numbers of shape (images, height, width), or (images, height, width, "
            f"1 or 3), not {array.dtype} of shape {array.shape}. For one image, pass image[None]."
        )
    height, width = pixels.shape[1:3]
    if min(height, width) < SMALLEST_SIDE or max(height, width) > LARGEST_SIDE:
        raise DripError(
            f"{name} are {width} × {height} pixels, and each side must have {SMALLEST_SIDE} to "
            f"{LARGEST_SIDE}. Resize them, or for one colour image, pass image[None]."
        )
    if pixels.dtype == np.uint8 or not pixels.size:
        return pixels.astype(np.uint8, copy=False)
    return _as_bytes(pixels, name)


def _as_bytes(pixels: np.ndarray, name: str) -> np.ndarray:
    white = white_level(pixels.dtype)
    low = pixels.min()
    high = pixels.max()
    in_range = -_ROUNDING <= low <= high <= white + _ROUNDING
    really_8_bit = pixels.dtype == np.uint16 and 0 < high < 256
    if not in_range or really_8_bit:
        raise DripError(
            f"{name} run from {low:g} to {high:g}, but as {pixels.dtype} they should run from 0 to "
            f"{white}. Convert them to uint8 from 0 to 255, or to floats from 0 to 1."
        )
    return np.rint(pixels * np.float32(255 / white)).astype(np.uint8)


def white_level(dtype: np.dtype) -> int:
    if dtype.kind == "f":
        return 1
    return 65535 if dtype == np.uint16 else 255


def shaped_like(pixels: np.ndarray, like: np.ndarray) -> np.ndarray:
    """The inverse of `as_pixels`: any number of 8-bit images, in the shape and type of `like`."""
    if like.dtype.kind == "f":
        pixels = pixels.astype(like.dtype) / 255
    elif like.dtype != np.uint8:
        pixels = pixels.astype(np.int32) * (white_level(like.dtype) // 255)
    return pixels.astype(like.dtype, copy=False).reshape(len(pixels), *like.shape[1:])


def targets(label: Label) -> np.ndarray:
    """Known values as the image models take them: class numbers, or floats for a number."""
    return label.values.astype(np.float32 if label.classes is None else np.int32)


def mirror_keeps(images: np.ndarray, labels: np.ndarray) -> bool:
    """Whether mirror images may join the training set: true of a face's age, false of its pose.

    A direction in what mirroring changes is learned on the even rows, and must not predict the
    odd rows' labels.
    """
    step = max(1, min(images.shape[1:3]) // _MIRROR_GRID)
    mirrored = images[:, :, ::-1]
    sided = images[:, ::step, ::step] - mirrored[:, ::step, ::step].astype(np.float32)
    sided = sided.reshape(len(images), -1)
    number = labels.dtype.kind == "f"
    truth = labels[:, None] if number else labels[:, None] == np.unique(labels)
    truth = truth - truth.mean(axis=0)
    directions = sided[::2].T @ truth[::2]
    guesses = sided[1::2] @ directions
    guesses -= guesses.mean(axis=0)
    spread = np.linalg.norm(guesses, axis=0) * np.linalg.norm(truth[1::2], axis=0) + 1e-9
    correlations = (guesses * truth[1::2]).sum(axis=0) / spread
    return bool(correlations.max() < _SIDED)


def finer_levels(images: Any) -> np.ndarray | None:
    """What `as_pixels` rounds away, as images of its own. None if that is nothing."""
    array = np.asarray(images)
    if array.dtype.kind != "f" and array.dtype != np.uint16:
        return None
    levels = array.reshape(*array.shape[:3], -1) * np.float32(255 / white_level(array.dtype))
    rest = levels - np.rint(levels)
    # Dividing by 255 leaves errors of its own, which tell only what the 256 levels do.
    rounding = 255 * 4 * np.finfo(np.result_type(array.dtype, np.float32)).eps
    if array.dtype == np.float16 or np.abs(rest).max(initial=0) <= rounding:
        return None
    return np.rint(127.5 + 127.5 * rest / np.abs(rest).max()).astype(np.uint8)
