"""Whether a release's vectors line up with the raw ones. If they do not, any release looks private."""

import numpy as np

from drip_tf.errors import DripError
from drip_tf.records.vectors import unit

_PROBES, _DIRECTIONS, _BLOCK = 1000, 64, 20_000
_MOST_DISPLACED = 0.1
UNRELATED = (
    "The release looks unrelated to the raw vectors. If its rows are in another order, the leak here means nothing: "
    "audit it in the raw order."
)


def check_alignment(raw: np.ndarray, release: np.ndarray) -> list[str]:
    """Refuse another number of rows, or the same rows in another order. Return a warning if they look unrelated."""
    if len(raw) != len(release):
        raise DripError(
            f"the release has {len(release):,} rows and the raw data {len(raw):,}. "
            "An audit needs the same rows, in the same order."
        )
    generator = np.random.default_rng(0)
    probes = generator.permutation(len(raw))[:_PROBES]
    before, after = (
        rows - rows.mean(axis=0)
        for rows in (raw[probes].astype(float), release[probes].astype(float))
    )
    if len(probes) < 3 or not np.ptp(before, axis=0).any() or not np.ptp(after, axis=0).any():
        return [UNRELATED]
    displaced = _displaced(raw, probes, after, generator) if raw.shape == release.shape else 0.0
    if displaced > _MOST_DISPLACED:
        raise DripError(
            f"about {displaced:.0%} of the release's vectors match a raw vector in another row, and not their own. "
            "Put the release in the raw order, with --map if it was shuffled."
        )
    pairs = np.triu_indices(len(probes), 1)
    similar = [(rows @ rows.T)[pairs] for rows in (unit(before), unit(after))]
    # Centring alone makes rows of small sets look a little alike, and chance does the rest.
    related = all(np.ptp(values) > 0 for values in similar) and np.corrcoef(*similar)[
        0, 1
    ] > 0.01 + 5 / len(probes)
    return [] if related else [UNRELATED]


def _displaced(
    raw: np.ndarray, probes: np.ndarray, after: np.ndarray, generator: np.random.Generator
) -> float:
    """The share of released rows that are far closer to another raw row than chance allows, and not to their own.

    Both sides are whitened in the release's main directions, where a sanitizer's losses do not blur the match.
    """
    _, spread, directions = np.linalg.svd(after, full_matrices=False)
    # With many directions for few rows, whitening would make all rows look alike.
    directions = directions[spread > 1e-2 * spread[0]][
        : min(_DIRECTIONS, max(len(probes) // 4, 2))
    ].T
    centre = raw[probes].mean(axis=0, dtype=float)
    to_raw = directions @ _whitener((raw[probes] - centre) @ directions)
    released = unit(after @ directions @ _whitener(after @ directions))
    queries = np.vstack([released, unit(generator.normal(size=released.shape))]).astype(np.float32)
    best = np.full(len(queries), -1.0)
    for start in range(0, len(raw), _BLOCK):
        known = unit((raw[start : start + _BLOCK] - centre) @ to_raw).astype(np.float32)
        best = np.maximum(best, (queries @ known.T).max(axis=1))
    among = released @ unit((raw[probes] - centre) @ to_raw).T
    strange = np.diag(among) < np.quantile(among, 0.9, axis=1) - 1e-6
    matched = best[: len(probes)] > np.quantile(best[len(probes) :], 0.99) + 1e-6
    return float((strange & matched).mean())


def _whitener(rows: np.ndarray) -> np.ndarray:
    values, vectors = np.linalg.eigh(rows.T @ rows)
    return vectors / np.sqrt(np.maximum(values, 1e-9 * values[-1] + 1e-300)) @ vectors.T
