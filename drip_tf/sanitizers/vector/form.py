"""What all training vectors have in common, and so a release has too: a length, and a grid."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from drip_tf.errors import DripError

_SAME_LENGTH = 0.02  # quantising moves a length by about this share
_UNIT = 0.002  # as far from 1 as float16 leaves a unit vector
_BLOCK = 10_000  # vectors


@dataclass(frozen=True)
class VectorForm:
    """`length` is 0 if lengths vary. With a `step`, values lie on a grid from `low` to `high`."""

    length: float = 0.0
    step: float = 0.0
    low: float = 0.0
    high: float = 0.0

    @classmethod
    def of(cls, vectors: np.ndarray) -> Self:
        """None of `vectors` is zero."""
        lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors, dtype="float64"))
        length = float(np.median(lengths))
        if np.abs(lengths - length).max() > _SAME_LENGTH * length:
            length = 0.0
        elif abs(length - 1) < _UNIT:
            length = 1.0
        low = float(vectors.min())
        high = float(vectors.max())
        blocks = [vectors[start : start + _BLOCK] for start in range(0, len(vectors), _BLOCK)]
        if all(((block == low) | (block == high)).all() for block in blocks):
            return cls(0.0, high - low, low, high)
        if all((block % 1 == 0).all() for block in blocks):
            return cls(length, 1.0, low, high)
        return cls(length)

    def conform(self, release: np.ndarray, given: np.dtype) -> np.ndarray:
        """Floats, which it may overwrite, as a release of vectors of the `given` type."""
        if self.length:
            lengths = np.sqrt(np.einsum("ij,ij->i", release, release))
            release *= (self.length / np.where(lengths > 0, lengths, self.length))[:, None]
        if self.step:
            steps = np.rint((release.clip(self.low, self.high) - self.low) / self.step)
            release = self.low + self.step * steps
        dtype = self.type_for(given)
        if dtype.kind in "iu":
            release = release.clip(np.iinfo(dtype).min, np.iinfo(dtype).max)
        try:
            with np.errstate(over="raise"):
                release = release.astype(dtype, copy=False)
        except FloatingPointError:
            raise DripError(f"the release overflows {dtype}. Use a wider type.") from None
        return release

    def type_for(self, given: np.dtype) -> np.dtype:
        """Whole numbers stay so, unless the model was fitted on fractions."""
        is_whole = self.step > 0 and self.step % 1 == self.low % 1 == 0
        return given if given.kind == "f" or is_whole else np.dtype("float64")
