"""Our implementation of LEACE (Belrose et al., NeurIPS 2023), for a secret with two classes."""

from collections.abc import Callable

import numpy as np


def fit_leace(vectors: np.ndarray, secret: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """The least change that gives both classes one mean. `secret` is 0 or 1."""
    mean = vectors.mean(axis=0)
    centred = vectors - mean
    gap = centred.T @ secret
    reading = np.linalg.pinv(centred.T @ centred, rtol=1e-9, hermitian=True) @ gap
    return lambda given: given - np.outer((given - mean) @ reading, gap) / (gap @ reading)
