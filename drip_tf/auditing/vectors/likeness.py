"""How like their raw vectors the released ones are."""

import numpy as np

from drip_tf.data.vectors import unit

_NEIGHBOURS = 10
_MOST_COMPARED = 2000


def likeness(raw: np.ndarray, release: np.ndarray) -> dict[str, float]:
    """Embeddings share a large mean, which a plain cosine credits to any release."""
    mean = raw.mean(axis=0, dtype="float64")
    before = unit(raw - mean)
    after = unit(release - mean)
    compared = np.random.default_rng(0).permutation(len(raw))[:_MOST_COMPARED]
    kept = _neighbours(before[compared]) & _neighbours(after[compared])
    return {
        "centred_cosine": float(np.sum(before * after, axis=1).mean()),
        "neighbours_kept": float(kept.sum(axis=1).mean() / _count(len(compared))),
        "cosine": float(np.sum(unit(raw) * unit(release), axis=1).mean()),
    }


def _neighbours(directions: np.ndarray) -> np.ndarray:
    """(vectors, vectors): whether the second is among the first one's nearest."""
    distances = -directions @ directions.T
    np.fill_diagonal(distances, np.inf)
    nearest = np.argsort(distances, axis=1, kind="stable")[:, : _count(len(directions))]
    is_near = np.zeros(distances.shape, dtype=bool)
    np.put_along_axis(is_near, nearest, True, axis=1)
    return is_near


def _count(vectors: int) -> int:
    return max(min(_NEIGHBOURS, vectors - 1), 1)
