"""A quick hash of rows of floats. It is no secret, and keyed releases rest on it staying as is."""

from collections.abc import Iterable

import numpy as np


def hash_rows(columns: Iterable[np.ndarray]) -> np.ndarray:
    """64 bits for each row of these float64 columns."""
    # NaN and zero each have several bit patterns, which must hash alike.
    canonical = np.nan_to_num(list(columns), nan=np.pi) + 0.0
    bits = np.zeros(1, dtype="uint64")
    for cells in canonical.view("uint64"):
        bits = mix(bits ^ cells)
    return bits


def mix(bits: np.ndarray) -> np.ndarray:
    """The finalizer of SplitMix64, under which every bit moves all others."""
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB
    return bits ^ (bits >> 31)
