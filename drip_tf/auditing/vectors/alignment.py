"""Whether a release's vectors line up with the raw ones. If not, any release looks private."""

import numpy as np

from drip_tf.auditing.probes import put_in_order
from drip_tf.data.vectors import unit
from drip_tf.errors import DripError

_PROBES = 1000  # released vectors that are compared with every raw one
_BLOCK = 20_000  # raw vectors that are compared at a time

_MOST_DIRECTIONS = 64
_PROBES_PER_DIRECTION = 4  # with more directions, whitening would make all rows look alike
_LEAST_SPREAD = 1e-2  # of the largest. A direction with less is one that the sanitizer removed.

# A probe is displaced if it matches a raw vector better than 99% of random directions do, while
# its own is not among its closest tenth. Chance displaces 1%, and ten times that is refused.
_CHANCE_QUANTILE = 0.99
_OWN_QUANTILE = 0.9
_MOST_DISPLACED = 0.1
_ROUNDING = 1e-6  # of a cosine in float32

# The correlation of raw and released cosines that unrelated rows reach: centring alone makes the
# rows of a small set look a little alike, and chance does the rest.
_CORRELATION_FROM_CENTRING = 5  # divided by the number of probes
_CORRELATION_BY_CHANCE = 0.01

UNRELATED = (
    "The release looks unrelated to the raw vectors. If its rows are in another order, "
    "the leak here means nothing: audit it in the raw order."
)


def check_alignment(raw: np.ndarray, release: np.ndarray) -> list[str]:
    """Refuse another number or order of rows. Return a warning if they look unrelated."""
    if len(raw) != len(release):
        raise DripError(
            f"the release has {len(release):,} rows and the raw data {len(raw):,}. "
            "An audit needs the same rows, in the same order."
        )
    generator = np.random.default_rng(0)
    probes = generator.permutation(len(raw))[:_PROBES]
    before = _centred(raw[probes])
    after = _centred(release[probes])
    if len(probes) < 3 or _all_alike(before) or _all_alike(after):
        return [UNRELATED]

    if raw.shape == release.shape:
        displaced = _share_displaced(raw, probes, after, generator)
        if displaced > _MOST_DISPLACED:
            raise DripError(
                f"about {displaced:.0%} of the release's vectors match a raw vector in another "
                f"row, and not their own. {put_in_order()}"
            )
    return [] if _similarities_agree(before, after) else [UNRELATED]


def _centred(rows: np.ndarray) -> np.ndarray:
    rows = rows.astype(float)
    return rows - rows.mean(axis=0)


def _all_alike(rows: np.ndarray) -> bool:
    return not np.ptp(rows, axis=0).any()


def _similarities_agree(before: np.ndarray, after: np.ndarray) -> bool:
    """Whether rows that were alike still are. This holds in any number of dimensions."""
    raw_cosines = _pair_cosines(before)
    released_cosines = _pair_cosines(after)
    if _all_alike(raw_cosines) or _all_alike(released_cosines):
        return False
    correlation = np.corrcoef(raw_cosines, released_cosines)[0, 1]
    return bool(correlation > _CORRELATION_BY_CHANCE + _CORRELATION_FROM_CENTRING / len(before))


def _pair_cosines(rows: np.ndarray) -> np.ndarray:
    directions = unit(rows)
    return (directions @ directions.T)[np.triu_indices(len(rows), 1)]


def _share_displaced(
    raw: np.ndarray, probes: np.ndarray, after: np.ndarray, generator: np.random.Generator
) -> float:
    """The share of released rows that are close to another raw row, and not to their own.

    `after` has the released probes, centred. Both sides are whitened in the release's main
    directions, where a sanitizer's losses do not blur the match.
    """
    directions = _main_directions(after)
    projected = after @ directions
    released = unit(projected @ _whitener(projected))
    centre = raw[probes].mean(axis=0, dtype=float)
    raw_whitener = directions @ _whitener((raw[probes] - centre) @ directions)

    def whitened(raw_rows: np.ndarray) -> np.ndarray:
        return unit((raw_rows - centre) @ raw_whitener)

    random_directions = unit(generator.normal(size=released.shape))
    queries = np.vstack([released, random_directions]).astype(np.float32)
    best_cosine = np.full(len(queries), -1.0)
    for start in range(0, len(raw), _BLOCK):
        gallery = whitened(raw[start : start + _BLOCK]).astype(np.float32)
        best_cosine = np.maximum(best_cosine, (queries @ gallery.T).max(axis=1))
    best_of_released, best_by_chance = np.split(best_cosine, 2)
    matches_a_row = best_of_released > np.quantile(best_by_chance, _CHANCE_QUANTILE) + _ROUNDING

    cosines = released @ whitened(raw[probes]).T
    far_from_own = np.diag(cosines) < np.quantile(cosines, _OWN_QUANTILE, axis=1) - _ROUNDING
    return float((matches_a_row & far_from_own).mean())


def _main_directions(rows: np.ndarray) -> np.ndarray:
    """(dimensions, directions), with the widest first."""
    _, spread, directions = np.linalg.svd(rows, full_matrices=False)
    remaining = directions[spread > _LEAST_SPREAD * spread[0]]
    most = int(np.clip(len(rows) // _PROBES_PER_DIRECTION, 2, _MOST_DIRECTIONS))
    return remaining[:most].T


def _whitener(rows: np.ndarray) -> np.ndarray:
    """The inverse square root of the rows' scatter matrix."""
    variances, axes = np.linalg.eigh(rows.T @ rows)
    # A direction without variance must not be divided by zero, even if none has any.
    floor = 1e-9 * variances[-1] + 1e-300
    return axes / np.sqrt(np.maximum(variances, floor)) @ axes.T
