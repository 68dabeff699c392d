"""Embeddings, as callers hand them over."""

from typing import Any

import numpy as np
from scipy.sparse import issparse

from drip_tf.errors import DripError
from drip_tf.limits import MAX_COLUMNS
from drip_tf.names import listing

_PROBED = 5000  # vectors
# Bytes that are numbers bunch in the middle of their range. Even ones have a spread of 74.
_WIDEST_BYTES = 62
_UNEVEN_LAST_BIT = 0.01  # the mean square of its share's distance from a half, beyond chance


def check_vectors(
    values: Any,
    source: str = "the data",
    *,
    width: int | None = None,
    keep_type: bool = False,
    first_row: int = 0,
) -> np.ndarray:
    """Return (rows, dimensions) finite floats, of the type that they came in if that is one.

    With `keep_type`, whole numbers and booleans stay as they are too.
    """
    try:
        vectors = np.asarray(values.toarray() if issparse(values) else values)
        if vectors.dtype.kind not in "fiubO":
            raise TypeError(vectors.dtype)
        if vectors.dtype.kind not in ("fiub" if keep_type else "f"):
            vectors = vectors.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise DripError(
            f"{source} must hold real numbers, in rows of one length. Pass labels apart."
        ) from error
    if vectors.ndim != 2:
        raise DripError(
            f"{source} has the shape {vectors.shape}, but vectors are (rows, dimensions). "
            "Give a single vector as x.reshape(1, -1)."
        )
    if width is not None and vectors.shape[1] != width:
        raise DripError(
            f"{source} has {vectors.shape[1]} dimensions, but {width} are expected. "
            "Use vectors of the embedding model that the training vectors came from."
        )
    if not 1 <= vectors.shape[1] <= MAX_COLUMNS:
        raise DripError(
            f"{source} has {vectors.shape[1]:,} dimensions, and DRIP takes 1 to {MAX_COLUMNS:,}. "
            "Give one vector in each row, and reduce wider ones by PCA."
        )
    if len(broken := _not_finite(vectors)):
        raise DripError(
            f"{source} has NaN or infinity in {len(broken):,} of {len(vectors):,} rows "
            f"(counting from 0: {listing(first_row + broken, most=5)}). "
            "Remove those rows, or compute them again."
        )
    return vectors


def _not_finite(vectors: np.ndarray) -> np.ndarray:
    """The numbers of such rows. Block by block, it needs no mask of the array's size."""
    starts = range(0, len(vectors), _PROBED)
    if all(np.isfinite(vectors[start : start + _PROBED]).all() for start in starts):
        return np.empty(0, int)
    return np.flatnonzero(~(np.isfinite(vectors.min(axis=1)) & np.isfinite(vectors.max(axis=1))))


def check_not_packed(vectors: np.ndarray) -> None:
    """Read as numbers, packed bits would mean little to a sanitizer and to an attacker."""
    if vectors.dtype not in (np.int8, np.uint8) or np.ptp(vectors[:_PROBED].astype(int)) < 128:
        return
    sample = vectors[:_PROBED].astype(int)
    # Clipping and rectifying pile numbers up at a column's ends, and those say nothing.
    inner = (sample > sample.min(axis=0)) & (sample < sample.max(axis=0)) & (sample != 0)
    counts = np.maximum(inner.sum(axis=0), 1)
    uneven = (np.sum((sample % 2 - 0.5) * inner, axis=0) / counts) ** 2 - 0.25 / counts
    if np.median(sample.std(axis=0)) > _WIDEST_BYTES or uneven.mean() > _UNEVEN_LAST_BIT:
        unsigned = "x" if vectors.dtype == np.uint8 else '(x.astype(int) + 128).astype("uint8")'
        raise DripError(
            f"these {vectors.dtype} vectors could be bits, packed eight to a byte. If they are, "
            f"give numpy.unpackbits({unsigned}, axis=1), and pack the release again with "
            'numpy.packbits. If each byte is a number, give x.astype("int16").'
        )


def as_floats(vectors: np.ndarray, least: str) -> np.ndarray:
    """In the float type `least`, or a wider one where theirs needs it."""
    return vectors.astype(np.result_type(vectors.dtype, least), copy=False)


def unit(vectors: np.ndarray) -> np.ndarray:
    """Rows of length 1, in float64. A zero vector stays zero."""
    vectors = np.asarray(vectors, dtype=np.float64)
    length = np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors / np.where(length > 0, length, 1)
