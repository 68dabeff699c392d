"""Embeddings, as callers hand them over."""

from typing import Any

import numpy as np
from scipy.sparse import issparse

from drip_tf.errors import DripError
from drip_tf.limits import MAX_COLUMNS
from drip_tf.names import listing


def check_vectors(values: Any, source: str = "the data", *, width: int | None = None) -> np.ndarray:
    """Return (rows, dimensions) finite floats, of the type that they came in if that is one."""
    try:
        vectors = np.asarray(values.toarray() if issparse(values) else values)
        if vectors.dtype.kind not in "fiubO":
            raise TypeError(vectors.dtype)
        vectors = vectors if vectors.dtype.kind == "f" else vectors.astype(np.float64)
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
    # A row's extremes are finite only if all of it is, and they need no mask of the array's size.
    broken = np.flatnonzero(~(np.isfinite(vectors.min(axis=1)) & np.isfinite(vectors.max(axis=1))))
    if len(broken):
        raise DripError(
            f"{source} has NaN or infinity in {len(broken):,} of {len(vectors):,} rows "
            f"(counting from 0: {listing(broken, most=5)}). "
            "Remove those rows, or compute them again."
        )
    return vectors


def unit(vectors: np.ndarray) -> np.ndarray:
    """Rows of length 1, in float64. A zero vector stays zero."""
    vectors = np.asarray(vectors, dtype=np.float64)
    length = np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors / np.where(length > 0, length, 1)
